"""What a field may look like before it is measured, and how much of each look the readings ask for.

The prior is a sum of Gaussian processes, one for each length scale and each manner of meeting the boundary.
Each is written as random weights on a lattice of Gaussian bumps, so one draw can be laid on any nodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.domains import Domain, Nodes
from rbfpde_lib.rbf.kernels import get_kernel

SCALE_RATIO = 1.6


def length_scales(domain: Domain, shortest: float) -> Array:
    longest = 0.6 * np.ptp(domain.bounds, axis=1).max()
    return shortest * SCALE_RATIO ** np.arange(max(np.log(longest / shortest) / np.log(SCALE_RATIO) + 1, 2))


class Prior:
    """The prior on some nodes. Each part has covariance ``F F^T``, F being its bumps under a mask."""

    def __init__(self, domain: Domain, nodes: Nodes, scales: Array, *, edge_known: bool) -> None:
        self.domain, self.nodes = domain, nodes
        self.bumps = [self._bumps(scale) for scale in scales]
        depth, inside = (
            np.maximum(domain.depth(nodes.points), 0),
            np.arange(len(nodes.points)) < len(nodes.interior),
        )
        self.masked: list[tuple[int, Any]] = [(k, np.ones(len(depth))) for k in range(len(scales))]
        for k in range(min(2, len(scales) - 1), len(scales)) if nodes.period is None else ():
            masks = [np.tanh(2 * depth / scales[k])] if edge_known else [1.0 * inside, 1.0 * ~inside]
            self.masked += [(k, mask) for mask in masks]

    def parts(self, sensors: Array, gap: float, activity: Array) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each part's ``(nodes, bumps)`` matrix and its mask, given how active the field is at each sensor.

        The short scales come a second time, confined to where the readings are active: a pulse is likelier
        near the sensors that see something than among those that see nothing.
        """
        near = get_kernel("gaussian").matrix(self.nodes.points, sensors, 1.5 / gap) + 1e-30
        local = np.sqrt(near @ activity**2 / near.sum(axis=1))
        masked = [*self.masked, *((k, local) for k in range(min(4, len(self.bumps))))]
        return [(self.bumps[k], mask.astype(np.float32)[:, None]) for k, mask in masked]

    def _bumps(self, scale: float) -> np.ndarray:
        points, period = self.nodes.points, self.nodes.period
        margin, bumps, lines = (
            (1.2 * scale if period is None else 0.0),
            np.ones((len(points), 1), np.float32),
            [],
        )
        for axis, (low, high) in enumerate(self.domain.bounds + [-margin, margin]):  # a product over the axes
            count = int(np.ceil((high - low) / (0.7 * scale)))
            lines.append(low + (high - low) * (np.arange(count) + 0.5) / count)
            images = [0.0] if period is None else period[axis] * np.arange(-3, 4)
            along = sum(
                get_kernel("gaussian").matrix(points[:, [axis]], lines[-1][:, None] + s, 1 / scale)
                for s in images
            )
            along = (along * (along > 1e-7) / np.linalg.norm(along, axis=1).max()).astype(np.float32)
            bumps = (bumps[:, :, None] * along[:, None, :]).reshape(len(points), -1)
        centres = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))
        return bumps[:, self.domain.depth(centres) > -1.5 * scale]


@dataclass(frozen=True)
class Mixture:
    """The covariance ``C = noise + sum(weights * parts)`` that makes some readings likeliest."""

    weights: Array
    factor: Array  # lower triangular, C = L L^T

    @classmethod
    def learn(cls, parts: Array, noise: Array, readings: Array, start: Array, rounds: int) -> "Mixture":
        """MacKay's fixed point: scale each weight by the energy found over the energy expected."""
        weights, flat = start, parts.reshape(len(parts), -1)
        for left in range(rounds, -1, -1):
            covariance = (weights @ flat).reshape(parts.shape[1:])
            covariance[np.diag_indices_from(covariance)] += noise + 1e-13 * covariance.diagonal().max()
            factor = cholesky(covariance, lower=True, check_finite=False)
            if left:
                inverse = lapack.dpotri(factor, lower=True)[0]
                pull = cho_solve((factor, True), readings, check_finite=False)
                inverse *= 2
                inverse[np.diag_indices_from(inverse)] /= 2  # one triangle stands for both
                expected = weights * (flat @ inverse.ravel(order="K"))
                found = weights * ((parts.reshape(-1, len(pull)) @ pull).reshape(len(parts), -1) @ pull)
                # The constant holds back a weight that the readings hardly bear on.
                weights = weights * np.clip((found + 0.1) / (expected + 0.1), 0.02, 20)
        return cls(weights, factor)

    def solve(self, right: Array) -> Array:
        return cho_solve((self.factor, True), right, check_finite=False)

    def surprise(self, readings: Array) -> float:
        """The negative log likelihood, less a constant."""
        return float(readings @ self.solve(readings) / 2 + np.log(self.factor.diagonal()).sum())
