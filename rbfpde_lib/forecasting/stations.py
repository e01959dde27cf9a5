"""A fixed network of stations, and the RBF interpolation that carries fields onto it and off it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.frames import scattered
from rbfpde_lib.forecasting.gaps import learn_to_fill
from rbfpde_lib.rbf.interpolation import Interpolant, interpolate

SAMPLE = 48
LOCAL_ABOVE = 400  # stations


@dataclass
class Stations:
    """``points`` (N, d), and a ``sample`` (S, N, M) of frames there that shows how rough the field is.

    A station that never reads a variable has NaN for it in the sample.
    """

    points: Array
    sample: Array

    @classmethod
    def of(cls, runs: list[Readings]) -> "Stations":
        """All the runs' live sensors if they are much the same ones, or else those of the fullest run."""
        alive = [run.points[np.isfinite(run.values).any(axis=(0, 2))] for run in runs]
        points = np.unique(np.vstack(alive), axis=0)
        if len(points) > 1.5 * max(map(len, alive)):
            points = np.unique(max(alive, key=len), axis=0)
        placed = [values for run in runs if (values := _placed(run, points)) is not None]
        values = np.concatenate(placed)
        # Long stretches, since a gap is filled from the frames beside it; and every station's readings.
        kept = np.arange(len(values)) // 100 % (len(values) // 2000 + 1) == 0
        kept[np.isfinite(values).argmax(axis=0)] = True
        return cls(points, scattered(_complete(values[kept]), SAMPLE))

    def gather(self, run: Readings) -> tuple[Array, Array]:
        """A run's ``(T, N, M)`` values at the stations, and the variance that getting them there adds."""
        dead = np.isnan(self.sample[0])
        if (values := _placed(run, self.points)) is not None:
            return np.where(dead, np.nan, values), np.zeros(dead.shape)
        complete = _complete(run.values)
        values, variance = np.full((len(run.t), *dead.shape), np.nan), np.zeros(dead.shape)
        for m, known in enumerate(self.interpolants):
            alive = np.isfinite(complete[0, :, m])
            if alive.any():
                frames = complete[:, alive, m]
                field = _interpolant(
                    run.points[alive], scattered(frames, SAMPLE), kernel=known.kernel, shape=known.shape
                )
                values[..., m] = (field.weights(self.points) @ frames.T).T
                variance[:, m] = _variance(field, self.points)
        values[np.isnan(run.values).all(axis=(1, 2))] = np.nan
        return np.where(dead, np.nan, values), variance

    def scatter(self, mean: Array, variance: Array, at: Array) -> tuple[Array, Array]:
        """A ``(T, N, M)`` forecast and its variance, at the points ``at``."""
        station, here = _nearest(self.points, at)
        means, variances = mean[:, station], variance[:, station]
        for m, alive in enumerate(np.isfinite(self.sample[0]).T):
            if (between := ~(here & alive[station])).any():
                field, sample = self.interpolants[m], self.sample[:, alive, m]
                weights = field.weights(at[between])
                means[:, between, m] = (weights @ mean[:, alive, m].T).T
                # The stations' errors average out as far as the field's own swings do.
                swing = abs(weights) @ sample.var(axis=0)
                share = np.where(swing > 0, (weights @ sample.T).var(axis=1) / (swing + 1e-300), 1)
                carried = share * (abs(weights) @ variance[:, alive, m].T).T
                variances[:, between, m] = carried + self._liveliness(m, at[between]) * _variance(
                    field, at[between]
                )
        return means, variances

    def unexplained(self) -> float:
        """The error of interpolating each station from the others, over the stations' swings in time."""
        missed = np.array([field.residuals.var(axis=1).mean() for field in self.interpolants])
        swings = np.nanmean(self.sample.var(axis=0), axis=0)
        return float(np.sqrt(missed / np.where(swings > 0, swings, np.inf)).min())

    def _liveliness(self, m: int, at: Array) -> Array:
        """The field's variance near each point over the network's: a bay may have a far larger tide."""
        alive = np.isfinite(self.sample[0, :, m])
        swing = self.sample[:, alive, m].var(axis=0) + 1e-300
        distance, near = KDTree(self.points[alive]).query(at, k=range(1, min(4, alive.sum()) + 1))
        return 0.3 + 0.7 * np.average(swing[near], axis=1, weights=distance**-2) / swing.mean()

    @cached_property
    def interpolants(self) -> list[Interpolant]:
        alive = np.isfinite(self.sample[0]).T
        return [_interpolant(self.points[a], self.sample[:, a, m]) for m, a in enumerate(alive)]


def _nearest(stations: Array, points: Array) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest station, and whether it is that station but for rounding."""
    distance, station = KDTree(stations).query(points)
    return station, distance <= 1e-6 * np.ptp(stations, axis=0).max()


def _placed(run: Readings, stations: Array) -> Array | None:
    """The run's readings by station, or None if its live sensors mostly stand elsewhere."""
    station, here = _nearest(stations, run.points)
    alive = np.isfinite(run.values).any(axis=(0, 2))
    if here[alive].sum() < 0.5 * min(alive.sum(), len(stations)):
        return None
    values = np.full((len(run.t), len(stations), len(run.names)), np.nan)
    values[:, station[here]] = run.values[:, here]
    return values


def _complete(values: Array) -> Array:
    """``(T, N, M)`` readings with their gaps filled. A sensor with none stays NaN."""
    if np.isfinite(values).all():
        return values
    seen = np.isfinite(values)
    mean = np.nansum(values, axis=0) / np.where(seen.any(axis=0), seen.sum(axis=0), np.nan)
    scale = np.sqrt(np.nansum((values - mean) ** 2, axis=(0, 1)) / seen.sum(axis=(0, 1)).clip(1)) + 1e-300
    anomalies = np.where(np.isnan(mean), 0, (values - mean) / scale).reshape(len(values), -1)
    return learn_to_fill(anomalies, np.arange(len(values)))[0].reshape(values.shape) * scale + mean


def _interpolant(points: Array, frames: Array, **settings: Any) -> Interpolant:
    return interpolate(points, frames.T, neighbors=30 if len(points) > LOCAL_ABOVE else None, **settings)


def _variance(field: Interpolant, points: Array) -> Array:
    """Of a reading at each point about the interpolant, over the sample's frames."""
    return (field.std(points) ** 2 + field.noise**2).mean(axis=1)
