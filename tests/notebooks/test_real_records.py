import numpy as np

import rbfpde_lib as rp
from rbfpde_lib.forecasting.backtest import backtest


def test_the_study_runs(run_notebook, public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path))
    small = {"records": ["molene"], "method": "linear", "stations": 8, "origins": 30}
    table = run_notebook("studies/real_records", **small, figures=tmp_path)["table"].loc["molene"]
    assert table["rmse"]["fitted stations"].idxmin() == "linear"
    assert table["rmse"]["left-out stations"].idxmin() == "linear"
    assert (tmp_path / "real_records.png").exists()


def test_the_sea_level_figure(public_data):
    data = rp.load_example("sea_level")
    fitted = data.isel(t=slice(980))
    scores = backtest(rp.fit(fitted, method="linear"), fitted, data, 24, origins=None)
    rmse = np.sqrt((scores["rmse"] ** 2).mean(["lead", "variable"])).to_series()
    assert rmse["model"] < 0.127 and abs(rmse["persistence"] - 0.647) < 0.002
