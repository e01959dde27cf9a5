"""From a Dataset to its equations: the options and checks that all methods share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

import xarray as xr

from rbfpde_lib.data.layout import Chart, Data, all_readings, as_runs, field_names, is_sensors, to_grid
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.space import Names, SearchSpace
from rbfpde_lib.discovery.tiles import within_memory

METHODS = ("weak", "epde")
ILL_POSED = (
    "The equation fits, but it is ill-posed on this data: the shorter a wave, the faster it grows, "
    "so it can't be solved forward in time. Look for another in the front, or forbid a term."
)


def discover(
    data: Data,
    *,
    method: str = "weak",
    seed: int = 0,
    tokens: Names = (),
    forcing: Names = (),
    require: Names | Mapping[str, Names] = (),
    forbid: Names = (),
    order: int | None = None,
    space_order: int | None = None,
    factors: int | None = None,
    **options: Any,
) -> Discovery:
    """Find the partial differential equation that each variable obeys.

    Parameters
    ----------
    data
        A Dataset on a grid or at sensors, or a list of separate runs of one system. NaN is missing.
    method
        ``"weak"`` integrates the terms against test functions and needs no tuning. ``"epde"`` is the method
        of Maslyaev, Hvatov and Kalyuzhnaya, on pointwise derivatives of a grid.
    seed
        One seed gives one answer.
    tokens
        Further factors to build terms from, such as ``["x", "sin(u)"]``.
    forcing
        Variables that are known inputs: they may appear in terms, and get no equation.
    require, forbid
        Terms such as ``"u*u_x"``. ``require`` may also be a dict by variable.
    order
        The order in time: 1, 2, or 0 for a steady equation. By default it is found from the data.
    space_order
        The highest space derivative. By default 4 in one dimension and 2 in more.
    factors
        The most factors in a term. By default 3, or the paper's 2 for ``"epde"``.
    **options
        Settings of the method itself.

    Returns
    -------
    Discovery
        Coefficients are in the data's units: seconds if ``t`` holds dates, metres for lon/lat.
    """
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}. Use one of {METHODS}.")
    runs = [run if is_sensors(run) else _squeezed(run) for run in as_runs(data)]
    chart, names = Chart.of(runs[0]), field_names(runs[0])
    if any(set(field_names(run)) != set(names) or set(run.dims) != set(runs[0].dims) for run in runs):
        raise ValueError("The runs have different variables or dimensions. Pass runs of one system.")
    steady = all(run.sizes.get("t", 1) == 1 for run in runs)
    space = SearchSpace.of(
        names,
        chart.axes,
        steady=steady,
        tokens=tokens,
        forcing=forcing,
        require=require,
        forbid=forbid,
        order=order,
        space_order=space_order,
        factors=(2 if method == "epde" else 3) if factors is None else factors,
    )
    if is_sensors(runs[0]):
        if method == "epde":
            raise ValueError(
                "method='epde' needs a grid, and this data is at sensors. Use the default method."
            )
        found = _method("sensors", options)(all_readings(runs), space, seed=seed, **options)
    else:
        from rbfpde_lib.discovery.gaps import without_dead
        from rbfpde_lib.discovery.posedness import ill_posed

        if odd := {dim for name in names for dim in runs[0][name].dims} - {"t", *chart.coords}:
            raise ValueError(
                f"The dimension {odd.pop()!r} is neither t nor a position. If it is the time, rename it to "
                "t; if it counts runs, pass them as a list; or drop the variables that have it."
            )
        grids = [to_grid(run, chart) for run in within_memory([run[list(names)] for run in runs])]
        for grid in () if steady else grids:
            grid.fields.update({name: without_dead(grid.fields[name]) for name in space.fields})
        found = _method(method, options)(grids, space, seed=seed, **options)
        if found.reliable and any(ill_posed(found.equations, grid, space) for grid in grids):
            found = replace(found, reliable=False, reason=ILL_POSED)

    return replace(found.in_units(chart, steady=steady), method=found.method or method)


def _squeezed(grid: xr.Dataset) -> xr.Dataset:
    """Along an axis with one point there is no derivative. Latitude stays, since the chart needs it."""
    return grid.squeeze(
        [dim for dim, size in grid.sizes.items() if size == 1 and dim not in ("lon", "lat")], drop=True
    )


def _method(name: str, options: Mapping[str, Any]) -> Callable[..., Discovery]:
    """``discover_<name>``, loaded only now to keep the package quick to import."""
    function = getattr(import_module(f"rbfpde_lib.discovery.{name}"), f"discover_{name}")
    own = signature(function).parameters
    if not any(p.kind is Parameter.VAR_KEYWORD for p in own.values()) and (
        unknown := set(options) - set(own)
    ):
        known = [*signature(discover).parameters][1:-1] + [key for key in [*own][2:] if key != "seed"]
        raise ValueError(f"Unknown option {sorted(unknown)[0]!r}. This method takes {', '.join(known)}.")
    return function
