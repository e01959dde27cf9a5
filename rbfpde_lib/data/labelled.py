"""NetCDF and MIKE files, whose arrays name their axes, as Datasets with our names."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from rbfpde_lib.data.checks import check_size
from rbfpde_lib.data.names import Names, given, listing, positions, usual
from rbfpde_lib.data.tables import from_table
from rbfpde_lib.data.times import decoded

# What the CF conventions call each position, as a standard name or by its units.
CF = {"degrees_east": "lon", "degrees_north": "lat", "longitude": "lon", "latitude": "lat"}
CF |= {"projection_x_coordinate": "x", "projection_y_coordinate": "y"}
REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")


def from_labelled(
    source: xr.Dataset,
    *,
    time: Names = None,
    coords: Names = None,
    values: Names = None,
    site: str | None = None,
    time_units: str | None = None,
) -> xr.Dataset:
    """A Dataset with any names, as one with ours. Variables that are no fields are left out."""
    source = source.reset_coords()
    vectors = [str(name) for name, variable in source.variables.items() if variable.ndim == 1]
    dated = (
        name
        for name in vectors
        if source[name].dtype.kind == "M" or " since " in str(source[name].attrs.get("units"))
    )
    clock = given(time, vectors)[0] if time else usual("t", vectors) or next(dated, None)
    along = list(source[clock].dims) if clock else []
    fixed = [str(name) for name, v in source.variables.items() if v.ndim and not set(along) & set(v.dims)]
    marks = {
        CF[mark]: name
        for name in fixed[::-1]
        for key in ("units", "standard_name")
        if (mark := str(source[name].attrs.get(key))) in CF
    }
    if clock and all(variable.dims in ((), tuple(along)) for variable in source.variables.values()):
        # A list of readings, each with its own time and place, is a long table.
        table = pd.DataFrame({name: _text(variable.values)[()] for name, variable in source.items()})
        table[clock] = _times(source[clock], time_units)
        names = {"time": clock, "coords": coords, "values": values}
        return from_table(table, None, **names, site=site, dayfirst=None, time_units="s")  # type: ignore[arg-type]
    axes = positions(coords, fixed) or {axis: marks[axis] for axis in positions(None, list(marks))}
    if not axes:
        raise ValueError(f"no positions among {listing(source.variables)}. Name them with coords=.")
    if len(axes) == 3 and "z" in axes and source[axes["z"]].size == 1 < source[axes["y"]].size:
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
    t = {"t": _times(source[clock], time_units)} if clock else {}
    if not source.chunks:
        remedy = (
            "Name fewer variables with values=, or pass chunks={} to leave them on disk, and select a part."
        )
        check_size(sum(source[name].size for name in fields), "it holds", remedy)
    arrays = {name: _real(name, source[name].transpose(*along, *space).data) for name in fields}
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
        named = (name for name in labels if name == space[0] or "cf_role" in source[name].attrs)
        label = given(site, labels)[0] if site else usual("site", labels) or next(named, None)
        if label and label not in axes.values():
            places["site"] = ("site", np.char.strip(_text(source[label].values).astype(str)), {})
    data = xr.Dataset(
        {name: (dims, arrays[name], source[name].attrs) for name in fields}, t | places, source.attrs
    )
    unsorted = [dim for dim in dims if dim != "site" and not data.indexes[dim].is_monotonic_increasing]
    return data.sortby(unsorted) if unsorted else data


def _times(clock: xr.DataArray, units: str | None) -> np.ndarray:
    values = _text(clock.values)
    if values.dtype.kind in "mM":
        return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
    if values.dtype.kind not in "fiu":
        return pd.to_datetime(values, format="ISO8601", utc=True).tz_localize(None).values
    units = units or str(clock.attrs.get("units", ""))
    if " since " in units and str(clock.attrs.get("calendar", "standard")).lower() not in REAL_CALENDARS:
        # A model calendar has dates that NumPy lacks, so its times become seconds from the first.
        index = xr.decode_cf(xr.Dataset(coords={"t": ("t", values, clock.attrs | {"units": units})})).indexes[
            "t"
        ]
        return (index.asi8 - index.asi8[0]) / 1e6
    return values if units.startswith(("month", "year")) else decoded(values, units)  # of no fixed length


def _text(values: np.ndarray) -> np.ndarray:
    """NetCDF keeps text as bytes, unless it names their encoding."""
    return np.char.decode(values.astype(bytes), "utf-8") if isinstance(values.flat[0], bytes) else values


def _real(name: str, values: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(values) and np.nanmax(np.abs(values.imag)) > 1e-5 * np.nanmax(np.abs(values.real)):
        raise ValueError(f"{name!r} is complex. Save its real and imaginary parts as two variables.")
    return values.real.astype(float, copy=False)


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
