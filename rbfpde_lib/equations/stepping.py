"""Stepping a collocated system in time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.stability import Diverged, spectral_radius
from rbfpde_lib.equations.system import System

BLOW_UP = 1e8  # times the size at the start
MAX_STEPS = 10_000_000


def march(system: System, state: Array, t: Array, *, tolerance: float = 1e-6) -> Iterator[Array]:
    """The ``(size,)`` state at each time, from its value at ``t[0]``, with steps chosen for accuracy.

    Stiff systems get an implicit Radau method and others an explicit one, so no step is unstable.
    """
    from scipy.integrate import RK45, Radau

    duration, space = t[-1] - t[0], system.space

    def rate(time: float, y: Array) -> Array:
        return system.rate(time, y[:, None])[:, 0]

    if not np.isfinite(rate(t[0], state)).all():
        raise Diverged("The equation isn't finite at the starting state.")
    radius = spectral_radius(system.jacobian(t[0], state))
    scale = _scales(system, state, t, radius)
    # A sparse factorisation costs little in one dimension, and many explicit steps in three.
    stiff = radius * duration > 600 * 5 ** len(space.axes)
    options = {"jac": lambda time, y: system.jacobian(time, y).tocsc()} if stiff else {}
    stepper = (Radau if stiff else RK45)(
        rate, t[0], state, t[-1], rtol=tolerance, atol=tolerance * scale, **options
    )
    if stiff:
        # Radau's own factorisation ignores the pattern's symmetry, and takes three times as long. Pivoting
        # would spoil that symmetry; Radau tests its iterations, and shortens a step that needed it.
        stepper.lu, stepper.solve_lu = partial(factorised, pivoting=0.0), lambda solve, right: solve(right)
    steps = 0
    yield state
    for time in t[1:]:
        while stepper.t < time:
            stepper.step()
            if (steps := steps + 1) >= 1000 and steps * duration > MAX_STEPS * (stepper.t - t[0]):
                raise Diverged(
                    f"{steps:,} steps cover only {stepper.t - t[0]:.3g} of the time {duration:.3g}, and the "
                    f"limit is {MAX_STEPS:,}. Check the units of t and of the coefficients, or stop earlier."
                )
            if stepper.status == "failed" or not (np.abs(stepper.y) < BLOW_UP * scale).all():
                raise _blow_up(stepper.t)
        yield stepper.dense_output()(time)


def cubic_weights(knots: Array, at: Array) -> sparse.csr_array:
    """The matrix that interpolates from ascending ``knots`` by the cubic through the nearest four."""
    width = min(4, len(knots))
    near = np.clip(np.searchsorted(knots, at) - 2, 0, len(knots) - width)[:, None] + np.arange(width)
    gaps, own = knots[near][:, :, None] - knots[near][:, None, :], np.eye(width, dtype=bool)
    weights = np.where(own, 1, (at[:, None] - knots[near])[:, None] / np.where(own, 1, gaps)).prod(axis=2)
    return sparse.csr_array(
        (weights.ravel(), near.ravel(), width * np.arange(len(at) + 1)), (len(at), len(knots))
    )


def factorised(matrix: sparse.sparray, *, pivoting: float = 0.01) -> Callable[[Array], Array]:
    """A solver for a matrix whose pattern is nearly symmetric, as stencils' are."""
    try:
        return splu(
            sparse.csc_array(matrix), "MMD_AT_PLUS_A", pivoting, options={"SymmetricMode": True}
        ).solve
    except RuntimeError:
        raise Diverged("The equations are singular on these nodes. Check the boundary conditions.") from None


def march_explicitly(system: System, state: Array, t: Array) -> Iterator[Array]:
    """One explicit step from each time to the next, stable or not: see `System.step_matrix`."""
    yield state
    for time, dt in zip(t, np.diff(t), strict=False):
        state = state.copy()
        for rows in system.explicit_order():
            state[rows] += dt * system.rate(time, state[:, None])[rows, 0]
        if not np.isfinite(state).all():
            raise Diverged(f"The explicit step overflowed at t = {time:.4g}. Shorten it, or use the default.")
        yield state


def _scales(system: System, state: Array, t: Array, radius: float) -> Array:
    """The size to expect of each entry of the state, in the data's own units."""
    space, duration = system.space, t[-1] - t[0]
    pushes = [
        system.rate(time, state[:, None])[:, 0] for time in t[0] + duration * np.array([0, 0.13, 0.41, 1])
    ]
    time = duration / (1 + duration * radius)
    reach = np.maximum(np.abs(state), time * np.abs(pushes).max(axis=0)).reshape(-1, space.count).max(axis=1)
    powers = np.array([time ** len(block.derivative) for block in space.blocks])
    names = np.array([block.name for block in space.blocks])
    sizes = np.array([(reach * powers)[names == name].max() for name in names])
    sizes[sizes == 0] = sizes.max() or 1.0
    return np.repeat(sizes / powers, space.count)


def _blow_up(time: float) -> Diverged:
    return Diverged(
        f"The solution blows up near t = {time:.4g}. If the equation shouldn't, its solution is too sharp "
        "for the nodes: pass more nodes, or a smoother start."
    )
