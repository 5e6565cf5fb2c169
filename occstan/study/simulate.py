"""The cells of a study's grid, and the surveys simulated in them."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from occstan.model.arrays import Array
from occstan.model.dataset import Dataset
from occstan.model.draws import Kind, Parameter
from occstan.model.effects import treatment_effects
from occstan.model.model import WHOLE_COMMUNITY, Model
from occstan.model.simulate import simulate_detections
from occstan.model.submodel import Submodel
from occstan.model.term import Term
from occstan.model.treatment import Arms, Coding, Contrast, Treatment, arm_codes
from occstan.model.vectors import as_draws
from occstan.study.community import Scenario
from occstan.study.replicate import Replicate

MOMENTS: tuple[Kind, ...] = ("mean", "sd")


@lru_cache(maxsize=256)
def balanced(species: int, sites: int, visits: int, coding: Coding) -> tuple[Model, Dataset]:
    """Half of the sites treated (rounded down), each visited equally often, with no covariates."""
    arms = Arms(name="treatment", levels=("0", "1"), coding=coding)
    model = Model(
        Submodel("occupancy", terms=(Term(), Term(variables=(arms,)))),
        Submodel("detection"),
        species,
        treatment=Treatment(variable=arms, contrasts=(Contrast(control="0", treated="1"),)),
    )
    units = pd.DataFrame({arms.name: (np.arange(sites) >= sites - sites // 2).astype(int)})
    visit_unit = np.repeat(np.arange(sites), visits)
    return model, Dataset.of_tables(model, units, units.iloc[visit_unit, :0], visit_unit)


@dataclass(frozen=True)
class Cell:
    """One combination of community size, effort and scenario: a source of replicates."""

    seed: int
    species: int
    sites: int
    visits: int
    scenario: Scenario
    coding: Coding = "centred"

    @cached_property
    def key(self) -> dict[str, int | float | str]:
        """The columns that name this cell in every table."""
        groups = self.scenario.groups
        mean, sd = groups[0].effect.mean, groups[0].effect.sd
        if len(groups) > 1:
            whole = self._community_truth[WHOLE_COMMUNITY]
            keys = [Parameter("occupancy", "treatment", kind) for kind in MOMENTS]
            mean, sd = np.round([whole[key] for key in keys], 6).tolist()
        return {
            "species": self.species,
            "sites": self.sites,
            "visits": self.visits,
            "effect_mean": mean,
            "effect_sd": sd,
            "community": self.scenario.name,
            "wrong_labels": self.scenario.wrong_labels,
        }

    def draw(self, number: int) -> Replicate:
        """Simulate a replicate. Its survey depends on nothing that concerns the fitting."""
        survey_seed, label_seed, fit_seed = np.random.SeedSequence(
            self._entropy, spawn_key=(number,)
        ).spawn(3)
        rng = np.random.default_rng(survey_seed)
        groups = self._groups
        mean, sd = self._group_moments[groups].transpose(1, 0, 2)
        deviates = rng.standard_normal(mean.shape)
        coefficients = mean + sd * deviates
        # The true intercept is the control arm's, however the treatment is coded for the fit.
        true = balanced(self.species, self.sites, self.visits, "dummy")
        truth = as_draws(true[0], {"coefficients": coefficients}, ())
        model, data = balanced(self.species, self.sites, self.visits, self.coding)
        names = np.array([group.name for group in self.scenario.groups])
        labels = names[self._mislabel(label_seed)]
        return Replicate(
            model=model,
            data=replace(data, detections=simulate_detections(*true, truth, rng)),
            effects=treatment_effects(*true, truth),
            seed=int(fit_seed.generate_state(1)[0]),
            labels=labels,
            facts={
                "group": names[groups],
                "label": labels,
                "true_occupancy": coefficients[:, 0],
                "true_treatment": coefficients[:, 1],
                "true_detection": coefficients[:, 2],
                "occupancy_quantile": np.where(sd[:, 0] > 0, ndtr(deviates[:, 0]), 0.5),
            },
            community=self._community_truth,
        )

    @cached_property
    def _entropy(self) -> int:
        """A number made of the study's seed and of all that shapes this cell's surveys."""
        sizes = self.scenario.sizes(self.species)
        values = [self.seed, self.sites, self.visits, sizes, self._group_moments.tolist()]
        return int.from_bytes(hashlib.sha256(json.dumps(values).encode()).digest())

    @cached_property
    def _groups(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.scenario.groups)), self.scenario.sizes(self.species))

    @cached_property
    def _group_moments(self) -> Array:
        """Group by (mean, sd) by coefficient."""
        return np.array([group.moments for group in self.scenario.groups])

    @cached_property
    def _community_truth(self) -> dict[str, dict[Parameter, float]]:
        """The true means and sds of each group and of their mixture, as the fit codes them."""
        mean, sd = self._group_moments.transpose(1, 0, 2).copy()
        control = arm_codes(2, self.coding)[0, 0]
        mean[:, 0] -= control * mean[:, 1]
        sd[:, 0] = np.hypot(sd[:, 0], control * sd[:, 1])
        share = np.bincount(self._groups, minlength=len(mean)) / self.species
        whole = [share @ mean, np.sqrt(share @ (sd**2 + (mean - share @ mean) ** 2))]
        moments = {
            group.name: np.array([mean[index], sd[index]])
            for index, group in enumerate(self.scenario.groups)
        }
        terms = balanced(self.species, self.sites, self.visits, self.coding)[0].terms
        keys = [Parameter(process, term.name, kind) for kind in MOMENTS for process, term in terms]
        return {
            name: dict(zip(keys, values.ravel().tolist(), strict=True))
            for name, values in (moments | {WHOLE_COMMUNITY: np.array(whole)}).items()
        }

    def _mislabel(self, seed: np.random.SeedSequence) -> NDArray[np.intp]:
        """Each species' label: its own group, or for the scenario's share any other one."""
        labels, count = self._groups.copy(), len(self.scenario.groups)
        if wrong := round(self.scenario.wrong_labels * self.species):
            rng = np.random.default_rng(seed)
            moved = rng.permutation(self.species)[:wrong]
            labels[moved] = (labels[moved] + rng.integers(1, count, wrong)) % count
        return labels
