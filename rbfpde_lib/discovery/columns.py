"""The weak form on one box of a grid: its columns, and how noise in the fields reaches an equation's rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import Splines, Windows, along, blur, outer
from rbfpde_lib.discovery.spectrum import PRECISION, wiener_gain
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
    ``floors`` holds the least noise level of each field.
    """

    def __init__(
        self,
        axes: Mapping[str, Array],
        fields: Mapping[str, Array],
        units: Units,
        counts: Sequence[int],
        bands: Sequence[range],
        orders: Sequence[int],
        floors: Mapping[str, float],
    ) -> None:
        self.axes, self.units = tuple(axes), units
        self.starts = [points[0] for points in axes.values()]
        grid = [(points - points[0]) / units.sizes[axis] for axis, points in axes.items()]
        self.steps = {axis: x[-1] / (len(x) - 1) for axis, x in zip(axes, grid, strict=True)}
        splines = list(map(Splines, grid, counts))
        self.windows = [
            Windows(0, points[-1], band, p, int(0.8 * (max(count, band.stop + p) + band.stop + p)) + 4)
            for points, count, band, p in zip(grid, counts, bands, orders, strict=True)
        ]
        self.shape = tuple(map(len, bands))
        self.splines = [
            [basis.at(windows.nodes, k) for k in range(p + 1)]
            for basis, windows, p in zip(splines, self.windows, orders, strict=True)
        ]
        self.coefficients, self.gains, self.variances, self.noise = {}, {}, {}, {}
        cells = outer(basis.cells for basis in splines)
        # The noise is averaged over some hundreds of points, but an axis is cut in 12 at most.
        width = max((300 / cells.size) ** (1 / cells.ndim) / 2.5, 1 / 30)
        means = [blur(x, w.nodes, width * x[-1]) for x, w in zip(grid, self.windows, strict=True)]
        excess = 1.0
        for basis, at_nodes, w, mean in zip(splines, self.splines, self.windows, means, strict=True):
            # A fit across the gaps of an irregular axis passes more noise than the count of points says.
            passed = np.sum((w.integrals[0] @ at_nodes[0] @ basis.analysis) ** 2)
            ratio = max(passed / np.sum(w.integrals[0] * w.values[0] @ mean @ basis.cells), 1)
            mean *= ratio
            excess *= ratio
        # The roughest splines can swing wide between the points. Their noise must not.
        swings = (w.weights @ basis[0] ** 2 for basis, w in zip(self.splines, self.windows, strict=True))
        tame = outer(np.minimum(1.2 / swing, 1) for swing in swings)
        self.measured = {}
        for name, values in fields.items():
            self.coefficients[name] = along(values, (basis.analysis for basis in splines))
            rest = (values - along(self.coefficients[name], (basis.synthesis for basis in splines))) ** 2
            rest = rest / max(1 - prod(counts) / cells.size, 0.05) + PRECISION**2
            self.noise[name] = float(np.sqrt(rest.mean()))
            rest *= max(floors[name] / self.noise[name], 1) ** 2
            level = float(np.mean(rest * cells))
            self.variances[name] = 0.95 * along(rest * cells, means) + 0.05 * level
            self.gains[name] = wiener_gain(self.coefficients[name], level * excess)
            kept = self.gains[name] + (1 - self.gains[name]) * tame
            self.measured[name] = self.values(kept * self.coefficients[name], (0,) * len(axes))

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


class Linearisation:
    """An equation's rows to first order around an estimate, with the covariance that the noise gives them."""

    def __init__(self, estimate: Estimate, equation: Mapping[Term, float]) -> None:
        self.estimate, self.patch = estimate, estimate.patch
        self.weights = estimate.adjoint(equation)
        # What the denoising took out of the rows is put back, so it biases nothing to first order.
        self.offset = sum(
            self.patch.integrate(weight * (self.patch.measured[name] - estimate[Token(name)]), orders)
            for name, weights in self.weights.items()
            for orders, weight in weights.items()
        )
        covariance = self._covariance()
        covariance[np.diag_indices_from(covariance)] *= 1 + 1e-11
        self.factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)

    def whiten(self, terms: Sequence[Term]) -> Array:
        """The columns of ``terms``, the target last, in rows of independent noise with unit variance."""
        columns = self.estimate.columns(terms)
        columns[:, -1] += self.offset
        return solve_triangular(self.factor, columns, lower=True, check_finite=False)

    def corrected(self, residual: Array) -> Estimate:
        """The estimate after the least change to the measured fields that removes a whitened residual."""
        patch = self.patch
        multipliers = solve_triangular(self.factor, residual, lower=True, trans="T", check_finite=False)

        def spread(orders: Orders) -> Array:
            matrices = (w.values[k].T for w, k in zip(patch.windows, orders, strict=True))
            return along(multipliers.reshape(patch.shape), matrices)

        changes = {
            name: patch.variances[name] * sum(weight * spread(orders) for orders, weight in weights.items())
            for name, weights in self.weights.items()
        }
        return Estimate(patch, changes)

    def _covariance(self) -> Array:
        """Products of test functions are separable too, so the integrals go axis by axis, the last first."""
        patch = self.patch
        parts: dict[tuple, Array] = {}
        for name, weights in self.weights.items():
            for a, b in combinations_with_replacement(sorted(weights), 2):
                key = tuple(zip(a, b, strict=True))
                parts[key] = parts.get(key, 0) + patch.variances[name] * (
                    weights[a] * weights[b] / (1 + (a == b))
                )
        for axis, windows in reversed(list(enumerate(patch.windows))):
            merged: dict[tuple, list] = defaultdict(list)
            for key, part in parts.items():
                merged[key[:-1]].append((key[-1], part))
            parts = {}
            for key, group in merged.items():
                pairs = np.concatenate([windows.pairs(*orders) for orders, _ in group])
                stacked = np.concatenate([part for _, part in group], axis=-1)
                total = pairs.T @ stacked.reshape(-1, len(pairs)).T
                parts[key] = total.reshape(-1, *stacked.shape[:-1])
        rows, d = prod(patch.shape), len(patch.shape)
        half = (
            parts[()].reshape(np.repeat(patch.shape, 2)).transpose(*range(0, 2 * d, 2), *range(1, 2 * d, 2))
        )
        half = half.reshape(rows, rows)
        return half + half.T
