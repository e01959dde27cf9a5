"""What the equations do to the shortest waves on the nodes, and what a stepper must do about it."""

from collections.abc import Mapping
from copy import copy
from itertools import combinations

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.system import Space, System
from rbfpde_lib.equations.terms import Token
from rbfpde_lib.rbf.collocation import Collocation, Scheme
from rbfpde_lib.rbf.domains import Nodes
from rbfpde_lib.rbf.kernels import get_kernel
from rbfpde_lib.rbf.shapes import bad_shape, check_width

RUNGE_KUTTA_REACH = 2.5  # the classical method is stable for dt * eigenvalue in a half disk of this radius
DAMPING = {1: 1.0, 2: 0.05}  # by order in time, as a share of the shortest wave's frequency
ILL_SHARE = 0.1  # of the points, at which short waves may run away before the equation counts as ill-posed
FAN = 16  # directions in half a turn, in the plane of a mixed derivative

Slopes = Mapping[tuple[Token, Token], Array]  # as from `System.slopes`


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
    space = system.space
    nodes = np.flatnonzero(space.free[: space.count])[:: space.count // 200 + 1]
    slopes = {key: slope[nodes] for key, slope in system.slopes(t, state).items()}
    waves = np.pi * np.asarray(space.nodes.stretch) / space.nodes.spacing * directions(space, slopes)
    rates = wave_rates(space, slopes, waves)
    if runs_away(rates, wave_rates(space, slopes, 2 * waves), duration).mean(axis=-1).max() > ILL_SHARE:
        raise Diverged(
            "The equation is ill-posed: the shorter a wave, the faster it grows. "
            "Check the signs of the highest space derivatives, and the size of any mixed one."
        )
    on_axes = rates[: len(space.axes)]
    ringing = float((np.abs(on_axes.imag) + 2 * np.minimum(on_axes.real, 0)).max())
    strongest = max(DAMPING[min(order, 2)] for order in space.orders.values())
    if space.nodes.period is not None or strongest * ringing * duration < 1:
        return system
    strengths = [DAMPING[min(space.orders[b.name], 2)] * ringing * (not b.derivative) for b in space.blocks]
    spread = sparse.diags_array(np.repeat(strengths, space.count) * space.free)
    damped = copy(system)
    damped.damping = (spread @ space.roughness).tocsr()
    return damped


def check_elliptic(system: System, state: Array) -> None:
    """Refuse a steady equation for one field that can't take values on the whole boundary."""
    space = system.space
    slopes = {key: slope[:: space.count // 200 + 1] for key, slope in system.slopes(0.0, state).items()}
    order = max((len(token.derivative) for _, token in slopes), default=0)
    highest = {key: slope for key, slope in slopes.items() if len(key[1].derivative) == order}
    symbol = wave_rates(space, highest, directions(space, highest))[..., 0]
    symbol /= np.abs(symbol).max(axis=0) + 1e-300
    crosses = symbol.imag.any(axis=0) | ((symbol.real > 1e-9).any(axis=0) & (symbol.real < -1e-9).any(axis=0))
    if crosses.mean() > ILL_SHARE:
        raise Diverged(
            "The steady problem is ill-posed: the equation isn't elliptic, so it can't take values on the "
            "whole boundary. Check the signs of the highest derivatives, or call the axis that it evolves "
            "along t."
        )


def check_shape(nodes: Nodes, scheme: Scheme, evolving: bool) -> None:
    """Refuse a given shape at which the Laplacian is far off, or lets heat grow."""
    if not (scheme.kernel and scheme.shape) or (kernel := get_kernel(scheme.kernel)).power:
        return
    inner, d = nodes.interior.shape
    check_width(kernel, scheme.shape, nodes.spacing, float(np.linalg.norm(np.ptp(nodes.points, axis=0))))
    first, *others = Collocation(nodes, None, scheme, 2).matrices([(axis, axis) for axis in range(d)])
    laplacian = sum(others, first)[:inner, : len(nodes.points)]
    bowl = ((nodes.points - nodes.points.mean(axis=0)) ** 2).sum(axis=1) / (2 * d)
    if not np.median(np.abs(laplacian @ bowl - 1)) < 0.5:
        raise bad_shape(kernel, scheme.shape, nodes.spacing, "gives derivatives that are far off")
    if evolving:
        laplacian, heat = laplacian[:, :inner], np.random.default_rng(0).standard_normal(inner)
        step = 1 / spectral_radius(laplacian)
        for _ in range(300):
            heat += step * (laplacian @ heat)
        if not np.std(heat) < 1:
            raise bad_shape(kernel, scheme.shape, nodes.spacing, "is so flat that errors grow in time")


def directions(space: Space, slopes: Slopes) -> Array:
    """Unit vectors along which to try waves, the axes first.

    Only a mixed derivative or a coupling of fields can hide growth between the axes. Unequal diffusivities
    turn that growth away from the diagonals, so a mixed derivative gets a whole fan.
    """
    axes, coupled = np.eye(len(space.axes)), any(block.name != token.name for block, token in slopes)
    found = list(axes)
    for (i, first), (j, second) in combinations(enumerate(space.axes), 2):
        mixed = any(first in token.derivative and second in token.derivative for _, token in slopes)
        count = FAN if mixed else 4 if coupled else 2
        angles = [np.pi * k / count for k in range(1, count) if 2 * k != count]
        found += [np.cos(angle) * axes[i] + np.sin(angle) * axes[j] for angle in angles]
    return np.array(found)


def wave_rates(space: Space, slopes: Slopes, waves: Array) -> np.ndarray:
    """The ``(waves, points, blocks)`` complex growth rates of exp(i k.x), for each row k of ``waves``.

    The coefficients are frozen at each of the points at which the slopes are given.
    """
    size, points = len(space.blocks), max(map(len, slopes.values()), default=1)
    symbol = np.zeros((size, size, len(waves), points), dtype=complex)
    for (block, token), slope in slopes.items():
        source = token._replace(derivative=("t",) * token.derivative.count("t"))
        factor = (1j * waves[:, [space.axes.index(a) for a in token.derivative if a != "t"]]).prod(axis=1)
        symbol[space.blocks.index(block), space.blocks.index(source)] += factor[:, None] * slope
    if not np.isfinite(symbol).all():
        raise Diverged("The equation isn't finite at the starting state.")
    if size == 1:
        return symbol[0, 0, ..., None]
    if size == 2:  # the formula is many times quicker than LAPACK on matrices this small
        (a, b), (c, d) = symbol
        return ((a + d) / 2)[..., None] + np.sqrt((a - d) ** 2 / 4 + b * c)[..., None] * [1, -1]
    return np.linalg.eigvals(symbol.transpose(2, 3, 0, 1))


def runs_away(rates: np.ndarray, shorter: np.ndarray, duration: float) -> np.ndarray:
    """Where a wave grows vastly within the duration, and the wave half as long grows faster still."""
    growth = rates.real.max(axis=-1)
    return (growth * duration > 10) & (shorter.real.max(axis=-1) > 1.3 * growth)
