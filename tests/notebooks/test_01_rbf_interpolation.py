import numpy as np
import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("01_rbf_interpolation")
    assert run["determinants"][-1] == pytest.approx(-run["determinants"][0])
    assert max(run["peaks"]) > 10
    assert max(run["library_gap"], run["cubic_gap"], run["slope_gap"]) < 1e-9
    assert run["gaussian_error"] < 0.005 and run["cubic_error"] < 0.02
    assert (run["negative_before"], run["negative_after"]) == (3, 0)
    growth = np.divide(run["derivative_errors"][1:], run["derivative_errors"][:-1])
    assert ((growth > 1.8) & (growth < 4.2)).all()
    for kernel, order in {"linear": 3, "thin_plate_spline": 4, "cubic": 5, "quintic": 7}.items():
        assert run["orders"][kernel] == pytest.approx(order, abs=0.6)
    assert run["errors"]["gaussian"].min() < 1e-7
    assert run["gains"][2] > 200 and 3 < run["gains"][10] < 10 and run["relative"][10][-1] < 0.2

    assert run["pair_coefficients"] == pytest.approx([100.5, -100.5], abs=0.01)
    assert run["far_value"] == pytest.approx(6)
    assert run["crease_orders"] == pytest.approx({"linear": 1.5, "quintic": 1.5}, abs=0.3)
    assert run["far_influence"] < 0.05
