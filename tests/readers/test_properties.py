import contextlib
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import zscore

from occstan import InputError, read_survey
from occstan.model.building import build_model
from occstan.model.dataset import Dataset
from occstan.readers.columns import USUAL_NAMES
from occstan.survey.describe import describe

NAMES = ["007", "7", "1.10", "1.1", "<b>", "=1+1", "é", "林", "a,b", "a;b", 'a"b', "$x$", "z 9"]


@st.composite
def surveys(draw, marks=(0, 1, np.nan)):
    """A species by site by visit array that can be fitted, and its long table."""
    shape = draw(array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=4))
    array = draw(arrays(float, shape, elements=st.sampled_from(marks), fill=st.nothing()))
    array[:, 0, :2] = 1, 0
    axes = [
        [f"{stem}{i + 1}" for i in range(n)] for stem, n in zip(("sp", "s", ""), shape, strict=True)
    ]
    long = pd.MultiIndex.from_product(axes, names=["species", "site", "visit"]).to_frame(
        index=False
    )
    return array, long.assign(detected=array.ravel())


def expected(array):
    flat = np.nan_to_num(array.reshape(len(array), -1), nan=-1)
    return flat[:, (flat >= 0).any(axis=0)].tolist()


@settings(max_examples=25)
@given(surveys(), st.integers(0, 99), st.sampled_from(",;\t"))
def test_layout_and_order_never_change_the_survey(tmp_path_factory, survey, seed, separator):
    array, long = survey
    by_species = long.pivot(index=["site", "visit"], columns="species", values="detected")
    by_visit = long.pivot(index=["site", "species"], columns="visit", values="detected")
    path = tmp_path_factory.getbasetemp() / "layout.csv"
    assert read_survey(array).detections.tolist() == expected(array)
    for frame in (long, by_species.reset_index(), by_visit.add_prefix("y.").reset_index()):
        frame = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        frame.to_csv(path, sep=separator, index=False)
        assert read_survey(path).detections.tolist() == expected(array)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_seasons_are_their_single_seasons_side_by_side(seed):
    rng = np.random.default_rng(seed)
    keys = [[*"abc"], [1999, 2000, 2001], [1, 2, 3]]
    long = pd.MultiIndex.from_product(keys, names=["site", "year", "visit"]).to_frame(index=False)
    long = long.assign(y=rng.choice([0, 1, np.nan], len(long)), wind=rng.random(len(long)))
    long.loc[(long["site"] == "a") & (long["visit"] < 3), "y"] = [1, 0] * 3
    survey = read_survey(long.sample(frac=1, random_state=seed))
    wide = long.pivot(index="site", columns=["year", "visit"], values="y")
    wide.columns = [f"y{year}{visit}" for year, visit in wide.columns]
    assert read_survey(wide).detections.tolist() == survey.detections.tolist()
    assert survey.units.iloc[survey.visit_unit].to_numpy().tolist() == (
        survey.visits[["site", "season"]].to_numpy().tolist()
    )
    for season in survey.seasons:
        alone, rows = read_survey(long, season=season), survey.visits["season"] == season
        assert alone.detections.tolist() == survey.detections[:, rows].tolist()
        assert alone.visits["wind"].tolist() == survey.visits["wind"][rows].tolist()


@settings(max_examples=20)
@given(surveys(marks=(0, 1)))
def test_sightings_and_visits_give_the_whole_table(survey):
    array, long = survey
    sightings = long[long["detected"] == 1].drop(columns="detected")
    visits = long[["site", "visit"]].drop_duplicates()
    assert read_survey(sightings, visits=visits).detections.tolist() == expected(array)


@settings(max_examples=20)
@given(surveys(marks=(0, 1)), st.permutations(NAMES))
def test_labels_never_change_the_records(tmp_path_factory, survey, names):
    long = survey[1]
    for key, labels in {"site": names, "species": names[::-1]}.items():
        long[key] = np.array(labels)[pd.factorize(long[key])[0]]
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    long.assign(area=pd.factorize(long["site"])[0]).to_csv(path, index=False)
    read = read_survey(path)
    found = pd.DataFrame(read.detections.T, columns=read.species.index)
    found = found.set_axis(pd.MultiIndex.from_frame(read.visits)).stack()
    assert found.to_dict() == long.set_index(["site", "visit", "species"])["detected"].to_dict()
    assert read.sites["area"].to_dict() == {name: names.index(name) for name in long["site"]}


