import datetime
import gzip
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from occstan import InputError
from occstan.readers import cells, formats
from occstan.readers.cells import Locale
from occstan.readers.tables import read_table

PLAIN = "site,area\n007,1.10\nÉtang,2\n"
CELLS = {"site": ["007", "Étang"], "area": ["1.10", "2"]}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n") + ",,\n\n",
        PLAIN.replace("É", "E\u0301"),
        PLAIN.replace("007", "\u00a0007\u200b"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Bird survey; spring\nExported,today\n\n" + PLAIN,
        PLAIN + "Total,3.1\n",
        '"site","area"\n"007","1.10"\n\n"Étang","2"',
    ],
)
def test_ways_of_saving_give_the_same_cells(write, text):
    assert read_table(write("t.csv", text), keys=["site"]).frame.to_dict("list") == CELLS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_text(PLAIN, encoding=encoding)
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        read_table(path)
    assert read_table(path, locale=Locale(encoding=encoding)).frame.to_dict("list") == CELLS


def test_one_column_is_not_split(write):
    assert read_table(write("t.csv", "species\nowl, barn\n")).text(0, "species") == "owl, barn"


def test_rows_are_numbered_as_a_spreadsheet_shows_them(write):
    table = read_table(write("t.csv", 'Title\n\nsite,note\na,"two\nlines"\n\nb,x\n'))
    assert list(table.frame.index) == [4, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("site,area\n", "no rows"),
        ("site,area,Area \na,1,2\n", "two columns called 'Area'"),
        ("site,area\na,1\nb,2,5\nc,3\n", "row 3 has more cells"),
        ("site,area\n" + "a,1\n" * 60 + "b,2,5\n", "row 62 has more cells"),
        ('site,area\n"a,1\nb,2\n', "never closed"),
    ],
)
def test_broken_text_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write("t.csv", text))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_file_that_is_not_what_it_says(write, name):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(write(name, PLAIN))


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "t.csv")


def test_workbook_cells_read_as_they_look(tmp_path):
    row = [7.0, "007", 1.5, True, datetime.datetime(2024, 5, 3), datetime.time(6, 30)]
    workbook(tmp_path / "t.xlsx", Data=[["Title"], [], list("abcdef"), row])
    table = read_table(tmp_path / "t.xlsx")
    assert table.frame.loc[4].tolist() == ["7", "007", "1.5", "True", "2024-05-03", "06:30:00"]


def test_merged_cells_belong_to_each_row(tmp_path):
    book = workbook(tmp_path / "t.xlsx", Data=[["site", "visit"], ["a", 1], [None, 2]])
    book["Data"].merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").frame["site"].tolist() == ["a", "a"]


@pytest.mark.parametrize("ending", ["xls", "ods"])
def test_other_workbooks_keep_merged_cells_and_errors(ending):
    """One workbook, as LibreOffice 7.4 saves it in each format."""
    table = read_table(Path(__file__).with_name("workbooks") / f"book.{ending}", keys=["site"])
    assert list(table.frame.index) == [5, 6, 7, 8]
    assert table.frame.drop(columns=["took", "wet"]).to_dict("list") == {
        "site": ["007", "007", "Étang", "Étang"],
        "visit": ["1", "2", "1", "2"],
        "date": ["2024-05-03", "2024-05-04", "2024-05-05", "2024-05-06"],
        "start": ["06:30:00", "06:31:00", "06:32:00", "06:33:00"],
        "cover": ["0.45"] * 4,
        "ratio": ["0.5", "#DIV/0!", "#DIV/0!", "2"],
        "owl": ["1", "0", "#N/A", "0"],
        "wren": ["0", "2", "1", "1"],
    }


def test_gzip_is_read_whole_and_within_the_limit(tmp_path, monkeypatch):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(PLAIN.encode())[:-9])
    with pytest.raises(InputError, match="Cannot read"):
        read_table(path)
    path.write_bytes(gzip.compress((PLAIN + "\n" * 200).encode()))
    assert read_table(path).frame.to_dict("list") == CELLS
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 200)
    with pytest.raises(InputError, match="the limit is"):
        read_table(path)


def test_choosing_a_sheet(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, Notes=[["Read me"]], Sites=[["site"], ["a"]], Old=[["site", "n"], ["b", 1]])
    assert read_table(path, "sites").frame["site"].tolist() == ["a"]
    assert read_table(f"{path}#old", "sites").frame["site"].tolist() == ["b"]
    assert read_table(path, keys=["n"]).frame["site"].tolist() == ["b"]
    with pytest.raises(InputError, match=r"'Sites', 'Old'.*t\.xlsx#Sites"):
        read_table(path, keys=["site"])
    with pytest.raises(InputError, match="no sheet 'New'"):
        read_table(f"{path}#New")


def test_frames_and_parquet_keep_a_named_index(tmp_path):
    frame = pd.DataFrame({"site": [1.0, 2.0], "area": [0.1, 1e-20]}).set_index("site")
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        cells = read_table(source).frame.to_dict("list")
        assert cells == {"site": ["1", "2"], "area": ["0.1", "1e-20"]}


def test_limits(tmp_path, write, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 250 MB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="10,000 columns"):
        read_table(write("broad.csv", "," * 10_000 + "\n"))

    frame = pd.DataFrame(CELLS)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx")
    monkeypatch.setattr(cells, "MAX_TABLE_CELLS", 3)
    for source in (frame, write("t.csv", PLAIN), tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        with pytest.raises(InputError, match="the limit is 3 cells"):
            read_table(source)
