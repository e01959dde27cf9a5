from itertools import islice

import numpy as np
import pytest

from rbfpde_lib import Equation
from rbfpde_lib.problems.spectral import Torus, integrate

X = Torus((128,)).axes["x"]


def after(text, start, steps):
    return next(islice(integrate([Equation.parse(text)], np.array(start)[:, None], 0.1), steps, None))[0, 0]


def test_burgers_matches_the_cole_hopf_solution():
    def exact(t):
        return 0.6 * np.exp(-0.3 * t) * np.sin(X) / (1.5 + np.exp(-0.3 * t) * np.cos(X))

    assert after("u_t = 0.3*u_xx - u*u_x", [exact(0)], 10) == pytest.approx(exact(1), abs=1e-6)


def test_a_damped_wave_matches_its_formula():
    frequency = np.sqrt(9 - 0.25)
    expected = np.exp(-0.5) * np.cos(frequency) * np.sin(3 * X)
    start = [np.sin(3 * X), -0.5 * np.sin(3 * X)]
    assert after("u_tt = u_xx - u_t", start, 10) == pytest.approx(expected, abs=1e-5)


def test_a_blow_up_is_reported():
    with pytest.raises(FloatingPointError):
        after("u_t = u**2", [np.ones_like(X)], 11)
