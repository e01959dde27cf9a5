import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("06_nonlinear_and_coupled_systems", updates=300, effort=0.02)
    assert run["library_gap"] < 1e-3
    persistence, paper, lattice, default = run["means"].values()
    assert persistence < paper < 3 and lattice > paper + 10 and default > lattice + 3
    assert run["blown_up"] >= 3 and run["rate_errors"][0] < 0.25 and run["rate_errors"][20] > 1

    true = {"u": 1, "u_lap": 0.1, "u·u": -1, "u·u_x": -1, "v·u_y": -1}
    assert run["largest"].iloc[:5].to_dict() == pytest.approx(true, rel=0.2)
    assert run["largest"].iloc[5:].abs().max() < 0.15

    by_count = run["by_count"]
    assert by_count[8] + 10 < by_count[32] and by_count[128] < by_count[32] + 3
    assert run["moved"]["disk"].mean() > 5 and run["moved"]["annulus"].mean() > 15
    neural, wave = (run["full_size"][name, "neural"] for name in ("burgers_fisher", "wave"))
    assert wave["square"].is_monotonic_increasing and wave["square", 128] > wave["square", 32] + 5
    assert neural["square"].max() - neural["square"].min() < 1
    assert 2 < neural["square", 64] - neural["annulus", 64] < neural["square", 64] - neural["disk", 64] < 4
    assert run["late_peaks"]["disk"].min() > 2 * run["late_peaks"]["annulus"].max()
    spread = run["spread"]
    assert spread["median"].min() > spread["median"]["square"] - 0.5
    failures = spread["under 15 dB"]
    assert failures["square"] < failures["annulus"] < failures["disk"] < 20

    assert run["linear_snr"] < lattice - 8
    assert run["target_noise"] > run["late_rate"]
    assert run["deep_scores"][0] > run["deep_scores"][1] + 10
    assert run["thicker"]["snr_domain"] < 8 and run["thicker"]["coverage_domain"] < 0.5
