"""What every answer about a survey can do: print itself, draw itself, and be saved."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from occstan.errors import InputError
from occstan.files import write_csv
from occstan.model.formulas import PROCESSES, Formulas
from occstan.posterior.curves import curve_covariates
from occstan.report.findings import describe_survey
from occstan.results import storage
from occstan.results.folder import check_folder, writing
from occstan.survey.survey import Survey
from occstan.words import paragraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A longer table does not fit a spreadsheet, so it is saved as Parquet.
MAX_CSV_ROWS = 1_000_000
PRINTED_ROWS = 60
MAX_CURVES = 6


class Result(ABC):
    """The base of `Fit`, `MleFit` and `Comparison`."""

    kind: ClassVar[str]
    # The attributes that are saved as tables, where they are not None.
    table_names: ClassVar[tuple[str, ...]]
    survey: Survey
    formulas: Formulas

    @property
    @abstractmethod
    def findings(self) -> list[str]:
        """The conclusions, in plain sentences."""

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """What should make a reader doubt the findings."""

    @abstractmethod
    def plot(self) -> "Figure":
        """Each species' effect with its interval or, with no treatment, its occupancy."""

    @abstractmethod
    def _overview(self) -> tuple[str, pd.DataFrame]:
        """The table that is printed with the findings, and its title."""

    @abstractmethod
    def _page_values(self) -> dict[str, Any]:
        """What this kind's template needs beyond the result itself."""

    @property
    def _curves_from(self) -> Any:
        """The fit whose curves the report shows."""
        return self

    @property
    def _species(self) -> pd.DataFrame:
        counts = self.survey.detection_counts
        return pd.DataFrame({"species": self.survey.species.index, "detections": counts})

    @abstractmethod
    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What is saved beside the survey: plain values, and arrays."""

    @classmethod
    @abstractmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        """The inverse of `_contents`."""

    def report(self) -> str:
        """One self-contained HTML page."""
        return self._page(self.plot())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, figure and report, and all that `occstan.load` needs.

        An earlier result in the folder is replaced. Other files there are left alone.
        """
        from occstan.report.figures.style import save

        values, arrays = self._contents()
        record = {"kind": self.kind, "survey": storage.survey_record(self.survey), **values}
        with writing(Path(folder).expanduser(), self._file_names(), record) as new:
            storage.store(new, self.survey, arrays)
            for name in self.table_names:
                if (table := getattr(self, name)) is None:
                    continue
                if len(table) > MAX_CSV_ROWS:
                    table.to_parquet(new / f"{name}.parquet", index=False)
                else:
                    write_csv(table, new / f"{name}.csv")
            figure = self.plot()
            save(figure, new / ("effects.png" if self.formulas.treatment else "occupancy.png"))
            (new / "report.html").write_text(self._page(figure), encoding="utf-8")

    @classmethod
    def open(cls, folder: Path, record: dict[str, Any]) -> Self:
        try:
            survey, arrays = storage.restore(folder, record)
            return cls._from_contents(survey, record, arrays)
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise InputError(
                f"The result in {folder} is damaged ({type(error).__name__}: {error}). "
                "Copy the whole folder again, or fit the survey again."
            ) from error

    @classmethod
    def check_folder(cls, folder: str | os.PathLike[str]) -> None:
        """Refuse, before any work is done, a folder that `save` would refuse."""
        check_folder(Path(folder).expanduser(), cls._file_names(), cls.kind)

    @classmethod
    def _file_names(cls) -> list[str]:
        tables = [name + suffix for name in cls.table_names for suffix in (".csv", ".parquet")]
        return [*tables, "effects.png", "occupancy.png", "report.html", *storage.STORED_FILES]

    def _page(self, figure: "Figure") -> str:
        from occstan.report.render import render

        along = [
            (covariate, process)
            for process in PROCESSES
            for covariate in curve_covariates(self.formulas, process)
        ]
        return render(
            f"{self.kind}.html",
            result=self,
            about=describe_survey(self.survey, self.formulas),
            treatment=self.formulas.treatment,
            main_figure=figure,
            curves={pair: self._curves_from.plot_curves(*pair) for pair in along[:MAX_CURVES]},
            curves_left_out=along[MAX_CURVES:],
            **self._page_values(),
        )

    def __repr__(self) -> str:
        title, overview = self._overview()
        with pd.option_context("display.unicode.east_asian_width", True):
            table = overview.to_string(
                index=False, float_format="{:z.3f}".format, na_rep="", max_rows=PRINTED_ROWS
            )
        texts = [
            describe_survey(self.survey, self.formulas),
            *self.findings,
            *(f"Warning: {text}" for text in self.warnings),
            *(f"Note: {text}" for text in self.survey.notes),
        ]
        # The findings come last, where a terminal leaves them in view.
        return f"{title}\n{table}\n\n{paragraphs(texts)}"

    def _repr_html_(self) -> str:
        from occstan.report.render import render

        title, overview = self._overview()
        return render(
            "notebook.html",
            about=describe_survey(self.survey, self.formulas),
            findings=self.findings,
            warnings=[*self.warnings, *self.survey.notes],
            title=title
            + (f" (the first {PRINTED_ROWS} rows)" if len(overview) > PRINTED_ROWS else ""),
            overview=overview.head(PRINTED_ROWS),
        )
