import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occstan.posterior.jagsui import jagsui_table

NAMES = ["mixed", "apart", "skewed", "slow"]
# From jagsUI 1.6.3 with coda 0.19-4, on the chains that `made_up_chains` gives.
FROM_R = {
    "mean": [0.113446465, -3.992848918, 3.478007896, -0.570041180],
    "sd": [0.700603206, 2.219357290, 2.539260400, 0.701367649],
    "2.5%": [-0.796018301, -8.887547055, 0.646723358, -1.494371245],
    "25%": [-0.555348683, -5.621665890, 1.306454631, -1.268773989],
    "50%": [-0.0579678964, -3.2043469125, 2.4488042036, -0.6329704143],
    "75%": [0.838265525, -2.307544133, 5.418795920, 0.127941563],
    "97.5%": [1.197323481, -1.044411655, 8.481974163, 0.493854801],
    "overlap0": [True, False, False, True],
    "f": [0.473333333, 1, 1, 0.706666667],
    "Rhat": [1.00199823, 2.09556740, 1.05912626, 2.15070273],
    "n.eff": [150, 5, 35, 5],
}


def made_up_chains():
    c, t = np.ogrid[1:4, 1:51]
    columns = [
        np.sin(t**2 * c) + 0.2,
        np.cos(t * 1.7 + c) * c - 2 * c,
        np.exp(2 * np.sin(t**2 + c**2)) + c / 2,
        np.sin(t / 20 + c) - 0.5,
    ]
    return np.stack(columns, axis=-1)


def test_the_table_is_jagsuis():
    table = jagsui_table(made_up_chains(), NAMES)
    assert list(table.index) == NAMES
    assert list(table.columns) == list(FROM_R)
    for column, expected in FROM_R.items():
        assert table[column].tolist() == pytest.approx(expected, abs=1e-8), column


def test_a_constant_has_no_rhat_and_one_effective_draw():
    row = jagsui_table(np.zeros((3, 30, 1)), ["zero"]).loc["zero"]
    assert np.isnan(row["Rhat"])
    assert (row["n.eff"], row["f"], row["overlap0"]) == (1, 1, True)


@given(st.floats(0.01, 100), st.booleans())
def test_unit_and_sign_leave_the_diagnostics_alone(unit, negate):
    columns = ["overlap0", "f", "Rhat", "n.eff"]
    table = jagsui_table(made_up_chains() * (-unit if negate else unit), NAMES)
    for column in columns:
        assert table[column].tolist() == pytest.approx(FROM_R[column], abs=1e-8)
