"""What all methods share: checks, coordinates, the choice of method and the scores."""

import numpy as np
import pytest
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib.data.layout import Chart, all_readings, sensor_dataset
from rbfpde_lib.forecasting.frames import time_step
from rbfpde_lib.forecasting.scores import snr
from rbfpde_lib.rbf.plane import on_plane

POINTS = np.array([[0.1, 0.2], [0.9, 0.1], [0.5, 0.5], [0.2, 0.8], [0.8, 0.9]])
SQUARE = rp.Box([(0, 1), (0, 1)])


def wave(t):
    return sensor_dataset(t, POINTS, {"u": np.sin(POINTS[:, 0] - 0.3 * t[:, None])})


DATA = wave(np.arange(30.0))
GEO = DATA.rename(x="lon", y="lat").assign_coords(
    t=np.arange(30).astype("datetime64[h]"),
    lon=("site", (POINTS[:, 0] + 359.5) % 360 - 180),
    site=list("abcde"),
)
GEO["u"].attrs["units"] = "m"


@pytest.fixture(scope="module")
def model():
    return rp.fit(DATA, method="linear", order=2, domain=SQUARE)


def test_dates_labels_units_and_the_date_line_come_back():
    model = rp.fit(GEO, method="linear", order=2, domain=rp.Box([(179.5, 180.5), (0, 1)]))
    ahead = model.forecast(GEO, 2)
    np.testing.assert_array_equal(ahead["t"], np.array([30, 31], "datetime64[h]"))
    xr.testing.assert_equal(ahead["lon"], GEO["lon"])
    assert ahead["u_std"].attrs == {"units": "m"}
    plane = rp.fit(DATA, method="linear", order=2).forecast(DATA, 1, at=[[0.6, 0.5]])
    np.testing.assert_allclose(model.forecast(GEO, 1, at=[[-179.9, 0.5]])["u"], plane["u"], atol=1e-3)


def test_a_boundary_function_sees_dates_and_degrees():
    chart = Chart.of(GEO)
    domain, g = on_plane(chart, rp.Disk(0.5, centre=(180, 0.5)), lambda t, points: (t, points))
    assert domain.volume == pytest.approx(np.pi * 55_597**2, rel=1e-3)
    t, points = g(7200.0, chart.project([[179.75, 0.25]]))
    assert t == np.datetime64(2, "h")
    np.testing.assert_allclose(points % 360, [[179.75, 0.25]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "at least 1"),
        ({"steps": 2.5}, "whole number"),
        ({"steps": 10**9}, "limit"),
        ({"at": [[0.5, 1.5]]}, "outside the domain"),
        ({"at": np.zeros((2, 5))}, r"shape \(n, 2\)"),
        ({"domain": rp.Box([(0, 1)])}, "1 dimensions"),
        ({"boundary": "perodic"}, "can't be used here"),
        ({"domain": rp.Disk(0.2)}, "sensor at .* outside"),
    ],
)
def test_a_wrong_request_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.forecast(DATA, **{"steps": 1} | options)


@pytest.mark.parametrize(
    "options", [{"method": "best"}, {"order": 0}, {"oder": 1}, {"method": "linear", "lag": 1}]
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(ValueError, match="best|order|oder|lag"):
        rp.fit(DATA, **options)


def test_divergence_is_said_and_not_returned():
    growing = sensor_dataset(np.arange(30.0), POINTS, {"u": np.outer(1.1 ** np.arange(30), POINTS[:, 0])})
    with pytest.warns(RuntimeWarning, match="diverges at step 73"):
        ahead = rp.fit(growing, method="linear", order=1).forecast(growing, 100)
    assert ahead.attrs["diverged_at_step"] == 73 and ahead["u"][72:].isnull().all()
    np.testing.assert_allclose(ahead["u"][9], 1.1**39 * POINTS[:, 0], rtol=1e-4)


def test_auto_keeps_its_comparison(tmp_path):
    rp.fit(DATA).save(tmp_path / "model")
    model = rp.load(tmp_path / "model")
    rows = {row["method"]: row for row in model.comparison}
    assert model.method == "linear" and rows["linear"]["error"] < 1e-3 and rows["neural"]["error"] is None


def test_auto_tries_no_law_on_a_long_record_of_unrelated_sensors():
    t = np.arange(200.0)
    data = sensor_dataset(t, POINTS, {"u": np.sin(np.outer(t, [0.2, 0.5, 0.7, 1.1, 1.3]))})
    notes = {row["method"]: row["note"] for row in rp.fit(data, order=2).comparison}
    assert notes["linear"] == "Chosen." and notes["equation"].startswith("Not tried")
    assert rp.fit(wave(t), method="linear", order=2).stations.unexplained() < 0.2


def test_a_data_array_serves_as_a_dataset(model):
    ahead = rp.fit(DATA["u"], method="linear", order=2).forecast(DATA["u"], 3)
    np.testing.assert_allclose(ahead["u"], wave(np.arange(30.0, 33))["u"], atol=1e-4)


def test_a_record_past_the_limit_is_refused_before_it_is_copied():
    count = 200_000_000
    huge = xr.Dataset({"u": (("t", "site"), np.broadcast_to(1.0, (count // 5000, 25_000)))})
    with pytest.raises(ValueError, match="1,000,000,000 values.* 8 GB.*Select a part"):
        rp.fit(huge.assign_coords(t=huge["t"], x=huge["site"]))


def test_snr():
    ahead = (0.9 * DATA).isel(t=[4, 5]).transpose()
    np.testing.assert_allclose(snr(DATA, ahead), [20, 20])
    assert snr(np.ones(3), np.array([1, 1, np.nan])) == -np.inf
    with pytest.raises(ValueError, match="lacks"):
        snr(DATA.isel(t=slice(5)), ahead)


def test_the_time_step_ignores_gaps_jitter_and_stray_readings():
    rng, t = np.random.default_rng(0), np.arange(200.0)
    for times in (t[rng.random(200) < 0.5], t + rng.uniform(-0.04, 0.04, 200), np.append(t, 7.3)):
        assert time_step(all_readings(wave(times))) == pytest.approx(1, rel=1e-3)
