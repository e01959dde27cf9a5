"""The search for one left side's equation. Each candidate is weighed by the noise that it lets through.

A `Trial` is an equation with its rows whitened by their covariance under that equation, so its squared
residual is the chi-square distance from the data to the equation's nearest solution. In those rows, one
Gram matrix scores all other subsets of terms; the best are then confirmed by trials of their own.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.columns import Estimate, Linearisation
from rbfpde_lib.discovery.selection import Choice, Subsets, complexity, penalties
from rbfpde_lib.equations.terms import Term

RESOLVED = 1e-6  # a share of the bare left side's chi-square too small to be worth a term
SYSTEMATIC = 25  # the independent observations that a misfit beyond the noise is taken to amount to
SIMPLE = 6  # the complexity of the terms that are tried first: that of a cube, or of a fourth derivative
HOPELESS = 0.8  # a subset that leaves this share of the left side isn't worth a trial
ROUNDS = 6
DEBUG = False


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


class Descent:
    """The best equation for ``target`` among ``terms``, which are sorted by complexity."""

    def __init__(
        self, estimates: Sequence[Estimate], target: Term, terms: list[Term], required: Sequence[Term]
    ) -> None:
        self.estimates, self.target, self.terms, self.required = estimates, target, terms, required
        self.penalties = dict(zip(terms, penalties(terms), strict=True))
        self.bare = self.best = Trial(target, {}, estimates)
        self.rows = len(self.bare.residual)
        self.floor = RESOLVED * self.bare.chi_square + 1e-9
        self.noise_limit = self.rows + 3 * np.sqrt(2 * self.rows)
        self.has_signal = self.bare.chi_square > 2 * self.noise_limit
        self.tried: set[tuple[frozenset[Term], bool]] = set()

    def misfit(self, chi_square: Array | float) -> Array:
        """Twice the negative log-likelihood, as far as noise explains the residual.

        What is left beyond the noise is systematic, and counts as a few observations, not as one a row.
        """
        excess = np.maximum(chi_square - self.noise_limit, 0)
        random = self.rows * np.log((chi_square - excess + self.floor) / (self.rows + self.floor))
        return random + SYSTEMATIC * np.log1p(excess / (SYSTEMATIC + self.floor))

    def variance(self, chi_square: float) -> float:
        """The variance of a row that has the same effect on the coefficients as `misfit`."""
        excess = max(chi_square - self.noise_limit, 0)
        return max((chi_square - excess) / self.rows, 1) + (excess + self.floor) / SYSTEMATIC

    def cost(self, trial: Trial) -> float:
        if trial is self.bare:
            return np.inf
        chi_square = max(trial.chi_square, self.bare.chi_square * (trial.imbalance > 1))
        return float(self.misfit(chi_square)) + sum(self.penalties[t] for t in trial.coefficients)

    def adequate(self, chi_square: float | None = None) -> bool:
        """Whether noise accounts for a chi-square, by default the best trial's."""
        return (self.best.chi_square if chi_square is None else chi_square) < self.noise_limit + self.floor

    @cached_property
    def simple(self) -> list[Term]:
        return [t for t in self.terms if complexity(t) <= SIMPLE or t in self.required] or self.terms

    def start(self, terms: list[Term]) -> Subsets:
        """Subsets by plain least squares, for want of an equation to say how noise enters the rows."""
        plain = np.vstack([estimate.columns([*terms, self.target]) for estimate in self.estimates])
        floor = RESOLVED * plain[:, -1] @ plain[:, -1] + 1e-300
        required = map(terms.index, self.required)
        return Subsets(
            plain[:, :-1], plain[:, -1], terms, required=required, misfit=lambda r: 40 * np.log(r + floor)
        )

    def around(self, trial: Trial, terms: list[Term]) -> Subsets:
        """Subsets in the rows that ``trial`` has whitened."""
        return Subsets(
            *trial.rows(terms), terms, required=map(terms.index, self.required), misfit=self.misfit
        )

    def run(self, rng: np.random.Generator) -> None:
        """Simple terms first: under heavy noise, intricate ones can mimic them."""
        for terms in (self.simple, self.terms):
            if self.best is self.bare or not self.adequate():
                self._propose(self.start(terms), self.bare)
            if not self.adequate():
                self._propose(self.around(self.bare, terms), self.bare)
            for _ in range(ROUNDS):
                self.subsets = self.around(self.best, terms)
                if terms is self.terms and self.best.chi_square < HOPELESS * self.bare.chi_square:
                    self.subsets.evolve(rng)
                if not (self._propose(self.subsets, self.best) or self._prune()):
                    break
            else:
                self.subsets = self.around(self.best, terms)

    def _propose(self, subsets: Subsets, origin: Trial) -> bool:
        """Try the cheapest subset, and longer ones while the misfit is beyond the noise. True if one won."""
        before, cheapest = self.best, subsets.ranking(1)[0]
        size, whole = len(cheapest.indices), subsets.norms[-1] ** 2
        longer = [
            choice
            for choice in subsets.front()
            if len(choice.indices) - size in (1, 2, 4) and choice.residual < 0.9 * cheapest.residual
        ]
        if cheapest.residual < HOPELESS * whole or self.best is self.bare:
            self._try(cheapest, subsets.terms, origin)
        for choice in longer:
            if not self.adequate():
                self._try(choice, subsets.terms, origin)
        return self.best is not before

    def _prune(self) -> bool:
        """Try without the weakest term. A term's own noise can flatter it in the rows that it helped whiten."""
        before, subsets = self.best, self.subsets
        indices = sorted(map(subsets.terms.index, before.coefficients))
        fits = [
            subsets.fit(tuple(i for i in indices if i != j)) for j in indices if j not in subsets.required
        ]
        if len(indices) > 1 and fits:
            weakest = min(fits, key=lambda choice: choice.cost)
            if weakest.cost < self.cost(before) + 60:
                self._try(weakest, subsets.terms, before)
        return self.best is not before

    def _try(self, choice: Choice, terms: list[Term], origin: Trial) -> None:
        coefficients = {terms[i]: value for i, value in zip(choice.indices, choice.coefficients, strict=True)}
        # A subset that failed from a rough start gets a second chance from a better one.
        key = (frozenset(coefficients), origin is self.bare)
        if key in self.tried or key[0] == self.best.coefficients.keys():
            return
        self.tried.add(key)
        trial = Trial(self.target, coefficients, origin.estimates)
        log = [trial.chi_square]
        for _ in range(4 * (trial.chi_square > self.floor)):
            last, trial = trial, trial.improved()
            log.append(trial.chi_square)
            if trial.chi_square > 0.85 * last.chi_square - self.floor:
                break
        if DEBUG:
            from rbfpde_lib.equations.terms import term_name

            u = self.estimates[0].patch.units
            print(
                term_name(self.target),
                self.rows,
                f"null {self.bare.chi_square:.3g} pred {choice.residual:.4g}",
                [f"{x:.4g}" for x in log],
                f"imb {trial.imbalance:.2g} cost {self.cost(trial):.1f}",
                {
                    term_name(t): float(f"{c * u.of(self.target) / u.of(t):.3g}")
                    for t, c in trial.coefficients.items()
                },
            )
        if self.cost(trial) < self.cost(self.best):
            self.best = trial
