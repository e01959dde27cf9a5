import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.data.layout import all_readings, sensor_dataset
from rbfpde_lib.discovery.levels import Region
from rbfpde_lib.discovery.refinement import Law, Linearisation
from rbfpde_lib.discovery.sensors import _least_used
from rbfpde_lib.discovery.stretches import Scales, cut
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import by_field


def burgers(seed, t=None, sites=20):
    """u_t = 0.3 u_xx - u u_x, exactly, by the Cole-Hopf transform."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 2, 60) if t is None else t
    x = (np.arange(sites) + rng.uniform(0.2, 0.8, sites)) * 2 * np.pi / sites
    k, phase = np.array([1, 2, 3]), rng.uniform(0, 2 * np.pi, 3)
    size, angle = [0.5, 0.25, 0.1] * np.exp(-0.3 * k**2 * t[:, None, None]), k * x[:, None] + phase
    u = 0.6 * (size * k * np.sin(angle)).sum(axis=2) / (1 + (size * np.cos(angle)).sum(axis=2))
    return sensor_dataset(t, x[:, None], {"u": u})


def test_noise_is_measured_on_uneven_times():
    t = np.sort(np.random.default_rng(0).uniform(0, 2, 200))
    clean = burgers(0, t)
    noise = Scales.of(all_readings(problems.add_noise(clean, 0.05, 0))).noise
    assert noise == pytest.approx(0.05 * clean.u.std().item(), rel=0.1)


def test_adjoint_columns_are_the_gradient_of_the_trajectory():
    runs, ring = all_readings(burgers(0)), rp.Box([(0, 2 * np.pi)])
    scales, law = Scales.of(runs), Law(by_field("u_t = 0.3*u_xx - u*u_x"))
    levels = Region.of(runs, ring, "periodic", scales, None).levels(law.equations)
    library, stretch = {"u": list(law.equations["u"].coefficients)}, cut(runs[0], scales, {}, linear=False)[0]
    found = Linearisation.of(law, library, levels, [stretch])
    guess = law.estimator(levels).first_guess(stretch)
    start = law.estimator(levels).state(stretch, guess.background, guess.bumps())
    for column, step in zip(found.columns(0).T, 1e-4 * np.eye(2), strict=True):
        above, below = (
            law.at(library, law.vector(library) + s).estimator(levels).follow(stretch, start)[0]
            for s in (step, -step)
        )
        assert np.linalg.norm(column - (below - above) / 2e-4) < 0.03 * np.linalg.norm(column)


def test_layouts_may_differ_readings_may_be_missing_and_times_uneven():
    rng = np.random.default_rng(1)
    runs = [burgers(seed, np.sort(rng.uniform(0, 2, 70)), 18 + seed) for seed in range(3)]
    runs = [problems.add_noise(run, 0.01, rng).where(rng.random(run.u.shape) > 0.1) for run in runs]
    found = rp.discover(runs)
    assert found.reliable
    assert found.equations["u"].terms == pytest.approx({"u_xx": 0.3, "u*u_x": -1}, rel=0.03)


def test_the_answer_follows_the_units_and_ignores_the_origin_and_the_order_of_sites():
    data = problems.add_noise(burgers(4), 0.01, 0)
    other = 1e9 * data.isel(site=np.random.default_rng(0).permutation(20))
    other = other.assign_coords(x=1e-3 * other.x + 5, t=3600 * other.t + 1e6)
    plain, scaled = (rp.discover(each).equations["u"].terms for each in (data, other))
    expected = {"u_xx": plain["u_xx"] * 1e-6 / 3600, "u*u_x": plain["u*u_x"] * 1e-12 / 3600}
    assert scaled == pytest.approx(expected, rel=0.01, abs=0)


def test_a_measured_forcing_gets_its_coefficient():
    x, t = np.linspace(0, 6, 22), np.linspace(0, 3, 60)[:, None]
    u = np.sin(x) * np.cos(2 * t) + np.exp(-0.8 * t) * np.cos(2 * x) + np.cos(1.4 * x) * np.sin(t)
    push = np.sin(x) * (0.2 * np.cos(2 * t) - 2 * np.sin(2 * t)) + np.cos(1.4 * x) * (
        np.cos(t) + 0.392 * np.sin(t)
    )
    found = rp.discover(sensor_dataset(t[:, 0], x[:, None], {"u": u, "f": push / 3}), forcing="f")
    assert found.equations["u"].terms == pytest.approx({"u_xx": 0.2, "f": 3}, rel=0.03)


@pytest.mark.parametrize("smooth", [False, True], ids=["white", "smooth"])
def test_random_readings_are_not_reliable(smooth):
    rng, x, t = np.random.default_rng(0), np.linspace(0, 1, 16), np.linspace(0, 1, 80)
    u = rng.standard_normal((80, 16))
    if smooth:
        waves = rng.normal(0, 12, (2, 200))
        u = np.cos(waves[0] * t[:, None, None] + waves[1] * x[:, None] + rng.uniform(0, 7, 200)).sum(axis=2)
    assert not rp.discover(sensor_dataset(t, x[:, None], {"u": u})).reliable


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (burgers(0, sites=3), "at least 4 sensors"),
        (burgers(0).isel(t=slice(3)), "frames"),
        (0 * burgers(0), "constant"),
        (burgers(0).assign_coords(y=2 * burgers(0).x), "one line"),
    ],
)
def test_data_that_can_show_no_equation_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        rp.discover(data)


@pytest.mark.filterwarnings("error")
def test_a_candidate_whose_gradients_overflow_counts_as_diverged():
    (run,) = all_readings(burgers(0))
    scales, law = Scales.of([run]), Law(by_field("u_t = 0.3*u_xx + 900*u"))
    estimator = law.estimator(Region.of([run], rp.Box([(0, 7)]), 0.0, scales, None).levels(law.equations))
    with pytest.raises(Diverged, match="slightest"):
        estimator.assimilate(cut(run, scales, {}, linear=True)[0])


@pytest.mark.parametrize(("count", "first"), [(3, 0), (7, 2), (21, 16), (40, 20)])
def test_the_verdict_rests_on_five_stretches_however_few_are_left_out_of_the_fit(count, first):
    assert _least_used(list(range(count))) == list(range(first, min(first + 5, count)))


@pytest.mark.parametrize(("sites", "bins"), [(32, 8), (64, 6), (128, 6), (200, 5)])
def test_many_sensors_leave_a_wave_enough_bins(sites, bins):
    (run,) = all_readings(burgers(0, np.linspace(0, 2, 200), sites))
    assert cut(run, Scales.of([run]), {}, linear=True)[0].bins[-1] + 1 == bins
