"""What a field's spectrum says: the noise level, the resolution that it needs, and where to test it."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import iadd
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from scipy.fft import dct, dctn, idctn

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import along, effective_ranks

PRECISION = 1e-5  # of a field's spread: no data counts as cleaner than this
MOST_SPLINES = 320
HIGHEST_MODE = 160


def local_power(coefficients: Array) -> Array:
    """Squared coefficients, averaged over some tens of neighbours."""
    reach = {1: 7, 2: 2}.get(coefficients.ndim, 1)
    power = np.pad(coefficients, reach, mode="symmetric")
    power *= power
    for axis, size in enumerate(coefficients.shape):
        first, second, *others = (
            power[(slice(None),) * axis + (slice(k, k + size),)] for k in range(2 * reach + 1)
        )
        power = reduce(iadd, others, first + second)
    return power / (2 * reach + 1) ** power.ndim


def wiener_gain(coefficients: Array, noise: float) -> Array:
    """The share of each coefficient to keep when each has the variance ``noise`` added."""
    return 1 - 1.5 * noise / np.maximum(local_power(coefficients), 1.5 * noise)


class Pattern(NamedTuple):
    """Noise that isn't independent from point to point, and that the residual of a fit would understate."""

    correlated: float  # its level in the coarse modes if neighbours share it, else 0
    stripes: dict[int, Array]  # by axis, the size across the others of offsets that are random along it alone


def signal_to_noise(values: Array, *, wary: bool = False) -> tuple[Array, Pattern]:
    """For a field of unit spread, each cosine mode's power over the noise's, and the noise's pattern.

    If ``wary``, all that is finer than about eight points counts as noise, plateau or not.
    """
    modes = values - values.mean()
    if max(values.shape) < 200:  # a matrix is quicker than the transform, for a prime size by far
        modes = along(modes, (dct(np.eye(size), axis=0, norm="ortho") for size in values.shape))
    else:
        modes = dctn(modes, norm="ortho", overwrite_x=True)
    levels: list[float] = []  # in the finest half of the modes of every axis, and in each octave below
    for octave in range(5):
        corner = modes[tuple(slice(n >> octave + 1, n >> octave) for n in values.shape)]
        if not levels or corner.size >= 50:
            levels.append(noise_in(corner))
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
        own, *beside = (np.moveaxis(modes, axis, -1)[(k,) * (values.ndim - 1)] for k in range(3))
        level = noise_in(own[size // 2 :])
        flat = noise_in(own[size // 8 : size // 4 + 1]) < 5 * level  # unlike the tail of a smooth field
        if flat and level > 4 * max(noise, *(noise_in(other[size // 2 :]) for other in beside)):
            profile = _profile(modes, axis, noise) * level
            stripes[axis] = idctn(profile, norm="ortho")
            modes *= noise / np.maximum(abs(profile), noise)
    if stripes:  # as in the residual, they also count as noise at each point
        noise = np.sqrt(noise**2 + sum(np.mean(size**2) for size in stripes.values()))
    return local_power(np.multiply(modes, 1 / noise, dtype=np.float32)), Pattern(correlated, stripes)


def _profile(modes: Array, axis: int, noise: float) -> Array:
    """The modes across an axis of its stripes' strength, the mean's being 1. Others tell of a drift."""
    fine = np.moveaxis(modes, axis, 0)[modes.shape[axis] // 2 :]
    mean = fine.reshape(len(fine), -1)[:, 0]
    slopes = np.tensordot(mean, fine, 1) / (mean @ mean)
    scatter = np.maximum(np.mean(fine**2, axis=0) - slopes**2 * np.mean(mean**2), noise**2)
    return np.expand_dims(slopes * (slopes**2 * (mean @ mean) > 16 * scatter), axis)


def noise_in(modes: Array, least: float = PRECISION) -> float:
    """The standard deviation of noise that fills most of some modes."""
    return max(float(np.median(np.abs(modes))) / 0.6745, least)


class Extent:
    """``extent(tail)``: by axis, how many modes hold all that stands clear of the noise, but that share."""

    def __init__(self, ratio: Array) -> None:
        signal = ratio * (ratio > 3.5)
        sums = (
            np.einsum(f"{ascii_lowercase[: ratio.ndim]}->{k}", signal) for k in ascii_lowercase[: ratio.ndim]
        )
        self.beyond = [np.cumsum(own[::-1], dtype=np.float64) for own in sums]
        self.chance = 30 + 1e-3 * ratio.size  # a few modes of pure noise pass any threshold

    def __call__(self, tail: float = 0.0) -> np.ndarray:
        return np.array([np.sum(sums > max(tail * sums[-1], self.chance)) for sums in self.beyond])


def bands(ratio: Array, highest: np.ndarray, rows: int) -> list[range]:
    """For each axis a range of modes below ``highest``: at most ``rows`` products, with the most signal."""
    low, high = np.zeros_like(highest), np.minimum(highest, HIGHEST_MODE)
    worth = np.log(np.maximum(ratio[tuple(map(slice, high))], 1), dtype=float)
    widest = 2.5 * rows ** (1 / len(high))  # a long, thin block of rows has a costly covariance
    while np.prod(high - low) > rows or (high - low).max() > widest:
        box = worth[tuple(map(slice, low, high))]
        steps = np.maximum((high - low) // 12, 1)
        # Trim the face with the least signal in each row; of equals, the one on the longest axis.
        faces = [
            (box[(slice(None),) * k + (side,)].mean() - 1e-3 * n, k, side.stop is None)
            for k, n in enumerate(box.shape)
            for side in (slice(-steps[k], None), slice(steps[k]))
            if n > (widest if box.size <= rows else min(4, rows ** (1 / box.ndim)))
        ]
        _, k, upper = min(faces)
        high[k] -= upper * steps[k]
        low[k] += (not upper) * steps[k]
    return list(map(range, low, high))


def spline_counts(extent: Extent, axes: Sequence[Array]) -> np.ndarray:
    """For each axis, how many splines carry the signal, with room for what lies just under the noise."""
    counts = []
    # On clean data the cosines go on for ever, only to make up the slope at the ends.
    for modes, points in zip(np.minimum(extent(), 1.6 * extent(1e-4) + 6), axes, strict=True):
        # Cosines of the index mistake irregular spacing for noise.
        steps = np.diff(points)
        irregular = np.mean(np.abs(np.diff(steps)) / steps[1:]) > 0.1
        most = max((0.75 if irregular else 0.9) * (effective_ranks(points)[-1] + 1.01), 8)
        counts.append(int(min((1.8 if irregular else 1.4) * modes + 10, most, MOST_SPLINES)))
    return np.array(counts)
