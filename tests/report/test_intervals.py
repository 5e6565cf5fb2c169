import matplotlib
import numpy as np
import pandas as pd

from occstan.report.figures.intervals import MAX_SPECIES, plot_intervals
from occstan.report.figures.style import save


def table(names):
    median = np.linspace(-0.5, 0.5, len(names))
    rows = pd.DataFrame({"species": names, "detections": range(len(names)), "median": median})
    rows = rows.assign(lower=median - 0.1, upper=median + 0.2, converged=True)
    return pd.concat([rows.assign(model="ssom"), rows.assign(model="msom")], ignore_index=True)


def test_each_name_stands_beside_its_own_interval_and_detections():
    axes = plot_intervals(table(["a", "b", "c"]), "Effect", marked={"b"}).axes[0]
    labels = [(text.get_text(), text.get_position()[1]) for text in axes.texts[:6]]
    assert labels == [("c", 0), ("2", 0), ("b", 1), ("1", 1), ("a", 2), ("0", 2)]
    assert [text.get_weight() for text in axes.texts[:6:2]] == ["normal", "bold", "normal"]
    (lower, y), (upper, _) = axes.collections[0].get_segments()[2]
    assert (lower, upper, round(y)) == (0.4, 0.7, 0)


def test_a_long_list_keeps_the_marked_species_and_says_that_it_was_cut():
    axes = plot_intervals(table([f"sp{n}" for n in range(500)]), "Effect", {"sp1"}).axes[0]
    shown = {text.get_text() for text in axes.texts}
    assert {"sp1", "sp499"} <= shown
    assert "sp2" not in shown
    assert f"{MAX_SPECIES} of 500" in axes.get_xlabel()


def test_a_pdf_that_the_user_saves_embeds_truetype(tmp_path):
    plot_intervals(table(["a", "b"]), "Effect").savefig(tmp_path / "a.pdf")
    written = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in written and b"/Type3" not in written


def test_saving_is_repeatable_and_leaves_the_users_settings_alone(tmp_path):
    before = dict(matplotlib.rcParams)
    for name in ("a.pdf", "b.pdf"):
        save(plot_intervals(table([r"$\bad{$", "b"]), "Effect"), tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    assert dict(matplotlib.rcParams) == before
