import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import occstan
from occstan.cli import app
from occstan.report.figures.study.heatmaps import plot_heatmaps
from occstan.report.figures.study.lines import plot_lines

# Written by the first release. Every later one must open it, so never write it again.
FORMAT_1 = Path(__file__).parent / "format1"
FIGURES = [*map(str, range(2, 11)), *(f"S{number}" for number in range(1, 8))]


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_a_study_of_one_cell_gets_every_figure(tiny, study_file, tmp_path):
    file = study_file(tiny | {"design": tiny["design"] | {"sites": 6}, "replicates": 1})
    assert "3 fits" in invoke("study", file, "--dry-run")
    assert "3 fits of 1 surveys" in invoke("study", file, "--out", tmp_path, "--workers", 1)
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"figure_{name}.{kind}" for name in FIGURES for kind in ("png", "pdf", "csv")
    }
    header = (tmp_path / "summary.csv").read_text().splitlines()[0]
    assert header == "species,sites,visits,effect_mean,effect_sd,model,subset,metric,value,mcse,n"
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 16


def test_a_folder_of_the_first_format_opens_and_gives_its_summary(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    invoke("summarise", folder)
    then, now = (pd.read_csv(each / "summary.csv") for each in (FORMAT_1, folder))
    pd.testing.assert_frame_equal(then[[*then.columns[:-3]]].merge(now), then, atol=1e-6)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;bees" in page and "<b>bees" not in page
    assert "'=$flies$" in (folder / "figures/figure_3.csv").read_text()
    assert (folder / "figures/figure_groups.pdf").exists()


def test_the_grouped_model_pools_within_labels(tiny, two_groups, tmp_path):
    design = {"species": 20, "sites": 200, "visits": 6}
    community = two_groups | {"wrong_labels": 0}
    study = tiny | {"design": design, "community": community, "models": ["grouped"]}
    results = occstan.run_study(study, tmp_path, workers=1, replicates=2, report=False)
    means = results.read("communities", term="treatment", parameter="mean")
    assert means["truth"].tolist() == [2, -2, 2, -2]
    assert (abs(means["mean"] - means["truth"]) < 4 * means["sd"]).all()
    assert (means["sd"] < 1).all()
    assert {"group <b>bees</b>", "group =$flies$"} < set(results.summary["subset"])
    with pytest.raises(occstan.InputError, match="not 6"):
        results.plot(6)


@pytest.fixture
def with_a_gap():
    values = {"visits": [2, 3, 4], "value": [0.1, np.nan, -0.3], "mcse": [0.01, np.nan, np.nan]}
    panel = {"row": "", "column": "", "sites": 6, "model": "ssom", "variant": ""}
    return pd.DataFrame(values | panel | {"lower": 0, "upper": 1})


def test_a_heatmap_leaves_a_cell_with_no_data_empty(with_a_gap):
    ax = plot_heatmaps(with_a_gap, "", "", "", 2, signed=True).axes[0]
    assert ax.collections[0].get_array().ravel().tolist() == [-0.3, None, 0.1]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["4", "3", "2"]
    assert {text.get_text() for text in ax.texts} == {"", "0.10", "(0.01)", "\N{MINUS SIGN}0.30"}


def test_a_line_breaks_at_a_cell_with_no_data(with_a_gap):
    ax = plot_lines(with_a_gap, "", "", "").axes[0]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [0.1, np.nan, -0.3])


@pytest.mark.parametrize("by", ["all", "row", "col"])
def test_every_panel_is_ruled_at_the_heights_that_its_labels_give(with_a_gap, by):
    scales = {("a", "x"): 1, ("a", "y"): 3, ("b", "x"): 50, ("b", "y"): 700}
    panels = [with_a_gap.assign(row=r, column=c, upper=top) for (r, c), top in scales.items()]
    axes = plot_lines(pd.concat(panels), "", "", "", by=by).axes
    for number, ax in enumerate(axes):
        labelled = ax if by == "col" else axes[number // 2 * 2]
        labels = [x.get_text().replace("\N{MINUS SIGN}", "-") for x in labelled.get_yticklabels()]
        heights = [start[1] for start, _ in ax.collections[-1].get_segments()]
        assert labelled.yaxis.get_visible() and len(labels) > 1
        assert heights == pytest.approx([float(label) for label in labels])


def test_figure_6_is_ssom_minus_msom(unbroken):
    rmse = unbroken.summary.query("metric == 'rmse' and subset == 'all'")
    rmse = rmse.pivot(index="sites", columns="model", values="value")
    shown = unbroken.plot(6).axes[0].collections[0].get_array().ravel()
    assert shown.tolist() == pytest.approx((rmse["ssom"] - rmse["msom"]).tolist(), abs=1e-6)
