import pandas as pd
import pytest


def test_one_patch(run_notebook, public_data, tmp_path):
    patches = {"Bight": [5.0, 7.5, 54.0, 55.0]}
    run = run_notebook("studies/sea_surface", patches=patches, seeds=1, fresh=True, figures=tmp_path)
    table = pd.read_csv(tmp_path / "sea_surface.csv", index_col="forecaster")
    rmse = table["rmse"]
    assert rmse["edges alone"] < 0.03 and 5 * rmse["edges alone"] < rmse["weak"] < 0.6 * rmse["persistence"]
    assert table.loc["epde", "solved"] == 0 and (tmp_path / "sea_surface.png").exists()
    assert table.loc["epde", "reliable"] == 0 and table.loc["weak", "reliable"] == 1

    heights = run["grids"]["Bight"].h.values[:, 1:-1, 1:-1]
    assert rmse["persistence"] == pytest.approx(((heights[43:] - heights[42]) ** 2).mean() ** 0.5, rel=0.01)
