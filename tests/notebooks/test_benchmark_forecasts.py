import pytest


def test_benchmark_forecasts(run_notebook, tmp_path):
    size = {"train": 8, "validation": 2, "test": 2, "sites": 32, "steps": 30, "nodes": 400, "effort": 0.005}
    chosen = {"equations": "wave", "peers": "paper message-passing", "ours": "neural", "long_history": 12}
    run = run_notebook("studies/benchmark_forecasts", figures=tmp_path, **size, **chosen)
    training = run["training"]
    assert training.forecaster.iloc[0] == "paper" and training.times_faster.iloc[0] == 1
    snr = run["errors"].query("history == 3").set_index("forecaster").snr_domain
    assert set(snr.index) == {"neural", "paper", "message-passing"} and snr["message-passing"] > 0
    ratio = run["verdicts"].loc["wave", 3]["neural: error over the peer's"]
    assert ratio == pytest.approx(10 ** ((snr.drop("neural").max() - snr["neural"]) / 20))
    assert (tmp_path / "benchmark_forecasts_errors.csv").exists()
