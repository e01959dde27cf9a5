import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("05_learning_a_linear_operator", effort=0.03)
    free = run["free_scores"]
    assert free[0] > 15 and sorted(free)[len(free) // 2] < 0

    results = run["results"]
    assert run["likeness"] > 0.85 and 0.4 < sum(run["losses"][-200:]) / 200 < 0.65
    assert results["true ψ"][0] > results["no force, D = 0"][0] + 3
    for name in ("learned ψ", "safe ψ"):
        assert results[name] == pytest.approx(results["true ψ"], abs=1)

    assert run["growths"].max() > 1e-3 and run["safe_growth"] < 1e-6
    assert run["late_peaks"]["network"] > 3 and run["late_peaks"]["safe"] < 1

    on_domain, hidden, given = run["by_shape"][:, 1], run["hidden_miss"], run["given_miss"]
    assert on_domain[hidden.argmin()] > on_domain.max() - 0.5 and on_domain[0] < 0
    assert hidden.min() > 0.9 and hidden[0] - hidden.min() > 4 * (given[0] - given.min())

    assert run["library_gap"] < 1e-5
    assert run["found_order"] == 2 and run["default"]["snr_sites"] > results["no force, D = 0"][0] + 2
    assert run["full_size"].loc["neural", "domain"] > run["full_size"].loc["persistence", "domain"] + 5

    assert run["speeds"] == pytest.approx([0.1, 0.1], rel=0.2)
    assert abs(run["transport_mu"].real).max() < 1e-9 < run["transport_mu"].imag.max()
    assert run["walled_snr"] == pytest.approx(results["safe ψ"][0], abs=1) and run["walled_growth"] > 0.01
    lags = run["lag_errors"]
    assert lags[1] > 3 and lags[20] < min(lags[5], lags[50])
