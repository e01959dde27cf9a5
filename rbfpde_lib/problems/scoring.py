"""One way to score any forecaster against the truth."""

from typing import Any

import numpy as np
import xarray as xr
from tqdm import tqdm

from rbfpde_lib.data.layout import to_readings
from rbfpde_lib.forecasting.scores import BAND, snr
from rbfpde_lib.problems.sequences import Sequences

FIRST_STEP = 10


def score(model: Any, test: Sequences, *, history: int | None = None, **sensors: Any) -> xr.Dataset:
    """Forecasts each test sequence from its first frames, and compares with the noiseless truth.

    Parameters
    ----------
    model
        Anything with ``order`` and ``forecast(history, steps, *, at, domain, boundary)``.
    history
        How many frames the model is given. The default is its order in time.
    **sensors
        ``sites``, ``placement``, ``noise`` and ``seed``, as for `Sequences.sensors`.

    Returns
    -------
    ``snr_sites`` and ``snr_domain`` in dB, and ``coverage_sites`` and ``coverage_domain``, the share of
    true values in the 90% band, each by ``(sequence, step)``. A step is a frame's number in its sequence.
    Coverage is NaN for a model without a band.
    """
    history = model.order if history is None else history
    if not 1 <= history < len(test.t):
        raise ValueError(f"history must be between 1 and {len(test.t) - 1} frames; got {history}.")
    steps, everywhere = np.arange(history, len(test.t)), test.points
    rows: dict[str, list[np.ndarray]] = {}
    for index, run in enumerate(tqdm(test.sensors(**sensors), "scoring", leave=False, disable=None)):
        sites = to_readings(run).points
        at = np.vstack([sites, everywhere])
        past = run.isel(t=slice(history))
        ahead = model.forecast(past, len(steps), at=at, domain=test.domain, boundary=test.boundary)
        truth = test.at(index, at).isel(t=steps)
        widths = [BAND * np.asarray(ahead.get(f"{name}_std", np.nan)) for name in test.names]
        misses = [np.abs(ahead[name].values - truth[name].values) for name in test.names]
        banded = f"{test.names[0]}_std" in ahead
        covered = np.where(
            banded, [miss <= width for miss, width in zip(misses, widths, strict=True)], np.nan
        )
        for place, part in {"sites": slice(len(sites)), "domain": slice(len(sites), None)}.items():
            rows.setdefault(f"snr_{place}", []).append(
                snr(truth.isel(site=part), ahead.isel(site=part)).values
            )
            rows.setdefault(f"coverage_{place}", []).append(covered[..., part].mean(axis=(0, 2)))
    fields = {name: (("sequence", "step"), np.array(rows[name])) for name in sorted(rows, reverse=True)}
    return xr.Dataset(fields, {"step": steps, "t": ("step", test.t[steps])})


def summary(scores: xr.Dataset) -> dict[str, float]:
    """Each score's mean over the sequences, from step 10 on. A forecast that failed is not skipped."""
    means = scores.sel(step=slice(FIRST_STEP, None)).mean(skipna=False)
    return {str(name): float(value) for name, value in means.items()}
