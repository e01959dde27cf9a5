"""Collocation in space: a field is its values at the nodes, and a derivative is a matrix."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.boundary import BoundaryRows
from rbfpde_lib.rbf.domains import Nodes
from rbfpde_lib.rbf.interpolation import interpolate
from rbfpde_lib.rbf.kernels import Derivative
from rbfpde_lib.rbf.shapes import check_settings
from rbfpde_lib.rbf.stencils import derivative_weights

MAX_GLOBAL_NODES = 4000
MAX_GHOST_BYTES = 8e9


@dataclass(frozen=True)
class Scheme:
    """How to differentiate.

    The default is RBF-FD: a polyharmonic kernel and polynomials on each node's ``neighbors``, in sparse
    matrices. A ``kernel`` without ``neighbors`` is Kansa's method: one expansion over all nodes, whose
    derivative matrix is ``(L Phi) Phi^-1``.
    """

    _: KW_ONLY
    kernel: str | None = None
    shape: float | None = None
    neighbors: int | None = None
    degree: int | None = None

    def __post_init__(self) -> None:
        check_settings(self.shape, self.neighbors)
        if self.shape is not None and self.kernel is None:
            raise ValueError("The default kernel has no shape. Leave shape out, or pass kernel too.")

    @property
    def is_global(self) -> bool:
        return self.kernel is not None and self.neighbors is None

    def matrices(
        self, at: Array, centres: Array, derivatives: Sequence[Derivative], period: Array | None
    ) -> list[sparse.csr_array]:
        """For each derivative, the matrix from values at the centres to that derivative at ``at``."""
        if not self.is_global:
            return derivative_weights(at, centres, derivatives, period=period, **vars(self))
        if period is not None or len(centres) > MAX_GLOBAL_NODES:
            raise ValueError(
                f"Global collocation takes {MAX_GLOBAL_NODES} nodes at most, and no periodic box. "
                "Pass neighbors."
            )
        assert self.kernel is not None
        gaps = KDTree(centres).query(centres, k=2)[0][:, 1]
        # A third of the inverse spacing is flat enough to be accurate, and keeps Phi invertible.
        shape = 1 / (3 * np.median(gaps)) if self.shape is None else self.shape
        basis = interpolate(
            centres,
            np.zeros(len(centres)),
            kernel=self.kernel,
            shape=shape,
            smoothing=0.0,
            degree=self.degree,
        )
        return [sparse.csr_array(basis.weights(at, derivative)) for derivative in derivatives]


class Collocation:
    """One field on the nodes, with its boundary rows folded into its derivative matrices.

    Each matrix acts on ``[u at all nodes; g at the boundary nodes]``. A Dirichlet row sets its node's
    value. A condition on the slope sets the value at a ghost node outside, so that the equation also holds
    on the boundary, which keeps time stepping stable. Without ``rows`` the boundary nodes keep their values.
    An equation above second ``order`` needs two conditions: it gets a zero slope beside the value.
    """

    def __init__(self, nodes: Nodes, rows: BoundaryRows | None, scheme: Scheme, order: int) -> None:
        self.nodes, self.scheme, self.order = nodes, scheme, order
        count, edge = len(nodes.points), len(nodes.boundary)
        a, b = (np.ones(edge), np.zeros(edge)) if rows is None else (rows.a, rows.b)
        if order > 2 and b.any():
            raise ValueError("Above second order in space, use Dirichlet values or boundary='periodic'.")
        if scheme.kernel is None and scheme.degree is not None and scheme.degree < order:
            raise ValueError(f"Derivatives of order {order} need a degree of at least {order} to converge.")
        self.free = np.r_[np.ones(count - edge, dtype=bool), b != 0]  # where the equation holds
        given = np.flatnonzero(b == 0) if rows is not None else np.empty(0, dtype=int)
        source = np.arange(count)
        source[count - edge + given] = count + given
        weight = np.ones(count)
        weight[count - edge + given] = 1 / a[given]
        self.extend = sparse.csr_array((weight, (np.arange(count), source)), shape=(count, count + edge))
        self.centres = nodes.points
        ghosts = np.flatnonzero(((b != 0) | (order > 2)) & nodes.normals.any(axis=1))
        if len(ghosts):
            self._add_ghosts(ghosts, a[ghosts], b[ghosts])

    def matrices(self, derivatives: Sequence[Derivative], at: Array | None = None) -> list[sparse.csr_array]:
        """Each derivative at ``at``, or at the nodes."""
        wanted = [derivative for derivative in derivatives if derivative or at is not None]
        weights = self._weights(self.nodes.points if at is None else at, wanted) if wanted else []
        found = {derivative: w @ self.extend for derivative, w in zip(wanted, weights, strict=True)}
        return [found[d] if d in found else self.extend[: len(self.free)] for d in derivatives]

    def _weights(self, at: Array, derivatives: Sequence[Derivative]) -> list[sparse.csr_array]:
        stretch = self.nodes.stretch
        period = None if self.nodes.period is None else self.nodes.period * stretch
        highest = (0,) * self.order  # every matrix comes from the stencils that the equation needs
        asked = [*derivatives, highest] if max(map(len, derivatives)) < self.order else derivatives
        weights = self.scheme.matrices(at * stretch, self.centres * stretch, asked, period)
        return [w * stretch[list(d)].prod() for w, d in zip(weights, derivatives, strict=False)]

    def _add_ghosts(self, chosen: np.ndarray, a: Array, b: Array) -> None:
        """Solve the boundary rows ``a u + b du/dn = g`` for the values at the ghost nodes."""
        nodes, count = self.nodes, len(self.free)
        points, normals = nodes.boundary[chosen], nodes.normals[chosen]
        outward = normals / nodes.stretch
        # Ghosts crowd together in a notch; a short step keeps them apart, and out of the domain.
        tree, reach = KDTree(nodes.points * nodes.stretch), np.full((len(chosen), 1), nodes.spacing)
        for _ in range(4):
            ghosts = (points + reach * outward) * nodes.stretch
            room = np.minimum(tree.query(ghosts)[0], KDTree(ghosts).query(ghosts, k=2)[0][:, 1])
            reach[room < 0.5 * reach[:, 0]] *= 0.7
        self.centres = np.vstack([nodes.points, points + reach * outward])
        gradient = self._weights(points, [(axis,) for axis in range(points.shape[1])])
        slope = sum(sparse.diags_array(n) @ part for n, part in zip(normals.T, gradient, strict=True))
        clamped = b == 0
        own = sparse.eye_array(len(self.centres), format="csr")[len(nodes.interior) + chosen]
        rows = sparse.diags_array(np.where(clamped, 0, a)) @ own + sparse.diags_array(b + clamped) @ slope
        given = (
            sparse.diags_array(1.0 - clamped)
            @ sparse.eye_array(self.extend.shape[1], format="csr")[count + chosen]
        )
        right = (given - rows[:, :count] @ self.extend).tocsc()
        used = np.flatnonzero(np.diff(right.indptr))
        # The ghosts depend on each other: across a surface all do, and along a curve a few hundred.
        if (needed := len(chosen) * len(used) * (350 if points.shape[1] > 2 else 20)) > MAX_GHOST_BYTES:
            raise ValueError(
                f"Conditions on the slope at {len(chosen):,} boundary nodes need about {needed / 1e9:.0f} "
                f"GB; the limit is {MAX_GHOST_BYTES / 1e9:.0f}. Pass fewer nodes, or use Dirichlet values."
            )
        solved = splu(rows[:, count:].tocsc()).solve(right[:, used].toarray())
        solved[np.abs(solved) < 1e-15] = 0  # influence decays along the boundary
        spread = sparse.csr_array(solved) @ sparse.eye_array(right.shape[1], format="csr")[used]
        self.extend = sparse.vstack([self.extend, spread], format="csr")
