import numpy as np
import pytest

from rbfpde_lib import problems

CLEAN = problems.wave_2d(41).data + 0.3


@pytest.mark.parametrize("scale, size", [("std", CLEAN.u.values.std()), ("max", abs(CLEAN.u.values).max())])
def test_level_is_relative_to_the_scale(scale, size):
    noise = problems.add_noise(CLEAN, 0.2, 0, scale=scale).u - CLEAN.u
    assert float(noise.std()) == pytest.approx(0.2 * size, rel=0.01)


def test_the_papers_level_grows_as_the_root_of_the_fraction():
    noisy = problems.add_noise(CLEAN, 0.5, 0, scale="frame", fraction=0.4)
    assert float((noisy.u != CLEAN.u).mean()) == pytest.approx(0.4, abs=0.01)
    assert problems.noise_level(noisy, CLEAN) == pytest.approx(0.5 * 0.4**0.5, rel=0.02)


def test_directional_noise_varies_along_one_axis():
    noise = problems.add_noise(CLEAN, 1, 0, along="x").u - CLEAN.u
    assert noise.dims == CLEAN.u.dims
    assert noise.std(["t", "y"]).max() < 1e-12 < noise.std("x").min()


def test_gaps_stay_and_the_input_is_untouched():
    holed = CLEAN.where(CLEAN.x > 0.2)
    before = holed.copy(deep=True)
    noisy = problems.add_noise(holed, 0.1, np.random.default_rng(1))
    assert (noisy.u.isnull() == holed.u.isnull()).all() and holed.equals(before)
    assert noisy.equals(problems.add_noise(holed, 0.1, 1))
