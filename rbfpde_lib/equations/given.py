"""What a caller gives the solver (start, boundary values, forcing), checked and put on the chart's plane."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rbfpde_lib.data.layout import Array, Chart
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.sampling import Samples
from rbfpde_lib.equations.system import Forcing, System
from rbfpde_lib.rbf.boundary import Boundary, check_arguments, one_a_point
from rbfpde_lib.rbf.plane import functions_on_plane

Profile = float | Callable[[Array], ArrayLike]
Initial = xr.Dataset | Profile | Mapping[str, Profile]


def as_dataset(given: Any) -> Any:
    """A DataArray, or a dict of them, as a Dataset. Anything else as it is."""
    if isinstance(given, xr.DataArray):
        return given.to_dataset(name=given.name or "u")
    if isinstance(given, dict) and given and all(isinstance(value, xr.DataArray) for value in given.values()):
        return xr.Dataset(given)
    return given


def boundary_on_plane(boundary: Any, names: Iterable[str], chart: Chart) -> Boundary | None:
    if isinstance(boundary, xr.Dataset):
        return {name: Samples(boundary, name, chart) for name in names}
    check_arguments("boundary", boundary, "t", "points")
    return functions_on_plane(chart, boundary)


def known_fields(
    equations: Mapping[str, Equation], forcing: Any, datasets: list[xr.Dataset], chart: Chart
) -> Forcing:
    """The fields without an equation, as functions: from ``forcing``, else the last Dataset with each."""
    if forcing is not None and not isinstance(forcing, Mapping):
        raise ValueError("forcing names each field, as in forcing={'f': function}; or it is a Dataset.")
    needed = {token.name for equation in equations.values() for token in equation.tokens} - set(equations)
    sources = {name: data for data in datasets for name in needed if name in data.data_vars}
    known: dict[str, Any] = {name: Samples(data, name, chart) for name, data in sources.items()}
    if forcing is not None and not isinstance(forcing, xr.Dataset):
        known |= {name: functions_on_plane(chart, _forcing(name, given)) for name, given in forcing.items()}
    return known


def starting_state(system: System, initial: Any, chart: Chart) -> tuple[float, Array]:
    """The time at which the solution starts, and the state then."""
    space = system.space
    keys = {
        block.name + "_" * bool(block.derivative) + "".join(block.derivative): block for block in space.blocks
    }
    if not isinstance(initial, Mapping):
        initial = dict.fromkeys(space.orders, initial)
    if missing := [name for name in space.orders if name not in initial]:
        raise ValueError(f"initial has no {missing[0]}; it has {list(initial)}.")
    state, points = np.zeros(space.size), space.nodes.points
    if not isinstance(initial, xr.Dataset):
        for key, profile in initial.items():
            if key not in keys:
                raise ValueError(f"initial has {key!r}, but these equations start from {list(keys)}.")
            check_arguments("initial", profile, "points")
            values = profile(chart.unproject(points)) if callable(profile) else profile
            state[space.block(keys[key])] = one_a_point("initial", values, len(points))
        return 0.0, state

    differenced = []
    for key, block in keys.items():
        samples = Samples(initial, key if key in initial else block.name, chart, space.nodes.period)
        begin = samples.t[0]
        if key in initial:
            state[space.block(block)] = samples(begin, points)
        elif len(samples.t) > 1 and len(block.derivative) == 1:
            dt = samples.t[1] - begin
            state[space.block(block)] = (samples(samples.t[1], points) - samples(begin, points)) / dt
            differenced.append((space.block(block), dt))
    for rows, dt in differenced:  # the difference of two frames is the velocity half a step late
        state[rows] -= dt / 2 * system.rate(begin, state[:, None])[rows, 0]
    return begin, state


def _forcing(name: str, given: Any) -> Callable[[float, Array], Array]:
    role = f"The forcing {name}"
    check_arguments(role, given, "t", "points")
    return lambda t, points: one_a_point(role, given(t, points) if callable(given) else given, len(points))
