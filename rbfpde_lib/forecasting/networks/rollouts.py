"""Training the default network: its kernels first, then least squares, then whole forecasts."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rbfpde_lib.data.layout import Readings
from rbfpde_lib.forecasting.model import Setting
from rbfpde_lib.forecasting.networks.default import STABLE, Network, Operator, Starts, between, dense
from rbfpde_lib.forecasting.networks.mesh import Mesh
from rbfpde_lib.forecasting.networks.start import Kernels
from rbfpde_lib.forecasting.networks.training import cosine, train
from rbfpde_lib.forecasting.networks.units import Units, tensor

UPDATES = 1000
BATCH = 8
WINDOWS = 3000
ROLLOUT = (8, 40)  # steps in a training forecast, at first and at last
OPENING = 1 / 3  # separate runs are mostly forecast from their first frames, which are unlike the rest
NEWTON = 5  # Gauss-Newton steps
LEADS = 8  # lead times scored in each
REFINEMENT = 2.5  # nodes along one sensor spacing
MOST_NODES = 1000
RATE = 5e-3
FLOOR = 1e-5  # errors below -50 dB count alike


def draw_windows(
    run: Readings, count: int, first: int, rng: np.random.Generator, *, reach: int = 1, opening: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Frames to start from, and the sites that each start leaves out: one or more, up to one in eight.

    The share ``opening`` of them start at the ``first`` frame.
    """
    usable = np.flatnonzero(np.isfinite(run.values).any(axis=(1, 2)))
    later = usable[(usable >= first) & (usable < max(len(run.t) - reach, len(run.t) // 2, first + 1))]
    frames = rng.choice(later if len(later) else [first], count)
    frames[rng.random(count) < opening] = first
    sites = len(run.points)
    return frames, rng.random((count, sites)).argsort() < rng.integers(1, max(sites // 8, 1) + 1, (count, 1))


class Pool:
    """Windows on some runs, with everything that training doesn't change worked out once."""

    def __init__(
        self, network: Network, runs: list[Readings], meshes: list[Mesh], windows: list[Any]
    ) -> None:
        self.network, self.meshes = network, meshes
        self.values = [network.units.values(run.values).astype(np.float32) for run in runs]
        self.sites = max(len(run.points) for run in runs)
        self.probes = [mesh.probes(run.points) for run, mesh in zip(runs, meshes, strict=True)]
        self.run = np.repeat(np.arange(len(runs)), [len(frames) for frames, _ in windows])
        self.frame = np.concatenate([frames for frames, _ in windows])
        self.starts = []
        kernels = deepcopy(network).cpu()
        for run, mesh, (frames, hidden) in zip(runs, meshes, windows, strict=True):
            for k in range(0, len(frames), BATCH):
                starts = kernels.starts(run, frames[k : k + BATCH], hidden[k : k + BATCH], mesh)
                starts = replace(starts, values=self._padded(starts.values), seen=self._padded(starts.seen))
                self.starts += [starts[np.array([w])] for w in range(len(starts.t))]
            mesh.to(str(network.gain.device))

    def draw(self, rng: np.random.Generator, count: int) -> list[np.ndarray]:
        """About ``count`` windows, in groups that share their nodes."""
        if self.meshes[0] is self.meshes[-1]:
            return [rng.permutation(len(self.run))[:count]]
        runs = rng.permutation(len(self.meshes))[: ceil(count / 6)]
        return [rng.permutation(np.flatnonzero(self.run == run))[:6] for run in runs]

    def batch(self, chosen: np.ndarray) -> tuple[Starts, Mesh, Tensor]:
        device = str(self.network.gain.device)
        probes = torch.stack([self._padded(dense(self.probes[run]).mT).mT for run in self.run[chosen]])
        mesh = self.meshes[self.run[chosen[0]]]
        return Starts.join([self.starts[w] for w in chosen]).to(device), mesh, probes.to(device)

    def readings(self, chosen: np.ndarray, leads: np.ndarray) -> Tensor:
        """``(windows, M, sites, leads)``, NaN where there is none."""
        out = np.full((len(chosen), len(leads), self.sites, len(self.network.names)), np.nan, np.float32)
        for row, run, frame in zip(out, self.run[chosen], self.frame[chosen], strict=True):
            values = self.values[run]
            inside = (frame + leads >= 0) & (frame + leads < len(values))
            row[inside, : values.shape[1]] = values[frame + leads[inside]]
        return torch.from_numpy(out).permute(0, 3, 2, 1)

    def trial(self, chosen: np.ndarray, steps: int, rng: np.random.Generator) -> Callable[[Operator], Tensor]:
        """A function from the operator to the forecasts' errors, ``(windows, M, sites, leads)``.

        They are relative to the size of the frame, and cover the sites that were left out of the start.
        """
        network, (starts, mesh, probes) = self.network, self.batch(chosen)
        longest = max(len(self.values[run]) for run in self.run[chosen]) - network.order
        horizon = int(min(max(steps * network.stride, 2), longest))
        leads = np.ceil(horizon * (np.arange(LEADS) + rng.random(LEADS)) / LEADS).astype(int)
        state, truth = network.begin(starts, mesh, probes), self.readings(chosen, leads).to(probes)
        weight = truth.isfinite() / (truth.square().nansum((1, 2), keepdim=True) + 1e-18).sqrt()
        truth, at = truth.nan_to_num(), tensor(leads / network.stride, probes)

        def errors(operator: Operator) -> Tensor:
            states = network.roll(starts, state, mesh, operator, ceil(at[-1]), network.stride)
            return (probes @ between(states, at).permute(3, 1, 2, 0) - truth) * weight

        return errors

    def loss(self, groups: list[np.ndarray], steps: int, rng: np.random.Generator) -> Tensor:
        operators = [self.network.operator(self.meshes[self.run[chosen[0]]]) for chosen in groups]
        return decibels(
            torch.cat([self.trial(c, steps, rng)(o) for c, o in zip(groups, operators, strict=True)])
        )

    @torch.no_grad()
    def set_stride(self, rng: np.random.Generator, margin: float) -> None:
        """The longest time step that is stable with a margin, and short beside the field's own pace."""
        fastest = torch.cat([self.network.stiffness(*self.batch(chosen)) for chosen in self.draw(rng, 16)])
        stable = STABLE / (margin * float(fastest.nan_to_num(1e9).median()) + 1e-9)
        self.network.stride = float(np.clip(stable, 1 / 32, max(self.network.units.pace / 8, 0.5)))

    def _padded(self, x: Tensor) -> Tensor:
        return torch.nn.functional.pad(x, (0, self.sites - x.shape[-1]))


def decibels(errors: Tensor) -> Tensor:
    """The mean over frames of the relative error in dB. A frame without readings adds a constant."""
    return 10 * (errors.square().sum((1, 2)) + FLOOR).log10().mean()


def meshes(network: Any, runs: list[Readings], setting: Setting) -> list[Any]:
    """Each run's nodes. They are the same for all, unless they are the sensors."""
    if runs[0].points.shape[1] > 3:
        return [network.mesh(run.points, run.points[:0], None, None) for run in runs]
    sites = runs[0].points
    return [network.mesh(sites, sites[:0], setting.domain, setting.boundary)] * len(runs)


def first_guess(
    runs: list[Readings], setting: Setting, units: Units, order: int | None, effort: float, seed: int
) -> Network:
    """A network with trained kernels, a library fitted by least squares, and its order and steps chosen."""
    rng, d = np.random.default_rng(seed), len(units.centre)
    peak = 2 * max(float(np.nanmax(np.abs(units.values(run.values)))) for run in runs) + 1
    assert setting.domain is not None
    step = max(units.spacing / REFINEMENT, (setting.domain.volume / MOST_NODES) ** (1 / d))
    runs, kernels = runs[:: len(runs) // 64 + 1], None
    for _ in range(2):
        plain = Network(setting.names, units, setting.dt, 1, step, 1.0, peak)
        nodes = meshes(plain, runs, setting)
        plain.kernels = kernels = kernels or _train_kernels(plain, runs, nodes, effort, seed)
        count = ceil(256 * min(effort, 1) ** 0.3 / len(runs))
        drawn = [draw_windows(run, count, min(units.lags[1], len(run.t) // 2), rng) for run in runs]
        found = order or _order(plain, runs, nodes, count, seed)
        pool = Pool(plain, runs, nodes, [(frames, hidden & False) for frames, hidden in drawn])
        network = Network(setting.names, units, setting.dt, found, step, 1.0, peak)
        network.kernels = kernels.requires_grad_(False)
        _, network.coefficients, network.whitening, network.gain = _regress(pool, found)
        Pool(network, runs[:16], nodes[:16], drawn[:16]).set_stride(rng, 1.7)
        if network.stride > 0.2 or d > 3:
            break
        step *= 1.6  # stiff dynamics would spend the whole rollout on a frame or two
    return network


def _order(network: Network, runs: list[Readings], nodes: list[Mesh], count: int, seed: int) -> int:
    """2 if the library explains the second difference in time clearly better than the first, or else 1.

    Waves let go from rest fall in step, and for a while pass for diffusion. Their opening frames, which have
    a force but no velocity, give them away.
    """
    rng, lag, opening = np.random.default_rng([seed, 1]), network.units.lags[1], OPENING * (len(runs) > 4)
    drawn = [draw_windows(run, count, min(lag, len(run.t) // 2), rng, opening=opening) for run in runs]
    pool = Pool(network, runs, nodes, [(frames, hidden & False) for frames, hidden in drawn])
    return 2 if _regress(pool, 2)[0] > _regress(pool, 1)[0] + 0.1 else 1


def fit_default(
    network: Network,
    runs: list[Readings],
    held: list[Readings],
    setting: Setting,
    effort: float,
    seed: int,
    optimise: Callable[..., list[tuple[int, float]]],
) -> list[tuple[int, float]]:
    rng, nodes = np.random.default_rng(seed), meshes(network, runs + held, setting)
    updates = UPDATES * effort

    def pool(part: list[Readings], nodes: list[Mesh], total: float) -> Pool:
        count, reach = ceil(total / len(part)), ceil(ROLLOUT[0] * network.stride)
        windows = [
            draw_windows(run, count, network.order - 1, rng, reach=reach, opening=OPENING * (len(runs) > 4))
            for run in part
        ]
        return Pool(network, part, nodes, windows)

    training = pool(runs, nodes[: len(runs)], min(WINDOWS, 3 * updates + 64))
    validation = pool(held, nodes[len(runs) :], 48)
    groups = validation.draw(rng, 48)
    longest = round(ROLLOUT[0] + (ROLLOUT[1] - ROLLOUT[0]) * min(effort, 1) ** 0.3)

    def validate() -> float:
        return float(validation.loss(groups, longest, np.random.default_rng(0)))

    def descend(step: int, rng: np.random.Generator) -> None:
        steps = round(ROLLOUT[0] + (longest - ROLLOUT[0]) * min(step / updates, 1))
        training.loss(training.draw(rng, BATCH), steps, rng).backward()

    for _ in range(ceil(NEWTON * min(effort, 1) ** 0.3)):
        _gauss_newton(training, rng)
        training.set_stride(rng, 1.3)
    return optimise(descend, cosine(RATE, updates), validate, clip=3.0)


@torch.no_grad()
def _gauss_newton(pool: Pool, rng: np.random.Generator) -> None:
    """One step on the library's coefficients, which are few and which gradient descent is slow to settle."""
    network = pool.network
    trials = [pool.trial(chosen, 24, rng) for chosen in pool.draw(rng, 32)]

    def errors(coefficients: Tensor) -> Tensor:
        return torch.cat([trial((coefficients, None)) for trial in trials])

    def best(options: list[Tensor]) -> Tensor:
        return min(options, key=lambda option: float(decibels(errors(option)).nan_to_num(1e9)))

    # Regression can give growth that no forecast survives, such as a negative diffusivity.
    start = best([share * network.coefficients for share in (1, 0.5, 0)])
    miss = errors(start)
    weight = (miss.square().sum((1, 2), keepdim=True) + FLOOR).rsqrt()
    ways = 0.01 * network.gain * torch.eye(start.numel()).to(start).view(-1, *start.shape) @ network.whitening
    slopes = torch.stack([(errors(start + way) - miss) * weight for way in ways])
    # A forecast that is blowing up is too sensitive to say anything about the rest.
    sensitivity = slopes.square().sum((0, 2, 3), keepdim=True)
    trust = (4 * sensitivity[sensitivity > 0].median() / sensitivity).clamp(max=1).sqrt()
    slopes, miss = (
        (slopes * trust).flatten(1).double().nan_to_num(),
        (miss * weight * trust).flatten().double(),
    )
    hessian = slopes @ slopes.T
    ridge = (hessian.diagonal().mean() + 1e-30) * torch.eye(len(ways)).to(hessian)
    moves = [
        torch.linalg.solve(hessian + damping * ridge, -slopes @ miss).float() for damping in (1e-3, 0.03, 1)
    ]
    network.coefficients = best(
        [start, *(start + size * torch.tensordot(move, ways, 1) for move in moves for size in (1, 1.6))]
    )


def _train_kernels(
    network: Network, runs: list[Readings], nodes: list[Mesh], effort: float, seed: int
) -> Kernels:
    """The kernels as a mixture: each is trained on the frames that it explains best."""

    def descend(step: int, rng: np.random.Generator) -> None:
        for k in rng.integers(len(runs), size=3):
            observed = network.observe(
                runs[k], *draw_windows(runs[k], 2, 0, rng, opening=OPENING * (len(runs) > 4)), nodes[k]
            )
            (-(10 * network.kernels(observed)[0]).logsumexp(-1).mean()).backward()

    train(network.kernels, descend, cosine(0.15, 60 * min(effort, 1) ** 0.3), seed)
    return network.kernels


@torch.no_grad()
def _regress(pool: Pool, order: int) -> tuple[float, Tensor, Tensor, Tensor]:
    """Regresses time differences on the library: R^2, the coefficients, whitening, and the rates' size."""
    network, units, rows, targets = pool.network, pool.network.units, [], []
    lag = units.lags[min(order, 2) - 1]
    leads = lag * np.arange(order + 1) - order * lag // 2
    for run in np.unique(pool.run):
        chosen = np.flatnonzero(pool.run == run)
        starts, mesh, probes = pool.batch(chosen)
        library = network.library(mesh.derivatives(torch.cat([network.mixed(starts), starts.given(mesh)], 1)))
        weight = 1 / starts.size.amax(1).view(-1, 1, 1)
        # The kernels' derivatives are poor near a boundary, so the sensors there count for little.
        depth = probes[..., : len(mesh.points)] @ mesh.depth
        weight = weight * (depth.clamp(0, 1.5) / 1.5) ** 4
        columns = (probes[..., : len(mesh.points)] * mesh.free.mT) @ library.permute(2, 1, 0)[:, None]
        rows.append(columns * weight[..., None])
        targets.append(
            pool.readings(chosen, leads).diff(order)[..., 0] * (units.pace / lag) ** order * weight
        )
    columns, target = torch.cat(rows).double(), torch.cat(targets).double()
    seen, target = target.isfinite(), target.nan_to_num()
    # Windows with the fastest changes are those that the sensors resolve worst: they get no extra say.
    sizes = (target.square().sum((1, 2)) / seen.sum((1, 2)).clamp(min=1)).sqrt()
    gain = sizes[seen.any((1, 2))].median().nan_to_num() + 1e-6
    weight = seen * gain / sizes.clamp(min=gain).view(-1, 1, 1)
    columns, target = (
        (columns * weight[..., None]).transpose(0, 1).flatten(1, 2),
        (target * weight).transpose(0, 1).flatten(1),
    )
    gram = columns.mT @ columns
    scale = (gram.mean(0).diagonal() + 1e-12 * gram.max() + 1e-30).rsqrt()
    ridged = gram * scale * scale[:, None] + 1e-3 * torch.eye(len(scale))
    coefficients = scale * torch.linalg.solve(ridged, scale * (target[:, None] @ columns)[:, 0])
    explained = 1 - (target - (columns @ coefficients[..., None])[..., 0]).square().sum() / (
        target.square().sum() + 1e-30
    )
    spread, axes = torch.linalg.eigh(ridged.mean(0))
    whitening = 0.3 * (axes / (spread + 0.02).sqrt()) @ axes.T * scale * target.shape[1] ** 0.5
    return float(explained), coefficients.float(), whitening.float(), gain.float()
