"""``method="neural"``: RBF collocation whose operator is learned by a network."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import ceil, comb
from typing import Any, Self

import joblib
import numpy as np
import torch
from numpy.typing import ArrayLike

from rbfpde_lib.data.files import cache_folder
from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.frames import even, part
from rbfpde_lib.forecasting.model import Model, Setting, Unsuitable
from rbfpde_lib.forecasting.networks.band import Band
from rbfpde_lib.forecasting.networks.default import Network
from rbfpde_lib.forecasting.networks.paper import PaperNetwork, fit_paper
from rbfpde_lib.forecasting.networks.rollouts import first_guess, fit_default, meshes
from rbfpde_lib.forecasting.networks.training import train
from rbfpde_lib.forecasting.networks.units import Units, surroundings
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Box, Domain

PRESETS = ("default", "paper", "paper-linear")
TRAINING_SITES, FORECAST_SITES = 256, 1024  # more are thinned at random: a kernel solve grows as their cube
MOST_VARIABLES = 6


@dataclass(frozen=True)
class Linearisation:
    """``d^p u / dt^p = operator @ u`` at the nodes ``points``, one variable after another.

    ``H`` advances the last p states, the newest first, by ``dt``. Nodes whose value is given have zero rows.
    """

    points: Array
    operator: Array
    H: Array
    dt: float


@dataclass(repr=False, eq=False)
class NeuralModel(Model):
    """A learned right side. ``validation`` holds each check's training step and loss.

    Where the domain is unknown, ``box`` stands in for it.
    """

    method = "neural"
    setting: Setting
    order: int
    network: Network | PaperNetwork
    band: Band
    box: Domain
    validation: list[tuple[int, float]]

    @classmethod
    def fit(
        cls,
        runs: list[Readings],
        setting: Setting,
        *,
        order: int | None,
        seed: int,
        preset: str = "default",
        effort: float = 1.0,
        frames: int | None = None,
        device: str = "cpu",
        progress: bool | None = None,
        **unknown: Any,
    ) -> Self:
        """Train a network. The same call after an interruption goes on from its last check.

        Parameters
        ----------
        preset
            ``"paper"`` is the nonlinear or coupled network of Saha and Mukhopadhyay with their schedule, and
            ``"paper-linear"`` their linear one.
        effort
            Scales the number of training steps.
        frames
            For the paper's networks: how many of a sequence's frames each step samples. By default all.
        device
            Where torch trains. Forecasts run on the CPU.
        progress
            Whether to draw a progress bar. By default only a terminal gets one.
        """
        if unknown:
            raise ValueError(
                f"The neural method has no option {', '.join(unknown)}. It has preset, effort, frames, "
                "device and progress."
            )
        if preset not in PRESETS:
            raise ValueError(f"preset is one of {PRESETS}, not {preset!r}.")
        if not 0 < effort < np.inf or (frames is not None and frames < 1):
            raise ValueError(f"effort and frames must be positive; got {effort} and {frames}.")
        if device != "cpu" and not torch.get_device_module(device).is_available():
            raise ValueError(f"torch finds no {device!r} device here. Use device='cpu'.")
        known = replace(setting, boundary=_usable(setting.domain, setting.boundary, stacklevel=4))
        runs, held = _split([_thinned(even(run, setting.dt), TRAINING_SITES) for run in runs], order or 2)
        units = Units.of(runs, setting.domain)
        box = surroundings(np.vstack([run.points for run in runs + held]), units.spacing)
        known = replace(known, domain=setting.domain or box)

        def run_training(
            descend: Callable, rates: Array, validate: Callable[[], float], **options: Any
        ) -> list:
            with (
                torch.no_grad()
            ):  # the first validation loss stands for the boundary, which may be a function
                data = [(run.t, run.points, run.values) for run in runs + held]
                key = joblib.hash((data, preset, frames, seed, rates, validate()))
            checkpoint = cache_folder("training", f"{key}.safetensors")
            options |= {"validate": validate, "checkpoint": checkpoint, "progress": progress}
            return train(network, descend, rates, seed, **options)

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network: Network | PaperNetwork
            if preset == "default":
                network = first_guess(runs, known, units, order, effort, seed).to(device)
                validation = fit_default(network, runs, held, known, effort, seed, run_training)
            else:
                order = order or first_guess(runs, known, units, None, effort, seed).order
                network = PaperNetwork(setting.names, units, setting.dt, order, preset == "paper-linear").to(
                    device
                )
                validation = fit_paper(network, runs, held, known, effort, frames, seed, run_training)
            band = Band()
        # Among many runs the network can't have learned any by heart, so their errors count too.
        windows = ceil(200 * min(effort, 1) ** 0.4)
        tried = (held + runs if len(runs) >= 50 else held)[: windows // 2]
        band.fit(
            network.cpu(), tried, meshes(network, tried, known), known.domain, windows, len(runs) > 4, seed
        )
        return cls(setting, network.order, network, band, box, validation)

    def predict(
        self, history: Readings, steps: int, at: Array, domain: Domain | None, boundary: Boundary | None
    ) -> tuple[Array, Array]:
        run, units = _thinned(even(history, self.setting.dt), FORECAST_SITES), self.network.units
        counts = np.isfinite(run.values).sum(axis=1).min(axis=1)
        # A last frame that most sensors have yet to report is a worse start than the one before it.
        frame = np.flatnonzero(counts >= counts[-10:].max() / 2 if counts[-10:].any() else counts)[-1:]
        if not len(frame) or frame[0] < self.order - 1:
            raise ValueError(
                f"This model is of order {self.order} in time, so it needs that many frames of history with "
                "readings of every variable. Give a longer history."
            )
        boundary, domain = _usable(domain, boundary, stacklevel=4), domain or self._box_around(run.points)
        if domain.dimension <= 3:
            at = at.clip(*domain.bounds.T)  # beyond a guessed box, the field at its edge holds
        points, late = np.vstack([run.points, at]), len(run.t) - 1 - int(frame[0])
        mesh, hidden = (
            self.network.mesh(run.points, at, domain, boundary),
            np.zeros((1, len(run.points)), bool),
        )
        mean = self.network.forecast(run, frame, hidden, steps + late, points, mesh)[0]  # type: ignore[arg-type]
        sensors = np.r_[np.isfinite(run.values[frame[0]]).any(axis=1), np.zeros(len(at), bool)]
        std = self.band.std(mean, points, sensors, int(frame[0]), units, domain)
        wanted = np.s_[-steps:, len(run.points) :]
        return mean[wanted] * units.scale + units.offset, std[wanted] * units.scale

    def linearise(
        self, sites: ArrayLike, *, domain: Domain | None = None, boundary: Boundary | None = None
    ) -> Linearisation:
        """The learned operator and the step matrix H for ``(n, d)`` sensors on the chart's plane.

        The paper's networks act on the sensors and the boundary nodes. The default acts on its own nodes, and
        this is the linear part of its library.
        """
        sites, network, p = np.asarray(sites, dtype=float), self.network, self.order
        domain, boundary = (
            domain or self.setting.domain,
            self.setting.boundary if boundary is None else boundary,
        )
        mesh = network.mesh(sites, sites[:0], domain or self._box_around(sites), _usable(domain, boundary, 3))
        points, jacobian = network.linearised(sites, mesh)  # type: ignore[arg-type]
        scale = np.repeat(network.units.scale, len(points))
        jacobian = jacobian.reshape(len(scale), -1) * scale[:, None] / scale
        free, jacobian = np.diag(1.0 * np.isfinite(jacobian[:, 0])), np.nan_to_num(jacobian)
        H = np.eye(p * len(scale), k=-len(scale))
        H[: len(scale)] = np.hstack([(-1) ** (q + 1) * comb(p, q) * free for q in range(1, p + 1)])
        H[: len(scale), : len(scale)] += network.stride**p * jacobian
        return Linearisation(points, jacobian / self.setting.dt**p, H, network.stride * self.setting.dt)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {
            "paper": isinstance(self.network, PaperNetwork),
            "order": self.order,
            "units": asdict(self.network.units),
            "arguments": self.network.arguments(),
            "box": self.box.bounds.tolist(),
            "validation": self.validation,
        }
        return values, {
            key: value.numpy() for key, value in _together(self.network, self.band).state_dict().items()
        }

    @classmethod
    def restore(cls, setting: Setting, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        kind = PaperNetwork if values["paper"] else Network
        network = kind(
            setting.names, Units(**values["units"]), setting.dt, values["order"], **values["arguments"]
        )
        model = cls(
            setting,
            values["order"],
            network,
            Band(),
            Box(values["box"]),
            list(map(tuple, values["validation"])),
        )
        _together(network, model.band).load_state_dict(
            {key: torch.tensor(array) for key, array in arrays.items()}
        )
        return model

    def _box_around(self, sites: Array) -> Domain:
        return self.box if self.box.contains(sites).all() else surroundings(sites, self.network.units.spacing)


def _together(network: torch.nn.Module, band: Band) -> torch.nn.Module:
    return torch.nn.ModuleDict({"network": network, "band": band})


def _usable(domain: Domain | None, boundary: Boundary | None, stacklevel: int) -> Boundary | None:
    if boundary is not None and domain is None:
        raise Unsuitable(
            "The network can't place the boundary without its domain. Pass domain= too, or neither."
        )
    if boundary is not None and domain is not None and domain.dimension > 3:
        warnings.warn(
            "Past three dimensions the network has no boundary nodes: boundary is unused.",
            stacklevel=stacklevel,
        )
        return None
    return boundary


def _thinned(run: Readings, most: int) -> Readings:
    """The live sensors in a fixed order, so that the file's order doesn't matter; ``most`` at most."""
    order = np.lexsort(run.points.T)
    order = order[np.isfinite(run.values).sum(axis=(0, 2))[order] > 0]
    order = order[np.sort(np.random.default_rng(0).permutation(len(order))[:most])]
    return replace(run, points=run.points[order], values=run.values[:, order])


def _split(runs: list[Readings], order: int) -> tuple[list[Readings], list[Readings]]:
    """Runs to train on and to validate on: a tenth of many runs, or the last fifth of each of a few."""
    if len(runs[0].names) > MOST_VARIABLES:
        raise Unsuitable(
            f"The network takes up to {MOST_VARIABLES} variables. Select some, or use method='linear'."
        )
    runs = [run for run in runs if len(run.t) > order and len(run.points) >= 4]
    if len(runs) > 5:
        held = ceil(len(runs) / 10)
        return runs[:-held], runs[-held:]
    cuts = [(run, len(run.t) * 4 // 5) for run in runs if len(run.t) >= 5 * (order + 2)]
    if not cuts:
        raise Unsuitable(
            f"The network needs at least 4 sensors, and a run of {5 * (order + 2)} frames or six runs of "
            f"{order + 1}. Give more data, or use method='linear'."
        )
    return [part(run, slice(cut)) for run, cut in cuts], [part(run, slice(cut, None)) for run, cut in cuts]
