"""From a survey and two formulas to design matrices, for the survey and for new rows."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.collinearity import require_full_rank
from occstan.model.design import Array, Design
from occstan.model.expressions import Masked, find_column, quote
from occstan.model.formula import Formula, Term, Variable
from occstan.model.terms import MAX_TERMS, Part, parse_terms, too_many_terms
from occstan.model.treatment import Coding as Coding
from occstan.model.treatment import Treatment
from occstan.model.variables import Factor, Number, Stored, constant
from occstan.survey.survey import Survey

ProcessName = Literal["occupancy", "detection"]
PROCESSES: tuple[ProcessName, ...] = get_args(ProcessName)
MAX_COEFFICIENTS = 1000
MAX_MATRIX_CELLS = 50_000_000


class Formulas(Stored):
    """Both formulas with their scaling, levels and treatment: all that a saved fit needs of them.

    Attributes:
        kinds: how to read each covariate from a table of new rows.
    """

    occupancy: Formula
    detection: Formula
    treatment: Treatment | None = None
    kinds: dict[str, str]

    def of(self, process: str) -> Formula:
        if process not in PROCESSES:
            raise InputError(f"The process must be occupancy or detection, not {process!r}.")
        return self.occupancy if process == "occupancy" else self.detection

    def covariates(self, process: str) -> list[str]:
        return self.of(process).covariates

    def rows(self, survey: Survey, process: str) -> pd.DataFrame:
        """The covariates of a process: at each site for occupancy, each visit for detection."""
        return _rows(survey, self.covariates(process), by_visit=process == "detection")

    def design(self, survey: Survey) -> Design:
        sites = self.rows(survey, "occupancy")
        arms = None
        if self.treatment:
            control, treated = (
                self.occupancy.matrix(sites.assign(**{self.treatment.column: arm}))
                for arm in self.treatment.levels
            )
            arms = control, treated
        detection = self.detection.process(self.rows(survey, "detection"))
        return Design(self.occupancy.process(sites), detection, survey.visit_site, arms)

    def with_treatment_in_detection(self) -> Self:
        """The same formulas, but that the treatment can change detection too."""
        assert self.treatment
        terms = _complete([(self.treatment,), *(term.variables for term in self.detection.terms)])
        if len(terms) == len(self.detection.terms):
            return self
        text = f"{self.detection.text} + {quote(self.treatment.column)}"
        return self.model_copy(update={"detection": Formula(text=text, terms=terms)})

    @property
    def labels(self) -> pd.DataFrame:
        """The process, term and scale of each coefficient as tables report it."""
        rows = [
            (process, label, scale)
            for process in PROCESSES
            for term, scale in zip(self.of(process).terms, self.of(process).scales, strict=True)
            for label in term.labels
        ]
        return pd.DataFrame(rows, columns=["process", "term", "scale"])

    def report(self, coefficients: Array) -> Array:
        """Turn the last axis from the design's coefficients into those of `labels`."""
        return self._by_term(coefficients, lambda values, weights: values @ weights.T)

    def report_sd(self, sd: Array) -> Array:
        """The same for the standard deviations of independent coefficients."""
        return self._by_term(sd, lambda values, weights: np.sqrt(values**2 @ weights.T**2))

    def _by_term(self, values: Array, convert: Callable[[Array, Array], Array]) -> Array:
        terms = self.occupancy.terms + self.detection.terms
        if not any(term.factors for term in terms):
            return values
        # Term by term, so that the NaN of one that is not pooled reaches no other.
        parts = np.split(values, np.cumsum([term.width for term in terms])[:-1], axis=-1)
        converted = [convert(part, term.weights) for part, term in zip(parts, terms, strict=True)]
        return np.concatenate(converted, axis=-1)


def build_design(
    survey: Survey,
    *,
    occupancy: str = "~ 1",
    detection: str = "~ 1",
    treatment: str | None = None,
    control: str | float | None = None,
    coding: Coding = "centred",
) -> tuple[Design, Formulas]:
    """The survey's design matrices, and the record that can make them again for other rows."""
    arms = None
    if treatment is not None:
        column = find_column(
            treatment, _covariates(survey), "treatment column", survey.species.index
        )
        arms = Treatment.learn(column, _rows(survey, [column], by_visit=False), control, coding)
    elif control is not None:
        raise InputError("--control names a level of the treatment, so it needs --treatment too.")
    learnt = (
        _learn(survey, occupancy, arms, by_visit=False),
        _learn(survey, detection, arms, by_visit=True),
    )
    kinds = {name: survey.kind(name) for formula in learnt for name in formula.covariates}
    formulas = Formulas(occupancy=learnt[0], detection=learnt[1], treatment=arms, kinds=kinds)
    design = formulas.design(survey)
    require_full_rank(design.occupancy, "occupancy")
    require_full_rank(design.detection, "detection")
    return design, formulas


