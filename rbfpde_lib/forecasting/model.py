"""What the three methods share: Datasets in and out, around one method on plain arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rbfpde_lib.data.layout import Array, Chart, Readings, sensor_dataset, to_readings
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain


@dataclass(frozen=True)
class Setting:
    """What a model was fitted on. ``dt`` is one step, in the chart's time."""

    names: tuple[str, ...]
    chart: Chart
    dt: float
    domain: Domain | None = None
    boundary: Boundary | None = None


class Model(ABC):
    """A fitted forecaster.

    The abstract methods see positions, domains and boundary functions on the chart's plane and time as
    numbers: dates and lon/lat end here.
    """

    method: ClassVar[str]
    setting: Setting
    order: int

    @classmethod
    @abstractmethod
    def fit(cls, runs: list[Readings], setting: Setting, *, order: int | None, seed: int, **options: Any) -> Self:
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

    def forecast(
        self,
        history: xr.Dataset,
        steps: int,
        *,
        at: ArrayLike | None = None,
        domain: Domain | None = None,
        boundary: Boundary | None = None,
    ) -> xr.Dataset:
        """The ``steps`` frames after the history's last, at its sites or at the ``(n, d)`` points ``at``."""
        setting, chart = self.setting, self.setting.chart
        past = to_readings(history, chart, setting.names)
        points = past.points if at is None else chart.project(at)
        boundary = setting.boundary if boundary is None else boundary
        mean, std = self.predict(past, steps, points, domain or setting.domain, boundary)
        fields = {name: mean[..., m] for m, name in enumerate(setting.names)}
        fields |= {f"{name}_std": std[..., m] for m, name in enumerate(setting.names)}
        t = chart.stamps(past.t[-1] + setting.dt * np.arange(1, steps + 1))
        return sensor_dataset(t, chart.unproject(points), fields, chart.coords)
