"""One equation put to the test, in rows whitened by the covariance that noise has under that equation.

The squared residual is then the chi-square distance from the data to the equation's nearest solution.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from math import prod

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.bases import along
from rbfpde_lib.discovery.columns import Estimate, Orders
from rbfpde_lib.equations.terms import Term, Token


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
        for name in self.weights:
            for axis in self.patch.stripes[name]:
                response = self._stripe_response(name, axis)
                covariance += response * self.patch.windows[axis].weights @ response.T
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

        changes = {}
        for name, weights in self.weights.items():
            pull = np.sum([weight * spread(orders) for orders, weight in weights.items()], axis=0)
            changes[name] = patch.variances[name] * pull
            for axis, size in patch.stripes[name].items():
                across = (
                    np.eye(len(w.nodes)) if k == axis else w.weights[None]
                    for k, w in enumerate(patch.windows)
                )
                changes[name] += size * along(size * pull, across)
        return Estimate(patch, changes)

    def _stripe_response(self, name: str, axis: int) -> Array:
        """``(rows, nodes)``: how the rows change with an offset at one position on ``axis``."""
        windows, response = self.patch.windows, np.zeros(())
        size = np.broadcast_to(self.patch.stripes[name][axis], self.patch.measured[name].shape)
        for orders, weight in self.weights[name].items():
            matrices = [w.integrals[k] for w, k in zip(windows, orders, strict=True)]
            matrices[axis] = np.eye(len(windows[axis].nodes))
            others = np.moveaxis(along(weight * size, matrices), axis, -1)
            response = response + np.moveaxis(
                others[..., None, :] * windows[axis].values[orders[axis]], -2, axis
            )
        return np.reshape(response, (-1, len(windows[axis].nodes)))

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
        for windows in reversed(patch.windows):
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
        square = half.reshape(rows, rows)
        return square + square.T


class Trial:
    """``target = sum(coefficients * terms)``, linearised around ``estimates`` and refitted there."""

    def __init__(self, target: Term, coefficients: dict[Term, float], estimates: Sequence[Estimate]) -> None:
        equation = {target: 1.0} | {term: -value for term, value in coefficients.items()}
        self.target, self.estimates = target, estimates
        self.parts = [Linearisation(estimate, equation) for estimate in estimates]
        columns, side = self.rows(list(coefficients))
        norms = np.linalg.norm(columns, axis=0) + 1e-300
        solution = np.linalg.lstsq(columns / norms, side)[0] / norms
        self.coefficients = dict(zip(coefficients, solution, strict=True))
        self.residual = side - columns @ solution
        self.chi_square = float(self.residual @ self.residual)

    def rows(self, terms: Sequence[Term]) -> tuple[Array, Array]:
        """The whitened columns of ``terms``, and of the left side."""
        both = np.vstack([part.whiten([*terms, self.target]) for part in self.parts])
        return both[:, :-1], both[:, -1]

    @cached_property
    def imbalance(self) -> float:
        """The share of the left side that is left over beyond the noise, with all rows weighted alike.

        An equation that is very sensitive to ripples has a solution near any field, and so a small
        chi-square, but it doesn't balance.
        """
        shares = zip(self.parts, self._split(self.residual), strict=True)
        left = sum(
            np.sum((p.factor @ share) ** 2) - 3 * np.vdot(p.factor.T, p.factor.T) for p, share in shares
        )
        whole = sum(np.sum(estimate.columns([self.target]) ** 2) for estimate in self.estimates)
        return float(max(left, 0) / (whole + 1e-300))

    @cached_property
    def multiplied(self) -> bool:
        """Whether nearly all of the right side has the left side as a factor, as a steady one's may."""
        free = {term: value for term, value in self.coefficients.items() if self.target[0] not in term}
        if len(free) == len(self.coefficients):
            return False
        plain = np.vstack([estimate.columns([*free, self.target]) for estimate in self.estimates])
        return bool(np.linalg.norm(plain[:, :-1] @ list(free.values())) < 0.3 * np.linalg.norm(plain[:, -1]))

    def _split(self, rows: Array) -> list[Array]:
        return np.split(rows, np.cumsum([len(part.factor) for part in self.parts])[:-1])

    def improved(self) -> "Trial":
        """The next trial, around fields moved towards a solution, though no further than noise accounts for.

        Such fields keep little of the noise, so their columns don't bias the fit.
        """
        trust = min(1, 1.5 * len(self.residual) / (self.chi_square + 1e-300))
        estimates = self.estimates
        if trust > 0.2 and max(max(e.patch.noise.values()) for e in estimates) > 1e-3:
            shares = self._split(trust * self.residual)
            estimates = [part.corrected(share) for part, share in zip(self.parts, shares, strict=True)]
        return Trial(self.target, self.coefficients, estimates)
