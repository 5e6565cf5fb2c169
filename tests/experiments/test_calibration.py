import pandas as pd
import pytest

from experiments.calibration import judge_advice, set_side_by_side


def risks(community, value, best, pilot=0):
    models = ["ssom", "msom", "hybrid"]
    labels = {"community": community, "subset": "detected", "metric": "rmse", "pilot": pilot}
    values = {"value": value, "mcse": 0.01, "n": 10, "best": [name in best for name in models]}
    return pd.DataFrame({"model": models, **labels, **values})


def test_stated_risks_and_advice_are_set_against_the_real_ones():
    advised = [["msom"], ["msom", "ssom"], ["ssom"], ["ssom", "msom", "hybrid"]]
    stated = pd.concat(
        risks(community, extra + 0.1 * pilot, best, pilot)
        for pilot, best in enumerate(advised)
        for community, extra in [("fitted", 0), ("outliers", 0.5)]
    )
    real = risks("real", 0.2, ["msom"])
    row = set_side_by_side(real, stated).iloc[0]
    assert list(row[["real", "fitted", "outliers"]]) == pytest.approx([0.2, 0.15, 0.65])
    assert row["fitted_se"] == pytest.approx((0.05 / 3) ** 0.5 / 2)
    verdicts = ["only the best", "the best and another", "not the best", "no model named"]
    assert judge_advice(real, stated) == dict.fromkeys(verdicts, 1)
