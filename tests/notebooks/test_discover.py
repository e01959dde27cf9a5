import numpy as np
import pandas as pd
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems


def saved(folder):
    return rp.Discovery.from_json((folder / "equations.json").read_text())


def test_the_simulated_field(run_notebook, tmp_path):
    run = run_notebook("templates/discover", out=tmp_path)
    assert saved(tmp_path).equations["u"].terms == pytest.approx(run["case"].equations["u"].terms, rel=0.05)
    assert run["check"].errors["u"] < 0.08


def test_kdv(run_notebook, public_data, tmp_path):
    run = run_notebook("templates/discover", data=public_data / "kdv.mat", out=tmp_path)
    assert saved(tmp_path).equations["u"].terms == pytest.approx({"u*u_x": -6, "u_xxx": -1}, rel=0.01)
    assert run["check"].errors["u"] < 0.02 and "periodic" in run.text


def test_noise_with_an_odd_name_is_called_unreliable(run_notebook, tmp_path):
    name = "T $\\x$ <b>"
    problems.white_noise((40, 50)).data.rename(u=name).to_netcdf(tmp_path / "noise.nc")
    run = run_notebook("templates/discover", data=tmp_path / "noise.nc", out=tmp_path, method="epde")
    assert not saved(tmp_path).reliable and list(saved(tmp_path).equations) == [name]
    assert "Not reliable" in run.text and "T $\\x$ &lt;b&gt;" in run.text


def test_a_table_of_sensor_readings(run_notebook, tmp_path):
    x, t = np.meshgrid(np.linspace(0, 3, 24) + 0.04 * np.sin(np.arange(24) ** 2), np.linspace(0, 2, 60))
    u = sum(np.exp(-0.1 * k**2 * t) * np.sin(k * (x - 0.5 * t) + k) for k in (1, 2, 3))
    pd.DataFrame({"t": t.ravel(), "x": x.ravel(), "site": np.tile(range(24), 60), "u": u.ravel()}).to_csv(
        tmp_path / "sensors.csv", index=False
    )
    run = run_notebook("templates/discover", data=tmp_path / "sensors.csv", out=tmp_path)
    assert "site" in run["field"].dims
    assert saved(tmp_path).equations["u"].terms == pytest.approx({"u_xx": 0.1, "u_x": -0.5}, rel=0.05)
    assert run["check"].errors["u"] < 0.05
