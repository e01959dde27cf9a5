"""The two Dataset layouts, and the plain arrays that the numerics work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from rbfpde_lib.data.checks import check_axis, check_positions, check_size, check_values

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
        present = [name for name, coord in data.coords.items() if coord.ndim]
        if "lon" in present and "lat" in present:
            if not (np.abs(data["lat"]) <= 90).all() or not (np.abs(data["lon"]) <= 360).all():
                raise ValueError(
                    "lon and lat must be finite degrees, lat within 90. Call other positions x and y."
                )
            # The circular mean stays among the points when they straddle the date line.
            lon = np.angle(np.exp(1j * np.radians(data["lon"].values)).mean(), deg=True)
            return cls(("lon", "lat"), (float(lon), float(data["lat"].mean())), epoch)
        names = ["x", "y", "z", *(f"x{i + 1}" for i in range(len(data.coords)))]
        coords = tuple(name for name in names if name in present)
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
        kind = np.asarray(t).dtype.kind
        if (kind in "fium") != (self.epoch is None):
            expected = "numbers" if self.epoch is None else "dates"
            raise ValueError(
                f"t must hold {expected} here, as in the first data given; it holds {np.asarray(t).dtype}."
            )
        if self.epoch is None:
            return np.asarray(np.asarray(t) / np.timedelta64(1, "s") if kind == "m" else t, dtype=float)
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
    listed = [data] if isinstance(data, xr.Dataset | xr.DataArray) else data
    runs = [run.to_dataset(name=run.name or "u") if isinstance(run, xr.DataArray) else run for run in listed]
    if not runs or not all(isinstance(run, xr.Dataset) for run in runs):
        raise TypeError("Expected an xarray.Dataset or a list of them. rp.read(path) makes one from a file.")
    return runs


def field_names(data: xr.Dataset) -> tuple[str, ...]:
    """The variables that are fields: not the ``u_std`` beside a ``u``, nor what lacks time or space."""
    names = [
        str(n) for n, v in data.items() if set(v.dims) - {"t"} and ("t" in v.dims or "t" not in data.dims)
    ]
    if not names:
        raise ValueError(
            "The data has no variable on (t, site) or (t, x, ...). rp.read(path) gives that layout."
        )
    return tuple(name for name in names if not (name.endswith("_std") and name[:-4] in names))


def to_readings(data: xr.Dataset, chart: Chart | None = None, names: Sequence[str] | None = None) -> Readings:
    """The checked arrays of one run. A grid counts as one sensor at each of its points."""
    chart = chart or Chart.of(data)
    names = tuple(names or field_names(data))
    if "t" not in data.dims or "t" not in data.coords:
        raise ValueError(
            f"The data needs a dimension t with its times; it has {list(data.dims)}. Rename it, as in "
            "data.rename(time='t'); for one frame, select with a list: data.isel(t=[0])."
        )
    count = sum(data[name].size for name in names if name in data)
    check_size(count, "The data holds", "Select a part, or thin it, as in data.isel(t=slice(-5000, None)).")
    points = site_positions(data, chart)
    space = ["site"] if is_sensors(data) else list(chart.coords)
    check_positions(
        chart.project(points), data["site"].values if is_sensors(data) else np.arange(len(points))
    )
    t = chart.seconds(data["t"].values)
    order = np.argsort(t)
    check_axis("t", t[order])
    values = np.stack([_field(data, name, ["t", *space]).reshape(len(t), -1) for name in names], axis=-1)
    return Readings(
        t[order], chart.project(points), values[order] if (np.diff(t) < 0).any() else values, names, chart
    )


def site_positions(data: xr.Dataset, chart: Chart) -> Array:
    """The ``(N, d)`` positions of the sensors or grid points, in the data's own coordinates."""
    _check_coords(data, chart)
    columns = [data[name].values for name in chart.coords]
    columns = columns if is_sensors(data) else list(np.meshgrid(*columns, indexing="ij"))
    return np.column_stack([column.ravel() for column in columns]).astype(float)


def as_sensors(data: xr.Dataset) -> xr.Dataset:
    """The same data in the sensors layout and in order of time."""
    if "t" not in data.dims:
        raise ValueError(f"The data has no time, only {list(data.dims)}. Name it with time=.")
    data = data if is_sensors(data) else data.stack(site=Chart.of(data).coords, create_index=False)
    data = data[list(field_names(data))].transpose("t", "site")
    return data if data.indexes["t"].is_monotonic_increasing else data.sortby("t")


def _check_coords(data: xr.Dataset, chart: Chart) -> None:
    if (found := Chart.of(data).coords) != chart.coords:
        raise ValueError(f"Expected the positions {chart.coords}, as in the first data given; found {found}.")
    for name in chart.coords:
        if data[name].dims != (dims := ("site",) if is_sensors(data) else (name,)):
            raise ValueError(
                f"The coordinate {name} lies on {data[name].dims}, not on {dims}. Sensors stay in place "
                "along a dimension called site: data.rename(station='site')."
            )


def _field(data: xr.Dataset, name: str, dims: list[str]) -> Array:
    if name not in data.data_vars:
        raise ValueError(f"The data has no variable {name!r}; it has {list(data.data_vars)}.")
    if set(data[name].dims) != set(dims):
        raise ValueError(
            f"{name!r} lies on {data[name].dims}, not on {tuple(dims)}. Select from it or drop it."
        )
    return check_values(name, data[name].transpose(*dims).values)


def all_readings(data: Data) -> list[Readings]:
    """Every run's arrays, on the first run's chart and in its order of variables."""
    runs = as_runs(data)
    chart, names = Chart.of(runs[0]), field_names(runs[0])
    return [to_readings(run, chart, names) for run in runs]


def to_grid(data: xr.Dataset, chart: Chart | None = None) -> Grid:
    """The arrays of one gridded run."""
    chart = chart or Chart.of(data)
    _check_coords(data, chart)
    if "t" in data.dims and "t" not in data.coords:
        raise ValueError("The dimension t has no times. Add them: data.assign_coords(t=...).")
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
    for dim, values in zip(dims, axes.values(), strict=True):
        check_axis(dim, np.sort(values))
    fields = {name: _field(data, name, dims) for name in field_names(data)}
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
