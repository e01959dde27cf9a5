"""``method="epde"``: evolution and the LASSO on pointwise derivatives.

After Maslyaev, Hvatov and Kalyuzhnaya, "Data-Driven Partial Differential Equations Discovery Approach for the
Noised Multi-dimensional Data". docs/epde.md lists the departures.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.evolution import Genes, Individual, evolve
from rbfpde_lib.discovery.lasso import lasso
from rbfpde_lib.discovery.pointwise import Columns, Sampler
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import term_name, time_order

Structure = tuple[int, ...]  # numbers of terms, the left side first

SPARSITIES = (0.01, 0.03, 0.1, 0.25, 0.5)
TERM_PRICE = 0.85  # a further term must multiply the error by less than this
ERROR_FLOOR = 0.04  # below this, a further term tends to fit the windows' own bias
RELIABLE_ERROR = 1 / 3
RESAMPLES = 100


def discover_epde(
    grids: list[Grid],
    space: SearchSpace,
    *,
    seed: int,
    smoothing: float | None = None,
    window: int | None = 9,
    degree: int | None = None,
    trim: float = 0.15,
    points: int = 20_000,
    sparsity: float | Sequence[float] = SPARSITIES,
    size: int = 6,
    population: int = 20,
    epochs: int = 50,
) -> Discovery:
    """Evolve equations once for each sparsity constant, and choose among the results.

    Parameters
    ----------
    smoothing
        The standard deviation, in cells, of the Gaussian that smooths each frame. By default from the noise.
    window, degree
        Of the local polynomials. ``window=None`` takes finite differences.
    trim, points
        The share of each axis dropped at each edge, and about how many of the remaining points are used.
    sparsity
        The LASSO's constants, for terms of norm 1. One number gives its fittest equation.
    size, population, epochs
        The most terms beside the target, and the size and length of each search.
    """
    constants = sorted(np.atleast_1d(sparsity).tolist(), reverse=True)
    if not constants or not all(0 <= constant < 1 for constant in constants):
        raise ValueError("sparsity is a number from 0 to below 1, or a list of them.")
    if not 0 <= trim < 0.5 or size < 1 or points < 100:
        raise ValueError("trim must be from 0 to below 0.5, size 1 or more, and points 100 or more.")
    rng = np.random.default_rng(seed)
    samplers = [Sampler(grid, space, window, degree, trim, points // len(grids)) for grid in grids]
    width = max(sampler.choose_width() for sampler in samplers) if smoothing is None else smoothing
    for sampler in samplers:
        sampler.choose_time_degree(width)
    columns = Columns(samplers, space.tokens, width)

    equations, fronts, survival, sweeps, doubts = {}, {}, {}, {}, []
    for field in space.fields:
        fitness = Fitness(columns, space, field)
        genes = Genes(space.tokens, space.factors, size, space.allows, space.required[field])
        start = [Individual.of(target, space.required[field]) for target in space.targets(field)]
        winners = []
        for constant in constants:
            loss = partial(fitness.loss, sparsity=constant)
            ranked = list(evolve(loss, genes, rng=rng, population=population, epochs=epochs, start=start))
            winners.append(fitness.structure(ranked[0], constant))
            start = ranked[:2]

        longest = 1 + max(size, len(space.required[field]))
        by_size: dict[int, list[Structure]] = {}
        for structure in sorted(fitness.errors, key=fitness.errors.__getitem__):
            by_size.setdefault(len(structure), []).append(structure)
        front = [by_size[length][0] for length in sorted(by_size) if length <= longest]
        blocks = len(columns.blocks)
        resamples = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES).astype(float)
        fronts[field] = [_equation(columns, structure, resamples) for structure in front]
        costs = [_cost(np.array(e.error), len(e.terms)) for e in fronts[field]]
        chosen = winners[0] if len(constants) == 1 else front[np.argmin(costs)]
        equations[field] = equation = _equation(columns, chosen, resamples)
        survival[field] = _survival(columns, [s for row in by_size.values() for s in row[:4]], resamples)
        sweeps[field] = [
            {"sparsity": constant, "equation": str(_equation(columns, winner, resamples))}
            for constant, winner in zip(constants, winners, strict=True)
        ][::-1]

        shaky = [name for name in equation.terms if survival[field].setdefault(name, 0.0) < 0.5]
        if not columns.column(chosen[0]).any():
            doubts.append(f"{equation.lhs} is zero everywhere. For a steady equation, pass order=0.")
        elif equation.error is None or equation.error > RELIABLE_ERROR or not equation.terms:
            doubts.append(
                f"The best equation misses {equation.lhs} by {equation.error:.0%} on held-out data."
            )
        elif shaky:
            doubts.append(
                f"In the equation for {equation.lhs}, {', '.join(shaky)} seldom survives resampling."
            )

    diagnostics = {
        "smoothing": width,
        "points": columns.points,
        "terms tried": len(columns.terms),
        "sweep": sweeps,
    }
    return Discovery(equations, fronts, not doubts, " ".join(doubts), survival, diagnostics, "epde")


class Fitness:
    """Scores one field's individuals, and keeps the error of every structure that comes up."""

    def __init__(self, columns: Columns, space: SearchSpace, field: str) -> None:
        self.columns = columns
        self.required = [columns.number(term) for term in space.required[field]]
        targets = sorted(space.targets(field), key=time_order, reverse=True)
        self.leads = [columns.number(term) for term in targets]
        self.errors: dict[Structure, float] = {}
        self.arrange = cache(self._arrange)

    def structure(self, individual: Individual, sparsity: float) -> Structure:
        """The terms that the LASSO keeps when it fits the individual's target, normalised by frame."""
        number, cosine = self.columns.number, self.columns.cosine
        features = [*map(number, individual.terms)]
        both = [*features, number(individual.target)]
        weights = lasso([[cosine(i, j) for j in both] for i in features], sparsity)
        kept = [i for i, weight in zip(features, weights, strict=True) if weight]
        return self.arrange(frozenset([both[-1], *kept, *self.required]))

    def _arrange(self, kept: frozenset[int]) -> Structure:
        """Put the highest derivative that stands alone on the left, and drop the terms that would rival it.

        Without this, u u_tt = u u_xx would tie with the wave equation, and u u_t = 280 u_t would beat it for
        a temperature in kelvin.
        """
        lead = next((i for i in self.leads if i in kept), self.leads[-1])
        terms, (token,) = self.columns.terms, self.columns.terms[lead]
        order = max(time_order(terms[lead]), 1)
        rest = {i for i in kept if token not in terms[i] and time_order(terms[i]) < order}
        return lead, *sorted(rest.union(self.required) - {lead})

    def loss(self, individual: Individual, sparsity: float) -> float:
        """The inverse of the paper's fitness: the relative residual, here after the least-squares refit."""
        structure = self.structure(individual, sparsity)
        if structure not in self.errors:
            gram = self.columns.grams(structure).sum(axis=0)
            self.errors[structure] = float(_error(gram, _refit(gram)))
        return self.errors[structure]