@settings(max_examples=15)
@given(
    st.integers(0, 99),
    st.permutations([name for name in NAMES if name[0] != "="]),  # openpyxl would write a formula
    st.floats(1e-3, 1e4),
    st.floats(-1e3, 1e3),
    st.sampled_from(["apart.csv", "joined.csv", "joined.xlsx", "joined.parquet"]),
)
def test_the_model_is_given_the_same_numbers(tmp_path_factory, seed, names, unit, origin, layout):
    """Whatever the order, the sites' names, the files and the units: from file to model."""
    rng = np.random.default_rng(seed)
    raw = {"height": rng.normal(size=6), "treated": np.arange(6) % 2}
    day, seen = rng.normal(size=12), np.append(rng.integers(0, 2, 10), [0, 1])
    sites = pd.DataFrame(raw | {"site": names[:6], "height": raw["height"] * unit + origin})
    rows = pd.DataFrame({"site": np.repeat(names[:6], 2), "visit": [1, 2] * 6, "detected": seen})
    rows = rows.assign(day=day / unit + origin).sample(frac=1, random_state=seed)
    apart = layout == "apart.csv"
    rows, path = rows if apart else rows.merge(sites), tmp_path_factory.getbasetemp() / layout
    getattr(rows, f"to_{path.suffix[1:].replace('xlsx', 'excel')}")(path, index=False)
    survey = read_survey(path, sites=sites[::-1] if apart else None)
    model = build_model(survey, occupancy="~ height", detection="~ day", treatment="treated")
    data = Dataset.of(model, survey)

    site = np.array([names.index(name) for name in survey.sites.index])
    visit = 2 * site[survey.visit_site] + survey.visits["visit"].astype(int) - 1
    assert survey.detections[0].tolist() == seen[visit].tolist()
    assert np.allclose(data.occupancy.matrix[:, 1], raw["treated"][site] - 0.5)
    assert np.allclose(data.occupancy.matrix[:, 2], zscore(raw["height"], ddof=1)[site])
    assert np.allclose(data.detection.matrix[:, 1], zscore(day, ddof=1)[visit])


HEADINGS = [
    "visit",
    "species",
    "detected",
    "y.1",
    "y.2",
    "date",
    "date.1",
    "date.2",
    "year",
    "owl",
    "season",
    "phase",
    "effort",
    "",
]
CELLS = [
    "2023",
    "2024",
    "before",
    "after",
    "01.1",
    "0",
    "1",
    "1",
    "2",
    "",
    "NA",
    "a",
    "-1",
    "1,5",
    "2024-05-03",
    "3/4/23",
    "25:61",
    "1e999",
]


@st.composite
def tables(draw):
    headings = ["site", *draw(st.lists(st.sampled_from(HEADINGS), unique=True, max_size=5))]
    rows = draw(st.integers(1, 4))
    cell = st.sampled_from(["0", "1", "2"]) | st.sampled_from(CELLS) | st.text(max_size=3)
    columns = [st.lists(st.sampled_from("012"), min_size=rows, max_size=rows)] * 2
    columns.append(st.lists(cell, min_size=rows, max_size=rows))
    return pd.DataFrame({heading: draw(st.one_of(columns)) for heading in headings})


@settings(max_examples=100)
@given(
    tables(),
    st.fixed_dictionaries(
        {},
        optional={
            "sites": tables(),
            "visits": tables(),
            "species": st.just(["1", "2", "owl"]),
            "blank": st.sampled_from(["zero", "missing"]),
            "absent": st.sampled_from(["zero", "missing"]),
            "season": st.sampled_from(["1", "2024", "all", "2024-01-01..2024-12-31"]),
            "where": st.sampled_from(["owl > 0", "year == '1' or visit != NA"]),
            "visit_days": st.just(7),
            "drop_gaps": st.sampled_from(["owl", "date"]),
            "fill_gaps": st.sampled_from(["owl", "year"]),
            "columns": st.dictionaries(
                st.sampled_from(list(USUAL_NAMES)), st.sampled_from(HEADINGS), max_size=2
            ),
        },
    ),
)
def test_any_tables_are_read_or_refused(detections, options):
    with contextlib.suppress(InputError):
        survey = read_survey(detections, **options)
        assert survey.detections.shape == (len(survey.species), len(survey.visits))
        assert set(survey.visit_site) == set(range(len(survey.sites)))
        assert describe(survey).startswith(survey.headline)


@given(
    st.binary(max_size=60) | st.text('site,y12;\t"\n\r\0 ', max_size=40).map(str.encode),
    st.sampled_from(
        [".csv", ".csv", ".csv.gz", ".xlsx", ".xls", ".ods", ".parquet", ".npy", ".json"]
    ),
)
def test_any_bytes_are_read_or_refused(tmp_path_factory, data, suffix):
    path = tmp_path_factory.getbasetemp() / f"bytes{suffix}"
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        assert read_survey(path).detections.max() == 1


@given(st.sampled_from(["book.xls", "book.ods"]), st.integers(0, 7000), st.binary(max_size=4))
def test_a_damaged_workbook_is_read_or_refused(tmp_path_factory, name, at, damage):
    """With no bytes to write over it, the file is cut short."""
    data = (Path(__file__).with_name("workbooks") / name).read_bytes()
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data[:at] + (damage and damage + data[at + len(damage) :]))
    with contextlib.suppress(InputError):
        assert read_survey(path, species=["owl", "wren"]).detections.max() == 1
