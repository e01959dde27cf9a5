"""The default network: learned dynamics on nodes that are closer together than the sensors."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy import sparse
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.networks.mesh import Mesh, SiteMesh
from rbfpde_lib.forecasting.networks.start import KERNELS, Kernels, Observed
from rbfpde_lib.forecasting.networks.units import Units, tensor
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain

LEARNED = 2  # stencils that L learns beside the kernel's derivatives
WIDTH = 24
STABLE = 1.9  # the largest product of step and fastest rate that an explicit step survives

Operator = tuple[Tensor, Tensor | None]


@dataclass(frozen=True)
class Starts:
    """All that a forecast needs of its history, for a batch of windows. None of it changes in training."""

    means: Tensor  # (w, channels, kernels, nodes)
    evidence: Tensor  # (w, channels, kernels)
    size: Tensor  # (w, channels)
    gaps: Tensor  # (w, nodes): 0 at a sensor, 1 far from all
    values: Tensor  # (w, channels, sites)
    seen: Tensor  # (w, channels, sites)
    lag: Tensor  # (w,): frames over which the rates of change were taken
    t: Tensor  # (w,)

    def __getitem__(self, index: np.ndarray) -> "Starts":
        return Starts(*(getattr(self, field.name)[index] for field in fields(self)))

    def given(self, mesh: Mesh) -> Tensor:
        return tensor(mesh.edge.given(self.t.cpu().numpy()), self.size).permute(2, 1, 0)

    def to(self, device: str) -> "Starts":
        return Starts(*(getattr(self, field.name).to(device) for field in fields(self)))

    @staticmethod
    def join(parts: list["Starts"]) -> "Starts":
        return Starts(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Starts)))


class Pointwise(nn.Module):
    """A small network at each node, zero at first: ``(inputs, ...)`` to ``(outputs, ...)``."""

    def __init__(self, *sizes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in zip(sizes, sizes[1:], strict=False))
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        y = x.flatten(1)
        for depth, layer in enumerate(self.layers):
            y = torch.addmm(layer.bias[:, None], layer.weight, nn.functional.silu(y) if depth else y)  # type: ignore
        return y.view(-1, *x.shape[1:])


class Network(nn.Module):
    """``d^p u / dt^p = C library(D u) + F(D u, L u)``, with time in units of the data's pace.

    D is the kernel's derivatives and L learned stencils. The library is the derivatives and their products
    with the fields, and F a network. ``step`` is the nodes' spacing and ``stride`` the time step in frames.
    """

    whitening: Tensor
    coefficients: Tensor
    gain: Tensor

    def __init__(
        self,
        names: tuple[str, ...],
        units: Units,
        dt: float,
        order: int,
        step: float,
        stride: float,
        peak: float,
    ) -> None:
        super().__init__()
        self.names, self.units, self.dt, self.order = names, units, dt, order
        self.step, self.stride, self.peak = step, stride, peak
        self.memory = 1 + (order - 1) * (2 * units.lags[0] - 1)  # frames that a start reads
        m, d, kernels = len(names), len(units.centre), len(KERNELS)
        derivatives, channels = (d + 1) * (d + 2) // 2 if d <= 3 else 2, m * order
        self.factors = d + 1 if d <= 3 else 1  # the value and the gradient, which enter products
        terms = m * derivatives + m * m * self.factors + 1
        self.kernels = Kernels(units)
        self.gate = Pointwise(channels * (kernels + 1), 32, channels * kernels)
        self.refine = Pointwise(m * derivatives + channels * (kernels + 2) + 2, 48, 48, channels)
        self.trust = nn.Parameter(
            torch.tensor(units.noise * order)[:, None].clamp(1e-5, 0.1).log10() / -2 - 2
        )
        self.L = nn.Sequential(nn.Linear(d, 32), nn.SiLU(), nn.Linear(32, LEARNED))
        self.F = Pointwise(m * (derivatives + LEARNED + order - 1) + 1, WIDTH, WIDTH, m)
        self.linear = nn.Parameter(torch.zeros(m, terms))
        self.damping = nn.Parameter(torch.zeros(m, channels - m))
        self.leak = nn.Parameter(torch.tensor([-3.0, 0.0]).repeat(m, 1).T[..., None, None].clone())
        self.register_buffer("whitening", torch.eye(terms))
        self.register_buffer("coefficients", torch.zeros(m, terms))
        self.register_buffer("gain", torch.ones(()))

    def arguments(self) -> dict[str, float]:
        return {"step": self.step, "stride": self.stride, "peak": self.peak}

    def mesh(self, sites: Array, at: Array, domain: Domain, boundary: Boundary | None) -> Mesh:
        if sites.shape[1] > 3:
            return SiteMesh(sites, at, self.names, self.units)
        return Mesh(domain, boundary, self.names, self.units, self.step)

    def observe(self, run: Readings, frames: np.ndarray, hidden: np.ndarray, mesh: Mesh) -> Observed:
        """What is known at each of the ``(w,)`` frames, without the ``(w, sites)`` hidden sensors."""
        index = frames[:, None] + np.arange(1 - self.memory, 1)
        absent = (index < 0)[..., None, None] | hidden[:, None, :, None]
        sensors = np.where(absent, np.nan, self.units.values(run.values[index.clip(0)]))
        edge = mesh.edge.readings(run.t[0] + self.dt * index.clip(0))[:, :, mesh.anchors]
        points = np.vstack([mesh.edge.points[mesh.anchors], run.points]) - self.units.centre
        return Observed.of(
            points, np.concatenate([edge, sensors], 2), len(mesh.anchors), self.order, self.units
        )

    @torch.no_grad()
    def starts(self, run: Readings, frames: np.ndarray, hidden: np.ndarray, mesh: Mesh) -> Starts:
        observed = self.observe(run, frames, hidden, mesh)
        evidence, means = self.kernels(observed, mesh.points - self.units.centre)
        gaps = [gap(mesh.points, run.points[seen], self.units) for seen in observed.seen.any(1).numpy()]
        values, lag = observed.values[..., observed.anchors :], np.minimum(frames, self.memory - 1)
        parts = means, evidence, observed.size, tensor(np.array(gaps)), values, observed.seen, tensor(lag)
        return Starts(*(part.float() for part in parts), torch.tensor(run.t[frames]))  # type: ignore[call-arg]

    def mixed(self, starts: Starts) -> Tensor:
        """The kernels' means, weighted by likelihood and a learned gate: ``(channels, nodes, batch)``."""
        evidence = starts.evidence - starts.evidence.amax(-1, keepdim=True)
        clues = torch.cat([(5 * evidence).asinh(), starts.size.log()[..., None] / 4], -1).flatten(1).T
        shares = (20 * evidence.clamp(min=-0.5) + 3 * self.gate(clues).T.view_as(evidence)).softmax(-1)
        return torch.einsum("wck,wckn->cnw", shares, starts.means)

    def begin(self, starts: Starts, mesh: Mesh, probes: Tensor) -> Tensor:
        """The first state. ``probes`` is ``(batch, M, sites, nodes + boundary values)``."""
        m, n, state = len(self.names), len(mesh.points), self.mixed(starts)
        size, given = starts.size.T[:, None], starts.given(mesh)
        derivatives = mesh.derivatives(torch.cat([state[:m], given], 1)) / size[:m, None]
        doubts = (starts.means.permute(1, 2, 3, 0) - state[:, None]) / size[:, None]
        inputs = [derivatives.flatten(0, 1), doubts.flatten(0, 1), state / size, 30 * state / size]
        inputs += [starts.gaps.T[None], size[:1].log().expand(1, n, -1)]
        state = state + size * self.refine(torch.cat(inputs).asinh())

        # The least change that restores the readings, as far as training has come to trust them.
        rates = given.new_zeros(len(state) - m, *given.shape[1:])
        probes = probes.repeat(1, self.order, 1, 1) * starts.seen[..., None]
        miss = (
            starts.values[..., None]
            - probes @ torch.cat([state, torch.cat([given, rates])], 1).permute(2, 0, 1)[..., None]
        )
        reach = probes[..., :n] * mesh.free.repeat(self.order, 1, 1).mT
        weights = torch.linalg.solve(
            reach @ reach.mT + 0.02 * torch.eye(miss.shape[2], device=miss.device), miss
        )
        return state + ((weights.mT @ reach)[:, :, 0] * (3 * self.trust).sigmoid()).permute(1, 2, 0)

    def library(self, derivatives: Tensor) -> Tensor:
        fields, slopes = derivatives[:, 0], derivatives[:, : self.factors].flatten(0, 1)
        products = (fields[:, None] * slopes).flatten(0, 1)
        return torch.cat([derivatives.flatten(0, 1), products, torch.ones_like(fields[:1])])

    def operator(self, mesh: Mesh) -> Operator:
        """The library's coefficients, and the learned ``(nodes, stencils, neighbours)`` weights."""
        weights = self.L(mesh.offsets) * (-0.5 * mesh.offsets.square().sum(-1, keepdim=True)).exp()
        return self.coefficients + self.gain * self.linear @ self.whitening, weights.mT.contiguous()

    def rate(self, state: Tensor, given: Tensor, mesh: Mesh, operator: Operator) -> Tensor:
        """The right side at the nodes, ``(M, nodes, batch)``. Without stencils, the library's part alone."""
        (coefficients, stencils), m = operator, len(self.names)
        derivatives = mesh.derivatives(torch.cat([state[:m], given], 1))
        rate = (coefficients @ self.library(derivatives).flatten(1)).view_as(state[:m])
        if stencils is None:
            return rate * mesh.free
        fields = derivatives[:, 0].transpose(0, 1).flatten(1)
        near = fields.index_select(0, mesh.near.flatten()).view(*mesh.near.shape, -1)
        learned = (stencils @ near).view(len(fields), LEARNED * m, -1).transpose(0, 1)
        # F sees the field at unit size, and that size, so one network serves loud and faint fields alike.
        size = (derivatives[:, 0].detach().square().mean((0, 1)) + 1e-20).sqrt()
        loudness = (size * size.log()).expand(1, len(fields), -1)
        inputs = torch.cat([derivatives.flatten(0, 1), learned, state[m:], loudness]) * (0.25 / size)
        if self.order > 1:
            rate = rate + self.gain * torch.tensordot(self.damping, state[m:], 1)
        return (rate + self.F(inputs) * (self.gain * size)) * mesh.free

    def roll(
        self, starts: Starts, state: Tensor, mesh: Mesh, operator: Operator, steps: int, stride: float
    ) -> Tensor:
        """The fields and their boundary values every ``stride`` frames: ``(steps + 1, M, n + b, batch)``."""
        times = starts.t.cpu().numpy() + self.dt * stride * np.arange(steps + 1)[:, None]
        given, m = tensor(mesh.edge.given(times), state).permute(0, 3, 2, 1), len(self.names)
        tau, frames, leaks = stride / self.units.pace, [state[:m]], bool(mesh.open.any())
        leak = mesh.open * -(-nn.functional.softplus(3 * self.leak[0] + 6) * stride / self.stride).expm1()
        for k in range(steps):
            change = tau * self.rate(state, given[k], mesh, operator)
            if k == 0 and self.order == 2:  # leapfrog holds the velocity between steps; the start's is older
                change = change * (stride + starts.lag) / (2 * stride)
            levels = list(state.split(m))
            for q in reversed(range(self.order)):
                levels[q] = levels[q] + (change if q == self.order - 1 else tau * levels[q + 1])
            if leaks:
                levels = [
                    level - leak * (level - (0 if q else self.leak[1])) for q, level in enumerate(levels)
                ]
            levels[0] = levels[0].clamp(-self.peak, self.peak)
            state = torch.cat(levels)
            frames.append(levels[0])
        return torch.cat([torch.stack(frames), given], 2)

    @torch.no_grad()
    def stiffness(self, starts: Starts, mesh: Mesh, probes: Tensor) -> Tensor:
        """Each start's fastest rate, a frame, by power iteration on the linearised right side."""
        given = starts.given(mesh)
        state, operator, m = self.begin(starts, mesh, probes), self.operator(mesh), len(self.names)
        rate, nudge = self.rate(state, given, mesh, operator), 0.05 * starts.size[:, :m].amax(1)
        change = torch.randn(rate.shape, generator=torch.Generator().manual_seed(0)).to(rate)
        for _ in range(20):
            moved = state[:m] + nudge * change / (change.norm(dim=(0, 1)) + 1e-30)
            change = (self.rate(torch.cat([moved, state[m:]]), given, mesh, operator) - rate) / nudge
        return change.norm(dim=(0, 1)) ** (1 / self.order) / self.units.pace

    @torch.no_grad()
    def forecast(
        self, run: Readings, frames: np.ndarray, hidden: np.ndarray, steps: int, at: Array, mesh: Mesh
    ) -> Array:
        """The ``(w, steps + 1, len(at), M)`` fields from each of the ``frames`` on, in network units."""
        starts, probes = self.starts(run, frames, hidden, mesh), dense(mesh.probes(run.points))[None]
        # Closer nodes or a faster flow than in training need shorter steps, or an explicit step blows up.
        fastest = float(self.stiffness(starts, mesh, probes).nan_to_num(0).max())
        stride = float(np.clip(STABLE / (fastest + 1e-9), self.stride / 16, self.stride))
        state = self.begin(starts, mesh, probes)
        states = self.roll(starts, state, mesh, self.operator(mesh), int(steps / stride) + 1, stride)
        frames_ahead = between(states, torch.arange(steps + 1) / stride).permute(1, 2, 3, 0).numpy()
        fields = [
            w @ state.reshape(len(state), -1) for w, state in zip(mesh.probes(at), frames_ahead, strict=True)
        ]
        return np.reshape(fields, (len(self.names), len(at), len(frames), -1)).transpose(2, 3, 1, 0)

    @torch.no_grad()
    def linearised(self, sites: Array, mesh: Mesh) -> tuple[Array, Array]:
        """The nodes, and the library's ``(M, n, M, n)`` Jacobian at zero, a frame, NaN where u is given."""
        m, n, operator = len(self.names), len(mesh.points), (self.operator(mesh)[0], None)
        unit, given = torch.eye(m * n).view(m, n, -1), torch.zeros(m, len(mesh.edge.points), m * n)
        jacobian = (self.rate(unit, given, mesh, operator) - self.rate(-unit, given, mesh, operator)) / 2
        return mesh.points, (jacobian / mesh.free).view(
            m, n, m, n
        ).double().numpy() / self.units.pace**self.order


def between(states: Tensor, steps: Tensor) -> Tensor:
    """States at fractional steps."""
    whole = steps.long().clamp(max=len(states) - 2)
    return torch.lerp(states[whole], states[whole + 1], (steps - whole).view(-1, 1, 1, 1))


def dense(probes: list[sparse.csr_array]) -> Tensor:
    return tensor(np.stack([matrix.toarray() for matrix in probes]))


def gap(points: Array, sites: Array, units: Units) -> Array:
    """How unobserved each point is: 0 at a sensor, and near 1 a spacing away from all."""
    return -np.expm1(-4 * cdist(points, sites, "sqeuclidean").min(axis=1, initial=np.inf) / units.spacing**2)
