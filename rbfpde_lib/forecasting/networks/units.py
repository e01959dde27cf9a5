"""The sizes of things in a record, so that no network sees the data's own units."""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
import torch
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.rbf.domains import Box, Domain


@dataclass(frozen=True)
class Units:
    """Values become ``(u - offset) / scale`` and positions ``(x - centre) / radius``.

    ``noise`` is each variable's, in those values. ``spacing`` is the sensors' usual distance apart, ``pace``
    the number of frames over which the field changes by its own size, and ``lags`` the frames across which
    a first and a second difference in time stand clear of the noise.
    """

    offset: list[float]
    scale: list[float]
    noise: list[float]
    centre: list[float]
    radius: float
    spacing: float
    pace: float
    lags: list[int]

    @classmethod
    def of(cls, runs: list[Readings], domain: Domain | None) -> Self:
        runs = runs[:: len(runs) // 100 + 1]
        series = [run.values[-5000:, :: len(run.points) // 100 + 1] for run in runs]

        def changes(order: int, lag: int) -> Array:
            parts = [values[first::lag] for values in series for first in range(0, lag, lag // 4 + 1)]
            flat = np.vstack([np.diff(part, order, axis=0).reshape(-1, part.shape[2]) for part in parts])
            return np.ma.masked_invalid(flat)

        values = changes(0, 1)
        median, spread = np.ma.median(values, axis=0).filled(0), values.std(axis=0).filled(0)
        # A field that reaches zero keeps it, since what decays to zero should be small and not just constant.
        offset = np.where(np.abs(median) > spread, median, 0)
        scale = np.where(spread > 1e-12 * np.abs(median), spread, np.where(median, np.abs(median), 1))
        high = min(4, max(map(len, series)) - 1)
        noise = np.ma.median(np.abs(changes(high, 1)), axis=0).filled(0) / (
            0.6745 * comb(2 * high, high) ** 0.5
        )

        def size(order: int, lag: int) -> float:
            return float(np.sqrt(((changes(order, lag) / scale) ** 2).mean(axis=0).filled(0).mean()))

        options = [2**k for k in range(7) if k == 0 or 2**k <= max(map(len, series)) / 8]
        floor = 8 * float(np.sqrt(np.mean((noise / scale) ** 2)))
        lags = [next((s for s in options if size(p, s) > p * floor), options[-1]) for p in (1, 2)]
        pace = float(np.clip(lags[0] / (size(1, lags[0]) + 1e-9), 1, 1000))

        bounds = (domain or surroundings(np.vstack([run.points for run in runs]), 0)).bounds
        gap = np.median([np.median(KDTree(run.points).query(run.points, k=[2])[0]) for run in runs])
        d, count = len(bounds), np.median([len(run.points) for run in runs])
        volume = (domain or surroundings(runs[0].points, gap)).volume
        spacing = float(max(gap, (volume / count) ** (1 / d)) if d <= 3 else gap)
        sizes = (array.tolist() for array in (offset, scale, noise / scale, bounds.mean(axis=1)))
        return cls(*sizes, float(np.diff(bounds).max() / 2), spacing, pace, lags)  # type: ignore[call-arg]

    def values(self, u: Array) -> Array:
        return (u - self.offset) / self.scale


def surroundings(points: Array, spacing: float) -> Box:
    """The box that stands in for an unknown domain: half a spacing wider than the points on each side."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.maximum(spacing / 2, 1e-3 * (high - low).max())
    return Box(np.column_stack([low - margin, high + margin]))


def tensor(array: np.ndarray, like: torch.Tensor | None = None) -> torch.Tensor:
    """Single precision, on the device of ``like``."""
    return torch.tensor(
        np.ascontiguousarray(array), dtype=torch.float32, device=None if like is None else like.device
    )
