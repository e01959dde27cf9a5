"""From the last readings to a state at the nodes: Gaussian-process means under a few trainable kernels."""

from dataclasses import dataclass
from math import factorial

import numpy as np
import torch

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.networks.units import Units
from rbfpde_lib.rbf.kernels import get_kernel

# Each kernel's family, its first shape in units of the sensor spacing, and whether it heeds the boundary
# values. A starting state need not meet them, and a later one has a layer there that no flat kernel fits.
KERNELS = [
    ("gaussian", 0.3, False),
    ("gaussian", 0.8, False),
    ("gaussian", 1.4, True),
    ("gaussian", 0.6, True),
    ("matern52", 0.5, True),
]
ABSENT = 1e9  # the variance of a reading that isn't there


@dataclass(frozen=True)
class Observed:
    """``(windows, channels, points)`` values and variances, the ``anchors`` on the boundary first.

    The channels are each variable's value, then its rate of change, and so on up to the order in time.
    """

    points: Array
    values: torch.Tensor
    variance: torch.Tensor
    anchors: int

    @classmethod
    def of(cls, points: Array, frames: Array, anchors: int, order: int, units: Units) -> "Observed":
        """Fits a polynomial in time to ``(windows, frames, points, M)`` readings, NaN missing."""
        count, seen = frames.shape[1], np.isfinite(frames)
        powers = np.column_stack([np.arange(1.0 - count, 1) ** q / factorial(q) for q in range(order)])
        spread = np.linalg.inv(np.einsum("wtsm,tp,tq->wmspq", seen, powers, powers) + 1e-9 * np.eye(order))
        fitted = np.einsum("wmspq,tq,wtsm->wpms", spread, powers, np.nan_to_num(frames))
        gain, pace = np.einsum("wmspp->wpms", spread), units.pace ** np.arange(order)[:, None, None]
        variance = np.where(gain < 1e5, gain * (pace * np.array(units.noise)[:, None]) ** 2, np.inf)
        values = np.where(gain < 1e5, fitted * pace, 0)
        return cls(points, *(torch.tensor(x).flatten(1, 2) for x in (values, variance)), anchors)  # type: ignore

    @property
    def seen(self) -> torch.Tensor:
        return self.variance[..., self.anchors :].isfinite()

    @property
    def size(self) -> torch.Tensor:
        """Each channel's root mean square over the sensors."""
        squares = self.values[..., self.anchors :].square().sum(-1) / self.seen.sum(-1).clamp(min=1)
        return squares.sqrt() + 1e-10


class Kernels(torch.nn.Module):
    """The kernels' shapes and regularisation, trained on the likelihood of the readings."""

    def __init__(self, units: Units) -> None:
        super().__init__()
        self.spacing = units.spacing
        self.logs = torch.nn.Parameter(
            torch.tensor([[shape, 1e-3, 0.1] for _, shape, _ in KERNELS]).double().log()
        )

    def forward(self, observed: Observed, nodes: Array | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """Each kernel's log likelihood a reading, ``(w, channels, kernels)``, and its mean at ``nodes``."""
        size, seen = observed.size[..., None], observed.seen
        count, evidence, means = seen.sum(-1).clamp(min=1), [], []
        for (family, _, heeds), (shape, nugget, level) in zip(KERNELS, self.logs.exp(), strict=True):
            kernel, first = get_kernel(family), 0 if heeds else observed.anchors
            x = torch.tensor(observed.points[first:] / self.spacing)
            ridge = 1e-9 + nugget + (observed.variance[..., first:] / size**2).clamp(max=ABSENT)
            factor = torch.linalg.cholesky(kernel.matrix(x, x, shape) + level + ridge.diag_embed())
            white = torch.linalg.solve_triangular(
                factor, (observed.values[..., first:] / size)[..., None], upper=False
            )
            # Leaving out the anchors' rows gives the likelihood of the sensors, given the boundary.
            sensors = slice(observed.anchors - first, None)
            misfit = (white[..., sensors, 0].square() * seen).sum(-1) / count
            volume = (factor.diagonal(dim1=-2, dim2=-1)[..., sensors].log() * seen).sum(-1) / count
            evidence.append(-0.5 * (misfit + 1e-6).log() - volume)
            if nodes is not None:
                weights = torch.linalg.solve_triangular(factor.mT, white, upper=True)[..., 0] * size
                means.append(weights @ (kernel.matrix(x, torch.tensor(nodes / self.spacing), shape) + level))
        return torch.stack(evidence, -1), torch.stack(means, 2) if means else torch.empty(0)
