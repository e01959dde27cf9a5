"""Fit a forecaster, choosing the method by forecasts of data that none of them has seen."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbfpde_lib.data.layout import Array, Data, Readings, all_readings
from rbfpde_lib.forecasting.faults import cleaned
from rbfpde_lib.forecasting.frames import even, part, sampled, scored_sites, time_step
from rbfpde_lib.forecasting.model import Model, Setting, Unsuitable, check_region, model_class, peaks_of
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.plane import functions_on_plane, on_plane

PROBE = 0.05  # the share of its training that the network gets before it has to show promise


def fit(
    data: Data,
    *,
    method: str = "auto",
    order: int | None = None,
    domain: Domain | None = None,
    boundary: Boundary | None = None,
    seed: int = 0,
    **options: Any,
) -> Model:
    """Learn to forecast a field from its readings.

    Parameters
    ----------
    data
        One Dataset, or a list of separate runs whose sensors may differ.
    method
        ``"linear"``, ``"equation"``, ``"neural"``, or ``"auto"`` for the one that best forecasts held-out
        data.
    order
        The order in time: how many frames make a state. Found from the data by default.
    domain, boundary
        The region and its boundary conditions, in the data's coordinates, where they are known.
    **options
        Passed to the method that is named.

    Returns
    -------
    Model
        With ``forecast``, ``save``, ``method`` and ``comparison``.
    """
    kind = None if method == "auto" else model_class(method)
    if order is not None and (not isinstance(order, int | np.integer) or order < 1):
        raise ValueError(f"order must be a whole number, at least 1, or None; got {order!r}.")
    if kind is None and options:
        raise ValueError(
            f"{', '.join(options)}: not an option of every method. Check the spelling, or name the method."
        )
    runs = all_readings(data)
    chart, names = runs[0].chart, runs[0].names
    domain, boundary = on_plane(chart, domain, boundary)
    for k, run in enumerate(runs):
        check_region(run, domain, boundary)
        runs[k] = cleaned(run, domain)
    peaks = np.max([peaks_of(run) for run in runs], axis=0)
    setting = Setting(names, chart, time_step(runs), domain, boundary, tuple(peaks.tolist()))
    if "forcing" in options:
        options["forcing"] = functions_on_plane(chart, options["forcing"])
    if kind is not None:
        return kind.fit(runs, setting, order=order, seed=seed, **options)
    return _choose(runs, setting, order, seed)


@dataclass(frozen=True)
class Trial:
    """Runs to learn from, and cases: a history, n points, and the ``(steps, n, M)`` frames to come."""

    runs: list[Readings]
    cases: list[tuple[Readings, Array, Array]]
    scale: Array

    @classmethod
    def of(cls, runs: list[Readings], dt: float, order: int | None) -> "Trial":
        """Holds out a fifth of the runs, or the end of each if they are few."""
        held = min(max(len(runs) // 5, 1), 4) if len(runs) >= 4 else 0
        kept = runs[:-held] if held else [part(run, slice(-(len(run.t) // -4) * 3)) for run in runs]
        cases = []
        for k in range(len(runs) - (held or len(runs)), len(runs)):
            run, sites = even(runs[k], dt), scored_sites(runs[k])
            first = max(order or 0, 3) if held else int(np.searchsorted(run.t, kept[k].t[-1] + dt / 2))
            steps = min((len(run.t) - first) // 2, 100 if held else 24)
            for start in np.unique(np.linspace(first, len(run.t) - steps, 3 if held else 12).astype(int)):
                history, future = part(run, slice(start)), run.values[start : start + steps, sites]
                if np.isfinite(future).any() and np.isfinite(history.values[-1]).any(axis=0).all():
                    cases.append((history, run.points[sites], future))
        some = [sampled(run.values, run.values[0].size) for run in runs]
        scale = np.fmax.reduce([np.nanstd(values, axis=(0, 1)) for values in some])
        return cls(kept, cases, np.where(scale > 0, scale, 1))

    def error(self, model: Model) -> float:
        """The RMS error over the data's standard deviation; infinite if a forecast diverges."""
        squares, setting = [], model.setting
        for history, points, future in self.cases:
            with warnings.catch_warnings(action="ignore"):  # the chosen model repeats its own in forecasts
                mean, _ = model.predict(history, len(future), points, setting.domain, setting.boundary)
                squares.append((((mean - future) / self.scale) ** 2)[np.isfinite(future)])
        return float(np.nan_to_num(np.sqrt(np.concatenate(squares).mean()), nan=np.inf, posinf=np.inf))


def _unresolved(linear: Any, runs: list[Readings], error: float) -> bool:
    """Whether a record is long enough to learn each sensor by itself, and too coarse to take derivatives of.

    The sensors are too coarse if interpolation to one of them misses half its swing, and twice as much as
    the linear model's forecasts do.
    """
    long = max(len(run.t) / len(run.points) for run in runs) >= 20
    return linear is not None and long and linear.stations.unexplained() > max(0.5, 2 * error)


def _choose(runs: list[Readings], setting: Setting, order: int | None, seed: int) -> Model:
    trial = Trial.of(runs, setting.dt, order)
    if not trial.cases or sum(len(run.t) for run in trial.runs) < 12:
        return model_class("linear").fit(runs, setting, order=order, seed=seed)
    models: dict[str, Model] = {}
    errors: dict[str, float] = {}
    notes: dict[str, str] = {}

    def attempt(method: str, **options: Any) -> float:
        try:
            model = model_class(method).fit(trial.runs, setting, order=order, seed=seed, **options)
            models[method], errors[method] = model, trial.error(model)
        except Unsuitable as reason:
            notes[method] = str(reason)
        return errors.get(method, np.inf)

    linear = attempt("linear")
    if _unresolved(models.get("linear"), trial.runs, linear):
        notes["equation"] = notes["neural"] = (
            "Not tried: in this long record a sensor's own past says far more than its neighbours do, and "
            "this method relies on the neighbours."
        )
    elif (equation := attempt("equation", insist=False)) < linear / 2 or linear < 0.02:
        notes["neural"] = "Not trained: a quicker method leaves it little to gain."
    elif attempt("neural", effort=PROBE) < 0.9 * min(linear, equation):
        attempt("neural")
    elif models.pop("neural", None):
        notes["neural"] = "Stopped: after a short training it was not clearly ahead."
    if not models:
        raise Unsuitable(" ".join(f"{method}: {note}" for method, note in notes.items()))
    best = min(models, key=errors.__getitem__)
    # A second training would double the wait for a few percent more data.
    model = models[best] if best == "neural" else models[best].refit(runs, order=order, seed=seed)
    notes[best] = "Chosen."
    model.comparison = [
        {"method": m, "error": errors.get(m), "note": notes.get(m, "")} for m in errors | notes
    ]
    return model
