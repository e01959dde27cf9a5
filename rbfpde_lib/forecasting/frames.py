"""Readings made ready for a method: the time step, even frames, samples."""

from dataclasses import replace

import numpy as np

from rbfpde_lib.data.layout import Readings


def time_step(runs: list[Readings]) -> float:
    """The usual time from one reading of a sensor to its next."""
    steps = []
    for run in runs:
        seen = np.asarray(np.isfinite(run.values).any(axis=2))
        seen = seen[:, np.argsort(-seen.sum(axis=0))[:32]]
        steps += [np.diff(run.t[column]) for column in seen.T]
    gaps = np.concatenate(steps)
    if not gaps.size:
        raise ValueError(
            "No sensor has two readings, so there is nothing to learn a step from. Give a longer record."
        )
    # A low quantile, since gaps make steps longer and nothing makes them shorter.
    usual = np.quantile(gaps, 0.25, method="lower")
    regular = gaps[np.abs(gaps / usual - 1) < 0.005]
    if len(regular) < 0.3 * len(gaps):  # no regular clock
        regular = gaps[gaps < 1.7 * np.median(gaps)]
    months = np.abs(gaps / (365.25 * 86400 / 12) - 1) < 0.09
    return float(gaps[months].mean() if runs[0].chart.epoch and months.mean() > 0.5 else regular.mean())


def even(run: Readings, dt: float) -> Readings:
    """The run at steps of ``dt`` that end on its last time, with NaN where no reading is near."""
    if len(run.t) > 1 and (step := np.diff(run.t).min()) > 1.5 * dt:
        raise ValueError(
            f"These readings are {step:.6g} apart in time, and the model steps by {dt:.6g} (seconds, for "
            "dates). Give readings at the model's step, or fit a model at theirs."
        )
    back = (run.t[-1] - run.t) / dt
    count = int(back[0] + 0.1) + 1
    if count > 100 * len(run.t) + 1000:
        raise ValueError(
            f"{len(run.t)} times span {count:,} steps of {dt:.6g}. Correct any stray time, or split the "
            "record at its long gaps and pass the parts as a list."
        )
    t = run.t[-1] - dt * np.arange(count)[::-1]
    on_step = np.abs(back - back.round()) < 0.02
    if on_step.all() and count == len(run.t):
        return replace(run, t=t)
    values = np.full((count, *run.values.shape[1:]), np.nan)
    if on_step.all():
        values[count - 1 - back.round().astype(int)] = run.values
        return replace(run, t=t, values=values)
    for site, variable in np.argwhere(np.isfinite(run.values).any(axis=0)):
        seen = np.isfinite(run.values[:, site, variable])
        times = run.t[seen]
        after = np.searchsorted(times, t).clip(max=len(times) - 1)
        near = np.minimum(np.abs(times[after] - t), np.abs(times[(after - 1).clip(0)] - t)) < 0.75 * dt
        values[near, site, variable] = np.interp(t[near], times, run.values[seen, site, variable])
    return replace(run, t=t, values=values)


def sampled(frames: np.ndarray, size: int) -> np.ndarray:
    """Enough frames of ``size`` values for a statistic: a million values, or else 32 frames."""
    return scattered(frames, max(1_000_000 // size, 32))


def scored_sites(run: Readings) -> np.ndarray:
    """Up to 500 sensors to score forecasts at, the same ones in whatever order they are listed."""
    return np.sort(scattered(np.lexsort(run.points.T), 500))


def part(run: Readings, frames: slice) -> Readings:
    return replace(run, t=run.t[frames], values=run.values[frames])


def scattered(frames: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` of the frames, spread by the golden ratio so that they follow no period of the data."""
    spread = np.arange(1, count + 1) * (np.sqrt(5) - 1) / 2 % 1
    return frames if len(frames) <= count else frames[np.unique((spread * len(frames)).astype(int))]
