"""Sensor records cut into stretches, each averaged over a few bins of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.equations.stepping import cubic_weights
from rbfpde_lib.equations.system import Forcing
from rbfpde_lib.rbf.interpolation import interpolate

MAX_SITES = {1: 80, 2: 200, 3: 200}
ROWS = 384
KNOTS_PER_BIN = 3


@dataclass(frozen=True)
class Scales:
    """Each field's ``spread`` and ``noise`` as standard deviations, and the ``time`` in which they change."""

    spread: Array
    noise: Array
    time: float

    @classmethod
    def of(cls, runs: list[Readings]) -> "Scales":
        pooled = np.concatenate([run.values.reshape(-1, len(run.names)) for run in runs])
        spread = np.nanstd(pooled, axis=0)
        if not (spread > 0).all():
            raise ValueError(f"{runs[0].names[np.argmin(spread)]} is constant, so no equation shows in it.")
        noise = np.maximum(noise_level(runs), 1e-7 * spread)
        longest = max(len(run.t) for run in runs)
        for lag in np.unique(np.geomspace(1, max(longest // 2, 1), 40).astype(int)):
            long = [run for run in runs if len(run.t) > lag]
            pairs = [(run, np.arange(0, len(run.t) - lag, len(run.t) // 200 + 1)) for run in long]
            change = np.concatenate(
                [(run.values[k + lag] - run.values[k]).reshape(-1, len(spread)) for run, k in pairs]
            )
            time = np.concatenate([run.t[k + lag] - run.t[k] for run, k in pairs]).mean()
            # The change that is left when the noise is taken out, against the spread without noise.
            moved = np.ma.masked_invalid(change**2).mean(axis=0).filled(0) - 2 * noise**2
            if (moved > 0.25 * (spread**2 - noise**2)).any():
                break
        return cls(spread, noise, float(time))


def noise_level(runs: list[Readings]) -> Array:
    """Each field's white noise, from differences in time: these cancel a smooth signal and keep the noise."""
    levels: list[Any] = [np.full(len(runs[0].names), np.inf)]
    for order in (1, 2, 4, 6):
        parts = []
        for run in (run for run in runs if len(run.t) > order):
            starts = np.arange(0, len(run.t) - order, len(run.t) // 300 + 1)
            frames = starts[:, None] + np.arange(order + 1)
            t = (run.t[frames] - run.t[starts, None]) / np.ptp(run.t[frames], axis=1, keepdims=True)
            weights = 1 / (t[:, :, None] - t[:, None, :] + np.eye(order + 1)).prod(axis=2)
            weights /= np.linalg.norm(weights, axis=1, keepdims=True)
            parts.append(np.einsum("fk,fknm->fnm", weights, run.values[frames]).reshape(-1, len(run.names)))
        if parts:
            sizes = np.abs(np.concatenate(parts)).T
            sizes = [size[size > 0] for size in sizes]  # without gaps and stuck sensors
            levels.append([np.median(size) / 0.6745 if len(size) > 20 else np.inf for size in sizes])
    return np.nan_to_num(np.min(levels, axis=0), posinf=0.0)


def thinned(run: Readings) -> Readings:
    """The run without its empty sites and frames, and with at most `MAX_SITES` evenly spread sites."""
    seen = np.asarray(np.isfinite(run.values).any(axis=2))
    sites, frames = np.flatnonzero(seen.any(axis=0)), seen.any(axis=1)
    if not len(sites):
        raise ValueError("A run holds no readings.")
    if len(sites) > (most := MAX_SITES[run.points.shape[1]]):
        points = run.points[sites]
        distance, chosen = -np.linalg.norm(points - points.mean(axis=0), axis=1), []
        for k in range(most):
            chosen.append(np.argmax(distance))
            away = np.linalg.norm(points - points[chosen[-1]], axis=1)
            distance = np.minimum(distance, away) if k else away
        sites = sites[chosen]
    return replace(run, t=run.t[frames], points=run.points[sites], values=run.values[:, sites][frames])


def fields_only(run: Readings, fields: Sequence[str]) -> tuple[Readings, Forcing]:
    """The run with just these fields, and its other variables as functions ``f(t, points)``."""
    others = {name: _Measured(run, m) for m, name in enumerate(run.names) if name not in fields}
    return replace(
        run, values=run.values[..., list(map(run.names.index, fields))], names=tuple(fields)
    ), others


class _Measured:
    """A variable between its sensors and its frames."""

    def __init__(self, run: Readings, m: int) -> None:
        self.run, self.m, self.weights = run, m, dict[bytes, Array]()

    @cached_property
    def filled(self) -> tuple[Array, Array]:
        t, series = self.run.t, self.run.values[..., self.m].T
        kept = np.isfinite(series).any(axis=1)
        return self.run.points[kept], np.array([np.interp(t, t[s == s], s[s == s]) for s in series[kept]])

    def __call__(self, t: float, points: Array) -> Array:
        sites, series = self.filled
        if (key := points.tobytes()) not in self.weights:
            self.weights[key] = interpolate(sites, series[:, :: series.shape[1] // 20 + 1]).weights(points)
        return self.weights[key] @ (cubic_weights(self.run.t, np.array([t])) @ series.T)[0]


@dataclass(frozen=True)
class Stretch:
    """Frames ``t`` of ``values`` (T, M * N), fields outermost, at ``points``; frame k is in ``bins[k]``.

    Averaging white noise over a bin in which the field hardly changes loses little, and makes the cost of
    an estimate independent of the rate of sampling. A row is one sensor's mean over one bin.
    """

    t: Array
    points: Array
    values: Array
    bins: np.ndarray
    forcing: Forcing

    @classmethod
    def of(cls, run: Readings, frames: slice, bins: int, forcing: Forcing) -> "Stretch":
        t = run.t[frames]
        values = run.values[frames].transpose(0, 2, 1).reshape(len(t), -1)
        which = np.arange(len(t)) if len(t) <= bins else np.minimum(bins * (t - t[0]) // np.ptp(t), bins - 1)
        return cls(t, run.points, values, np.unique(which, return_inverse=True)[1], forcing)

    def halves(self) -> tuple["Stretch", "Stretch"]:
        """The first half; and the whole, with only the second half's readings."""
        middle = len(self.t) // 2
        late = np.where(np.arange(len(self.t))[:, None] < middle, np.nan, self.values)
        bins = np.arange(middle) * min(self.bins[-1] + 1, middle) // middle
        return replace(self, t=self.t[:middle], values=self.values[:middle], bins=bins), replace(
            self, values=late
        )

    def closing(self) -> "Stretch":
        """Each sensor's last reading, as one frame."""
        backwards = replace(
            self, t=self.t[::-1], values=self.values[::-1], bins=self.bins[-1] - self.bins[::-1]
        )
        return backwards.opening()

    def opening(self) -> "Stretch":
        """Each sensor's first reading, as one frame."""
        early = self.values[self.bins == 0]
        first = early[np.isfinite(early).argmax(axis=0), np.arange(early.shape[1])]
        opening = replace(self, t=self.t[:1], values=first[None], bins=self.bins[:1])
        vars(opening)["activity"] = self.activity  # so that both have one prior
        return opening

    @cached_property
    def _seen(self) -> Array:
        return np.isfinite(self.values) * 1.0

    @cached_property
    def _counts(self) -> Array:
        return self._sum(self._seen)

    @cached_property
    def rows(self) -> tuple[np.ndarray, ...]:
        """The bin and the column of ``values`` for each row, in order of time."""
        return np.nonzero(self._counts)

    @property
    def counts(self) -> Array:
        return self._counts[self.rows]

    @cached_property
    def means(self) -> Array:
        return self.average(self.values)

    @cached_property
    def ages(self) -> Array:
        """The mean time of each row since the first frame."""
        return self.average((self.t - self.t[0])[:, None])

    @cached_property
    def gap(self) -> float:
        """The usual distance between neighbouring sensors."""
        ring = min(2 * self.points.shape[1] + 1, len(self.points))
        return 0.9 * float(np.median(KDTree(self.points).query(self.points, k=[ring])[0])) or np.inf

    @cached_property
    def _squares(self) -> np.ma.MaskedArray:
        values = np.ma.masked_invalid(self.values.reshape(len(self.t), -1, len(self.points)))
        return ((values - np.ma.median(values, axis=(0, 2))[:, None]) ** 2).mean(axis=0)

    @cached_property
    def spread(self) -> Array:
        """How far each field strays from its median."""
        return np.sqrt(self._squares.mean(axis=1).filled(0.0))

    @cached_property
    def activity(self) -> Array:
        """``(M, N)``: the same for each sensor, as a share of that."""
        return np.sqrt((self._squares / self._squares.mean(axis=1, keepdims=True)).filled(1.0))

    def average(self, series: Array) -> Array:
        """The rows of a ``(T, M * N)`` series, over just the frames that each sensor read."""
        return self._sum(np.where(self._seen > 0, series, 0))[self.rows] / self.counts

    @cached_property
    def knots(self) -> np.ndarray:
        """A few of the frames, between which a trajectory is nearly straight."""
        count = min(KNOTS_PER_BIN * (self.bins[-1] + 1) + 1, len(self.t))
        return np.unique(np.linspace(0, len(self.t) - 1, count).round().astype(int))

    @cached_property
    def knot_weights(self) -> Array:
        """``(knots, rows)``: each row as a weighted sum of its sensor's values at the knots."""
        hats = [np.interp(self.t, self.t[self.knots], unit) for unit in np.eye(len(self.knots))]
        return np.array([self.average(hat[:, None]) for hat in hats])

    def _sum(self, series: Array) -> Array:
        return np.add.reduceat(series, np.flatnonzero(np.diff(self.bins, prepend=-1)), axis=0)


def cut(run: Readings, scales: Scales, forcing: Forcing, *, linear: bool) -> list[Stretch]:
    """The run as consecutive stretches of about `ROWS` rows, over which a linearisation holds."""
    bins = int(np.clip(ROWS // run.values[0].size, 3, 8))
    if linear:  # a wave's start takes two bins, and more sensors must not leave too few for its equation
        bins = max(bins, min(6, 3 * ROWS // run.values[0].size))
    span = min(bins - 2, 6 if linear else 2) * 1.2 * scales.time
    count = int(np.clip(np.ceil(np.ptp(run.t) / span - 0.2), 1, max(len(run.t) // bins, 1)))
    edges = np.unique(
        np.r_[np.searchsorted(run.t, np.linspace(run.t[0], run.t[-1], count + 1)[:-1]), len(run.t)]
    )
    return [Stretch.of(run, slice(first, last), bins, forcing) for first, last in pairwise(edges)]
