"""Where simulated species come from: a pilot's posterior, or the distributions in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from occstan.errors import InputError
from occstan.model.design import Array, Design
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import MODELS, SMALLEST_GROUP, ModelName
from occstan.model.priors import Priors
from occstan.model.treatment import ARM_VALUES
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.study.settings import Study, check_study, read_toml
from occstan.study.simulate import Cell, balanced_design
from occstan.words import count, listed

# The community of Cotterill, Keinath and Graves (2025), for those who have nothing better.
PUBLISHED: dict[str, Any] = {
    "design": {"species": 25},
    "community": {
        "occupancy": {"mean": -1.5, "sd": 2},
        "detection": {"mean": -0.75, "sd": 0.5},
        "effect": {"mean": [0, 1, 2], "sd": [0.25, 0.5, 1]},
    },
}
KEYS_USED = ("design", "community", "priors", "models", "treatment_coding")


@dataclass(frozen=True, eq=False)
class Species:
    """The true species of one replicate.

    Attributes:
        coefficients: species x coefficient, as the models code them.
        names: by which a focal species is found: its own, or its group's.
        labels: the group in which the grouped model pools each.
        focal: the position of the species whose effect was stated, if any.
    """

    coefficients: Array
    names: NDArray[np.str_]
    labels: NDArray[np.str_] | None = None
    focal: int | None = None


class SpeciesSource(Protocol):
    """Species, and sites at which to look for them."""

    @property
    def about(self) -> str:
        """What is simulated, as the end of a sentence."""

    @property
    def notes(self) -> list[str]: ...

    @property
    def priors(self) -> Priors: ...

    @property
    def models(self) -> tuple[ModelName, ...]:
        """Those that can be fitted to it."""

    @property
    def names(self) -> list[str]:
        """What a focal species can be called."""

    @property
    def most_species(self) -> int: ...

    def species(self, rng: np.random.Generator) -> Species: ...

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> Design:
        """A survey of this size, with half of the sites treated."""


@dataclass(frozen=True, eq=False)
class Pilot:
    """The species of a fit. Each replicate takes them all from one draw of its posterior.

    Attributes:
        comparison: of which the fit is a part, if any.
    """

    fit: Fit
    comparison: Comparison | None = None

    @classmethod
    def of(cls, result: object) -> Self:
        if isinstance(result, Comparison):
            return cls(cls.of(result.fits.get("grouped", result.fits["msom"])).fit, result)
        if not isinstance(result, Fit):
            raise InputError(
                "The pilot must be a Bayesian fit or a comparison, whose draws carry its "
                "uncertainty. Run occstan compare on the pilot survey, and give that folder."
            )
        if not result.formulas.treatment:
            raise InputError(
                "The pilot was fitted with no treatment, so it has no effects to plan for. "
                "Fit it with --treatment, or describe the community with --community FILE."
            )
        return cls(result)

    @property
    def about(self) -> str:
        species, model = count(len(self.names), "species"), MODEL_LABELS[self.fit.model.name]
        return f"the pilot's {species}, drawn from the posterior of its {model}"

    @property
    def notes(self) -> list[str]:
        """Whatever is doubtful in the pilot is carried into every simulated survey."""
        notes = [
            f"From the pilot's report: {text}" for text in (self.comparison or self.fit).warnings
        ]
        if self.fit.model.name in ("ssom", "hybrid") and len(self.names) >= SMALLEST_GROUP:
            notes.append(
                "The pilot does not pool effects, so those of its rare species are drawn mostly "
                "from the prior and are likely too large. A comparison makes a better pilot."
            )
        return notes

    @property
    def priors(self) -> Priors:
        return self.fit.model.priors

    @property
    def models(self) -> tuple[ModelName, ...]:
        if len(self.names) == 1:
            return ("ssom",)
        return (*MODELS, "grouped") if self.fit.groups else MODELS

    @property
    def names(self) -> list[str]:
        return list(self.fit.survey.species.index)

    @property
    def most_species(self) -> int:
        return len(self.names)

    def species(self, rng: np.random.Generator) -> Species:
        draws, groups = self.fit.posterior.draws.coefficients, self.fit.model.groups
        chain, draw = rng.integers(draws.shape[:2])
        labels = None if groups is None else groups.astype(str)
        return Species(draws[chain, draw].astype(float), np.array(self.names), labels)

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> Design:
        """Both arms get the covariates of the same pilot sites, and of those sites' visits."""
        survey, treatment = self.fit.survey, self.fit.formulas.treatment
        assert treatment
        like = np.resize(np.resize(rng.permutation(len(survey.sites)), (sites + 1) // 2), sites)
        arm = np.array(treatment.levels)[(np.arange(sites) >= (sites + 1) // 2).astype(int)]
        visit_site = np.repeat(np.arange(sites), visits)
        bounds = np.searchsorted(survey.visit_site, np.arange(len(survey.sites) + 1))
        made = rng.integers(bounds[like[visit_site]], bounds[like[visit_site] + 1])
        planned = replace(
            survey,
            sites=survey.sites.iloc[like].reset_index(drop=True).assign(**{treatment.column: arm}),
            visits=survey.visits.iloc[made].assign(site=visit_site),
        )
        return self.fit.formulas.design(planned)


@dataclass(frozen=True, eq=False)
class Described:
    """The community of a study file. Where it lists several, each is equally likely."""

    study: Study
    source: str
    notes: list[str]

    @classmethod
    def read(cls, source: Any) -> Self:
        """From a path, or the same as a dictionary. With neither, the published community."""
        notes = []
        if source is None:
            name, file = "the published study", PUBLISHED
            notes.append("These species may be unlike yours. Give --pilot or --community.")
        elif isinstance(source, Mapping):
            name, file = "the community given", dict(source)
        else:
            name, file = str(source), read_toml(Path(source).expanduser())[1]
        grid = file.get("design", {})
        unused = [key for key in file if key not in KEYS_USED]
        if isinstance(grid, dict):
            unused += [f"design.{key}" for key in grid if key != "species"]
            grid = grid | {"sites": 2, "visits": 2}
        study = check_study(file | {"seed": 0, "replicates": 1, "design": grid}, name)
        if unused:
            notes.append(f"Not used from {name}, being for studies only: {listed(unused)}.")
        return cls(study, name, notes)

    @property
    def about(self) -> str:
        sizes = " or ".join(f"{size:,}" for size in self.study.design.species)
        cells = self.study.cell_count
        mixed = f", each of its {cells:,} scenarios equally often" * (cells > 1)
        return f"{sizes} species from {self.source}{mixed}"

    @property
    def priors(self) -> Priors:
        return self.study.priors

    @property
    def models(self) -> tuple[ModelName, ...]:
        return ("ssom",) if min(self.study.design.species) == 1 else self.study.fitting.models

    @property
    def names(self) -> list[str]:
        groups = (group.name for each in self.study.community for group in each.groups)
        return list(dict.fromkeys(groups))

    @property
    def most_species(self) -> int:
        return max(self.study.design.species)

    def species(self, rng: np.random.Generator) -> Species:
        drawn = self._cells[rng.integers(len(self._cells))].draw(int(rng.integers(2**63)))
        control, effect, detection = (
            drawn.traits[f"true_{name}"] for name in ("occupancy", "treatment", "detection")
        )
        intercept = control - ARM_VALUES[self.study.treatment_coding][0] * effect
        coefficients = np.column_stack([intercept, effect, detection])
        return Species(coefficients, drawn.traits["group"], drawn.labels)

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> Design:
        return balanced_design(sites, visits, self.study.treatment_coding)

    @cached_property
    def _cells(self) -> list[Cell]:
        return self.study.cells
