import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib.discovery.posedness import Frozen
from rbfpde_lib.equations.stability import Diverged, directions, wave_rates
from rbfpde_lib.equations.system import System, by_field
from rbfpde_lib.problems.fields import grid_dataset

X = np.linspace(0, 1, 15)
HUMP = np.outer(np.sin(np.pi * X), np.sin(np.pi * X))[None]
START = grid_dataset({"t": np.zeros(1), "x": X, "y": X}, u=HUMP, v=HUMP)


@pytest.mark.parametrize(
    "equations",
    [
        ["u_t = u_xx + 3*u_xy + u_yy"],
        ["u_t = u_xx - 3*u_xy + u_yy"],
        ["u_t = u_xx + 30*u_xy + 100*u_yy"],  # decays along the axes and both diagonals
        ["u_tt = u_xx + 3*u_xy + u_yy"],
        ["u_t = v_x", "v_t = u_y"],
    ],
)
def test_growth_between_the_axes_is_ill_posed(equations):
    with pytest.raises(Diverged, match="ill-posed"):
        rp.solve(equations, START[["u", "v"][: len(equations)]], [0, 1], boundary=0)


def test_a_definite_mixed_diffusion_is_solved():
    def exact(t, points):
        return np.exp(-3.5 * t) * np.sin(points.sum(axis=-1))

    u = exact(0, np.stack(np.meshgrid(X, X, indexing="ij"), axis=-1))
    start = START[["u"]].copy(data={"u": u[None]})
    solution = rp.solve("u_t = u_xx + 1.5*u_xy + u_yy", start, [0, 0.2], boundary=exact)
    assert solution.u[-1].values == pytest.approx(np.exp(-0.7) * u, abs=1e-3)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_rates_follow_the_dispersion_relation(order):
    space = Frozen({"u": order}, "xy")
    system = System(by_field(f"u_{'t' * order} = u_xx + 3*u_xy - 2*u_y"), space)
    space.count, space.values = 1, dict.fromkeys(system.equations["u"].tokens, np.ones((1, 1)))
    slopes = system.slopes(0, np.empty(0))
    waves = 5 * directions(space, slopes)
    k, m = waves.T
    rates = wave_rates(space, slopes, waves)[:, 0]
    assert rates**order == pytest.approx(np.tile(-(k**2) - 3 * k * m - 2j * m, (order, 1)).T)
