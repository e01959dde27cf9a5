"""Equations worth solving, by a regression on the kernel model that is too biased to decide."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.kernel_model import token_values
from rbfpde_lib.discovery.selection import Subsets
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.discovery.stretches import Scales
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.system import multiply
from rbfpde_lib.equations.terms import Term, Token, time_order
from rbfpde_lib.rbf.domains import Domain

Systems = list[dict[str, Equation]]


class _Offer(NamedTuple):
    """What the regression for one left side leaves unexplained, and its equations."""

    unexplained: float
    first: list[Equation]
    reserve: list[Equation]


def first_equations(
    runs: Sequence[Readings], space: SearchSpace, scales: Scales, domain: Domain, rng: np.random.Generator
) -> tuple[Systems, Systems]:
    """A few systems of equations to try first, and more in reserve."""
    values, weights = token_values(runs, space, scales, domain)
    offers = [
        [_offer(lhs, values, weights, space, rng) for lhs in space.targets(name)] for name in space.fields
    ]
    best = tuple(min(own, key=lambda offer: offer.unexplained) for own in offers)
    first: Systems = []
    # Each field at the order in time that suits it, then all at one order unless that explains far less.
    for chosen in (best, *zip(*offers, strict=False)):
        if all(a.unexplained < 3 * b.unexplained + 1e-3 for a, b in zip(chosen, best, strict=True)):
            for system in systems(space.fields, [offer.first for offer in chosen]):
                first += [system] * (system not in first)
    reserve = systems(space.fields, [offer.reserve for offer in best])
    # Past one dimension there is no second look, so the fullest reserve is tried at once.
    return first + [s for s in reserve[-1:] if len(space.axes) > 1 and s not in first], reserve


def systems(fields: Sequence[str], lists: Sequence[Sequence[Equation]]) -> Systems:
    """The first equation of each field's list, then the second, and so on."""
    return [dict(zip(fields, row, strict=True)) for row in zip(*lists, strict=False)]


def candidates(space: SearchSpace, orders: Mapping[str, int]) -> list[Term]:
    """The terms that a state with these orders in time can give."""
    return [term for term in space.terms if all(time_order((t,)) < orders.get(t.name, 1) for t in term)]


def _offer(
    lhs: Term, values: Mapping[Token, Array], weights: Array, space: SearchSpace, rng: np.random.Generator
) -> _Offer:
    """First: the shortest equation that explains nearly as much as any, the front's sharpest corner, and the
    Laplacian alone, which is stable and favours no direction. In reserve: the best equations without products
    of derivatives, which noise favours.
    """
    name, target = lhs[0].name, values[lhs[0]] * weights
    weights = weights / np.sqrt(1 + target**2 / (9 * np.mean(target**2) + 1e-300))  # no few rows decide
    target, terms = values[lhs[0]] * weights, candidates(space, {name: time_order(lhs)})
    total = target @ target + 1e-300
    with np.errstate(all="ignore"):
        columns = np.nan_to_num([multiply(term, values) * weights for term in terms], posinf=0, neginf=0).T
    search = Subsets(
        columns, target, terms, required=[terms.index(t) for t in space.required[name] if t in terms]
    )
    search.evolve(rng)
    front = search.front()
    residuals = np.array([choice.residual for choice in front])
    gains = -np.diff(np.log(np.r_[total, residuals]))
    enough = np.argmax(residuals - residuals[-1] <= 0.08 * (total - residuals[-1]))
    corner = np.argmax(gains - np.append(gains[1:], gains[-1]))
    first = [Equation(lhs, front[k].named(terms)) for k in (enough, corner)]
    laplacian: list[Term] = [(Token(name, (axis, axis)),) for axis in space.axes]
    if set(laplacian) <= set(terms):
        curvature = columns[:, list(map(terms.index, laplacian))].sum(axis=1)
        strength = abs(curvature @ target) / (curvature @ curvature + 1e-300)
        first.append(Equation(lhs, dict.fromkeys(laplacian, strength)))
    plain = [term for term in terms if sum(bool(token.derivative) for token in term) < 2]
    others = Subsets(columns[:, list(map(terms.index, plain))], target, plain).front()[1:6]
    return _Offer(residuals[-1] / total, first, [Equation(lhs, choice.named(plain)) for choice in others])
