"""Learning the treatment from a survey: its control, its arms or doses, and its contrasts."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.covariates import covariate_names, unit_table
from occstan.model.term import Term
from occstan.model.treatment import MAX_ARMS, After, Arms, Coding, Contrast
from occstan.model.variables import Factor, Number, level_text, levels_of
from occstan.spelling import option
from occstan.survey.expressions import find_column, quote
from occstan.survey.names import YES_NO, fold, listing
from occstan.survey.survey import Survey

# Pairs of levels whose order is beyond doubt.
OFF_AND_ON = (["0", "1"], ["false", "true"])
EARLIER_AND_LATER = (*OFF_AND_ON, ["before", "after"], ["pre", "post"])
# A factor with more levels, such as blocks, is not a question for the report: it is averaged over.
MOST_LEVELS_APART = 8
Dose = str | Sequence[float]


def learn_arms(survey: Survey, column: str, control: object, coding: Coding, after: object) -> Arms:
    if coding not in get_args(Coding):
        raise InputError(f"The coding must be centred or dummy, not {coding!r}.")
    levels = levels_of(unit_table(survey, [column])[column])
    when = None if after is None else _learn_after(survey, after, column)
    if len(levels) == 1 and when:  # Every site was treated, so its own past is the control.
        untreated = {on: off for off, on in OFF_AND_ON}.get(levels[0], f"not {levels[0]}")
        return Arms(name=column, levels=(untreated, *levels), coding=coding, after=when)
    if len(levels) == 1:
        raise InputError(
            f"The treatment {column} has only one level ({levels[0]}) at the sites visited. It "
            "needs a control too."
        )
    is_number = survey.kind(column) not in ("text", "boolean")
    if len(levels) > 2 and is_number and (control is None or len(levels) > MAX_ARMS):
        as_arms = f" If each is an arm, name the control, as in {option('control', levels[0])}."
        raise InputError(
            f"The treatment {column} has {len(levels):,} values, from {levels[0]} to {levels[-1]}. "
            f"If it is a dose, name two to compare, as in {_dose_option(levels)}."
            + as_arms
            * (len(levels) <= MAX_ARMS)
        )
    if len(levels) > MAX_ARMS:
        raise InputError(
            f"The treatment {column} has {len(levels):,} levels ({listing(levels)}), and the "
            f"limit is {MAX_ARMS} arms. Merge some."
        )
    first = _control_position(column, levels, control)
    ordered = (levels[first], *levels[:first], *levels[first + 1 :])
    arms = Arms(name=column, levels=ordered, coding=coding, after=when)
    applied = arms.applied(unit_table(survey, arms.columns))
    if absent := [arm for position, arm in enumerate(ordered) if position not in applied]:
        raise InputError(
            f"No site whose {column} is {absent[0]} was visited after the treatment. Check "
            f"{option('after')}, or leave those sites out."
        )
    return arms


def learn_dose(survey: Survey, column: str, dose: Dose) -> tuple[Number, list[str | float]]:
    """The standardised dose, and the two values to compare."""
    if survey.kind(column) in ("text", "boolean"):
        raise InputError(f"{option('dose')} needs a column of numbers, and {column} has levels.")
    units = unit_table(survey, [column])
    try:
        low, high = map(float, dose.split(",") if isinstance(dose, str) else dose)
    except (TypeError, ValueError):
        low = high = np.nan
    if not np.isfinite([low, high]).all() or low == high:
        example = _dose_option(levels_of(units[column]))
        raise InputError(f"A dose needs two different numbers, as in {example}, not {dose!r}.")
    least, most = units[column].min(), units[column].max()
    if not least <= min(low, high) <= max(low, high) <= most:
        raise InputError(
            f"The survey's {column} runs from {least:g} to {most:g}, so it cannot compare "
            f"{low:g} with {high:g}. Name two doses in that range."
        )
    return Number(expression=quote(column)).standardised(units), [low, high]


def learn_contrasts(
    survey: Survey, column: str, settings: Sequence[str | float], terms: Sequence[Term]
) -> tuple[Contrast, ...]:
    """Each setting against the first: at each level, where the treatment interacts with any."""
    partners = dict.fromkeys(v for term in terms if column in term.columns for v in term.variables)
    apart = {
        each.columns[0]: levels
        for each in partners
        if column not in each.columns and (levels := _levels_apart(survey, each))
    }
    contrasts = []
    for treated in settings[1:]:
        whole = Contrast(control=settings[0], treated=treated)
        contrasts += [] if apart else [whole]
        for name, levels in apart.items():
            cases = [{"level": level} for level in levels]
            cases += [{"level": level, "beyond": levels[0]} for level in levels[1:]]
            contrasts += [Contrast(**dict(whole) | {"within": name} | case) for case in cases]
    return tuple(contrasts)


def _levels_apart(survey: Survey, variable: object) -> Sequence[str]:
    """Those of a factor or of a plain 0/1 column, earliest first."""
    if isinstance(variable, Factor) and len(variable.levels) <= MOST_LEVELS_APART:
        if variable.name == "season" and survey.seasons:
            return survey.seasons
        return _in_order(variable.levels, EARLIER_AND_LATER) or variable.levels
    if isinstance(variable, Number) and variable.expression == quote(name := variable.columns[0]):
        return _in_order(levels_of(unit_table(survey, [name])[name]), OFF_AND_ON)
    return ()


def _learn_after(survey: Survey, after: object, treatment: str) -> After:
    name, seasons = level_text(after).strip(), survey.seasons
    columns = [column for column in covariate_names(survey) if column != treatment]
    folded = [fold(season) for season in seasons]
    if fold(name) in folded and fold(name) not in map(fold, columns):
        return After(column="season", levels=seasons, later=seasons[folded.index(fold(name)) :])
    if fold(name) not in map(fold, columns) and seasons:
        raise InputError(
            f"{option('after')} takes a column or the first season after the treatment, and "
            f"{name!r} is neither. The seasons are {listing(seasons)}, and the columns "
            f"{listing(columns)}."
        )
    if name.isdigit() and fold(name) not in map(fold, columns):
        raise InputError(
            f"{option('after', name)} names a season, but just one season was read, so there is "
            f"no before and after. Read them all, or leave out {option('after')}."
        )
    column = find_column(name, columns, f"column for {option('after')}", survey.species.index)
    levels = levels_of(unit_table(survey, [column])[column])
    later = {pair[1] for pair in EARLIER_AND_LATER}
    ordered = _in_order(levels, EARLIER_AND_LATER) or [one for one in levels if fold(one) in later]
    if len(ordered) < len(levels):
        season = f", or name the first season after it: {listing(seasons)}" * bool(seasons)
        raise InputError(
            f"{column} holds {listing(levels)}, which does not say what came after the treatment. "
            f"Write it as 0 and 1, false and true, or before and after{season}."
        )
    return After(column=column, levels=levels, later=(ordered[-1],))


def _in_order(levels: Sequence[str], pairs: Sequence[list[str]]) -> list[str]:
    """Two levels as one of these pairs has them; none if they are no such pair."""
    spelt = {level.casefold(): level for level in levels}
    for pair in pairs if len(levels) == 2 else ():
        if set(spelt) == set(pair):
            return [spelt[word] for word in pair]
    return []


def _dose_option(levels: Sequence[str]) -> str:
    return option("dose", f"{levels[0]},{levels[-1]}")


def _control_position(column: str, levels: tuple[str, ...], control: object) -> int:
    """Never guessed from the levels' order, on which the sign of every effect would then rest."""
    folded = [level.casefold() for level in levels]
    if control is not None:
        named = levels_of(pd.Series([control]))[0].strip()
        if named in levels:
            return levels.index(named)
        if folded.count(named.casefold()) == 1:
            return folded.index(named.casefold())
        # A column of yes and no was read as true and false.
        for words in YES_NO if folded == ["false", "true"] else ():
            if named.casefold() in words:
                return 1 - words.index(named.casefold())
        raise InputError(
            f"The treatment {column} has no level {named!r}. "
            f"The control must be one of {listing(levels, MAX_ARMS)}."
        )
    if folded.count("control") == 1:
        return folded.index("control")
    if ordered := _in_order(levels, OFF_AND_ON):
        return levels.index(ordered[0])
    raise InputError(
        f"The treatment {column} has the levels {listing(levels, MAX_ARMS)}. "
        f"Say which is the control, as in {option('control', levels[0])}."
    )
