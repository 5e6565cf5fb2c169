"""A ranking of models, in words."""

import pandas as pd

from occstan.posterior.loo import is_worse
from occstan.report.phrases import models
from occstan.words import count

# A model whose AICc is further behind has considerably less support (Burnham and Anderson 2002).
CLOSE_AICC = 4


def on_ranking(table: pd.DataFrame) -> list[str]:
    best, others = table.iloc[0], table.iloc[1:]
    if best["criterion"] == "loo":
        praise = "predicts left-out detections best"
        close = ~is_worse(others["difference"], others["se"])
    else:
        praise, close = "has the lowest AICc", ~(others["difference"] > CLOSE_AICC)
    model = f" in the {models([best['model']])}" * (table["model"].nunique() > 1)
    rivals = (
        f"The data cannot tell it from {count(close.sum(), 'other')}, so check that your "
        f"conclusions hold under {'that' if close.sum() == 1 else 'those'} too."
        if close.any()
        else "Every other is clearly worse."
    )
    return [
        f"Of {count(len(table), 'model')}, occupancy {best['occupancy']} with detection "
        f"{best['detection']}{model} {praise}. {rivals}",
        "What follows is from that model. Its intervals do not allow for its having been chosen.",
    ]


def on_doubts(unsettled: int, unreliable: float) -> list[str]:
    """Of the other models, and from the largest share of a model's terms that LOO cannot trust."""
    sentences = [
        f"The draws of {count(unsettled, 'other model')} fell short, so the ranking is rough."
    ] * bool(unsettled)
    if unreliable > 0.01:
        sentences.append(
            f"Leaving out is unreliable for up to {unreliable:.0%} of a model's terms, typically "
            "those of very rare species. Do not rest a choice on a small difference."
        )
    return sentences
