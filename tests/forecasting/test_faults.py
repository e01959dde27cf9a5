import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib.data.layout import sensor_dataset, to_readings
from rbfpde_lib.forecasting.faults import cleaned

T, X = np.arange(80.0), np.linspace(0, np.pi, 12)
WAVE = np.cos(0.05 * T[:, None]) * np.sin(X).round(12) + np.sin(0.08 * T[:, None]) * np.sin(2 * X).round(12)


def dropped(u, domain=None):
    return np.isnan(cleaned(to_readings(sensor_dataset(T, X[:, None], {"u": u})), domain).values[..., 0])


@pytest.mark.parametrize("start", [0, 40])
def test_a_stuck_sensor_reads_the_same_and_misleads_no_other_place(start):
    u = WAVE.copy()
    u[start:, 5] = 0.7
    data = sensor_dataset(T, X[:, None], {"u": u}).isel(t=slice(70))
    with pytest.warns(UserWarning, match="1 of the sensors.*one value"):
        assert np.argwhere(dropped(u)).tolist() == [[frame, 5] for frame in range(start, 80)]
        model = rp.fit(data, method="linear", order=2)
        assert (model.forecast(data, 10)["u"][:, 5] == 0.7).all()
        np.testing.assert_allclose(model.forecast(data, 10, at=X)["u"], WAVE[70:], atol=0.1)


def test_a_spike_in_a_smooth_record_need_not_be_huge():
    u = WAVE.copy()
    u[[30, 79], [4, 8]] += 4, -5
    with pytest.warns(UserWarning, match="2 spikes"):
        assert np.argwhere(dropped(u)).tolist() == [[30, 4], [79, 8]]


def test_a_huge_spike_goes_even_with_no_reading_beside_it():
    u = np.where((T[:, None] + np.arange(12)) % 2, WAVE, np.nan)
    u[31, 4] = 500
    with pytest.warns(UserWarning, match="1 spikes"):
        assert np.argwhere(dropped(u) & np.isfinite(u)).tolist() == [[31, 4]]


@pytest.mark.filterwarnings("error")
def test_walls_rain_rounding_and_a_shock_are_no_faults():
    rng = np.random.default_rng(0)
    rain = rng.exponential(size=WAVE.shape) * (rng.random(WAVE.shape) < 0.05)
    for u in (WAVE, rain, WAVE.round(), WAVE + 5 * (T[:, None] == 79), rng.standard_t(5, WAVE.shape)):
        assert not dropped(u).any() and not dropped(u, rp.Box([(0, np.pi)])).any()
