"""``method="equation"``: find the equation, estimate the state from the history, and solve."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rbfpde_lib.data.layout import Array, Readings, to_readings
from rbfpde_lib.discovery.gain import GAIN, Gain
from rbfpde_lib.discovery.levels import OPEN, Region
from rbfpde_lib.discovery.refinement import Law
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.sensors import identify
from rbfpde_lib.discovery.space import Names, SearchSpace
from rbfpde_lib.discovery.stretches import Scales, thinned
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.parse import parse_term
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import Equations, Forcing, by_field
from rbfpde_lib.equations.terms import product, time_order
from rbfpde_lib.forecasting.ensemble import Ensemble, band_scale
from rbfpde_lib.forecasting.frames import part
from rbfpde_lib.forecasting.model import Model, Setting, Unsuitable
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.chunks import one_thread
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.plane import functions_on_plane, on_plane

CALIBRATIONS = 6  # forecasts of the training runs from a short history, and half as many from a long one


@dataclass(repr=False, eq=False)
class EquationModel(Model):
    """A forecaster that solves equations.

    ``equations`` holds each variable's `Equation`, and ``discovery`` the evidence for them. ``widths`` scale
    the ensemble's spread after a short and after a long history, so that the band covers what it should.
    """

    method = "equation"
    setting: Setting
    discovery: Discovery
    covariance: Array
    scales: Scales
    nodes: int
    margin: float
    covered: Domain  # where the fit was solved, which serves when no domain is given
    gain: Gain | None = None
    forcing: Forcing = field(default_factory=dict)
    widths: tuple[float, float] = (1.0, 1.0)
    _region: Region | None = None

    def __post_init__(self) -> None:
        self.order = max(time_order(equation.target) for equation in self.equations.values())

    @property
    def equations(self) -> dict[str, Equation]:
        return self.discovery.equations

    @classmethod
    @one_thread
    def fit(
        cls,
        runs: list[Readings],
        setting: Setting,
        *,
        order: int | None,
        seed: int,
        insist: bool = True,
        **options: Any,
    ) -> Self:
        """Find and refine the equations; `_learn` lists the options.

        If no equation forecasts the readings well, this warns, or without ``insist`` raises `Unsuitable`.
        """
        try:
            model = cls._learn(runs, setting, order, seed, **options)
        except ValueError as reason:
            raise Unsuitable(str(reason)) from reason
        if not model.discovery.reliable:
            if not insist:
                raise Unsuitable(model.discovery.verdict)
            warnings.warn(f"{model.discovery.verdict} Try method='auto'.", RuntimeWarning, stacklevel=3)
        model.calibrate(runs)
        return model

    def refit(self, runs: list[Readings], *, order: int | None, seed: int) -> Self:
        return self  # the fit takes a fixed number of stretches, so a few more runs would change little

    @classmethod
    def _learn(
        cls,
        runs: list[Readings],
        setting: Setting,
        order: int | None,
        seed: int,
        *,
        equations: Equations | None = None,
        refine: bool = True,
        forcing: Forcing | None = None,
        varying: Names = (),
        nodes: int | None = None,
        **search: Any,
    ) -> Self:
        """
        Parameters
        ----------
        equations, refine
            Equations whose terms are kept. Their coefficients are a first guess, or without ``refine`` final.
        forcing
            Known inputs ``{name: f(t, points)}``, which the terms may use.
        varying
            Terms whose coefficients share one smooth map, such as ``["u_xx", "u_yy"]``.
        nodes
            The number of collocation nodes. By default it is doubled until the trajectories settle.
        **search
            ``tokens``, ``require``, ``forbid``, ``space_order`` and ``factors``, as for `rp.discover`.
        """
        if len(setting.chart.axes) > 3:
            raise ValueError("Equations are solved in one to three dimensions. Try method='neural'.")
        forcing = dict(forcing or {})
        if not all(map(callable, forcing.values())) or set(forcing) & set(setting.names):
            raise ValueError("forcing must be {name: f(t, points)}, with names that the data doesn't use.")
        space = SearchSpace.of(
            (*setting.names, *forcing), setting.chart.axes, forcing=forcing, order=order, **search
        )
        start = None
        if equations is not None:
            given = by_field(equations)
            if set(given) != set(setting.names) or not all(time_order(e.target) for e in given.values()):
                raise ValueError(
                    f"Give one equation with a time derivative for each of {list(setting.names)}."
                )
            start = Law({name: given[name] for name in setting.names})
        if start is not None and not refine:
            scales, count = Scales.of(runs), sum(len(e.coefficients) for e in start.equations.values())
            region = Region.of(runs, setting.domain, setting.boundary, scales, nodes)
            found = Discovery(start.equations, {}, True, "The equations were given.")
            return cls(
                setting,
                found,
                np.zeros((count, count)),
                scales,
                region.nodes,
                region.margin,
                region.domain,
                None,
                forcing,
            )
        terms = [parse_term(text) for text in ([varying] if isinstance(varying, str) else varying)]
        found_ = identify(
            [_with_forcing(run, forcing) for run in runs],
            space,
            setting.domain,
            setting.boundary,
            seed=seed,
            forcing=forcing,
            start=start,
            search=equations is None,
            varying=terms,
            nodes=nodes,
        )
        revision, region = found_.revision, found_.region
        discovery = found_.discovery.in_units(setting.chart)
        return cls(
            setting,
            discovery,
            revision.covariance,
            region.scales,
            region.nodes,
            region.margin,
            region.domain,
            revision.law.gain,
            forcing,
        )

    @one_thread
    def predict(
        self,
        history: Readings,
        steps: int,
        at: Array,
        domain: Domain | None,
        boundary: Boundary | None,
        forcing: Forcing | None = None,
    ) -> tuple[Array, Array]:
        history = thinned(history)
        ensemble = self._ensemble(history, at, domain, boundary, forcing)
        mean, spread = ensemble.forecast(history.t[-1] + self.setting.dt * np.arange(1, steps + 1), at)
        return mean, spread * np.interp(np.ptp(history.t) / self.scales.time, [0.1, 1], self.widths)

    def reading_std(self, std: Array) -> Array:
        return np.hypot(std, self.scales.noise)

    def calibrate(self, runs: Sequence[Readings]) -> None:
        """Set ``widths`` by forecasting the runs, with every eighth sensor hidden from the history."""
        widths, horizon = [], 8 * self.scales.time
        linear = all(len(term) < 2 for equation in self.equations.values() for term in equation.coefficients)
        most = CALIBRATIONS * (2 if linear else 1)  # linear forecasts are quick, and vary more between runs
        for long, count in ((False, most), (True, most // 2)):
            cases = []
            for k in range(count):
                run = thinned(runs[-1 - (k + long * most) % len(runs)])
                begin = run.t[0] + k // len(runs) / -(-count // len(runs)) * max(
                    np.ptp(run.t) - horizon / 2, 0
                )
                first = int(np.searchsorted(run.t, begin))
                frames = (
                    np.searchsorted(run.t, begin + self.scales.time) - first if long else 2 * self.order - 1
                )
                split = first + max(min(frames, (len(run.t) - first) // 2), 1)
                future = part(run, slice(split, int(np.searchsorted(run.t, run.t[split - 1] + horizon)) + 1))
                past, shown = part(run, slice(first, split)), np.arange(len(run.points)) % 8 != k % 8
                past = replace(past, points=past.points[shown], values=past.values[:, shown])
                if len(future.t) and np.isfinite(past.values).any():
                    with suppress(Diverged):
                        ensemble = self._ensemble(
                            thinned(past), run.points, self.setting.domain, self.setting.boundary
                        )
                        mean, spread = ensemble.forecast(future.t, run.points)
                        cases.append((future.values - mean, spread))
            widths.append(band_scale(cases, self.scales.noise))
        self.widths = (widths[0], widths[1])

    def coefficient(self, term: str, points: ArrayLike, variable: str | None = None) -> Array:
        """A term's coefficient at ``(n, d)`` points, in the first equation or that of ``variable``."""
        equation = self.equations[variable or self.setting.names[0]]
        plain, places = parse_term(term), self.setting.chart.project(points)
        if self.gain and (varied := product(*plain, GAIN)) in equation.coefficients:
            return equation.coefficients[varied] * self.gain(0.0, places)
        return np.full(len(places), equation.coefficients.get(plain, 0.0))

    def next_sensors(
        self,
        history: xr.Dataset,
        steps: int,
        count: int = 1,
        *,
        domain: Domain | None = None,
        boundary: Boundary | None = None,
        forcing: Forcing | None = None,
    ) -> Array:
        """``(count, d)`` places where readings now would most cut the variance of the next ``steps``."""
        chart = self.setting.chart
        past = thinned(to_readings(history, chart, self.setting.names))
        domain, boundary = on_plane(chart, domain, boundary)
        boundary = self.setting.boundary if boundary is None else boundary
        known = functions_on_plane(chart, forcing)
        ensemble = self._ensemble(
            past, past.points, domain or self.setting.domain, boundary, known, members=200
        )
        return chart.unproject(ensemble.best_places(past.t[-1] + self.setting.dt * steps, count))

    def _ensemble(
        self,
        history: Readings,
        at: Array,
        domain: Domain | None,
        boundary: Boundary | None,
        forcing: Forcing | None = None,
        **options: Any,
    ) -> Ensemble:
        margin = 0.5 if boundary is not None and self.margin == OPEN else self.margin
        if domain is None and margin == self.margin:
            inner = self.covered.contains(history.points).all()
            if inner and self.covered.contains(at).all():
                domain, margin = self.covered, 0.0
        region = Region.of([history], domain, boundary, self.scales, self.nodes, at=at, margin=margin)
        last = self._region
        if last and last.boundary is region.boundary and last.domain.to_dict() == region.domain.to_dict():
            region = last
        self._region, estimator = (
            region,
            Law(self.equations, self.gain).estimator(region.levels(self.equations)),
        )
        return Ensemble(estimator, history, {**self.forcing, **(forcing or {})}, self.covariance, **options)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {
            "discovery": self.discovery.to_json(),
            "time": self.scales.time,
            "nodes": self.nodes,
            "margin": self.margin,
            "covered": self.covered.to_dict(),
            "widths": self.widths,
        }
        arrays = {"covariance": self.covariance, "spread": self.scales.spread, "noise": self.scales.noise}
        if self.gain:
            arrays |= {f"gain_{name}": array for name, array in asdict(self.gain).items()}
        return values, arrays

    @classmethod
    def restore(cls, setting: Setting, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        scales, gain = Scales(arrays["spread"], arrays["noise"], values["time"]), None
        if "gain_weights" in arrays:
            gain = Gain(*(arrays[f"gain_{part.name}"] for part in fields(Gain)))
        discovery = Discovery.from_json(values["discovery"])
        return cls(
            setting,
            discovery,
            arrays["covariance"],
            scales,
            values["nodes"],
            values["margin"],
            Domain.from_dict(values["covered"]),
            gain,
            widths=tuple(values["widths"]),
        )


def _with_forcing(run: Readings, forcing: Forcing) -> Readings:
    """The run with each known input as a further variable, read where the fields are."""
    known = [[np.broadcast_to(f(t, run.points), len(run.points)) for t in run.t] for f in forcing.values()]
    unread = np.isnan(run.values).all(axis=2)
    values = np.dstack([run.values, *(np.where(unread, np.nan, series) for series in known)])
    return replace(run, values=values, names=(*run.names, *forcing))
