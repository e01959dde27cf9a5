"""Long tables (a row for each reading) and wide ones (a column for each station) as Datasets."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from rbfpde_lib.data.cells import distinct, numbers, refuse, texts
from rbfpde_lib.data.checks import check_size
from rbfpde_lib.data.names import Names, folded, given, listing, plain, positions, split_unit, usual
from rbfpde_lib.data.times import time_columns, times

SMALLEST_GRID = 16  # nameless points on a lattice with fewer to a side count as sensors


def from_table(
    table: pd.DataFrame,
    places: pd.DataFrame | None,
    *,
    time: Names,
    coords: Names,
    values: Names,
    site: str | None,
    dayfirst: bool | None,
    time_units: str | None,
) -> xr.Dataset:
    """``places`` is the result of `station_table`, where the positions are in a table of their own."""
    clock = time_columns(table, time)
    filled = table.columns[table.notna().any()]
    spare = [name for name in table if name not in (site, *clock) and _counts_rows(table, name)]
    wide = places is not None and not site and not usual("site", set(table) - {*places.index, *spare})
    if places is not None and wide and not clock:
        clock = [filled[0]]
        if _listed_as(pd.Series(clock), places).notna().all():
            raise ValueError(f"no time among the columns {listing(table)}. Name it with time=.")
    if (last := filled[-1]).startswith("Unnamed: ") and last not in clock:
        why = "has no heading. Name the column; if commas split the cells, put quotes round 1,5"
        refuse(table[last], numbers(table[last], or_none=True).notna(), why)
    t = times(table[clock], dayfirst, time_units) if clock else np.zeros(len(table))
    rest = [name for name in table if name not in (*clock, *spare)]
    if places is not None and wide:
        return _wide(table[rest], t, places, values)
    label = given(site, rest)[0] if site else usual("site", rest)
    wanted = given(values, rest)
    rest = [name for name in rest if name != label and name not in wanted]
    axes = positions(coords if places is None else None, rest)
    if "z" in axes and not coords and not wanted and len(rest) == len(axes):
        del axes["z"]  # nothing else is left to be the reading
    if places is None and not axes:
        raise ValueError(
            f"no positions among the columns {listing(table)}. Name them with coords=, or give sites=, a "
            "second table with each station's name and position."
        )
    wanted = wanted or [name for name in rest if name not in axes.values()]
    fields = pd.DataFrame({name: numbers(table[name], or_none=not values) for name in wanted}).dropna(
        how="all", axis=1
    )
    if fields.empty:
        raise ValueError(f"no column of readings among {listing(table)}. Name it with values=.")
    index, places = _stations(table, label, axes, places)
    data = _pivot(fields, t, index, places)
    fixed = [str(name) for name, field in data.items() if not (field.max("t") > field.min("t")).any()]
    if not values and len(fixed) < len(data):  # such as a station's altitude
        data = data.assign_coords({name: data[name].max("t") for name in fixed})
    data = data if label else _as_grid(data, list(axes))
    if not clock and "site" in data.dims:
        raise ValueError(f"no time among the columns {listing(table)}. Name it with time=.")
    return data if clock else data.isel(t=0, drop=True)


def station_table(table: pd.DataFrame, coords: Names, site: str | None) -> pd.DataFrame:
    """Positions, indexed by the stations' names."""
    columns = list(table)
    axes = positions(coords, columns)
    if not axes:
        raise ValueError(f"no positions among the columns {listing(columns)}. Name them with coords=.")
    others = [name for name in columns if name not in axes.values() and table[name].notna().any()]
    label = site if site in columns else usual("site", others) or next(iter(others), None)
    places = _positions(table, axes)
    if label is None:
        return places.set_axis([str(k) for k in range(len(places))])
    names = texts(table[label])
    refuse(names, names.isna(), "names no station. Fill in the cell or remove the row")
    repeats = places.assign(name=names).duplicated()
    refuse(names, names.duplicated() & ~repeats, "is listed twice. Keep one position")
    return places.set_axis(names.astype(str))[~repeats.values]


def _counts_rows(table: pd.DataFrame, name: str) -> bool:
    """Whether this is the index that an export left behind, or an empty margin."""
    counter = plain(name) in ("index", "id", "row", "#", "no", "nr") and table[name].is_unique
    return counter or name.startswith("Unnamed: ")


def _positions(table: pd.DataFrame, axes: dict[str, str]) -> pd.DataFrame:
    places = pd.DataFrame({axis: numbers(table[name]) for axis, name in axes.items()})
    for axis, name in axes.items():
        refuse(
            table[name], ~np.isfinite(places[axis]), "gives no position. Fill in the cell or remove the row"
        )
    return places


