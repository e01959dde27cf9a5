"""What the three methods share: Datasets in and out, around one method on plain arrays."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from rbfpde_lib.data.files import PathLike
from rbfpde_lib.data.layout import (
    Array,
    Chart,
    Readings,
    as_runs,
    field_names,
    is_sensors,
    sensor_dataset,
    site_positions,
    to_readings,
)
from rbfpde_lib.forecasting.faults import cleaned, stuck_at
from rbfpde_lib.rbf.boundary import Boundary, conditions_for
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.plane import functions_on_plane, on_plane

METHODS = ("linear", "equation", "neural")  # the cheapest first
MOST_VALUES = 200_000_000  # in one forecast
RUNAWAY = 1000  # a forecast has diverged when it is this many times the largest reading


class Unsuitable(ValueError):
    """A method can't serve this data; another might."""


@dataclass(frozen=True)
class Setting:
    """What a model was fitted on. ``dt`` is one step, in the chart's time."""

    names: tuple[str, ...]
    chart: Chart
    dt: float
    domain: Domain | None = None
    boundary: Boundary | None = None
    peaks: tuple[float, ...] = ()  # each variable's largest size
    boundary_lost: bool = False  # it was a function, which a file can't hold


class Model(ABC):
    """A fitted forecaster.

    The abstract methods see positions, domains and boundary functions on the chart's plane and time as
    numbers: dates and lon/lat end here. After ``method="auto"``, ``comparison`` has a row for each method.
    """

    method: ClassVar[str]
    setting: Setting
    order: int
    comparison: Sequence[dict[str, Any]] = ()

    @classmethod
    @abstractmethod
    def fit(
        cls, runs: list[Readings], setting: Setting, *, order: int | None, seed: int, **options: Any
    ) -> Self:
        """Learn from separate runs."""

    @abstractmethod
    def predict(
        self, history: Readings, steps: int, at: Array, domain: Domain | None, boundary: Boundary | None
    ) -> tuple[Array, Array]:
        """The mean and standard deviation of the next frames at ``at``, each ``(steps, len(at), M)``."""

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What was learned: plain JSON values, and arrays."""

    @classmethod
    @abstractmethod
    def restore(cls, setting: Setting, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `state`."""

    def reading_std(self, std: Array) -> Array:
        """The spread of a sensor's reading, given that of the forecast, ``(..., M)``."""
        return std

    def refit(self, runs: list[Readings], *, order: int | None, seed: int) -> Self:
        """The model once the data that was held out to choose it is added. ``runs`` is all of the data."""
        return self.fit(runs, self.setting, order=order, seed=seed)

    def forecast(
        self,
        history: xr.Dataset,
        steps: int,
        *,
        at: ArrayLike | None = None,
        domain: Domain | None = None,
        boundary: Boundary | None = None,
        **options: Any,
    ) -> xr.Dataset:
        """The ``steps`` frames after the history's last.

        Parameters
        ----------
        at
            ``(n, d)`` points in the data's coordinates. By default the history's sites.
        domain, boundary
            By default those of the fit.

        Returns
        -------
        xarray.Dataset
            Each variable ``u`` and its standard deviation ``u_std``, on ``(t, site)``. If the forecast runs
            away, a warning says so, ``attrs["diverged_at_step"]`` says when, and the values from there on are
            NaN.
        """
        setting, chart = self.setting, self.setting.chart
        if not isinstance(history, xr.Dataset | xr.DataArray):
            raise TypeError(f"The history must be one xarray.Dataset; got a {type(history).__name__}.")
        if boundary is None and setting.boundary_lost:
            raise ValueError(
                "This model's boundary had a function, which a file can't hold. Pass boundary= again."
            )
        [history] = as_runs(history)
        domain, boundary = on_plane(chart, domain, boundary)
        domain, boundary = domain or setting.domain, setting.boundary if boundary is None else boundary
        read = to_readings(history, chart, setting.names)
        check_region(read, domain, boundary)
        places = checked_places(history, chart, steps, at, domain)
        past = cleaned(read, domain)
        if "forcing" in options:
            options["forcing"] = functions_on_plane(chart, options["forcing"])
        with np.errstate(over="ignore", invalid="ignore"):
            mean, std = self.predict(past, int(steps), chart.project(places), domain, boundary, **options)

        names = setting.names[: mean.shape[2]]
        if at is None:  # a stuck sensor will go on reading the same
            levels = stuck_at(read, domain)[:, : len(names)]
            mean = np.where(np.isnan(levels), mean, levels)
        peaks = np.fmax(peaks_of(read), setting.peaks or np.inf)[: len(names)]
        sound = (np.isfinite(mean) & (np.abs(mean) <= RUNAWAY * np.where(peaks > 0, peaks, np.inf))).all(
            axis=(1, 2)
        )
        kept = np.logical_and.accumulate(sound)[:, None]
        fields = {name: np.where(kept, mean[..., m], np.nan) for m, name in enumerate(names)}
        fields |= {f"{name}_std": np.where(kept, std[..., m], np.nan) for m, name in enumerate(names)}
        t = chart.stamps(past.t[-1] + setting.dt * np.arange(1, steps + 1))
        ahead = sensor_dataset(t, places, fields, chart.coords).assign_attrs(method=self.method)
        if at is None and is_sensors(history) and "site" in history.coords:
            ahead["site"] = history["site"].values
        for name in ahead.variables:
            source = name if name in history.variables else str(name).removesuffix("_std")
            if name != "t" and "units" in history[source].attrs:
                ahead[name].attrs["units"] = history[source].attrs["units"]
        if not kept.all():
            step = ahead.attrs["diverged_at_step"] = int(kept.sum()) + 1
            message = f"The forecast diverges at step {step} of {steps}; its values from there on are NaN."
            warnings.warn(
                f"{message} Ask for fewer steps, or try another method.", RuntimeWarning, stacklevel=2
            )
        return ahead

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `rp.load` reads."""
        from rbfpde_lib.forecasting.storage import save

        save(self, path)

    def __repr__(self) -> str:
        step = f"{self.setting.dt:.6g}{' s' if self.setting.chart.epoch else ''}"
        return (
            f"<{self.method} model of {', '.join(self.setting.names)}: order {self.order}, steps of {step}>"
        )


def model_class(method: str) -> type[Model]:
    """A method's class. Its module is loaded only now, since one of them needs torch."""
    if method not in METHODS:
        raise ValueError(
            f'There is no method {method!r}. Choose from "auto", "linear", "equation" and "neural".'
        )
    return getattr(import_module(f"rbfpde_lib.forecasting.{method}"), f"{method.title()}Model")


