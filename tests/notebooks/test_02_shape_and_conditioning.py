import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("02_shape_and_conditioning", trials=15)
    errors, best = run["true_errors"], run["best"]
    assert run["conditions"][best] > 1e9 and run["conditions"][0] > 1e16
    assert errors[run["tame"]] / errors[best] == pytest.approx(50, rel=0.2)
    assert max(run["refit_gap"], run["library_gap"], run["std_gap"]) < 1e-9
    assert errors[run["chosen"]] < 2 * errors[best]

    noise = run["noise"]
    assert run["exact_fit_error"] > 10 * noise
    assert run["smoothed_error"] < min(0.7 * noise, 1.05 * run["maps"][..., 1].min())
    assert run["best_smoothing"] == pytest.approx(0.1)
    assert run["smoothed_estimate"] ** 2 == pytest.approx(run["smoothed_error"] ** 2 + noise**2, rel=0.3)
    assert run["noise_found"] == pytest.approx(noise, rel=0.2)
    assert run["hole_error"] > 2 * run["hole_std"] > 2 * noise
    assert run["coverage"] == pytest.approx(0.95, abs=0.03)

    assert run["unit_ratios"] == pytest.approx((0.001, 1))
    assert run["kept"] == pytest.approx(run["site_count"] / 3, rel=0.2)
    assert run["predicted_error"] == pytest.approx(run["smoothed_error"], rel=0.2)
    assert run["suspect"] == run["broken"]
    assert run["twin_errors"][1] > 1.5 * run["twin_errors"][0]
