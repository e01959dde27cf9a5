import numpy as np
import pytest

from rbfpde_lib import problems


def test_key_numbers(run_notebook):
    # The tour's test runs the search on the square.
    run = run_notebook("12_equations_from_sensors", run_count=4, search=False, steps=30, nodes=600, test=1)
    assert run["slope"] == pytest.approx(run["predicted_slope"], rel=0.03)
    assert run["slope"] == pytest.approx(1.6, abs=0.1) and run["first_guess"][1] > 0.5

    errors, covered = np.transpose(list(run["by_history"].values()))
    assert (np.diff(errors) < 0).all() and errors[-1] < errors[0] / 2
    assert covered == pytest.approx(0.9, abs=0.04)

    for valley in run["valleys"].values():
        assert run["tried"][np.argmin(valley)] == pytest.approx(1, abs=0.05)
        assert min(valley) == pytest.approx(1, abs=0.15)
    misses = np.abs(np.array(run["path"]) - [1, 0])
    assert (misses[1] < misses[0] / 3).all() and (misses[2] < 0.01).all()
    assert (misses[-1] < 3 * run["a_std"]).all()
    biased, refined = run["by_equation"].values()
    assert refined[0] < 1.1 * errors[-1] and refined[1] > 0.85
    assert biased[0] > 10 * refined[0] and biased[1] < 0.3

    assert run["string_terms"] == pytest.approx({"u_xx": 1}, rel=0.05)
    assert run["hand_error"] < run["library_error"] < 0.1 * run["field_size"]
    assert run["on_ring"]["snr_domain"] > 20 and run["unchanged"]["snr_domain"] < 10

    assert run["sites"][4] < run["best_place"] < run["sites"][7]
    assert run["best_error"] < 0.8 * run["random_error"]
    assert run["places"].shape == (4, 2) and problems.ANNULUS.contains(run["places"]).all()

    slopes, false_terms = np.transpose(list(run["by_kernel"].values()))
    assert np.abs(slopes - 1).max() < 0.25 and np.ptp(slopes) > 0.1 and np.abs(false_terms).min() > 0.05
    assert run["form_gap"] < 1e-9 and run["horizon"] > 50
    assert run["untidy_error"] < errors[-1] / 2
