"""Imperfect grids: boxes that avoid land, and outliers and small gaps filled from the field around them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import Splines, along, outer
from rbfpde_lib.discovery.spectrum import PRECISION, local_power, signal_to_noise, spline_counts

SHORTEST = 10  # points along each axis of a box
LAND = 5  # a hole this many points across, along every axis, is avoided and not filled
Box = tuple[slice, ...]


def boxes(missing: np.ndarray, most: int = 6) -> list[Box]:
    """Large boxes that don't overlap and hold no wide hole, the largest first."""
    free = ~ndimage.maximum_filter(ndimage.minimum_filter(missing, LAND), LAND) if missing.any() else None
    if free is None or free.all():
        return [tuple(slice(0, n) for n in missing.shape)]
    found = []
    for _ in range(most):
        room = ndimage.minimum_filter(free, SHORTEST, mode="constant")
        if not room.any():
            break
        # Start where the room is widest, and push out each face in turn until it meets something.
        depth = ndimage.distance_transform_cdt(np.pad(room, 1))[(slice(1, -1),) * room.ndim]
        low = np.array(np.unravel_index(depth.argmax(), depth.shape)) - SHORTEST // 2
        high, faces = low + SHORTEST, [(k, upper) for k in range(free.ndim) for upper in (False, True)]
        while faces:
            k, upper = faces.pop(0)
            layer = high[k] if upper else low[k] - 1
            face = tuple(layer if i == k else slice(low[i], high[i]) for i in range(free.ndim))
            if 0 <= layer < free.shape[k] and free[face].all():
                (high if upper else low)[k] = layer + upper
                faces.append((k, upper))
        found.append(tuple(map(slice, low, high)))
        free[found[-1]] = False
    found.sort(key=lambda box: -free[box].size)
    return [box for box in found if 8 * free[box].size >= free[found[0]].size]


def outliers(values: Array, axes: Sequence[Array]) -> np.ndarray:
    """Readings that stand out from their neighbours along every axis, by far more than those around do.

    ``values`` has a spread of about one.
    """
    kink = np.full(values.shape, np.inf, dtype=np.float32)
    scaled = values.astype(np.float32)
    for axis, points in enumerate(axes):
        lines, kinks = np.moveaxis(scaled, axis, -1), np.moveaxis(kink, axis, -1)
        bends = np.zeros_like(lines)
        if np.isnan(scaled).any():  # neighbours are then the nearest readings on the line
            present = ~np.isnan(lines)
            bends[present] = np.pad(_bends(lines[present], np.broadcast_to(points, lines.shape)[present]), 1)
        else:
            bends[..., 1:-1] = _bends(lines, points)
        bends[..., 0], bends[..., -1] = bends[..., 1], bends[..., -2]
        np.minimum(kinks, bends, out=kinks)
    # Gaussian noise hardly ever passes this.
    factor = 6 + 3 * values.ndim
    typical = np.median(kink[~np.isnan(scaled)][:: values.size // 50_000 | 1])
    suspects = np.argwhere(kink > max(factor * float(typical), 0.01))
    reach = {1: 15, 2: 3}.get(values.ndim, 2)
    offsets = np.argwhere(np.ones((2 * reach + 1,) * values.ndim))[:: 1 if values.ndim < 4 else 7] - reach
    wild = np.zeros(values.shape, dtype=bool)
    for some in np.array_split(suspects, len(suspects) // 20_000 + 1):
        around = tuple(np.moveaxis(np.clip(some[:, None] + offsets, 0, np.array(values.shape) - 1), -1, 0))
        nearby = np.ma.masked_array(kink[around], np.isnan(scaled[around]))
        wild[tuple(some.T)] = kink[tuple(some.T)] > factor * np.ma.median(nearby, axis=1).filled(0)
    return wild


def _bends(values: np.ndarray, points: Array) -> np.ndarray:
    """How far each inner value lies from the straight line through its two neighbours."""
    steps = np.abs(np.diff(points)) + 1e-300
    share = (steps[1:] / (steps[1:] + steps[:-1])).astype(np.float32)
    return np.abs(values[..., 1:-1] - share * values[..., :-2] - (1 - share) * values[..., 2:])


def fill(values: Array, axes: Sequence[Array]) -> Array:
    """A field without NaN, whose noise has the effect on an integral that the remaining readings' has.

    The fit is the mean of a Gaussian process, whose spectrum is learnt in a few rounds.
    """
    present = ~np.isnan(values)
    if present.all():
        return values
    mean = values[present].mean()
    known = np.where(present, values - mean, 0)
    density = ndimage.gaussian_filter(present.astype(float), 3) + 1e-6
    weights = ndimage.gaussian_filter(present.astype(float), 1)
    smooth = ndimage.gaussian_filter(known, 1) + 1e-3 * ndimage.gaussian_filter(known, 3) / density
    smooth /= weights + 1e-3
    noise = np.mean((known - smooth)[present] ** 2)
    for _ in range(4):
        filled = np.where(present, known, smooth)
        bases = list(map(Splines, axes, spline_counts(signal_to_noise(filled)[0], axes)))
        smooth = _posterior_mean(filled, present, bases, noise)
        noise = max(np.mean((known - smooth)[present] ** 2), PRECISION**2)
    return mean + smooth + present * (known - smooth) / density


def _posterior_mean(filled: Array, present: np.ndarray, bases: list[Splines], noise: float) -> Array:
    analysis, synthesis = [b.analysis for b in bases], [b.synthesis for b in bases]
    start = along(filled, analysis)
    noise *= outer(b.cells for b in bases).mean()
    prior = (noise / np.maximum(local_power(start) - noise, 0.02 * noise)).ravel()

    def normal(flat: Array) -> Array:
        return along(present * along(flat.reshape(start.shape), synthesis), analysis).ravel() + prior * flat

    square = (start.size, start.size)
    solution, _ = cg(
        LinearOperator(square, normal, dtype=float),
        along(present * filled, analysis).ravel(),
        start.ravel(),
        M=LinearOperator(square, lambda flat: flat / (present.mean() + prior), dtype=float),
        rtol=0,
        atol=0.1 * np.sqrt(noise),
        maxiter=40,
    )
    return along(solution.reshape(start.shape), synthesis)
