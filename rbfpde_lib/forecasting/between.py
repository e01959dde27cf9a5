"""The field between sensors: its interpolant, how far to trust that, and its values on the boundary."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.scores import BAND
from rbfpde_lib.rbf.boundary import Boundary, BoundaryRows
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.interpolation import interpolate

LOCAL_ABOVE = 400  # sensors
NEAR = 6  # sensors, whose leave-one-out errors set the band at a point


class Bridge:
    """Carries one variable from ``(N, d)`` sensors to any point. ``(S, N)`` frames show how rough it is."""

    def __init__(self, points: Array, frames: Array, **settings: Any) -> None:
        self.points, neighbors = points, 30 if len(points) > LOCAL_ABOVE else None
        self.field = interpolate(points, frames.T, neighbors=neighbors, **settings)

    def variance(self, at: Array) -> Array:
        """Of a reading about the interpolant.

        The kernel's own variance takes the field to be Gaussian, and equally rough everywhere. So it is
        scaled by how far it understates the leave-one-out errors of the nearest sensors.
        """
        own = (self.field.std(at) ** 2 + self.field.noise**2).mean(axis=1)
        return own * self._nearby(self._understated, at) if len(self.points) > 2 else own

    @cached_property
    def _understated(self) -> Array:
        """Each sensor's ratio, times the factor that puts 90% of the left-out readings in the band."""
        missed, expected = self.field.residuals, (self.field.residual_std**2).mean(axis=1) + 1e-300
        ratios, count = (missed**2).mean(axis=1) / expected, len(self.points)
        spread = np.sqrt(expected * self._nearby(ratios, self.points, skip=1))[:, None] + 1e-300
        # A new sensor is one more than those that set the quantile.
        return ratios * (np.quantile(np.abs(missed) / spread, min(0.9 + 0.9 / count, 0.98)) / BAND) ** 2

    def _nearby(self, values: Array, at: Array, skip: int = 0) -> Array:
        distance, near = KDTree(self.points).query(at, range(1 + skip, min(NEAR + skip, len(values)) + 1))
        weights = 1 / (distance + 1e-9 * distance.max(axis=1, keepdims=True))
        return 0.9 * np.average(values[near], axis=1, weights=weights) + 0.1 * values.mean()


def fixed_edge(
    domain: Domain | None, boundary: Boundary | None, name: str, sensors: Array, t: Array
) -> tuple[Array, Array]:
    """``(b, d)`` points of the boundary, away from the sensors, and the ``(T, b)`` values given there."""
    if domain is None or boundary is None or isinstance(boundary, str) or domain.dimension > 3:
        return sensors[:0], np.empty((len(t), 0))
    spacing = (domain.volume / max(len(sensors), 4)) ** (1 / domain.dimension) / 2
    nodes = domain.boundary(spacing)[0]
    rows = BoundaryRows(boundary, name, nodes)
    fixed = (rows.b == 0) & (KDTree(sensors).query(nodes)[0] > spacing / 10)
    return nodes[fixed], np.array([rows.values(time)[fixed] / rows.a[fixed] for time in t])


def pull(sensors: Array, edge: Array, at: Array) -> Array:
    """The ``(n, b)`` weights that carry a change on the edge inwards, to nothing at the sensors.

    The kernel is linear, since a smoother one would ring where the field has a boundary layer.
    """
    nodes = np.vstack([edge, sensors])
    bridge = Bridge(nodes, np.zeros((1, len(nodes))), kernel="linear", smoothing=0.0)
    return bridge.field.weights(at)[:, : len(edge)]
