import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError, read_survey
from occstan.crosscheck.saved import read_saved_effects, read_species_order

SPECIES = [f"bird {letter}" for letter in "kjihgfedcba"]


def summary():
    """As jagsUI's `fit$summary`, in which lambda[k] has the mean k / 100."""
    names = [f"{name}[{k}]" for name in ("mu.lambda", "lambda", "beta") for k in range(1, 12)]
    mean = np.concatenate([np.zeros(11), np.arange(1, 12) / 100, np.full(11, 2.5)])
    columns = {"mean": mean, "sd": 0.1, "2.5%": mean - 0.2, "50%": mean, "97.5%": mean + 0.2}
    return pd.DataFrame(columns | {"Rhat": 1.001, "n.eff": 4800, "overlap0": 1}, index=names)


def assert_read_rightly(source):
    effects = read_saved_effects(source, "lambda", SPECIES)
    assert list(effects.index) == SPECIES
    assert effects["mean"].tolist() == pytest.approx(np.arange(1, 12) / 100)
    assert (effects["upper"] - effects["lower"]).tolist() == pytest.approx([0.4] * 11)
    return effects


@settings(max_examples=15)
@given(st.permutations(range(33)))
def test_the_index_decides_the_species_and_never_the_row_order(order):
    assert_read_rightly(summary().iloc[order])


@pytest.mark.parametrize(
    "dialect",
    [
        {"quoting": csv.QUOTE_NONNUMERIC},  # write.csv
        {"sep": ";", "decimal": ","},  # write.csv2
        {"sep": "\t", "lineterminator": "\r\n"},
        {"index_label": "parameter", "encoding": "utf-8-sig"},
    ],
)
def test_files_as_r_writes_them(tmp_path, dialect):
    summary().to_csv(tmp_path / "jags.csv", **dialect)
    effects = assert_read_rightly(tmp_path / "jags.csv")
    assert effects["gelman_rubin"].tolist() == pytest.approx([1.001] * 11)


def test_column_names_as_a_data_frame_mangles_them():
    mangled = summary().rename(columns={"2.5%": "X2.5.", "50%": "X50.", "97.5%": "X97.5."})
    assert_read_rightly(mangled.reset_index(names="X").reset_index())


def test_diagnostics_may_be_absent():
    effects = assert_read_rightly(summary().drop(columns="n.eff").assign(Rhat="NA"))
    assert effects[["gelman_rubin", "n_eff"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "parameter", "message"),
    [
        (lambda t: t.drop("lambda[11]"), "lambda", "10 rows of lambda, but .* 11 species"),
        (lambda t: t.rename({"lambda[3]": "lambda[4]"}), "lambda", r"no row lambda\[3\]"),
        (lambda t: t, "effect", "no rows effect.*'mu.lambda', 'lambda', 'beta'"),
        (lambda t: t, "beta", "not a treatment effect"),
        (lambda t: t.drop(columns="sd"), "lambda", "no column sd"),
        (lambda t: t.assign(sd="wide"), "lambda", "row 12, column 'sd' is not a number"),
    ],
)
def test_a_summary_that_does_not_fit_is_refused(change, parameter, message):
    with pytest.raises(InputError, match=message):
        read_saved_effects(change(summary()), parameter, SPECIES)


@pytest.fixture
def survey():
    detections = np.array([[[1, 0], [0, 0]], [[0, 1], [1, 1]], [[0, 0], [0, 0]]])
    return read_survey(detections, species=["007", "wren", "unseen"])


def test_the_order_is_the_users_and_may_omit_undetected_species(survey, tmp_path):
    (tmp_path / "order.csv").write_text("Species\nwren\nunseen\n007\n")
    assert read_species_order(tmp_path / "order.csv", survey) == ["wren", "unseen", "007"]
    assert read_species_order(["wren", "007"], survey) == ["wren", "007"]


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["wren", "007", "owl"], "'owl', which is not in the survey"),
        (["wren", "007", "wren"], "'wren' 2 times"),
        (["wren", "unseen"], "lacks '007', which was detected"),
    ],
)
def test_an_order_that_does_not_fit_is_refused(survey, order, message):
    with pytest.raises(InputError, match=message):
        read_species_order(order, survey)
