import numpy as np
import pytest
from scipy.spatial.distance import pdist

from rbfpde_lib import problems
from rbfpde_lib.data.layout import to_readings

HEAT = problems.heat(6, dimension=2, diffusivity=0.01, steps=30)


@pytest.mark.parametrize("place", [problems.random_sites, problems.kmeans_sites])
@pytest.mark.parametrize("domain", [problems.SQUARE, problems.ANNULUS])
def test_sites_are_inside_and_apart(place, domain):
    sites = place(domain, 64, np.random.default_rng(0))
    assert sites.shape == (64, 2)
    assert domain.contains(sites).all()
    share = 0.72 if place is problems.random_sites else 0.5
    assert pdist(sites).min() >= share * np.sqrt(domain.volume / 64)


def test_sites_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="smaller distance"):
        problems.random_sites(problems.SQUARE, 10, np.random.default_rng(0), distance=1.5)


def test_each_sequence_has_its_own_layout_and_the_stated_noise():
    clean, noisy = HEAT.sensors(), HEAT.sensors(noise=0.1)
    assert not np.allclose(clean[0].x, clean[1].x)
    assert HEAT[2:].sensors()[0].identical(clean[2])
    u, readings = (np.stack([run.u for run in runs]) for runs in (clean, noisy))
    assert (readings - u).std() / u.std() == pytest.approx(0.1, rel=0.03)


def test_a_grid_holds_the_same_values_as_points():
    assert HEAT.grid(1, 5).u.values[:, 0, 3] == pytest.approx(HEAT.values(1, [[-0.2, 0.1]]).ravel())


def test_score_of_a_forecast_that_is_a_tenth_too_large():
    class Loud:
        order = 2

        def forecast(self, history, steps, *, at, domain, boundary):
            truth = HEAT.at(0, at).isel(t=slice(history.sizes["t"], None))
            return truth.assign(
                u=1.1 * truth.u, u_std=truth.u * np.where(np.arange(len(at)) < 16, 0.062, 0.06)
            )

    scores = problems.score(Loud(), HEAT[:1])
    assert scores.step.values.tolist() == list(range(2, 31))
    expected = {"snr_sites": 20, "snr_domain": 20, "coverage_sites": 0.25, "coverage_domain": 0}
    assert problems.summary(scores) == pytest.approx(expected)


def test_persistence_holds_the_readings():
    run = HEAT.sensors(noise=0.1)[0].isel(t=slice(3))
    ahead = problems.Persistence().forecast(run, 2, at=to_readings(run).points)
    assert (ahead.u.values == run.u.values[-1]).all()
    assert np.isnan(problems.summary(problems.score(problems.Persistence(), HEAT[:1]))["coverage_sites"])


def test_a_fit_is_kept_for_the_same_data_and_options_only(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path))
    run = HEAT.sensors(8)[0]
    first, again, other, louder = (
        problems.cached_fit(data, method="linear", order=order)
        for data, order in [(run, 1), (run, 1), (run, 2), (2 * run, 1)]
    )
    assert again[1] == first[1] != louder[1]
    assert other[0].order == 2
