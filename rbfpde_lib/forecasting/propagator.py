"""Ridge autoregression, z(t + 1) = A_1 z(t) + ... + A_p z(t - p + 1) + b, validated over many steps.

A propagator is the ``(p K + 1, K)`` stack of the transposed A's, the latest lag first, and b.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.frames import scattered

LAGS = (1, 2, 3, 4, 8, 16, 32, 64)
FOLDS = 4
HORIZON = 24
ORIGINS = 160
NARROW = 128  # lags times components
PENALTIES = 10.0 ** np.arange(-10, 3)


def lagged(z: Array, ends: np.ndarray, lags: int) -> Array:
    """The ``(n, p K + 1)`` states that end on the given frames of ``z``."""
    return np.column_stack(
        [z[ends[:, None] - np.arange(lags)].reshape(len(ends), lags * z.shape[1]), np.ones(len(ends))]
    )


def roll(propagator: Array, states: Array, steps: int) -> Array:
    """The ``(n, steps, K)`` frames that follow each state."""
    rank, width = propagator.shape[1], len(propagator) - 1
    # Time runs backwards along the tape, so that each state is a slice of it.
    tape = np.hstack([np.empty((len(states), steps * rank)), states[:, :-1]])
    with np.errstate(over="ignore", invalid="ignore"):
        for end in range(steps * rank, 0, -rank):
            tape[:, end - rank : end] = tape[:, end : end + width] @ propagator[:-1] + propagator[-1]
    return tape[:, : steps * rank].reshape(len(states), steps, rank)[:, ::-1]


def growth(propagator: Array) -> float:
    """About the factor by which the fastest mode grows in a step, by power iteration."""
    rank, width = propagator.shape[1], len(propagator) - 1
    unforced = np.vstack([propagator[:-1], np.zeros(rank)])
    frames = roll(unforced, np.cos(np.arange(width + 1.0) ** 2)[None], 400)[0]
    with np.errstate(all="ignore"):
        return float((np.abs(frames[300:]).max() / np.abs(frames[100:200]).max()) ** (1 / 200))


def damped(propagator: Array, factor: float) -> Array:
    """The propagator with every eigenvalue divided by ``factor``."""
    lag = np.arange(len(propagator) - 1) // propagator.shape[1] + 1
    return propagator / np.append(factor**lag, 1)[:, None]


@dataclass(frozen=True)
class Record:
    """Runs end to end: ``z`` (T, K), each frame's ``age`` in its run, ``fold`` and if it was ``seen``."""

    z: Array
    age: np.ndarray
    fold: np.ndarray
    seen: np.ndarray

    @cached_property
    def room(self) -> np.ndarray:
        """How many frames follow each one within its run and fold."""
        ends = np.flatnonzero(np.append((self.age[1:] == 0) | (np.diff(self.fold) != 0), True))
        frames = np.arange(len(self.z))
        return ends[np.searchsorted(ends, frames)] - frames

    @property
    def horizon(self) -> int:
        return int(np.clip(self.room.max(), 1, HORIZON))

    @cached_property
    def origins(self) -> np.ndarray:
        """The frames that validation forecasts start from. Separate runs add their first frames."""
        usable = np.flatnonzero(self.seen & (self.room > 0))
        starts = [scattered(usable[self.age[usable] == lags - 1], 40) for lags in LAGS[:5]]
        return np.unique(
            np.concatenate([scattered(usable, ORIGINS), *starts * int((self.age == 0).sum() >= FOLDS)])
        )

    def future(self, origins: np.ndarray, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames at the given leads after each origin, and which of them count."""
        frames = (origins[:, None] + leads).clip(max=len(self.z) - 1)
        return frames, (leads <= self.room[origins, None]) & self.seen[frames]

    def forecasts(self, propagators: list[Array], lags: int, steps: int) -> Array:
        """From every origin, by the propagator that hasn't seen its fold; NaN too early in a run."""
        result = np.full((len(self.origins), steps, self.z.shape[1]), np.nan)
        for fold, propagator in enumerate(propagators):
            chosen = (self.fold[self.origins] == fold) & (self.age[self.origins] >= lags - 1)
            result[chosen] = roll(propagator, lagged(self.z, self.origins[chosen], lags), steps)
        return result

    def error(self, forecasts: Array, lags: int) -> float:
        """The mean squared error from the origins that have ``lags`` frames."""
        frames, valid = self.future(self.origins, np.arange(1, self.horizon + 1))
        valid &= self.age[self.origins, None] >= lags - 1
        with np.errstate(over="ignore", invalid="ignore"):
            error = ((forecasts[:, : self.horizon] - self.z[frames])[valid] ** 2).sum() / max(valid.sum(), 1)
        return float(error) if np.isfinite(error) else np.inf


class Ridge:
    """The normal equations for one number of lags: without each fold in turn, and last with all.

    The penalty pulls towards one scalar autoregression that all sensors share, rather than towards zero. Its
    few coefficients can afford long lags, such as a day, that a full matrix couldn't.
    """

    def __init__(self, record: Record, lags: int) -> None:
        self.record, self.lags, rank = record, lags, record.z.shape[1]
        targets = np.flatnonzero(record.seen & np.roll(record.seen, 1) & (record.age >= lags))
        variances = record.z.var(axis=0) + 1e-30
        self.weakness = np.sqrt(variances.mean() / variances)
        parts = []
        for fold in range(FOLDS):
            rows = targets[record.fold[targets] == fold]
            states = lagged(record.z, rows - 1, lags)
            parts.append((states.T @ states, states.T @ record.z[rows]))
        grams, moments = (np.sum(sums, axis=0) for sums in zip(*parts, strict=True))
        self.systems = []
        for gram, moment in [(grams - g, moments - m) for g, m in parts] + [(grams, moments)]:
            shared = np.linalg.lstsq(
                np.einsum("akbk,k->ab", gram[:-1, :-1].reshape(lags, rank, lags, rank), self.weakness),
                np.einsum("akk,k->a", moment[:-1].reshape(lags, rank, rank), self.weakness),
                rcond=1e-12,
            )[0]
            prior = np.vstack([np.kron(shared[:, None], np.eye(rank)), np.zeros(rank)])
            self.systems.append((gram, moment - gram @ prior, prior))

    def solve(self, system: int, penalty: float, graded: bool) -> Array:
        gram, unexplained, prior = self.systems[system]
        weights = np.append(np.outer(np.arange(1, self.lags + 1), self.weakness) ** graded, 1)
        penalised = gram.copy().T  # in the order that LAPACK factorises in place
        penalised[np.diag_indices_from(gram)] += penalty * weights * max(np.diag(gram)[:-1].mean(), 1e-3)
        factor = cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)
        return prior + cho_solve(factor, unexplained, check_finite=False)

    def tuned(self, *, graded: bool, near: int | None = None) -> tuple[list[Array], int]:
        """The propagators, by fold and last for all, and the place of their penalty in `PENALTIES`.

        A ``graded`` penalty is heavier on far lags and on weak components. A wide system is costly, so its
        search walks downhill from ``near``, the best place for fewer lags.
        """
        tried: dict[int, tuple[float, list[Array]]] = {}

        def attempt(propagators: list[Array]) -> tuple[float, list[Array]]:
            forecasts = self.record.forecasts(propagators, self.lags, self.record.horizon)
            return self.record.error(forecasts, self.lags), propagators

        def best_of(steps: range) -> int:
            for k in set(steps) & set(range(len(PENALTIES))) - set(tried):
                tried[k] = attempt([self.solve(fold, PENALTIES[k], graded) for fold in range(FOLDS)])
            return min(tried, key=lambda k: (tried[k][0], -k))

        wide = self.lags * len(self.weakness) > NARROW
        best = near if near is not None and wide else best_of(range(0, len(PENALTIES), 2))
        while (better := best_of(range(best - 1, best + 2))) != best:
            best = better
        error, propagators = tried[best]
        propagators.append(self.solve(FOLDS, PENALTIES[best], graded))
        # Growth too slow to show within the horizon would ruin a long forecast. Keep it only if it is real.
        if 1 < (factor := growth(propagators[-1])) < 2:
            stable = [damped(propagator, factor) for propagator in propagators]
            propagators = stable if attempt(stable[:-1])[0] < 1.2 * error else propagators
        return propagators, best
