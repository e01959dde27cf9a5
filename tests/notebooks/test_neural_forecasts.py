def test_neural_forecasts(run_notebook, tmp_path):
    small = {"train": 12, "test": 3, "steps": 30, "nodes": 400, "effort": 0.005, "refined": 2}
    small["parts"] = ["forecasts", "refinement", "generation"]
    run = run_notebook("studies/neural_forecasts", equations=["burgers_fisher"], figures=tmp_path, **small)
    neural, persistence = run["forecasts"].to_dict("records")
    assert neural["frames"] == 1
    assert neural["snr_domain"] > persistence["snr_domain"] + 8
    assert 0.75 < neural["coverage_domain"] < 0.99
    assert run["refinement"].worst_dB.min() > 20
    assert run["generation"].sequences.tolist() == [15]
    assert (tmp_path / "neural_forecasts.csv").exists()
