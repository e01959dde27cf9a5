"""One Gauss-Newton step on a linearisation, in which the terms may change as well as their coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.refinement import Law, Linearisation
from rbfpde_lib.discovery.selection import Subsets
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Term, term_name

# A term must explain this share of the sum of squares, over the number of groups that vouch for it.
LEAST_EFFECT = 0.05  # smaller ones only mend the solver's own error,
DECISIVE = 0.7  # unless they bring the held-out residual down to this share


@dataclass(frozen=True)
class Revision:
    """The new law; the covariance of its coefficients, in their order; and the evidence for its terms."""

    law: Law
    covariance: Array
    front: dict[str, list[Equation]]
    survival: dict[str, dict[str, float]]


def revise(
    found: Linearisation,
    required: Mapping[str, Sequence[Term]],
    rng: np.random.Generator,
    *,
    grow: bool = True,
) -> Revision:
    """Choose each field's terms by held-out stretches, the other fields' being free to adjust; then refit.

    Without ``grow``, the terms are just the required ones.
    """
    columns, target, groups = found.regression
    columns = np.nan_to_num(columns, posinf=0, neginf=0)
    library, law = found.library, found.law
    ends = np.cumsum([0, *map(len, library.values())])
    active, maps = np.flatnonzero(law.vector(library)[: ends[-1]]), np.arange(ends[-1], columns.shape[1])
    if law.gain:  # the prior on the map enters as rows of its own
        rest = _without(np.column_stack([columns[:, maps], target]), columns[:, active])
        spread = np.sqrt(np.mean(_without(rest[:, -1], rest[:, :-1]) ** 2))
        prior = np.zeros((len(maps), columns.shape[1]))
        prior[:, maps] = np.diag(
            spread * np.sqrt(law.gain.precision(rest[:, :-1] / spread, rest[:, -1] / spread, groups))
        )
        columns, target = np.vstack([columns, prior]), np.r_[target, np.zeros(len(maps))]
        groups = np.r_[groups, np.zeros(len(maps), dtype=int)]
    front, survival, errors = {}, {}, {}
    for (name, terms), first, last in zip(library.items(), ends, ends[1:], strict=False):
        others = active[(active < first) | (active >= last)]
        own = _without(np.column_stack([columns[:, first:last], target]), columns[:, np.r_[others, maps]])
        needed, current = map(list(terms).index, required[name]), np.setdiff1d(active, others) - first
        search = Subsets(own[:, :-1], own[:, -1], terms, required=needed, start=current.tolist())
        search.evolve(rng)
        choices = search.front()
        held = np.array([_held_out(own[:, [*choice.indices, -1]], groups) for choice in choices])
        total = float(np.sum(own[:, -1] ** 2))
        front[name] = [
            Equation(
                law.equations[name].target, choice.named(terms), error=float(np.sqrt(loss.sum() / total))
            )
            for choice, loss in zip(choices, held, strict=True)
        ]
        prices = np.array([search.penalties[list(choice.indices)].sum() for choice in choices])
        best = _simplest(held, prices * held.sum(axis=1).min() / len(target), total) if grow else 0
        draws = (rng.integers(held.shape[1], size=held.shape[1]) for _ in range(40))
        again = [
            choices[_simplest(held[:, d], prices * held.sum(axis=1).min() / len(target), total)]
            for d in draws
        ]
        shares = np.bincount(np.concatenate([choice.indices for choice in again])) / len(again)
        survival[name] = {term_name(terms[k]): float(shares[k]) for k in map(int, np.flatnonzero(shares))}
        active, errors[name] = (
            np.sort(np.r_[others, first + np.array(choices[best].indices)]),
            front[name][best].error,
        )

    vector, used = np.zeros(columns.shape[1]), np.r_[active, maps]
    vector[used], covariance = _least_squares(columns[:, used], target, groups)
    law, reach = law.at(library, vector), iter(1.96 * np.sqrt(covariance.diagonal()))
    equations = {}
    for name, equation in law.equations.items():
        intervals = {
            term: tuple(c + next(reach) * np.array([-1, 1])) for term, c in equation.coefficients.items()
        }
        equations[name] = replace(equation, intervals=intervals, error=errors[name])
    return Revision(
        replace(law, equations=equations), covariance[: len(active), : len(active)], front, survival
    )


def _simplest(held: Array, prices: Array, total: float) -> int:
    """The shortest equation that no longer one beats clearly, by ``(sizes, groups)`` held-out errors."""
    sums, logs = held.sum(axis=1), np.log(held + 1e-300)
    for k in range(len(held) - 1):
        gain, added = sums[k] - sums[k + 1 :], np.arange(1, len(held) - k)
        ratios = logs[k] - logs[k + 1 :]  # in ratios, so that no one violent stretch decides
        steady = ratios.mean(axis=1) > 0.4 * ratios.std(axis=1)
        matters = steady & (gain > added * LEAST_EFFECT / held.shape[1] * (total - sums[k + 1 :]))
        decisive = ratios.mean(axis=1) > -added * np.log(DECISIVE)
        if not ((gain > prices[k + 1 :] - prices[k]) & (matters | decisive)).any():
            return k
    return len(held) - 1


def _held_out(table: Array, groups: np.ndarray) -> Array:
    """Each group's squared error in the last column, when the others are fitted without it."""
    scale = np.linalg.norm(table, axis=0) + 1e-300
    grams = np.array([(rows := table[groups == group] / scale).T @ rows for group in np.unique(groups)])
    rest = grams.sum(axis=0) - grams
    weights = np.linalg.solve(rest[:, :-1, :-1] + 1e-12 * np.eye(len(scale) - 1), rest[:, :-1, -1:])[..., 0]
    weights = np.column_stack([-weights, np.ones(len(grams))])
    return np.einsum("gi,gij,gj->g", weights, grams, weights) * scale[-1] ** 2


def _least_squares(columns: Array, target: Array, groups: np.ndarray) -> tuple[Array, Array]:
    """The solution and its covariance: the usual one, plus the scatter between groups for what they share."""
    scale = np.linalg.norm(columns, axis=0) + 1e-300
    solver = np.linalg.pinv(columns / scale, rcond=1e-8) / scale[:, None]
    solution = solver @ target
    residual = target - columns @ solution
    pulls = np.array([solver[:, groups == group] @ residual[groups == group] for group in np.unique(groups)])
    return solution, pulls.T @ pulls + np.mean(residual**2) * solver @ solver.T


def _without(table: Array, columns: Array) -> Array:
    """The part of ``table`` that ``columns`` can't explain."""
    basis = np.linalg.qr(columns)[0]
    return table - basis @ (basis.T @ table)
