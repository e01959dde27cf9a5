"""The nodes that the default network steps, and the kernel's derivative matrices on them."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array
from rbfpde_lib.forecasting.networks.units import Units, tensor
from rbfpde_lib.rbf.boundary import Boundary, BoundaryRows, Neumann
from rbfpde_lib.rbf.collocation import Collocation, Scheme
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.kernels import get_kernel

STENCIL = {1: 7, 2: 21, 3: 27}  # nodes in a stencil, by dimension
NEAR = 9  # nodes that a learned stencil reaches
ANCHORS = 48  # boundary values that count as readings
MOST_NODES = 50_000


class Edge:
    """Boundary conditions at ``(b, d)`` points, in a network's units."""

    def __init__(self, boundary: Boundary, names: tuple[str, ...], points: Array, units: Units) -> None:
        self.points, self.units = points, units
        self.rows = [BoundaryRows(boundary, name, points) for name in names]
        self.a = np.column_stack([row.a for row in self.rows])
        self.dirichlet = np.column_stack([row.b == 0 for row in self.rows])
        moving = any(callable(value) for row in self.rows for _, value in row.parts)
        self.fixed = None if moving else self._at(0.0)

    def given(self, t: Array) -> Array:
        """The right sides of ``a u + b du/dn = g`` at the times ``t``: ``(*t.shape, b, M)``."""
        if self.fixed is not None:
            return np.broadcast_to(self.fixed, (*t.shape, *self.fixed.shape))
        return np.reshape([self._at(time) for time in t.ravel()], (*t.shape, *self.a.shape))

    def readings(self, t: Array) -> Array:
        """The same as values of the field, NaN where the condition is on its slope."""
        return self.given(t) / np.where(self.dirichlet, self.a, np.nan)

    def _at(self, t: float) -> Array:
        g = np.column_stack([row.values(t) for row in self.rows])
        return (g - self.a * self.units.offset) / self.units.scale


