"""The weak form on one box of a grid: its columns, and how they change with the fields."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import comb, prod

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import Splines, Windows, along, blur, outer
from rbfpde_lib.discovery.spectrum import PRECISION, Pattern, wiener_gain
from rbfpde_lib.equations.terms import Term, Token, apply

Orders = tuple[int, ...]  # of a derivative, along each axis


@dataclass(frozen=True)
class Units:
    """The length of each axis and the spread of each field. All the numerics is in these units."""

    sizes: Mapping[str, float]

    def of(self, term: Term) -> float:
        return prod(
            1.0 if token.function else self.sizes[token.name] / prod(self.sizes[a] for a in token.derivative)
            for token in term
        )


class Patch:
    """A box without gaps, reduced to spline coefficients of its fields and a map of their noise.

    ``counts`` splines and the test functions ``bands``, clamped to ``orders``, serve each of the ``axes``.
    """

    def __init__(
        self,
        axes: Mapping[str, Array],
        fields: Mapping[str, Array],
        units: Units,
        counts: Sequence[int],
        bands: Sequence[range],
        orders: Sequence[int],
        patterns: Mapping[str, Pattern],
    ) -> None:
        self.axes, self.units = tuple(axes), units
        self.starts = [points[0] for points in axes.values()]
        grid = [(points - points[0]) / units.sizes[axis] for axis, points in axes.items()]
        self.steps = {axis: x[-1] / (len(x) - 1) for axis, x in zip(axes, grid, strict=True)}
        splines = list(map(Splines, grid, counts))
        # A Gauss rule needs pi / 4 nodes for each cosine mode in the integrand.
        self.windows = [
            Windows(points[-1], band, p, int(0.8 * (max(count, band.stop + p) + band.stop + p)) + 4)
            for points, count, band, p in zip(grid, counts, bands, orders, strict=True)
        ]
        self.shape = tuple(map(len, bands))
        self.splines = [
            [basis.at(windows.nodes, k) for k in range(p + 1)]
            for basis, windows, p in zip(splines, self.windows, orders, strict=True)
        ]
        self.coefficients: dict[str, Array] = {}
        self.gains: dict[str, Array] = {}  # of the Wiener filter
        self.measured: dict[str, Array] = {}  # the unfiltered fields at the nodes
        self.variances: dict[str, Array] = {}  # of the noise at the nodes, times the volume of a cell
        self.stripes: dict[str, dict[int, Array]] = {}  # the square root of the same, for each axis's stripes
        self.noise: dict[str, float] = {}
        self.correlated = [pattern.correlated for pattern in patterns.values()]
        self._reduce(grid, splines, fields, patterns)

    def _reduce(
        self,
        grid: list[Array],
        splines: list[Splines],
        fields: Mapping[str, Array],
        patterns: Mapping[str, Pattern],
    ) -> None:
        """Fit the splines, and take what they leave as the noise."""
        cells, size = [basis.cells for basis in splines], prod(map(len, grid))
        # The noise is averaged over some hundreds of points, and over a twelfth of each axis or more.
        width = max((300 / size) ** (1 / len(grid)) / 2.5, 1 / 30)
        means = [blur(x, w.nodes, width * x[-1]) for x, w in zip(grid, self.windows, strict=True)]
        excess = 1.0
        for basis, at_nodes, w, mean in zip(splines, self.splines, self.windows, means, strict=True):
            # A fit across the gaps of an irregular axis passes more noise than the count of points says.
            passed = np.sum((w.integrals[0] @ at_nodes[0] @ basis.analysis) ** 2)
            ratio = max(passed / np.sum(w.integrals[0] * w.values[0] @ mean @ basis.cells), 1)
            mean *= ratio * basis.cells
            excess *= ratio
        # The roughest splines can swing wide between the points. Their noise must not.
        swings = (w.weights @ basis[0] ** 2 for basis, w in zip(self.splines, self.windows, strict=True))
        tame = outer(np.minimum(1.2 / swing, 1) for swing in swings)
        for name, values in fields.items():
            self.coefficients[name] = along(values, (basis.analysis for basis in splines))
            rest = along(self.coefficients[name], (basis.synthesis for basis in splines))
            rest -= values
            rest *= rest
            rest += (freedom := max(1 - self.coefficients[name].size / size, 0.05)) * PRECISION**2
            self.noise[name] = float(np.sqrt(rest.mean() / freedom))
            scale = max(patterns[name].correlated / self.noise[name], 1) ** 2 / freedom
            level = scale * along(rest, (widths[None] for widths in cells)).item() / size
            self.variances[name] = 0.95 * scale * along(rest, means) + 0.05 * level
            self.gains[name] = wiener_gain(self.coefficients[name], level * excess)
            self.stripes[name] = {}
            for k, size_across in patterns[name].stripes.items():
                across = [(b.analysis, at[0]) for b, at in zip(splines, self.splines, strict=True)]
                across[k] = np.sqrt(cells[k].mean()) * np.eye(1), np.eye(1)
                modes = along(size_across, (analysis for analysis, _ in across))
                self.stripes[name][k] = along(modes, (synthesis for _, synthesis in across))
                for index in np.argwhere(modes**2 > level):
                    line = (*index[:k], slice(None), *index[k + 1 :])
                    self.gains[name][line] = wiener_gain(
                        self.coefficients[name][line], modes[line].item() ** 2
                    )
            kept = self.gains[name] + (1 - self.gains[name]) * tame
            self.measured[name] = self.values(kept * self.coefficients[name], (0,) * len(grid))

    def orders(self, token: Token) -> Orders:
        return tuple(map(token.derivative.count, self.axes))

    def values(self, coefficients: Array, orders: Orders) -> Array:
        """A derivative of a spline field at the quadrature nodes."""
        return along(coefficients, (basis[k] for basis, k in zip(self.splines, orders, strict=True)))

    def integrate(self, values: Array, orders: Orders | None = None) -> Array:
        """The integral of ``values`` against a derivative of each test function."""
        orders = orders or (0,) * len(self.axes)
        return along(values, (w.integrals[k] for w, k in zip(self.windows, orders, strict=True))).ravel()


class Estimate:
    """Denoised fields on a patch: the measured ones, less ``corrections`` at the nodes, Wiener-filtered."""

    def __init__(self, patch: Patch, corrections: Mapping[str, Array] | None = None) -> None:
        self.patch, self.coefficients = patch, dict(patch.coefficients)
        for name, values in (corrections or {}).items():
            analysis = (basis[0].T * w.weights for basis, w in zip(patch.splines, patch.windows, strict=True))
            self.coefficients[name] = self.coefficients[name] - along(values, analysis)
        self._tokens: dict[Token, Array] = {}
        self._columns: dict[Term, Array] = {}

    def __getitem__(self, token: Token) -> Array:
        if token not in self._tokens:
            patch, name = self.patch, token.name
            if token.function:
                values = self._function(token, 0.0)
            elif name in self.coefficients:
                values = patch.values(self.coefficients[name] * patch.gains[name], patch.orders(token))
            else:
                k = patch.axes.index(name)
                origin = patch.starts[k] / patch.units.sizes[name]
                values = outer(
                    w.nodes + origin if i == k else w.nodes**0 for i, w in enumerate(patch.windows)
                )
            self._tokens[token] = values
        return self._tokens[token]

    def _function(self, token: Token, step: float) -> Array:
        with np.errstate(all="ignore"):  # noise can carry a field out of the domain of log or sqrt
            values = apply(
                token.function, (self[Token(token.name)] + step) * self.patch.units.sizes[token.name]
            )
        return np.nan_to_num(values, posinf=0, neginf=0)

    def columns(self, terms: Sequence[Term]) -> Array:
        """``(rows, terms)``: the integral of each term against each test function."""
        patch, shared, partial = self.patch, None, np.ones(())
        for term in sorted(set(terms) - set(self._columns)):
            if len(term) == 1:  # by parts: every derivative moves to the test function
                orders = patch.orders(term[0])
                plain = self[term[0]._replace(derivative=())]
                self._columns[term] = (-1) ** sum(orders) * patch.integrate(plain, orders)
            elif term:
                if term[:-1] != shared:
                    shared, partial = term[:-1], prod((self[t] for t in term[1:-1]), start=self[term[0]])
                self._columns[term] = patch.integrate(partial * self[term[-1]])
            else:
                self._columns[term] = outer(w.integrals[0].sum(axis=1) for w in patch.windows).ravel()
        return np.array([self._columns[term] for term in terms]).T

    def adjoint(self, equation: Mapping[Term, float]) -> dict[str, dict[Orders, Array]]:
        """For ``sum(coefficient * term) = 0``, the weights h by field and derivative b such that a small
        change du in a field changes the row of a test function w by the integral of ``du * sum(h * D^b w)``.
        """
        patch = self.patch
        slopes: dict[tuple[str, Orders], Array] = defaultdict(lambda: np.zeros(()))
        for term, coefficient in equation.items():
            for i, token in enumerate(term):
                if token.name in self.coefficients:
                    slope = prod(
                        (self[other] for other in term[:i] + term[i + 1 :]), start=np.array(coefficient)
                    )
                    if token.function:
                        slope = slope * (self._function(token, 1e-4) - self._function(token, -1e-4)) / 2e-4
                    slopes[token.name, patch.orders(token)] = slopes[token.name, patch.orders(token)] + slope
        weights: dict[str, dict[Orders, Array]] = defaultdict(dict)
        for (name, orders), slope in slopes.items():
            for kept in (
                product(*(range(k + 1) for k in orders)) if slope.ndim else [orders]
            ):  # Leibniz's rule
                weight = slope * (-1) ** sum(orders) * prod(map(comb, orders, kept))
                for axis, k in enumerate(np.subtract(orders, kept)):
                    if k:
                        matrix = patch.windows[axis].derivatives[k]
                        weight = np.moveaxis(np.tensordot(matrix, weight, (1, axis)), 0, axis)
                weights[name][kept] = weights[name].get(kept, 0) + weight
        return weights
