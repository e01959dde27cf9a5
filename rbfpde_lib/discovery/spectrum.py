"""What a field's spectrum says: the noise level, the resolution that it needs, and where to test it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.ndimage import uniform_filter

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import effective_ranks

PRECISION = 1e-5  # of a field's spread: no data counts as cleaner than this
MOST_SPLINES = 320
HIGHEST_MODE = 160


def local_power(coefficients: Array) -> Array:
    """Squared coefficients, averaged over some tens of neighbours."""
    width = {1: 15, 2: 5}.get(coefficients.ndim, 3)
    return uniform_filter(coefficients**2, width)


def wiener_gain(coefficients: Array, noise: float) -> Array:
    """The share of each coefficient to keep when each has the variance ``noise`` added."""
    return 1 - 1.5 * noise / np.maximum(local_power(coefficients), 1.5 * noise)


class Pattern(NamedTuple):
    """Noise that isn't independent from point to point, and that the residual of a fit would understate."""

    correlated: float  # its level in the coarse modes if neighbours share it, else 0
    stripes: dict[int, float]  # by axis, the variance of offsets that vary along that axis alone


def line(axis: int, dimension: int, beside: int = 0) -> tuple:
    """The index of the modes that vary along one axis alone, or of those ``beside`` them."""
    return tuple(slice(None) if k == axis else beside for k in range(dimension))


def signal_to_noise(values: Array, *, wary: bool = False) -> tuple[Array, Pattern]:
    """For a field of unit spread, each cosine mode's power over the noise's, and the noise's pattern.

    If ``wary``, all that is finer than about eight points counts as noise, plateau or not.
    """
    modes = values - values.mean()
    for axis, size in enumerate(values.shape):
        if size < 200:  # a matrix is quicker than the transform, for a prime size by far
            modes = np.moveaxis(
                np.tensordot(dct(np.eye(size), axis=0, norm="ortho"), modes, (1, axis)), 0, axis
            )
        else:
            modes = dct(modes, axis=axis, norm="ortho")
    levels: list[float] = []  # in the finest half of the modes of every axis, and in each octave below
    for octave in range(5):
        corner = modes[tuple(slice(n >> octave + 1, n >> octave) for n in values.shape)]
        if not levels or corner.size >= 50:
            levels.append(_level(corner))
    # Correlated noise rises from the finest modes to a plateau, above which most of the field still stands.
    plateaus = [
        coarse for fine, coarse in pairwise(levels) if 10 * PRECISION < coarse < 1.8**values.ndim * fine
    ]
    correlated = 0.0
    for level in levels[2:0:-1] if wary else plateaus[:1]:
        if level > 1.25 * levels[0] and np.sum(modes[np.abs(modes) > 10 * level] ** 2) > 0.7 * np.sum(
            modes**2
        ):
            correlated = max(correlated, 1.4 * level)  # it is still rising there
    noise, stripes = correlated or levels[0], {}
    for axis, size in enumerate(values.shape if values.ndim > 1 else ()):
        own, *beside = (modes[line(axis, values.ndim, k)] for k in range(3))
        level = _level(own[size // 2 :])
        flat = _level(own[size // 8 : size // 4 + 1]) < 5 * level  # unlike the tail of a smooth field
        if flat and level > 4 * max(noise, *(_level(other[size // 2 :]) for other in beside)):
            stripes[axis] = level**2 * size / values.size
            own *= noise / level
    if stripes:  # as in the residual, they also count as noise at each point
        noise = np.sqrt(noise**2 + sum(stripes.values()))
    return local_power(modes / noise), Pattern(correlated, stripes)


def _level(modes: Array) -> float:
    """The standard deviation of noise that fills most of some modes."""
    return max(float(np.median(np.abs(modes))) / 0.6745, PRECISION)


def marginals(array: Array) -> list[Array]:
    """For each axis, the sums over all the others."""
    return [array.sum(axis=tuple(set(range(array.ndim)) - {k})) for k in range(array.ndim)]


def extent(ratio: Array, tail: float = 0.0) -> np.ndarray:
    """For each axis, how many modes hold all that stands clear of the noise, but for the share ``tail``."""
    signal = np.where(ratio > 3.5, ratio, 0)
    beyond = [np.cumsum(sums[::-1]) for sums in marginals(signal)]
    # A few modes of pure noise pass any threshold.
    return np.array([np.sum(sums > max(tail * sums[-1], 30 + 1e-3 * ratio.size)) for sums in beyond])


def bands(ratio: Array, highest: np.ndarray, rows: int) -> list[range]:
    """For each axis a range of modes below ``highest``: at most ``rows`` products, with the most signal."""
    low, high = np.zeros_like(highest), np.minimum(highest, HIGHEST_MODE)
    worth = np.log(np.maximum(ratio[tuple(map(slice, high))], 1))
    widest = 2.5 * rows ** (1 / len(high))  # a long, thin block of rows has a costly covariance
    while np.prod(high - low) > rows or (high - low).max() > widest:
        box = worth[tuple(map(slice, low, high))]
        steps = np.maximum((high - low) // 12, 1)
        # Trim the face with the least signal in each row; of equals, the one on the longest axis.
        faces = [
            (np.take(box, side, k).mean() - 1e-3 * n, k, side is last)
            for k, n in enumerate(box.shape)
            for last in [range(n - steps[k], n)]
            for side in (last, range(steps[k]))
            if n > (widest if box.size <= rows else min(4, rows ** (1 / box.ndim)))
        ]
        _, k, upper = min(faces)
        high[k] -= upper * steps[k]
        low[k] += (not upper) * steps[k]
    return list(map(range, low, high))


def spline_counts(ratio: Array, axes: Sequence[Array]) -> np.ndarray:
    """For each axis, how many splines carry the signal, with room for what lies just under the noise."""
    counts = []
    # On clean data the cosines go on for ever, only to make up the slope at the ends.
    for modes, points in zip(np.minimum(extent(ratio), 1.6 * extent(ratio, 1e-4) + 6), axes, strict=True):
        # Cosines of the index mistake irregular spacing for noise.
        steps = np.diff(points)
        irregular = np.mean(np.abs(np.diff(steps)) / steps[1:]) > 0.1
        most = max((0.75 if irregular else 0.9) * (effective_ranks(points)[-1] + 1.01), 8)
        counts.append(int(min((1.8 if irregular else 1.4) * modes + 10, most, MOST_SPLINES)))
    return np.array(counts)