def _learn(survey: Survey, text: str, arms: Treatment | None, by_visit: bool) -> Formula:
    columns = _covariates(survey) + (["site", "visit"] if by_visit else [])
    parsed = parse_terms(text, columns, survey.species.index)
    parts = dict.fromkeys(part for term in parsed for part in term)
    variables = {part: _variable(survey, part, arms) for part in parts}
    products = [tuple(variables[part] for part in term) for term in parsed]
    terms = _complete([(arms,), *products] if arms and not by_visit else products)
    width, height = sum(t.width for t in terms), len(survey.visits if by_visit else survey.sites)
    if width > MAX_COEFFICIENTS or width * height > MAX_MATRIX_CELLS:
        raise InputError(
            f"The formula {text!r} has {width:,} coefficients, and for this survey the limit is "
            f"{min(MAX_COEFFICIENTS, MAX_MATRIX_CELLS // height):,}. Merge levels or drop terms."
        )
    names = Counter(term.name for term in terms)
    if len(names) < len(terms):
        raise InputError(
            f"Two terms of {text!r} would be called {names.most_common(1)[0][0]}. "
            "Drop one, or rename the column."
        )
    return Formula(text=text, terms=terms)


def _variable(survey: Survey, part: Part, arms: Treatment | None) -> Variable:
    columns = Masked(part.expression).columns
    if not columns:
        raise constant(part.expression)
    rows = _own_rows(survey, columns)
    if part.expression == quote(columns[0]):
        if arms and columns[0] == arms.column:
            return arms
        if part.is_factor or survey.kind(columns[0]) in ("text", "boolean"):
            return Factor.learn(columns[0], rows)
    number = Number(expression=part.expression)
    for name in columns:
        if survey.kind(name) == "text" or (arms and name == arms.column):
            raise InputError(
                f"{number.name} does arithmetic on {name}, which has levels, not amounts. "
                f"Enter it alone or in an interaction, as in {name}:elevation."
            )
    return number.standardised(rows)


def _complete(products: list[tuple[Variable, ...]]) -> tuple[Term, ...]:
    """The distinct terms, lowest first, with the intercept and each factor's marginal terms.

    Contrasts are deviations, so habitat:elevation needs elevation to deviate from. With it the
    model is the one that R fits: a slope for each habitat.
    """
    terms: dict[frozenset, tuple[Variable, ...]] = {frozenset(): ()}
    for product in products:  # The list grows as margins are found.
        powers = Counter(product)
        if frozenset(powers.items()) in terms:
            continue
        terms[frozenset(powers.items())] = product
        if len(terms) > MAX_TERMS + 1:
            raise too_many_terms()
        for variable, power in powers.items():
            if isinstance(variable, Number):
                continue
            if power > 1:
                raise InputError(f"{variable.name} has levels, so it cannot be raised to a power.")
            products.append(tuple(other for other in product if other != variable))
    return tuple(Term(variables=product) for product in sorted(terms.values(), key=len))


def _covariates(survey: Survey) -> list[str]:
    return [*survey.sites.columns, *survey.visits.columns.drop(["site", "visit"])]


def _own_rows(survey: Survey, names: list[str]) -> pd.DataFrame:
    """Site covariates are scaled over sites, also for detection, so each has just one scale."""
    return _rows(survey, names, by_visit=any(_varies(survey, name) for name in names))


def _varies(survey: Survey, name: str) -> bool:
    """Whether a covariate changes within a site. One in the visits file need not."""
    return name not in survey.sites and survey.visits.groupby("site")[name].nunique().max() > 1


def _rows(survey: Survey, names: list[str], by_visit: bool) -> pd.DataFrame:
    survey.require(names)
    sites = survey.sites[[name for name in names if name in survey.sites]].rename_axis("site")
    visits = survey.visits[[name for name in names if name not in survey.sites]]
    if by_visit:
        index = pd.MultiIndex.from_frame(survey.visits[["site", "visit"]])
        parts = [sites.iloc[survey.visit_site], visits]
        return pd.concat([part.set_axis(index) for part in parts], axis=1)
    for name in visits.columns:
        if _varies(survey, name):
            raise InputError(
                f"{name} changes between the visits to a site, so it can be in the detection "
                "formula only. Occupancy and the treatment need one value a site."
            )
        first_visit = np.searchsorted(survey.visit_site, np.arange(len(sites)))
        sites[name] = visits[name].to_numpy()[first_visit]
    return sites