def _refit(grams: Array) -> Array:
    """Least-squares weights ``(..., k)`` from Gram matrices whose first row is the left side's."""
    features = grams[..., 1:, 1:]
    steadied = features + np.eye(features.shape[-1]) * (1e-12 * features + 1e-300)
    return np.linalg.solve(steadied, grams[..., 1:, :1])[..., 0].astype(float)


def _squares(grams: Array, weights: Array) -> Array:
    fitted = (grams[..., 1:, 1:] @ weights[..., None])[..., 0]
    return np.maximum(grams[..., 0, 0] + np.vecdot(weights, fitted - 2 * grams[..., 0, 1:]), 0)


def _error(grams: Array, weights: Array) -> Array:
    return np.sqrt((_squares(grams, weights) + 1e-300) / (grams[..., 0, 0] + 1e-300))


def _cost(error: Array, terms: int) -> Array:
    return np.hypot(error, ERROR_FLOOR) / TERM_PRICE**terms


def _equation(columns: Columns, structure: Structure, resamples: Array) -> Equation:
    """The refit on all the data, its error on each block when fitted to the others, and 95% intervals."""
    grams = columns.grams(structure)
    whole = grams.sum(axis=0)
    error = np.sqrt((_squares(grams, _refit(whole - grams)).sum() + 1e-300) / (whole[0, 0] + 1e-300))
    scale = columns.unit(structure[0]) / np.array([columns.unit(i) for i in structure[1:]])
    weights = scale * _refit(whole)
    spread = 2.4 * scale * _refit(np.tensordot(resamples, grams, 1)).std(axis=0)  # Student's t for 8 blocks
    target, *terms = (columns.terms[i] for i in structure)
    rows = sorted(zip(terms, weights, spread, strict=True), key=lambda row: (len(row[0]), row[0]))
    return Equation(
        target,
        {term: weight for term, weight, _ in rows},
        intervals={term: (weight - half, weight + half) for term, weight, half in rows},
        error=float(error),
    )


def _survival(columns: Columns, rivals: list[Structure], resamples: Array) -> dict[str, float]:
    """How often each term is in the choice among ``rivals`` when the blocks are drawn with replacement."""
    costs = []
    for structure in rivals:
        grams = np.tensordot(resamples, columns.grams(structure), 1)
        costs.append(_cost(_error(grams, _refit(grams)), len(structure)))
    votes = Counter(i for best in np.argmin(costs, axis=0) for i in rivals[best][1:])
    return {term_name(columns.terms[i]): count / len(resamples) for i, count in votes.most_common()}
