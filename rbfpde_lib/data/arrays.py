"""NetCDF, MATLAB, NumPy and MIKE files as Datasets."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbfpde_lib.data.layout import axis_names
from rbfpde_lib.data.names import Names, given, listing, positions, usual

SOLUTIONS = {"usol": "u", "uu": "u", "u_sol": "u", "vsol": "v", "vv": "v"}


def from_labelled(
    source: xr.Dataset, *, time: Names, coords: Names, values: Names, site: str | None
) -> xr.Dataset:
    """A Dataset with any names, as one with ours. Variables that are no fields are left out."""
    source = source.reset_coords()
    vectors = [str(name) for name, variable in source.variables.items() if variable.ndim == 1]
    dated = (
        name for name in vectors if source[name].dtype.kind == "M" or source[name].attrs.get("axis") == "T"
    )
    clock = given(time, vectors)[0] if time else usual("t", vectors) or next(dated, None)
    along = list(source[clock].dims) if clock else []
    fixed = [str(name) for name, v in source.variables.items() if v.ndim and not set(along) & set(v.dims)]
    axes = positions(coords, fixed)
    if not axes:
        raise ValueError(f"no positions among {listing(source.variables)}. Name them with coords=.")
    if len(axes) == 3 and "z" in axes and source[axes["z"]].size == 1 < source[axes["x"]].size:
        del axes["z"]  # one level
    space = list(dict.fromkeys(dim for name in axes.values() for dim in source[name].dims))
    source = source.squeeze(
        [dim for dim, size in source.sizes.items() if size == 1 and dim not in along + space]
    )
    wanted = given(values, [str(name) for name in source.data_vars])
    fields = [
        name
        for name in wanted or map(str, source.data_vars)
        if set(source[name].dims) == {*along, *space}
        and source[name].dtype.kind in "fiuc"
        and name not in axes.values()
    ]
    if len(fields) < max(len(wanted), 1):
        found = listing(f"{name}{source[name].dims}" for name in wanted or source.data_vars)
        raise ValueError(
            f"expected numbers on the dimensions {tuple(along + space)}, and found {found}. Name the time "
            "with time= and the positions with coords=, or save one level of any other dimension."
        )
    t = {"t": _times(source[clock])} if clock else {}
    arrays = {name: _real(name, source[name].transpose(*along, *space).values) for name in fields}
    # On a line, positions along a dimension of another name are sensors.
    if len(space) == len(axes) == sum(source[name].ndim for name in axes.values()) and (
        len(axes) > 1 or space == [*axes.values()]
    ):
        dims = (*t, *axes)
        places = {axis: (axis, source[name].values, source[name].attrs) for axis, name in axes.items()}
    else:
        dims = (*t, "site")
        columns = xr.broadcast(*(source[name] for name in axes.values()))
        places = {
            axis: ("site", c.transpose(*space).values.ravel(), c.attrs)
            for axis, c in zip(axes, columns, strict=True)
        }
        arrays = {name: array.reshape(*array.shape[: len(t)], -1) for name, array in arrays.items()}
        labels = [name for name in vectors if name in source.variables and list(source[name].dims) == space]
        label = (
            given(site, labels)[0]
            if site
            else usual("site", labels) or (space[0] if space[0] in labels else None)
        )
        if label and label not in axes.values():
            places["site"] = ("site", source[label].values.astype(str), {})
    data = xr.Dataset(
        {name: (dims, arrays[name], source[name].attrs) for name in fields}, t | places, source.attrs
    )
    unsorted = [dim for dim in dims if dim != "site" and not data.indexes[dim].is_monotonic_increasing]
    return data.sortby(unsorted) if unsorted else data


def _times(clock: xr.DataArray) -> np.ndarray:
    if clock.dtype.kind == "m":
        return clock.values / np.timedelta64(1, "s")
    if isinstance(index := clock.to_index(), xr.CFTimeIndex):  # a model calendar, whose dates NumPy lacks
        return (index.asi8 - index.asi8[0]) / 1e6
    return (
        clock.values
        if clock.dtype.kind in "Mfiu"
        else pd.to_datetime(index.astype(str), format="ISO8601", utc=True).tz_localize(None).values
    )


def _real(name: str, values: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(values) and np.nanmax(np.abs(values.imag)) > 1e-5 * np.nanmax(np.abs(values.real)):
        raise ValueError(f"{name!r} is complex. Save its real and imaginary parts as two variables.")
    return np.asarray(values.real, dtype=float)


def open_arrays(
    path: Path, places: pd.DataFrame | None, *, time: Names, coords: Names, values: Names, axes: Names
) -> xr.Dataset:
    """The arrays of a file that doesn't name their axes, matched to the times and positions by length."""
    arrays = _load(path)
    named = axes.replace(" ", "").split(",") if isinstance(axes, str) else list(axes or ())
    for name in ("points", "coords", "positions", "sites"):
        if name in arrays and arrays[name].ndim == 2 and not coords:
            arrays |= zip(axis_names(arrays[name].shape[1]), arrays.pop(name).T, strict=True)
    if places is not None:
        arrays |= {axis: places[axis].to_numpy() for axis in places}
    clock = (
        given(time, list(arrays))[0] if time else usual("t", [n for n, a in arrays.items() if a.ndim == 1])
    )
    space = positions(coords if places is None else None, list(arrays))
    rulers = {role: arrays.pop(name) for role, name in (({"t": clock} if clock else {}) | space).items()}
    fields = _fields(arrays, values if path.suffix != ".npy" else None)
    name, shape = next((name, array.shape) for name, array in fields.items())
    # In an array from meshgrid, the direction in which it varies is its axis.
    along = {role: [k for k in range(r.ndim) if np.ptp(r, axis=k).any()] or [0] for role, r in rulers.items()}
    for role, (k, *others) in along.items():
        if others:
            raise ValueError(f"{role} varies along several axes. Save the points of a curved grid as a list.")
        rulers[role] = np.moveaxis(rulers[role], k, 0).reshape(rulers[role].shape[k], -1)[:, 0]
    scattered = "site" in named or places is not None or (len(space) > 1 and len(shape) == 1 + bool(clock))
    dim_of = {role: "site" if scattered and role != "t" else role for role in rulers}
    sizes = {dim_of[role]: rulers[role].size for role in sorted(rulers, key=along.__getitem__)}
    dims = named or _match(name, shape, sizes)
    if len(dims) != len(shape) or any(
        sizes.get(d, size) != size for d, size in zip(dims, shape, strict=True)
    ):
        raise ValueError(f"axes={dims} doesn't fit {name!r} of shape {shape} and the lengths {sizes}.")
    ticks: dict[str, Any] = {
        d: np.arange(float(size)) for d, size in zip(dims, shape, strict=True) if d != "site"
    }
    ticks |= {role: (dim_of[role], ruler) for role, ruler in rulers.items()}
    ticks |= {} if places is None else {"site": places.index.to_numpy(dtype=str)}
    return xr.Dataset({name: (dims, array) for name, array in fields.items()}, ticks)


