"""The two Dataset layouts, and the plain arrays that the numerics work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Data = xr.Dataset | Sequence[xr.Dataset]

EARTH_RADIUS = 6_371_000.0


def axis_names(dimension: int) -> tuple[str, ...]:
    """``x``, ``y``, ``z`` up to three dimensions; ``x1`` to ``xd`` past that."""
    return tuple("xyz"[:dimension]) if dimension <= 3 else tuple(f"x{i + 1}" for i in range(dimension))


@dataclass(frozen=True)
class Chart:
    """Turns a Dataset's coordinates into numbers: dates into seconds, lon/lat into metres."""

    coords: tuple[str, ...]
    centre: tuple[float, float] | None = None  # lon/lat of the tangent plane
    epoch: str | None = None  # the date that is t = 0

    @classmethod
    def of(cls, data: xr.Dataset) -> "Chart":
        dated = "t" in data.coords and data["t"].dtype.kind == "M"
        epoch = str(data["t"].values.min()) if dated else None
        if "lon" in data.coords and "lat" in data.coords:
            # The circular mean stays among the points when they straddle the date line.
            lon = np.angle(np.exp(1j * np.radians(data["lon"].values)).mean(), deg=True)
            return cls(("lon", "lat"), (float(lon), float(data["lat"].mean())), epoch)
        names = ["x", "y", "z", *(f"x{i + 1}" for i in range(len(data.coords)))]
        coords = tuple(name for name in names if name in data.coords)
        if not coords:
            raise ValueError("The data has no positions. Give it coordinates x, y, z or lon and lat.")
        return cls(coords, None, epoch)

    @property
    def axes(self) -> tuple[str, ...]:
        """The names of the space axes in equations."""
        return ("x", "y") if self.centre else self.coords

    def project(self, points: ArrayLike) -> Array:
        """``(n, d)`` positions in the data's coordinates, as positions on the plane."""
        points = np.asarray(points, dtype=float)
        if self.centre is None:
            return points
        return ((points - self.centre + 180) % 360 - 180) * self._metres_per_degree

    def unproject(self, points: Array) -> Array:
        return points if self.centre is None else points / self._metres_per_degree + self.centre

    def seconds(self, t: ArrayLike) -> Array:
        """Times as numbers: seconds since the epoch for dates, unchanged otherwise."""
        if self.epoch is None:
            return np.asarray(t, dtype=float)
        return (np.asarray(t, dtype="datetime64[ns]") - np.datetime64(self.epoch)) / np.timedelta64(1, "s")

    def stamps(self, t: Array) -> np.ndarray:
        """The inverse of `seconds`."""
        if self.epoch is None:
            return t
        return np.datetime64(self.epoch, "ns") + np.round(t * 1e6).astype("timedelta64[us]")

    @property
    def _metres_per_degree(self) -> Array:
        assert self.centre is not None
        return np.radians(EARTH_RADIUS) * np.array([np.cos(np.radians(self.centre[1])), 1.0])


@dataclass(frozen=True)
class Readings:
    """One run of sensor data: ``t`` (T,) ascending, ``points`` (N, d), ``values`` (T, N, M), NaN missing."""

    t: Array
    points: Array
    values: Array
    names: tuple[str, ...]
    chart: Chart


@dataclass(frozen=True)
class Grid:
    """One gridded run: ascending ``axes`` by name (``t`` first, absent if steady), a field by name."""

    axes: dict[str, Array]
    fields: dict[str, Array]
    chart: Chart


def is_sensors(data: xr.Dataset) -> bool:
    return "site" in data.dims


def as_runs(data: Data) -> list[xr.Dataset]:
    runs = [data] if isinstance(data, xr.Dataset) else list(data)
    if not runs or not all(isinstance(run, xr.Dataset) for run in runs):
        raise TypeError("Expected an xarray.Dataset or a list of them. rp.read(path) makes one from a file.")
    return runs


def field_names(data: xr.Dataset) -> tuple[str, ...]:
    """The variables that are fields: all but the ``u_std`` that accompanies a ``u``."""
    names = [str(name) for name in data.data_vars]
    return tuple(name for name in names if not (name.endswith("_std") and name[:-4] in names))


def to_readings(data: xr.Dataset, chart: Chart | None = None, names: Sequence[str] | None = None) -> Readings:
    """The arrays of one run. A grid counts as one sensor at each of its points."""
    chart = chart or Chart.of(data)
    names = tuple(names or field_names(data))
    if not is_sensors(data):
        data = data.stack(site=chart.coords)
    data = data.sortby("t")
    points = chart.project(np.column_stack([data[name].values for name in chart.coords]))
    values = np.stack([data[name].transpose("t", "site").values for name in names], axis=-1)
    return Readings(chart.seconds(data["t"].values), points, values.astype(float), names, chart)


def all_readings(data: Data) -> list[Readings]:
    """Every run's arrays, on the first run's chart and in its order of variables."""
    runs = as_runs(data)
    chart, names = Chart.of(runs[0]), field_names(runs[0])
    return [to_readings(run, chart, names) for run in runs]


def to_grid(data: xr.Dataset, chart: Chart | None = None) -> Grid:
    """The arrays of one gridded run."""
    chart = chart or Chart.of(data)
    axes = {"t": chart.seconds(data["t"].values)} if "t" in data.dims else {}
    dims = [*axes, *chart.coords]
    for k, (axis, coord) in enumerate(zip(chart.axes, chart.coords, strict=True)):
        axes[axis] = chart.project(np.repeat(data[coord].values[:, None], len(chart.coords), axis=1))[:, k]
    ascending = {
        dim: np.argsort(values)
        for dim, values in zip(dims, axes.values(), strict=True)
        if (np.diff(values) < 0).any()
    }
    data = data.isel(ascending)
    fields = {name: np.asarray(data[name].transpose(*dims).values, dtype=float) for name in field_names(data)}
    return Grid({axis: np.sort(values) for axis, values in axes.items()}, fields, chart)


def sensor_dataset(
    t: ArrayLike, points: ArrayLike, fields: dict[str, Array], coords: Sequence[str] | None = None
) -> xr.Dataset:
    """A sensors Dataset from ``(T,)`` times, ``(N, d)`` positions and ``(T, N)`` fields."""
    points = np.asarray(points, dtype=float)
    positions = zip(coords or axis_names(points.shape[1]), points.T, strict=True)
    return xr.Dataset(
        {name: (("t", "site"), values) for name, values in fields.items()},
        coords={"t": t, **{name: ("site", column) for name, column in positions}},
    )
