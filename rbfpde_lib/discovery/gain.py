"""A smooth positive map that multiplies some terms, such as the square of a varying wave speed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.terms import Token
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.kernels import get_kernel

GAIN = Token("gain")


@dataclass(frozen=True)
class Gain:
    """``exp(sum of weights * Gaussian bumps)``. ``centres`` (n, d) come in a few sets, each of one width."""

    centres: Array
    widths: Array
    means: Array  # of each bump over the domain: taken off, so that the terms' coefficients keep the level
    weights: Array

    @classmethod
    def flat(cls, domain: Domain) -> "Gain":
        size, sets = domain.volume ** (1 / domain.dimension), []
        for width in size * np.array([0.5, 0.25, 0.125])[: 5 - domain.dimension]:
            sets.append((domain.nodes_at(width).points, width))
        widths = np.concatenate([np.full(len(points), width) for points, width in sets])
        raw = cls(np.vstack([points for points, _ in sets]), widths, 0 * widths, 0 * widths)
        return replace(raw, means=raw.basis(domain.nodes(1000).points).mean(axis=0))

    def basis(self, points: Array) -> Array:
        return get_kernel("gaussian")((points[:, None] - self.centres) / self.widths[:, None]) - self.means

    def __call__(self, t: float, points: Array) -> Array:
        if (key := points.tobytes()) not in self._known:
            self._known[key] = np.exp(self.basis(points) @ self.weights)
        return self._known[key]

    def precision(self, columns: Array, target: Array) -> Array:
        """The prior precision of each weight, one value a width, that makes this regression likeliest."""
        gram, overlap, sets = (
            columns.T @ columns,
            columns.T @ target,
            np.unique(self.widths, return_inverse=True)[1],
        )
        variance = np.full(sets.max() + 1, 0.01)
        for _ in range(30):
            covariance = np.linalg.inv(gram + np.diag(1 / variance[sets]))
            used = np.bincount(sets, 1 - covariance.diagonal() / variance[sets])
            variance = np.clip(np.bincount(sets, (covariance @ overlap) ** 2) / (used + 1e-9), 1e-8, 0.25)
        return 1 / variance[sets]

    @cached_property
    def _known(self) -> dict[bytes, Array]:
        return {}
