"""How a stretch's readings respond to the starting state and to any term, by one sweep back in time.

The adjoint of a reading is a test function that follows the equation backwards from its sensor. Its value
at the start is the reading's gradient by the state, and its integral against a term is the gradient by that
term's coefficient. So one sweep serves any number of candidate terms.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import expm

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.stability import RUNGE_KUTTA_REACH, spectral_radius
from rbfpde_lib.equations.system import System

# Given a time and a state: the rows of the state that candidate terms drive, and their (count, terms) values.
Pushes = Callable[[float, Array], list[tuple[slice, Array]]]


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
    weights, step = stretch.knot_weights.astype(np.float32), None
    steady = system.is_linear and not any(token.name in ("t", *space.forcing) for _, term in system.terms for token in term)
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
            if step is None or not steady:
                jacobian = system.jacobian((t[k - 1] + t[k]) / 2, (states[k - 1] + states[k]) / 2)
                step = (sparse.diags_array(units) @ jacobian.T @ sparse.diags_array(1 / units)).tocsr()
                radius = spectral_radius(step)
            adjoint[:, live] = _exponential(step * (t[k] - t[k - 1]), radius * (t[k] - t[k - 1]), adjoint[:, live])
    return adjoint, gradients


def _exponential(matrix: sparse.csr_array, radius: float, vectors: np.ndarray) -> np.ndarray:
    """``exp(matrix) @ vectors`` in single precision: dense if the matrix is small or stiff, else by steps."""
    steps = int(radius / RUNGE_KUTTA_REACH) + 1
    if 4 * steps * matrix.nnz * vectors.shape[1] > 0.2 * (6 + np.log2(steps)) * matrix.shape[0] ** 3:
        return expm(matrix.toarray()).astype(np.float32) @ vectors
    parts = [(matrix / (steps * k)).astype(np.float32) for k in (4, 3, 2, 1)]
    result = np.empty_like(vectors)
    for first in range(0, vectors.shape[1], 64):  # this many stay in a core's cache
        block = np.ascontiguousarray(vectors[:, first : first + 64])
        block += np.float32(1e-20)  # arithmetic on denormal numbers is slow
        for _ in range(steps):
            nested = block
            for part in parts:
                nested = part @ nested
                nested += block
            block = nested
        result[:, first : first + 64] = block
    return result
