"""The designs that were tried and the one that is recommended: printing, drawing and saving."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from occstan.errors import InputError
from occstan.files import write_csv
from occstan.planning.brief import Brief
from occstan.planning.goals import GOALS
from occstan.report.recommendation import Recommendation
from occstan.results.folder import Record
from occstan.results.saveable import Saveable
from occstan.study.metrics import margin
from occstan.words import amount, paragraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ["sites", "visits", "cost", "model", "value", "mcse", "recommended"]


@dataclass(frozen=True, eq=False, repr=False)
class DesignAdvice(Saveable):
    """The answer of `design`.

    Attributes:
        trials: `designs`, and for each row whether it `tied` with the recommended one, its `n`
            replicates, whether they were `fresh`, and the share of species `undetected`.
        about: the community that was simulated, in words.
        fits: how many the search took.
    """

    trials: pd.DataFrame
    brief: Brief
    about: str
    fits: int
    notes: list[str]
    versions: dict[str, str]

    kind = "design"

    @property
    def seed(self) -> int:
        return self.brief.seed

    @property
    def designs(self) -> pd.DataFrame:
        """A row for each design and model that was tried, cheapest first."""
        return self.trials[COLUMNS]

    @property
    def recommended(self) -> pd.Series | None:
        """The recommended row of `designs`; None if no design reaches the target."""
        rows = self.designs[self.designs["recommended"]]
        return rows.iloc[0] if len(rows) else None

    @property
    def findings(self) -> list[str]:
        """The recommendation, in plain sentences."""
        return self._recommendation.findings()

    @property
    def method(self) -> str:
        return self._recommendation.method(self.about, self.fits)

    def plot(self) -> "Figure":
        """Quality against cost, beside the designs that vied for the recommendation."""
        from occstan.report.figures.designs import plot_designs

        said, contenders = self._recommendation, self._contenders.assign(margin=margin)
        curve = said.trials[said.trials["model"] == contenders["model"].iloc[0]]
        return plot_designs(curve, contenders, said.goal, self.brief.budget, self.brief.target)

    def report(self) -> str:
        """One self-contained HTML page."""
        from occstan.report.render import render

        return render("design.html", advice=self, said=self._recommendation, rows=self._contenders)

    @classmethod
    def _file_names(cls) -> list[str]:
        return ["designs.csv", "designs.png", "recommendation.txt", "report.html"]

    def _record(self) -> Record:
        return {
            "seed": self.seed,
            "brief": self.brief.model_dump(mode="json", exclude={"plot_size"}),  # Arguments only.
            "plot_size": self.brief.plot_size,
            **{name: getattr(self, name) for name in ("about", "fits", "notes", "versions")},
            "trials": self.trials.astype(object).where(self.trials.notna(), None).to_dict("list"),
        }

    def _write(self, folder: Path) -> None:
        from occstan.report.figures.style import save

        write_csv(self.designs, folder / "designs.csv")
        save(self.plot(), folder / "designs.png")
        (folder / "recommendation.txt").write_text(f"{self._words}\n", encoding="utf-8")
        (folder / "report.html").write_text(self.report(), encoding="utf-8")

    @classmethod
    def open(cls, folder: Path, record: Record) -> Self:
        try:
            trials = pd.DataFrame(record["trials"]).astype({"value": float, "mcse": float})
            others = (record[name] for name in ("about", "fits", "notes", "versions"))
            brief = Brief(**record["brief"], plot_size=record.get("plot_size", 1))
            return cls(trials, brief, *others)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The design in {folder} is damaged. Run it again.") from error

    @property
    def _recommendation(self) -> Recommendation:
        brief, trials = self.brief, self.trials.assign(margin=margin)
        within = len(brief.affordable(brief.budget or 0, brief.models))
        return Recommendation(trials, brief.model_dump(), asdict(GOALS[brief.goal]), within)

    @property
    def _contenders(self) -> pd.DataFrame:
        """For each model and number of visits, the dearest design that could win, and ties."""
        rows, chosen = self.trials, self.recommended
        if self.brief.budget is not None:
            options = self.brief.affordable(self.brief.budget, self.brief.models)
            rows = rows.merge(pd.DataFrame(options))
        elif chosen is not None:
            rows = rows[rows["cost"] <= chosen["cost"]]
        rows = rows[rows["tied"] | ~rows.duplicated(["visits", "model"], keep="last")]
        ascending = [False, False, not GOALS[self.brief.goal].is_share]
        return rows.sort_values(["recommended", "tied", "value"], ascending=ascending)

    @property
    def _words(self) -> str:
        return paragraphs([*self.findings, self.method, *(f"Note: {text}" for text in self.notes)])

    def __repr__(self) -> str:
        rows = self._contenders
        marks = rows["recommended"].map({True: "recommended"}).mask(rows["tied"], "tie")
        table = rows[[*COLUMNS[:-1], "n"]].assign(cost=rows["cost"].map(amount), **{"": marks})
        text = table.to_string(index=False, float_format="{:.3f}".format, na_rep="")
        return f"The contenders: {GOALS[self.brief.goal].measure}\n{text}\n\n{self._words}"
