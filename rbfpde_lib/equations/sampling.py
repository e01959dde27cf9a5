"""A Dataset as input to the solver: each field as a function of time and place."""

from collections.abc import Hashable

import numpy as np
import xarray as xr
from scipy import sparse

from rbfpde_lib.data.checks import check_axis, check_values
from rbfpde_lib.data.layout import Array, Chart, is_sensors, site_positions
from rbfpde_lib.equations.stepping import cubic_weights
from rbfpde_lib.rbf.interpolation import interpolate
from rbfpde_lib.rbf.stencils import derivative_weights


class Samples:
    """One variable of a Dataset as a function ``f(t, points)`` on the chart's plane.

    Between frames it is the cubic through the nearest four. A single frame holds at all times.
    """

    def __init__(self, data: xr.Dataset, name: Hashable, chart: Chart, period: Array | None = None) -> None:
        if name not in data:
            raise ValueError(f"The Dataset has no variable {name}; it has {list(data.data_vars)}.")
        self.data, self.name, self.period = data, name, period
        self.dims: tuple[str, ...] = ("site",) if is_sensors(data) else chart.coords
        self.points = chart.project(site_positions(data, chart))
        if extra := set(data[name].dims) - {"t", *self.dims}:
            raise ValueError(
                f"{name} has the dimension {extra.pop()!r}. If it is time, rename it to t; else drop it."
            )
        if "t" in data[name].dims and "t" not in data.coords:
            raise ValueError("The dimension t has no times. Add them: data.assign_coords(t=...).")
        field = xr.broadcast(data[name], *(data[coord] for coord in chart.coords))[0]
        field = field.sortby("t") if "t" in field.dims else field.expand_dims("t")
        self.t = chart.seconds(field["t"].values) if "t" in field.coords else np.zeros(1)
        self.shape = tuple(data.sizes[dim] for dim in self.dims)
        self.values = check_values(str(name), field.transpose("t", *self.dims).values).reshape(
            len(self.t), -1
        )
        for dim in ["t"] if is_sensors(data) else ["t", *self.dims]:
            check_axis(dim, self.t if dim == "t" else np.sort(data[dim].values))
        self.water = np.isfinite(self.values).any(axis=0)  # land is missing in every frame
        self._points, self._frames = np.empty(0), dict[int, Array]()
        self._carriers: dict[bytes, sparse.csr_array] = {}

    def __call__(self, t: float, points: Array) -> Array:
        if not np.array_equal(points, self._points):
            self._points, self._frames, self._carriers = points, {}, {}
        if len(self.t) == 1:
            return self._frame(0)
        slack = 1e-6 * np.ptp(self.t) + 0.01 * (self.t[1] - self.t[0])  # times may be in single precision
        if not self.t[0] - slack <= t <= self.t[-1] + slack:
            raise ValueError(
                f"{self.name} is needed at t = {t:.6g}, outside the times that its Dataset covers."
            )
        row = cubic_weights(self.t, np.array([t]))
        return row.data[row.data != 0] @ [self._frame(k) for k in row.indices[row.data != 0]]

    def like(self, t: np.ndarray, fields: dict[str, Array]) -> xr.Dataset:
        """``(T, points)`` fields in this Dataset's layout."""
        coords = {name: c for name, c in self.data.coords.items() if c.dims and set(c.dims) <= set(self.dims)}
        attrs = {name: self.data[name].attrs for name in fields if name in self.data}
        variables = {
            name: (("t", *self.dims), values.reshape(-1, *self.shape), attrs.get(name))
            for name, values in fields.items()
        }
        return xr.Dataset(variables, {"t": t, **coords})

    def _frame(self, k: int) -> Array:
        if k not in self._frames:
            seen = np.isfinite(self.values[k])
            if not seen.any():
                raise ValueError(f"{self.name} has no values in frame {k}. Drop that frame.")
            if is_sensors(self.data):
                self._frames[k] = interpolate(self.points[seen], self.values[k, seen])(self._points)
            else:
                self._frames[k] = self._carrier(seen) @ self.values[k, seen]
        return self._frames[k]

    @property
    def axes(self) -> list[Array]:
        """A grid's positions along each axis."""
        return [np.unique(column) for column in self.points.T]

    def _carrier(self, seen: np.ndarray) -> sparse.csr_array:
        """The matrix that interpolates from the grid's ``seen`` points."""
        if (key := seen.tobytes()) not in self._carriers:
            cell = np.array([np.median(np.diff(axis)) for axis in self.axes])
            source, period = self.points[seen], self.period
            once = np.ones(len(source), dtype=bool)
            if period is not None:  # a grid may hold both ends of a period
                once = (source - self.points.min(axis=0) < period - 1e-3 * cell).all(axis=1)
                period = period / cell
            else:
                self._check_covered()
            (weights,) = derivative_weights(self._points / cell, source[once] / cell, [()], period=period)
            self._carriers = {key: weights @ sparse.eye_array(len(source), format="csr")[once]}
        return self._carriers[key]

    def _check_covered(self) -> None:
        """A stencil's polynomial runs wild more than a cell off the grid."""
        for axis, wanted, dim in zip(self.axes, self._points.T, self.dims, strict=True):
            if max(axis[0] - wanted.min(), wanted.max() - axis[-1]) > 1.01 * np.diff(axis).max():
                raise ValueError(
                    f"The grid of {self.name} doesn't cover the domain along {dim}. Shrink the domain."
                )
