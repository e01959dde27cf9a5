import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib.data.layout import sensor_dataset
from rbfpde_lib.forecasting.backtest import backtest, left_out

POINTS = np.random.default_rng(0).random((12, 2))


def waves(t, points=POINTS):
    t, (x, y) = np.asarray(t, dtype=float)[:, None], points.T
    return sensor_dataset(
        t[:, 0], points, {"u": 3 + np.sin(2 * x - 0.3 * t) + 0.5 * np.cos(2 * y - 0.11 * t)}
    )


def weather(frames, points, seed):
    """A smooth random field that forgets a tenth of itself each step."""
    rng = np.random.default_rng(seed)
    covariance = np.exp(-3 * np.linalg.norm(points[:, None] - points, axis=2) ** 1.5)
    u = rng.multivariate_normal(np.zeros(len(points)), covariance, frames)
    for k in range(1, frames):
        u[k] = 0.9 * u[k - 1] + np.sqrt(0.19) * u[k]
    return sensor_dataset(np.arange(float(frames)), points, {"u": u})


def error(data, history=None, steps=20, **options):
    ahead = rp.fit(data, method="linear").forecast(data if history is None else history, steps, **options)
    truth = waves(ahead["t"], np.column_stack([ahead["x"], ahead["y"]]))
    assert np.isfinite(ahead["u_std"]).all()
    return np.abs(ahead["u"].values - truth["u"].values).max()


DATA = waves(np.arange(100))


def test_linear_dynamics_are_exact_at_the_stations_and_close_between():
    assert error(DATA, steps=200) < 1e-4
    assert error(DATA, at=[[0.5, 0.5], [0.4, 0.7]]) < 0.01
    elsewhere = np.random.default_rng(1).random((20, 2))
    best = rp.interpolate(POINTS, DATA["u"].values.T)(elsewhere).T - waves(DATA["t"], elsewhere)["u"].values
    assert error(DATA, waves([0, 1, 2], elsewhere)) < 1.1 * np.abs(best).max()
    assert error(DATA, DATA.isel(t=[50], site=slice(9))) < 0.03


def test_runs_may_have_their_own_layouts():
    rng = np.random.default_rng(2)
    runs = [waves(np.arange(30) + 17 * k, rng.random((20, 2))) for k in range(5)]
    assert error(runs, runs[0], at=[[0.5, 0.5]]) < 0.03


def test_gaps_late_starters_dead_sensors_and_uneven_times():
    data = DATA.copy(deep=True)
    u = data["u"].values
    u[np.random.default_rng(0).random(u.shape) < 0.1] = u[:50, 1] = u[:, 2] = u[40:45] = u[-1] = np.nan
    assert error(data) < 0.1
    assert error(DATA.drop_isel(t=[20, 21, 60])) < 0.05
    assert error(waves(np.arange(100) + np.random.default_rng(0).uniform(-0.2, 0.2, 100))) < 0.05


def test_a_spike_is_dropped():
    data = DATA.copy(deep=True)
    data["u"][[30, 99], 4] = 500
    with pytest.warns(UserWarning, match="2 spikes"):
        assert error(data) < 0.05


def test_constant_sensors_a_single_sensor_and_a_line_of_them():
    half = DATA.where(DATA["site"] > 5, 0.7)
    assert np.allclose(rp.fit(half, method="linear").forecast(half, 9)["u"][:, :6], 0.7)
    flat = DATA * 0 + 0.1
    assert np.allclose(rp.fit(flat, method="linear").forecast(flat, 9, at=[[0.5, 0.5]])["u"], 0.1)
    assert error(DATA.isel(site=[0])) < 1e-3
    assert error(waves(np.arange(60), np.linspace([0, 0], [1, 1], 8)), at=[[0.5, 0.5]]) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_units_origin_and_order_of_sites_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    data = weather(60, rng.random((12, 2)), seed).assign(v=lambda d: d["u"].roll(site=1) ** 2)
    data, at, (metre, second) = (
        data.where(rng.random((60, 12)) > 0.02 * seed),
        rng.random((3, 2)),
        10 ** rng.uniform(-3, 3, 2),
    )
    first = rp.fit(data, method="linear", order=2).forecast(data, 5, at=at)
    other = data.assign(u=1e12 * (data["u"] + 5), v=1e-12 * data["v"]).isel(site=rng.permutation(12))
    other = other.assign_coords(t=second * (other["t"] + 1e4), **{c: metre * (other[c] + 1e3) for c in "xy"})
    second = rp.fit(other.transpose(), method="linear", order=2).forecast(other, 5, at=metre * (at + 1e3))
    np.testing.assert_allclose(second["u"] / 1e12 - 5, first["u"], atol=1e-4)
    np.testing.assert_allclose(second["v_std"] * 1e12, first["v_std"], rtol=1e-3)


def test_whole_numbers_and_single_precision_serve():
    for data in ((1000 * DATA).round().astype("int16"), (1000 * DATA).astype("float32")):
        ahead = rp.fit(data, method="linear", order=4).forecast(data, 5)
        np.testing.assert_allclose(ahead["u"], 1000 * waves(np.arange(100, 105))["u"], atol=3)


