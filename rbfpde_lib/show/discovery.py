"""Pictures of a discovery: the data beside a solution, and the evidence for the chosen equation."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rbfpde_lib.data.layout import Chart, is_sensors
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.show.pictures import COLOURS, fields

MOST_TERMS, MOST_SENSORS, MOST_PIXELS = 10, 4, 1000


def evidence(found: Discovery, name: str) -> Figure:
    """For one variable: the front of size against error, and how often each term survives resampling."""
    chosen = found.equations[name]
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2))
    front = [equation for equation in found.front.get(name, []) if equation.error]
    errors = [equation.error or 0.0 for equation in front]
    wide = max(errors, default=0) > 10 * min(errors, default=0)
    left.plot([len(equation.terms) for equation in front], errors, "o-", label="best found")
    if chosen.error:
        left.plot(len(chosen.terms), chosen.error, "o", ms=12, mfc="none", mew=2, label="chosen")
    left.set(xlabel="number of terms", ylabel="relative error", yscale="log" if wide else "linear")
    left.set_title(f"Size against error, for {name}", parse_math=False)
    left.xaxis.set_major_locator(MaxNLocator(integer=True))
    left.legend()

    shares = sorted(found.survival.get(name, {}).items(), key=lambda pair: -pair[1])[:MOST_TERMS]
    shares = [(term, share) for term, share in shares if share >= 0.05 or term in chosen.terms]
    colours = [COLOURS[1] if term in chosen.terms else "0.7" for term, _ in shares]
    right.barh(range(len(shares)), [share for _, share in shares], 0.6, color=colours)
    right.set_yticks(range(len(shares)), [term for term, _ in shares], parse_math=False)
    right.set(xlim=(0, 1), ylim=(max(len(shares), 4) - 0.5, -0.5), xlabel="share of resamples")
    right.set_title("Survival (chosen terms in colour)")
    right.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@plt.rc_context({"date.converter": "concise"})  # type: ignore[operator]
def beside(panels: Mapping[str, xr.Dataset], name: str) -> list[Figure]:
    """One variable of Datasets that share their points, on one scale, over the times that all have.

    One space dimension is drawn against time. With more, a grid shows three frames, through its middle past
    two dimensions, and sensors show the last frame and a few sensors' histories.
    """
    arrays = dict(zip(panels, xr.align(*(data[name] for data in panels.values())), strict=True))
    first = next(iter(panels.values()))
    coords, sensors = Chart.of(first).coords, is_sensors(first)
    if sensors and len(coords) == 1:
        arrays, sensors = {title: u.swap_dims(site=coords[0]) for title, u in arrays.items()}, False
    order = [dim for dim in ("t", *coords) if dim in next(iter(arrays.values())).dims]
    arrays = {title: u.sortby(order).transpose(*order, ...) for title, u in arrays.items()}
    if not sensors:
        arrays = {
            title: u.isel({dim: u.sizes[dim] // 2 for dim in coords[2:]}) for title, u in arrays.items()
        }
        arrays = {
            title: u.thin({dim: -(-size // MOST_PIXELS) for dim, size in u.sizes.items()})
            for title, u in arrays.items()
        }
    u = next(iter(arrays.values()))
    if u.ndim == 1 and not sensors:
        return [_curves(arrays, name, coords[0], [{}])]
    across, up = coords[:2] if len(coords) > 1 else ("t", coords[0])
    points = np.column_stack([u[across], u[up]]) if sensors else (u[across].values, u[up].values)
    if "t" not in u.dims or across == "t":
        figures = [fields(arrays, points, label=name, axes=(across, up))]
        for plot in figures[0].axes[:-1] if across == "t" else ():
            plot.set_aspect("auto")
        figures[0].set_figwidth(3.6 * len(arrays) + 1.3)
        return figures

    figures = []
    moments = [-1] if sensors or len(arrays) == 1 else sorted({0, len(u) // 2, len(u) - 1})
    for k in moments:
        figures.append(
            fields({title: v[k] for title, v in arrays.items()}, points, label=name, axes=(across, up))
        )
        t = u["t"].values[k]
        figures[-1].suptitle(f"t = {t:.4g}" if t.dtype.kind == "f" else f"t = {str(t)[:19]}")
    if sensors:
        sites = np.unique(np.linspace(0, u.sizes["site"] - 1, MOST_SENSORS + 2)[1:-1].astype(int))
        figures.append(_curves(arrays, name, "t", [{"site": site} for site in sites]))
    return figures


def _curves(arrays: Mapping[str, xr.DataArray], name: str, axis: str, picks: list[dict]) -> Figure:
    figure, plots = plt.subplots(len(picks), figsize=(7, 1.6 + 0.9 * len(picks)), sharex=True, squeeze=False)
    for plot, pick in zip(plots[:, 0], picks, strict=True):
        for (title, u), line in zip(arrays.items(), ("-", "--", ":", "-."), strict=False):
            plot.plot(u[axis], u.isel(pick), line, label=title)
        plot.set_ylabel(name + "".join(f"\nsensor {site}" for site in pick.values()), parse_math=False)
    plots[-1, 0].set_xlabel(axis)
    for text in figure.legend(
        *plots[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=4
    ).texts:
        text.set_parse_math(False)
    return figure
