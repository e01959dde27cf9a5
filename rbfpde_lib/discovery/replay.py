"""The check that no fit can fake: solve the equations from the data's start, and compare with the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import ndimage
from scipy.fft import dctn, idctn

from rbfpde_lib.data.layout import Chart, field_names, is_sensors
from rbfpde_lib.discovery.spectrum import noise_in, wiener_gain
from rbfpde_lib.discovery.tiles import MOST_POINTS, tiling
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.solve import solve
from rbfpde_lib.equations.stepping import Diverged
from rbfpde_lib.equations.terms import time_order

BOUNDARIES = {"periodic": "periodic boundaries", "data": "boundary values from the data"}
NOISY = 2e-3  # of a field's spread: cleaner data starts the solution as it is
SIDES = {1: 4096, 2: 128, 3: 24}  # by dimension, the most points along an axis that are solved for
CLOSE = 0.05  # a periodic solution this near the filtered data needs no rival


@dataclass(frozen=True)
class Replay:
    """``solution`` is laid out like the data, or None if there is none. ``message`` says what happened.

    ``errors`` gives, for each variable, the RMS difference from the data over the data's standard deviation.
    Noise in the data counts towards it.
    """

    solution: xr.Dataset | None
    errors: dict[str, float]
    message: str
    complete: bool = False  # whether it reached the last frame asked for


def replay(
    equations: Mapping[str, Equation], data: xr.Dataset, *, boundary: str = "auto", frames: int = 256
) -> Replay:
    """Solve discovered equations against their data. A blow-up is reported, not raised.

    Parameters
    ----------
    boundary
        ``"periodic"``; ``"data"`` to copy the values at the edge; or ``"auto"``, which also tries periodic
        boundaries if opposite edges of a grid match, and keeps the nearer solution.
        Unless it is ``"periodic"``, a large grid is solved on the window where the fields vary most.
    frames
        The most frames to solve for.
    """
    if boundary not in ("auto", *BOUNDARIES) or frames < 2:
        raise ValueError("boundary must be 'auto', 'periodic' or 'data', and frames 2 or more.")
    data = data[list(field_names(data))]
    if "t" in data.dims:  # with some frames to spare for the filter
        data = data.isel(t=np.argsort(data["t"].values)[: frames + 24])
    steady = not any(time_order(equation.target) for equation in equations.values())
    if steady and "t" in data.dims:
        data = data.isel(t=0, drop=True)
    whole = data
    if not is_sensors(data):
        data = data if boundary == "periodic" else _window(data)
        if (size := data[next(iter(data))].size) > MOST_POINTS:
            return Replay(
                None, {}, f"{size:,} points are too many to solve for. Use boundary='data' or fewer frames."
            )
    where, data = "" if data is whole else " A window of the grid was used.", data.compute()
    source = data if is_sensors(data) else data.map(_denoise)
    if not steady:
        # The filter has only one side to go on in the first frames.
        first = 0 if source.equals(data) else min(data.sizes["t"] // 10, 8)
        data, source = (d.isel(t=slice(first, first + frames)) for d in (data, source))
    wraps = (
        boundary == "auto" and not (steady or where or is_sensors(data)) and _wraps(source[list(equations)])
    )
    attempts = []
    for kind in [boundary] if boundary != "auto" else ["periodic"] * wraps + ["data"]:
        solution, message = _attempt(equations, source, kind, steady)
        if solution is None:
            attempts.append((np.inf, Replay(None, {}, message)))
            continue
        missed = 0 if steady else 1 - solution.sizes["t"] / data.sizes["t"]
        distance = max(_errors(solution, source).values()) + 100 * missed
        attempts.append((distance, Replay(solution, _errors(solution, data), message + where, not missed)))
        if distance < CLOSE:
            break
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _window(data: xr.Dataset) -> xr.Dataset:
    coords = list(Chart.of(data).coords)
    shape, side = np.array([data.sizes[dim] for dim in coords]), SIDES[min(len(coords), 3)]
    if shape.prod() <= side ** len(coords):
        return data
    data = data.sortby(coords)
    frame = (data.isel(t=data.sizes["t"] // 2) if "t" in data.dims else data).compute()
    scaled = (frame / frame.std()).to_array()
    windows = [dict(zip(coords, box, strict=True)) for box in tiling(shape, -(-shape // side))]
    return data.isel(
        max(windows, key=lambda box: float((scaled[box].var(coords) * scaled[box].count()).sum()))
    )


def _attempt(
    equations: Mapping[str, Equation], source: xr.Dataset, kind: str, steady: bool
) -> tuple[xr.Dataset | None, str]:
    """The solution over all the frames, or else over the first half or quarter, and a sentence on it."""
    spans = [None] if steady else [source["t"].values[: max(source.sizes["t"] // k, 2)] for k in (1, 2, 4)]
    trouble = ""
    for t in spans:
        try:
            solution = solve(
                equations, source, t, boundary=source if kind == "data" else kind, tolerance=1e-4
            )
        except Diverged as fault:
            trouble = trouble or f"{fault} "
        except ValueError as fault:
            return None, f"The equations could not be solved with {BOUNDARIES[kind]}. {fault}"
        else:
            span = "" if t is None else f" for {len(t)} frames"
            return solution, f"{trouble}Solved{span} with {BOUNDARIES[kind]}."
    return None, f"{trouble}There is no solution to show."


def _errors(solution: xr.Dataset, data: xr.Dataset) -> dict[str, float]:
    data = data.sel(t=solution["t"]) if "t" in solution.dims else data
    misses = ((solution - data) ** 2).mean() ** 0.5
    return {str(name): float(misses[name]) / (float(data[name].std()) or 1.0) for name in solution.data_vars}


def _denoise(field: xr.DataArray) -> xr.DataArray:
    """A Wiener filter on cosine modes. Noise in a start would be amplified by every derivative."""
    missing = field.isnull().values
    values = field.values.astype(float)
    if missing.any():
        values = values[
            tuple(ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True))
        ]
    modes = dctn(values, norm="ortho")
    noise = noise_in(modes[tuple(slice(n // 2, None) for n in modes.shape)], 0)
    if noise <= NOISY * values.std():
        return field
    return field.copy(data=idctn(modes * wiener_gain(modes, noise**2), norm="ortho")).where(~missing)


def _wraps(data: xr.Dataset) -> bool:
    """Whether every field steps from its last point to its first about as gently as between neighbours."""
    for dim in Chart.of(data).coords:
        seam = abs(data.isel({dim: 0}, drop=True) - data.isel({dim: -1}, drop=True)).mean()
        if (seam > 4 * abs(data.diff(dim)).mean()).to_array().any():
            return False
    return True
