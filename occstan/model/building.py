"""From a survey and two formulas to a model, with whatever the survey's design calls for."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from occstan.errors import InputError
from occstan.model.allocation import Allocation
from occstan.model.arms import Dose, learn_arms, learn_contrasts, learn_dose
from occstan.model.baselines import with_baselines
from occstan.model.collinearity import require_full_rank
from occstan.model.covariates import (
    changes_between_visits,
    covariate_names,
    table_for,
    unit_table,
    visit_table,
)
from occstan.model.draws import Process
from occstan.model.formula import MAX_TERMS, Part, parse_formula, too_many_terms
from occstan.model.model import Model
from occstan.model.plots import find_plots
from occstan.model.random_terms import with_random_terms
from occstan.model.submodel import Submodel
from occstan.model.term import AnyVariable, Term
from occstan.model.traits import (
    Product,
    apart,
    trait_table,
    with_baseline_traits,
    with_traits_apart,
)
from occstan.model.treatment import Arms, Coding, Treatment
from occstan.model.variables import Factor, Number, constant, level_texts
from occstan.spelling import option
from occstan.survey.expressions import Masked, find_column, quote
from occstan.survey.survey import Survey

MAX_COEFFICIENTS = 1000
MAX_MATRIX_CELLS = 50_000_000


def build_model(
    survey: Survey,
    *,
    occupancy: str = "~ 1",
    detection: str = "~ 1",
    treatment: str | None = None,
    control: str | float | None = None,
    coding: Coding = "centred",
    dose: Dose | None = None,
    after: str | int | None = None,
    independent_sites: bool = False,
) -> Model:
    """The SSOM, with the default priors. `Model.pooled_as` gives the others."""
    variable, settings = _treatment_variable(survey, treatment, control, coding, dose, after)
    psi = _submodel(survey, "occupancy", occupancy, variable)
    p = _submodel(survey, "detection", detection, variable)
    needed: list[tuple[str, ...]] = [("site",), ("season",)] if survey.seasons else []
    learnt = None
    if variable:
        contrasts = learn_contrasts(survey, variable.columns[0], settings, psi.terms)
        learnt = Treatment(variable=variable, contrasts=contrasts)
        plots = find_plots(survey, learnt, [t.columns for t in psi.random], not independent_sites)
        learnt = Treatment(
            variable=variable, contrasts=contrasts, plots=plots[-1] if plots else None
        )
        needed += [each.columns for each in plots]
        if Allocation.of(learnt, survey).over_time:
            psi = with_baseline_traits(with_baselines(psi, learnt, survey), learnt)
            # The effect is then a change, so it is the plots' own changes that could mimic it.
            needed += [(*each.columns, "season") for each in plots if survey.seasons]
    psi = with_random_terms(psi, survey, needed, typed=False)
    kinds = {name: survey.kind(name) for each in (psi, p) for name in each.columns}
    species, season = len(survey.species), _season_column(survey)
    return Model(psi, p, species, treatment=learnt, kinds=kinds, season_column=season)


def with_treatment_in_detection(model: Model, survey: Survey) -> Model | None:
    """None if there is no treatment, or if detection can differ between its arms already."""
    if not model.treatment or any(map(model.holds_treatment, model.detection.terms)):
        return None
    intercept, *others = model.detection.terms
    terms = (intercept, Term(variables=(model.treatment.variable,)), *others)
    text = f"{model.detection.text} + {quote(model.treatment.column)}"
    detection = replace(model.detection, text=text, terms=terms)
    try:
        _require_estimable(detection, survey)
    except InputError:
        return None
    return replace(model, detection=detection).pooled_as(model.name, model.groups)


def _treatment_variable(
    survey: Survey,
    column: str | None,
    control: object,
    coding: Coding,
    dose: Dose | None,
    after: object,
) -> tuple[Arms | Number | None, list[str | float]]:
    """The variable, and its settings with the control first."""
    given = {"control": control, "after": after, "dose": dose}
    first = next((option(name) for name, value in given.items() if value is not None), None)
    if column is None:
        if first:
            raise InputError(f"{first} describes the treatment, so it needs {option('treatment')}.")
        return None, []
    column = find_column(column, covariate_names(survey), "treatment column", survey.species.index)
    if dose is None:
        arms = learn_arms(survey, column, control, coding, after)
        return arms, list(arms.levels)
    if first != option("dose"):
        raise InputError(
            f"{first} is for arms, and does not go with {option('dose')}. Give each site the dose "
            "that it had had by each season, such as 0 before the treatment."
        )
    return learn_dose(survey, column, dose)


def _submodel(
    survey: Survey, process: Process, text: str, treatment: Arms | Number | None
) -> Submodel:
    keys = [*survey.units.columns, *["visit"] * (process == "detection")]
    traits = list(trait_table(survey).columns)
    parsed = parse_formula(text, [*covariate_names(survey), *keys, *traits], survey.species.index)
    if grouping := [name for columns in parsed.random for name in columns if name in traits]:
        raise InputError(
            f"{grouping[0]} describes species, so it cannot group sites or visits. Enter it as a "
            f"term, or pool within its levels with {option('group')}."
        )
    parts = dict.fromkeys(part for term in parsed.terms for part in term)
    variables = {part: _variable(survey, part, treatment) for part in parts}
    products = [tuple(variables[part] for part in term) for term in parsed.terms]
    shared = {
        apart(product, survey)[0]: any(part.is_shared for part in term)
        for term, product in reversed([*zip(parsed.terms, products, strict=True)])
    }
    if shared.get(()):
        raise InputError("A trait has one coefficient for all species already. Drop its shared().")
    if treatment and process == "occupancy":
        products = _with_treatment(products, treatment)
        shared.setdefault((treatment,), False)
    # A trait moves the mean of a term, so that term must be there.
    products += [apart(product, survey)[0] for product in products]
    terms = _marked_shared(_complete(products), shared)
    submodel = with_traits_apart(Submodel(process, text, terms), survey)
    height = len(survey.units if process == "occupancy" else survey.visits)
    if submodel.width > (limit := min(MAX_COEFFICIENTS, MAX_MATRIX_CELLS // height)):
        raise InputError(
            f"The formula {text!r} has {submodel.width:,} coefficients, and for this survey the "
            f"limit is {limit:,}. Merge levels or drop terms."
        )
    names = Counter(term.name for term in submodel.terms)
    if len(names) < len(submodel.terms):
        raise InputError(
            f"Two terms of {text!r} would be called {names.most_common(1)[0][0]}. "
            "Drop one, or rename the column."
        )
    _require_estimable(submodel, survey)
    return with_random_terms(submodel, survey, parsed.random, typed=True)


def _marked_shared(terms: tuple[Term, ...], typed: dict[Product, bool]) -> tuple[Term, ...]:
    """Those typed as shared, and the margins that only they brought in."""

    def is_shared(term: Term) -> bool:
        own = Counter(term.variables)
        as_typed = [shared for each, shared in typed.items() if Counter(each) == own]
        if as_typed or not own:
            return any(as_typed)
        holders = [shared for each, shared in typed.items() if own <= Counter(each)]
        return bool(holders) and all(holders)

    return tuple(Term(variables=term.variables, shared=is_shared(term)) for term in terms)


def _with_treatment(products: list[Product], treatment: Arms | Number) -> list[Product]:
    """The treatment comes first, unless the formula has its own curve for a dose."""
    if isinstance(treatment, Number):
        alone = [each for each in products if all(v.columns == treatment.columns for v in each)]
        curved = alone and not any(treatment in each for each in alone)
        return products if curved else [(treatment,), *products]
    if not treatment.after or treatment.after.column == "season":
        return [(treatment,), *products]
    # The treatment and its baselines stand for `arm * after` already.
    own = set(treatment.columns)
    others = [each for each in products if not all(set(v.columns) <= own for v in each)]
    return [(treatment,), *others]


def _require_estimable(submodel: Submodel, survey: Survey) -> None:
    table = table_for(survey, submodel.process, submodel.covariates)
    require_full_rank(submodel, submodel.encode(table).matrix)


def _variable(survey: Survey, part: Part, treatment: Arms | Number | None) -> AnyVariable:
    columns = Masked(part.expression).columns
    if not columns:
        raise constant(part.expression)
    rows = _rows_of(survey, columns)
    is_text = {name: not pd.api.types.is_numeric_dtype(rows[name]) for name in columns}
    if part.expression == quote(columns[0]):
        if treatment and columns[0] == treatment.columns[0]:
            return treatment
        if part.is_factor or is_text[columns[0]] or rows[columns[0]].dtype == bool:
            return Factor.learn(columns[0], rows)
    number = Number(expression=part.expression)
    for name in columns:
        if is_text[name] or (isinstance(treatment, Arms) and name == treatment.name):
            raise InputError(
                f"{number.name} does arithmetic on {name}, which has levels, not amounts. "
                f"Enter it alone or in an interaction, as in {name}:elevation."
            )
    return number.standardised(rows)


def _rows_of(survey: Survey, columns: Collection[str]) -> pd.DataFrame:
    """What a variable is scaled over: species, visits or, also for detection, units."""
    traits = trait_table(survey)
    if not (own := [name for name in columns if name in traits]):
        by_visit = any(changes_between_visits(survey, name) for name in columns)
        return (visit_table if by_visit else unit_table)(survey, columns)
    if others := [name for name in columns if name not in traits]:
        raise InputError(
            f"{own[0]} describes species and {others[0]} does not, so they can only be "
            f"multiplied, as in {others[0]}:{own[0]}."
        )
    survey.require(columns)
    return traits


def _complete(products: list[Product]) -> tuple[Term, ...]:
    """The distinct terms, lowest first, with the intercept and each factor's marginal terms.

    A factor's coefficients are deviations, so habitat:elevation needs elevation to deviate from.
    With it the model is the one that R fits: a slope for each habitat.
    """
    terms: dict[frozenset, Product] = {frozenset(): ()}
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


def _season_column(survey: Survey) -> str | None:
    for name in covariate_names(survey) if survey.seasons else ():
        if (
            name in survey.visits
            and (level_texts(survey.visits[name]) == survey.visits["season"]).all()
        ):
            return name
    return None
