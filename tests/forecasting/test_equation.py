import numpy as np
import pytest
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.data.layout import sensor_dataset
from rbfpde_lib.forecasting.backtest import backtest

LINE, T = rp.Box([(0, np.pi)]), 0.02 * np.arange(80)
BETWEEN = np.linspace(0.05, 3.1, 40)[:, None]


def rod(seed, points=None, noise=0.0, t=T):
    """u_t = 0.2 u_xx - 0.5 u with cold ends, exactly."""
    rng, k = np.random.default_rng(seed), np.arange(1, 8)
    modes = rng.standard_normal(7) / k * np.exp(-(0.2 * k**2 + 0.5) * t[:, None])
    points = (
        (np.arange(12)[:, None] + rng.uniform(0.2, 0.8, (12, 1))) * np.pi / 12 if points is None else points
    )
    return sensor_dataset(
        t, points, {"u": modes @ np.sin(k * points).T + rng.normal(0, noise, (len(t), len(points)))}
    )


def rms(error):
    return float(np.sqrt((error**2).mean()))


@pytest.fixture(scope="module")
def model():
    return rp.fit([rod(seed, noise=0.02) for seed in range(8)], method="equation", domain=LINE, boundary=0)


def test_the_fit_finds_the_equation(model):
    assert (model.method, model.order) == ("equation", 1)
    assert model.equations["u"].terms == pytest.approx({"u_xx": 0.2, "u": -0.5}, rel=0.04)


def test_a_longer_history_forecasts_better_and_the_band_covers(model):
    errors, covered = {1: [], 30: []}, []
    for seed in range(100, 125):
        truth = rod(seed, BETWEEN).u
        for frames, found in errors.items():
            ahead = model.forecast(rod(seed, noise=0.02).isel(t=slice(frames)), 80 - frames, at=BETWEEN)
            error = ahead.u.values - truth.values[frames:]
            found.append(rms(error[-50:]))
            covered.append(np.mean(np.abs(error) < 1.645 * ahead.u_std.values))
    assert np.mean(errors[30]) < 0.6 * np.mean(errors[1]) < 0.003
    assert 0.85 < np.mean(covered) < 0.95


def test_a_back_test_allows_for_the_noise_in_the_readings(model):
    sites = rod(0).x.values[:, None]
    scores = backtest(model, [rod(1, sites, 0.02)], rod(2, sites, 0.02), 20, origins=5)
    assert scores["coverage"].mean().item() == pytest.approx(0.9, abs=0.05)


def test_other_boundary_values_lead_to_their_steady_state(model):
    ahead = model.forecast(rod(0).isel(t=[0]), 700, at=BETWEEN, boundary=1.0)
    steady = np.cosh(2.5**0.5 * (BETWEEN[:, 0] - np.pi / 2)) / np.cosh(2.5**0.5 * np.pi / 2)
    np.testing.assert_allclose(ahead.u[-1], steady, atol=0.02)


def test_a_saved_model_forecasts_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    history = rod(50, noise=0.02).isel(t=slice(9))
    xr.testing.assert_allclose(rp.load(tmp_path / "model").forecast(history, 5), model.forecast(history, 5))


def test_the_next_sensor_goes_where_none_is(model):
    history = rod(3, np.linspace(0.2, 1.6, 8)[:, None], 0.02).isel(t=[0])
    places = model.next_sensors(history, 30, 2)
    assert places.shape == (2, 1) and (places > 1.8).all() and np.ptp(places) > 0.2


def test_without_domain_or_boundary_it_still_forecasts():
    model = rp.fit([rod(seed, noise=0.002) for seed in range(4)], method="equation")
    run = rod(60, noise=0.002)
    ahead = model.forecast(run.isel(t=slice(20)), 40)
    assert rms(ahead.u.values - run.u.values[20:60]) < 0.15 * rms(run.u[19] - run.u[20:60])


def test_a_varying_diffusivity_and_a_known_source_are_recovered():
    def diffusivity(points):
        return 0.2 * (1 + 0.4 * np.sin(1.5 * points[:, 0]))

    def source(t, points):
        return np.cos(5 * t) * np.sin(2 * points[:, 0])

    known, runs = {"k": lambda t, points: diffusivity(points), "f": source}, []
    for seed in range(6):
        start, sites = rod(seed, np.linspace(0, np.pi, 150)[:, None]).isel(t=0), rod(seed).x.values[:, None]
        run = rp.solve(
            "u_t = k*u_xx + 1.5*f", start, T, domain=LINE, boundary=0, forcing=known, at=sites, nodes=100
        )
        runs.append(problems.add_noise(run, 0.005, seed))
    model = rp.fit(runs, method="equation", domain=LINE, boundary=0, forcing={"f": source}, varying="u_xx")
    assert set(model.equations["u"].terms) == {"gain*u_xx", "f"}
    assert model.equations["u"].terms["f"] == pytest.approx(1.5, rel=0.02)
    np.testing.assert_allclose(
        model.coefficient("u_xx", BETWEEN[4:-4]), diffusivity(BETWEEN[4:-4]), rtol=0.05
    )


def test_the_true_wave_equation_forecasts_between_sensors_on_a_disk():
    truth = problems.wave(2, domain=problems.DISK, steps=60, nodes=900, seed=5)
    given = {"equations": truth.equations, "refine": False, "domain": truth.domain, "boundary": 0.0}
    model = rp.fit(truth.sensors(50), method="equation", nodes=700, **given)
    scores, naive = (
        problems.summary(problems.score(m, truth, history=3, sites=50))
        for m in (model, problems.Persistence())
    )
    assert scores["snr_sites"] > naive["snr_sites"] + 10
    assert scores["snr_domain"] > naive["snr_domain"] + 3
