"""The user's answers to what the tables cannot say for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from occstan.errors import InputError
from occstan.readers.cells import Locale
from occstan.readers.columns import Columns
from occstan.spelling import option


@dataclass(frozen=True)
class Choices:
    """As `read_survey` describes them."""

    columns: Columns
    locale: Locale
    where: Sequence[str] = ()
    blank: str | None = None
    absent: str | None = None
    only_listed: bool = False
    visit_days: float | None = None
    drop_gaps: Sequence[str] = ()
    fill_gaps: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("blank", self.blank, "zero", "missing")
        check_choice("absent", self.absent, "zero", "missing")
        if both := set(self.drop_gaps) & set(self.fill_gaps):
            raise InputError(
                f"Give {option('drop_gaps', [min(both)])} or {option('fill_gaps', [min(both)])}, "
                "not both."
            )


def check_choice(name: str, value: str | None, one: str, other: str) -> None:
    if value not in (None, one, other):
        raise InputError(f"{option(name)} must be {one!r} or {other!r}, not {value!r}.")
