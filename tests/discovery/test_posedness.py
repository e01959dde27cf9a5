import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.data.layout import to_grid
from rbfpde_lib.discovery.posedness import ill_posed
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.problems.fields import grid_dataset

T, X = np.linspace(0, 1, 60)[:, None], np.linspace(0, 2 * np.pi, 128, endpoint=False)
WAVE = np.sin(X - T)


def field(u):
    return grid_dataset({"t": T[:, 0], "x": X}, u=u)


def judge(equations, data):
    grid = to_grid(data)
    return ill_posed(equations, grid, SearchSpace.of(tuple(grid.fields), grid.chart.axes))


@pytest.mark.parametrize("method", ["weak", "epde"])
@pytest.mark.parametrize("diffusivity", [0.1, -0.1])
def test_backward_diffusion_is_found_and_not_reliable(method, diffusivity):
    u = sum(np.exp(-diffusivity * k**2 * T) * np.sin(k * X + k**2) / k for k in range(1, 5))
    found = rp.discover(field(u), method=method)
    assert found.equations["u"].terms == pytest.approx({"u_xx": diffusivity}, rel=0.02)
    assert found.reliable == (diffusivity > 0) and ("ill-posed" in found.reason) == (diffusivity < 0)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize(
    ("equation", "u", "expected"),
    [
        ("u_t = u*u_xx", WAVE, True),
        ("u_t = u*u_xx", 1.01 + WAVE, False),
        ("u_t = u*u_xx + u_x**2", np.maximum(WAVE - 0.7, 0), False),
        ("u_t = -u*u_x - u_xx - u_xxxx", WAVE, False),
        ("u_t = -u*u_x - u_xx - 1e-5*u_xxxx", WAVE, False),
        ("u_t = -6*u*u_x - u_xxx", WAVE, False),
        ("u_t = u_xxx + u*u_xx", WAVE, False),
        ("u_tt = u_xx - sin(u)", WAVE, False),
        ("u_tt = -u_xx", WAVE, True),
        ("u_tt = 10*u_x", WAVE, True),
        ("u_t = 50*u", WAVE, False),
        ("u_t = 1", WAVE, False),
        ("u_xx = -u", WAVE, False),
        ("u*u_t = -u_xx", WAVE, False),
    ],
)
def test_verdicts(equation, u, expected, level):
    assert judge({"u": rp.Equation.parse(equation)}, problems.add_noise(field(u), level, 0)) == expected


@pytest.mark.parametrize("seed", range(6))
def test_random_equations_pass(seed):
    case = problems.random_pde(seed)
    assert not any(judge(case.equations, problems.add_noise(case.data, level, 0)) for level in (0, 1))
