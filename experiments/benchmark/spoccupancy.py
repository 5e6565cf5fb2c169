"""The R package spOccupancy as a peer, when it is installed."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from occstan.errors import SamplingError
from occstan.inference.sampler import Sampler
from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.model import Model
from occstan.survey.survey import MISSING

SCRIPT = Path(__file__).with_suffix(".R")


@cache
def version() -> str | None:
    """The version that R finds, if any. R also looks in the folders that R_LIBS names."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "-e", "cat(format(packageVersion('spOccupancy')))"]
    answer = subprocess.run(command, capture_output=True, text=True)
    return answer.stdout if answer.returncode == 0 else None


def sample(model: Model, data: Dataset, sampler: Sampler, seed: int) -> tuple[Array, float]:
    """Chain x draw x species x coefficient, and the CPU seconds spent inside `msPGOcc`.

    The community means have our priors. The variances keep its inverse gamma, as it has no other,
    and its random effects have no part that the species share.
    """
    visits = pd.DataFrame({"site": data.visit_unit + 1})
    visits["visit"] = visits.groupby("site").cumcount() + 1
    tables = {
        "visits": visits,
        "y": pd.DataFrame(np.where(data.detections == MISSING, np.nan, data.detections).T),
        "x": pd.DataFrame(data.occupancy.matrix).add_prefix("x"),
        "w": pd.DataFrame(data.detection.matrix).add_prefix("w"),
        "levels": pd.DataFrame(data.occupancy.levels + 1).add_prefix("level").assign(site=1),
    }
    settings = (sampler.chains, sampler.warmup, sampler.draws, sampler.thin, model.priors.mean_sd)
    with tempfile.TemporaryDirectory(prefix="occstan-") as name:
        for stem, table in tables.items():
            table.to_csv(Path(name, f"{stem}.csv"), index=False, na_rep="NA")
        command = ["Rscript", str(SCRIPT), name, *map(str, (seed, *settings))]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise SamplingError(f"spOccupancy failed:\n{run.stderr}")
        draws = np.fromfile(Path(name, "draws.bin"))
        seconds = float(Path(name, "seconds.txt").read_text())
    draws = draws.reshape(-1, model.species, sampler.chains, sampler.draws)
    return draws.transpose(2, 3, 1, 0), seconds
