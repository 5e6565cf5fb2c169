"""Richness at new rows, maps, and the check on neighbours."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

import occstan
from occstan import InputError
from occstan.report.figures.style import to_svg
from tests.cli.test_predict import predict
from tests.made_up import made_up_fit, sites_with, survey_of

EAST, NORTH = np.mgrid[:10, :10].reshape(2, -1)
UNITS = sites_with(100, x=EAST, y=NORTH, height=np.linspace(0, 10, 7))
GRID = pd.DataFrame({"x": [0, 1, 0, 1], "y": [0, 0, 5, 5], "height": [-1, 0, 10, 11]})


@pytest.fixture(scope="module")
def fit():
    return made_up_fit(survey_of(UNITS), values={"height": 1}, spread=0.5, occupancy="~ height")


def test_richness_is_the_sum_within_each_draw(fit):
    beta = fit.posterior.draws.coefficients.reshape(200, 4, 3)
    z = ((GRID["height"] - UNITS["height"].mean()) / UNITS["height"].std()).to_numpy()
    psi = expit(beta[..., 0] + z[:, None, None] * beta[..., 1])
    table = fit.predict(GRID, richness=True, group="guild")
    assert ",".join(table) == "x,y,height,group,estimate,lower,upper,outside"
    for group, members in {"all": [0, 1, 2, 3], "bee": [0, 1, 2], "moth": [3]}.items():
        sums = psi[..., members].sum(axis=2)
        expected = [sums.mean(axis=1), *np.quantile(sums, [0.025, 0.975], axis=1)]
        rows = table[table["group"] == group]
        np.testing.assert_allclose(rows[["estimate", "lower", "upper"]].T, expected, atol=1e-5)
        assert rows["outside"].tolist() == [True, False, False, True]
    np.testing.assert_allclose(fit.richness_draws(GRID), psi.sum(axis=2), atol=1e-5)
    ends = fit.richness_curves()["estimate"].iloc[[0, -1]]
    np.testing.assert_allclose(ends, table["estimate"][1:3], atol=1e-5)


def test_the_first_panel_is_the_mean_of_the_species_curves(fit):
    first = fit.plot_curves().axes[0]
    mean = fit.curves().lines.groupby("value")["estimate"].mean()
    assert first.get_title() == "Mean of all species"
    np.testing.assert_allclose(first.lines[0].get_ydata(), mean, atol=1e-5)


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_the_map_puts_each_value_at_its_place(fit, jitter):
    grid = GRID.assign(x=GRID["x"] + [0, jitter, 0, 0.001 * bool(jitter)])
    table = fit.predict(grid, richness=True)
    estimate, width = occstan.plot_map(table, "x,y").axes[:2]
    assert np.allclose(estimate.collections[0].get_array().ravel(), table["estimate"])
    assert np.allclose(width.collections[0].get_array().ravel(), table["upper"] - table["lower"])
    assert (
        estimate.collections[1].get_offsets().tolist()
        == grid.loc[[0, 3], ["x", "y"]].values.tolist()
    )


def test_the_command_draws_the_map_and_overwrites_only_its_own(fit, tmp_path):
    fit.save(folder := tmp_path / "fit")
    GRID.to_csv(new := tmp_path / "grid.csv", index=False)
    out, image, words = tmp_path / "r.csv", tmp_path / "r-map.png", ["--coordinates", "X,Y"]
    image.write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        predict(folder, new, "--richness", *words, "--out", out)
    image.unlink()
    for what in (["--richness"], ["--species", "sp1"]):
        predict(folder, new, *what, *words, "--out", out)
        assert image.read_bytes().startswith(b"\x89PNG") and len(pd.read_csv(out)) == 4


def test_a_map_refuses_rows_that_would_hide_each_other(fit):
    with pytest.raises(InputError, match="same x and y"):
        occstan.plot_map(fit.predict(GRID.assign(y=0), richness=True), "x,y")
    both = occstan.Comparison({"$a$": fit, "b": fit}).predict(GRID, species="sp1")
    assert ">sp1, $a$<" in to_svg(occstan.plot_map(both, "x,y"))


def spatial(occupancy, seed):
    fit = made_up_fit(survey_of(UNITS, 6, occupancy=occupancy, detection=0.5, seed=seed))
    placed = replace(fit.model, coordinates=("x", "y"))
    return replace(fit, seed=seed, run=replace(fit.run, model=placed))


def test_patches_are_told_from_independent_sites():
    alarms = sum(not spatial(0.5, seed).checks["passed"].iloc[-1] for seed in range(20))
    assert alarms <= binom.ppf(0.999, 20, 0.01)
    patchy = np.full((6, 100, 1), 0.5)
    patchy[:2, :, 0] = np.where([EAST < 5, NORTH < 5], 0.95, 0.05)
    fit = spatial(patchy, 1)
    assert set(fit.misfit["species"].iloc[-1].split(", ")) == {"sp0", "sp1"}
    assert "Sites are not independent" in fit.report()


@pytest.mark.parametrize(
    "places", [{"lon": [1, 2, 3, 4], "lat": 0}, {"lon": [179, -179] * 2, "lat": [0, 0, 1, 1]}]
)
def test_a_transect_or_a_map_across_180_degrees_is_no_hairline(fit, places):
    figure = occstan.plot_map(fit.predict(GRID.assign(**places), richness=True), "lon,lat")
    figure.draw_without_rendering()
    assert figure.axes[0].get_window_extent().size.min() > 50
    assert np.ptp(figure.axes[0].get_xlim()) < 5


def test_sites_at_one_place_have_no_neighbours():
    with pytest.raises(InputError, match="only 1 place"):
        occstan.fit(survey_of(UNITS.assign(x=5, y=5)), coordinates="x,y")
