import numpy as np
import pytest


@pytest.fixture(scope="module")
def run(run_notebook):
    return run_notebook("08_derivatives_of_noisy_data")


def test_differences_amplify_noise_as_predicted(run):
    assert run["raw_errors"] == pytest.approx([0.01, 0.17, 9], rel=0.1)
    gains, dimensions = run["gains"].to_numpy(), run["dimensions"].to_numpy()
    assert gains[:, 1] == pytest.approx(gains[:, 0], rel=0.01) and gains[3, 1] > 2000 * gains[3, 2]
    assert dimensions[:, 1] == pytest.approx(dimensions[:, 0], rel=0.01)
    assert run["best_difference"] == pytest.approx(0.09, abs=0.01)
    assert run["best_step"] == pytest.approx(run["predicted_step"], rel=0.1)
    assert 9 < run["best_step"] / run["h"] < 13


def test_the_filters_match_the_library_and_trade_variance_for_bias(run):
    assert run["smoothing_gap"] < 1e-3 and run["window_gap"] < 1e-9
    assert run["best_width"] == pytest.approx(4, abs=0.5)
    assert run["best_smoothed"] == pytest.approx(0.07, abs=0.005)
    assert run["oversmoothed"] == pytest.approx(1 / 3, abs=0.03)
    assert run["false_term_gap"] == pytest.approx(0.03, abs=0.01)
    assert run["gain_ratio"] > 20 and run["uneven_error"] < 0.015
    least = [min(errors) for errors in run["by_degree"].values()]
    assert (np.diff(least) < 0).all() and least[-1] < 0.02
    assert run["by_degree"][3][0] == pytest.approx(0.4, abs=0.05)


def test_the_table(run):
    table = run["table"]
    assert table.loc["u_tt"].tolist() == pytest.approx([20, 1, 1.2, 0.24], rel=0.1)
    assert (table.loc[["u_tt", "u_xx", "u_yy"], "smoothing, windows"] > 0.2).all()
    assert table.loc["equation", "smoothing, windows"] == pytest.approx(0.07, abs=0.01)


def test_solutions(run):
    assert run["estimated_noise"] == pytest.approx(run["noise"], rel=0.05)
    assert run["striped"]["u_xx"] < 0.25 and run["striped"]["u_tt"] > 1 and run["striped"]["equation"] > 0.7
