import numpy as np
import pytest

from rbfpde_lib.data.checks import missing_codes
from rbfpde_lib.data.layout import all_readings, as_sensors, sensor_dataset, to_grid, to_readings

RNG = np.random.default_rng(0)
DATA = sensor_dataset(np.arange(6.0), RNG.random((4, 2)), {"u": RNG.random((6, 4))})
DATES = np.arange(6).astype("datetime64[D]")


def test_axes_are_matched_by_name_and_times_sorted():
    run = to_readings(DATA.transpose().isel(t=[3, 1, 0, 2, 5, 4]).astype("float32"))
    np.testing.assert_allclose(run.values[..., 0], DATA["u"], rtol=1e-6)


def test_a_grid_counts_as_sensors():
    grid = DATA.drop_vars(["u", "x", "y"]).assign_coords(x=[0.0, 1, 2], y=[5.0, 4])
    grid["u"] = grid["y"] * 10 + grid["x"] + 0 * grid["t"]
    for run in (to_readings(grid), to_readings(as_sensors(grid))):
        np.testing.assert_array_equal(run.values[0, :, 0], run.points @ [1, 10])
    with pytest.raises(ValueError, match="x repeats"):
        to_grid(grid.isel(x=[0, 1, 1]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.where(DATA["t"] != 2, np.inf), "infinities"),
        (DATA.where(DATA["t"] != 2, -9999), "-9999"),
        (DATA * np.nan, "no readings"),
        (DATA.isel(t=[0, 1, 1]), "t repeats"),
        (DATA.isel(site=[0, 1, 0]), "'0' and '2' are at the same place"),
        (DATA.assign_coords(x=DATA["x"].where(DATA["site"] > 0)), "no finite position"),
        (DATA.drop_vars(["x", "y"]), "no positions"),
        (DATA.rename(t="time"), "rename"),
        (DATA.rename_dims(site="station"), "rename"),
        (DATA.isel(t=0), "one frame"),
        (DATA.expand_dims("depth"), "depth"),
        (DATA.astype(complex), "real numbers"),
        ([DATA, DATA.rename(u="v")], "no variable 'u'"),
        ([DATA, DATA.drop_vars("y")], "Expected the positions"),
        ([DATA, DATA.assign_coords(t=DATES)], "must hold numbers"),
        ([DATA.assign_coords(t=DATES), DATA], "must hold dates"),
    ],
)
def test_a_wrong_dataset_is_a_clear_error(data, message):
    with pytest.raises(ValueError, match=message):
        all_readings(data)


def test_a_code_among_its_neighbours_is_a_reading():
    assert missing_codes(np.arange(-999.0, 500)) == []
    assert missing_codes(np.array([1, 2, -999, -9999, np.nan])) == [-9999, -999]
