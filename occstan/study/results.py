"""A study's folder, opened: its rows, its summaries and its figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import loky
import pandas as pd

from occstan.errors import InputError
from occstan.files import write_csv
from occstan.results.folder import Record
from occstan.study import summary
from occstan.study.folder import read_study_record, summarising
from occstan.study.gallery import figure_data
from occstan.study.settings import Thresholds
from occstan.study.store import CELL, list_parts, read_part, read_table, to_frame
from occstan.study.workers import open_workers, preload

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from occstan.report.figures.study.exhibits import Exhibit

MOST_DRAWING = 4


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    """What a study has finished so far. Each table is read when it is first used.

    Attributes:
        record: the settings, and each run's study file and versions, as in `occstan.json`.
    """

    path: Path
    record: Record

    @classmethod
    def open(cls, path: str | Path) -> Self:
        folder = Path(path).expanduser()
        return cls(folder, read_study_record(folder))

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each replicate, model and species: the true effect and its posterior."""
        return self.read("effects")

    @cached_property
    def communities(self) -> pd.DataFrame:
        """A row for each community mean and sd of each fit: the truth and its posterior."""
        return self.read("communities")

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row for each replicate and model: how the fit went, and its CPU time."""
        return self.read("fits")

    def read(self, table: str, **values: object) -> pd.DataFrame:
        """The rows of a table whose columns have these values: `read("effects", sites=6)`."""
        return to_frame(read_table(self.path, table, values), sort=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each metric by cell, model and subset, with its Monte Carlo error."""
        return self._plain(self._summary)

    @cached_property
    def convergence(self) -> pd.DataFrame:
        """Counts of fits and effects by design and model: failed, divergent, filtered and so on."""
        return summary.convergence_table(self._parts("effects", "fits"), self.thresholds)

    def against(self, baseline: "StudyResults") -> pd.DataFrame:
        """Compare with a study of the same surveys, pairing replicates and species."""
        cells = self.fits[CELL].drop_duplicates().merge(baseline.fits[CELL].drop_duplicates())
        within = {name: cells[name].unique().tolist() for name in CELL}
        table = summary.paired_table(
            (self.read("effects", **within), baseline.read("effects", **within)),
            (self._community_errors, baseline._community_errors),
            self.thresholds,
            self.groups,
        )
        return self._plain(table)

    def plot(self, name: str | int = 6) -> "Figure":
        """One figure: 2 to 10, "S1" to "S7", or "groups"."""
        if (exhibit := self._exhibits.get(str(name))) is None:
            raise InputError(f"This study has figures {', '.join(self._exhibits)}, not {name}.")
        return exhibit.draw()

    def summarise(self) -> None:
        """Write summary.csv, convergence.csv, the figures and report.html: all, or none."""
        from occstan.report.study import study_page

        # Matplotlib keeps to one core. The workers load it while the tables are being made.
        count = min(loky.cpu_count(), MOST_DRAWING)
        with summarising(self.path) as new, open_workers(count) as workers:
            preload(workers, "occstan.report.figures.study.exhibits")
            write_csv(self.summary, new / "summary.csv")
            write_csv(self.convergence, new / "convergence.csv")
            drawn = {}
            for name, exhibit in reversed(self._exhibits.items()):  # The last are the slowest.
                stem = new / "figures" / f"figure_{name}"
                write_csv(self._plain(exhibit.table), stem.with_suffix(".csv"))
                drawn[name] = workers.submit(exhibit.save, stem)
            page = study_page(
                self.convergence,
                self.fits,
                record=self.record,
                wins=summary.wins(self._summary),
                replicates=self.fits.groupby(CELL)["replicate"].nunique(),
                images=[(name, x, drawn[name].result()) for name, x in self._exhibits.items()],
            )
            (new / "report.html").write_text(page, encoding="utf-8")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**self.record["thresholds"])

    @property
    def groups(self) -> dict[str, list[str]]:
        """The names of the groups of each community."""
        communities = self.record["settings"]["community"]
        return {name: [g["name"] for g in each["groups"]] for name, each in communities.items()}

    def __repr__(self) -> str:
        fits = self.fits
        return (
            f"{self.path} holds {len(fits):,} fits of "
            f"{len(fits) // len(self.record['settings']['models']):,} surveys in "
            f"{len(fits[CELL].drop_duplicates()):,} cells. They took "
            f"{fits['cpu_seconds'].sum():,.0f} CPU-seconds, and "
            f"{(fits['status'] == 'failed').sum():,} failed."
        )

    @cached_property
    def _summary(self) -> pd.DataFrame:
        if twice := self.fits.duplicated([*CELL, "replicate", "model"]).sum():
            raise InputError(
                f"{self.path} holds {twice:,} fits twice, so parts of two runs were mixed. Delete "
                "the parts that hold them from effects, communities and fits, and run it again."
            )
        effects = (part["effects"] for part in self._parts("effects"))
        return summary.summary_table(effects, self._community_errors, self.thresholds, self.groups)

    @property
    def _community_errors(self) -> pd.DataFrame:
        return summary.community_errors(self.read("communities", model="msom", term="treatment"))

    @cached_property
    def _exhibits(self) -> dict[str, "Exhibit"]:
        from occstan.report.figures.study.exhibits import Gallery

        return Gallery(**figure_data(self._summary, self.record, self.read)).exhibits()

    def _parts(self, *tables: str) -> Iterator[dict[str, pd.DataFrame]]:
        if not (parts := list_parts(self.path)):
            raise InputError(f"{self.path} has no finished replicates yet. Run the study first.")
        for part in parts:
            yield {name: to_frame(t) for name, t in read_part(self.path, part, tables).items()}

    def _plain(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the columns that only a study of groups or named communities needs."""
        if self.groups != {"": []}:
            return table
        return table.drop(columns=["community", "wrong_labels"], errors="ignore")
