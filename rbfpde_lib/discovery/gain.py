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

    def precision(self, columns: Array, target: Array, groups: np.ndarray) -> Array:
        """The prior precision of each weight under which a fit best predicts left-out groups of rows.

        The likelihood would choose a rougher map, since it takes the solver's error in one run for evidence.
        """
        parts = [(columns[groups == group], target[groups == group]) for group in np.unique(groups)]
        gram, overlap, relative = columns.T @ columns, columns.T @ target, self.widths / self.widths.max()
        priors = [size * relative**-power for size in (3.0, 30.0, 300.0, 3000.0) for power in (2, 5, 8, 14)]
        losses = np.zeros(len(priors))
        for rows, values in parts:
            others, pull = gram - rows.T @ rows, overlap - rows.T @ values
            for k, prior in enumerate(priors):
                weights = np.linalg.solve(others + np.diag(prior), pull)
                losses[k] += np.log(np.sum((values - rows @ weights) ** 2))
        return priors[np.argmin(losses)]

    @cached_property
    def _known(self) -> dict[bytes, Array]:
        return {}
