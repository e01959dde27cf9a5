import pandas as pd
import pytest

SMALL = {"train": 8, "test": 3, "steps": 20, "nodes": 400, "sites": 32, "effort": 0.005}


def test_a_second_run_adds_its_cases_to_the_first(run_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "cache"))
    common = {"figures": tmp_path, **SMALL}
    run = run_notebook(
        "studies/sparse_forecasting",
        equations="burgers_fisher",
        forecasters="persistence neural",
        experiments="i iv retrained",
        **common,
    )
    snr = run["results"].query("place == 'domain'").set_index(["forecaster", "experiment", "count"]).snr
    assert len(snr) == 6 and snr["neural", "i", 32] > snr["persistence", "i", 32] + 5
    findings = run["findings"].query("place == 'domain'").set_index("finding").dB
    assert set(findings.index) == {
        "more sites are better, retrained",
        "annulus: beats persistence",
        "annulus: accuracy drops",
    }
    gain = snr["neural", "retrained", 64] - snr["neural", "retrained", 16]
    assert findings["more sites are better, retrained"] == pytest.approx(gain, abs=0.15)
    assert "neural, burgers_fisher: ii, iii, kmeans, far, retrained-kmeans" in run.text
    assert (tmp_path / "sparse_forecasting_burgers_fisher_maps.png").exists()

    run = run_notebook("studies/sparse_forecasting", equations="heat", forecasters="paper", **common)
    assert len(pd.read_csv(tmp_path / "sparse_forecasting.csv")) == len(run["results"]) == 14
    assert "paper, heat" not in run.text and "paper, wave" in run.text
