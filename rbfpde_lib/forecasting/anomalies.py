"""A record as departures from its normal state, reduced to principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.frames import sampled
from rbfpde_lib.forecasting.gaps import Spread, learn_to_fill
from rbfpde_lib.forecasting.propagator import FOLDS, Record, Ridge


@dataclass(frozen=True)
class Anomalies:
    """``values = waves @ normal + readings``, and, gaps filled, ``readings = record.z @ basis + rest``."""

    normal: Array
    readings: Array
    basis: Array
    rest: Array
    record: Record
    spreads: list[Spread]

    @classmethod
    def of(cls, values: Array, waves: Array, lengths: np.ndarray, rank: int) -> "Anomalies":
        """From ``(T, C)`` values of runs end to end, and the ``(T, W)`` waves that make the normal."""
        seen = np.isfinite(values)
        mean = np.nansum(values, axis=0) / seen.sum(axis=0).clip(1)
        normal = np.linalg.pinv(waves) @ np.where(seen, values, mean)
        readings = values - waves @ normal
        readings[np.abs(readings) < 1e-13 * np.abs(mean)] = 0  # a constant sensor, but for rounding
        age = np.concatenate([np.arange(length) for length in lengths])
        frames, spreads = learn_to_fill(readings, age)
        basis = spreads[0][0][:rank] if len(spreads[0][0]) else np.eye(1, len(mean))
        if len(lengths) >= FOLDS:
            fold = np.repeat(np.arange(len(lengths)) % FOLDS, lengths)
        else:
            fold = age * FOLDS // np.repeat(lengths, lengths)
        present = seen.sum(axis=1)
        record = Record(frames @ basis.T, age, fold, present >= 0.25 * np.median(present[present > 0]))
        return cls(normal, readings, basis, frames - record.z @ basis, record, spreads)

    @cached_property
    def memory(self) -> Array:
        """The share of the rest that outlasts a step."""
        kept = np.einsum("tc,tc->t", self.rest[1:], self.rest[:-1])[self.record.age[1:] > 0].sum()
        return np.asarray(np.clip(kept / (np.vdot(self.rest, self.rest) + 1e-30), 0, 1))

    def quick_error(self, lags: int) -> float:
        """The held-out error of one propagator."""
        propagators = Ridge(self.record, lags).tuned(graded=True)[0][:-1]
        return self.record.error(self.record.forecasts(propagators, lags, self.record.horizon), lags)

    def variances(self, forecasts: Array, leads: np.ndarray, age: float) -> Array:
        """The ``(L, C)`` mean squared errors of held-out ``(origins, L, K)`` forecasts, made to rise."""
        ahead, valid = self.record.future(self.record.origins, leads)
        # A run is hardest to forecast near its start, and that is where a history of few frames comes from.
        young = (self.record.age[self.record.origins] < age) & np.isfinite(forecasts[:, 0, 0])
        valid &= young[:, None] | (young.sum() < 12)
        basis, spread = self.spreads[0]
        table, memory = [spread[:-1] @ basis**2 + spread[-1]], self.memory
        for n, lead in enumerate(leads):
            rows = sampled(np.flatnonzero(valid[:, n]), basis.shape[1])
            forecast = forecasts[rows, n] @ self.basis + memory**lead * self.rest[self.record.origins[rows]]
            table.append(_mean_square(forecast - self.readings[ahead[rows, n]], table[-1]))
        return np.fmax.accumulate(table[1:])


def _mean_square(errors: Array, pattern: Array) -> Array:
    """By channel. One with few errors leans on the others, in the proportions of ``pattern``."""
    seen = np.isfinite(errors)
    errors[~seen] = 0
    squares, counts = np.einsum("oc,oc->c", errors, errors), seen.sum(axis=0)
    if not counts.any():
        return pattern
    expected = pattern * squares.sum() / (counts @ pattern + 1e-300)
    return (squares + 8 * expected) / (counts + 8)
