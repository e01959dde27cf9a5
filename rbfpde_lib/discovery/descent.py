"""The search for one left side's equation.

In the whitened rows of one `Trial`, a Gram matrix scores all other subsets of terms. The best of them get
trials of their own, until none is cheaper.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from math import prod

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.columns import Estimate
from rbfpde_lib.discovery.selection import Choice, Misfit, Subsets, complexity, penalties
from rbfpde_lib.discovery.trial import Trial
from rbfpde_lib.equations.terms import Term

RESOLVED = 1e-6  # a share of the bare left side's chi-square too small to be worth a term
TRUNCATION = 3e-4  # the share that a simulation's own discretisation error may have
FAINT = 3e-3  # the share below which a term may be no more than a fault in the data
SIMPLE = 6  # the complexity of the terms that are tried first: that of a cube, or of a fourth derivative
HOPELESS = 0.8  # a subset that leaves this share of the left side isn't worth a trial
# How many independent observations a misfit beyond the noise amounts to: in the verdict, the first guess,
# and while exploring.
SYSTEMATIC, CAUTIOUS, BOLD = 25, 40, 150
ROUNDS = 6


class Descent:
    """The best equation for ``target`` among ``terms``, once `run` has been called.

    ``best`` is its trial, and ``subsets`` holds its rivals, scored in its rows. ``bare`` is the trial of
    ``target = 0``, and ``closest`` the one nearest to the data, however many terms it takes.
    """

    def __init__(
        self, estimates: Sequence[Estimate], target: Term, terms: list[Term], required: Sequence[Term]
    ) -> None:
        self.estimates, self.target, self.terms, self.required = estimates, target, terms, required
        # Simple terms first: under heavy noise, intricate ones can mimic them.
        self.stages = (
            [term for term in terms if complexity(term) <= SIMPLE or term in required] or terms,
            terms,
        )
        self.penalties = dict(zip(terms, penalties(terms), strict=True))
        self.bare = self.best = self.closest = Trial(target, {}, estimates)
        self.rows = len(self.bare.residual)
        self.floor = RESOLVED * self.bare.chi_square + 1e-9
        self.noise_limit = self.rows + 3 * np.sqrt(2 * self.rows)
        self.has_signal = self.bare.chi_square > 2 * self.noise_limit
        self.tried: set[tuple[frozenset[Term], bool]] = set()
        self.dropped: list[Term] = []
        self.explored: set[tuple[float, int]] = set()

    def misfit(self, chi_square: Array | float) -> Array:
        """Twice the negative log-likelihood, as far as noise explains the residual.

        What is left beyond the noise is systematic, and counts as a few observations, not as one a row.
        """
        excess = np.maximum(chi_square - self.noise_limit, 0)
        random = (chi_square - excess - self.rows) / (1 + self.floor / self.rows)
        return random + SYSTEMATIC * np.log1p(excess / (SYSTEMATIC + self.floor))

    def variance(self, chi_square: float) -> float:
        """The variance of a row that has the same effect on the coefficients as `misfit`."""
        excess = max(chi_square - self.noise_limit, 0)
        return max((chi_square - excess) / self.rows, 1) + (excess + self.floor) / SYSTEMATIC

    def cost(self, trial: Trial, *, bold: bool = False) -> float:
        """Misfit plus penalties. No trial gets credit for a small chi-square that its imbalance belies."""
        if trial is self.bare:
            return np.inf
        doubt = trial.imbalance > 1 if bold or self.adequate(trial.chi_square) else 5 * trial.imbalance**2
        chi_square = max(trial.chi_square, self.bare.chi_square * (trial.multiplied or min(doubt, 1)))
        return float((self._bold if bold else self.misfit)(chi_square)) + self._penalty(trial)

    def adequate(self, chi_square: float | None = None) -> bool:
        """Whether noise accounts for a chi-square, by default the best trial's."""
        return (self.best.chi_square if chi_square is None else chi_square) < self.noise_limit + self.floor

    def promising(self) -> bool:
        """Whether the simple terms, or else all, together explain a fair share of the left side's signal."""
        limit = self.rows + HOPELESS * (self.bare.chi_square - self.rows)
        searches = (self._subsets(*self.bare.rows(terms), terms, self._bold) for terms in self.stages)
        return not self.has_signal or any(search.front()[-1].residual < limit for search in searches)

    def run(self, rng: np.random.Generator) -> None:
        for terms in self.stages:
            if not self._settled():
                self._explore(terms)
            for _ in range(ROUNDS):
                before = self.best
                self.subsets = self._subsets(*before.rows(terms), terms, self.misfit)
                if terms is self.terms and before.chi_square < HOPELESS * self.bare.chi_square:
                    self.subsets.evolve(rng)
                self._try(self.subsets.ranking(1)[0], self.subsets, before)
                if self.best is before:
                    self._prune()
                if self.best is before:
                    break
            else:
                self.subsets = self._subsets(*self.best.rows(terms), terms, self.misfit)
        self._drop_truncation()
        self._drop_faint()

    def _settled(self) -> bool:
        return self.best is not self.bare and self.adequate()

    def _subsets(self, columns: Array, side: Array, terms: list[Term], misfit: Misfit) -> Subsets:
        return Subsets(columns, side, terms, required=map(terms.index, self.required), misfit=misfit)

    def _explore(self, terms: list[Term]) -> None:
        """Close in on the noise with terms to spare, since some only help in company.

        The start is plain least squares, for want of an equation to say how noise enters the rows.
        """
        plain = np.vstack([estimate.columns([*terms, self.target]) for estimate in self.estimates])
        floor = RESOLVED * plain[:, -1] @ plain[:, -1] + 1e-300
        start = self._subsets(plain[:, :-1], plain[:, -1], terms, lambda r: CAUTIOUS * np.log(r + floor))
        cheapest = start.ranking(1)[0]
        longer = [c for c in start.front() if len(c.indices) - len(cheapest.indices) in (1, 2, 4)]
        for choice in [cheapest, *(c for c in longer if c.residual < 0.9 * cheapest.residual)]:
            if not self._settled():
                self._try(choice, start, self.bare)
        for origin in chain((self.closest for _ in range(ROUNDS // 2)), [self.bare]):
            key = (origin.chi_square, len(terms))
            if not self._settled() and key not in self.explored:
                self.explored.add(key)
                subsets = self._subsets(*origin.rows(terms), terms, self._bold)
                self._try(subsets.ranking(1)[0], subsets, origin)

    def _bold(self, chi_square: Array | float) -> Array:
        return BOLD * np.log(np.maximum(chi_square, self.rows) + self.floor)

    def _prune(self) -> None:
        """Try without the weakest term, which its own noise may flatter in rows that it helped to whiten."""
        subsets = self.subsets
        indices = sorted(map(subsets.terms.index, self.best.coefficients))
        rests = [tuple(i for i in indices if i != j) for j in indices if j not in subsets.required]
        if len(indices) > 1 and rests:
            weakest = min(map(subsets.fit, rests), key=lambda choice: choice.cost)
            if weakest.cost < self.cost(self.best) + 60:
                self._try(weakest, subsets, self.best)

    def _drop_truncation(self) -> None:
        """Drop faint terms that have the form and size of a finite-difference error in another term."""
        found, steps = self.best.coefficients, self.estimates[0].patch.steps

        def mends(term: Term, other: Term) -> bool:
            own, others = (Counter(a for token in t for a in token.derivative) for t in (term, other))
            extra = own - others
            return (
                sorted(token.name for token in term) == sorted(token.name for token in other)
                and 0 < others.total() == own.total() - 2 == own.total() - extra.total()
                and abs(found[term]) < 0.6 * abs(found[other]) * prod(steps[a] for a in extra.elements())
            )

        self._drop(
            [t for t in found if any(mends(t, other) for other in found)], TRUNCATION * self.bare.chi_square
        )

    def _drop_faint(self) -> None:
        """Drop terms that are tiny and remove little more misfit than stays: they fit a fault in the data."""
        while not self.adequate() and len(found := [*map(self.terms.index, self.best.coefficients)]) > 1:
            limit = min(FAINT * self.bare.chi_square, 10 * (self.best.chi_square - self.noise_limit))
            without = {j: self.subsets.fit(tuple(i for i in found if i != j)).residual for j in found}
            weakest = min(found, key=lambda j: (j in self.subsets.required, without[j]))
            if without[weakest] - self.best.chi_square > limit or not self._drop(
                [self.terms[weakest]], limit
            ):
                return

    def _drop(self, terms: list[Term], limit: float) -> bool:
        """Go without those of ``terms`` that aren't required, if chi-square rises by less than ``limit``."""
        if not (terms := [term for term in terms if term not in self.required]):
            return False
        kept = {term: value for term, value in self.best.coefficients.items() if term not in terms}
        trial = Trial(self.target, kept, self.best.estimates).improved()
        if harmless := trial.chi_square - self.best.chi_square < limit:
            self.best, self.dropped = trial, self.dropped + terms
            self.subsets = self._subsets(*trial.rows(self.terms), self.terms, self.misfit)
        return harmless

    def _try(self, choice: Choice, subsets: Subsets, origin: Trial) -> None:
        """Give a subset, scored in the rows of ``origin``, a trial of its own, and keep it if it wins."""
        coefficients = choice.named(subsets.terms)
        # A subset that failed from a rough start gets a second chance from a better one.
        key = (frozenset(coefficients), origin is self.bare)
        known = key in self.tried or key[0] in (self.best.coefficients.keys(), origin.coefficients.keys())
        hopeless = choice.residual > HOPELESS * subsets.norms[-1] ** 2 and self.best is not self.bare
        if known or hopeless:
            return
        self.tried.add(key)
        trial = Trial(self.target, coefficients, origin.estimates)
        for _ in range(4 if trial.chi_square > self.floor else 0):
            last, trial = trial, trial.improved()
            if trial.chi_square > 0.85 * last.chi_square - self.floor:
                break
        cost = self.cost(trial)
        if origin is self.best and self._settled() and self._penalty(trial) < self._penalty(origin):
            # Two equations see different parts of the noise, so the simpler is also heard in shared rows.
            cost = min(cost, choice.cost)
        if cost < self.cost(self.best):
            self.best = trial
        self.closest = min(self.closest, trial, key=lambda t: self.cost(t, bold=True))

    def _penalty(self, trial: Trial) -> float:
        return sum(self.penalties[term] for term in trial.coefficients)
