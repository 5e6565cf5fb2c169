"""Setting a result beside the tables that an earlier release wrote for it."""

import io

import numpy as np
import pandas as pd


def assert_gives_saved_tables(result, folder):
    paths = sorted(folder.glob("*.csv"))
    assert paths
    for path in paths:
        saved = pd.read_csv(path)
        found = pd.read_csv(io.StringIO(getattr(result, path.stem).to_csv(index=False)))
        found = found.drop(columns={"contrast", "misfit"} & {*found} - {*saved})
        if "rhat" in saved:
            _assert_same_rhat(found.pop("rhat"), saved.pop("rhat"), result)
        # Sums in single precision depend on the order in which a CPU takes them.
        pd.testing.assert_frame_equal(
            found, saved, rtol=1e-5, atol=1e-5, check_dtype=False, obj=path.name
        )


def _assert_same_rhat(found, saved, result):
    """The two middle draws lie equally far from the median, so rounding decides their ranks.

    That moves two of the folded normal scores by under 1/2 each, and only in some rows.
    """
    result = getattr(result, "best", result)
    fit = next(iter(result.fits.values())) if hasattr(result, "fits") else result
    np.testing.assert_allclose(found, saved, atol=1 / np.prod(fit.run.draws.shape))
    assert (found - saved).abs().median() < 1e-6
