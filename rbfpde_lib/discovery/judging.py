"""Two ways to judge equations by solving them: the likelihood of readings, and forecasts of later ones."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.levels import Region
from rbfpde_lib.discovery.refinement import Law
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.stability import Diverged


def likeliest(options: list[tuple[Law, Region]], stretches: Sequence[Stretch]) -> tuple[Law, Region]:
    """The option under which the readings are likeliest. One that can't follow a stretch does worst on it."""
    totals, alive = np.zeros(len(options)), list(range(len(options)))
    for stretch in stretches[:3]:
        if len(alive) == 1:
            break
        surprises = np.full(len(alive), np.nan)
        for k, (law, region) in enumerate(options[i] for i in alive):
            with suppress(Diverged):
                surprises[k] = law.estimator(region.levels(law.equations)).assimilate(stretch).surprise
        rows = len(stretch.means)
        totals[alive] += np.nan_to_num(surprises, nan=np.fmax.reduce(surprises, initial=-1e9) + 0.3 * rows)
        alive = [i for i in alive if totals[i] < totals[alive].min() + 0.6 * rows]
    return options[min(alive, key=totals.__getitem__)]


def forecast_error(law: Law, region: Region, stretches: Sequence[Stretch]) -> float:
    """Forecast each stretch's second half from its first. The RMS error, against the best simple guess's.

    It is that of the median stretch, or of the stretches pooled if that is less: where little happens, a
    trend is as good as any equation.
    """
    estimator, ours, theirs = law.estimator(region.levels(law.equations)), [], []
    for stretch in stretches:
        past, future = stretch.halves()
        # Where the boundary is unknown, no equation can tell what the rim does next.
        depth = region.domain.depth(stretch.points)[future.rows[1] % len(stretch.points)]
        judged = depth >= np.quantile(depth, 0.5 * (region.boundary is None))
        # Neither side is charged for the sensors' noise, unless that is nearly all there is.
        noise = estimator.sensor_noise(future)[judged].sum()
        simple = (_simple_misfits(past, future, region.scales.spread)[:, judged] ** 2).sum(axis=1).min()
        theirs.append(max(simple - noise, 0.3 * noise))
        ours.append(np.inf)
        with suppress(Diverged):
            analysis = estimator.assimilate(past)
            misfit, _ = estimator.follow(future, estimator.state(past, analysis.background, analysis.bumps()))
            ours[-1] = max(np.sum(misfit[judged] ** 2) - noise, 0.3 * noise)
    kept = np.argsort(np.subtract(ours, theirs))[
        : len(ours) - len(ours) // 4
    ]  # one wild stretch can't decide
    pooled = np.sum(np.take(ours, kept)) / np.sum(np.take(theirs, kept))
    return float(np.sqrt(min(pooled, np.median(np.divide(ours, theirs)))))


def _simple_misfits(past: Stretch, future: Stretch, spread: Array) -> Array:
    """The misfits of three guesses with no equation: the mean, each sensor's last value, and its trend."""
    values, ages = np.full((2, past.bins[-1] + 1, past.values.shape[1]), np.nan)
    values[past.rows], ages[past.rows] = past.means, past.ages
    level = np.ma.masked_invalid(values.reshape(len(values), len(spread), -1)).mean(axis=(0, 2)).filled(0)
    column, before = future.rows[1], len(values) // 2 - 1
    field = column // len(past.points)
    last = np.where(np.isnan(values[-1, column]), level[field], values[-1, column])
    slope = ((values[-1] - values[before]) / (ages[-1] - ages[before]))[column]
    trend = last + np.nan_to_num(slope * (future.ages - ages[-1, column]))
    return (future.means - np.array([level[field], last, trend])) / spread[field]
