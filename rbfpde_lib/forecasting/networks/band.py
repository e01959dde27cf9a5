"""A forecast's standard deviation, learned from the errors of forecasts like it."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.networks.default import gap
from rbfpde_lib.forecasting.networks.rollouts import draw_windows
from rbfpde_lib.forecasting.networks.training import cosine, train
from rbfpde_lib.forecasting.networks.units import Units, tensor
from rbfpde_lib.forecasting.scores import BAND
from rbfpde_lib.rbf.domains import Domain

LEVEL = 0.9  # the band that is calibrated
CLUES = 8
HORIZON = 300  # the network's own steps over which errors are measured


class Band(nn.Module):
    """``std = size * sqrt(a**2 + b**2 * gap)``, where the gap grows from 0 at a sensor.

    A small network gives a and b from the lead time and the forecast itself. It is fitted by quantile
    regression, a on forecasts at the sensors and b on forecasts at sensors that were left out.
    """

    limits: Tensor  # the range of the clues in training

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(CLUES, 16), nn.SiLU(), nn.Linear(16, 2))
        self.register_buffer("limits", torch.zeros(2, CLUES))

    def forward(self, rows: Tensor) -> Tensor:
        clues, size, gaps = rows[..., :CLUES], rows[..., CLUES], rows[..., CLUES + 1]
        a, b = (2 * self.layers(clues.clamp(*self.limits)) - 2).clamp(-15, 15).exp().unbind(-1)
        # Past the longest lead that was measured, errors are taken to grow as its square root.
        beyond = (clues[..., 0] - self.limits[1, 0]).clamp(min=0).exp()
        return size * beyond * (a**2 + b**2 * gaps).sqrt()

    @torch.no_grad()
    def std(
        self,
        forecast: Array,
        points: Array,
        sensors: np.ndarray,
        age: int,
        units: Units,
        domain: Domain | None,
    ) -> Array:
        """Of a ``(steps + 1, points, M)`` forecast from ``points[sensors]``, ``age`` frames into a run."""
        leads = np.array_split(np.arange(1, len(forecast)), ceil(forecast.size / 2e5))
        parts = (_rows(forecast, part, points, sensors, age, units, domain) for part in leads if len(part))
        return np.concatenate([self(tensor(rows)).double().numpy() for rows in parts])

    def fit(
        self,
        network: Any,
        runs: list[Readings],
        meshes: list[Any],
        domain: Domain | None,
        windows: int,
        opening: bool,
        seed: int,
    ) -> None:
        rng, units, table = np.random.default_rng(seed), network.units, []
        count = 2 * ceil(windows / len(runs) / 2)
        for run, mesh in zip(runs, meshes, strict=True):
            frames, hidden = draw_windows(run, count, network.order - 1, rng, opening=0.5 * opening)
            hidden[::2] = False
            steps = min(len(run.t) - 1 - frames.min(), max(round(HORIZON * network.stride), 24))
            forecasts = network.forecast(run, frames, hidden, steps, run.points, mesh)
            for forecast, frame, left_out in zip(forecasts, frames, hidden, strict=True):
                if (longest := min(steps, len(run.t) - 1 - frame)) < 1:
                    continue
                leads = np.ceil(longest * np.linspace(1e-3, 1, 24) ** 1.5).astype(int)
                sensors = ~left_out & np.isfinite(run.values[frame]).any(axis=1)
                rows = _rows(forecast, leads, run.points, sensors, frame, units, domain)
                error = np.abs(forecast[leads] - units.values(run.values[frame + leads]))
                rows = np.concatenate([rows, np.stack([error, 0 * error + units.noise], axis=-1)], axis=-1)
                # Leaving sensors out also spoils the forecast at the others, so those don't count then.
                scored = np.flatnonzero(left_out if left_out.any() else sensors)
                table += [rows[:, rng.choice(scored, 32)].reshape(-1, rows.shape[-1])] if len(scored) else []
        known = tensor(np.vstack([np.empty((0, CLUES + 4)), *table]))
        if not len(known := known[known.isfinite().all(1)]):
            return
        self.limits = torch.stack(known[:, :CLUES].aminmax(dim=0))

        def descend(step: int, rng: np.random.Generator) -> None:
            rows = known[rng.integers(len(known), size=2048)]
            # The readings' own noise is in the measured error, and not in the field's band.
            excess = (rows[:, -2] + 1e-20).log() - (BAND * self(rows).hypot(rows[:, -1]) + 1e-20).log()
            torch.maximum(LEVEL * excess, (LEVEL - 1) * excess).mean().backward()

        train(self, descend, cosine(0.03, 300), seed)


def _rows(
    forecast: Array,
    leads: np.ndarray,
    points: Array,
    sensors: np.ndarray,
    age: int,
    units: Units,
    domain: Domain | None,
) -> Array:
    """The clues, the size and the gap for each lead, point and variable."""

    def rms(field: Array) -> Array:
        return (
            np.sqrt((field[..., sensors, :] ** 2).sum(axis=-2, keepdims=True) / max(sensors.sum(), 1)) + 1e-10
        )

    later, change = forecast[leads], forecast[leads] - forecast[0]
    size = np.hypot(rms(later), 0.3 * rms(change))
    depth = np.ones(len(points)) if domain is None else (domain.depth(points) / units.spacing).clip(0, 1)
    columns = [
        np.log(leads / units.pace)[:, None, None] / 2,
        np.log1p(age) / 4,
        np.log(size) / 3,
        np.log(rms(forecast[0]) / size),
        np.log(rms(change) / size + 1e-3) / 2,
        np.log(np.abs(later) / size + 1e-3) / 3,
        np.log(np.abs(change) / size + 1e-3) / 3,
        depth[:, None],
        size,
        gap(points, points[sensors], replace(units, spacing=units.spacing / 2))[:, None],
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
