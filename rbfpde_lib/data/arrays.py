"""MATLAB and NumPy files, whose arrays don't name their axes, as Datasets."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbfpde_lib.data.layout import axis_names
from rbfpde_lib.data.names import Names, given, positions, usual

SOLUTIONS = {"usol": "u", "uu": "u", "u_sol": "u", "vsol": "v", "vv": "v"}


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
