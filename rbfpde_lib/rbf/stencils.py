"""RBF-FD: derivatives as weighted sums over the nearest nodes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.chunks import CACHE_ENTRIES, chunks, map_chunks
from rbfpde_lib.rbf.kernels import KERNELS, Derivative, Kernel, distance_factors, get_kernel
from rbfpde_lib.rbf.polynomials import count_monomials, monomials
from rbfpde_lib.rbf.shapes import MAX_NEIGHBORS

BLOCK = 75_000  # weights that a thread finds at a time


def derivative_weights(
    targets: ArrayLike,
    nodes: ArrayLike,
    derivatives: Sequence[Derivative],
    *,
    neighbors: int | None = None,
    kernel: str | Kernel | None = None,
    degree: int | None = None,
    shape: float | None = None,
    smoothing: float | Array = 0.0,
    period: ArrayLike | None = None,
) -> list[sparse.csr_array]:
    """Sparse matrices W, one for each derivative D, with ``W @ u(nodes)`` close to ``D u(targets)``.

    A row differentiates the interpolant through its target's nearest nodes, so it solves
    ``[[Phi + smoothing I, P], [P.T, 0]] [w, _] = [D phi, D p]``. On smooth functions, the error in a
    derivative of order n falls as ``spacing ** (degree + 1 - n)``.

    Parameters
    ----------
    targets, nodes
        ``(m, d)`` and ``(N, d)`` points.
    derivatives
        Tuples of axes: ``()`` interpolates, ``(0,)`` is d/dx, ``(0, 1)`` is d2/dxdy.
    neighbors
        Nodes in a stencil. The default is twice the number of monomials, rounded up on a lattice to a
        symmetric stencil. A stencil that doesn't determine the polynomial, as at a flat wall, grows.
    kernel, degree
        By default an odd power of r and a degree to suit the highest derivative and the dimension.
    shape
        Multiplies r. The default is one over each stencil's radius.
    smoothing
        Added to the diagonal of Phi: a number, or one for each node.
    period
        The box's length along each axis, for wrapping around; 0 for an axis that doesn't wrap.
    """
    targets, nodes = np.asarray(targets, dtype=float), np.asarray(nodes, dtype=float)
    if nodes.ndim != 2 or targets.shape[1:] != nodes.shape[1:]:
        raise ValueError(f"Expected targets (m, d) and nodes (N, d); got {targets.shape} and {nodes.shape}.")
    d, order = nodes.shape[1], max(map(len, derivatives))
    if degree is None:
        degree = {1: max(order, 2) + 4, 2: max(order, 2) + 2, 3: max(order, 2) + 1}.get(d, max(order, 2))
        room = len(nodes) if neighbors is None else min(neighbors, len(nodes))
        while degree > max(order, 1) and 1.5 * count_monomials(d, degree) > room:
            degree -= 1
    if kernel is None:
        power = min(5 if order <= 2 else 7 if order <= 4 else 9, 2 * max(degree, 0) + 1)
        kernel = next(candidate for candidate in KERNELS.values() if candidate.power == power)
    stencils = Stencils(nodes, get_kernel(kernel), degree, shape, smoothing, period)
    if not np.any(smoothing) and len(twins := stencils.tree.query_pairs(1e-10 * stencils.spacing)):
        raise ValueError(
            f"Nodes {min(twins)} are at one place. Drop repeats, and one end of a periodic axis."
        )
    return stencils.weights(targets, derivatives, neighbors or stencils.symmetric_size(targets))


class Stencils:
    """The nodes and settings behind `derivative_weights`, for use on many sets of targets."""

    def __init__(
        self,
        nodes: Array,
        kernel: Kernel,
        degree: int,
        shape: float | None,
        smoothing: float | Array = 0.0,
        period: ArrayLike | None = None,
    ) -> None:
        self.nodes, self.kernel, self.degree, self.shape = nodes, kernel, degree, shape
        self.smoothing, self.dimension = smoothing, nodes.shape[1]
        self.terms = count_monomials(self.dimension, degree)
        self.period = np.broadcast_to(np.asarray(0 if period is None else period, float), self.dimension)
        boxsize = None
        if self.period.any():
            boxsize, length = self.period, np.where(self.period > 0, self.period, 1)
            # Twice, because a tiny negative number wraps to the length itself.
            nodes = np.where(self.period > 0, nodes % length % length, nodes)
        self.tree = KDTree(nodes, 24, boxsize=boxsize, balanced_tree=False, compact_nodes=False)
        gaps = self.tree.query(self.tree.data[:: len(nodes) // 100 + 1], k=[2])[0]
        self.spacing = float(np.median(gaps)) if len(nodes) > 1 else 1.0

    def symmetric_size(self, targets: Array) -> int:
        """Twice the number of monomials, or more if that would split a ring of equally near nodes."""
        size = max(2 * self.terms - 1, 2 * self.dimension + 1)
        if size >= len(self.nodes) or not len(targets):
            return size
        sample = targets[np.random.default_rng(0).integers(len(targets), size=50)]
        distance = self.tree.query(sample, k=min(3 * size, len(self.nodes)))[0]
        distance = distance[distance[:, size].argmin()]  # the target that is least near a wall
        return int((distance <= distance[size - 1] * (1 + 1e-6)).sum())

    def weights(
        self, targets: Array, derivatives: Sequence[Derivative], size: int, skip: int = 0
    ) -> list[sparse.csr_array]:
        """One ``(len(targets), len(nodes))`` matrix for each derivative, less the ``skip`` nearest."""
        size = min(size, len(self.nodes) - skip)
        if not max(self.terms, 1) <= size <= MAX_NEIGHBORS:
            raise ValueError(
                f"A stencil of degree {self.degree} takes {max(self.terms, 1)} to {MAX_NEIGHBORS} nodes; "
                f"it has {size}. Change neighbors or degree."
            )
        blocks = map_chunks(
            lambda part: self._block(targets[part], derivatives, size, skip), len(targets), BLOCK // size
        )
        return [sparse.vstack(parts, format="csr") for parts in zip(*blocks, strict=True)]

    def _block(
        self, targets: Array, derivatives: Sequence[Derivative], size: int, skip: int
    ) -> list[sparse.csr_array]:
        index = self.tree.query(nudged(targets, self.spacing), k=range(skip + 1, skip + size + 1))[1]
        # The axes come first, since NumPy is slow along a last dimension of two or three.
        offsets = np.array(
            [axis[index] - own[:, None] for axis, own in zip(self.nodes.T, targets.T, strict=True)]
        )
        for axis in np.flatnonzero(self.period):
            offsets[axis] -= self.period[axis] * np.round(offsets[axis] / self.period[axis])
        distinct, copy_of = self._distinct(offsets)
        weights, sound = np.empty((len(derivatives), len(distinct), size)), np.empty(len(distinct), bool)
        for part in chunks(len(distinct), CACHE_ENTRIES // (3 * size)):
            rows = distinct[part]
            weights[:, part], sound[part] = self._solve(index[rows], offsets.take(rows, axis=1), derivatives)
        weights[:, ~sound], failed = 0, np.flatnonzero(~sound[copy_of])
        starts, extent = size * np.arange(len(targets) + 1, dtype=np.int32), (len(targets), len(self.nodes))
        matrices = [
            sparse.csr_array((w[copy_of].ravel(), index.ravel().astype(np.int32), starts), extent)
            for w in weights
        ]
        if not len(failed):
            return matrices
        if size >= (largest := min(len(self.nodes) - skip, 20 * self.terms + 50, MAX_NEIGHBORS)):
            raise ValueError(
                f"The {size} nodes nearest to one of the points don't determine a polynomial of degree "
                f"{self.degree}: they lie on too few lines or planes. Lower degree, or spread the nodes; a "
                "thin domain needs more of them."
            )
        larger = self._block(targets[failed], derivatives, min(size + size // 3 + 1, largest), skip)
        place = sparse.eye_array(len(targets), format="csc")[:, failed].tocsr()
        return [matrix + place @ rows for matrix, rows in zip(matrices, larger, strict=True)]

    def _distinct(self, offsets: Array) -> tuple[np.ndarray, np.ndarray]:
        """The first stencil of each geometry, and which of those each stencil repeats."""
        d, count, size = offsets.shape
        if np.ndim(self.smoothing) or count < 2:
            return np.arange(count), np.arange(count)
        rounded = np.rint(offsets * (1e9 / (self.spacing or 1))).astype(np.int64)
        digest = np.einsum("dms,ds->m", rounded, np.random.default_rng(0).integers(2**63, size=(d, size)))
        return np.unique(digest, return_index=True, return_inverse=True)[1:]

    def _solve(
        self, index: np.ndarray, offsets: Array, derivatives: Sequence[Derivative]
    ) -> tuple[Array, np.ndarray]:
        """Weights ``(derivatives, stencils, size)``, and whether each stencil's are exact on the tail."""
        d, count, size = offsets.shape
        radius = np.linalg.norm(offsets[..., -1], axis=0)[:, None] + 1e-100
        x = np.moveaxis(offsets / radius, 0, -1)  # in these units, all blocks of the system are near 1
        shape = np.ones_like(radius) if self.shape is None else self.shape * radius
        smoothing = np.broadcast_to(self.smoothing, len(self.nodes))[index]
        if self.kernel.power:
            smoothing, shape = smoothing / shape**self.kernel.power, np.ones_like(radius)
        tail = monomials(x, self.degree)
        right = np.empty((count, size + self.terms, len(derivatives)))
        for j, derivative in enumerate(derivatives):
            right[:, :size, j] = self.kernel(-x, shape, derivative)
            right[:, size:, j] = monomials(np.zeros(d), self.degree, derivative)
        scaled = offsets * (shape / radius)
        rows, columns = distance_factors(scaled, scaled)
        step = CACHE_ENTRIES // (2 * size**2) + 1
        system = np.zeros((step, size + self.terms, size + self.terms))
        # With this, a stencil that can't carry the tail fails the test below and not the whole batch.
        system[:, size:, size:] = -1e-15 * np.eye(self.terms)
        weights, diagonal = np.empty((count, size, len(derivatives))), np.arange(size)
        centre = self.kernel(np.zeros(d))
        for part in chunks(count, step):
            batch = system[: count - part.start]
            batch[:, :size, :size] = self.kernel.of_product(rows[part], columns[part])
            batch[:, diagonal, diagonal] = centre + smoothing[part]
            batch[:, :size, size:], batch[:, size:, :size] = tail[part], tail[part].mT
            try:
                weights[part] = np.linalg.solve(batch.mT, right[part])[:, :size]
            except np.linalg.LinAlgError:  # a flat kernel's least pivot can round to exactly 0
                batch[:, diagonal, diagonal] += 1e-14
                weights[part] = np.linalg.solve(batch.mT, right[part])[:, :size]
        error = np.abs(tail.mT @ weights - right[:, size:]).max(axis=(1, 2), initial=0)
        orders = np.array([len(derivative) for derivative in derivatives])
        return np.moveaxis(weights / radius[..., None] ** orders, 2, 0), error < 1e-7


def nudged(points: Array, spacing: float) -> Array:
    """Points moved by a hair, so that a lattice's ties for the nearest node break the same way everywhere."""
    return points + 1e-8 * spacing * np.pi ** -np.arange(points.shape[1])
