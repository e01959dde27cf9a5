"""Back-tests: forecasts of readings that the model was not fitted on, beside the baselines'."""

from dataclasses import replace

import numpy as np
import xarray as xr

from rbfpde_lib.data.layout import Array, Data, Readings, as_runs, to_readings
from rbfpde_lib.forecasting.baselines import baselines
from rbfpde_lib.forecasting.faults import cleaned
from rbfpde_lib.forecasting.frames import even, part, scattered, scored_sites
from rbfpde_lib.forecasting.model import Model
from rbfpde_lib.forecasting.scores import BAND


def backtest(
    model: Model, fitted: Data, data: xr.Dataset, steps: int, *, origins: int | None = 60
) -> xr.Dataset:
    """The RMS error by lead time of the model, persistence, the mean and a tuned vector autoregression.

    Parameters
    ----------
    fitted
        What the model was fitted on, and the baselines will be: the start of ``data``, or other runs.
    data
        The record to forecast. If it starts with ``fitted``, only what follows is scored.
    origins
        How many times to start from, or None for all.

    Returns
    -------
    xarray.Dataset
        ``rmse`` (forecaster, variable, lead) and ``coverage`` (variable, lead), the share of the readings in
        the model's 90% band. A forecast that diverged makes the error infinite. Of more than 500 sensors,
        500 are scored.
    """
    run, runs, starts = _prepare(model, fitted, data, steps, origins)
    if any(other.points.shape != run.points.shape or (other.points != run.points).any() for other in runs):
        raise ValueError("The baselines need the same sensors, in the same order, in `fitted` and in `data`.")
    sites = scored_sites(run)
    future = run.values[(starts[:, None] + np.arange(1, steps + 1))[..., None], sites]
    mean, std = _forecasts(model, run, starts, steps, run.points[sites])
    scale = np.nanstd(runs[0].values[:, sites], axis=(0, 1)) + 1e-300
    flat = [(each.values[:, sites] / scale).reshape(len(each.t), -1) for each in (run, *runs)]
    rmse = {"model": _rmse(mean, future, (0, 2))}
    for name, baseline in baselines(flat[1:], steps).items():
        rmse[name] = _rmse(baseline(flat[0], starts, steps).reshape(future.shape) * scale, future, (0, 2))
    return xr.Dataset(
        {
            "rmse": (("forecaster", "lead", "variable"), list(rmse.values())),
            "coverage": (("lead", "variable"), _coverage(mean, std, future, (0, 2))),
        },
        {"forecaster": list(rmse), "lead": np.arange(1, steps + 1), "variable": list(run.names)},
        {"origins": len(starts)},
    ).transpose("forecaster", "variable", "lead")


def left_out(
    model: Model, fitted: Data, data: xr.Dataset, sites: list[int], steps: int, *, origins: int | None = 30
) -> xr.Dataset:
    """The errors at stations that the model never sees, over all leads.

    ``sites`` are their places in ``data``, and ``fitted`` is without them. The result has ``rmse``
    (forecaster, variable, site), also for the last reading of the nearest other station, and ``coverage``.
    """
    run, _, starts = _prepare(model, fitted, data, steps, origins)
    others = np.setdiff1d(np.flatnonzero(np.isfinite(run.values).any(axis=(0, 2))), sites)
    rest = replace(run, points=run.points[others], values=run.values[:, others])
    future = run.values[:, sites][starts[:, None] + np.arange(1, steps + 1)]
    mean, std = _forecasts(model, rest, starts, steps, run.points[sites])
    distance = np.linalg.norm(run.points[sites, None] - rest.points, axis=2)[None, :, :, None]
    nearest = np.where(np.isfinite(rest.values[starts, None]), distance, np.inf).argmin(axis=2)
    neighbour = np.take_along_axis(rest.values[starts], nearest, axis=1)[:, None]
    rmse = [_rmse(forecast, future, (0, 1)) for forecast in (mean, neighbour)]
    return xr.Dataset(
        {
            "rmse": (("forecaster", "site", "variable"), rmse),
            "coverage": (("site", "variable"), _coverage(mean, std, future, (0, 1))),
        },
        {"forecaster": ["model", "nearest station"], "site": sites, "variable": list(run.names)},
    ).transpose("forecaster", "variable", "site")


def _prepare(
    model: Model, fitted: Data, data: xr.Dataset, steps: int, origins: int | None
) -> tuple[Readings, list[Readings], np.ndarray]:
    setting = model.setting
    run, *runs = (
        cleaned(to_readings(each, setting.chart, setting.names), setting.domain)
        for each in (data, *as_runs(fitted))
    )
    # One Dataset is the record's own past. A list holds other runs, whatever their clocks say.
    end = runs[0].t[-1] if isinstance(fitted, xr.Dataset) else -np.inf
    run, runs = even(run, setting.dt), [even(each, setting.dt) for each in runs]
    first = max(int(np.searchsorted(run.t, end - setting.dt / 2)), model.order - 1, 2)
    starts = np.arange(first, len(run.t) - steps)
    starts = starts[np.isfinite(run.values[starts]).sum(axis=1).min(axis=1) > 0]
    if not len(starts):
        raise ValueError(
            f"No stretch of {steps} steps follows the fitted part. Fit on less, or test fewer steps."
        )
    return run, runs, scattered(starts, origins or len(starts))


def _forecasts(model: Model, run: Readings, starts: np.ndarray, steps: int, at: Array) -> Array:
    setting = model.setting
    with np.errstate(over="ignore", invalid="ignore"):
        made = [
            model.predict(part(run, slice(k + 1)), steps, at, setting.domain, setting.boundary)
            for k in starts
        ]
    mean, std = np.swapaxes(made, 0, 1)
    return np.array([mean, model.reading_std(std)])


def _rmse(forecast: Array, future: Array, axes: tuple[int, int]) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.where(np.isnan(future), 0, np.where(np.isnan(forecast), np.inf, forecast - future) ** 2)
        return np.sqrt(squares.sum(axes) / np.isfinite(future).sum(axes))


def _coverage(mean: Array, std: Array, future: Array, axes: tuple[int, int]) -> Array:
    with np.errstate(invalid="ignore"):
        return (np.abs(mean - future) <= BAND * std).sum(axes) / np.isfinite(future).sum(axes)
