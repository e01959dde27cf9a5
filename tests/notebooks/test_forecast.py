import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib.show.report import main

NAME = "<b>level</b> $x^$"


def gauges(path, u, count=7):
    points = np.random.default_rng(0).random((count, 2))
    t, site = np.repeat(np.arange(70), count), np.tile(np.arange(count), 70)
    table = {"t": t, "site": [f"=<i>${k}^$" for k in site], "x": points[site, 0], "y": points[site, 1]}
    pd.DataFrame({**table, NAME: u(t, points[site, 0])}).to_csv(path, index=False)
    return path


def test_simulated_sensors_give_their_equations(run_notebook):
    run = run_notebook("templates/forecast", runs=4, steps=30)
    assert "solves these equations" in run.text
    rmse = run["rmse"]
    assert (rmse.loc["model"] < 0.3 * rmse.loc["persistence"]).all()
    assert rp.load(run.folder / "out/model.safetensors").method == "equation"


def test_it_says_when_the_model_is_no_use(run_notebook, tmp_path):
    file = gauges(tmp_path / "a.csv", lambda t, x: x + np.where(t < 49, np.sin(t), 3), count=4)
    run = run_notebook("templates/forecast", data=file, method="linear")
    assert "does not beat persistence" in run.text and "too few sensors" in run.text


def test_the_command_writes_results_and_a_failed_run_leaves_them_whole(tmp_path):
    file, out = gauges(tmp_path / "it's {a}.csv", lambda t, x: np.sin(x - 0.3 * t)), tmp_path / "o {ut}"
    arguments = ["forecast", "--data", str(file), "--out", str(out), "-p", "method", "linear"]
    subprocess.run(
        [sys.executable, "-m", "rbfpde_lib.show.report", *arguments, "-p", "steps", "5"], check=True
    )
    ahead = xr.load_dataset(out / "forecast.nc")
    u = next(iter(ahead.values()))
    np.testing.assert_allclose(u, np.sin(ahead["x"] - 0.3 * ahead["t"]).T, atol=1e-3)
    assert u.attrs["long_name"] == NAME and pd.read_csv(out / "forecast.csv")["site"][0] == "'=<i>$0^$"
    page = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;level" in page and NAME not in page and "<i>$" not in page and "<script src" not in page

    before = {path.name: path.read_bytes() for path in out.iterdir()}
    assert set(before) == {"report.html", "forecast.nc", "forecast.csv", "model.safetensors"}
    with pytest.raises(SystemExit, match="Did you mean 'steps'"):
        main([*arguments, "-p", "stepz", "5"])
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
