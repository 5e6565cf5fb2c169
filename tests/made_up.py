"""Surveys and draws whose answers are known, for tests that need no sampler."""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd

from occstan import Fit, Sampler, read_survey
from occstan.inference.chains import Chains
from occstan.inference.run import Run
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.model.draws import Draws
from occstan.model.groups import Groups
from occstan.model.model import Model
from occstan.model.submodel import Submodel
from occstan.model.vectors import as_draws
from occstan.study.jobs import run_job
from occstan.survey.survey import Survey


def covariate_survey(**columns):
    """One species at 48 sites, visited three times, with a covariate of each kind."""
    rng = np.random.default_rng(1)
    names = pd.Index([f"s{number}" for number in range(48)], name="site")
    sites = {
        "treated": np.arange(48) % 2.0,
        "elevation": rng.normal(600, 150, 48),
        "area": rng.lognormal(2, 1, 48),
        "habitat": np.repeat(["bog", "forest", "heath"], 16),
    }
    visits = {"site": names.repeat(3), "visit": list("123") * 48, "day": rng.uniform(120, 180, 144)}
    return Survey(
        species=pd.DataFrame(index=pd.Index(["wren"], name="species")),
        sites=pd.DataFrame(sites | columns, index=names),
        visits=pd.DataFrame(visits),
        detections=rng.integers(0, 2, (1, 144), dtype=np.int8),
    )


def constant_model(detections):
    """The SSOM with no covariates and its data, from species x site x visit."""
    species, sites, visits = detections.shape
    model = Model(Submodel("occupancy"), Submodel("detection"), species)
    rows = (pd.DataFrame(index=range(n)) for n in (sites, sites * visits))
    flat = detections.reshape(species, -1).astype(np.int8)
    return model, Dataset.of_tables(model, *rows, np.arange(sites).repeat(visits), flat)


def draws_of(model, coefficients):
    """From chain x draw x species x coefficient."""
    return as_draws(model, {"coefficients": coefficients})


def survey_of(units, species=4, visits=3, occupancy=0.5, detection=0.6, seed=1):
    """From a row for each site, or site and year. Chances broadcast to species x unit x visit.

    Visits have an `observer`. The first three species are bees, and any others are moths.
    """
    rng, shape = np.random.default_rng(seed), (species, len(units), visits)
    present = rng.random((*shape[:2], 1)) < occupancy
    detected = present & (rng.random(shape) < detection)
    names = pd.DataFrame({"species": [f"sp{n}" for n in range(species)]})
    made = units.filter(["site", "year"]).merge(pd.Series(range(visits), name="visit"), how="cross")
    return read_survey(
        names.merge(made, how="cross").assign(detected=detected.ravel().astype(int)),
        sites=units,
        visits=made.assign(observer=np.resize(["Ann", "Bo", "Cy", "Di"], len(made))),
        species=names.assign(guild=np.where(names.index < 3, "bee", "moth")),
    )


def sites_with(count=24, **columns):
    """Each column is repeated to that length."""
    values = {name: np.resize(each, count) for name, each in columns.items()}
    return pd.DataFrame({"site": [f"s{number:02}" for number in range(count)]} | values)


def in_plots(plots=8, size=3):
    """Every second plot is treated."""
    plot = np.arange(plots).repeat(size)
    return sites_with(plots * size, plot=[f"p{each}" for each in plot], treated=plot % 2)


def over_years(starts=(None, 2022), sites=12, years=range(2020, 2024)):
    """Sites are first `treated` in these years, in turn; `arm` marks those that ever are."""
    start = np.resize([np.inf if year is None else year for year in starts], sites)
    units = sites_with(sites, start=start).merge(pd.Series(years, name="year"), how="cross")
    start = units.pop("start")
    return units.assign(treated=(units["year"] >= start) * 1, arm=np.isfinite(start) * 1)


def made_up_draws(model, shape, rng, spread=0.5, values=None):
    """Independent draws around 0, or around 1 for a standard deviation.

    `values` has other centres, by term, or by term and kind. They are those of occupancy.
    """
    subjects = {"coefficient": model.species, "own sd": len(model.lone_species)}
    widths = {(s.process, term.name): term.width for s in model.submodels for term in s.all_terms}
    widths |= {(process, trait.term.name): trait.term.width for process, trait in model.traits}
    arrays = {}
    for key in model.parameters():
        is_sd, name = key.kind.endswith("sd"), key.term if key.kind == "coefficient" else key[1:]
        centre = (values or {}).get(name, is_sd) if key.process == "occupancy" else is_sd
        size = [subjects.get(key.kind, len(model.communities))] + [widths[key[:2]]] * (not is_sd)
        noise = rng.normal(0, spread, (*shape, *size))
        arrays[key] = np.float32(centre * np.exp(noise) if is_sd else centre + noise)
    return Draws(arrays)


def made_up_fit(survey, name="msom", values=None, spread=0.01, **options):
    """A fit whose posterior is all but a point, which `values` sets."""
    groups = Groups.learn(survey, survey.species.columns[0]) if name == "grouped" else None
    model = build_model(survey, **options).pooled_as(name, groups)
    draws = made_up_draws(model, (2, 100), np.random.default_rng(1), spread, values)
    run = Run.of(model, Dataset.of(model, survey), Sampler(chains=2, draws=100), Chains(draws))
    return Fit(survey, run, 1, {"cmdstan": "2.39.0"})


@contextmanager
def without_stan():
    """For tests of all that lies around the sampler: every fit gets `made_up_draws`."""

    def sample(model, data, sampler, seed, **_):
        shape = sampler.chains, sampler.draws
        return Chains(made_up_draws(model, shape, np.random.default_rng(seed)))

    with (
        patch("occstan.inference.stopping.sample", sample),
        patch("occstan.inference.engines.prepare"),
        patch("occstan.inference.engines.versions", return_value={"cmdstan": "2.39.0"}),
    ):
        yield


def without_workers():
    """Fit simulated surveys in this process, since starting another takes longer than they do."""
    return patch.multiple(
        "occstan.planning.surveys",
        open_workers=nullcontext,
        run_jobs=lambda jobs, _: ((job, run_job(job)) for job in jobs),
    )
