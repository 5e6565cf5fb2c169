import codecs
import gzip

import numpy as np
import pandas as pd
import pytest

from occstan.errors import OccstanError
from occstan.files import atomic, write_csv


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(OccstanError, match="No space left"), atomic(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=x": ["=1+1", "@a", "-2", "鳥", None], "n": [-1.5, 1150.611, 0, 1, 2]})
    write_csv(frame, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines == ["'=x,n", "'=1+1,-1.5", "'@a,1150.611", "-2,0", "鳥,1", ",2"]


@pytest.mark.parametrize("name", ["owl", 'a, "b"\nc', "Grünspecht"])
def test_a_table_reads_back_as_it_was(tmp_path, name):
    frame = pd.DataFrame(
        {
            "name, in full": [name, "wren", "wren", None, "jay"],
            "site": pd.Categorical(["b", "a", None, "b", "a"]),
            "seen": [True, False, True, True, False],
            "count": [0, 1, -2, 3, 2**40],
            "value": [1 / 3, np.nan, -np.inf, 1.5e-30, 123456789012.25],
        }
    )
    path = tmp_path / "table.csv"
    write_csv(frame, path)
    expected = frame.astype({"site": "str"})
    pd.testing.assert_frame_equal(pd.read_csv(path), expected, rtol=1e-8, atol=0)
    assert ",0.333333333\n" in path.read_text(encoding="utf-8")
    assert path.read_bytes().startswith(codecs.BOM_UTF8) == (name == "Grünspecht")
    write_csv(frame[:0], path)
    assert path.read_text() == '"name, in full",site,seen,count,value\n'


def test_a_gz_table_is_compressed_and_holds_no_name_or_date(tmp_path):
    frame = pd.DataFrame({"species": ["=owl", "鳥"], "mean": [0.25, np.nan]})
    for name in ("a.csv", "a.csv.gz", "b.csv.gz"):
        write_csv(frame, tmp_path / name)
    packed = (tmp_path / "a.csv.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "a.csv").read_bytes()
    assert packed == (tmp_path / "b.csv.gz").read_bytes() and packed[4:8] == bytes(4)
