"""Which model to trust for which question, in words, from a table of simulated risks."""

from typing import NamedTuple

import pandas as pd

from occstan.model.labels import MODEL_LABELS
from occstan.report.phrases import models
from occstan.words import listed

COMMUNITIES = {
    "fitted": "If the species are as alike as they were fitted",
    "outliers": "If a tenth of them are outliers, which go against the rest",
}
SUBSETS = {
    "detected": "All detected",
    "never": "Never detected",
    "1-2": "1-2 detections",
    "3-9": "3-9 detections",
    "10+": "10 or more",
    "harmed": "Harmed",
    "contrary": "Against the trend",
    "mean": "Community mean",
}
METRICS = {"rmse": "Typical error", "coverage": "Coverage", "wrong_sign": "Wrong sign"}
QUESTIONS = {
    ("detected", "rmse"): "the size of each species' effect",
    ("1-2", "rmse"): "the effect on a species detected once or twice",
    ("harmed", "wrong_sign"): "the sign of a harmed species' effect",
    ("contrary", "wrong_sign"): "the sign of a species that goes against the trend",
    ("mean", "rmse"): "the community's mean effect",
}
# A kind of species that turns up in fewer replicates gets no advice.
FEWEST_REPLICATES = 4
POOR_COVERAGE, POOR_SIGN, MOST_LEFT_OUT = 0.9, 1 / 3, 0.01


class ModelChoice(NamedTuple):
    """One question's rows in each community, by model."""

    question: str
    subset: str
    metric: str
    fitted: pd.DataFrame
    outliers: pd.DataFrame

    @property
    def safe(self) -> list[str]:
        """The models that are among the best in each community that has such species."""
        best = pd.concat([self.fitted, self.outliers]).groupby("model", sort=False)["best"].all()
        return list(best.index[best])


def headline(risks: pd.DataFrame) -> str:
    by_choice: dict[str, list[str]] = {}
    changing = []
    for answer in answers(risks):
        if not answer.safe:
            changing.append(answer.question)
        elif len(answer.safe) < risks["model"].nunique():
            by_choice.setdefault(_either(answer.safe), []).append(answer.question)
    choices = "; ".join(f"{name} for {listed(each)}" for name, each in by_choice.items())
    text = f"Simulated surveys like this one favour {choices or 'no one model'}."
    if changing:
        text += f" For {listed(changing)}, the best model changes if a few species are outliers."
    else:
        text += " That holds even if a few species are outliers."
    return text


def advice(risks: pd.DataFrame) -> list[str]:
    return [*map(_advise, answers(risks)), *_on_coverage(risks)]


def method(source: str, replicates: int, left_out: float) -> str:
    text = (
        f"Every model was fitted to {replicates:,} surveys simulated from the posterior of the "
        f"{MODEL_LABELS[source]}, at these sites and visits. That favours pooling, so each was "
        "repeated with outliers."
    )
    if left_out > MOST_LEFT_OUT:
        text += f" Take care: {left_out:.0%} of the effects did not converge and are left out."
    return text


def shown(metric: str, value: float, decimals: int = 0) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.3f}" if metric == "rmse" else f"{value:.{decimals}%}"


def as_text(risks: pd.DataFrame) -> str:
    """One community's table for a terminal: a row for each kind of species."""
    rows = risks[risks["metric"].isin(METRICS) & (risks["n"] > 0)]
    stars = (rows["best"] & (rows["metric"] != "coverage")).map({True: "*", False: " "})
    cells = pd.Series(map(shown, rows["metric"], rows["value"]), index=rows.index) + stars
    labels = rows["model"].map(MODEL_LABELS | {"grouped": "Groups"})
    titles = rows["metric"].map(METRICS | {"rmse": "Error"})
    table = cells.set_axis([rows["subset"].map(SUBSETS), titles, labels])
    wide = table.unstack([1, 2], sort=False).fillna("")
    return wide.rename_axis(index=None, columns=["", ""]).to_string()


def answers(risks: pd.DataFrame) -> list[ModelChoice]:
    found = []
    for (subset, metric), question in QUESTIONS.items():
        rows = _rows(risks, subset, metric)
        if len(rows):
            both = (rows[rows["community"] == name] for name in COMMUNITIES)
            found.append(ModelChoice(question, subset, metric, *both))
    return found


def _rows(risks: pd.DataFrame, subset: str, metric: str) -> pd.DataFrame:
    wanted = (risks["subset"] == subset) & (risks["metric"] == metric)
    return risks[wanted & (risks["n"] >= FEWEST_REPLICATES)].set_index("model")


def _advise(answer: ModelChoice) -> str:
    question, _, metric, fitted, outliers = answer
    if not answer.safe:
        alike, unlike = (_either(list(rows.index[rows["best"]])) for rows in (fitted, outliers))
        choice = f"the advice changes: {alike} if the species are alike, but {unlike} with outliers"
    elif len(answer.safe) == max(len(fitted), len(outliers)):
        choice = "no model is clearly ahead"
    else:
        choice = f"use {_either(answer.safe)}"
    measure = "The typical error is" if metric == "rmse" else "The risk of a wrong sign is"
    if len(fitted) and len(outliers):
        again = listed(shown(metric, value) for value in outliers["value"])
        figures = f"{_each(metric, fitted)}; with outliers, {again}"
    elif len(fitted):
        figures = _each(metric, fitted)
    else:
        figures = f"{_each(metric, outliers)}, with outliers; without, such species are too few"
    text = f"For {question}, {choice}. {measure} {figures}."
    if metric == "wrong_sign" and pd.concat([fitted, outliers])["value"].min() > POOR_SIGN:
        text += " Even the best model is little better than a coin toss."
    return text


def _on_coverage(risks: pd.DataFrame) -> list[str]:
    """For each model, the kinds of species whose intervals mislead."""
    kinds = {
        "detected": "detected species",
        "1-2": "species detected once or twice",
        "3-9": "species detected 3 to 9 times",
        "10+": "species detected 10 times or more",
        "harmed": "harmed species",
        "contrary": "species against the trend",
        "mean": "the community's mean",
    }
    sound, sentences = [], []
    for model in risks["model"].unique():
        poor = []
        for subset, kind in kinds.items():
            values = _rows(risks[risks["model"] == model], subset, "coverage")
            values = values[values["value"].round(2) < POOR_COVERAGE]
            figures = [
                f"{value:.0%}{' with outliers' * (community == 'outliers')}"
                for community, value in zip(values["community"], values["value"], strict=True)
            ]
            poor += [f"{kind} ({', or '.join(figures)})"] * bool(figures)
        if poor:
            sentences.append(
                f"Under {MODEL_LABELS[model]}, 95% intervals hold the truth too seldom for "
                f"{listed(poor)}."
            )
        else:
            sound.append(model)
    if sound:
        sentences.append(
            f"Under {models(sound)}, they hold it at least {POOR_COVERAGE:.0%} of the time."
            if sentences
            else f"Every model's 95% intervals hold the truth at least {POOR_COVERAGE:.0%} of "
            "the time."
        )
    return sentences


def _either(names: list[str]) -> str:
    return models(names).replace(" and ", " or ")


def _each(metric: str, rows: pd.DataFrame) -> str:
    return listed(
        f"{shown(metric, value)} under {MODEL_LABELS[str(name)]}"
        for name, value in rows["value"].items()
    )
