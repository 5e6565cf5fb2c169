"""Camtrap DP packages (https://camtrap-dp.tdwg.org), cut into visits of a chosen length."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from occstan.readers.camtrap_package import NOT_COVARIATES, located, reliable, resources, seconds
from occstan.readers.camtrap_sightings import sightings
from occstan.readers.cells import Table
from occstan.readers.choices import Choices
from occstan.readers.dates import dates
from occstan.readers.labels import check_listed
from occstan.readers.where import judged
from occstan.readers.windows import check_ends, check_visit_days, cut


def is_package(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".json", ".zip")


def camtrap_table(path: Path, listed: list[str] | None, choices: Choices) -> Table:
    deployments, observations, ranks = resources(path, choices.locale)
    visit_days = check_visit_days(f"The Camtrap DP package {path}", choices.visit_days)
    check_listed(observations, "deploymentID", deployments)
    observations = judged(observations, None, choices.where)[0]
    deployments = reliable(located(deployments, choices.columns), observations)
    start, end = seconds(deployments, "deploymentStart"), seconds(deployments, "deploymentEnd")
    check_ends(deployments, "deploymentEnd", start, end)
    row, local = np.arange(len(deployments)), dates(deployments.frame["deploymentStart"])
    spans = pd.DataFrame({"row": row, "camera": row, "start": start, "end": end, "local": local})
    seen, notes = sightings(observations, deployments, listed, ranks)
    deployments = replace(deployments, notes=(*deployments.notes, *observations.notes, *notes))
    return cut(
        deployments.drop({*NOT_COVARIATES} & {*deployments.columns}), spans, seen, visit_days
    )