def _stations(
    table: pd.DataFrame, label: str | None, axes: dict[str, str], places: pd.DataFrame | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's station, and the stations' positions, whatever the order of the rows."""
    if label is None:
        if not axes:
            raise ValueError(f"no station names among the columns {listing(table)}. Name them with site=.")
        groups = _positions(table, axes).groupby(list(axes))
        return groups.ngroup().to_numpy(), groups.size().index.to_frame(index=False)
    codes, cells = distinct(table[label])
    names = texts(cells)
    refuse(cells, names.isna(), "names no station. Fill in the cell or remove the row")
    if places is not None:
        names = _listed_as(names, places)
        refuse(cells, names.isna(), "is not in the table of sites. Add its position there")
    else:  # BREST is Brest, if it stands in the same place
        points = _positions(table, axes)
        commonest = names.iloc[np.argsort(-np.bincount(codes), kind="stable")]
        keys = [commonest.map(folded), *(points.loc[commonest.index, axis] for axis in axes)]
        names = commonest.groupby(keys).transform("first")[names.index]
    order = sorted(names.unique(), key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(20), name), name))
    index = pd.Index(order).get_indexer(names)[codes]
    if places is not None:
        return index, places.loc[order]
    places = points.groupby(index).first().set_axis(order)
    moved = pd.Series((points.values != places.values[index]).any(axis=1), table.index)
    why = f"has other {listing(axes.values())} than in its first row. Name each place apart, or set coords="
    refuse(table[label], moved, why)
    return index, places


def _listed_as(names: pd.Series, places: pd.DataFrame) -> pd.Series:
    """The names as the table of sites spells them, or NaN."""
    listed = {folded(name): name for name in places.index}
    return names.where(names.isin(places.index), names.map(folded).map(listed))


def _wide(table: pd.DataFrame, t: np.ndarray, places: pd.DataFrame, values: Names) -> xr.Dataset:
    headings = texts(table.columns.to_series())
    stations = _listed_as(headings, places).fillna(
        _listed_as(headings.map(lambda h: split_unit(h)[0]), places)
    )
    columns = dict.fromkeys(table) | stations.dropna().to_dict()
    cells = {name: numbers(table[name], or_none=station is None) for name, station in columns.items()}
    if lost := [name for name, station in columns.items() if station is None and cells[name].notna().any()]:
        raise ValueError(
            f"no position for the columns {listing(lost)}. The table of sites has {listing(places.index)}."
        )
    kept = [name for name, station in columns.items() if station is not None]
    if not kept:
        raise ValueError(
            f"no column is named after a station. The table of sites has {listing(places.index)}."
        )
    readings = _once(pd.DataFrame({name: cells[name] for name in kept}), t)
    places = places.loc[[columns[name] for name in kept]]
    name = values if isinstance(values, str) else values[0] if values else "u"
    units = {split_unit(heading)[1] if heading != columns[heading] else "" for heading in kept}
    if len(units - {""}) > 1:
        raise ValueError(f"the stations' columns have the units {listing(units)}. Convert them to one.")
    name += f" [{max(units)}]" if max(units) and not split_unit(name)[1] else ""
    return _dataset({name: readings.to_numpy()}, readings.index.to_numpy(), places)


def _once(fields: pd.DataFrame, key: np.ndarray) -> pd.DataFrame:
    """One row for each key, in order. Repeats must agree."""
    if pd.Index(key).is_unique:
        return fields.set_axis(key).sort_index()
    groups = fields.groupby(key)
    differs = fields.notna() & (fields != groups.transform("first"))
    for name in fields.columns[differs.any()]:
        earlier = fields.index[key == key[differs[name].argmax()]][0]
        why = (
            f"differs from the reading in row {earlier}, at the same time and place. Keep one of them; if "
            "the clocks went back, write the times with their UTC offset; if the time has an unusual name, "
            "pass time="
        )
        refuse(fields[name], differs[name], why)
    return groups.first()


def _pivot(fields: pd.DataFrame, t: np.ndarray, index: np.ndarray, places: pd.DataFrame) -> xr.Dataset:
    frame, stamps = pd.factorize(t, sort=True)
    check_size(
        len(stamps) * len(places) * fields.shape[1],
        f"{len(stamps):,} times at {len(places):,} places make",
        "Round the times to a common step and the positions to fixed stations, or read a part.",
    )
    readings = _once(fields, frame * len(places) + index)
    arrays = {name: np.full((len(stamps), len(places)), np.nan) for name in fields}
    for name, array in arrays.items():
        array.flat[readings.index] = readings[name]
    return _dataset(arrays, stamps, places)


def _dataset(fields: dict[str, np.ndarray], t: np.ndarray, places: pd.DataFrame) -> xr.Dataset:
    data = xr.Dataset(coords={"t": t, **{axis: ("site", places[axis].to_numpy()) for axis in places}})
    if not isinstance(places.index, pd.RangeIndex):
        data["site"] = places.index.to_numpy(dtype=str)
    for heading, values in fields.items():
        name, unit = split_unit(heading)
        name = heading if name in data.variables else name
        if name in data.variables:
            raise ValueError(f"the readings can't be called {name!r}, as a coordinate is. Rename the column.")
        data[name] = ("t", "site"), values, {"units": unit} if unit else {}
    return data


def _as_grid(data: xr.Dataset, axes: list[str]) -> xr.Dataset:
    ticks = [np.unique(data[axis]) for axis in axes]
    counts = [len(values) for values in ticks]
    if min(counts) < SMALLEST_GRID or np.prod(counts, dtype=float) != data.sizes["site"]:
        return data
    steps = np.diff(ticks[0])
    if len(axes) == 1 and counts[0] < 100 and np.ptp(steps) > 0.05 * steps.mean():
        return data  # any sensors on a line make a lattice
    return data.set_index(site=axes).unstack("site") if len(axes) > 1 else data.swap_dims(site=axes[0])
