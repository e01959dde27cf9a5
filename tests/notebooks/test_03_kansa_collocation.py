import numpy as np
import pytest
from scipy.special import jn_zeros


def test_key_numbers(run_notebook):
    run = run_notebook("03_kansa_collocation")
    assert run["loose_residual"] < 1e-10 and run["loose_error"] > 0.3 and run["steady_error"] < 0.01
    assert max(run["steady_gap"], run["matrix_gap"], run["run_gap"], run["stencil_gap"]) < 1e-7

    assert run["slowest"] == pytest.approx(-(jn_zeros(0, 1)[0] ** 2), rel=0.01)
    assert 0.002 < run["dt_limit"] < 0.004
    assert np.abs(run["careful"][-1]).max() < 0.1 and run["hasty_peak"] > 1
    assert run["implicit_error"] < 0.12
    assert 0.02 < run["growing"]["anywhere"] < 0.12 and run["growing"]["clear of the rim"] == 0

    assert run["stencil_value"] == pytest.approx(run["true_value"], rel=0.1)
    orders = {"RBF-FD": 4, "elements of degree 1": 2, "elements of degree 2": 3, "elements of degree 4": 5}
    for name, order in orders.items():
        assert run["orders"][name] == pytest.approx(order, abs=0.3)
    kansa, stencils, linear, quadratic, quartic = (curve[-1][1] for curve in run["curves"].values())
    assert quartic < stencils < quadratic < linear and 0.4 < kansa / quadratic < 2.5

    assert run["lattice_limits"] == pytest.approx([1 / 8, 1 / 8], abs=0.025)
    assert 1e-4 < run["wave_growth"] < 1e-3
    assert run["mixed_error"] > 10 * run["steady_error"] and run["ring_error"] < 1e-4
