"""`solve`: equations and a starting field in, the solution out."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from tqdm import tqdm

from rbfpde_lib.data.layout import Array, Chart, axis_names, is_sensors, sensor_dataset
from rbfpde_lib.equations.sampling import Samples, grid_nodes
from rbfpde_lib.equations.stability import stabilised
from rbfpde_lib.equations.stepping import march, march_explicitly, settle
from rbfpde_lib.equations.system import Equations, Forcing, System, by_field, space_order
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.collocation import Scheme
from rbfpde_lib.rbf.domains import Domain, Nodes, around
from rbfpde_lib.rbf.plane import on_plane

Profile = float | Callable[[Array], ArrayLike]
DEFAULT_NODES = {1: 500, 2: 2500, 3: 6000}
MAX_NODES, MAX_VALUES = 500_000, 500_000_000


def solve(
    equations: Equations,
    initial: xr.Dataset | Profile | Mapping[str, Profile] | None = None,
    t: ArrayLike | None = None,
    *,
    domain: Domain | None = None,
    boundary: Boundary | xr.Dataset | None = None,
    forcing: Forcing | xr.Dataset | None = None,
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
        An Equation or its text, or a list or dict of them, one for each field.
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
        The other fields in the equations, as functions ``f(t, points)`` by name or as a Dataset. By default
        they are read from ``boundary`` or ``initial``.
    at
        ``(n, d)`` points to return. By default those of ``initial``, else the nodes.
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
    found = by_field(equations)
    if stepper not in ("adaptive", "explicit"):
        raise ValueError(f"stepper must be 'adaptive' or 'explicit', not {stepper!r}.")
    datasets = [source for source in (forcing, boundary, initial) if isinstance(source, xr.Dataset)]
    layout = datasets[-1] if datasets else None
    if layout is not None:
        chart = Chart.of(layout)
    elif domain is not None or isinstance(nodes, Nodes):
        chart = Chart(axis_names(domain.dimension if domain else nodes.points.shape[1]))  # type: ignore[union-attr]
    else:
        raise ValueError("Pass a domain, such as rp.Box([(0, 1)]), or a Dataset as initial.")
    copied = isinstance(boundary, xr.Dataset)
    domain, conditions = on_plane(chart, domain, None if isinstance(boundary, xr.Dataset) else boundary)
    if isinstance(boundary, xr.Dataset):
        conditions = {name: Samples(boundary, name, chart) for name in found}
    periodic = isinstance(boundary, str) and boundary == "periodic"
    own = None if layout is None else Samples(layout, next(iter(layout.data_vars)), chart)

    if nodes is None and own is not None and not is_sensors(own.data):
        # Values copied from data also fix the slope, through a second layer of nodes.
        layers = (space_order(found.values()) + 1) // 2 if copied else 1
        nodes = grid_nodes(own, domain, periodic=periodic, layers=max(layers, 1))
    if not isinstance(nodes, Nodes):
        domain = domain or around(own.points)  # type: ignore[union-attr]
        count = DEFAULT_NODES.get(domain.dimension, 6000) if nodes is None else nodes
        if not 5 <= count <= MAX_NODES:
            raise ValueError(f"nodes must be from 5 to {MAX_NODES:,}, not {count:,}.")
        nodes = domain.nodes(count, periodic=periodic)
    if len(nodes.points) > MAX_NODES:
        raise ValueError(
            f"The grid has {len(nodes.points):,} points and the limit is {MAX_NODES:,}. Pass nodes."
        )

    known: dict[str, Any] = {str(name): data for data in datasets[::-1] for name in data.data_vars}
    needed = {token.name for equation in found.values() for token in equation.tokens} - set(found)
    known = {name: Samples(data, name, chart) for name, data in known.items() if name in needed}
    if isinstance(forcing, Mapping) and not isinstance(forcing, xr.Dataset):
        known |= on_plane(chart, None, forcing)[1]  # type: ignore[arg-type]
    system = System.on(found, nodes, conditions, forcing=known, scheme=Scheme(**scheme))
    space = system.space

    points = chart.project(at) if at is not None else nodes.points if own is None else own.points
    inside = domain.contains(points) if domain and not periodic else np.ones(len(points), dtype=bool)
    if at is not None and not inside.all():
        raise ValueError(f"The point {np.asarray(at)[~inside][0]} is outside the domain.")
    if at is None and own is not None and domain is None and not is_sensors(own.data):
        inside = own.water
    reader = space.reader(None if points is nodes.points else points[inside])

    if not any(space.orders.values()):
        if boundary is None and not isinstance(initial, xr.Dataset):
            raise ValueError("A steady equation needs boundary values: pass boundary.")
        times, skip = np.zeros(1), 0
        states = iter(
            [settle(system, _starting_state(system, 0.0 if initial is None else initial, chart)[1])]
        )
    else:
        if t is None or initial is None or not all(space.orders.values()):
            raise ValueError("To solve in time, pass initial and t, and give each field a time derivative.")
        begin, state = _starting_state(system, initial, chart)
        asked = chart.seconds(np.atleast_1d(t))
        if (
            not np.isfinite(asked).all()
            or (np.diff(asked) <= 0).any()
            or asked[0] < begin - 1e-9 * np.ptp(asked)
        ):
            raise ValueError(
                f"t must ascend, and begin no earlier than the start, t = {chart.stamps(np.array(begin))}."
            )
        skip = int(asked[0] > begin)
        times = np.r_[[begin] * skip, asked]
        if stepper == "explicit" or len(times) == 1:
            states = march_explicitly(system, state, times)
        else:
            states = march(stabilised(system, begin, state, np.ptp(times)), state, times, tolerance=tolerance)

    if len(times) * len(points) * len(found) > MAX_VALUES:
        raise ValueError(
            f"The solution would hold over {MAX_VALUES:,} values. Ask for fewer times or points."
        )
    values = np.full((len(times), len(found), len(points)), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        for k, state in enumerate(tqdm(states, "Solving", len(times), leave=False, delay=3, disable=None)):
            values[k][:, inside] = (reader @ space.extended(times[k], state[:, None])).reshape(len(found), -1)
    fields = {name: values[skip:, m] for m, name in enumerate(found)}
    stamps = np.atleast_1d(t) if any(space.orders.values()) else times  # type: ignore[arg-type]
    if at is None and own is not None:
        result = own.like(stamps, fields)
    else:
        result = sensor_dataset(stamps, chart.unproject(points), fields, chart.coords)
    return result if any(space.orders.values()) else result.isel(t=0, drop=True)


def _starting_state(system: System, initial: Any, chart: Chart) -> tuple[float, Array]:
    """The time at which the solution starts, and the state then."""
    space, points = system.space, system.space.nodes.points
    state, begin, differenced = np.zeros(space.size), 0.0, []
    if not isinstance(initial, Mapping):
        initial = dict.fromkeys(space.orders, initial)
    for block in space.blocks:
        key = block.name + "_" * bool(block.derivative) + "".join(block.derivative)
        if key not in initial and not block.derivative:
            raise ValueError(f"initial has no {key}; it has {list(initial)}.")
        if isinstance(initial, xr.Dataset):
            samples = Samples(initial, key if key in initial else block.name, chart, space.nodes.period)
            begin = samples.t[0]
            if key in initial:
                state[space.block(block)] = samples(begin, points)
            elif len(samples.t) > 1 and len(block.derivative) == 1:
                dt = samples.t[1] - begin
                state[space.block(block)] = (samples(samples.t[1], points) - samples(begin, points)) / dt
                differenced.append((space.block(block), dt))
        elif key in initial:
            profile = initial[key]
            state[space.block(block)] = np.ravel(
                profile(chart.unproject(points)) if callable(profile) else profile
            )
    if not np.isfinite(state).all():
        raise ValueError("initial must be finite everywhere in the domain.")
    for rows, dt in differenced:  # the difference of two frames is the velocity half a step late
        state[rows] -= dt / 2 * system.rate(begin, state[:, None])[rows, 0]
    return begin, state
