"""The recipe in docs/r.md, run by R as it is written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy.special import expit

PAGE = Path(__file__).parents[1] / "docs/r.md"
NAMES = ["wren", "lark", "pipit", "chat", "shrike", "bunting"]


@pytest.mark.docs
@pytest.mark.sampling
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with reticulate")
@pytest.mark.parametrize("named", [False, True])
def test_a_data_list_gives_data_frames_of_effects(named, tmp_path, seed):
    data, recipe = re.findall(r"^```r\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.M)
    script = [
        data,
        f"dimnames(data.list$y) <- list(c{tuple(NAMES)}, NULL, NULL)" * named,
        recipe.replace("~/occstan-env", Path(sys.prefix).as_posix()).replace("1L", f"{seed}L"),
        "stopifnot(is.data.frame(effects), is.logical(effects$converged), nrow(verdict) > 0)",
        "write.csv(effects, 'from-r.csv')",
    ]
    (tmp_path / "recipe.R").write_text("\n".join(script))
    run = subprocess.run(["Rscript", "recipe.R"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    effects = pd.read_csv(tmp_path / "from-r.csv", dtype={"species": str})
    assert set(effects["species"]) == set(NAMES if named else "123456")
    assert len(effects) == 3 * len(NAMES)
    assert effects["mean"].mean() == pytest.approx(expit(-1) - expit(1), abs=0.1)
    assert (tmp_path / "results/report.html").exists()
