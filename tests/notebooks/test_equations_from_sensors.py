def test_equations_from_sensors(run_notebook, tmp_path):
    small = {"train": 3, "test": 2, "steps": 40, "sites": 40, "unseen": 1}
    parts = {"parts": ["forecasts", "unseen"], "equations": ["wave"]}
    run = run_notebook("studies/equations_from_sensors", figures=tmp_path, **small, **parts)
    scores = run["forecasts"].set_index("forecaster").snr_sites
    assert scores["true equation"] > scores["persistence"] + 10
    assert scores["discovered"] > scores["persistence"]
    assert run["strangers"].exact.all()
    assert (tmp_path / "sensors_forecasts.csv").exists()
