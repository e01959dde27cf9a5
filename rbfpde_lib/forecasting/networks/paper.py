"""The networks of Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting Spatiotemporal Dynamics
from Sparsely Observed Data", with their schedule."""

from collections.abc import Callable
from math import ceil, comb

import numpy as np
import torch
from torch import Tensor, nn

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.forecasting.model import Setting, Unsuitable
from rbfpde_lib.forecasting.networks.mesh import Edge
from rbfpde_lib.forecasting.networks.units import Units, tensor
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.kernels import get_kernel

FEATURES, RIDGE = 16, 1e-4
EPOCHS, BATCH, RATE, LENGTH = 200, 32, 1e-3, 201


def perceptron(*sizes: int) -> nn.Sequential:
    layers = [(nn.Linear(a, b), nn.ReLU(inplace=True)) for a, b in zip(sizes, sizes[1:], strict=False)]
    return nn.Sequential(*[layer for pair in layers for layer in pair][:-1])


class PaperNetwork(nn.Module):
    """The p-th difference of u in time is ``F(D Phi^-1 u)``, with ``D[i, j] = L(x_i, x_j, phi(x_i - x_j))``.

    The state is the field at the sensors. The ``linear`` model has one feature and no F.
    """

    gain: Tensor  # the usual size of that difference

    def __init__(self, names: tuple[str, ...], units: Units, dt: float, order: int, linear: bool) -> None:
        super().__init__()
        self.names, self.units, self.dt, self.order, self.linear = names, units, dt, order, linear
        self.stride = 1.0
        self.log_sigma = nn.Parameter(torch.tensor(0.8 * units.spacing / units.radius).log())
        self.L = perceptron(2 * len(units.centre) + 1, 64, 32, 1 if linear else FEATURES)
        self.F = nn.Identity() if linear else perceptron(len(names) * FEATURES, 128, 64, 32, len(names))
        self.register_buffer("gain", torch.ones(()))

    def arguments(self) -> dict[str, float]:
        return {"linear": self.linear}

    def mesh(self, sites: Array, at: Array, domain: Domain | None, boundary: Boundary | None) -> Edge:
        """The boundary nodes, as far apart as the sensors."""
        if domain is None or boundary is None:
            return Edge(0.0, self.names, sites[:0], self.units)
        if (
            isinstance(boundary, str)
            or not (
                edge := Edge(boundary, self.names, domain.boundary(self.units.spacing)[0], self.units)
            ).dirichlet.all()
        ):
            raise Unsuitable("The paper's networks take Dirichlet values only. The default preset takes any.")
        return edge

    def phi(self, points: Array, centres: Array) -> Tensor:
        x, y = (self._scaled(p).double() for p in (points, centres))
        return get_kernel("gaussian").matrix(x, y, (-self.log_sigma.double()).exp() / 2**0.5)

    def D(self, points: Array, centres: Array) -> Tensor:
        """The learned derivatives of each centre's kernel at each point: ``(features, points, centres)``."""
        x, y = torch.broadcast_tensors(self._scaled(points)[:, None], self._scaled(centres))
        pairs = torch.cat([x, y, self.phi(points, centres).float()[..., None]], -1)
        return self.L(pairs.flatten(0, 1)).T.unflatten(1, pairs.shape[:2])

    def inverse(self, centres: Array) -> Tensor:
        """From values to coefficients, by regularised least squares."""
        phi = self.phi(centres, centres)
        return torch.linalg.solve(phi @ phi + RIDGE * torch.eye(len(phi)).to(phi), phi).float()

    def difference(self, matrices: Tensor, u: Tensor) -> Tensor:
        """``D Phi^-1`` and ``(frames, centres, M)`` values to ``(frames, points, M)``."""
        features = torch.einsum("hij,tjm->timh", matrices, u).reshape(len(u) * matrices.shape[1], -1)
        blocks = [self.F(block) for block in features.split(1024)]  # each stays in the processor's cache
        return self.gain * torch.cat(blocks).view(len(u), matrices.shape[1], -1)

    def loss(self, points: Array, u: Tensor, target: Tensor, left_out: int) -> Tensor:
        """One sequence's mean squared miss at all its sensors, predicted without the one left out."""
        kept = np.delete(np.arange(len(points)), left_out)
        matrices = self.D(points[: target.shape[1]], points[kept]) @ self.inverse(points[kept])
        miss = (self.difference(matrices, u[:, kept]) - target.nan_to_num()) * target.isfinite() / self.gain
        return miss.square().mean()

    @torch.no_grad()
    def forecast(
        self, run: Readings, frames: np.ndarray, hidden: np.ndarray, steps: int, at: Array, edge: Edge
    ) -> Array:
        """The ``(w, steps + 1, len(at), M)`` fields from each of the ``frames`` on, in network units."""
        forecasts, p = [], self.order
        for frame, left_out in zip(frames, hidden, strict=True):
            past = _filled(self.units.values(run.values[max(frame - LENGTH, 0) : frame + 1]))[-p:]
            kept = ~left_out & np.isfinite(past).all(axis=(0, 2))
            sites, centres = run.points[kept], np.vstack([run.points[kept], edge.points])
            inverse, given = (
                self.inverse(centres),
                tensor(edge.readings(run.t[frame] + self.dt * np.arange(steps + 1))),
            )
            # Double precision, since a p-th difference is summed p times over.
            matrices, u = self.D(sites, centres) @ inverse, list(torch.tensor(past[:, kept]))
            for g in given[:-1]:
                change = self.difference(matrices, torch.cat([u[-1].float(), g])[None])[0]
                u.append(change + sum((-1) ** (q + 1) * comb(p, q) * u[-q] for q in range(1, p + 1)))
            weights, same = self.phi(at, centres).float() @ inverse, (at[:, None] == centres).all(axis=2)
            weights[same.any(axis=1)] = tensor(same[same.any(axis=1)])  # a node's forecast is its own value
            forecasts.append((weights @ torch.cat([torch.stack(u[p - 1 :]).float(), given], 1)).numpy())
        return np.array(forecasts, dtype=float)

    def linearised(self, sites: Array, edge: Edge) -> tuple[Array, Array]:
        """The nodes, and the ``(M, n, M, n)`` Jacobian of the difference at zero, NaN where u is given."""
        centres, m = np.vstack([sites, edge.points]), len(self.names)
        matrices = (self.D(centres, centres) @ self.inverse(centres)).detach()
        jacobian = torch.func.jacrev(lambda u: self.difference(matrices, u.T[None])[0].T)(
            torch.zeros(m, len(centres))
        )
        free = np.arange(len(centres))[:, None, None] < len(sites)
        return centres, np.where(free, jacobian.detach().double().numpy(), np.nan)

    def _scaled(self, points: Array) -> Tensor:
        return tensor((points - self.units.centre) / self.units.radius, self.gain)


