"""The readings that an interpolant is given, checked and put in a standard form."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from rbfpde_lib.data.checks import missing_codes
from rbfpde_lib.data.layout import Array


class Sites:
    """Checked readings: distinct sites ``x`` in the unit ball, in a fixed order, and mean ``values``."""

    def __init__(self, points: ArrayLike, values: ArrayLike) -> None:
        points, values = _real(points, "points"), _real(values, "values")
        points = points[:, None] if points.ndim == 1 else points
        if points.ndim != 2 or values.shape[:1] != points.shape[:1] or not points.size or not values.size:
            raise ValueError(
                f"Expected points (N, d) and values (N, ...), one row for each site; got {points.shape} and "
                f"{values.shape}. Is one of them transposed?"
            )
        self.value_shape, self.given = values.shape[1:], values.reshape(len(values), -1)
        rows = np.flatnonzero(~np.isnan(self.given).all(axis=1))
        if not len(rows):
            raise ValueError("All the values are NaN, so there is nothing to interpolate.")
        if len(bad := rows[~np.isfinite(np.hstack([points, self.given])[rows]).all(axis=1)]):
            raise ValueError(
                f"Row {bad[0]} has an infinity, a NaN position, or NaN in only some of its values. Set "
                "all its values to NaN to leave it out, or interpolate each column alone."
            )
        if codes := missing_codes(self.given):
            raise ValueError(
                f"The values hold {codes[0]:g}, far from the others, which usually means no reading. "
                "Set it to NaN."
            )
        self.centre = points[rows].mean(axis=0)
        self.radius = float(np.linalg.norm(points[rows] - self.centre, axis=1).max()) or 1.0
        x = self.scaled(points[rows])
        keys = np.rint(x * 2**32)
        order = np.lexsort(keys.T)
        first = np.r_[True, np.diff(keys[order], axis=0).any(axis=1)]
        place = first.cumsum() - 1
        self.x, self.counts = x[order[first]], np.bincount(place)
        self.average = sparse.csr_array(
            (1 / self.counts[place], (place, rows[order])), (len(self.x), len(points))
        )
        self.values = self.average @ self.given

    def scaled(self, points: ArrayLike) -> Array:
        points, d = _real(points, "points"), len(self.centre)
        points = points.reshape(-1, d) if points.ndim < 2 and d in (1, points.size) else points
        if points.shape[1:] != (d,) or not np.isfinite(points).all():
            raise ValueError(
                f"Expected finite points of shape (n, {d}), one in each row; got {points.shape}. For "
                "separate coordinates or a grid, pass np.column_stack([x.ravel(), y.ravel()])."
            )
        return (points - self.centre) / self.radius

    @cached_property
    def spacing(self) -> float:
        """The typical distance to a site's second neighbour; the first may be its twin."""
        tree = KDTree(self.x, balanced_tree=False)
        gaps = tree.query(self.x[:: len(self.x) // 200 + 1], k=[min(3, len(self.x))])[0]
        return float(np.median(gaps)) or 1.0


def _real(array: ArrayLike, name: str) -> Array:
    if np.iscomplexobj(array):
        raise ValueError(f"The {name} are complex. Stack the real and imaginary parts as two columns.")
    if np.asarray(array).dtype.kind in "mM":  # their numbers would depend on each array's resolution
        raise ValueError(f"The {name} are dates or durations. Convert them to numbers, such as hours.")
    return np.ma.filled(np.ma.asarray(array, dtype=float), np.nan).view(np.ndarray)
