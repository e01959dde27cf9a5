"""Readings that a faulty sensor gave: spikes, and a value that it is stuck at. No method sees them."""

import warnings
from dataclasses import replace

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.frames import sampled
from rbfpde_lib.rbf.domains import Domain

FLAT = 24  # the last frames, in which a stuck sensor doesn't change


def cleaned(run: Readings, domain: Domain | None) -> Readings:
    """The run with NaN for its faulty readings. A warning says what was dropped."""
    levels = stuck_at(run, domain)
    for m in np.flatnonzero(np.isfinite(levels).any(axis=0)):
        sites, values = np.flatnonzero(np.isfinite(levels[:, m])), run.values.copy()
        moving = np.abs(values[::-1, sites, m] - levels[sites, m]) > 0
        values[:, sites, m] = np.where(np.logical_or.accumulate(moving)[::-1], values[:, sites, m], np.nan)
        place = run.chart.unproject(run.points)[sites[0]]
        warnings.warn(
            f"{len(sites)} of the sensors of {run.names[m]!r}, such as that at {place}, stay at one value "
            "while the others change. Those readings are treated as missing.",
            stacklevel=3,
        )
        run = replace(run, values=values)
    return _without_spikes(run)


def stuck_at(run: Readings, domain: Domain | None) -> Array:
    """The ``(N, M)`` values that sensors end on and never leave, among others that keep changing; else NaN.

    Many such sensors, or those on the boundary, show the field itself.
    """
    last = run.values[-FLAT:]
    level, alive = np.fmax.reduce(last), np.isfinite(last).sum(axis=0) >= FLAT // 3
    flat, steps = alive & (level == np.fmin.reduce(last)), np.abs(np.diff(last, axis=0))
    if not flat.any():
        return np.full(flat.shape, np.nan)
    low, high = run.points.min(axis=0), run.points.max(axis=0)
    if domain is not None:
        flat &= domain.depth(run.points)[:, None] > 1e-3 * np.ptp(domain.bounds, axis=1).max()
    else:
        outermost = (((run.points == low) | (run.points == high)) & (low < high)).any(axis=1)[:, None]
        flat &= ~outermost | ((flat & outermost).sum(axis=0) < 2)
    restless = (steps > 0).sum(axis=(0, 1)) > (steps == 0).sum(axis=(0, 1))
    return np.where(flat & restless & (flat.sum(axis=0) <= alive.sum(axis=0) / 4), level, np.nan)


def _without_spikes(run: Readings) -> Readings:
    """Drops lone readings that lie far outside the range of nearly all the others.

    Far is five times that range. In a smooth record it is less, down to a quarter: ten of the largest usual
    steps, if the readings on both sides are there to show it.
    """
    if len(run.t) < 3:
        return run
    values, later = run.values, sampled(np.arange(1, len(run.t)), run.values[0].size)
    for m, name in enumerate(run.names):
        field, last = values[..., m], len(run.t) - 1
        some = field[np.append(0, later)]
        jumps = np.abs(field[later] - field[later - 1])
        if np.isnan(some).all():
            continue
        low, high = np.nanquantile(some, [0.01, 0.99])
        far = 5 * (high - low)
        reach = np.clip(10 * np.quantile(jumps[jumps > 0], 0.98), far / 20, far) if (jumps > 0).any() else far
        frame, site = np.nonzero((field < low - reach) | (field > high + reach))
        spike = field[frame, site]
        beside = field[[np.abs(frame - 1), last - np.abs(last - frame - 1)], site]
        lone = ~((np.abs(beside - spike) < reach) | (beside < low - reach) | (beside > high + reach)).any(
            axis=0
        )
        # Many sensors that leap together saw something real.
        shown = np.isfinite(beside).all(axis=0) & (np.bincount(frame)[frame] <= max(len(run.points) / 4, 1))
        # The first frame is spared: a sharp starting state that spreads at once looks just like a spike.
        lone &= (frame > 0) & (shown | (spike < low - far) | (spike > high + far))
        if far > 0 and lone.any():
            warnings.warn(f"{lone.sum()} spikes in {name!r} are treated as missing readings.", stacklevel=4)
            values = values.copy()
            values[frame[lone], site[lone], m] = np.nan
    return replace(run, values=values)
