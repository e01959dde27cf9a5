import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("07_ten_dimensions", effort=0.05)
    assert run["equation_gap"] < 1e-5 and run["library_gap"] < 1e-10
    assert run["seen"][2] > 0.95 and 0.02 < run["seen"][10] < 0.08 and run["loudest_share"] > 0.5

    least = run["least_error"]
    assert least[3, "all of D"] < 0.2 and least[3, "its diagonal"] > 1
    assert least[10, "all of D"] > 0.9
    assert least[10, "all of D"] == pytest.approx(least[10, "its diagonal"], abs=0.1)

    sites = {name: each["snr_sites"] for name, each in run["summaries"].items()}
    assert sites["one curve"] < sites["persistence"] + 1
    assert sites["persistence"] + 1 < sites["network"] < sites["decay by size"] + 1
    assert all(each["snr_domain"] < 2.5 for each in run["summaries"].values())
    full = run["full_size"].sites
    assert full["neural"] == pytest.approx(full["decay by size"], abs=0.5)

    assert run["learned_diffusivity"] == pytest.approx(0.001) and run["structured_snr"] > 150
    assert run["peaks"]["Network"] < run["peaks"]["Truth"] / 100

    assert run["warming"].all() and run["readings"].max() < run["threshold"]
    assert (
        run["hits"] == pytest.approx(2e6 / run["sensors_needed"], rel=0.3) and run["sensors_needed"] > 25_000
    )
    spoilt, mended = run["recovered"][1e-5]
    assert spoilt < 30 and mended == pytest.approx(40, rel=0.02)
    assert run["misfits"]["one bump"] < 1e-9 and run["misfits"]["two bumps"] > 1
