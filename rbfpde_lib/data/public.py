"""Public data sets, by name. None is part of this package."""

import os
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from rbfpde_lib.data.files import cache_folder
from rbfpde_lib.data.read import read

HOST = "https://raw.githubusercontent.com"
PYSINDY = "dynamicslab/pysindy/c4421fcec275c8f4cc5c1e93bebb961b212067ae/examples/data"
RUDY = "Rudy et al., through PySINDy; MIT licence"


@dataclass(frozen=True)
class Example:
    file: str
    folder: str | None  # repository, commit and path; None where the file can't be downloaded
    sha256: str
    credit: str
    axes: tuple[str, ...] | None = None


EXAMPLES = {
    "burgers": Example(
        "burgers.mat", PYSINDY, "a3e94965062ff4fc4b473c0909e0b1fb891dbc740dd7359743f38b351a281b8e", RUDY
    ),
    "kdv": Example(
        "kdv.mat", PYSINDY, "e858b69d5c6dbf867dadb889cdd22fb598b3e48625042594378817750a153d4f", RUDY
    ),
    "kuramoto_sivashinsky": Example(
        "kuramoto_sivishinky.mat",
        PYSINDY,
        "0e3607e2fe46297e7651d883cecfd3dec587f6555aaaa11e496b320e17ca4528",
        RUDY,
    ),
    "allen_cahn": Example(
        "AC.mat",
        "ITMO-NSS-team/EPDE/1f26cf937784314ec895d44c6035751d22324c73/projects/pic/data/ac",
        "266e97eedd9ef543d7f6d370fa5f06388761aa7da2b97e476562dcf1d644a175",
        "Through EPDE; BSD-3 licence",
    ),
    "sea_level": Example(
        "multivariate_ssh.csv",
        "ITMO-NSS-team/pytsbe/be9b60307b3ecd5f0a7cbdbdf9e235c68bd70559/data",
        "53bf108cabcdb2927dd6fbe50a84b3273e540e423e87eee358aaf747d742d24c",
        "ITMO NSS lab; BSD-3 licence",
    ),
    "north_sea": Example(
        "NorthSea_HD_and_windspeed.dfsu",
        "DHI/mikeio/b50d59c41920137728942e2b5c92aa455fdbaca6/tests/testdata",
        "e7321900fdac7d9e9a55f39d13f49704ef842c29291391b8cf24837f5d0fe900",
        "DHI; BSD-3 licence",
    ),
    "gel": Example(
        "data_paper.npy",
        "PhIMaL/DeePyMoD/5fad44f8194a90c899d880d4fa7d6d2f2f2763a4/paper/Advection_diffusion/Old/Paper",
        "f6006a4b073272af525e6b0f35be6f084b78406987f1f6d1391e5e6cddc80a4a",
        "The DeePyMoD authors; MIT licence",
        ("x", "y", "t"),
    ),
    "san_diego": Example(
        "ADH_SanDiego.nc",
        "Deltares/xugrid/ab6bac10240b50f9d82e8bb2aafebf25bb674c05/data",
        "c09eb694a0951f5d718179ebb167d1e7c2fdb8234ba8a5bb588dae3a3610b76a",
        "Through Deltares xugrid; MIT licence",
    ),
    "molene": Example(
        "molene_temperature.nc",
        None,
        "4980eee35066fe1017b5a6cc26c43a3be26d8b332e483ce38b9d276563d9f636",
        "Converted from bgirault-usc/Molene-Dataset; Licence Ouverte",
    ),
}


def load_example(name: str) -> xr.Dataset:
    """A public data set, with its producer in ``attrs["credit"]``.

    The names are ``burgers``, ``kdv``, ``kuramoto_sivashinsky``, ``allen_cahn``, ``sea_level``,
    ``north_sea``, ``gel``, ``san_diego`` and ``molene``, or those of the files. The file is looked for in the
    folder that ``RBFPDE_DATA`` names and in the cache, and only then downloaded.
    """
    for key, example in EXAMPLES.items():
        if name in (key, example.file, Path(example.file).stem):
            return read(_fetch(example), axes=example.axes).assign_attrs(credit=example.credit)
    raise ValueError(f"There is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")


def _fetch(example: Example) -> Path:
    cache = cache_folder("data")
    own = Path(os.environ.get("RBFPDE_DATA") or cache, example.file)
    if os.environ.get("RBFPDE_DATA") and own.is_file():
        return own
    remedy = f"Put {example.file} in {cache}, or in a folder that the environment variable RBFPDE_DATA names."
    if example.folder is None:
        if (cache / example.file).is_file():
            return cache / example.file
        raise FileNotFoundError(f"{example.file} has no download address ({example.credit}). {remedy}")
    import pooch

    url = f"{HOST}/{example.folder}/{example.file}"
    level = pooch.get_logger().level
    pooch.get_logger().setLevel("WARNING")  # it would print local paths into the reader's notebook
    try:
        return Path(pooch.retrieve(url, example.sha256, example.file, cache))
    except OSError as error:
        raise FileNotFoundError(f"Couldn't download {url}. {remedy}") from error
    finally:
        pooch.get_logger().setLevel(level)
