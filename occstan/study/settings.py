"""The study file: what to simulate, how to fit it and how to score it."""

import itertools
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from occstan.errors import InputError
from occstan.inference.sampler import STUDY_SAMPLERS, Engine, Sampler
from occstan.model.model import MODELS, ModelName
from occstan.model.priors import Priors
from occstan.model.treatment import Coding
from occstan.study.community import CommunitySection, OneOrMore, Section, Share
from occstan.study.replicate import Fitting, Undetected
from occstan.study.simulate import Cell

# The published study has 540 cells, 54,000 surveys and 6 million rows.
MAX_CELLS = 10_000
MAX_SURVEYS = 1_000_000
MAX_ROWS = 200_000_000
MAX_RECORDS = 20_000_000  # species x sites x visits of one survey
MAX_KEPT_DRAWS = 20_000_000  # chains x draws x species of one fit
MAX_FILE_BYTES = 1_000_000
# Seconds after which a fit is taken to have hung: thousands of times what a large one needs.
TIMEOUTS: dict[Engine, float] = {"stan": 600, "jags": 86_400}


class Grid(Section):
    species: OneOrMore[Annotated[int, Field(ge=1, le=5_000)]]
    sites: OneOrMore[Annotated[int, Field(ge=2, le=100_000)]]
    visits: OneOrMore[Annotated[int, Field(ge=2, le=10_000)]]


class Thresholds(Section):
    """These act on the summary alone, so they can change without fitting again.

    Attributes:
        rhat: an effect whose Gelman-Rubin R-hat exceeds this under any model is left out.
        negligible: a true effect within this of zero counts as no effect.
        rare: species below this quantile of their occupancy distribution are rare.
    """

    rhat: float = Field(default=1.1, gt=1)
    negligible: Share = 0.01
    rare: Share = 0.1


class Study(Section):
    seed: int = Field(ge=0)
    replicates: int = Field(ge=1)
    models: OneOrMore[ModelName] = Field(default_factory=lambda: list(MODELS))
    undetected_species: Undetected = "keep"
    treatment_coding: Coding = "centred"
    engine: Engine = "stan"
    design: Grid
    community: OneOrMore[CommunitySection]
    priors: Priors = Priors.model_validate({})
    sampler: Sampler
    thresholds: Thresholds = Thresholds()

    @model_validator(mode="before")
    @classmethod
    def _complete_sampler(cls, file: dict[str, Any]) -> dict[str, Any]:
        """The [sampler] table changes single settings of the engine's own."""
        engine: Engine = "jags" if file.get("engine") == "jags" else "stan"
        changes = file.get("sampler", {})
        if not isinstance(changes, dict):
            return file
        if changes.get("engine", engine) != engine:
            raise ValueError("set engine at the top of the file, not under [sampler]")
        defaults = STUDY_SAMPLERS[engine].model_dump() | {"timeout": TIMEOUTS[engine]}
        return file | {"sampler": defaults | changes}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        grid = self.design
        records = math.prod(map(max, (grid.species, grid.sites, grid.visits)))
        draws = self.sampler.chains * self.sampler.draws * max(grid.species)
        for size, limit, what in [
            (self.cell_count, MAX_CELLS, "cells"),
            (self.cell_count * self.replicates, MAX_SURVEYS, "surveys (cells x replicates)"),
            (self.rows, MAX_ROWS, "rows (surveys x models x species)"),
            (records, MAX_RECORDS, "records in one survey (species x sites x visits)"),
            (draws, MAX_KEPT_DRAWS, "draws in one fit (chains x draws x species)"),
        ]:
            if size > limit:
                raise ValueError(f"{size:,} {what} is past the limit of {limit:,}; ask for fewer")
        return self

    @model_validator(mode="after")
    def _check_communities(self) -> Self:
        names = {each.name for each in self.community} - {""}
        if len(self.community) > 1 and len(names) < len(self.community):
            raise ValueError("each community needs a name of its own")
        if "grouped" in self.models and not any(each.groups for each in self.community):
            raise ValueError("the grouped model needs a community with groups")
        for each in self.community:
            for species in self.design.species:
                if each.groups and 0 in each.scenarios[0].sizes(species):
                    raise ValueError(f"{species} species leave a group empty; raise its share")
        return self

    @property
    def cell_count(self) -> int:
        grid = self.design
        scenarios = sum(
            len(each.effect.mean) * len(each.effect.sd) if each.effect else len(each.wrong_labels)
            for each in self.community
        )
        return len(grid.species) * len(grid.sites) * len(grid.visits) * scenarios

    @property
    def rows(self) -> int:
        """The length of the finished effects table."""
        sizes = self.design.species
        return self.cell_count // len(sizes) * sum(sizes) * self.replicates * len(self.models)

    @property
    def cells(self) -> list[Cell]:
        grid = self.design
        scenarios = [scenario for each in self.community for scenario in each.scenarios]
        return [
            Cell(self.seed, *values, self.treatment_coding)
            for values in itertools.product(grid.species, grid.sites, grid.visits, scenarios)
        ]

    @property
    def fitting(self) -> Fitting:
        models = tuple(name for name in (*MODELS, "grouped") if name in self.models)
        return Fitting(models, self.sampler, self.priors, self.undetected_species)


def read_study(
    source: str | Path | Mapping[str, Any],
    *,
    replicates: int | None = None,
    species: list[int] | None = None,
) -> tuple[Study, str | None]:
    """A checked study, from a TOML file or from the same as a dictionary, and the file's text."""
    if isinstance(source, Mapping):
        name, text, file = "The study", None, dict(source)
    else:
        name, text, file = str(source), *read_toml(Path(source).expanduser())
    if replicates is not None:
        file["replicates"] = replicates
    if species and isinstance(file.get("design"), dict):
        file["design"] = file["design"] | {"species": species}
    return check_study(file, name), text


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_FILE_BYTES:,} bytes for a study.")
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def check_study(file: dict[str, Any], name: str) -> Study:
    try:
        return Study.model_validate(file)
    except ValidationError as error:
        lines = [f"{name} cannot be run:"]
        for problem in error.errors():
            key = ".".join(part for part in problem["loc"] if isinstance(part, str))
            said = {"extra_forbidden": "unknown key", "missing": "this key is needed"}.get(
                problem["type"], problem["msg"].removeprefix("Value error, ")
            )
            if said.startswith("Input"):
                said = f"{said.removeprefix('Input ')}, not {problem['input']!r}"
            lines.append(f"  {key}: {said}" if key else f"  {said}")
        raise InputError("\n".join(lines)) from None
