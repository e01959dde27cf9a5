"""A file in, a Dataset out."""

import csv
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import xarray as xr

from rbfpde_lib.data.arrays import open_arrays
from rbfpde_lib.data.cells import read_table
from rbfpde_lib.data.checks import missing_codes
from rbfpde_lib.data.files import PathLike
from rbfpde_lib.data.labelled import from_labelled, open_mike
from rbfpde_lib.data.names import Names
from rbfpde_lib.data.tables import from_table, station_table

TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm")
NETCDF = (".nc", ".nc4", ".cdf", ".netcdf")
ARRAYS = (".mat", ".npz", ".npy")


def read(
    path: PathLike,
    *,
    time: Names = None,
    coords: Names = None,
    values: Names = None,
    site: str | None = None,
    sites: PathLike | pd.DataFrame | None = None,
    axes: Names = None,
    missing: float | list[float] | None = None,
    time_units: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int = 0,
    encoding: str = "utf-8-sig",
    chunks: dict[str, int] | None = None,
) -> xr.Dataset:
    """Read sensor readings or a gridded field from CSV, Excel, NetCDF, MATLAB, NumPy or MIKE files.

    Parameters
    ----------
    time, coords, values, site
        The columns or variables that hold the time, the positions, the readings and the station's name.
        Usual names need none. For a wide table, ``values`` is what to call the readings.
    sites
        A second table with each station's name and position. A wide table needs it.
    axes
        The order of an array's axes where their lengths don't tell, such as ``("x", "y", "t")``.
    missing
        Numbers that stand for no reading. By default -9999 and its like, where they lie far from the rest.
    time_units
        What times written as numbers count: ``"hours since 2024-01-01"`` makes dates, ``"s"`` keeps numbers.
    dayfirst, decimal, sheet, encoding
        How a table is written, where the table itself doesn't show it.
    chunks
        Leaves a NetCDF file's readings on disk, as Dask arrays; ``{}`` takes the file's own chunks.

    Returns
    -------
    xarray.Dataset
        Variables on ``(t, site)`` with positions on ``site``, or on ``(t, x, ...)``. Dates are in UTC.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    form: dict[str, Any] = {"site": site, "decimal": decimal, "encoding": encoding}
    names: dict[str, Any] = {"time": time, "coords": coords, "values": values}
    places = None
    if isinstance(sites, pd.DataFrame):
        places = station_table(sites.reset_index(drop=isinstance(sites.index, pd.RangeIndex)), coords, site)
    elif sites is not None:
        with _naming(second := Path(sites).expanduser()):
            places = station_table(read_table(second, sheet=0, **form), coords, site)
    with _naming(path):
        if suffix in TABLES:
            table = read_table(path, sheet=sheet, **form)
            data = from_table(table, places, site=site, dayfirst=dayfirst, time_units=time_units, **names)
        elif suffix in NETCDF:
            source = xr.open_dataset(
                path, engine="netcdf4", chunks=chunks, decode_times=False, decode_timedelta=False
            )
            with source:  # chunks open the file again when they are computed
                data = from_labelled(source, site=site, time_units=time_units, **names)
        elif suffix in ARRAYS:
            data = from_labelled(open_arrays(path, places, axes=axes, **names), time_units=time_units)
        elif suffix == ".dfsu":
            data = from_labelled(open_mike(path), site=site, **names)
        else:
            raise ValueError(
                f"this kind of file isn't read. Save it as one of {', '.join(TABLES + NETCDF + ARRAYS)}."
            )
    missing = [] if missing is None and data.chunks else missing
    for name, field in data.items():
        codes = missing_codes(field.values) if missing is None else pd.Series(missing, dtype=float).tolist()
        for code in codes:  # to single precision, in which a file may have held it
            data[name] = data[name].where(abs(field - code) > 2e-7 * abs(code))
        if codes and missing is None:
            warnings.warn(
                f"{path.name}: {codes} in {name!r} is read as missing. missing=[] keeps it.", stacklevel=2
            )
    return data


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Puts the file's name before whatever is wrong with it."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    if not path.stat().st_size:
        raise ValueError(f"{path.name}: the file is empty.")
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f'{path.name}: it is not UTF-8 text. Save it as "CSV UTF-8", or pass encoding=.'
        ) from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    except (OSError, EOFError, BadZipFile, csv.Error) as error:
        raise ValueError(
            f"{path.name}: it is cut short or not a {path.suffix} file ({error}). Export it again."
        ) from None
