"""``method="linear"``: a blend of linear propagators on a fixed network of stations."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.anomalies import Anomalies
from rbfpde_lib.forecasting.between import fixed_edge, pull
from rbfpde_lib.forecasting.frames import even, part
from rbfpde_lib.forecasting.gaps import RANK, fill
from rbfpde_lib.forecasting.model import Model, Setting, Unsuitable
from rbfpde_lib.forecasting.propagator import FOLDS, HORIZON, LAGS, Ridge, lagged, roll
from rbfpde_lib.forecasting.scores import BAND
from rbfpde_lib.forecasting.stations import Stations, nearest
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.chunks import one_thread
from rbfpde_lib.rbf.domains import Domain

WIDTH = 1400  # lags times components
MOST_FRAMES, MOST_READINGS = 20_000, 40_000_000  # a larger record is sampled in stretches
PERIODS = 86400 * np.array([1, 1 / 2, 365.25, 365.25 / 2])
RECENT = 96  # frames of history by which the band is widened in rough weather


@dataclass(repr=False)
class LinearModel(Model):
    """Autoregressions of the stations' leading principal components, with several numbers of lags.

    Each is weighted by how well it forecast held-out frames, and the band is the error of those forecasts.
    A channel is one variable at one station; C of them make a frame, with the variable varying fastest.
    """

    method = "linear"

    setting: Setting
    stations: Stations
    scale: Array  # (C,)
    normal: Array  # (waves, C) the scaled mean and, if they help, the daily and yearly cycles
    basis: Array  # (K, C)
    memory: Array  # () the share of what lies outside the basis that outlasts a step
    lags: np.ndarray  # of each propagator, ascending
    errors: Array  # their mean squared errors
    leads: np.ndarray  # (L,)
    variances: Array  # (propagators, L, C) of the blend of those up to each
    propagators: list[Array]
    spreads: list[Array]  # bases and variances in turn, to fill gaps by
    lost: Sequence[float] = ()  # each variable's further variance, for a history from other sensors

    @property
    def order(self) -> int:  # type: ignore[override]
        """The fewest lags that forecast nearly as well as any. A longer history is used if given."""
        return int(self.lags[self.errors <= 1.1 * self.errors.min() + 1e-3 * self.spreads[1].sum()][0])

    @classmethod
    @one_thread
    def fit(
        cls, runs: list[Readings], setting: Setting, *, order: int | None, seed: int, **options: Any
    ) -> Self:
        if options:
            raise ValueError(f'method="linear" has no option {", ".join(options)}.')
        runs = _stretches([even(run, setting.dt) for run in runs])
        lengths = np.array([len(run.t) for run in runs])
        if (lengths - (order or 1)).clip(0).sum() < 2 * FOLDS or (order or 0) > WIDTH // 2:
            raise Unsuitable(
                f"{lengths.sum()} frames are too few for {order or 1} lags, or the lags are over "
                f"{WIDTH // 2}. Give at least {(order or 1) + 2 * FOLDS} frames, or a lower order."
            )
        stations = Stations.of(runs)
        values = np.concatenate([stations.gather(run)[0] for run in runs])
        scale = np.nanstd(values, axis=(0, 1))
        scale = np.tile(
            np.where(scale > 1e-14 * np.nanmax(abs(values), axis=(0, 1)), scale, 1), len(stations.points)
        )
        values = values.reshape(len(values), -1) / scale
        waves = _waves(np.concatenate([run.t for run in runs]))
        rank = min(RANK, WIDTH // (order or 1))

        # The clock's cycles stay only if they help a quick model to forecast.
        anomalies = Anomalies.of(values, waves[:, :1], lengths, rank)
        longest = max(lengths.max() // (6 if len(runs) < FOLDS else 12), min(2, lengths.max() - 2), 1)
        if (cycles := _cycles(setting, lengths.sum())).any():
            cyclic = Anomalies.of(values, waves * np.append(1, cycles), lengths, rank)
            lags = order or min(longest, 4)
            anomalies = cyclic if cyclic.quick_error(lags) < 0.95 * anomalies.quick_error(lags) else anomalies

        record, members, near = anomalies.record, [], dict[bool, int]()
        choices = {min(lags, longest, WIDTH // len(anomalies.basis)) for lags in LAGS}
        for lags in [order] if order else sorted(choices):
            ridge = Ridge(record, lags)
            for graded in (False, True):
                found, near[graded] = ridge.tuned(graded=graded, near=near.get(graded))
                members.append((lags, found))
        leads = np.unique(np.geomspace(1, np.clip(0.75 * record.room.max(), 1, 256), 20).round().astype(int))
        held_out = [
            record.forecasts(found[:-1], lags, max(leads[-1], record.horizon)) for lags, found in members
        ]
        errors = np.array([record.error(forecasts, members[-1][0]) for forecasts in held_out])
        if not np.isfinite(errors[0]) or not (record.age[record.origins] >= members[-1][0] - 1).any():
            raise Unsuitable("The record has too few readings in a row to check a linear model on.")
        counts = np.array([lags for lags, _ in members])
        tables = []
        for usable in range(2, len(members) + 1, 2):  # a history allows both penalties of a lag, or neither
            blend = np.sum([w * held_out[j][:, leads - 1] for j, w in _weights(errors[:usable])], axis=0)
            age = 2 * counts[usable - 1] if usable < len(members) else np.inf
            tables += [anomalies.variances(blend, leads, age).astype(np.float32)] * 2
        model = cls(
            setting,
            stations,
            scale,
            anomalies.normal,
            anomalies.basis,
            anomalies.memory,
            counts,
            errors,
            leads,
            np.array(tables),
            [found[-1] for _, found in members],
            [array for spread in anomalies.spreads for array in spread],
        )
        return replace(model, lost=model._loss([run for run in runs if not stations.hold(run)]))

    def _loss(self, runs: list[Readings]) -> list[float]:
        """The variance to add for the band to hold 90% of the readings at sensors hidden from these runs.

        The held-out errors are against fields that were interpolated to the stations, so they miss the detail
        that this loses.
        """
        excess, setting, first = [], self.setting, self.order
        for k, run in enumerate([run for run in runs if len(run.t) > first and len(run.points) > 8][-24:]):
            hidden = np.argsort(np.lexsort(run.points.T)) % 8 == k % 8
            past = replace(
                run, t=run.t[:first], points=run.points[~hidden], values=run.values[:first, ~hidden]
            )
            future = run.values[first : first + self.leads[-1], hidden]
            with warnings.catch_warnings(action="ignore"):
                mean, std = self.predict(
                    past, len(future), run.points[hidden], setting.domain, setting.boundary
                )
            excess.append((((future - mean) / BAND) ** 2 - std**2).reshape(-1, len(run.names)))
        return np.fmax(np.nanquantile(np.vstack(excess), 0.9, axis=0), 0).tolist() if excess else []

    def predict(
        self, history: Readings, steps: int, at: Array, domain: Domain | None, boundary: Boundary | None
    ) -> tuple[Array, Array]:
        recent = np.clip(2_000_000 // len(self.scale), HORIZON + 1, RECENT)  # a wide frame tells more
        needed = (self.lags[-1] + recent) * self.setting.dt
        first = min(int(np.searchsorted(history.t, history.t[-1] - needed)), len(history.t) - 1)
        past = even(part(history, slice(first, None)), self.setting.dt)
        if len(past.t) < self.lags[0]:
            raise ValueError(
                f"This model needs {self.lags[0]} frames of history; it was given {len(past.t)}."
            )
        values, unknown = self.stations.gather(past)
        t = np.append(past.t, past.t[-1] + self.setting.dt * np.arange(1, steps + 1))
        normal = _waves(t)[:, : len(self.normal)] @ self.normal
        readings = values.reshape(len(values), -1) / self.scale - normal[:-steps]
        # After frames with no reading at all, the forecast starts from the last that has one.
        silent = int(np.isfinite(readings[::-1]).any(axis=1).argmax())
        silent = min(silent, len(readings) - self.lags[0])
        readings = readings[: len(readings) - silent]
        frames = fill(
            readings, np.arange(len(readings)), list(zip(self.spreads[::2], self.spreads[1::2], strict=True))
        )
        usable = int(np.searchsorted(self.lags, len(frames), side="right"))
        leads = np.arange(1, silent + steps + 1)
        mean = self._advance(frames, np.array([len(frames) - 1]), usable, len(leads))[0, silent:]

        variance = self._variance(usable, leads[silent:])
        if len(ends := np.arange(self.lags[usable - 1] - 1, len(frames) - 1)) >= HORIZON:
            misses = (self._advance(frames, ends, usable, 1)[:, 0] - readings[ends + 1]) ** 2
            usual = np.isfinite(misses).sum(axis=0) @ self.variances[usable - 1, 0]
            variance *= max(np.nansum(misses) / (usual + 1e-30), 1)
        shape = (steps, *values.shape[1:])
        variance = (variance * self.scale**2).reshape(shape) + unknown
        forecast = ((mean + normal[-steps:]) * self.scale).reshape(shape), variance
        mean, variance = self.stations.scatter(*forecast, at)
        if len(self.lost) and not self.stations.hold(past):
            variance += self.lost
        between = ~nearest(self.stations.points, at)[1]
        self._warn_of_region(domain, boundary, t[-1:], bool(between.any()))
        for m, name in enumerate(self.setting.names if between.any() else ()):
            sensors = self.stations.points[np.isfinite(self.stations.sample[0, :, m])]
            edge, given = fixed_edge(domain, boundary, name, sensors, t[-steps:])
            if len(edge):  # what the forecast misses there is known, and so is that part of its error nearby
                weights = pull(sensors, edge, at[between])
                there = self.stations.scatter(*forecast, edge)[0][..., m]
                mean[:, between, m] += (weights @ (given - there).T).T
                variance[:, between, m] *= 1 - np.clip(weights.sum(axis=1), 0, 1) ** 2
        return mean, np.sqrt(variance)

    def _warn_of_region(
        self, domain: Domain | None, boundary: Boundary | None, t: Array, between: bool
    ) -> None:
        """The stations' dynamics hold the fit's region, whatever it was, and can't be told another."""
        setting, points = self.setting, self.stations.points
        now, then = (
            np.hstack([fixed_edge(domain, each, name, points[:1], t)[1] for name in setting.names])
            for each in (boundary, boundary if setting.boundary is None else setting.boundary)
        )
        moved = domain and setting.domain and domain.to_dict() != setting.domain.to_dict()
        if moved or not np.array_equal(now, then):
            fault = "was fitted with another domain or boundary, and its stations go on as they did there"
        elif between and boundary is not None and not now.size:
            fault = "uses boundary only for given values on a given domain, so here it is unused"
        else:
            return
        warnings.warn(f'The linear model {fault}. method="equation" obeys them.', stacklevel=4)

    def _advance(self, frames: Array, ends: np.ndarray, usable: int, steps: int) -> Array:
        """The ``(len(ends), steps, C)`` frames after each end, by the first ``usable`` propagators."""
        z = frames @ self.basis.T
        members = _weights(self.errors[:usable])
        blend = sum(w * roll(self.propagators[k], lagged(z, ends, self.lags[k]), steps) for k, w in members)
        rest = frames - z @ self.basis
        # What the basis missed in the fit was mostly noise. A new run may put lasting patterns there.
        usual = self.spreads[1][-1] * frames.shape[1] + 1e-30
        memory = (np.vdot(rest[1:], rest[:-1]) + usual * self.memory) / (
            np.vdot(rest[:-1], rest[:-1]) + usual
        )
        fading = np.clip(memory, 0, 0.99) ** np.arange(1, steps + 1)
        return blend @ self.basis + rest[ends, None] * fading[:, None]

    def _variance(self, usable: int, leads: np.ndarray) -> Array:
        """Measured at some leads; past the last it grows like a random walk's, up to the data's own."""
        table = self.variances[usable - 1].astype(float)
        where = np.interp(leads, self.leads, np.arange(len(self.leads)))
        below, share = where.astype(int), where[:, None] % 1
        within = (1 - share) * table[below] + share * table[(below + 1).clip(max=len(table) - 1)]
        basis, spread = self.spreads[:2]
        ceiling = np.maximum(spread[:-1] @ basis**2 + spread[-1], table[-1])
        return np.minimum(within * np.maximum(leads / self.leads[-1], 1)[:, None], ceiling)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays |= {f"propagators.{k}": array for k, array in enumerate(self.propagators)}
        arrays |= {f"spreads.{k}": array for k, array in enumerate(self.spreads)}
        return {"lost": self.lost}, arrays | {
            "stations.0": self.stations.points,
            "stations.1": self.stations.sample,
        }

    @classmethod
    def restore(cls, setting: Setting, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        def listed(name: str) -> list[Array]:
            return [arrays[key] for k in range(len(arrays)) if (key := f"{name}.{k}") in arrays]

        single: dict[str, Any] = {name: array for name, array in arrays.items() if "." not in name}
        single["lost"] = values.get("lost", ())
        stations = Stations(*listed("stations"))
        return cls(setting, stations, propagators=listed("propagators"), spreads=listed("spreads"), **single)


def _stretches(runs: list[Readings]) -> list[Readings]:
    """At most about `MOST_FRAMES` frames and `MOST_READINGS` readings, from all over the record."""
    most = int(np.clip(MOST_READINGS // runs[0].values[0].size, 200, MOST_FRAMES))
    stride, size = -(-sum(len(run.t) for run in runs) // most), max(most // 10, 100)
    pieces = [part(run, slice(k, k + size)) for run in runs for k in range(0, len(run.t), size)]
    return runs if stride == 1 else pieces[::-stride][::-1]


def _weights(errors: Array) -> list[tuple[int, float]]:
    """Propagators that are nearly as good as the best share the forecast: their errors partly cancel."""
    weights = np.exp(-10 * (errors - errors.min()) / (errors.min() + 1e-30))
    kept = np.flatnonzero(weights > 0.02)
    return list(zip(kept, weights[kept] / weights[kept].sum(), strict=True))


def _waves(seconds: Array) -> Array:
    """``(T, 9)``: a constant, then the cosine and sine of each period."""
    return np.column_stack(
        [np.ones(len(seconds)), np.exp(2j * np.pi * seconds[:, None] / PERIODS).view(float)]
    )


def _cycles(setting: Setting, frames: int) -> np.ndarray:
    """Which of the waves a dated record of this step and length can pin down."""
    whole = PERIODS[[0, 0, 2, 2]]
    return np.repeat(
        (2.5 * setting.dt < PERIODS) & (frames * setting.dt > 4 * whole) & bool(setting.chart.epoch), 2
    )
