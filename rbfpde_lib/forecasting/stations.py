"""A fixed network of stations, and the RBF interpolation that carries fields onto it and off it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.between import Bridge
from rbfpde_lib.forecasting.frames import part, scattered
from rbfpde_lib.forecasting.gaps import learn_to_fill

SAMPLE = 48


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

    def hold(self, run: Readings) -> bool:
        """Whether the run's sensors are mostly these stations."""
        return _placed(part(run, slice(-100, None)), self.points) is not None

    def gather(self, run: Readings) -> tuple[Array, Array]:
        """A run's ``(T, N, M)`` values at the stations, and the variance that getting them there adds."""
        dead = np.isnan(self.sample[0])
        if (values := _placed(run, self.points)) is not None:
            values[:, dead] = np.nan
            return values, np.zeros(dead.shape)
        complete = _complete(run.values)
        values, variance = np.full((len(run.t), *dead.shape), np.nan), np.zeros(dead.shape)
        for m, known in enumerate(bridge.field for bridge in self.bridges):
            alive = np.isfinite(complete[0, :, m])
            if alive.any():
                frames = complete[:, alive, m]
                bridge = Bridge(
                    run.points[alive], scattered(frames, SAMPLE), kernel=known.kernel, shape=known.shape
                )
                values[..., m] = (bridge.field.weights(self.points) @ frames.T).T
                variance[:, m] = bridge.variance(self.points)
        values[np.isnan(run.values).all(axis=(1, 2))] = np.nan
        return np.where(dead, np.nan, values), variance

    def scatter(self, mean: Array, variance: Array, at: Array) -> tuple[Array, Array]:
        """A ``(T, N, M)`` forecast and its variance, at the points ``at``."""
        station, here = nearest(self.points, at)
        means, variances = mean[:, station], variance[:, station]
        for m, alive in enumerate(np.isfinite(self.sample[0]).T):
            if (between := ~(here & alive[station])).any():
                bridge, sample = self.bridges[m], self.sample[:, alive, m]
                weights = bridge.field.weights(at[between])
                means[:, between, m] = (weights @ mean[:, alive, m].T).T
                # The stations' errors average out as far as the field's own swings do.
                swing = abs(weights) @ sample.var(axis=0)
                share = np.where(swing > 0, (weights @ sample.T).var(axis=1) / (swing + 1e-300), 1)
                carried = share * (abs(weights) @ variance[:, alive, m].T).T
                variances[:, between, m] = carried + bridge.variance(at[between])
        return means, variances

    def unexplained(self) -> float:
        """The error of interpolating each station from the others, over the stations' swings in time."""
        missed = np.array([bridge.field.residuals.var(axis=1).mean() for bridge in self.bridges])
        swings = np.nanmean(self.sample.var(axis=0), axis=0)
        return float(np.sqrt(missed / np.where(swings > 0, swings, np.inf)).min())

    @cached_property
    def bridges(self) -> list[Bridge]:
        alive = np.isfinite(self.sample[0]).T
        return [Bridge(self.points[a], self.sample[:, a, m]) for m, a in enumerate(alive)]


def nearest(stations: Array, points: Array) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest station, and whether it is that station but for rounding."""
    distance, station = KDTree(stations).query(points)
    return station, distance <= 1e-6 * np.ptp(stations, axis=0).max()


def _placed(run: Readings, stations: Array) -> Array | None:
    """The run's readings by station, or None if its live sensors mostly stand elsewhere."""
    station, here = nearest(stations, run.points)
    alive = np.isfinite(run.values).any(axis=(0, 2))
    if here[alive].sum() < 0.5 * min(alive.sum(), len(stations)):
        return None
    sensor = np.full(len(stations), -1)
    sensor[station[here]] = np.flatnonzero(here)
    values = np.take(run.values, sensor, axis=1)
    values[:, sensor < 0] = np.nan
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
