"""How a survey was treated, in words, from a table with a row for each contrast."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from occstan.spelling import option
from occstan.words import count, listed


def describe_survey(
    sizes: Mapping[str, int], contrasts: pd.DataFrame | None, random: Sequence[Sequence[str]]
) -> str:
    """`random` has the columns of each random term of occupancy."""
    sentences = [f"A survey of {listed(count(n, noun) for noun, n in sizes.items() if n)}."]
    if contrasts is not None:
        sentences += _on_arms(contrasts)
    if random:
        names = listed(" in each ".join(columns) for columns in map(_inner_first, random))
        sentences.append(f"Occupancy has a random effect of each {names}.")
    return " ".join(sentences)


def each_contrast(contrasts: pd.DataFrame) -> Iterator[tuple[Any, str]]:
    """Each row, and the words that open a sentence about it: none if it is the only one."""
    several_arms = bool(contrasts["arms"].max() > 2)
    row: Any
    for row in contrasts.itertuples():
        parts = [f"{row.treated} against {row.control}"] * several_arms
        if pd.notna(row.beyond):
            parts.append(f"{row.within} {row.level} compared with {row.beyond}")
        elif pd.notna(row.within):
            parts.append(f"sites where {row.within} is {row.level}")
        yield row, f"For {', '.join(parts)}: " if parts else ""


def rows_of(table: pd.DataFrame, contrast: Any) -> pd.DataFrame:
    return table[table["contrast"] == contrast.contrast].drop(columns="contrast")


def what_it_cannot_be_told_from(contrasts: pd.DataFrame) -> str:
    first = contrasts.iloc[0]
    if first["lacks_controls"]:
        return (
            " No site was left untreated at the same time, so the effect cannot be told from a "
            "change that would have come anyway, as with the weather."
        )
    if first["lacks_before"]:
        return (
            " No treated site was surveyed before its treatment, so the effect cannot be told "
            "from differences that were there before."
        )
    return ""


def not_replicated(contrast: Any) -> str:
    if contrast.is_dose:
        where = f"the doses were given to only {_plots(contrast.plots, contrast.plot_column)}"
    else:
        arms = {"treated": contrast.treated_plots, "control": contrast.control_plots}
        lone = [arm for arm, plots in arms.items() if plots == 1]
        where = listed(f"the {arm} sites all share one {contrast.plot_column}" for arm in lone)
    return (
        f"This survey supports no conclusion: {where}, so the treatment cannot be told from "
        f"whatever else is particular to that ground. If {contrast.plot_column} only describes "
        f"the treatment, and is no place, add {option('independent_sites', True)}."
    )


def _on_arms(contrasts: pd.DataFrame) -> Iterator[str]:
    first, arms = contrasts.iloc[0], contrasts.drop_duplicates("treated")
    if first["is_dose"]:
        yield "Treated means that {column} is {treated}, and not {control}.".format_map(first)
    else:
        named = zip(arms["treated"], arms["treated_sites"], strict=True)
        treated = " or ".join(f"{arm} ({count(sites, 'site')})" for arm, sites in named)
        never = " never treated" if first["over_time"] else ""
        controls = count(first["control_sites"], "site") + never
        yield (
            f"Treated means that {first['column']} is {treated}; the control is "
            f"{first['control']} ({controls if first['control_sites'] else 'before that'})."
        )
    if first["plots"]:
        plots = _plots(
            first["plots"] - first["control_plots"] * (not first["is_dose"]), first["plot_column"]
        )
        controls = "" if first["is_dose"] else f" and not in {first['control_plots']:,}"
        replicates = ", so those are the replicates" * bool(contrasts["replicated"].all())
        yield f"The sites were treated in {plots}{controls}{replicates}."
    if first["over_time"] and not first["lacks_controls"] and pd.isna(first["within"]):
        yield "The effect is the change at treated sites beyond that at the others."


def _plots(number: int, column: str) -> str:
    if column.isalpha() and not column.endswith(("s", "y")):
        return count(number, column)
    return f"{count(number, 'group')} by {column}"


def _inner_first(columns: Sequence[str]) -> Sequence[str]:
    """A plot lies in a block, and is surveyed in each season."""
    return columns if columns[-1] == "season" else columns[::-1]
