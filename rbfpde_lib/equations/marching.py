"""A quick stepper for fitting and forecasting: batches of states, modest accuracy, few factorisations."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.stability import RUNGE_KUTTA_REACH, Diverged, spectral_radius, stabilised
from rbfpde_lib.equations.stepping import cubic_weights, factorised
from rbfpde_lib.equations.system import System

TOLERANCE = 0.01
SMOOTH = 0.003  # a step may outgrow the usual one while its error is under this share of the tolerance
MAX_HALVINGS, MAX_DOUBLINGS = 7, 2
LONG = 32  # steps; a shorter march wouldn't win back the factorisations that doubling costs
BLOW_UP = 1e3


class Tableau(NamedTuple):
    """Stage i solves for ``rate(t + when[i] dt, y + ahead[i] @ stages) + carried[i] @ stages / dt``."""

    when: Array
    ahead: Array
    carried: Array
    final: Array
    error: Array


def _rosenbrock() -> tuple[float, Tableau]:
    """ROS34PW2, an L-stable W-method of third order, in the form that needs no Jacobian products."""
    gamma = 0.435866521508459
    alpha, gammas = np.zeros((4, 4)), gamma * np.eye(4)
    alpha[np.tril_indices(4, -1)] = 0.871733043016918, 0.844570600153694, -0.112990642364842, 0, 0, 1
    gammas[np.tril_indices(3, -1)] = -0.871733043016918, -0.903380570130441, 0.0541806723880953
    gammas[3, :3] = 0.242123807060953, -1.22325058390451, 0.545260255335102
    final, second_order = (alpha + gammas)[3], [0.378109031453694, -0.0960422922124232, 0.5, gamma / 2]
    inverse = np.linalg.inv(gammas).astype(float)
    return gamma, Tableau(
        alpha.sum(axis=1), alpha @ inverse, -inverse, final @ inverse, (final - second_order) @ inverse
    )


GAMMA, ROSENBROCK = _rosenbrock()
RUNGE_KUTTA = Tableau(
    when=np.array([0, 0.5, 0.5, 1]),
    ahead=np.diag([0.5, 0.5, 1], -1),
    carried=np.zeros((4, 4)),
    final=np.array([1, 2, 2, 1]) / 6,
    error=np.array([0, 1, -1, 0]) / 3,
)


def march_quickly(
    system: System, state: Array, t: Array, usual: float, units: Array, weights: Array | None = None
) -> Iterator[Array]:
    """A ``(size, batch)`` state at each time, in ascending pieces of shape ``(times, size, batch)``.

    Steps are ``usual``, halved where the first column needs it and doubled where it is very smooth;
    ``units`` (size,) is its usual size.
    """
    times, states, done = [t[0]], [state], 0
    for time, state in _steps(system, states[0], t, usual, units, weights) if len(t) > 1 else ():
        times.append(time)
        states.append(state)
        if len(times) == 24:  # hand over what lies between settled steps, so that memory stays bounded
            upto = int(np.searchsorted(t, times[-2]))
            yield _between(times, states, t[done:upto])
            times, states, done = times[-4:], states[-4:], upto
    yield _between(times, states, t[done:])


def _between(times: list[float], states: list[Array], t: Array) -> Array:
    values = cubic_weights(np.array(times), t) @ np.reshape(states, (len(states), -1))
    return values.reshape(len(t), *states[0].shape)


def _steps(
    system: System, state: Array, t: Array, usual: float, units: Array, weights: Array | None
) -> Iterator[tuple[float, Array]]:
    """Each step's time and state. A failed step renews the Jacobian, or if that is new, halves the step."""
    duration, calm, step = np.ptp(t), 0, None
    count, k, halvings = max(int(np.ceil(duration / usual - 1e-9)), min(len(t) - 1, 3)), 0, 0
    fewest = -MAX_DOUBLINGS * (count >= LONG and not _driven(system, t))
    count += -count % 2**-fewest
    while k < count:
        time, dt, fresh = t[0] + k * duration / count, duration / count, step is None
        with np.errstate(all="ignore"):
            step = step or _stepper(stabilised(system, time, state[:, 0], duration), time, state, dt, weights)
            after, error = step(time, state)
            # The fourth power notices trouble in one corner, without a single node deciding.
            size = np.mean((error[:, 0] / (units + np.abs(state[:, 0]))) ** 4) ** 0.25 / TOLERANCE
        if size < (1 if halvings >= 0 else 30 * SMOOTH) and np.abs(after[:, 0] / units).max() < BLOW_UP:
            state, k, calm = after, k + 1, (calm + 1) * (size < (0.15 if halvings > 0 else SMOOTH))
            yield t[0] + k * dt, state
            if halvings > fewest and calm >= 3 and k % 2 == 0:
                count, k, halvings, calm, step = count // 2, k // 2, halvings - 1, 0, None
        elif fresh and halvings == MAX_HALVINGS:
            raise Diverged(f"The solution blows up near t = {time:.4g}.")
        else:
            count, k, halvings, calm, step = count << fresh, k << fresh, halvings + fresh, 0, None


def _driven(system: System, t: Array) -> bool:
    """Whether an input changes with time. A long step could pass over a pulse in it."""
    edges = ([rows.values(time) for time in t] for rows in system.space.rows.values())
    return system.is_forced or any(np.ptp(values, axis=0).any() for values in edges)


def _stepper(
    system: System, t: float, state: Array, dt: float, weights: Array | None
) -> Callable[[float, Array], tuple[Array, Array]]:
    """A function that advances by ``dt`` from near this state, and estimates its error."""
    jacobian = system.jacobian(t, state[:, 0])
    parts = int(spectral_radius(jacobian) * dt / RUNGE_KUTTA_REACH) + 1
    tableau, solve = RUNGE_KUTTA, lambda rate: dt / parts * rate
    if parts > (2 if state.shape[1] == 1 else 5):  # what an implicit step costs in explicit ones
        # A W-method needs the Jacobian only roughly, so the coupling between fields is left out.
        ends = system.space.count * np.cumsum(
            [0, *Counter(block.name for block in system.space.blocks).values()]
        )
        own = sparse.block_diag([jacobian[first:last, first:last] for first, last in pairwise(ends)])
        tableau, solve, parts = ROSENBROCK, factorised(sparse.eye_array(len(state)) / (GAMMA * dt) - own), 1

    def step(time: float, state: Array) -> tuple[Array, Array]:
        for part in range(parts):
            stages: list[Array] = []
            for when, ahead, carried in zip(tableau.when, tableau.ahead, tableau.carried, strict=True):
                rate = system.rate(time + (part + when) * dt / parts, _combine(state, ahead, stages), weights)
                stages.append(solve(_combine(rate, carried / dt, stages)))
            state = _combine(state, tableau.final, stages)
        return state, _combine(0 * state, tableau.error, stages)

    return step


def _combine(start: Array, weights: Array, stages: list[Array]) -> Array:
    return sum((weight * stage for weight, stage in zip(weights, stages, strict=False) if weight), start)
