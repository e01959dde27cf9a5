"""The simple forecasts that a model has to beat. They work at the fitted sensors only."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.frames import scattered
from rbfpde_lib.forecasting.gaps import components
from rbfpde_lib.forecasting.propagator import lagged, roll

Baseline = Callable[[Array, np.ndarray, int], Array]  # (T, C) frames, n origins, steps -> (n, steps, C)

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
PENALTIES = 10.0 ** np.arange(-8, 1.5, 0.5)
WIDTH = 1300


def held(frames: Array, default: Array) -> Array:
    """Each gap filled with the last reading before it, so that no frame depends on a later one."""
    filled = pd.DataFrame(frames).ffill().to_numpy()
    return np.where(np.isnan(filled), default, filled)


def baselines(runs: list[Array], steps: int) -> dict[str, Baseline]:
    """Persistence, the mean and a tuned vector autoregression, from runs of ``(T, C)`` scaled frames."""
    mean = np.nan_to_num(pd.DataFrame(np.concatenate(runs)).mean().to_numpy())
    return {
        "persistence": lambda frames, origins, steps: held(frames, mean)[origins, None].repeat(steps, axis=1),
        "mean": lambda frames, origins, steps: np.broadcast_to(mean, (len(origins), steps, len(mean))),
        "tuned VAR": tuned_var([held(run, mean) - mean for run in runs], mean, steps),
    }


def tuned_var(runs: list[Array], mean: Array, steps: int) -> Baseline:
    """Ridge regression on past frames, with the lags and penalty that best forecast the last quarter.

    Past 64 channels it works on their leading principal components.
    """
    basis = components(np.concatenate(runs))[0]
    basis = basis if len(basis) else np.eye(1, len(mean))
    z = np.concatenate(runs)[-20_000:] @ basis.T
    age = np.concatenate([np.arange(len(run)) for run in runs])[-20_000:]
    age, split = np.minimum(age, np.arange(len(z))), 3 * len(z) // 4
    choices = [lags for lags in LAGS if lags == 1 or (lags * len(basis) <= WIDTH and lags <= age.max() / 4)]
    steps = max(min(steps, (len(z) - split) // 2, age.max() // 2), 1)
    origins = np.arange(split - 1, len(z) - steps)
    origins = scattered(origins[(age[origins + steps] >= steps) & (age[origins] >= choices[-1] - 1)], 100)

    def propagators(lags: int, end: int, penalties: Array) -> list[Array]:
        rows = np.flatnonzero(age[:end] >= lags)
        states = lagged(z, rows - 1, lags)
        energy, vectors = np.linalg.eigh(states.T @ states)
        moments = vectors.T @ (states.T @ z[rows])
        return [vectors @ (moments / (energy + penalty * energy.mean())[:, None]) for penalty in penalties]

    errors = {}
    future = z[origins[:, None] + np.arange(1, steps + 1)]
    for lags in choices:
        for penalty, propagator in zip(PENALTIES, propagators(lags, split, PENALTIES), strict=True):
            with np.errstate(over="ignore", invalid="ignore"):
                error = ((roll(propagator, lagged(z, origins, lags), steps) - future) ** 2).sum()
            errors[lags, penalty] = error if np.isfinite(error) else np.inf
    lags, penalty = min(errors, key=errors.__getitem__)
    [best] = propagators(lags, len(z), np.array([penalty]))

    def forecast(frames: Array, origins: np.ndarray, steps: int) -> Array:
        past = np.pad((held(frames, mean) - mean) @ basis.T, ((lags, 0), (0, 0)), mode="edge")
        return roll(best, lagged(past, origins + lags, lags), steps) @ basis + mean

    return forecast
