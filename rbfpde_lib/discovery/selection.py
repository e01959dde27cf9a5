"""From columns to the best subsets of them. Every score comes from one Gram matrix, whatever the rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.evolution import Genes, Individual, evolve
from rbfpde_lib.equations.terms import Term

BEAM = 12
RIDGE = 1e-13  # on unit columns: keeps exactly dependent ones solvable
Subset = tuple[int, ...]
Misfit = Callable[[Array], Array]


class Choice(NamedTuple):
    """Some columns, their least-squares coefficients, the squared norm left over, and the penalised cost."""

    indices: Subset
    coefficients: Array
    residual: float
    cost: float

    def named(self, terms: Sequence[Term]) -> dict[Term, float]:
        return {terms[k]: float(c) for k, c in zip(self.indices, self.coefficients, strict=True)}


@lru_cache(maxsize=1 << 14)
def complexity(term: Term) -> int:
    """The symbols that it takes to write a term: two for a factor, one for a derivative or a function."""
    return max(2, sum(2 + len(token.derivative) + bool(token.function) for token in term))


def penalties(terms: Sequence[Term]) -> Array:
    """The chi-square that each term must gain: more, the more terms there are that are no more complex."""
    sizes = np.array([complexity(term) for term in terms])
    rough = np.array([_roughness(term) for term in terms])
    return 8 + 3 * np.log(np.searchsorted(np.sort(sizes), sizes, side="right")) + 3 * rough


@lru_cache(maxsize=1 << 14)
def _roughness(term: Term) -> int:
    """A product of derivatives rectifies noise, so its chance scores have a long tail."""
    orders = [len(token.derivative) for token in term if token.derivative]
    return sum(orders) - 2 if len(orders) > 1 else 0


class Subsets:
    """The search for subsets of ``columns`` (rows, terms) that explain ``target`` (rows,).

    A subset costs ``misfit(residual)`` plus the `penalties` of its terms. The default misfit,
    ``rows * log(residual)``, suits whitened rows of unknown variance. ``required`` holds indices.
    """

    def __init__(
        self,
        columns: Array,
        target: Array,
        terms: Sequence[Term],
        *,
        required: Iterable[int] = (),
        start: Iterable[int] = (),
        size: int = 10,
        misfit: Misfit | None = None,
    ) -> None:
        both = np.column_stack([columns, target])
        norms = np.linalg.norm(both, axis=0)
        self.norms = np.where(norms > 0, norms, 1.0)
        self.unit = both / self.norms
        self.gram = self.unit.T @ self.unit
        self.terms, self.required = list(terms), tuple(sorted(required))
        self.size = max(min(size, len(terms), len(target) // 4), len(self.required), 1)
        self.misfit = misfit or (lambda residual: len(target) * np.log(residual))
        self.penalties = penalties(terms)
        self.costs: dict[int, dict[Subset, float]] = {k: {} for k in range(self.size + 1)}
        self._grown: dict[int, list[Subset]] = {}
        self._record([self.required])
        if len(self.required) < len(known := sorted({*start, *self.required})) <= self.size:
            self._record([tuple(known)])  # terms that cancel each other are missed one by one
        growing = range(len(self.required), self.size)
        for _ in range(2):
            for k in growing:
                self._grow(k)
            for k in reversed(growing):
                self._shrink(k + 1)

    def front(self) -> list[Choice]:
        """The best subset of each size from one term up, the shortest first."""
        return [self.fit(self._leaders(k)[0]) for k in self.costs if k and self.costs[k]]

    def ranking(self, count: int) -> list[Choice]:
        """The ``count`` cheapest subsets of any size, the cheapest first."""
        costs = {subset: self.costs[k][subset] for k in self.costs if k for subset in self._leaders(k)}
        return [self.fit(subset) for subset in sorted(costs, key=costs.__getitem__)[:count]]

    def fit(self, subset: Subset) -> Choice:
        solution = np.linalg.lstsq(self.unit[:, subset], self.unit[:, -1])[0]
        residual = self._absolute(np.sum((self.unit[:, -1] - self.unit[:, subset] @ solution) ** 2))
        cost = self.misfit(residual) + self.penalties[list(subset)].sum()
        return Choice(
            subset, solution * self.norms[-1] / self.norms[list(subset)], float(residual), float(cost)
        )

    def spread(self, subset: Subset) -> Array:
        """The standard error of each coefficient, if the rows have independent noise of unit variance."""
        return (
            np.sqrt(np.linalg.inv(_block(self.gram, np.array([subset])))[0].diagonal())
            / self.norms[list(subset)]
        )

    def distance(self, first: Choice, second: Choice) -> float:
        """The squared norm of the difference between two fits."""
        fits = [
            self.unit[:, c.indices] @ (c.coefficients * self.norms[list(c.indices)]) for c in (first, second)
        ]
        return float(np.sum((fits[0] - fits[1]) ** 2))

    def evolve(self, rng: np.random.Generator, *, population: int = 24, epochs: int = 8) -> None:
        """Breed from the best subsets so far, which reaches those that differ from them in several terms."""
        index = {term: i for i, term in enumerate(self.terms)}
        genes = Genes(
            sorted({token for term in self.terms for token in term}),
            factors=max(map(len, self.terms)),
            size=self.size,
            allows=index.__contains__,
            required=[self.terms[i] for i in self.required],
            targets=[_TARGET],
        )

        def loss(individual: Individual) -> float:
            self._record([subset := tuple(sorted(index[term] for term in individual.terms))])
            return self.costs[len(subset)][subset]

        start = [
            Individual.of(_TARGET, (self.terms[i] for i in subset))
            for k in self.costs
            for subset in self._leaders(k)[:2]
        ]
        evolve(loss, genes, rng=rng, population=population, epochs=epochs, start=start)

    def survival(self, groups: np.ndarray, rng: np.random.Generator, *, resamples: int = 40) -> Array:
        """For each term, the share of bootstrap resamples of the row ``groups`` whose best subset has it."""
        leaders = [np.array(self._leaders(k), dtype=int) for k in self.costs if self.costs[k]]
        pool = np.unique(np.concatenate([[len(self.terms)], *(subsets.ravel() for subsets in leaders)]))
        blocks = [self.unit[groups == label][:, pool] for label in np.unique(groups)]
        counts = rng.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)), resamples)
        grams: Array = np.tensordot(counts.astype(float), [block.T @ block for block in blocks], 1)
        costs = [self._cost(_residuals(grams, np.searchsorted(pool, s)), s) for s in leaders]
        listed = [subset for subsets in leaders for subset in subsets]
        winners = np.concatenate([listed[i] for i in np.concatenate(costs, axis=1).argmin(axis=1)])
        return np.bincount(winners, minlength=len(self.terms)) / resamples

    def held_out(self, subset: Subset, folds: np.ndarray) -> float:
        """The squared residual when each fold of the rows is predicted from a fit to the others."""
        both, labels = self.unit[:, [*subset, -1]], np.unique(folds, return_inverse=True)[1]
        grams = (both.T * (labels != np.arange(labels.max() + 1)[:, None, None])) @ both
        solutions = np.linalg.solve(grams[:, :-1, :-1] + RIDGE * np.eye(len(subset)), grams[:, :-1, -1:])
        misses = both[:, -1] - np.vecdot(both[:, :-1], solutions[labels, :, 0])
        return float(self._absolute(misses @ misses))

    def _leaders(self, k: int) -> list[Subset]:
        return sorted(self.costs[k], key=self.costs[k].__getitem__)[:BEAM]

    def _absolute(self, residual: Array | float) -> Array:
        return np.maximum(residual, RIDGE) * self.norms[-1] ** 2

    def _cost(self, residuals: Array, subsets: np.ndarray) -> Array:
        return self.misfit(self._absolute(residuals)) + self.penalties[subsets].sum(axis=-1)

    def _record(self, subsets: Sequence[Subset]) -> None:
        """Score those of some subsets of one size that are new."""
        if new := [subset for subset in dict.fromkeys(subsets) if subset not in self.costs[len(subset)]]:
            indices = np.array(new, dtype=int)
            costs = self._cost(_residuals(self.gram, indices), indices)
            self.costs[len(new[0])].update(zip(new, costs.tolist(), strict=True))

    def _grow(self, k: int) -> None:
        """Try every further column on each of the best subsets of size k, unless that has been done."""
        if (leaders := self._leaders(k)) == self._grown.get(k, []):
            return
        self._grown[k], subsets = leaders, np.array(leaders, dtype=int)
        rows = self.gram[subsets]
        projected = np.linalg.inv(_block(self.gram, subsets)) @ rows
        novelty = self.gram.diagonal() - np.einsum("bkn,bkn->bn", rows, projected)
        overlap = self.gram[-1] - np.einsum("bk,bkn->bn", rows[..., -1], projected)
        novelty[np.arange(len(subsets))[:, None], subsets] = 0
        usable = novelty[:, :-1] > 100 * RIDGE
        left = novelty[:, -1:] - overlap[:, :-1] ** 2 / np.where(usable, novelty[:, :-1], np.inf)
        costs = np.where(usable, self._cost(left, subsets[:, None]) + self.penalties, np.inf)
        best = np.argsort(costs, axis=None)[: min(3 * BEAM, usable.sum())]
        parents, added = np.unravel_index(best, costs.shape)
        self._record([*map(tuple, np.sort(np.column_stack([subsets[parents], added]), axis=1).tolist())])

    def _shrink(self, k: int) -> None:
        """Try the best subsets of size k without each of their columns."""
        best = self._leaders(k)[: BEAM // 3]
        self._record([s[:i] + s[i + 1 :] for s in best for i in range(k) if s[i] not in self.required])


_TARGET: Term = (None,)  # type: ignore[assignment]  # stands for the target column, and equals no term


def _block(gram: Array, subsets: np.ndarray) -> Array:
    return gram[..., subsets[:, :, None], subsets[:, None, :]] + RIDGE * np.eye(subsets.shape[1])


def _residuals(gram: Array, subsets: np.ndarray) -> Array:
    """What each subset leaves of the last column's squared norm, for one Gram matrix or a stack."""
    overlap = gram[..., subsets, -1]
    solution = np.linalg.solve(_block(gram, subsets), overlap[..., None])[..., 0]
    return gram[..., -1, -1, None] - np.sum(overlap * solution, axis=-1)
