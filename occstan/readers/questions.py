"""Refusing to choose between two readings, with an option for each that can be pasted."""

from collections.abc import Mapping

from occstan.errors import InputError
from occstan.readers.cells import Table
from occstan.spelling import option
from occstan.survey.names import listing


def question(doubt: str, readings: Mapping[str, str]) -> InputError:
    """`readings` says what each option would mean."""
    lines = [f"  {answer}   {meaning}" for answer, meaning in readings.items()]
    return InputError("\n".join([f"{doubt} Add one of these:", *lines]))


def naming(role: str, *columns: str) -> str:
    """The option that gives columns their role. With none, it says that there is no such column."""
    return option("columns", {role: list(columns) if len(columns) > 1 else "".join(columns)})


def offers(table: Table, role: str, columns: list[str]) -> dict[str, str]:
    """For each column that could hold the role, its option and a few of its values."""
    return {naming(role, column): f"({sample(table, column)})" for column in columns}


def sample(table: Table, column: str) -> str:
    return listing(table.distinct(column)[0].tolist(), 3)
