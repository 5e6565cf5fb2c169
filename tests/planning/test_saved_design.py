import shutil
from pathlib import Path

import pandas as pd

import occstan
from occstan.spelling import as_flags

# Written by 0.2.0. Every later release must open it, so never write it again.
FORMAT_1 = Path(__file__).parent / "format1"


def test_a_design_of_the_first_format_gives_the_table_that_it_was_saved_with(tmp_path):
    advice, saved = occstan.load(FORMAT_1), pd.read_csv(FORMAT_1 / "designs.csv")
    pd.testing.assert_frame_equal(advice.designs, saved, check_dtype=False, rtol=1e-8)
    folder = shutil.copytree(FORMAT_1, tmp_path / "design")
    advice.save(folder)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "designs.csv"), saved)


def test_a_recommendation_names_options_as_its_reader_would_type_them():
    advice = occstan.load(FORMAT_1)
    assert "outliers=True plans for" in advice.findings[-1]
    with as_flags():
        assert "--outliers plans for" in advice.findings[-1]


def test_a_design_in_plots_of_the_second_format_gives_the_table_that_it_was_saved_with():
    folder = FORMAT_1.with_name("format2")  # Never write this again either.
    advice, saved = occstan.load(folder), pd.read_csv(folder / "designs.csv")
    pd.testing.assert_frame_equal(advice.designs, saved, check_dtype=False, rtol=1e-8)
    assert advice.findings[0].startswith("Survey 12 sites in 6 plots of 2")
