import numpy as np
import pytest

from rbfpde_lib import problems
from rbfpde_lib.discovery.derivatives import derivative


def imbalance(case):
    """The worst relative residual of the true equations, by high-order finite differences."""
    inner = dict.fromkeys(case.data.dims, slice(4, -4))

    def column(term):
        return np.prod(
            [derivative(case.data, str(token), degree=8).isel(inner).values for token in term], axis=0
        )

    return max(
        np.linalg.norm(column(e.target) - sum(c * column(term) for term, c in e.coefficients.items()))
        / np.linalg.norm(column(e.target))
        for e in case.equations.values()
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: problems.wave_2d(51),
        lambda: problems.burgers_fisher_2d(48, frames=41),
        lambda: problems.burgers_2d(frames=41),
        lambda: problems.burgers_2d(frames=41, coupled=False),
        problems.poisson_2d,
    ],
)
def test_fields_obey_their_equations(make):
    assert imbalance(make()) < 2e-3


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("fields", [1, 2])
def test_random_solutions_obey_their_equations(dimension, order, fields):
    case = problems.random_pde(
        dimension + 2 * order + 4 * fields, dimension=dimension, order=order, fields=fields
    )
    assert case.data.u.ndim == dimension + 1
    assert [e.lhs for e in case.equations.values()] == [f"{name}_{'t' * order}" for name in "uv"[:fields]]
    assert imbalance(case) < 2e-3


def test_a_seed_fixes_a_random_pde_and_seeds_differ():
    cases = [problems.random_pde(seed, dimension=1, fields=1) for seed in [0, *range(10)]]
    assert cases[0].data.equals(cases[1].data)
    assert len({case.equations["u"].structure for case in cases}) >= 8


def test_only_the_smooth_field_is_smooth():
    white, smooth = problems.white_noise().data.u, problems.smooth_random().data.u
    assert float(white.diff("x").std()) == pytest.approx(2**0.5, rel=0.02)
    assert smooth.diff("x").std() < 0.2 * smooth.std()
