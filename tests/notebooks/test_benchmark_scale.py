import pandas as pd


def test_a_table_and_a_grid_go_from_file_to_forecast(run_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path))
    records = {"sensors": [60, 12], "grid": [40, 5, 4]}
    run_notebook("studies/benchmark_scale", records=records, parts=["calls"], figures=tmp_path)
    table = pd.read_csv(tmp_path / "benchmark_scale_calls.csv", index_col="record")
    assert table["readings"].to_dict() == {"sensors": 720, "grid": 800}
    assert (table[["read", "fit", "forecast", "save", "load"]].sum(axis=1) < 1.01 * table["seconds"]).all()
    assert (table["error"] < table["persistence"]).all() and (table["peak_mb"] > 50).all()
