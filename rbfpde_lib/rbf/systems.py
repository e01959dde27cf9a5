"""The interpolation system, solved once over all sites or afresh over each point's neighbours.

Both classes take distinct sites scaled to the unit ball and ``(N, M)`` values. Their variances are those of a
Gaussian process whose covariance is the kernel itself, with the smoothing as the variance of the noise.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.chunks import CACHE_ENTRIES, chunks, map_chunks
from rbfpde_lib.rbf.kernels import Derivative, Kernel, distance_factors
from rbfpde_lib.rbf.polynomials import monomials
from rbfpde_lib.rbf.stencils import BLOCK, Stencils

TAIL_RANK = 1e-6  # a polynomial this small on all the sites is left out, as y is for sites on the x axis


@dataclass(frozen=True)
class Settings:
    kernel: Kernel
    shape: float
    smoothing: float
    degree: int


class GlobalSystem:
    """``[[Phi + smoothing diag(noise), P], [P.T, 0]] [c, b] = [values, 0]``, by one LU factorisation."""

    def __init__(self, sites: Array, values: Array, noise: Array, settings: Settings) -> None:
        self.sites, self.values, self.settings, n = sites, values, settings, len(sites)
        self.diagonal = settings.smoothing * noise
        _, sizes, directions = np.linalg.svd(monomials(sites, settings.degree), full_matrices=False)
        kept = sizes > TAIL_RANK * sizes.max(initial=0)
        self.tail = directions[kept].T / sizes[kept] * np.sqrt(n)
        matrix = np.zeros((n + kept.sum(),) * 2)

        def fill(rows: slice) -> None:
            matrix[:n][rows, :n] = settings.kernel.matrix(sites[rows], sites, settings.shape)

        map_chunks(fill, n, 2 * CACHE_ENTRIES // n)
        matrix[:n, n:] = monomials(sites, settings.degree) @ self.tail
        matrix[n:, :n] = matrix[:n, n:].T
        matrix[range(n), range(n)] += self.diagonal
        with warnings.catch_warnings(action="ignore", category=linalg.LinAlgWarning):  # `rounding` tells
            self.factors = linalg.lu_factor(matrix.T, overwrite_a=True, check_finite=False)
        self.coefficients = self._solve(np.pad(values, [(0, kept.sum()), (0, 0)]))

    def __call__(self, x: Array, derivative: Derivative) -> Array:
        n, kernel, shape = len(self.sites), self.settings.kernel, self.settings.shape
        step = max(CACHE_ENTRIES // n, min(self.values.shape[1], 256))

        def block(among: slice) -> Array:
            near, centre = x[among], x[among].sum(axis=0) / max(len(x[among]), 1)
            result = monomials(near, self.settings.degree, derivative) @ self.tail @ self.coefficients[n:]
            rows, columns = distance_factors(*(shape * (each - centre).T for each in (near, self.sites)))
            # The product keeps its digits within the kernel's width of the centre, unless phi has a cusp.
            quick = not derivative and kernel.max_order and np.all(rows[:, -2] < 4)
            for part in chunks(len(near), step):
                if quick:
                    matrix = kernel.of_product(rows[part], columns)
                else:
                    matrix = kernel.matrix(near[part], self.sites, shape, derivative)
                result[part] += matrix @ self.coefficients[:n]
            return result

        return np.vstack(map_chunks(block, len(x), 20 * step))

    def weights(self, x: Array, derivative: Derivative) -> Array:
        return self._solve(self._basis(x, derivative).T)[: len(self.sites)].T

    def variance(self, x: Array) -> Array:
        variance = np.full(len(x), self.settings.kernel(np.zeros(x.shape[1])))
        for part in chunks(len(x), 512):
            basis = self._basis(x[part]).T
            variance[part] -= (basis * self._solve(basis)).sum(axis=0)
        return variance

    def leave_one_out(self) -> tuple[Array, Array]:
        """Each site's residual when it is left out, c_j / (A^-1)_jj, and that residual's variance."""
        n, work = len(self.sites), 64 * len(self.coefficients)
        if n <= self.tail.shape[1]:
            raise ValueError(f"{n} site(s) are too few to leave one out, so the error can't be estimated.")
        inverse = np.abs(linalg.lapack.dgetri(*self.factors, lwork=work)[0].diagonal()[:n])
        return self.coefficients[:n] / inverse[:, None], 1 / inverse

    def rounding(self) -> Array:
        """The error that rounding leaves in each column, as large coefficients cancel."""
        ends = np.outer([0, 0.5, 1], np.ptp(self.sites, axis=0))
        largest = np.abs(self.settings.kernel(ends, self.settings.shape)).max()
        return np.finfo(float).eps * largest * np.linalg.norm(self.coefficients[: len(self.sites)], axis=0)

    def _basis(self, x: Array, derivative: Derivative = ()) -> Array:
        kernels = self.settings.kernel.matrix(x, self.sites, self.settings.shape, derivative)
        return np.hstack([kernels, monomials(x, self.settings.degree, derivative) @ self.tail])

    def _solve(self, right: Array) -> Array:
        return linalg.lu_solve(self.factors, right, check_finite=False)


class LocalSystem:
    """The same system over the ``neighbors`` sites nearest to each point."""

    def __init__(self, sites: Array, values: Array, noise: Array, settings: Settings, neighbors: int) -> None:
        self.sites, self.values, self.noise, self.settings = sites, values, noise, settings
        self.neighbors, self.diagonal = neighbors, settings.smoothing * noise
        smoothing = self.diagonal if np.ptp(self.diagonal) else self.diagonal[0]
        self.stencils = Stencils(sites, settings.kernel, settings.degree, settings.shape, smoothing)

    def __call__(self, x: Array, derivative: Derivative) -> Array:
        def block(among: slice) -> Array:
            return self.weights(x[among], derivative) @ self.values

        return np.vstack(map_chunks(block, len(x), BLOCK // self.neighbors))

    def weights(self, x: Array, derivative: Derivative) -> sparse.csr_array:
        return self.stencils.weights(x, [derivative], self.neighbors)[0]

    def variance(self, x: Array) -> Array:
        return self._predict(x, skip=0)[1]

    def leave_one_out(self) -> tuple[Array, Array]:
        predicted, variance = self._predict(self.sites, skip=1)
        return self.values - predicted, variance + self.diagonal

    def rounding(self) -> Array:
        """The worst of a sample of stencils, the one at the closest pair of sites among them."""
        tree, n = self.stencils.tree, len(self.sites)
        close = tree.query_pairs(1e-3 * self.stencils.spacing, output_type="ndarray")
        close = close[np.linalg.norm(np.subtract(*self.sites[close.T]), axis=1).argsort()[:1], 0]
        errors = []
        for centre in self.sites[np.r_[close, 0 : n : n // 16 + 1]]:
            near = np.atleast_1d(tree.query(centre, k=self.neighbors)[1])
            system = GlobalSystem(
                self.sites[near] - centre, self.values[near], self.noise[near], self.settings
            )
            errors.append(system.rounding())
        return np.max(errors, axis=0)

    def _predict(self, x: Array, skip: int) -> tuple[Array, Array]:
        """The values at x from all but the ``skip`` nearest sites, and the variance of their error."""
        predicted, variance = np.empty((len(x), self.values.shape[1])), np.empty(len(x))
        kernel, shape = self.settings.kernel, self.settings.shape
        for part in chunks(len(x), 10 * CACHE_ENTRIES // self.neighbors**2 + 1):
            (matrix,) = self.stencils.weights(x[part], [()], self.neighbors, skip=skip)
            predicted[part] = matrix @ self.values
            used = np.arange(np.diff(matrix.indptr).max()) < np.diff(matrix.indptr)[:, None]
            weights, index = np.zeros(used.shape), np.zeros(used.shape, dtype=int)
            weights[used], index[used] = matrix.data, matrix.indices
            # The error is u(x) - sum w_j u_j: one more weighted sum, whose variance is a quadratic form.
            points = np.concatenate([x[part, None], self.sites[index]], axis=1)
            signed = np.column_stack([-np.ones(len(used)), weights])[:, None]
            form = signed @ kernel.matrix(points, points, shape) @ signed.mT
            variance[part] = form.ravel() + (weights**2 * self.diagonal[index]).sum(axis=1)
        return predicted, variance
