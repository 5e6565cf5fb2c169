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
    lines = (tmp_path / "table.csv").read_text(encoding="utf-8").splitlines()
    assert lines == ["'=x,n", "'=1+1,-1.5", "'@a,1150.611", "-2,0", "鳥,1", ",2"]
