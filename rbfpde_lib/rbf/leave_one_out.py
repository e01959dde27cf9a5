"""Choosing the kernel, shape and smoothing by leave-one-out error, in closed form.

With G the leading block of the system's inverse, leaving out site j leaves the residual (G u)_j / G_jj.
One eigendecomposition for each shape gives G for every smoothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.chunks import map_chunks
from rbfpde_lib.rbf.kernels import Kernel
from rbfpde_lib.rbf.polynomials import count_monomials, monomials
from rbfpde_lib.rbf.stencils import nudged
from rbfpde_lib.rbf.systems import TAIL_RANK, Settings

ALL_SITES_UP_TO = 400
PATCH_SITES = 200
MAX_COLUMNS = 48
SMOOTHINGS = np.logspace(-15, 0, 46)  # as shares of the largest eigenvalue that Phi can have
CAUTION = 0.5  # few sites can favour an ill-conditioned fit by luck: the weight of log(condition) / sites
MARGIN = 0.3  # how much lower, in log mean square, a later kernel must score to replace the first


class Patches:
    """``(B, n)`` sets of sites, each fitted alone and scored on its first ``scored`` sites."""

    def __init__(self, sites: Array, values: Array, noise: Array, degree: int, scored: int | None) -> None:
        self.scale, self.scored, self.dimension = 1 / np.sqrt(noise[..., None]), scored, sites.shape[-1]
        self.squared = np.array([cdist(patch, patch, "sqeuclidean") for patch in sites])
        self.reach = np.linalg.norm(np.ptp(sites, axis=1), axis=1)
        tail = self.scale * monomials((sites - sites[:, :1]) / self.reach[:, None, None], degree)
        basis, sizes, _ = np.linalg.svd(tail, full_matrices=False)
        # A product over one column alone misses BLAS, and takes several times as long.
        self.tail = np.pad(basis * (sizes > TAIL_RANK * sizes[:, :1])[:, None], [(0, 0), (0, 0), (0, 2)])
        self.values = self._off_tail(self.scale * values)

    def scores(self, kernel: Kernel, shape: float, smoothings: Array, floor: float) -> Array:
        """The log mean squared residual at each smoothing.

        Eigenvalues below ``floor`` are rounding errors. Less smoothing than that is scored as that much,
        or as infinite if the difference would show in the fit.
        """
        matrix = self.scale * kernel.of_squared(shape**2 * self.squared, self.dimension) * self.scale.mT
        size = np.abs(matrix).max(axis=(1, 2), keepdims=True)
        matrix = self._off_tail(self._off_tail(matrix).mT) + size * self.tail @ self.tail.mT
        eigenvalues, vectors = np.linalg.eigh(matrix)
        rows, loads = self._off_tail(vectors)[:, : self.scored], vectors.mT @ self.values
        shifted = eigenvalues[..., None] + np.maximum(smoothings, floor)
        gains = 1 / np.where(np.abs(shifted) < floor / 2, np.nan, shifted)  # (B, n, smoothings)
        coefficients = rows @ (gains[..., None] * loads[:, :, None]).reshape(*gains.shape[:2], -1)
        squares = (coefficients.reshape(*rows.shape[:2], len(smoothings), -1) ** 2).mean(axis=-1)
        needed = (rows**2).sum(axis=-1, keepdims=True) < 1e-12  # the tail can't do without such a site
        diagonal = np.where(needed, np.inf, rows**2 @ gains)
        error = np.log((squares / diagonal**2).mean(axis=(0, 1)) + 1e-26)
        error[(floor - smoothings) * np.sqrt(squares.mean(axis=(0, 1))) > 1e-8] = np.inf
        condition = np.log(np.abs(gains).max(axis=1) * np.abs(shifted).max(axis=1)).mean(axis=0)
        return np.nan_to_num(error + CAUTION * condition / squares[..., 0].size, nan=np.inf, posinf=np.inf)

    def _off_tail(self, columns: Array) -> Array:
        return columns - self.tail @ (self.tail.mT @ columns)


def choose(
    sites: Array,
    values: Array,
    noise: Array,
    kernels: Sequence[Kernel],
    shape: float | None,
    smoothing: float | None,
    degree: int,
    neighbors: int | None,
    spacing: float,
) -> Settings:
    """The best of ``kernels``, with whichever of ``shape`` and ``smoothing`` is None, for scaled sites."""
    n, d = sites.shape
    if (neighbors or n) <= count_monomials(d, degree) + 1:  # too few for the residuals to tell anything
        return Settings(kernels[0], shape or 1.0, smoothing or 0.0, degree)
    rng = np.random.default_rng(0)
    values = values / (np.ptp(values, axis=0) + 1e-6 * np.abs(values).max(axis=0) + 1e-300)
    if values.shape[1] > MAX_COLUMNS:  # random mixtures have the same mean squared residual
        values = values @ rng.normal(size=(values.shape[1], MAX_COLUMNS))
    groups = [
        Patches(sites[i], values[i], noise[i], degree, k) for i, k in _samples(sites, neighbors, spacing, rng)
    ]
    reach = groups[0].reach.max()

    def score(kernel: Kernel, shape: float) -> tuple[float, Settings]:
        largest = (neighbors or n) * np.abs(kernel(np.eye(1, d) * [[0], [reach], [reach / 2]], shape)).max()
        smoothings = largest * SMOOTHINGS if smoothing is None else np.array([smoothing])
        floor = largest * SMOOTHINGS[0]
        logs = [group.scores(kernel, shape, smoothings, floor) for group in groups]
        scores = np.mean(logs, axis=0).round(6)  # or rounding would decide ties
        return scores.min(), Settings(kernel, shape, float(smoothings[scores.argmin()]), degree)

    best: dict[Kernel, tuple[float, Settings]] = {}

    def attempt(trials: list[tuple[Kernel, float]]) -> None:
        step = 1 if groups[0].squared.size > 20_000 else len(trials)  # small problems gain nothing by threads
        for part in map_chunks(lambda part: [score(*trial) for trial in trials[part]], len(trials), step):
            for value, settings in part:
                if settings.kernel not in best or value < best[settings.kernel][0]:
                    best[settings.kernel] = value, settings

    def shapes(kernel: Kernel) -> Array:
        """From the narrowest kernel that still reaches the next site, to one that is flat over them all."""
        narrowest = 1.0 / spacing if kernel(np.ones(1)) else 0.4 / spacing
        return narrowest / 2.0 ** np.arange(np.log2(narrowest * reach / 0.2))

    attempt([(kernel, each) for kernel in kernels for each in (shapes(kernel) if shape is None else [shape])])
    for step in (2**0.5, 2**0.25) if shape is None else ():
        attempt([(kernel, best[kernel][1].shape * by) for kernel in kernels for by in (step, 1 / step)])
    first, *others = best.values()
    return min([(first[0] - MARGIN, first[1]), *others], key=lambda pair: pair[0])[1]


def _samples(
    sites: Array, neighbors: int | None, spacing: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, int | None]]:
    """Groups of ``(B, n)`` site indices, each with how many of the n to score. Their cost is bounded."""
    n = len(sites)
    if neighbors is None and n <= ALL_SITES_UP_TO:
        return [(np.arange(n)[None], None)]
    size = min(neighbors + 1 if neighbors else PATCH_SITES, PATCH_SITES)
    centres = sites[rng.permutation(n)[: max(3, 120_000 // size**2)][:200]]
    patches = KDTree(sites, balanced_tree=False).query(nudged(centres, spacing), k=size)[1]
    if neighbors:
        return [(patches, size // 4 + 1)]
    # Patches show the finest detail and the noise; sites from all over show what the patches miss.
    return [(rng.permutation(n)[None, : 3 * PATCH_SITES // 2], None), (patches, 3 * size // 4)]
