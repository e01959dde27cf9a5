import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.discovery import tiles


def test_small_runs_are_left_alone():
    data = problems.wave_2d(12).data
    assert tiles.within_memory([data])[0] is data


def test_only_a_few_tiles_of_a_huge_field_are_loaded(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(tiles, "TILE", 2**15)
    monkeypatch.setattr(tiles, "MOST_POINTS", 2**17)
    t, x, loaded = np.arange(4000) * 0.05, np.arange(4000)[::-1] * 0.05, []

    def block(t, x):
        loaded.append(t.size * x.size)
        return sum(np.cos(k * t + k**2) * np.sin(k * x + k) / k for k in range(1, 8))

    lazy = array.map_blocks(
        block, array.from_array(t[:, None], 250), array.from_array(x[None], 250), dtype=float
    )
    kept = tiles.within_memory([problems.fields.grid_dataset({"t": t, "x": x}, u=lazy)])
    assert sum(loaded) <= 16 * 250**2 < 0.1 * lazy.size  # four tiles, on at most four chunks each
    assert rp.discover(kept).equations["u"].terms == pytest.approx({"u_xx": 1}, rel=1e-4)
