"""What every answer about a survey can do: print itself, draw itself, and be saved."""

import os
from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from occstan.errors import InputError
from occstan.files import write_csv
from occstan.model.model import Model
from occstan.posterior.balance import balance_table
from occstan.posterior.curves import curve_covariates
from occstan.posterior.structure import contrast_table
from occstan.report.allocation import describe_survey
from occstan.results import format1, storage
from occstan.results.folder import RECORD, Record, read_record
from occstan.results.saveable import Saveable
from occstan.spelling import option
from occstan.survey.survey import DETECTED_ONLY, Survey
from occstan.words import paragraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A longer table does not fit a spreadsheet, so it is saved as Parquet.
MAX_CSV_ROWS = 1_000_000
PRINTED_ROWS = 60
MAX_CURVES = 6
FIGURES = ("effects", "occupancy", "seasons", "richness")


def describe(model: Model, survey: Survey) -> str:
    """The survey's size, how it was treated, and the random effects that the model has."""
    counts = {"species": len(survey.species), "site": len(survey.sites)}
    counts |= {"season": len(survey.seasons), "visit": len(survey.visits)}
    contrasts = contrast_table(model.treatment, survey) if model.treatment else None
    return describe_survey(counts, contrasts, [term.columns for term in model.occupancy.random])


class Result(Saveable):
    """The base of `Fit`, `MleFit`, `Comparison` and `Selection`."""

    # The attributes that are saved as tables, where they are not None.
    table_names: ClassVar[tuple[str, ...]]
    survey: Survey
    model: Model
    # The kind of the fits within it, where that can be either.
    _of: Any = None

    @property
    @abstractmethod
    def findings(self) -> list[str]:
        """The conclusions, in plain sentences."""

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """What should make a reader doubt the findings."""

    @cached_property
    def balance(self) -> pd.DataFrame | None:
        """How the arms differ in each site covariate; None if there is nothing to compare."""
        return balance_table(self.model, self.survey)

    @abstractmethod
    def plot(self) -> "Figure":
        """Each species' effect with its interval or, with no treatment, its occupancy."""

    @abstractmethod
    def _overview(self) -> tuple[str, pd.DataFrame]:
        """The table that is printed with the findings, and its title."""

    def _page_values(self) -> dict[str, Any]:
        """What this kind's template needs beyond the result itself."""
        return {}

    @property
    def _curves_from(self) -> Any:
        """The fit whose curves the report shows."""
        return self

    @cached_property
    def _contrasts(self) -> Any:
        """A row for each contrast; None with no treatment."""
        return contrast_table(self.model.treatment, self.survey) if self.model.treatment else None

    @property
    def _notes(self) -> list[str]:
        """On how the survey was read, less that which the model has answered."""
        notes = self.survey.notes
        return [each for each in notes if not (self.model.extras and DETECTED_ONLY in each)]

    def _figures(self) -> dict[str, "Figure"]:
        """Those that are saved as files, by name, with that of `plot` first."""
        return {"effects" if self.model.treatment else "occupancy": self.plot()}

    @abstractmethod
    def _contents(self) -> storage.Contents:
        """What is saved beside the survey: plain values, and arrays."""

    @classmethod
    @abstractmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        """The inverse of `_contents`."""

    def report(self) -> str:
        """One self-contained HTML page."""
        return self._page(self._figures())

    @classmethod
    def check_earlier(
        cls, folder: str | os.PathLike[str], survey: Survey, of: str | None = None
    ) -> None:
        """Refuse a folder with a result that this one would not bring up to date."""
        cls.check_folder(path := Path(folder).expanduser())
        if not (path / RECORD).exists():
            return
        record = read_record(path)
        is_alike = record["kind"] == cls.kind and set(record["files"]) <= set(cls._file_names())
        is_alike &= record.get("of") == of
        if not (is_alike and storage.holds(path, survey)):
            what = "the result of another survey" if is_alike else "another kind of result"
            raise InputError(
                f"{path} holds {what}, which would be lost. Choose another folder, or add "
                f"{option('replace', True)}."
            )

    def save(self, folder: str | os.PathLike[str], replace: bool = False) -> None:
        """Write it over an earlier result of this kind and survey, or with `replace` over any."""
        if not replace:
            self.check_earlier(folder, self.survey, self._of)
        super().save(folder)

    def _record(self) -> Record:
        return {"survey": storage.survey_record(self.survey), **self._contents()[0]}

    def _write(self, folder: Path) -> None:
        from occstan.report.figures.style import save

        storage.store(folder, self.survey, self._contents()[1])
        for name in self.table_names:
            if (table := getattr(self, name)) is None:
                continue
            if len(table) > MAX_CSV_ROWS:
                table.to_parquet(folder / f"{name}.parquet", index=False)
            else:
                write_csv(table, folder / f"{name}.csv")
        figures = self._figures()
        for name, figure in figures.items():
            save(figure, folder / f"{name}.png")
        (folder / "report.html").write_text(self._page(figures), encoding="utf-8")

    @classmethod
    def open(cls, folder: Path, record: Record) -> Self:
        try:
            survey, arrays = storage.restore(folder, record)
            if record["format"] == 1:
                record, arrays = format1.upgrade(survey, record, arrays)
            return cls._from_contents(survey, record, arrays)
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise InputError(
                f"The result in {folder} is damaged ({type(error).__name__}: {error}). "
                "Copy the whole folder again, or fit the survey again."
            ) from error

    @classmethod
    def _file_names(cls) -> list[str]:
        tables = [name + suffix for name in cls.table_names for suffix in (".csv", ".parquet")]
        return [*tables, *(f"{name}.png" for name in FIGURES), "report.html", *storage.STORED_FILES]

    def _page(self, figures: dict[str, "Figure"], **more: Any) -> str:
        from occstan.report.render import render

        along = [
            (covariate, submodel.process)
            for submodel in self.model.submodels
            for covariate in curve_covariates(submodel)
        ]
        return render(
            f"{self.kind}.html",
            result=self,
            about=describe(self.model, self.survey),
            treatment=self.model.treatment,
            contrasts=self._contrasts,
            main_figure=next(iter(figures.values())),
            figures=figures,
            curves={pair: self._curves_from.plot_curves(*pair) for pair in along[:MAX_CURVES]},
            curves_left_out=along[MAX_CURVES:],
            notes=self._notes,
            **self._page_values(),
            **more,
        )

    def _shown(self) -> tuple[str, pd.DataFrame]:
        """The overview, which names its contrasts only if there are several."""
        title, table = self._overview()
        is_one = "contrast" in table and len(self._contrasts) == 1
        return title, table.drop(columns="contrast") if is_one else table

    def __repr__(self) -> str:
        title, overview = self._shown()
        with pd.option_context("display.unicode.east_asian_width", True):
            table = overview.to_string(
                index=False, float_format="{:z.3f}".format, na_rep="", max_rows=PRINTED_ROWS
            )
        texts = [
            describe(self.model, self.survey),
            *self.findings,
            *(f"Warning: {text}" for text in self.warnings),
            *(f"Note: {text}" for text in self._notes),
        ]
        # The findings come last, where a terminal leaves them in view.
        return f"{title}\n{table}\n\n{paragraphs(texts)}"

    def _repr_html_(self) -> str:
        from occstan.report.render import render

        title, overview = self._shown()
        return render(
            "notebook.html",
            about=describe(self.model, self.survey),
            findings=self.findings,
            warnings=[*self.warnings, *self._notes],
            title=title
            + (f" (the first {PRINTED_ROWS} rows)" if len(overview) > PRINTED_ROWS else ""),
            overview=overview.head(PRINTED_ROWS),
        )
