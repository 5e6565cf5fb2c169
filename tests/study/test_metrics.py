import numpy as np
import pandas as pd
import pytest

from occstan.study.metrics import ACCURACY, Scores, estimate, ratio, score
from occstan.study.settings import Thresholds


def summarise(*parts):
    scores = [
        score(
            rows,
            ["cell"],
            {"all": rows["truth"] < 9, "harmed": rows["truth"] < -0.01},
            Thresholds(),
        )
        for rows in parts
    ]
    return estimate(Scores.join(scores)).set_index(["cell", "model", "subset", "metric"])


@pytest.fixture(scope="module")
def rows():
    """Two cells of random rows, among them undetected, unconverged and failed ones."""
    rng, records = np.random.default_rng(1), []
    for cell, replicate, species in np.ndindex(2, 15, 5):
        truth, detections = rng.choice([0.005, rng.normal(0.1, 0.2)]), rng.poisson(2)
        for model in ("ssom", "msom"):
            median = truth + rng.normal(0, 0.2)
            status = "failed" if (replicate, model) == (3, "msom") else "fitted"
            status = status if detections else "undetected"
            fitted = {
                "median": median,
                "lower": median - 0.3 * rng.random(),
                "upper": median + 0.3 * rng.random(),
                "p_positive": rng.random(),
                "ess_bulk": rng.uniform(200, 900),
                "gelman_rubin": rng.uniform(1, 1.11),
            }
            known = {"cell": cell, "replicate": replicate, "species_id": species, "model": model}
            known |= {"truth": truth, "detections": detections, "status": status}
            records.append(known | (fitted if status == "fitted" else {}))
    return pd.DataFrame(records)


@pytest.mark.parametrize("subset", ["all", "harmed"])
def test_metrics_match_their_definitions(rows, subset):
    table = summarise(rows).loc[1].xs(subset, level="subset")
    rows = rows.query("cell == 1 and truth < -0.01" if subset == "harmed" else "cell == 1")
    kept = rows.groupby(["replicate", "species_id"]).filter(lambda g: (g.gelman_rubin <= 1.1).all())
    rmse = {}
    for model, r in kept.groupby("model"):
        every = rows[rows.model == model]
        fitted = every[every.status == "fitted"]
        rmse[model] = ((r["median"] - r.truth) ** 2).groupby(r.replicate).mean() ** 0.5
        holds_zero = (r.lower <= 0) & (r.upper >= 0)
        expected = {
            "rmse": rmse[model].mean(),
            "coverage": r.truth.between(r.lower, r.upper).mean(),
            "width": (r.upper - r.lower).mean(),
            "type1": (~holds_zero)[r.truth.abs() <= 0.01].mean(),
            "type2": holds_zero[r.truth.abs() > 0.01].mean(),
            "pcc": r.p_positive.where(r.truth > 0, 1 - r.p_positive).mean(),
            "species_detected": (every.detections > 0).sum() / 15,
            "ess": fitted.ess_bulk.mean(),
            "ess_400": (fitted.ess_bulk >= 400).mean(),
            "filtered": 1 - len(r) / len(fitted),
            "unconverged": (fitted.gelman_rubin > 1.1).mean(),
            "failed": (every.status[every.detections > 0] == "failed").mean(),
        }
        assert table.loc[model, "value"].to_dict() == pytest.approx(expected, 1e-5, nan_ok=True)
    for model, values in (rmse | {"ssom-msom": rmse["ssom"] - rmse["msom"]}).items():
        expected = [values.mean(), values.sem(), len(values)]
        assert table.loc[(model, "rmse")].tolist() == pytest.approx(expected, 1e-5)
    assert tuple(table.loc["ssom-msom"].index) == ACCURACY


def test_no_data_is_no_value(rows):
    empty = summarise(rows).loc[(0, "ssom", "harmed", "type1")]
    assert empty["n"] == 0 and np.isnan(empty["value"]) and np.isnan(empty["mcse"])
    single = summarise(rows.query("replicate == 0")).loc[(0, "ssom", "all", "rmse")]
    assert single["value"] > 0 and np.isnan(single["mcse"])


def test_the_order_and_parts_of_the_rows_do_not_matter(rows):
    backwards = rows.sort_values(["cell", "replicate"], ascending=False, kind="stable")
    parts = backwards.query("replicate % 2 == 1"), backwards.query("replicate % 2 == 0")
    pd.testing.assert_frame_equal(summarise(*parts), summarise(rows), check_exact=True)


def test_errors_match_the_spread_of_repeated_studies_when_species_are_dependent():
    rng = np.random.default_rng(2)
    counts = rng.poisson(8, (100, 2000))
    totals = rng.binomial(counts, rng.beta(1, 1, counts.shape))
    value, mcse, _ = ratio(totals, counts)
    assert mcse.mean() == pytest.approx(value.std(), rel=0.06)
