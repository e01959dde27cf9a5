"""From a Dataset to its equations: the options and checks that all methods share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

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
    runs = as_runs(data)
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
        from rbfpde_lib.discovery.posedness import ill_posed

        runs = within_memory([run[list(names)] for run in runs])
        grids = [
            to_grid(run.squeeze("t", drop=True) if steady and "t" in run.dims else run, chart) for run in runs
        ]
        found = _method(method, options)(grids, space, seed=seed, **options)
        if found.reliable and any(ill_posed(found.equations, grid, space) for grid in grids):
            found = replace(found, reliable=False, reason=ILL_POSED)

    return replace(found.in_units(chart, steady=steady), method=found.method or method)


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