class Mesh:
    """Nodes about ``step`` apart in a domain of up to three dimensions.

    A state is ``(M, n, batch)`` values at the nodes. With its ``(M, b, batch)`` boundary values appended,
    `derivatives` turns it into the field, its gradient and its second derivatives, by RBF-FD.
    """

    matrices: list[list[torch.Tensor]]  # the sparse derivative matrix and its transpose
    open: torch.Tensor  # 1 on a boundary whose condition is unknown

    def __init__(
        self, domain: Domain, boundary: Boundary | None, names: tuple[str, ...], units: Units, step: float
    ) -> None:
        d, periodic = domain.dimension, isinstance(boundary, str) and boundary == "periodic"
        count = round(
            np.prod(np.diff(domain.bounds) / step + 1) * domain.volume / np.diff(domain.bounds).prod()
        )
        if count > MOST_NODES:
            raise ValueError(
                f"At the spacing that the model learned, this domain takes {count:,} nodes; the limit is "
                f"{MOST_NODES:,}. Check the units of the positions and the domain."
            )
        nodes = domain.nodes(max(count, 5**d), periodic=periodic)
        self.edge = Edge(
            Neumann() if boundary is None or periodic else boundary, names, nodes.boundary, units
        )
        self.spaces = [
            Collocation(nodes, row, Scheme(neighbors=STENCIL[d], degree=2), 2) for row in self.edge.rows
        ]
        wanted = [way for order in range(3) for way in combinations_with_replacement(range(d), order)]
        blocks = [
            sparse.vstack(
                [w * units.spacing ** len(way) for w, way in zip(space.matrices(wanted), wanted, strict=True)]
            )
            for space in self.spaces
        ]
        self._finish(nodes.points, nodes.points, blocks, step, nodes.period)
        self.free = tensor(np.array([space.free for space in self.spaces])[..., None])
        self.open[len(nodes.interior) :] = float(boundary is None)
        if not periodic:
            self.depth = tensor(domain.depth(nodes.points) / units.spacing)
        usable = np.flatnonzero(self.edge.dirichlet.any(axis=1))
        self.anchors = usable[:: len(usable) // (ANCHORS + 1) + 1]

    def probes(self, at: Array) -> list[sparse.csr_array]:
        """For each variable, the matrix from a state with its boundary values to the field at ``at``."""
        return [space.matrices([()], at)[0] for space in self.spaces]

    def derivatives(self, state: torch.Tensor) -> torch.Tensor:
        """``(M, n + b, batch)`` to ``(M, derivatives, n, batch)``."""
        flat = _Product.apply(state.flatten(0, 1), *self.matrices)
        return flat.view(len(state), -1, len(self.points), state.shape[-1])

    def to(self, device: str) -> None:
        self.matrices = [[part.to(device) for part in matrix] for matrix in self.matrices]
        for name in ("near", "offsets", "free", "open"):
            setattr(self, name, getattr(self, name).to(device))

    def _finish(
        self, points: Array, centres: Array, blocks: list[Any], step: float, period: Array | None
    ) -> None:
        self.points = points
        matrix = sparse.block_diag(blocks, format="csr")
        self.matrices = [
            [torch.tensor(m.indices).long(), torch.tensor(m.indptr[:-1]).long(), tensor(m.data)]
            for m in (matrix, matrix.T.tocsr())
        ]
        low = centres.min(axis=0)
        near = KDTree(centres - low, boxsize=period).query(points - low, k=min(NEAR, len(centres)))[1]
        offsets = centres[near] - points[:, None]
        if period is not None:
            offsets -= period * np.round(offsets / period)
        self.near, self.offsets = torch.tensor(near), tensor(offsets / step)
        self.depth = torch.full((len(points),), 9.0)  # in sensor spacings
        self.open = torch.zeros(len(points), 1)


class SiteMesh(Mesh):
    """Past three dimensions no lattice fills the domain, so the nodes are the sensors themselves.

    Points to forecast at are further nodes, which read the sensors and are read by none. The sensors
    can't tell so many derivatives apart, so the only one is the Laplacian.
    """

    def __init__(self, sites: Array, at: Array, names: tuple[str, ...], units: Units) -> None:
        d, points, kernel = sites.shape[1], np.vstack([sites, at]), get_kernel("gaussian")
        self.tree, self.edge, self.anchors = KDTree(points), Edge(0.0, names, sites[:0], units), np.arange(0)
        x, centres = points / units.spacing, sites / units.spacing
        inverse = np.linalg.inv(kernel.matrix(centres, centres) + 1e-2 * np.eye(len(sites)))
        laplacian = sum(kernel.matrix(x, centres, 1.0, (k, k)) for k in range(d))
        weights = sparse.csr_array(laplacian @ inverse)
        weights.resize(weights.shape[0], len(points))
        block = sparse.vstack([sparse.eye_array(len(points)), weights])
        self._finish(points, sites, [block] * len(names), units.spacing, None)
        self.free = torch.ones(len(names), len(points), 1)

    def probes(self, at: Array) -> list[sparse.csr_array]:
        return [sparse.eye_array(len(self.points), format="csr")[self.tree.query(at)[1]]] * len(self.free)


class _Product(torch.autograd.Function):
    """A fixed sparse matrix times a dense one. Keeping the transpose makes the gradient as quick."""

    @staticmethod
    def forward(
        ctx: Any, dense: torch.Tensor, matrix: list[torch.Tensor], transpose: list[torch.Tensor]
    ) -> Any:
        ctx.transpose = transpose
        return _times(matrix, dense)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        return _times(ctx.transpose, gradient), None, None


def _times(matrix: list[torch.Tensor], dense: torch.Tensor) -> torch.Tensor:
    columns, starts, values = matrix
    table = dense.detach().contiguous()
    return torch.nn.functional.embedding_bag(columns, table, starts, mode="sum", per_sample_weights=values)
