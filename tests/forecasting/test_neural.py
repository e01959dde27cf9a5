"""The neural method on fields with exact solutions, at a small share of its schedule."""

import numpy as np
import pytest
import torch

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.data.layout import sensor_dataset
from rbfpde_lib.forecasting.model import Unsuitable
from rbfpde_lib.forecasting.networks.training import train

LINE, T, K = rp.Box([(0, 1)]), 0.01 * np.arange(40), np.pi * np.arange(1, 4)
QUICK = {"method": "neural", "effort": 0.01}
KNOWN = {"domain": LINE, "boundary": 0.0}


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RBFPDE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def heat(t):
    return np.exp(-0.1 * K**2 * t)


def run(seed, law=heat, *, x=None, t=T, mode=np.sin):
    """Three modes with random sizes, at 12 to 14 sensors whose places vary with the seed."""
    rng, count = np.random.default_rng(seed), 12 + seed % 3
    sizes = rng.normal(size=3)
    x = (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count if x is None else x
    return sensor_dataset(t, x[:, None], {"u": sizes * law(t[:, None]) @ mode(np.outer(K, x))})


def error(model, seed=100, law=heat, *, mode=np.sin, **options):
    """The relative error between the sensors, over a whole new run."""
    x, start = np.linspace(0.02, 0.98, 30), model.order
    ahead = model.forecast(run(seed, law, mode=mode).isel(t=slice(start)), len(T) - start, at=x, **options)
    truth = run(seed, law, x=x, mode=mode).u.values[start:]
    return np.linalg.norm(ahead.u.values - truth) / np.linalg.norm(truth)


@pytest.fixture(scope="module")
def model(cache):
    runs = [run(seed) for seed in range(10)]
    runs[0].u.values[5:9, 2] = runs[1].u.values[:, 4] = runs[2].u.values[7] = np.nan
    return rp.fit(runs, **QUICK, **KNOWN)


def test_learns_diffusion_from_layouts_with_gaps(model):
    assert model.order == 1
    assert error(model) < 0.03


def test_the_learned_operator_has_the_true_spectrum(model):
    linear = model.linearise(np.linspace(0.1, 0.9, 12)[:, None])
    rates = np.sort(np.linalg.eigvals(linear.operator[:-2, :-2]).real)[::-1]
    assert rates[:3] == pytest.approx(-0.1 * K**2, rel=0.1)
    assert np.abs(np.linalg.eigvals(linear.H)).max() == pytest.approx(1 + linear.dt * rates[0])


def test_runs_with_another_boundary_condition_and_domain(model):
    assert error(model, mode=np.cos, boundary=rp.Neumann()) < 0.1
    x = np.linspace(0.05, 1.95, 24)
    truth = run(100, x=x) + 0.3 * x
    ahead = model.forecast(
        truth.isel(t=[0]), 39, domain=rp.Box([(0, 2)]), boundary=lambda t, p: 0.3 * p[:, 0]
    )
    assert np.abs(ahead.u[-1] - truth.u[-1]).max() < 0.1 * np.abs(truth.u[0] - truth.u[-1]).max()


def test_an_empty_last_frame_and_the_order_of_sites_change_nothing(model):
    history = run(100).isel(t=slice(4)).copy(deep=True)
    expected = model.forecast(history.isel(t=slice(3)), 6).u.values[1:]
    history.u.values[-1] = np.nan
    assert model.forecast(history.isel(site=slice(None, None, -1)), 5).u.values[:, ::-1] == pytest.approx(
        expected
    )


def test_survives_saving(model, tmp_path):
    model.save(tmp_path / "model")
    assert rp.load(tmp_path / "model").forecast(run(100), 5).identical(model.forecast(run(100), 5))


def test_waves_let_go_from_rest_are_of_second_order():
    truth = problems.wave(8)
    assert rp.fit(truth.sensors(64), **QUICK, domain=truth.domain, boundary=0.0).order == 2


def test_finds_second_order_in_any_units():
    def swing(t):
        return np.cos(K * t + 1)

    def restated(data):
        return (1e-9 * data).assign_coords(t=3600 * data.t, x=1e4 * data.x + 5e6)

    domain = rp.Box([(5e6, 5e6 + 1e4)])
    model = rp.fit([restated(run(seed, swing)) for seed in range(10)], **QUICK, domain=domain, boundary=0.0)
    truth = restated(run(100, swing))
    ahead = model.forecast(truth.isel(t=slice(2)), 38)
    assert model.order == 2
    assert np.linalg.norm(ahead.u.values - truth.u.values[2:]) < 0.1 * np.linalg.norm(truth.u.values[2:])
    with pytest.raises(ValueError, match="longer history"):
        model.forecast(truth.isel(t=[0]), 5)


@pytest.mark.parametrize("known", [{}, {"domain": LINE, "boundary": "periodic"}])
def test_one_long_run_of_a_travelling_wave(known):
    t, x = 0.01 * np.arange(200), (np.arange(16) + 0.5) / 16
    data = sensor_dataset(t, x[:, None], {"u": 280 + np.sin(2 * np.pi * (x - t[:, None]))})
    past, truth = data.isel(t=slice(190)), data.u.values[190:]
    ahead = rp.fit(past, **QUICK, **known).forecast(past, 10)
    assert np.std(ahead.u.values - truth) < 0.3 * np.std(past.u.values[-1] - truth)


def test_logistic_growth_in_ten_dimensions():
    def growing(seed):
        rng = np.random.default_rng(seed)
        sites = rng.uniform(size=(24, 10))
        start = 0.4 + 0.3 * np.sin(sites @ rng.normal(size=10))
        return sensor_dataset(T, sites, {"u": 1 / (1 + (1 / start - 1) * np.exp(-4 * T[:, None]))})

    model, truth = rp.fit([growing(seed) for seed in range(10)], **QUICK), growing(100)
    assert model.forecast(truth.isel(t=[0]), 39).u.values == pytest.approx(truth.u.values[1:], abs=0.02)


@pytest.mark.parametrize(("preset", "weights"), [("paper", 2864 + 12545), ("paper-linear", 2369)])
def test_the_papers_networks_have_its_sizes_and_learn(preset, weights, tmp_path):
    runs = [run(seed) for seed in range(6)]
    model = rp.fit(runs, method="neural", preset=preset, effort=0.2, order=1, **KNOWN)
    assert sum(parameter.numel() for parameter in model.network.parameters()) == weights + 1  # and the shape
    losses = [loss for _, loss in model.validation]
    assert min(losses) < 0.8 * losses[0]
    model.save(tmp_path / "model")
    assert rp.load(tmp_path / "model").forecast(run(100), 5).identical(model.forecast(run(100), 5))
    assert not model.linearise(run(100).x.values[:, None]).H[-2:].any()


@pytest.mark.parametrize(
    ("data", "options", "kind", "message"),
    [
        (run(0).isel(site=[0, 1]), {}, Unsuitable, "4 sensors"),
        (run(0).isel(t=slice(6)), {}, Unsuitable, "20 frames"),
        (run(0), {"boundary": 0.0}, Unsuitable, "domain="),
        (run(0), {"preset": "papers"}, ValueError, "preset is"),
        (run(0), {"effort": 0}, ValueError, "positive"),
        (run(0), {"epochs": 3}, ValueError, "no option epochs"),
    ],
)
def test_refusals(data, options, kind, message):
    with pytest.raises(kind, match=message):
        rp.fit(data, method="neural", **options)


def descent(checkpoint, *, fail_at=None, target=1.0):
    """Trains a weight towards 1, validated against ``target``. Gives it, the steps taken and the checks."""
    network, steps = torch.nn.Linear(1, 1, bias=False), []
    torch.nn.init.zeros_(network.weight)

    def descend(step, rng):
        if step == fail_at:
            raise KeyboardInterrupt
        steps.append(step)
        (network.weight - rng.normal(1, 0.1)).square().sum().backward()

    def validate():
        return abs(network.weight.item() - target)

    checks = train(network, descend, np.full(200, 0.005), 0, validate=validate, checkpoint=checkpoint)
    return network.weight.item(), steps, checks


def test_an_interrupted_training_ends_as_an_unbroken_one(tmp_path):
    weight, _, checks = descent(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        descent(tmp_path / "b", fail_at=125)
    assert descent(tmp_path / "b") == (weight, list(range(120, 200)), checks)
    assert not list(tmp_path.iterdir())


def test_stops_early_with_the_weights_that_validated_best():
    weight, steps, _ = descent(None, target=0.2)
    assert weight == pytest.approx(0.2, abs=0.03)
    assert len(steps) == 120
