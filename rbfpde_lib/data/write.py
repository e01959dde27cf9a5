"""A forecast as NetCDF and as CSV."""

import re

import xarray as xr

from rbfpde_lib.data.files import PathLike, atomic


def write_netcdf(data: xr.Dataset, path: PathLike) -> None:
    """A variable whose name NetCDF forbids gets underscores in it, and keeps the name as ``long_name``."""
    data = data.copy()
    for name in map(str, list(data)):
        if (legal := re.sub(r"^\W|[/\x00-\x1f]", "_", name)) != name:
            data[name].attrs["long_name"] = name
            data = data.rename({name: legal})
    with atomic(path) as draft:
        data.to_netcdf(draft, engine="netcdf4")


def write_csv(data: xr.Dataset, path: PathLike) -> None:
    """A long table that `rp.read` reads back. An apostrophe keeps a spreadsheet from running a name."""

    def inert(name: object) -> str:
        return re.sub(r"^(?=\s*[=+\-@])", "'", str(name))

    data = data.assign_coords(site=[inert(name) for name in data["site"].values])
    table = data.to_dataframe(["t", "site"])[
        [name for name in (*data.coords, *data) if name not in data.dims]
    ]
    with atomic(path) as draft:
        table.rename(columns=inert).to_csv(draft)
