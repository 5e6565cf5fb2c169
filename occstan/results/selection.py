"""Several fits of the same records, ranked by how well they predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from occstan.errors import InputError
from occstan.model.model import Model
from occstan.posterior import ranking
from occstan.posterior.loo import independent_groups
from occstan.posterior.structure import not_pooled
from occstan.report import community, selection
from occstan.results import storage
from occstan.results.fit import Fit
from occstan.results.mle import MleFit
from occstan.results.result import Result
from occstan.survey.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyFit = Fit | MleFit


def rank(fits: Sequence[AnyFit] | Mapping[str, AnyFit], by_species: bool = False) -> pd.DataFrame:
    """Rank fits of the same records, best first: posteriors by PSIS-LOO, and the others by AICc.

    Args:
        fits: a list, or a dictionary. The table's index is each fit's position or key.
        by_species: rank them for each species that was detected, and not in total.
    """
    labelled: dict[Any, Any] = dict(enumerate(fits)) if isinstance(fits, Sequence) else {}
    labelled |= fits if isinstance(fits, Mapping) else {}
    _require_comparable(labelled)
    each, survey = list(labelled.values()), next(iter(labelled.values())).survey
    formulas = [(*_formulas(fit.model), fit.model.name) for fit in each]
    about = pd.DataFrame(formulas, columns=["occupancy", "detection", "model"])
    detected = np.flatnonzero(survey.detection_counts)
    if by_loo := isinstance(each[0], Fit):
        by_fit = [independent_groups([fit.model], fit.survey)[1] for fit in each]
        groups, terms = min(by_fit, key=np.max), np.array([fit._loo.elpd for fit in each])
    else:
        terms = np.array([fit._aicc for fit in each])
        for number, k in np.argwhere(np.isnan(terms[:, detected])):
            raise InputError(
                f"Occupancy {formulas[number][0]} with detection {formulas[number][1]} has "
                f"{each[number].estimate.shape[1]} coefficients, and AICc needs two more sites "
                f"than that for {survey.species.index[detected[k]]}. Leave that model out."
            )

    def ranked(species: Any) -> pd.DataFrame:
        own = terms[:, species]
        table = ranking.by_loo(own, groups) if by_loo else ranking.by_aicc(own.sum(axis=1))
        table = about.join(table).set_axis(list(labelled))
        return table.sort_values("value", ascending=not by_loo, kind="stable")

    if not by_species:
        # A species that was never detected fits any formula perfectly, and would only add penalty.
        return ranked(slice(None) if by_loo else detected)
    parts = {survey.species.index[k]: ranked([k]) for k in detected}
    return pd.concat(parts, names=["species"]).reset_index("species")


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """What `select` gives. Its findings, figures and predictions are those of the best fit.

    Attributes:
        fits: best first, as the rows of `selection` are.
    """

    fits: Sequence[AnyFit]

    kind = "selection"
    table_names = ("selection", "selection_by_species", *Fit.table_names, "likelihood")

    def __post_init__(self) -> None:
        if not all(storage.is_the_same(fit.survey, self.survey) for fit in self.fits):
            raise InputError("A selection keeps one survey. Use `rank` for fits of several.")

    def __getattr__(self, name: str) -> Any:
        """The other tables are the best fit's, and None if it has no such table."""
        if name in self.table_names:
            return getattr(self.best, name, None)
        raise AttributeError(name)

    @classmethod
    def of(cls, fits: Sequence[AnyFit]) -> Self:
        return cls([fits[position] for position in rank(fits).index])

    @property
    def best(self) -> AnyFit:
        return self.fits[0]

    @cached_property
    def survey(self) -> Survey:  # type: ignore[override]
        return self.best.survey

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        return self.best.model

    @cached_property
    def selection(self) -> pd.DataFrame:
        """A row for each model: its criterion, the difference from the best, and its weight."""
        return rank(self.fits)

    @cached_property
    def selection_by_species(self) -> pd.DataFrame:
        """The same for each species that was detected."""
        return rank(self.fits, by_species=True).reset_index(drop=True)

    _of = property(lambda self: self.best.kind)
    seed = property(lambda self: self.best.seed)

    @property
    def findings(self) -> list[str]:
        return [*selection.on_ranking(self.selection), *self.best.findings]

    @property
    def warnings(self) -> list[str]:
        return [*self._doubts, *self.best.warnings]

    def predict(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """The best fit's `predict`."""
        return self.best.predict(*arguments, **options)

    def plot(self) -> "Figure":
        return self.best.plot()

    @property
    def _doubts(self) -> list[str]:
        fits = [fit for fit in self.fits if isinstance(fit, Fit)]
        shares = [(fit.loo["unreliable_terms"] / fit.loo["terms"]).item() for fit in fits]
        unsettled = sum(bool(fit.sampling_problem) for fit in fits[1:])
        dropped = [
            sentence
            for fit in self.fits[1:]
            for sentence in community.on_not_pooled(fit.model.name, *not_pooled(fit.model))
        ]
        return [*dict.fromkeys(dropped), *selection.on_doubts(unsettled, max(shares, default=0))]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return "The models, best first", self.selection

    def _figures(self) -> dict[str, "Figure"]:
        return self.best._figures()

    def _page(self, figures: dict[str, "Figure"], **more: Any) -> str:
        return self.best._page(figures, selection=self)

    def _contents(self) -> storage.Contents:
        records, arrays = storage.numbered([fit._contents() for fit in self.fits])
        return {"of": self._of, "fits": records}, arrays

    @classmethod
    def _from_contents(cls, survey: Survey, record: dict[str, Any], arrays: dict[str, Any]) -> Self:
        kind: Any = MleFit if record["of"] == MleFit.kind else Fit
        fits = enumerate(record["fits"])
        return cls([kind._from_contents(survey, own, storage.within(arrays, n)) for n, own in fits])


def _formulas(model: Model) -> list[str]:
    """As they were typed, unless the model could not fit them so."""
    return [each.formula if any(not_pooled(model)) else each.text for each in model.submodels]


def _require_comparable(fits: dict[Any, Any]) -> None:
    if {type(fit) for fit in fits.values()} not in ({Fit}, {MleFit}):
        raise InputError(
            "A ranking needs fits that are all Bayesian, or all by maximum likelihood, as in "
            "rank([fit, other]). A comparison's are its `fits`."
        )
    (label, first), *others = fits.items()
    for name, fit in others:
        if not _have_the_same_records(first.survey, fit.survey):
            raise InputError(
                f"The fits {label!r} and {name!r} are of different records, so their scores cannot "
                "be compared. Fit both to the same species and visits; a covariate with gaps may "
                "have dropped some."
            )


def _have_the_same_records(one: Survey, other: Survey) -> bool:
    return (
        one.species.index.equals(other.species.index)
        and one.units.equals(other.units)
        and np.array_equal(one.visit_unit, other.visit_unit)
        and np.array_equal(one.detections, other.detections)
    )
