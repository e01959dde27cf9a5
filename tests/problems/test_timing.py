import os
import sys

import numpy as np
import pytest

from rbfpde_lib import problems


def test_the_work_runs_elsewhere_and_only_its_own_memory_is_added():
    def setup():
        np.ones(25_000_000)  # 200 MB, gone before the work starts
        return (10_000_000,)

    row = problems.measure(
        np.ones, setup=setup, judge=lambda ones, size: {"mean": ones.sum() / size, "process": os.getpid()}
    )
    assert row["mean"] == 1 and row["process"] != os.getpid()
    assert row["seconds"] > 0
    if sys.platform == "linux":
        assert row["added_mb"] == pytest.approx(80, abs=10)
        assert row["peak_mb"] > 200


def test_no_repeats_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        problems.measure(int, repeats=0)
