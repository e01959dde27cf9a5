"""How good a forecast is."""

from typing import Any

import numpy as np
import xarray as xr

from rbfpde_lib.data.layout import Chart, field_names, site_positions

BAND = 1.6449  # standard deviations either side that hold 90% of a normal distribution


def snr(truth: Any, forecast: Any, *, axis: int | tuple[int, ...] | None = None) -> Any:
    """Each forecast frame's signal-to-noise ratio in dB, ``10 log10(sum u**2 / sum (u - forecast)**2)``.

    The sums run over the sites and variables. It is Saha and Mukhopadhyay's ratio at the sites when both
    Datasets hold the sensors, and on the domain when they hold a mesh's nodes. ``truth`` may hold more times
    than ``forecast``. A frame that diverged scores minus infinity. Plain arrays of one shape are summed over
    ``axis``.
    """
    if not isinstance(truth, xr.Dataset):
        error = np.where(
            np.isnan(truth), 0, np.where(np.isnan(forecast), np.inf, np.subtract(truth, forecast))
        )
        with np.errstate(divide="ignore", over="ignore"):
            return 10 * np.log10(np.nansum(np.square(truth), axis) / (error**2).sum(axis))
    chart, names = Chart.of(truth), list(field_names(forecast))
    points, others = site_positions(truth, chart), site_positions(forecast, chart)
    if points.shape != others.shape or np.abs(points - others).max() > 1e-6 * np.abs(points).max():
        raise ValueError(
            "The truth and the forecast must have the same sites. Forecast with at= the truth's points."
        )
    truth = truth.sortby("t")
    t, wanted = chart.seconds(truth["t"].values), chart.seconds(forecast["t"].values)
    frames = np.interp(wanted, t, np.arange(len(t))).round().astype(int)
    if np.abs(t[frames] - wanted).max() > 0.01 * (np.diff(t).min() if len(t) > 1 else abs(t[0]) / 1000):
        raise ValueError(
            "The truth lacks some of the forecast's times. Forecast fewer steps, or give more truth."
        )
    exact, found = (
        data[names]
        .to_dataarray()
        .transpose("t", "variable", *(["site"] if "site" in data.dims else chart.coords))
        .values.reshape(len(wanted), -1)
        for data in (truth.isel(t=frames), forecast)
    )
    return xr.DataArray(snr(exact, found, axis=1), {"t": forecast["t"].values}, "t", "snr", {"units": "dB"})
