import numpy as np
import pandas as pd
import pytest

import occstan


@pytest.fixture(scope="session")
def medium(reference):
    folder = reference / "medium"
    return occstan.read_survey(folder / "detections.csv", sites=folder / "sites.csv")


@pytest.fixture(scope="session")
def compared(medium, seed):
    return occstan.compare(medium, treatment="treated", seed=seed)


@pytest.fixture(scope="session")
def simulate():
    """Make a survey from probabilities, which broadcast to species x site x visit.

    Every second site is treated. Further arguments are columns of the sites' table.
    """

    def survey(shape, occupancy=0.5, detection=0.5, species=None, seed=1, **columns):
        rng = np.random.default_rng(seed)
        present = rng.random((*shape[:2], 1)) < occupancy
        detected = present & (rng.random(shape) < detection)
        names = [f"sp{n}" for n in range(shape[0])] if species is None else species["species"]
        axes = {"species": names, "site": range(shape[1]), "visit": range(shape[2])}
        records = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        sites = {"site": axes["site"], "treated": np.arange(shape[1]) % 2} | columns
        return occstan.read_survey(
            records.assign(detected=detected.ravel().astype(int)),
            sites=pd.DataFrame(sites),
            visits=records[["site", "visit"]].drop_duplicates(),
            species=None if species is None else pd.DataFrame(species),
        )

    return survey
