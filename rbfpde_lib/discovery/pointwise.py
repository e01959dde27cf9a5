"""Terms evaluated at grid points, and their inner products, each computed when the search first asks."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import comb, prod

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.bases import along
from rbfpde_lib.discovery.derivatives import REACH, derivative_matrix, gaussian_matrix
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.terms import Term, Token, apply

WIDTHS = (0.0, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0, 11.0, 16.0)  # of smoothing, in cells
NOISE_SHARE = 0.05  # of a second derivative, that the chosen smoothing may leave
BLOCKS = 8  # stretches of the first axis, for holding out and resampling


class Sampler:
    """The tokens of one run at about ``points`` evenly spread grid points, away from the trimmed edges."""

    def __init__(
        self, grid: Grid, space: SearchSpace, window: int | None, degree: int | None, trim: float, points: int
    ) -> None:
        self.grid, self.space, self.window, self.degree = grid, space, window, degree
        self.largest = cache(lambda name: max(np.nanmax(grid.fields[name]), -np.nanmin(grid.fields[name])))
        self.noise = cache(lambda name: _noise(grid.fields[name]))
        self.stripes = cache(lambda name, a: _stripes(grid.fields[name], list(grid.axes).index(a)))
        self.smoother = cache(lambda a, width: gaussian_matrix(grid.axes[a], 0 if a == "t" else width))
        self.rows: dict[str, np.ndarray] = {}
        self.derivative, self.spare = cache(self._derivative), dict.fromkeys(grid.axes, 2)
        budget = float(points)
        for axis, x in sorted(grid.axes.items(), key=lambda pair: len(pair[1])):
            edge, share = int(trim * len(x)), budget ** (1 / (len(grid.axes) - len(self.rows)))
            count = min(len(x) - 2 * edge, max(round(share), BLOCKS))
            self.rows[axis] = np.linspace(edge, len(x) - 1 - edge, count).round().astype(int)
            budget /= count

    def _derivative(self, axis: str, order: int, spare: int) -> sparse.csr_array:
        """One polynomial, ``spare`` degrees above the highest order, gives all derivatives along an axis."""
        x, rows = self.grid.axes[axis], self.rows[axis]
        if not order:
            return sparse.eye_array(len(x), format="csr")[rows]
        highest = self.space.time_order if axis == "t" else self.space.space_order
        usual = max(min(highest + spare, (self.window or 0) - 1), highest)
        return derivative_matrix(x, order, self.window, usual if self.degree is None else self.degree)[rows]

    def matrices(self, token: Token, width: float) -> list[sparse.csr_array]:
        return [
            self.derivative(a, token.derivative.count(a), spare) @ self.smoother(a, width)
            for a, spare in self.spare.items()
        ]

    def values(self, token: Token, width: float) -> Array:
        if token.name in self.grid.fields:
            matrices = self.matrices(token, width)
            values = along(self.grid.fields[token.name], matrices)
            rounding = 1e-14 * self.largest(token.name) * prod(abs(m.data).max() for m in matrices)
            values[abs(values) < rounding] = 0  # or a constant field would obey u_t = 1e-16 u exactly
        else:
            mesh = np.meshgrid(*(x[self.rows[axis]] for axis, x in self.grid.axes.items()), indexing="ij")
            values = mesh[list(self.grid.axes).index(token.name)]
        with np.errstate(all="ignore"):
            return apply(token.function, values)

    def gain(self, token: Token, width: float) -> float:
        """The variance that independent noise of variance 1 leaves in a token."""
        return prod((matrix.data**2).sum() / matrix.shape[0] for matrix in self.matrices(token, width))

    def quiet(self, axis: str, order: int, width: float) -> bool:
        """Whether the noise is a small share of a derivative along one axis, in every field."""
        single = self.derivative(axis, order, self.spare[axis]) @ self.smoother(axis, width)
        stripe_gain = (single.data**2).sum() / single.shape[0]  # the other axes average nothing away
        for name in self.space.fields:
            token = Token(name, (axis,) * order)
            values = self.values(token, width)
            values = values[np.isfinite(values)]
            variance = self.gain(token, width) * self.noise(name) ** 2
            variance += stripe_gain * self.stripes(name, axis) ** 2
            if variance * len(values) > NOISE_SHARE**2 * (values @ values):
                return False
        return True

    def choose_width(self) -> float:
        """The least smoothing that leaves little noise in the second space derivatives.

        It stops where the Gaussian would reach well past the trimmed edge, since it is lopsided there.
        """
        margin = min(self.rows[axis][0] for axis in self.space.axes)
        widths = [width for width in WIDTHS if width * REACH <= 1.5 * margin]
        order = min(self.space.space_order, 2)
        return next((w for w in widths if all(self.quiet(a, order, w) for a in self.space.axes)), widths[-1])

    def choose_time_degree(self, width: float) -> None:
        """Nothing smooths in time, so there the polynomial gives up a degree if the noise calls for it."""
        if self.space.time_order and not self.quiet("t", self.space.time_order, width):
            self.spare["t"] = 1


def _differences(values: Array, axis: int, order: int) -> Array:
    """Differences along an axis, one row for each of a sample of the grid's lines."""
    lines = np.moveaxis(values, axis, -1)[(slice(None, None, 3),) * (values.ndim - 1)]
    return np.diff(lines, order).reshape(-1, values.shape[axis] - order)


