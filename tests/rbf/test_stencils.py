import numpy as np
import pytest
from scipy.stats import qmc

from rbfpde_lib.rbf.polynomials import monomials
from rbfpde_lib.rbf.stencils import derivative_weights


def lattice(*counts, endpoint=True):
    axes = [np.linspace(0, 1, count, endpoint=endpoint) for count in counts]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(counts))


def test_monomials_and_their_derivatives():
    point = np.array([2.0, 3.0])
    assert monomials(point, 2).tolist() == [1, 2, 3, 4, 6, 9]
    assert monomials(point, 3, (0, 0)).tolist() == [0, 0, 0, 2, 0, 0, 12, 6, 0, 0]
    assert monomials(point, 3, (0, 1)).tolist() == [0, 0, 0, 0, 1, 0, 0, 4, 6, 0]


def test_three_nodes_give_the_classical_differences():
    first, second = derivative_weights([[0.0]], [[-0.1], [0.0], [0.1]], [(0,), (0, 0)])
    np.testing.assert_allclose(first.toarray(), [[-5, 0, 5]], atol=1e-9)
    np.testing.assert_allclose(second.toarray(), [[100, -200, 100]])


@pytest.mark.parametrize("derivative, degree", [((), 3), ((0,), 3), ((0, 1), 4), ((0, 0, 1, 1), 6)])
def test_convergence_rate_on_scattered_nodes(derivative, degree):
    wave, errors = np.array([3j, 2j]), []
    targets = np.random.default_rng(0).uniform(0.2, 0.8, (200, 2))
    for count in (800, 3200):
        nodes = qmc.Halton(2, seed=0).random(count)
        (weights,) = derivative_weights(targets, nodes, [derivative], degree=degree)
        exact = wave[list(derivative)].prod() * np.exp(targets @ wave)
        errors.append(np.linalg.norm(weights @ np.exp(nodes @ wave) - exact))
    assert np.log2(errors[0] / errors[1]) > degree + 1 - len(derivative) - 0.4


@pytest.mark.parametrize("counts, degree", [((25, 25), 6), ((60, 12), 4), ((9, 9, 9), 4), ((30,), 8)])
def test_stencils_at_flat_walls_stay_exact_on_polynomials(counts, degree):
    nodes = lattice(*counts)
    derivatives = [(axis, axis) for axis in range(len(counts))]
    matrices = derivative_weights(nodes, nodes, derivatives, degree=degree)
    for derivative, weights in zip(derivatives, matrices, strict=True):
        exact = monomials(nodes, degree, derivative)
        np.testing.assert_allclose(weights @ monomials(nodes, degree), exact, atol=1e-6)


@pytest.mark.parametrize("counts", [(40,), (24, 24)])
def test_periodic_odd_derivatives_are_antisymmetric_and_accurate(counts):
    nodes = lattice(*counts, endpoint=False) - 0.3
    first, third = derivative_weights(nodes, nodes, [(0,), (0, 0, 0)], period=1.0)
    assert abs(third + third.T).max() < 1e-7 * abs(third).max()
    phase = 2 * np.pi * nodes[:, 0]
    np.testing.assert_allclose(first @ np.sin(phase), 2 * np.pi * np.cos(phase), atol=1e-4)


def test_one_axis_can_wrap_alone():
    nodes = lattice(30, 30, endpoint=False)
    (weights,) = derivative_weights(nodes, nodes, [(0, 1)], period=[1, 0])
    x, y = nodes.T
    exact = 2 * np.pi * np.cos(2 * np.pi * x)
    np.testing.assert_allclose(weights @ (np.sin(2 * np.pi * x) * y), exact, atol=0.05)


def test_repeated_and_collinear_nodes_are_refused():
    nodes = lattice(20)
    with pytest.raises(ValueError, match="at one place"):
        derivative_weights(nodes, nodes, [(0,)], period=1.0)
    with pytest.raises(ValueError, match="too few lines"):
        derivative_weights(nodes * [1, 2], nodes * [1, 2], [(0,)])
