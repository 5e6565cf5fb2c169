"""Where simulated species come from: a pilot's posterior, or the distributions in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.covariates import unit_table, visit_table
from occstan.model.dataset import Dataset
from occstan.model.groups import SMALLEST_GROUP
from occstan.model.labels import MODEL_LABELS
from occstan.model.model import MODELS, Model, ModelName
from occstan.model.term import RandomTerm
from occstan.model.treatment import arm_codes
from occstan.model.vectors import as_draws
from occstan.planning.species import TrueSpecies
from occstan.results.comparison import Comparison
from occstan.results.fit import Fit
from occstan.results.selection import Selection
from occstan.spelling import option
from occstan.study.settings import Study, check_study, read_toml
from occstan.study.simulate import Cell, balanced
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


class SpeciesSource(Protocol):
    """Species, and sites at which to look for them."""

    @property
    def about(self) -> str:
        """What is simulated, as the end of a sentence."""

    @property
    def notes(self) -> list[str]: ...

    @property
    def model(self) -> Model:
        """With the terms and priors that are fitted."""

    @property
    def plot_size(self) -> int:
        """The sites that are treated together."""

    @property
    def models(self) -> tuple[ModelName, ...]:
        """Those that can be fitted to it."""

    @property
    def names(self) -> list[str]:
        """What a focal species can be called."""

    @property
    def most_species(self) -> int: ...

    def species(self, rng: np.random.Generator) -> TrueSpecies: ...

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> tuple[Model, Dataset]:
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
            grouped = (fit for fit in result.fits.values() if fit.model.groups)
            return replace(cls.of(next(grouped, result.fits[result._lead])), comparison=result)
        if isinstance(result, Selection):
            result = result.best
        if not isinstance(result, Fit):
            raise InputError(
                "The pilot must be a Bayesian fit or a comparison, whose draws carry its "
                "uncertainty. Run occstan compare on the pilot survey, and give that folder."
            )
        if not result.model.treatment:
            raise InputError(
                "The pilot was fitted with no treatment, so it has no effects to plan for. "
                f"Fit it with {option('treatment')}, or describe a {option('community')} instead."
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
        if not self.model.pools_responses and len(self.names) >= SMALLEST_GROUP:
            notes.append(
                "The pilot does not pool effects, so those of its rare species are drawn mostly "
                "from the prior and are likely too large. A comparison makes a better pilot."
            )
        return notes

    @property
    def model(self) -> Model:
        return self.fit.model

    @cached_property
    def plot_size(self) -> int:
        """The pilot's own, on average. A pilot whose design cannot be extended is refused."""
        treatment, survey = self.model.treatment, self.fit.survey
        assert treatment
        plots = treatment.plots.columns if treatment.plots else None
        others = [
            t.name
            for process, t in self.model.random
            if (process, t.columns) != ("occupancy", plots)
        ]
        for what, applies in {
            "several seasons": survey.seasons,
            "a before and an after": treatment.arms and treatment.arms.after,
            "a dose": not treatment.arms,
            "several contrasts": len(treatment.contrasts) > 1,
            f"the random effects {listed(others)}": others,
            "plots that only a covariate tells apart": set(plots or ())
            & set(self.model.occupancy.covariates),
            "only one plot in an arm": not treatment.is_replicated(treatment.contrasts[0]),
        }.items():
            if applies:
                raise InputError(
                    f"A design can be planned for two arms in one season, in plots or not, and "
                    f"this pilot has {what}. Fit a pilot without that, or describe a "
                    f"{option('community')} instead."
                )
        return round(len(survey.sites) / self.model.occupancy.random[0].width) if plots else 1

    @property
    def models(self) -> tuple[ModelName, ...]:
        if len(self.names) == 1:
            return ("ssom",)
        return (*MODELS, "grouped") if self.model.groups else MODELS

    @property
    def names(self) -> list[str]:
        return list(self.fit.survey.species.index)

    @property
    def most_species(self) -> int:
        return len(self.names)

    def species(self, rng: np.random.Generator) -> TrueSpecies:
        draws, groups = self.fit.run.draws, self.model.groups
        labels = np.array(groups.index).astype(str) if groups else None
        return TrueSpecies(draws.one(*rng.integers(draws.shape)), np.array(self.names), labels)

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> tuple[Model, Dataset]:
        """Both arms get the covariates of the same pilot plots, and of those sites' visits."""
        model, survey, size = self.model, self.fit.survey, self.plot_size
        assert model.treatment
        old = (
            self.fit.run.data.occupancy.levels[:, 0]
            if model.random
            else np.arange(len(survey.sites))
        )
        members = list(pd.Series(old).groupby(old).indices.values())
        copied = np.resize(rng.permutation(len(members)), (sites // size + 1) // 2)
        like = np.resize([np.resize(members[plot], size) for plot in copied], sites)
        arm = np.array(model.treatment.settings)[(np.arange(sites) >= len(copied) * size) * 1]
        visit_unit = np.repeat(np.arange(sites), visits)
        bounds = np.append(survey.unit_starts, len(survey.visits))
        made = rng.integers(bounds[like[visit_unit]], bounds[like[visit_unit] + 1])
        units = unit_table(survey, model.occupancy.covariates).iloc[like]
        looks = visit_table(survey, model.detection.covariates).iloc[made]
        units[model.treatment.column], looks[model.treatment.column] = arm, arm[visit_unit]
        for term in model.occupancy.random:
            plots = (np.arange(sites) // size).astype(str)
            units[list(term.columns)] = plots[:, None].repeat(len(term.columns), axis=1)
            new = RandomTerm.learn(term.columns, units).model_copy(update={"pooled": term.pooled})
            model = replace(model, occupancy=replace(model.occupancy, random=(new,)))
        return model, Dataset.of_tables(model, units, looks, visit_unit)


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
            notes.append(
                "These species may be unlike yours. "
                f"Give {option('pilot')} or {option('community')}."
            )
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
    def model(self) -> Model:
        return replace(balanced(1, 2, 2, self.study.treatment_coding)[0], priors=self.study.priors)

    @property
    def plot_size(self) -> int:
        return 1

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

    def species(self, rng: np.random.Generator) -> TrueSpecies:
        drawn = self._cells[rng.integers(len(self._cells))].draw(int(rng.integers(2**63)))
        control, effect, detection = (
            drawn.facts[f"true_{name}"] for name in ("occupancy", "treatment", "detection")
        )
        intercept = control - arm_codes(2, self.study.treatment_coding)[0, 0] * effect
        coefficients = np.column_stack([intercept, effect, detection])
        truth = as_draws(drawn.model, {"coefficients": coefficients}, ())
        return TrueSpecies(truth, drawn.facts["group"], drawn.labels)

    def design(self, sites: int, visits: int, rng: np.random.Generator) -> tuple[Model, Dataset]:
        return balanced(1, sites, visits, self.study.treatment_coding)

    @cached_property
    def _cells(self) -> list[Cell]:
        return self.study.cells