def _stripes(values: Array, axis: int) -> float:
    """The standard deviation of noise that all lines along an axis share, or 0 unless it dominates there."""
    if values.shape[axis] < 20:
        return 0.0
    differences = np.ma.masked_invalid(_differences(values, axis, 6))
    differences = differences[:, differences.count(axis=0) >= 16]  # fewer lines could agree by chance
    if not differences.size:
        return 0.0
    shared = 1.4826 * np.ma.median(abs(differences.mean(axis=0)))  # a median ignores a standing front
    return float(shared / np.sqrt(comb(12, 6))) if 2 * shared**2 > (differences**2).mean() else 0.0


def _noise(values: Array) -> float:
    """The noise's standard deviation, from sixth differences, which nearly erase a resolved field."""
    order = min(6, max(values.shape) - 1)
    variances = []
    for axis in np.flatnonzero(np.array(values.shape) > order):
        differences = _differences(values, int(axis), order).ravel()
        differences = differences[np.isfinite(differences)]
        variances.append(differences @ differences / max(len(differences), 1))
    return float(np.sqrt(min(variances) / comb(2 * order, order)))


class Columns:
    """Inner products of terms over all runs. Terms go by their `number`, a place in `terms`."""

    def __init__(self, samplers: Sequence[Sampler], tokens: Sequence[Token], width: float) -> None:
        table = np.array([np.concatenate([s.values(t, width).ravel() for s in samplers]) for t in tokens])
        # A slice is the points that share a place on the first axis: a frame, unless the data is steady.
        shapes = [[len(s.rows[axis]) for axis in s.grid.axes] for s in samplers]
        lengths = np.concatenate([np.full(shape[0], prod(shape[1:])) for shape in shapes])
        kept = np.isfinite(table).all(axis=0)
        table, slices = table[:, kept], np.repeat(np.arange(len(lengths)), lengths)[kept]
        self.starts = np.flatnonzero(np.diff(slices, prepend=-1))
        self.points = len(slices)
        if len(self.starts) < 4 or self.points < 30:
            raise ValueError(
                "method='epde' has too few points: it drops the edges, and every point near a gap or "
                "outside a token's domain. Use the default method, which takes gaps."
            )
        self.blocks = np.unique(np.arange(BLOCKS) * len(self.starts) // BLOCKS)
        self.by_frame = "t" in samplers[0].grid.axes

        # Tokens of size 1 keep products within range whatever the units.
        sizes = abs(table).max(axis=1)
        self.size = {token: size or 1.0 for token, size in zip(tokens, sizes.tolist(), strict=True)}
        self.factor = {token: row / self.size[token] for token, row in zip(tokens, table, strict=True)}
        self.terms: list[Term] = []
        self.number = cache(self._number)
        self.column = lru_cache(maxsize=max(2**24 // self.points, 16))(self._column)
        self.products, self.cosine = cache(self._products), cache(self._cosine)

    def _number(self, term: Term) -> int:
        self.terms.append(term)
        return len(self.terms) - 1

    def _column(self, i: int) -> Array:
        return prod((self.factor[token] for token in self.terms[i]), start=np.ones(self.points))

    def _products(self, i: int, j: int) -> Array:
        """The inner product of two terms over each slice."""
        if i > j:
            return self.products(j, i)
        return np.add.reduceat(self.column(i) * self.column(j), self.starts)

    def _cosine(self, i: int, j: int) -> float:
        """The mean inner product of two terms once each frame of each has norm 1."""
        parts = np.array([self.products(i, j), self.products(i, i), self.products(j, j)])
        both, first, second = parts if self.by_frame else parts.sum(axis=1, keepdims=True)
        return float(np.mean(both / np.maximum(np.sqrt(first * second), 1e-300)))

    def grams(self, numbers: Sequence[int]) -> Array:
        """``(blocks, k, k)`` inner products of the unnormalised terms."""
        products = np.array([[self.products(i, j) for j in numbers] for i in numbers])
        return np.add.reduceat(products, self.blocks, axis=-1).T

    def unit(self, i: int) -> float:
        """What a column was divided by."""
        return prod(self.size[token] for token in self.terms[i])
