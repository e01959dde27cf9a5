"""``method="linear"``: a blend of linear propagators on a fixed network of stations."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.frames import even, part
from rbfpde_lib.forecasting.gaps import components, fill, learn_to_fill
from rbfpde_lib.forecasting.model import Model, Setting, Unsuitable
from rbfpde_lib.forecasting.propagator import FOLDS, Record, Ridge, lagged, roll
from rbfpde_lib.forecasting.stations import Stations
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain

LAGS = (1, 2, 3, 4, 8, 16, 32, 64)
WIDTH = 1400  # lags times components
MOST_FRAMES = 20_000  # a longer record is sampled in stretches
HORIZON = 24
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
    mean: Array  # (C,)
    scale: Array  # (C,)
    basis: Array  # (K, C)
    memory: Array  # () the share of what lies outside the basis that outlasts a step
    lags: np.ndarray  # of each propagator, ascending
    errors: Array  # their mean squared errors
    leads: np.ndarray  # (L,)
    variances: Array  # (propagators, L, C) of the blend of those up to each
    propagators: list[Array]
    spreads: list[Array]  # bases and variances in turn, to fill gaps by

    @property
    def order(self) -> int:  # type: ignore[override]
        """The fewest lags that forecast within 5% of the best. A longer history is used where there is one."""
        return int(self.lags[self.errors <= 1.1 * self.errors.min()][0])

    @classmethod
    def fit(
        cls, runs: list[Readings], setting: Setting, *, order: int | None, seed: int, **options: Any
    ) -> Self:
        if options:
            raise ValueError(f'method="linear" has no option {", ".join(options)}.')
        runs = _stretches([even(run, setting.dt) for run in runs])
        lengths = np.array([len(run.t) for run in runs])
        if (lengths - (order or 1)).clip(0).sum() < 2 * FOLDS or (order or 0) > WIDTH // 2:
            raise Unsuitable(
                f"{lengths.sum()} frames are too few for {order or 1} lags, or the lags are over {WIDTH // 2}. "
                f"Give at least {(order or 1) + 2 * FOLDS} frames, or a lower order."
            )
        stations = Stations.of(runs)
        values = np.concatenate([stations.gather(run)[0] for run in runs])
        scale = np.nanstd(values - np.nanmean(values, axis=(0, 1)), axis=(0, 1))
        scale = np.tile(np.where(scale > 0, scale, 1), len(stations.points))
        values = values.reshape(len(values), -1)
        mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1)
        readings = (values - mean) / scale
        age = np.concatenate([np.arange(length) for length in lengths])
        frames, spreads = learn_to_fill(readings, age)

        basis = (
            components(frames, WIDTH // order)[0]
            if order and order * len(spreads[0][0]) > WIDTH
            else spreads[0][0]
        )
        basis = basis if len(basis) else np.eye(1, len(mean))  # nothing varies
        z = frames @ basis.T
        rest = frames - z @ basis
        memory = np.clip(
            np.einsum("tc,tc->t", rest[1:], rest[:-1])[age[1:] > 0].sum() / (np.vdot(rest, rest) + 1e-30),
            0,
            1,
        )
        if len(runs) >= FOLDS:
            fold = np.repeat(np.arange(len(runs)) % FOLDS, lengths)
        else:
            fold = age * FOLDS // np.repeat(lengths, lengths)
        present = np.isfinite(readings).sum(axis=1)
        record = Record(z, age, fold, present >= 0.25 * np.median(present[present > 0]))

        # Separate runs all lose their first frames to the lags, and those frames show the most.
        most = min(
            max(lengths.max() // (6 if len(runs) < FOLDS else 12), min(2, lengths.max() - 2), 1),
            WIDTH // len(basis),
        )
        members = []
        horizon = max(min(HORIZON, record.room.max()), 1)
        for lags in [order] if order else sorted({min(lags, most) for lags in LAGS}):
            ridge = Ridge(record, lags)
            members += [(lags, ridge.tuned(decay, horizon)) for decay in (0, 2)[: 1 + (lags > 1)]]
        leads = np.unique(np.geomspace(1, np.clip(0.75 * record.room.max(), 1, 256), 20).round().astype(int))
        held_out = [record.forecasts(found[:-1], lags, max(leads[-1], horizon)) for lags, found in members]
        errors = np.array([record.error(forecasts[:, :horizon], members[-1][0]) for forecasts in held_out])
        if not np.isfinite(errors[0]) or not (age[record.origins] >= members[-1][0] - 1).any():
            raise Unsuitable(
                "The record has too few readings in a row to check a linear model on. Give a longer one."
            )

        ahead, valid = record.future(record.origins, leads)
        variances = np.empty((len(members), len(leads), len(mean)))
        for k in range(len(members)):
            blend = sum(w * held_out[j][:, leads - 1] for j, w in _weights(errors[: k + 1]))
            for n, lead in enumerate(leads):
                rows = valid[:, n]
                forecast = blend[rows, n] @ basis + memory**lead * rest[record.origins[rows]]
                variances[k, n] = _mean_square(
                    forecast - readings[ahead[rows, n]], frames.var(axis=0) if k + n == 0 else variances[0, 0]
                )
        variances = np.fmax.accumulate(variances, axis=1)
        lags_, propagators = np.array([lags for lags, _ in members]), [found[-1] for _, found in members]
        packed = [array for spread in spreads for array in spread]
        return cls(
            setting,
            stations,
            mean,
            scale,
            basis,
            np.asarray(memory),
            lags_,
            errors,
            leads,
            variances,
            propagators,
            packed,
        )

    def predict(
        self, history: Readings, steps: int, at: Array, domain: Domain | None, boundary: Boundary | None
    ) -> tuple[Array, Array]:
        needed = (self.lags[-1] + RECENT) * self.setting.dt
        first = min(int(np.searchsorted(history.t, history.t[-1] - needed)), len(history.t) - 1)
        past = even(part(history, slice(first, None)), self.setting.dt)
        if len(past.t) < self.lags[0]:
            raise ValueError(
                f"This model needs {self.lags[0]} frames of history; it was given {len(past.t)}."
            )
        values, unknown = self.stations.gather(past)
        readings = (values.reshape(len(values), -1) - self.mean) / self.scale
        # After frames with no reading at all, the forecast starts from the last that has one.
        silent = int(np.isfinite(readings).any(axis=1)[::-1].argmax())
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
            usual = np.isfinite(misses) * self.variances[usable - 1, 0]
            variance *= max(np.nansum(misses) / (usual.sum() + 1e-30), 1)
        shape = (steps, *values.shape[1:])
        variance = (variance * self.scale**2).reshape(shape) + unknown
        mean, variance = self.stations.scatter((mean * self.scale + self.mean).reshape(shape), variance, at)
        return mean, np.sqrt(variance)

    def _advance(self, frames: Array, ends: np.ndarray, usable: int, steps: int) -> Array:
        """The ``(len(ends), steps, C)`` frames that the first ``usable`` propagators expect after each end."""
        z = frames @ self.basis.T
        members = _weights(self.errors[:usable])
        blend = sum(w * roll(self.propagators[k], lagged(z, ends, self.lags[k]), steps) for k, w in members)
        rest = frames[ends] - z[ends] @ self.basis
        return blend @ self.basis + rest[:, None] * self.memory ** np.arange(1, steps + 1)[:, None]

    def _variance(self, usable: int, leads: np.ndarray) -> Array:
        """Measured at some leads; past the last it grows like a random walk's, up to twice the data's own."""
        table = self.variances[usable - 1]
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
        return {}, arrays | {"stations.0": self.stations.points, "stations.1": self.stations.sample}

    @classmethod
    def restore(cls, setting: Setting, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        def listed(name: str) -> list[Array]:
            return [arrays[key] for k in range(len(arrays)) if (key := f"{name}.{k}") in arrays]

        single: dict[str, Any] = {name: array for name, array in arrays.items() if "." not in name}
        stations = Stations(*listed("stations"))
        return cls(setting, stations, propagators=listed("propagators"), spreads=listed("spreads"), **single)


def _stretches(runs: list[Readings]) -> list[Readings]:
    """At most about `MOST_FRAMES` frames, from all over the record."""
    stride = -(-sum(len(run.t) for run in runs) // MOST_FRAMES)
    size = MOST_FRAMES // 10
    pieces = [part(run, slice(k, k + size)) for run in runs for k in range(0, len(run.t), size)]
    return runs if stride == 1 else pieces[::-stride][::-1]


def _weights(errors: Array) -> list[tuple[int, float]]:
    """Propagators that are nearly as good as the best share the forecast: their errors partly cancel."""
    weights = np.exp(-10 * (errors - errors.min()) / (errors.min() + 1e-30))
    kept = np.flatnonzero(weights > 0.02)
    return list(zip(kept, weights[kept] / weights[kept].sum(), strict=True))


def _mean_square(errors: Array, pattern: Array) -> Array:
    """By channel. One with few errors leans on the others, in the proportions of ``pattern``."""
    squares, counts = np.nansum(errors**2, axis=0), np.isfinite(errors).sum(axis=0)
    if not counts.any():
        return pattern
    expected = pattern * squares.sum() / (counts @ pattern + 1e-300)
    return (squares + 8 * expected) / (counts + 8)
