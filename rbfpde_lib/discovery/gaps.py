"""Imperfect grids: boxes that avoid land, and outliers and small gaps filled from the field around them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import Splines, along, outer
from rbfpde_lib.discovery.spectrum import PRECISION, Extent, local_power, signal_to_noise, spline_counts
from rbfpde_lib.discovery.tiles import Box

SHORTEST = 10  # points along each axis of a box
FEW = 2e-5  # the share of the points that counts as a handful
LAND = 5  # a hole this many points across, along every axis, is avoided and not filled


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


def without_dead(values: Array) -> Array:
    """A ``(t, ...)`` field with NaN for stuck pixels, land written as a number, and blank frames.

    A true node or a fixed edge is constant too, but the field's range grows from it, and doesn't jump.
    """
    for axes in (0, tuple(range(1, values.ndim))):
        span = np.fmax.reduce(values, axes, keepdims=True) - np.fmin.reduce(values, axes, keepdims=True)
        if (still := span == 0).any():
            near, far = (ndimage.maximum_filter(np.nan_to_num(span), width) for width in (3, 5))
            if (jumps := still & (near > 0.8 * far)).any():
                values = np.where(ndimage.binary_propagation(jumps, mask=still), np.nan, values)
    return values


def outliers(values: Array, axes: Sequence[Array]) -> np.ndarray:
    """Readings that stand out from their neighbours along every axis, by far more than those around do."""
    every = values.size // 50_000 | 1
    scaled, kink = _standardised(values, values.ravel()[::every]), np.full(values.shape, np.inf, np.float32)
    missing = np.isnan(scaled)
    for axis, points in enumerate(axes):
        lines, kinks = np.moveaxis(scaled, axis, -1), np.moveaxis(kink, axis, -1)
        if missing.any():  # neighbours are then the nearest readings on the line
            present, bends = ~np.isnan(lines), np.zeros_like(lines)
            bends[present] = np.pad(_bends(lines[present], np.broadcast_to(points, lines.shape)[present]), 1)
            bends = bends[..., 1:-1]
        else:
            bends = _bends(lines, points)
        for own, inner in ((slice(1, -1), slice(None)), (0, 0), (-1, -1)):  # an end is like its neighbour
            np.minimum(kinks[..., own], bends[..., inner], out=kinks[..., own])
    # Gaussian noise hardly ever passes this.
    factor = 6 + 3 * values.ndim
    typical = np.median(kink.ravel()[::every][~missing.ravel()[::every]])
    suspects = np.flatnonzero(kink > max(factor * float(typical), 0.01))
    reach = {1: 15, 2: 3}.get(values.ndim, 2)
    offsets = np.argwhere(np.ones((2 * reach + 1,) * values.ndim))[:: 1 if values.ndim < 4 else 7] - reach
    wild = np.zeros(values.shape, dtype=bool)
    for start in range(0, len(suspects), 20_000):
        some = np.unravel_index(suspects[start : start + 20_000], values.shape)
        around = np.ravel_multi_index(np.array(some)[..., None] + offsets.T[:, None], values.shape, "clip")
        # Sorted, the missing come last, and the median lies halfway through the others.
        nearby = np.sort(np.where(missing.take(around), np.nan, kink.take(around)), axis=1)
        count = np.sum(~np.isnan(nearby), axis=1, keepdims=True)
        middle = np.take_along_axis(nearby, np.hstack([(count - 1) // 2, count // 2]), axis=1).mean(axis=1)
        wild[some] = kink[some] > factor * np.nan_to_num(middle)
    return wild


def _standardised(values: Array, sample: Array) -> np.ndarray:
    """In single precision, centred and scaled by the quantiles of a sample, which outliers don't move."""
    low, high = np.nanquantile(sample, [0.1, 0.9])
    inliers = np.clip(sample, low - 20 * (high - low), high + 20 * (high - low)) if high > low else values
    scaled = values - low
    scaled /= np.nanstd(inliers) or 1.0
    return np.clip(scaled, -1e30, 1e30, out=scaled).astype(np.float32)


def _bends(values: np.ndarray, points: Array) -> np.ndarray:
    """How far each inner value lies from the straight line through its two neighbours."""
    steps = np.abs(np.diff(points)) + 1e-300
    share = (steps[1:] / (steps[1:] + steps[:-1])).astype(np.float32)
    bends = values[..., 2:] - values[..., :-2]
    bends *= share
    bends += values[..., 1:-1]
    bends -= values[..., 2:]
    return np.abs(bends, out=bends)


def fill(values: Array, axes: Sequence[Array]) -> Array:
    """A field without NaN, whose noise has the effect on an integral that the remaining readings' has.

    The fit is the mean of a Gaussian process, whose spectrum is learnt in a few rounds. A handful of
    lone holes, which no integral notices, just get the mean of their neighbours.
    """
    present = ~np.isnan(values)
    if present.all():
        return values
    if np.count_nonzero(~present) <= FEW * values.size:
        holes, steps = (
            np.unravel_index(np.flatnonzero(~present), values.shape),
            np.eye(values.ndim, dtype=int),
        )
        beside = np.array(holes)[..., None] + np.hstack([steps, -steps])[:, None]
        neighbours = values.take(np.ravel_multi_index(tuple(beside), values.shape, "clip"))
        if np.isfinite(neighbours).any(axis=1).all():
            values = values.copy()
            values[holes] = np.nanmean(neighbours, axis=1)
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
        bases = list(map(Splines, axes, spline_counts(Extent(signal_to_noise(filled)[0]), axes)))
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
