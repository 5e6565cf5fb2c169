import contextlib
import json
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occstan import InputError, read_survey
from occstan.readers import formats

DEPLOYMENTS = """\
deploymentID,locationID,deploymentStart,deploymentEnd,timestampIssues,habitat
d1,pond,2024-05-01T00:00:00+02:00,2024-05-10T00:00:00+02:00,false,wet
d2,pond,2024-05-25T12:00:00+02:00,2024-05-29T00:00:00+02:00,,wet
d3,hill,2024-05-03T00:00:00Z,2024-05-17T00:00:00Z,false,dry
d4,hill,2024-05-03T00:00:00Z,2024-05-04T00:00:00Z,false,dry
d5,cave,2024-05-03T00:00:00Z,2024-05-17T00:00:00Z,true,dry
d6,moor,2024-05-03T00:00:00Z,2024-05-17T00:00:00Z,false,dry
"""
OBSERVATIONS = """\
deploymentID,eventID,eventStart,observationLevel,observationType,scientificName
d1,e1,2024-05-07T21:59:58Z,event,animal,Vulpes vulpes
d1,e1,2024-05-07T22:00:03Z,media,animal,Vulpes vulpes
d1,e2,2024-05-07T22:30:00Z,event,animal,Meles meles
d1,e3,2024-05-08T10:00:00Z,event,human,Homo sapiens
d1,e4,2024-05-08T11:00:00Z,event,animal,Aves
d1,e5,2024-05-20T11:00:00Z,event,animal,Meles meles
d2,e6,2024-05-29T00:00:00+02:00,event,animal,Vulpes vulpes
d3,e7,2024-05-09T23:59:59Z,media,animal,Meles meles
d3,e7,2024-05-10T00:00:01Z,media,animal,Meles meles
d5,e8,2024-05-04T00:00:00Z,event,animal,Meles meles
d6,e9,2024-05-04T00:00:00Z,event,unclassified,
"""


@pytest.fixture
def package(write):
    def package(deployments=DEPLOYMENTS, observations=OBSERVATIONS, folder="", **more):
        write("deployments.csv", deployments)
        write("observations.csv", observations)
        names = ("deployments", "observations")
        resources = [{"name": name, "path": f"{folder}{name}.csv"} for name in names]
        return write("datapackage.json", json.dumps({"resources": resources} | more))

    return package


def test_visits_effort_and_detections(package):
    survey = read_survey(package().parent, visit_days=7)
    assert survey.visits.to_dict("list") == {
        "site": ["hill", "hill", "pond", "pond", "pond"],
        "visit": ["1", "2", "1", "2", "4"],
        "effort": [8, 7, 7, 2, 3.5],
        "date": [124, 131, 122, 129, 146],
    }
    assert list(survey.species.index) == ["Meles meles", "Vulpes vulpes"]
    assert survey.detections.tolist() == [[1, 0, 0, 1, 0], [0, 0, 1, 0, 1]]
    assert survey.sites["habitat"].tolist() == ["dry", "wet"]
    for left_out in ("'Aves'", "'d5'", "'d6'", "outside their deployment"):
        assert left_out in " ".join(survey.notes)


def test_a_species_list_picks_the_taxa(package):
    survey = read_survey(package(), visit_days=7, species=["Aves", "Lynx lynx"])
    assert survey.detections.tolist() == [[0, 0, 0, 1, 0], [0] * 5]


def test_deployments_as_sites(package):
    survey = read_survey(package(), visit_days=7, columns={"site": "deploymentID"})
    assert list(survey.sites.index) == ["d1", "d2", "d3", "d4"]


@pytest.mark.parametrize(
    ("files", "days", "message"),
    [
        ({}, None, "--visit-days 7"),
        ({}, 0, "--visit-days 7"),
        ({"folder": "../"}, 7, "outside the package"),
        ({"deployments": DEPLOYMENTS.replace("05-10", "04-10")}, 7, "ends before it starts"),
        ({"deployments": DEPLOYMENTS.replace("2024-05-10", "9024-05-10")}, 1, "the limit is"),
        ({"deployments": DEPLOYMENTS.replace("+02:00", "")}, 7, "row 2, column 'deploymentStart'"),
        ({"deployments": DEPLOYMENTS.replace("d4", "d3")}, 7, "repeats an earlier"),
        ({"observations": OBSERVATIONS.replace("d2", "d9")}, 7, "'d9' is not in"),
        ({"observations": OBSERVATIONS.replace("human", "man")}, 7, "column 'observationType'"),
        ({"observations": OBSERVATIONS.replace("animal", "blank")}, 7, "no detection"),
    ],
)
def test_bad_packages(package, files, days, message):
    with pytest.raises(InputError, match=message):
        read_survey(package(**files), visit_days=days)


@pytest.mark.parametrize("missing", ["NA", "NaN"])
def test_the_standards_missing_values_name_no_location_or_event(package, missing):
    def read(text):
        deployments = re.sub("pond|hill", text, DEPLOYMENTS)
        observations = re.sub(",e[0-9],", f",{text},", OBSERVATIONS)
        return read_survey(package(deployments, observations), visit_days=7)

    blank, written = read(""), read(missing)
    assert list(written.sites.index) == ["d1", "d2", "d3", "d4"]
    assert written.detections.tolist() == blank.detections.tolist()


def test_media_count_where_the_events_are_not_classified(package):
    more = OBSERVATIONS + "d3,e7,2024-05-09T23:59:59Z,event,unclassified,\n"
    assert read_survey(package(observations=more), visit_days=7).detections[0, 0] == 1


