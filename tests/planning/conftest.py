import numpy as np
import pandas as pd
import pytest

import occstan
from tests.made_up import made_up_fit, without_workers


@pytest.fixture(scope="session")
def effect_rows():
    """Rows of effects, with intervals of the median plus or minus `half`. The mean's row is 0."""

    def rows(truth, median, detections, half=0.1, ids=None, **labels):
        median = np.asarray(median, dtype=float)
        table = {
            "species_id": np.arange(len(truth)) if ids is None else ids,
            "truth": truth,
            "median": median,
            "lower": median - half,
            "upper": median + half,
            "detections": detections,
            "status": np.where(np.isnan(median), "failed", "fitted"),
            "gelman_rubin": np.where(np.isnan(median), np.nan, 1.0),
        }
        return pd.DataFrame(table | {"p_positive": 0.5, "ess_bulk": 500.0, "contrast": 0} | labels)

    return rows


@pytest.fixture(scope="session")
def patchy():
    """Six species at 24 sites, with covariates, groups, text arms and some missing records."""
    rng = np.random.default_rng(1)
    names = ["<b>wren</b>", "=1+1", "$x$", "[red]", "ウグイス", "lark"]
    axes = {"species": names, "site": range(24), "visit": range(4)}
    records = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    present = rng.random((6, 24, 1)) < np.tile([0.75, 0.35], 12)[:, None]
    detected = (present & (rng.random((6, 24, 4)) < 0.6)).ravel().astype(float)
    detected[[0, 5, 200]] = np.nan
    sites = {"site": range(24), "mown": ["left", "cut"] * 12, "height": np.arange(24) // 8}
    visits = records[["site", "visit"]].drop_duplicates()
    return occstan.read_survey(
        records.assign(detected=detected),
        sites=pd.DataFrame(sites),
        visits=visits.assign(day=10 * (visits["site"] // 8) + visits["visit"] % 2),
        species=pd.DataFrame({"species": names, "kind": ["a", "b"] * 3}),
    )


@pytest.fixture(scope="session")
def calibrated(patchy, tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("calibrated")
    options = {"treatment": "mown", "control": "left", "seed": seed, "draws": 500, "cores": 1}
    with without_workers():
        return occstan.compare(patchy, calibrate=True, replicates=4, out=folder, **options), folder


@pytest.fixture(scope="session")
def pilot(patchy):
    """A fit in which mowing surely harms every species."""
    return made_up_fit(patchy, values={"mown": -1.5}, spread=0.2, treatment="mown", control="left")
