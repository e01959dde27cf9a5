"""`solve`: equations and a starting field in, the solution out."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from tqdm import tqdm

from rbfpde_lib.data.layout import Array, Chart, axis_names, sensor_dataset
from rbfpde_lib.equations.given import Initial, as_dataset, boundary_on_plane, known_fields, starting_state
from rbfpde_lib.equations.placing import output_points, place_nodes
from rbfpde_lib.equations.sampling import Samples
from rbfpde_lib.equations.stability import check_shape, stabilised
from rbfpde_lib.equations.steady import settle
from rbfpde_lib.equations.stepping import march, march_explicitly
from rbfpde_lib.equations.system import Equations, Space, System, by_field, space_order
from rbfpde_lib.equations.terms import time_order
from rbfpde_lib.rbf.boundary import Boundary, Values
from rbfpde_lib.rbf.collocation import Scheme
from rbfpde_lib.rbf.domains import Domain, Nodes
from rbfpde_lib.rbf.plane import on_plane

MAX_VALUES = 500_000_000


def solve(
    equations: Equations,
    initial: Initial | None = None,
    t: ArrayLike | None = None,
    *,
    domain: Domain | None = None,
    boundary: Boundary | xr.Dataset | None = None,
    forcing: Mapping[str, Values] | xr.Dataset | None = None,
    at: ArrayLike | None = None,
    nodes: int | Nodes | None = None,
    stepper: str = "adaptive",
    tolerance: float = 1e-6,
    **scheme: Any,
) -> xr.Dataset:
    """Solve partial differential equations by RBF collocation.

    Parameters
    ----------
    equations
        An Equation or its text; a list or dict of them, one for each field; or a Discovery.
    initial
        A Dataset, whose first frame is the start; or a number or function ``f(points)``, or a dict of those
        by name, which holds at t = 0. For second order in time, the velocity is the entry ``u_t``, else it
        comes from the first two frames, else it is zero. For a steady equation, a first guess.
    t
        The times to return, ascending. None for a steady equation.
    domain
        By default, the region that ``initial`` covers.
    boundary
        A number or ``g(t, points)``; `Neumann`, `Robin`, or a list of conditions for parts of the boundary;
        a dict of these by field; ``"periodic"``; or a Dataset to read the values from. By default the
        boundary keeps its starting values.
    forcing
        The other fields in the equations, as numbers or functions ``f(t, points)`` by name, or as a Dataset.
        By default they are read from ``boundary`` or ``initial``.
    at
        ``(n, d)`` points to return. By default those of ``initial`` or another Dataset, else the nodes.
    nodes
        How many nodes, or the nodes themselves. By default a grid's own points.
    stepper, tolerance
        ``"adaptive"`` holds the error of each step to the tolerance. ``"explicit"`` takes one explicit step
        from each time to the next, as Saha and Mukhopadhyay do.
    **scheme
        ``kernel``, ``shape``, ``neighbors`` and ``degree``: see `rbf.collocation.Scheme`.

    Raises
    ------
    ValueError
        Also when the equation is ill-posed or its solution blows up.
    """
    found = by_field(getattr(equations, "equations", equations))
    orders = {name: time_order(equation.target) for name, equation in found.items()}
    initial, boundary, forcing = map(as_dataset, (initial, boundary, forcing))
    _check_options(stepper, tolerance, scheme)
    _check_kind(orders, initial, t, boundary)
    if t is None and boundary is None:
        boundary = initial

    datasets = [source for source in (initial, boundary, forcing) if isinstance(source, xr.Dataset)]
    chart = Chart.of(datasets[0]) if datasets else Chart(axis_names(_dimension(domain, nodes)))
    layout = None
    if datasets:
        layout = Samples(datasets[0], min(datasets[0], key=lambda name: name not in found), chart)
    domain, highest = on_plane(chart, domain, None)[0], space_order(found.values())
    domain, nodes = place_nodes(domain, nodes, layout, boundary, highest)
    points, inside = output_points(at, chart, domain, nodes, layout)
    if (1 if t is None else np.size(t)) * len(points) * len(found) > MAX_VALUES:
        raise ValueError(f"The result would hold over {MAX_VALUES:,} values. Ask for fewer times or points.")
    if taken := set(found) & {"t", *chart.axes}:
        raise ValueError(f"{taken.pop()} is a coordinate, so it can't be a field too. Rename the field.")

    method, known = Scheme(**scheme), known_fields(found, forcing, datasets, chart)
    check_shape(nodes, method, evolving=t is not None and stepper == "adaptive")
    conditions = boundary_on_plane(boundary, found, chart)
    space = Space(
        orders, nodes, conditions, space_order=highest, forcing=known, scheme=method, axes=chart.axes
    )
    system = System(found, space)
    begin, state = starting_state(system, 0.0 if initial is None else initial, chart)
    with np.errstate(all="ignore"):  # the solvers test what they get, and raise `Diverged`
        if t is None:
            stamps, times, states = np.zeros(1), np.zeros(1), iter([settle(system, state)])
        else:
            stamps, times = _times(t, begin, chart)
            states = _evolve(system, begin, state, times, stepper, tolerance)
        solved = _read(space, times, states, points, inside)
    if at is None and layout is not None:
        result = layout.like(stamps, solved)
    else:
        result = sensor_dataset(stamps, chart.unproject(points), solved, chart.coords)
    return result.isel(t=0, drop=True) if t is None else result


def _check_options(stepper: str, tolerance: float, scheme: Mapping[str, Any]) -> None:
    if stepper not in ("adaptive", "explicit"):
        raise ValueError(f"stepper must be 'adaptive' or 'explicit', not {stepper!r}.")
    if not 1e-12 <= tolerance <= 0.1:
        raise ValueError(f"tolerance must be from 1e-12 to 0.1, not {tolerance}.")
    options = [*(solve.__kwdefaults__ or ()), *(field.name for field in fields(Scheme))]
    if unknown := [name for name in scheme if name not in options]:
        raise ValueError(f"solve has no option {unknown[0]!r}. Its options are {', '.join(options)}.")


def _check_kind(orders: Mapping[str, int], initial: Any, t: Any, boundary: Any) -> None:
    """A problem is steady and has boundary values, or it evolves and has a start and times."""
    if any(orders.values()):
        if not all(orders.values()):
            raise ValueError(
                f"The equation for {min(orders, key=orders.__getitem__)} needs a time derivative too."
            )
        if t is None or initial is None:
            raise ValueError("To solve in time, pass initial and t.")
    elif t is not None:
        raise ValueError("The equation has no time derivative. Add one, or leave t out for the steady state.")
    elif boundary is None and not isinstance(initial, xr.Dataset):
        raise ValueError("A steady equation needs boundary values: pass boundary.")


def _dimension(domain: Any, nodes: Any) -> int:
    if isinstance(domain, Domain):
        return domain.dimension
    if isinstance(nodes, Nodes):
        return nodes.points.shape[1]
    raise ValueError("Pass a domain, such as rp.Box([(0, 1)]), or one Dataset as initial.")


def _times(t: ArrayLike, begin: float, chart: Chart) -> tuple[np.ndarray, Array]:
    """The times asked for, as the result's coordinate and as numbers."""
    stamps = np.atleast_1d(t)
    if chart.epoch is not None and stamps.dtype.kind in "OU":
        stamps = pd.to_datetime(stamps, utc=True).tz_localize(None).to_numpy()
    times = chart.seconds(stamps)
    if times.ndim > 1 or not times.size or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
        raise ValueError("t must be a list of one or more times, in ascending order.")
    # The start may have been stored in single precision.
    if times[0] < begin - min(2e-7 * abs(begin), 0.01 * np.diff(times).min(initial=np.inf)):
        raise ValueError(f"t must begin no earlier than the start, t = {chart.stamps(np.array(begin))}.")
    return stamps, np.maximum(times, begin)


def _evolve(
    system: System, begin: float, state: Array, times: Array, stepper: str, tolerance: float
) -> Iterator[Array]:
    """The state at each of the times, from its value at ``begin``."""
    stops = np.union1d(begin, times)
    if stepper == "explicit" or len(stops) == 1:
        states = march_explicitly(system, state, stops)
    else:
        states = march(stabilised(system, begin, state, np.ptp(stops)), state, stops, tolerance=tolerance)
    return islice(states, len(stops) - len(times), None)


def _read(
    space: Space, times: Array, states: Iterator[Array], points: Array, inside: np.ndarray
) -> dict[str, Array]:
    """Each field's ``(times, points)`` values, NaN outside."""
    reader = space.reader(None if points is space.nodes.points else points[inside])
    values = np.full((len(space.orders), len(times), len(points)), np.nan)
    for k, state in enumerate(tqdm(states, "Solving", len(times), leave=False, delay=3, disable=None)):
        values[:, k, inside] = (reader @ space.extended(times[k], state[:, None])).reshape(len(values), -1)
    return dict(zip(space.orders, values, strict=True))
