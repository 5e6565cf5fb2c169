from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import occstan
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.planning.calibration import surveys_like
from occstan.planning.communities import Pilot
from occstan.study.replicate import Fitting, fit_replicate


@pytest.mark.sampling
def test_a_calibration_is_reported_saved_and_loaded(calibrated):
    comparison, folder = calibrated
    loaded = occstan.load(folder)
    pd.testing.assert_frame_equal(loaded.risks, comparison.risks)
    assert str(loaded) == str(comparison)
    assert "Which model should I trust here?" in str(loaded)
    table = pd.read_csv(folder / "risks.csv")
    np.testing.assert_allclose(table["value"], comparison.risks["value"], rtol=1e-5)
    detected = table.query("subset == 'detected' and metric == 'rmse'")
    assert list(detected["model"]) == ["ssom", "msom", "hybrid"] * 2
    assert list(detected["n"]) == [4] * 6
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(sentence.replace("'", "&#39;") in page for sentence in comparison.advice)


def test_simulated_surveys_have_the_real_gaps_and_the_posteriors_uncertainty(pilot):
    fit = pilot
    tasks = list(surveys_like(Pilot(fit), 30))
    assert (fit.survey.detections == -1).sum() == 3
    for task in tasks:
        assert task.replicate.data.occupancy is fit.run.data.occupancy
        assert task.replicate.data.detection is fit.run.data.detection
        assert np.array_equal(task.replicate.data.detections == -1, fit.survey.detections == -1)
    fitted, outliers = (np.array([t.replicate.effects[0] for t in tasks[i::2]]) for i in (0, 1))
    draws = fit.posterior.effects.reshape(-1, 6)
    assert all(np.isclose(draws, truth, atol=1e-6).all(axis=1).any() for truth in fitted)
    assert len(np.unique(fitted, axis=0)) > 20
    changed = ~np.isclose(fitted, outliers)
    assert (changed.sum(axis=1) == 1).all()
    assert (outliers[changed] > 0).all() and (fitted.mean(axis=1) < 0).all()


@pytest.mark.sampling
def test_the_mean_effects_row_is_the_mean_of_the_species_rows(calibrated):
    fit = calibrated[0].fits["msom"]
    replicate = next(surveys_like(Pilot(fit), 1)).replicate
    fitting = Fitting(("msom",), fit.posterior.sampler, fit.model.priors, mean_effect=True)
    tables = dict(fit_replicate(replicate, fitting))
    for name in ("truth", "mean"):
        assert tables["mean_effects"][name] == pytest.approx(tables["effects"][name].mean())
    assert tables["mean_effects"]["sd"] < tables["effects"]["sd"].mean()


def test_planned_surveys_give_both_arms_the_covariates_of_the_same_pilot_sites(pilot, patchy):
    formulas = {"occupancy": "~ mown * height", "detection": "~ day + mown"}
    model = build_model(patchy, treatment="mown", control="left", **formulas)
    real = Dataset.of(model, patchy)
    fit = replace(pilot, run=replace(pilot.run, model=model, data=real))
    _, design = Pilot(fit).design(96, 5, np.random.default_rng(1))
    _, arm, height, both = design.occupancy.matrix.T
    assert list(arm) == [-0.5] * 48 + [0.5] * 48
    np.testing.assert_array_equal(height[:48], height[48:])
    np.testing.assert_allclose(np.sort(height), np.repeat(real.occupancy.matrix[:, 2], 4))
    np.testing.assert_allclose(both, arm * height)
    columns = dict(
        zip([term.name for term in model.detection.terms], design.detection.matrix.T, strict=True)
    )
    np.testing.assert_array_equal(columns["mown"], np.repeat(arm, 5))
    # In the pilot the day rises with height, so it must here.
    assert np.corrcoef(columns["day"], height[design.visit_unit])[0, 1] > 0.99
    assert np.mean(expit(design.contrasts[0].treated.matrix @ [0, 1, 0, 0])) == pytest.approx(
        expit(0.5)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calibrate": True}, "Give treatment="),
        ({"replicates": 10}, "calibrate=True"),
        ({"calibrate": True, "replicates": 1, "treatment": "mown", "control": "left"}, "from 4 to"),
    ],
)
def test_bad_requests_are_refused_before_sampling(patchy, monkeypatch, options, message):
    monkeypatch.setattr("occstan.inference.engines.prepare", lambda *_: pytest.fail("sampled"))
    with pytest.raises(occstan.InputError, match=message):
        occstan.compare(patchy, **options)
