"""The functions of one axis that the weak form is built from. On a grid, each acts as one small matrix."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.linalg import eigh, null_space
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.special import roots_legendre

from rbfpde_lib.data.layout import Array

DEGREE = 7


def along(array: Array, matrices: Iterable[Array]) -> Array:
    """Apply one matrix to each axis. Each product moves its axis to the back, so nothing is copied."""
    for matrix in matrices:
        array = (array.reshape(len(array), -1).T @ matrix.T).reshape(*array.shape[1:], -1)
    return array


def outer(vectors: Iterable[Array]) -> Array:
    result = np.ones(())
    for vector in vectors:
        result = np.multiply.outer(result, vector)
    return result


def blur(points: Array, at: Array, width: float) -> Array:
    """The matrix of Gaussian-weighted means of values at ``points``, around each of ``at``."""
    exponent = 0.5 * ((at[:, None] - points) / width) ** 2
    weights = np.exp(-np.minimum(exponent - exponent.min(axis=1, keepdims=True), 50))
    return weights / weights.sum(axis=1, keepdims=True)


def effective_ranks(points: Array) -> Array:
    """A count of the points so far. Those crowded beside a gap count for less: they don't resolve it."""
    steps = np.diff(points)
    return np.append(0, np.cumsum(steps / maximum_filter1d(steps, 5)))


class Splines:
    """``count`` splines for a field sampled at ``points``: orthonormal there, and the smoothest first.

    They act like a Fourier basis that needs neither periodic data nor even spacing.
    """

    def __init__(self, points: Array, count: int) -> None:
        degree = min(DEGREE, count - 1)
        ranks = effective_ranks(points)
        places = np.linspace(0, ranks[-1], count)
        inner = np.convolve(places[1:-1], np.ones(degree) / degree, "valid")[: count - degree - 1]
        if 3 * count < ranks[-1]:  # enough points to hold down the ends, so the knots can be even
            inner = np.linspace(0, ranks[-1], count - degree + 1)[1:-1]
        knots = np.interp(np.pad(inner, degree + 1, constant_values=(0, ranks[-1])), ranks, points)
        design = BSpline.design_matrix(points, knots, degree)
        # Weights that follow every jitter of the spacing would let a lone point's noise through.
        self.cells = gaussian_filter1d(np.gradient(points), 1 + len(points) / count)
        mass = (design.T @ design.multiply(self.cells[:, None])).toarray()
        bend = np.diff(np.eye(count), 2, axis=0)
        # The small slope term tells the constant from the straight line, whichever way the axis runs.
        slope = np.diff(np.eye(count), axis=0) / count
        modes = eigh(bend.T @ bend + slope.T @ slope, mass)[1]
        self._plain, self._modes = BSpline(knots, np.eye(count), degree), modes
        self.synthesis = design @ modes
        self.analysis = self.synthesis.T * self.cells

    def at(self, nodes: Array, order: int) -> Array:
        """``(nodes, count)`` values of the ``order``-th derivatives."""
        return self._plain(nodes, nu=order) @ self._modes


class Windows:
    """Test functions on one axis, with a Gauss rule of ``size`` nodes to integrate against them.

    They span the vibration modes ``band`` of a beam whose ends are clamped to the given ``order``, so that
    many integrations by parts leave no boundary terms. They are orthonormal, and sorted by position.
    """

    def __init__(self, length: float, band: range, order: int, size: int) -> None:
        nodes, weights, derivatives = _gauss(size, order)
        self.nodes, self.weights = length * nodes, length * weights
        self.derivatives = [matrix / length**k for k, matrix in enumerate(derivatives)]
        self.values = [values / length ** (k + 0.5) for k, values in enumerate(_beam(band, order, size))]
        self.integrals = [values * self.weights for values in self.values]
        self._pairs: dict[tuple[int, int], Array] = {}

    def pairs(self, a: int, b: int) -> Array:
        """``(nodes, band**2)``: the a-th derivative of each function times the b-th of each, weighted."""
        if (a, b) not in self._pairs:
            products = self.integrals[a].T[:, :, None] * self.values[b].T[:, None, :]
            self._pairs[a, b] = products.reshape(len(self.nodes), -1)
        return self._pairs[a, b]


@lru_cache(maxsize=16)
def _gauss(size: int, order: int) -> tuple[Array, Array, list[Array]]:
    """Nodes and weights on (0, 1), and the matrices that differentiate values there."""
    nodes, weights = roots_legendre(size)
    spline = make_interp_spline((nodes + 1) / 2, np.eye(size), k=DEGREE)
    return (nodes + 1) / 2, weights / 2, [spline((nodes + 1) / 2, nu=k) for k in range(order + 1)]


def _beam(band: range, order: int, size: int) -> list[Array]:
    """``(band, size)`` values of the test functions on (0, 1), and of their derivatives up to ``order``."""
    nodes, weights, _ = _gauss(size, order)
    # Every other derivative of a sine or cosine vanishes at the ends by itself.
    odd = order % 2
    waves = np.pi * np.arange(odd, band.stop + order + odd)
    heights = np.where(waves > 0, np.sqrt(2), 1)
    ends = [(waves / waves[-1]) ** k * np.cos(waves * end) for k in range(odd, order, 2) for end in (0, 1)]
    free = null_space(np.array(ends) * heights) if ends else np.eye(len(waves))
    free = heights[:, None] * free
    modes = free @ np.linalg.svd(waves[:, None] ** max(order, 1) * free, full_matrices=False)[2][::-1][band].T
    phase = waves[:, None] * nodes
    values = [
        modes.T @ (waves[:, None] ** k * np.cos(phase + (k - odd) * np.pi / 2)) for k in range(order + 1)
    ]
    placed = np.linalg.eigh(values[0] * (weights * nodes) @ values[0].T)[1]
    return [placed.T @ matrix for matrix in values]