@pytest.mark.parametrize("ending", ["csv.gz", "parquet"])
def test_the_standards_formats_for_large_tables(package, ending):
    path = package()
    plain = read_survey(path, visit_days=7)
    table = pd.read_csv(path.with_name("observations.csv"))
    if ending == "parquet":
        times = pd.to_datetime(table["eventStart"], utc=True).dt.tz_convert("+09:00")
        table.assign(eventStart=times).to_parquet(path.with_name("observations.parquet"))
    else:
        table.to_csv(path.with_name("observations.csv.gz"), index=False)
    path.write_text(path.read_text().replace("observations.csv", f"observations.{ending}"))
    assert read_survey(path, visit_days=7).detections.tolist() == plain.detections.tolist()


def test_a_cameras_setup_does_not_show_that_its_pictures_were_classified(package):
    header, *rows = OBSERVATIONS.splitlines()
    setups = [f"{name},s,2024-05-03T00:00:00Z,event,human,,setup" for name in ("d3", "d6")]
    text = "\n".join([f"{header},cameraSetupType", *(f"{row}," for row in rows), *setups])
    survey = read_survey(package(observations=text), visit_days=7)
    assert list(survey.sites.index) == ["hill", "pond"]
    assert survey.detections[0, 0] == 1  # d3's only record is of media


def test_ranks_above_and_below_species(package):
    names = ("Aves indet.", "Vulpes vulpes crucigera")
    more = "".join(f"d1,,2024-05-02T00:00:00Z,event,animal,{name}\n" for name in names)
    taxa = [{"scientificName": names[0], "taxonRank": "class"}, {"scientificName": "Aves"}]
    survey = read_survey(package(observations=OBSERVATIONS + more, taxonomic=taxa), visit_days=7)
    assert list(survey.species.index) == ["Meles meles", "Vulpes vulpes", names[1]]
    assert f"apart from their species: {names[1]!r}" in " ".join(survey.notes)


def test_a_camera_with_no_observation_is_named(package):
    assert "saw nothing: 'd4'." in " ".join(read_survey(package(), visit_days=7).notes)


@settings(max_examples=40)
@given(st.data())
def test_a_package_with_any_cell_changed_is_read_or_refused(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp()
    resources = []
    for name, text in {"deployments": DEPLOYMENTS, "observations": OBSERVATIONS}.items():
        cells = re.split("([,\n])", text)
        odd = st.sampled_from(["", "NA", "true", "site", "0001-01-01T00:00:00Z", *cells[::2]])
        if data.draw(st.booleans()):
            cells[2 * data.draw(st.integers(0, len(cells) // 2 - 1))] = data.draw(odd)
        (folder / f"{name}.csv").write_text("".join(cells))
        resources.append({"name": name, "path": f"{name}.csv"})
    (folder / "datapackage.json").write_text(json.dumps({"resources": resources}))
    with contextlib.suppress(InputError):
        survey = read_survey(folder, visit_days=7)
        assert (survey.visits["effort"] > 0).all()


def test_a_visit_with_unclassified_pictures_shows_no_absence(package):
    more = "d1,e0,2024-05-02T00:00:00Z,event,unclassified,\n"
    more += "d3,,2024-05-12T00:00:00Z,media,unclassified,\n"
    survey = read_survey(package(observations=OBSERVATIONS + more), visit_days=7)
    assert survey.detections.tolist() == [[1, -1, 1, 0], [0, 1, 0, 1]]
    assert "nobody has classified were taken in 2 visits, of 5" in " ".join(survey.notes)


@pytest.mark.parametrize(
    ("rows", "options", "kept"),
    [
        (["machine,0.9,", "machine,0.02,"], {}, "a"),
        ([",0.3,", ",0.6,"], {}, "b"),
        (["machine,0.99,", "human,,"], {}, "b"),
        (["human,,", "human,,"], {}, "ab"),
        (["machine,0.9,0.1", "machine,0.8,0.5"], {}, "ab"),
        (
            ["machine,0.9,0.1", "machine,0.8,0.5"],
            {"where": "classificationProbability > 0.85"},
            "a",
        ),
    ],
)
def test_only_a_pictures_best_classification_counts(package, rows, options, kept):
    header = "deploymentID,mediaID,eventStart,observationLevel,observationType,scientificName,"
    header += "classificationMethod,classificationProbability,bboxX\n"
    lines = [
        f"d1,m1,2024-05-02T00:00:00Z,media,animal,Genus {n},{r}"
        for n, r in zip("ab", rows, strict=True)
    ]
    survey = read_survey(package(observations=header + "\n".join(lines)), visit_days=7, **options)
    assert list(survey.species.index) == [f"Genus {name}" for name in kept]


def test_a_zipped_package(package, tmp_path, monkeypatch):
    plain, path = read_survey(package(), visit_days=7), tmp_path / "package.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("datapackage.json", "deployments.csv", "observations.csv"):
            archive.write(tmp_path / name, f"export/{name}")
    assert read_survey(path, visit_days=7).detections.tolist() == plain.detections.tolist()
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 500)
    with pytest.raises(InputError, match=r"observations\.csv holds too much"):
        read_survey(path, visit_days=7)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="Check that it unzips"):
        read_survey(path, visit_days=7)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(InputError, match="not one Camtrap DP package"):
        read_survey(path, visit_days=7)
