import pandas as pd
import pytest


def test_both_sides_reach_the_same_error(run_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path))
    small = {"parts": "interpolation", "peers": "scipy", "kernels": "cubic", "scale": 0.05, "repeats": 1}
    run_notebook("studies/benchmark_rbf", **small, figures=tmp_path)
    table = pd.read_csv(tmp_path / "benchmark_rbf_interpolation.csv")
    assert list(table["sites"]) == [100, 5000] and (table["speed"] > 0).all()
    assert table["error"].to_numpy() == pytest.approx(table["peer_error"], rel=0.01)
    assert table["error"].max() < 0.05  # a tenth of the field, from 100 sites