def fit_paper(
    network: PaperNetwork,
    runs: list[Readings],
    held: list[Readings],
    setting: Setting,
    effort: float,
    frames: int | None,
    seed: int,
    optimise: Callable[..., list[tuple[int, float]]],
) -> list[tuple[int, float]]:
    """Adam on one-step errors, in batches of whole sequences. A long run is cut into sequences."""
    edge, p = network.mesh(runs[0].points, runs[0].points, setting.domain, setting.boundary), network.order

    def sequences(run: Readings) -> list[tuple]:
        values = network.units.values(run.values)
        live = np.isfinite(values).sum(axis=0).min(axis=1) > 0
        u = np.concatenate([_filled(values[:, live]), edge.readings(run.t)], axis=1)[p - 1 : -1]
        target = np.diff(values[:, live], p, axis=0)
        pieces = zip(*(tensor(x, network.gain).split(LENGTH) for x in (u, target)), strict=True)
        return [(np.vstack([run.points[live], edge.points]), *piece) for piece in pieces if live.sum() > 1]

    training, validation = ([piece for run in part for piece in sequences(run)] for part in (runs, held))
    network.gain = (
        torch.stack([target.square().nanmean() for *_, target in training]).nanmean().sqrt() + 1e-12
    )
    batches = ceil(len(training) / BATCH)

    def descend(step: int, rng: np.random.Generator) -> None:
        shuffled = np.random.default_rng([seed, step // batches, 1]).permutation(len(training))
        batch = shuffled[step % batches * BATCH :][:BATCH]
        for points, u, target in (training[k] for k in batch):
            part, left_out = rng.permutation(len(u))[:frames], int(rng.integers(target.shape[1]))
            (network.loss(points, u[part], target[part], left_out) / len(batch)).backward()

    def validate() -> float:
        return float(
            np.mean(
                [float(network.loss(x, u, du, k % du.shape[1])) for k, (x, u, du) in enumerate(validation)]
            )
        )

    return optimise(descend, np.full(ceil(EPOCHS * effort * batches), RATE), validate, patience=np.inf)


def _filled(values: Array) -> Array:
    """Each sensor's gaps, bridged in time."""
    values, frames = values.copy(), np.arange(len(values))
    for site, variable in np.argwhere(np.isnan(values).any(axis=0) & np.isfinite(values).any(axis=0)):
        seen = np.isfinite(series := values[:, site, variable])
        series[:] = np.interp(frames, frames[seen], series[seen])
    return values
