"""Pictures of a sensor network, of back-tests and of forecasts. Names are drawn as plain text."""

from collections.abc import Sequence
from typing import Any

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Chart, site_positions
from rbfpde_lib.forecasting.model import Model
from rbfpde_lib.forecasting.scores import BAND
from rbfpde_lib.show.pictures import COLOURS

plain_text: Any = plt.rc_context({"text.parse_math": False})


@plain_text
def network(data: xr.Dataset, name: str) -> Figure:
    """Where the sensors are, and all their readings with the gaps in grey."""
    figure, (places, record) = plt.subplots(1, 2, figsize=(10, 3.5), width_ratios=(1, 1.7))
    points, coords = _plane(data)
    missing = 100 * data[name].isnull().mean("t").values
    size = min(30, 6000 / len(points))
    if missing.any():
        figure.colorbar(places.scatter(*points.T, size, missing, vmin=0), label="% missing")
    else:
        places.scatter(*points.T, size)
    _frame(places, data, coords)
    places.set_title(f"{len(points):,} sensors")
    shown = data[name][:: data.sizes["t"] // 1500 + 1, :: len(points) // 400 + 1]
    rows = np.arange(len(points))[:: len(points) // 400 + 1]
    figure.colorbar(record.pcolormesh(shown["t"], rows, shown.T, shading="nearest"), label=_label(data[name]))
    record.set(ylabel="sensor", title="Readings (gaps are grey)", facecolor="0.75")
    if len(rows) <= 20:
        record.set_yticks(rows, [str(site)[:20] for site in data["site"].values])
    _time_axis(record, data)
    return figure


@plain_text
def errors_by_lead(scores: xr.Dataset, data: xr.Dataset, name: str) -> Figure:
    """A `backtest`: the errors by lead time, and how many readings the model's band held."""
    figure, (errors, band) = plt.subplots(1, 2, figsize=(10, 3.3), width_ratios=(1.7, 1))
    scores = scores.sel(variable=name)
    marker = "o" if scores.sizes["lead"] < 10 else ""
    for forecaster, line in zip(scores["forecaster"].values, ("-", "--", ":", "-."), strict=True):
        errors.plot(
            scores["lead"], scores["rmse"].sel(forecaster=forecaster), line + marker, label=forecaster
        )
    top = 1.3 * scores["rmse"].sel(forecaster=["persistence", "mean"]).max().item()
    errors.set(xlabel="steps ahead", ylabel=f"RMS error of {_label(data[name])}")
    errors.set_ylim(0, top if top > 0 else 1)
    errors.legend(ncols=4, loc="upper left")
    band.axhspan(85, 95, color="0.9")
    band.plot(scores["lead"], 100 * scores["coverage"], "-" + marker)
    band.set(xlabel="steps ahead", ylabel="% of readings in the 90% band", ylim=(0, 102))
    return figure


@plain_text
def series(history: xr.Dataset, ahead: xr.Dataset, name: str, *, truth: xr.Dataset | None = None) -> Figure:
    """The last readings and the forecast with its 90% band, at up to six sensors."""
    sites = np.unique(np.linspace(0, ahead.sizes["site"] - 1, 6).round().astype(int))
    figure, plots = plt.subplots(-(-len(sites) // 3), 3, figsize=(10, 5), sharex=True, squeeze=False)
    past = history[name][-3 * ahead.sizes["t"] :]
    for plot, site in zip(plots.flat, sites, strict=False):
        mean, reach = ahead[name][:, site], BAND * ahead[f"{name}_std"][:, site]
        plot.plot(past["t"], past[:, site], ".-", color="0.3", lw=0.7, ms=3, label="readings")
        plot.plot(mean["t"], mean, "-" if len(mean) > 1 else "o", label="forecast")
        plot.fill_between(mean["t"], mean - reach, mean + reach, alpha=0.25, lw=0, label="90% band")
        if truth is not None:
            plot.plot(truth["t"], truth[name][:, site], "--", color=COLOURS[1], lw=1, label="what followed")
        plot.set_title(f"sensor {str(history['site'].values[site])[:30]}")
        _time_axis(plot, history)
    for plot in plots.flat[len(sites) :]:
        plot.remove()
    figure.supylabel(_label(history[name]), size=10)
    figure.legend(*plots[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def between(model: Model, history: xr.Dataset, steps: int) -> xr.Dataset | None:
    """The forecast on a lattice through the domain, or near the sensors; None past two dimensions."""
    chart, domain = model.setting.chart, model.setting.domain
    sensors = chart.project(site_positions(history, chart))
    bounds = domain.bounds if domain else np.column_stack([sensors.min(axis=0), sensors.max(axis=0)])
    if len(bounds) > 2 or not np.diff(bounds).all():
        return None
    axes = [np.linspace(low, high, 200 if len(bounds) == 1 else 56) for low, high in bounds]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    tree = KDTree(sensors)
    reach = max(1.5 * np.median(tree.query(sensors, k=[2])[0]), 0.04 * np.diff(bounds).max())
    kept = domain.contains(points) if domain else (tree.query(points)[0] < reach) | (len(axes) == 1)
    ahead = model.forecast(history, steps, at=chart.unproject(points[kept]))
    full = ahead.assign_coords(site=np.flatnonzero(kept)).reindex(site=np.arange(len(points)))
    return full.assign_coords(
        {c: ("site", column) for c, column in zip(chart.coords, chart.unproject(points).T, strict=True)}
    )


@plain_text
def maps(field: xr.Dataset, history: xr.Dataset, name: str) -> Figure:
    """The result of `between`: the forecast above its standard deviation, at three leads or over time."""
    (points, coords), sensors = _plane(field), _plane(history)[0]
    line = len(coords) == 1
    frames = [0] if line else np.unique(np.linspace(0, field.sizes["t"] - 1, 3).astype(int))
    figure, plots = plt.subplots(2, len(frames), figsize=(10, 5.6), sharex=True, sharey=True, squeeze=False)
    for row, shown, colours in zip(plots, (name, f"{name}_std"), ("viridis", "magma_r"), strict=True):
        values = field[shown] if line else field[shown][frames]
        scale = {"vmin": values.min().item(), "vmax": values.max().item(), "cmap": colours}
        for k, plot in enumerate(row):
            if line:
                mesh = plot.pcolormesh(field["t"], points[:, 0], values.T, shading="nearest", **scale)
                plot.set_ylabel(coords[0])
                _time_axis(plot, field)
            else:
                side = int(np.sqrt(len(points)))
                mesh = plot.pcolormesh(
                    *points.T.reshape(2, side, side), values[k].values.reshape(side, side), **scale
                )
                if len(sensors) < 500:
                    plot.plot(*sensors.T, "o", color="black", mec="white", mew=0.4, ms=3)
                _frame(plot, history, coords)
                plot.set_title(f"step {frames[k] + 1}" if shown == name else "")
            plot.label_outer()
        label = _label(field[name]) if shown == name else "standard deviation"
        figure.colorbar(mesh, ax=row, label=label, shrink=0.9)
    return figure


def _plane(data: xr.Dataset) -> tuple[Array, Sequence[str]]:
    """The first two coordinates, with longitudes made continuous across the date line."""
    chart = Chart.of(data)
    points = chart.unproject(chart.project(site_positions(data, chart)))
    return np.column_stack([points, np.zeros(len(points))])[:, :2], chart.coords[:2]


def _frame(plot: Any, data: xr.Dataset, coords: Sequence[str]) -> None:
    plot.set(**dict(zip(("xlabel", "ylabel"), coords, strict=False)))
    plot.locator_params(nbins=4)
    if len(coords) == 1:
        plot.set_yticks([])
    elif 0.25 < plot.get_data_ratio() < 4:
        plot.set_aspect(1 / np.cos(np.radians(data["lat"].mean().item())) if coords[0] == "lon" else 1)


def _time_axis(plot: Any, data: xr.Dataset) -> None:
    if data["t"].dtype.kind == "M":
        plot.xaxis.set_major_locator(locator := mdates.AutoDateLocator(minticks=3, maxticks=7))
        plot.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator))
    elif plot.get_subplotspec().is_last_row():
        plot.set_xlabel("t")


def _label(field: xr.DataArray) -> str:
    return f"{field.name} ({field.attrs['units']})" if field.attrs.get("units") else str(field.name)
