import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib.equations import marching
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.stepping import march
from rbfpde_lib.equations.system import System

RING = rp.Box([(0, 2 * np.pi)]).nodes(64, periodic=True)
X = RING.points[:, 0]


def final(system, state, t, longest, **options):
    return np.concatenate(
        list(marching.march_quickly(system, state, t, longest, np.ones(len(state)), **options))
    )


@pytest.mark.parametrize(("viscosity", "order"), [(1e-3, 4), (1.0, 3)], ids=["explicit", "implicit"])
def test_steps_converge_at_their_order(viscosity, order):
    system, t = System.on(f"u_t = {viscosity}*u_xx - u*u_x", RING, "periodic"), np.array([0, 0.8])
    start = 0.5 * np.sin(X)
    *_, exact = march(system, start, t, tolerance=1e-11)
    errors = [np.abs(final(system, start[:, None], t, dt)[-1, :, 0] - exact).max() for dt in (0.1, 0.05)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.4)


def test_members_run_with_their_own_coefficients_and_come_at_every_time():
    system, t = System.on("u_t = 0.2*u_xx", RING, "periodic"), np.linspace(0, 3, 77)
    states = final(system, np.sin(X)[:, None] * [1, 1], t, 0.03, weights=np.array([[0.2, 0.1]]))
    np.testing.assert_allclose(states, np.sin(X)[:, None] * np.exp(-t[:, None, None] * [0.2, 0.1]), atol=1e-6)


def test_a_blow_up_is_reported_at_its_time():
    with pytest.raises(Diverged, match=r"near t = 0\.99"):
        final(System.on("u_t = u**2", RING, "periodic"), np.ones((64, 1)), np.array([0, 2.0]), 0.05)


def test_the_jacobian_is_the_derivative_of_the_rate():
    equations = ["u_tt = u*v_xx + sin(u) - x*u_t", "v_t = u_x**2*v + v_yy"]
    system = System.on(equations, rp.Disk().nodes(120), {"u": 1.0, "v": rp.Robin(1, 2, 3)})
    state, change = np.random.default_rng(0).standard_normal((2, system.space.size))
    above, below = (system.rate(0, (state + step * change)[:, None])[:, 0] for step in (1e-6, -1e-6))
    np.testing.assert_allclose(
        system.jacobian(0, state) @ change, (above - below) / 2e-6, rtol=1e-5, atol=1e-5
    )


def test_steps_grow_on_a_smooth_decay_and_keep_its_accuracy():
    system, t = System.on("u_t = 0.2*u_xx", RING, "periodic"), np.linspace(0, 3, 7)
    steps = list(marching._steps(system, np.sin(X)[:, None], t, 0.01, np.ones(64), None))
    assert len(steps) < 100 and steps[-1][0] == pytest.approx(3)
    np.testing.assert_allclose(steps[-1][1][:, 0], np.sin(X) * np.exp(-0.6), atol=1e-6)


@pytest.mark.parametrize("centre", [2.03, 2.07, 2.11, 2.15])
def test_a_short_pulse_after_a_long_calm_is_not_stepped_over(centre):
    def pulse(t, points):
        return np.full(
            len(points), (abs(t - centre) < 0.04) * np.cos(np.pi * (t - centre) / 0.08) ** 2 / 0.04
        )

    system = System.on("u_t = 0.01*u_xx + f", RING, "periodic", forcing={"f": pulse})
    assert final(system, np.zeros((64, 1)), np.linspace(0, 4, 101), 0.04)[-1] == pytest.approx(1, abs=0.05)
