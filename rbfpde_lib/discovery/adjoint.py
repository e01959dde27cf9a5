"""How a stretch's readings respond to the starting state and to any term, by one sweep back in time.

The adjoint of a reading is a test function that follows the equation backwards from its sensor. Its value
at the start is the reading's gradient by the state, and its integral against a term is the gradient by that
term's coefficient. So one sweep serves any number of candidate terms.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.stability import RUNGE_KUTTA_REACH, spectral_radius
from rbfpde_lib.equations.system import System

# Given a time and a state: the rows of the state that candidate terms drive, and their (count, terms) values.
Pushes = Callable[[float, Array], list[tuple[slice, Array]]]
TINY = np.float32(1e-15)  # added to keep clear of denormal numbers, on which arithmetic is slow


def sweep_back(
    system: System, stretch: Stretch, states: Array, units: Array, pushes: Pushes | None = None
) -> tuple[Array, list[Array]]:
    """The rows' gradients about the trajectory ``states`` (knots, size), everything in its ``units`` (size,).

    Returns ``(size, rows)`` for the starting state, and ``(rows, terms)`` for each entry of ``pushes``.
    """
    space, t = system.space, stretch.t[stretch.knots]
    opening, sensors = (
        each.reader(stretch.points)[stretch.rows[1], : space.size].T.astype(np.float32).toarray(order="C")
        for each in (space.bare, space)
    )
    adjoint, gradients = np.zeros_like(sensors), list[Array]()
    weights, known = stretch.knot_weights.astype(np.float32), dict[str, Callable[[np.ndarray], np.ndarray]]()
    steady = system.is_linear and not system.is_forced
    for k in range(len(t) - 1, -1, -1):
        live = slice(int(np.argmax(weights[k:].any(axis=0))), None)  # earlier rows are still zero
        added = (sensors if k else opening)[:, live] * weights[k, live]
        if pushes is not None and len(t) > 1:
            # The trapezoid rule, where the adjoint jumps at each knot by the readings taken there.
            before, after = t[k] - t[max(k - 1, 0)], t[min(k + 1, len(t) - 1)] - t[k]
            share = adjoint[:, live] + np.float32(before / (before + after)) * added
            for j, (block, values) in enumerate(pushes(t[k], states[k])):
                if j == len(gradients):
                    gradients.append(np.zeros((adjoint.shape[1], values.shape[1])))
                values = values * (space.free[block] / units[block] * (before + after) / 2)[:, None]
                size = np.abs(values).max(axis=0) + 1e-300
                gradients[j][live] += share[block].T @ (values / size).astype(np.float32) * size
        adjoint[:, live] += added
        if k:
            dt = t[k] - t[k - 1]
            if not (steady and known):
                jacobian = system.jacobian(t[k] - dt / 2, (states[k - 1] + states[k]) / 2)
                rate = (sparse.diags_array(units) @ jacobian.T @ sparse.diags_array(1 / units)).tocsr()
                radius, known = spectral_radius(rate), {}
            if (key := f"{dt:.6g}") not in known:
                known[key] = _exponential(
                    rate * dt, radius * dt, adjoint.shape[1] * (len(t) // 2 if steady else 1) // 2
                )
            adjoint[:, live] = known[key](adjoint[:, live])
    return adjoint, gradients


def _exponential(matrix: sparse.csr_array, radius: float, uses: int) -> Callable[[np.ndarray], np.ndarray]:
    """``exp(matrix) @ vectors`` in single precision, by squaring or by steps, as suits ``uses`` vectors."""
    steps = int(radius / RUNGE_KUTTA_REACH) + 1
    squarings, size = int(np.log2(steps)) + 2, matrix.shape[0]
    if 4 * steps * matrix.nnz * uses > 0.07 * size**2 * (squarings * size + uses):
        # exp - I keeps its digits while it is squared, which exp itself would not.
        small = (matrix / 2**squarings).astype(np.float32)
        change = small.toarray() + TINY
        change += small @ (change / 2 + small @ (change / 6 + small @ change / 24))
        for _ in range(squarings):
            change += change + (change + TINY) @ (change + TINY)
        return lambda vectors: vectors + change @ vectors
    parts = [(matrix / (steps * k)).astype(np.float32) for k in (4, 3, 2, 1)]

    def by_steps(vectors: np.ndarray) -> np.ndarray:
        result = np.empty_like(vectors)
        for first in range(0, vectors.shape[1], 64):  # this many stay in a core's cache
            block = vectors[:, first : first + 64] + TINY
            for _ in range(steps):
                nested = block
                for part in parts:
                    nested = part @ nested
                    nested += block
                block = nested
            result[:, first : first + 64] = block
        return result

    return by_steps