def peaks_of(run: Readings) -> Array:
    """Each variable's largest size."""
    return np.fmax(np.nanmax(run.values, axis=(0, 1)), -np.nanmin(run.values, axis=(0, 1)))


def check_region(run: Readings, domain: Domain | None, boundary: Boundary | None) -> None:
    """A gauge on a roughly drawn shore may lie a little outside; more than that is a mistake."""
    if boundary is not None and not (isinstance(boundary, str) and boundary == "periodic"):
        for name in run.names:
            conditions_for(boundary, name)
    if domain and (depth := domain.depth(run.points)).min() < -0.05 * np.ptp(domain.bounds, axis=1).max():
        place = run.chart.unproject(run.points)[depth.argmin()]
        raise ValueError(
            f"The sensor at {place} is outside the domain. Give a domain that holds all the sensors."
        )


def checked_places(
    history: xr.Dataset, chart: Chart, steps: int, at: ArrayLike | None, domain: Domain | None
) -> Array:
    """Where to forecast, in the data's coordinates, if that can be done. ``domain`` is on the plane."""
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise ValueError(f"steps must be a whole number, at least 1; got {steps!r}.")
    coords, sites = chart.coords, site_positions(history, chart)
    places = np.asarray(sites if at is None else at, dtype=float)
    places = places.reshape(-1, 1) if len(coords) == 1 and places.ndim < 2 else np.atleast_2d(places)
    if places.shape[1:] != (len(coords),) or not places.size or not np.isfinite(places).all():
        raise ValueError(
            f"at must hold finite points of shape (n, {len(coords)}), as {coords}; got {places.shape}."
        )
    if (size := steps * len(places) * len(field_names(history))) > MOST_VALUES:
        raise ValueError(
            f"This forecast has {size:,} values, and would need about {5e-8 * size:,.0f} GB. The limit is "
            f"{MOST_VALUES:,}. Ask for fewer steps, or for the points in parts."
        )
    if at is None:
        return places
    points, sensors = chart.project(places), chart.project(sites)
    if domain is None:
        low, high = sensors.min(axis=0), sensors.max(axis=0)
        outside = np.linalg.norm(points - points.clip(low, high), axis=1) > np.linalg.norm(high - low)
        where = "further from the sensors than they are from each other"
    else:
        outside, where = (
            ~domain.contains(points) & (KDTree(sensors).query(points)[0] > 0),
            "outside the domain",
        )
    if outside.any():
        raise ValueError(
            f"{outside.sum()} of the points in `at`, such as {places[outside][0]}, are {where}. Check their "
            f"units and their order, {coords}, or give a domain that holds them."
        )
    return places
