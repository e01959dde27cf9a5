import numpy as np

from rbfpde_lib.discovery.gaps import boxes, fill, outliers, without_dead

AXES = [np.linspace(0, 1, 60), np.linspace(0, 1, 90) ** 1.2]
FIELD = 2 * np.sin(5 * AXES[0][:, None] + 1) * np.cos(9 * AXES[1])


def test_boxes_avoid_land_and_each_other_but_not_small_gaps():
    land = np.hypot(AXES[0][:, None] - 0.5, AXES[1] - 0.5) < 0.15
    specks = np.random.default_rng(0).random(land.shape) < 0.1
    cover = np.zeros(land.shape)
    for box in boxes(land | specks):
        cover[box] += 1
    assert cover.max() == 1
    assert cover[land].mean() < 0.05  # the very rim of a round island is filled
    assert cover[~land].mean() > 0.75
    assert boxes(specks) == [(slice(0, 60), slice(0, 90))]


def test_outliers_are_the_spikes():
    rng = np.random.default_rng(0)
    noisy, spikes = FIELD + 0.1 * rng.standard_normal(FIELD.shape), rng.random(FIELD.shape) < 0.005
    assert not outliers(FIELD, AXES).any()
    assert not outliers(noisy, AXES).any()
    found = outliers(noisy + 5 * spikes, AXES)
    assert found[spikes].all()
    assert found.sum() < 1.3 * spikes.sum()


def test_a_stuck_pixel_is_dead_and_a_node_is_not():
    standing = np.sin(9 * AXES[0][:, None]) * np.sin(0.2 * (np.arange(90) - 30))
    assert without_dead(standing) is standing
    standing[:, 50] = 0
    assert np.flatnonzero(np.isnan(without_dead(standing)).any(axis=0)).tolist() == [50]


def test_fill_restores_a_smooth_field():
    holed = np.where(np.random.default_rng(0).random(FIELD.shape) < 0.3, np.nan, FIELD)
    assert np.std(fill(holed, AXES) - FIELD) < 1e-3


def test_a_lone_hole_in_a_large_field_gets_its_neighbours_mean():
    x = np.linspace(0, 1, 300)
    field = np.sin(3 * x[:, None] + x)
    holed = field.copy()
    holed[100, 200] = np.nan
    assert np.abs(fill(holed, [x, x]) - field).max() < 1e-4 and np.isnan(holed).sum() == 1