def test_given_boundary_values_hold_between_the_stations():
    def field(t, points):
        return np.sin(7 * points[:, 0] - 0.3 * t)

    t, x, line = np.arange(40.0), np.array([[0.3], [0.5], [0.7]]), rp.Box([(0, 1)])
    data, at = sensor_dataset(t, x, {"u": field(t[:, None], x)}), np.array([[0], [0.1], [0.5], [1]])
    model = rp.fit(data, method="linear", order=2, domain=line, boundary=field)
    ahead, free = (
        model.forecast(data, 20, at=at),
        rp.fit(data, method="linear", order=2).forecast(data, 20, at=at),
    )
    misses = [np.abs(each["u"] - field(each["t"].values[:, None], at)).max("t") for each in (ahead, free)]
    assert misses[0][[0, 2, 3]].max() < 1e-4 and misses[0][1] < 0.6 * misses[1][1]
    assert ahead["u_std"][:, 0].max() < 1e-6 < ahead["u_std"][:, 1].min()
    with pytest.warns(UserWarning, match="fitted with another domain or boundary"):
        model.forecast(data, 1, boundary=1.0)
    with pytest.warns(UserWarning, match="here it is unused"):
        rp.fit(data, method="linear", order=2, domain=line, boundary=rp.Neumann()).forecast(data, 1, at=at)


def test_the_band_follows_a_roughness_that_varies():
    points = np.random.default_rng(4).random((260, 2))
    data = weather(200, points**3, 0).assign_coords(x=("site", points[:, 0]), y=("site", points[:, 1]))
    stations = rp.fit(data.isel(site=slice(60)), method="linear", order=1).stations
    [bridge], u = stations.bridges, data["u"].values
    inside = np.abs(bridge.field.weights(points[60:]) @ u[:, np.lexsort(points[:60].T[::-1])].T - u[:, 60:].T)
    std, rough = np.sqrt(bridge.variance(points[60:])), points[60:].max(axis=1) > 0.7
    inside = inside < 1.645 * std[:, None]
    assert inside.mean() == pytest.approx(0.9, abs=0.04) and inside[rough].mean() > 0.85
    assert std[rough].mean() > 1.5 * std[~rough].mean()


def test_the_band_allows_for_what_a_change_of_sensors_loses(tmp_path):
    rng = np.random.default_rng(5)
    runs = [weather(30, rng.random((30, 2)), seed) for seed in range(40)]
    rp.fit(runs[:16], method="linear", order=1).save(tmp_path / "model")
    model, inside = rp.load(tmp_path / "model"), []
    for run in runs[16:]:
        ahead = model.forecast(run.isel(t=[0], site=slice(25)), 10, at=np.column_stack([run["x"], run["y"]]))
        inside.append(np.abs(ahead["u"] - run["u"]) < 1.645 * ahead["u_std"])
    assert np.mean(inside) == pytest.approx(0.9, abs=0.05)


def test_the_band_is_honest_at_and_between_stations():
    data = weather(1400, np.random.default_rng(3).random((24, 2)), 1)
    hidden = list(range(6))
    fitted = data.isel(t=slice(500), site=slice(6, None))
    model = rp.fit(fitted, method="linear", order=1)
    scores = backtest(model, fitted, data.drop_isel(site=hidden), 20, origins=100)
    assert 0.85 < scores["coverage"].mean() < 0.95
    assert 0.85 < left_out(model, fitted, data, hidden, 20, origins=100)["coverage"].mean() < 0.95
    rmse = scores["rmse"].sel(variable="u", lead=5)
    assert rmse.sel(forecaster="model") == pytest.approx(np.sqrt(1 - 0.9**10), rel=0.12)
    assert rmse.sel(forecaster="persistence") == pytest.approx(np.sqrt(2 - 2 * 0.9**5), rel=0.12)
    assert rmse.sel(forecaster="mean") == pytest.approx(1, rel=0.12)
    assert rmse.sel(forecaster="tuned VAR") < rmse.sel(forecaster="persistence")
    assert np.abs(model.forecast(data, 3000)["u"][-1]).max() < 1


def test_a_daily_cycle_is_kept_in_a_long_forecast():
    hours = np.arange(400)
    data = 0.3 * weather(300, POINTS[:3], 0) + np.sin(2 * np.pi * hours[:300, None] / 24)
    data["t"] = hours[:300].astype("datetime64[h]")
    ahead = rp.fit(data, method="linear", order=1).forecast(data, 100)
    assert np.abs(ahead["u"].values - np.sin(2 * np.pi * hours[300:, None] / 24))[50:].max() < 0.3


def test_too_little_data_is_refused():
    with pytest.raises(ValueError, match="too few"):
        rp.fit(DATA.isel(t=slice(5)))
    model = rp.fit(DATA, method="linear", order=3)
    with pytest.raises(ValueError, match="needs 3 frames"):
        model.forecast(DATA.isel(t=[0, 1]), 1)
    with pytest.raises(ValueError, match="2 apart in time"):
        model.forecast(DATA.isel(t=slice(None, None, 2)), 1)
    finer = model.forecast(waves(np.arange(0, 20.1, 0.5)), 3)
    np.testing.assert_allclose(finer["u"], waves([21, 22, 23])["u"], atol=1e-3)


def test_a_pattern_that_the_fit_never_saw_does_not_vanish_in_a_step():
    history = DATA.isel(t=slice(5)).copy(deep=True)
    history["u"][:, 3] += 1
    ahead = rp.fit(DATA, method="linear", order=1).forecast(history, 1)
    assert (ahead["u"] - waves([5])["u"])[0, 3] == pytest.approx(1, abs=0.1)
