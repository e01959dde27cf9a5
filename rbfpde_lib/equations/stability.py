"""What the equations do to the shortest waves on the nodes, and what a stepper must do about it."""

from copy import copy

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.system import System
from rbfpde_lib.rbf.stencils import derivative_weights

RUNGE_KUTTA_REACH = 2.5  # the classical method is stable for dt * eigenvalue in a half disk of this radius
DAMPING = {1: 1.0, 2: 0.05}  # by order in time, as a share of the shortest wave's frequency


class Diverged(ValueError):
    """The equations have no bounded solution over the time asked for."""


def spectral_radius(matrix: sparse.csr_array) -> float:
    """The largest modulus of an eigenvalue, by power iteration and a little high."""
    vector, growth = np.random.default_rng(0).standard_normal(matrix.shape[0]), []
    for _ in range(30):
        vector = matrix @ vector
        growth.append(np.linalg.norm(vector))
        if not 0 < growth[-1] < np.inf:
            return 0.0
        vector /= growth[-1]
    return 1.05 * float(np.exp(np.log(growth[-10:]).mean()))


def stabilised(system: System, t: float, state: Array, duration: float) -> System:
    """The system, with damping of the shortest waves if they would otherwise ring for long.

    One-sided stencils are not exactly neutral, so without diffusion some modes creep upwards. The cure is
    ``-rate * R^T R u``, where R takes a local polynomial fit from u: it only removes energy, and leaves
    resolved fields alone. An equation under which ever shorter waves grow ever faster is refused.
    """
    space, rates = system.space, _short_wave_rates(system, t, state)
    growth = rates.real.max(axis=-1)
    if ((growth[0] * duration > 10) & (growth[1] > 1.3 * growth[0])).mean(axis=-1).max() > 0.1:
        raise Diverged(
            "The equation is ill-posed: the shorter a wave, the faster it grows. "
            "Check the sign of the highest space derivative."
        )
    ringing = float((np.abs(rates[0].imag) + 2 * np.minimum(rates[0].real, 0)).max())
    strongest = max(DAMPING[min(order, 2)] for order in space.orders.values())
    if space.nodes.period is not None or strongest * ringing * duration < 1:
        return system
    points = space.nodes.points * space.nodes.stretch
    (fit,) = derivative_weights(points, points, [()], smoothing=1e6, shape=1 / space.nodes.spacing)
    rough = sparse.eye_array(space.count) - fit
    strengths = [DAMPING[min(space.orders[b.name], 2)] * ringing * (not b.derivative) for b in space.blocks]
    spread = sparse.diags_array(np.repeat(strengths, space.count) * space.free)
    filters = sparse.block_diag([rough.T @ rough] * len(space.blocks), format="csr")
    damped = copy(system)
    damped.damping = (spread @ filters @ sparse.vstack(space.matrices(space.blocks))).tocsr()
    return damped


def _short_wave_rates(system: System, t: float, state: Array) -> np.ndarray:
    """Complex growth rates, with the coefficients frozen at each of a sample of nodes.

    The shape is ``(2, axes, nodes, blocks)``: the nodes' shortest wave on each axis, then one half as long.
    """
    space, slopes = system.space, system.slopes(t, state)
    nodes = np.flatnonzero(space.free[: space.count])[:: space.count // 200 + 1]
    symbol = np.zeros((2, len(space.axes), len(nodes), len(space.blocks), len(space.blocks)), dtype=complex)
    for (block, token), slope in slopes.items():
        source = token._replace(derivative=("t",) * token.derivative.count("t"))
        for k, axis in enumerate(space.axes):
            along = token.derivative.count(axis)
            if len(source.derivative) + along == len(token.derivative):
                wavenumbers = np.pi * space.nodes.stretch[k] / space.nodes.spacing * np.array([[1], [2]])
                entry = symbol[:, k, :, space.blocks.index(block), space.blocks.index(source)]
                entry += slope[nodes] * (1j * wavenumbers) ** along
    if not np.isfinite(symbol).all():
        raise Diverged("The equation isn't finite at the starting state.")
    return np.linalg.eigvals(symbol)