def _fields(arrays: dict[str, np.ndarray], values: Names) -> dict[str, np.ndarray]:
    """The arrays that are asked for, or else the largest, with ``usol`` and its like called ``u``."""
    if not arrays:
        raise ValueError("it holds no array of readings.")
    largest = max(arrays.values(), key=np.size).shape
    wanted = given(values, list(arrays)) or [name for name in arrays if arrays[name].shape == largest]
    short = {name: SOLUTIONS.get(name.lower(), name) for name in wanted}
    return {name if short[name] in arrays else short[name]: arrays[name] for name in wanted}


def _match(name: str, shape: Sequence[int], sizes: dict[str, int]) -> list[str]:
    """The axes' names. Space axes of one length are taken in their order; time is never guessed."""
    if "t" not in sizes and len(shape) == len(sizes) + 1 and "site" in sizes:
        sizes = {"t": int(np.prod(shape)) // sizes["site"], **sizes}
    fits = (
        [order for order in permutations(sizes) if tuple(sizes[dim] for dim in order) == tuple(shape)]
        if len(sizes) < 7
        else []
    )
    if not fits or ("t" in sizes and len({order.index("t") for order in fits}) > 1):
        example = (*axis_names(len(shape) - 1), "t")
        raise ValueError(
            f"{name!r} has shape {tuple(shape)}, and the lengths of the times and positions "
            f"({sizes or 'none found'}) don't tell which axis is which. Name its axes in order, such as "
            f"axes={example}."
        )
    return list(fits[0])


def _load(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".mat":
        from scipy.io.matlab import MatReadError, loadmat

        try:
            loaded = loadmat(path)
        except NotImplementedError:
            raise ValueError("MATLAB's 7.3 format isn't read. Save the file with save(..., '-v7').") from None
        except (MatReadError, IndexError, TypeError) as error:
            raise OSError(error) from None
    else:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            loaded = {"u": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    return {
        n: a.squeeze()
        for n, a in loaded.items()
        if isinstance(a, np.ndarray) and a.dtype.kind in "fiucM" and a.size > 1
    }


def open_mike(path: Path) -> xr.Dataset:
    """A MIKE flexible-mesh result, at the centres of its elements."""
    try:
        import mikeio
    except ImportError:
        raise ValueError("reading .dfsu files needs mikeio: pip install mikeio.") from None
    result = mikeio.read(path)
    axes = ("lon", "lat") if result.geometry.is_geo else ("x", "y")
    return xr.Dataset(
        {
            item.name.lower().replace(" ", "_"): (("t", "site"), item.values, {"units": item.unit.short_name})
            for item in result
        },
        {
            "t": result.time,
            **{axis: ("site", result.geometry.element_coordinates[:, k]) for k, axis in enumerate(axes)},
        },
    )
