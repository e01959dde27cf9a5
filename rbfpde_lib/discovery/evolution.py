"""The evolutionary search over equations. It knows terms and a loss, and nothing about columns or data.

After Maslyaev, Hvatov and Kalyuzhnaya, "Data-Driven Partial Differential Equations Discovery Approach for the
Noised Multi-dimensional Data".
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rbfpde_lib.equations.terms import Term, Token, product

TOURNAMENT = 3
CROSSOVER_RATE = 0.5
POWER_RATE = 0.2
ATTEMPTS = 20  # draws before giving up on a term, or a child, that is allowed and new

_product = lru_cache(maxsize=1 << 14)(product)


class Individual(NamedTuple):
    """The structure of one equation. ``terms`` is sorted, so that one structure has one spelling."""

    target: Term
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, target: Term, terms: Iterable[Term]) -> "Individual":
        return cls(target, tuple(sorted(set(terms) - {target})))


@dataclass(frozen=True)
class Genes:
    """What individuals are made of, and how they vary.

    Attributes
    ----------
    tokens, factors
        A term is a product of at most ``factors`` tokens.
    size
        The most terms beside the target.
    allows
        Says whether a term may appear.
    required
        Terms that every individual has.
    targets
        The permitted left sides. If empty, any term of an individual can become its target.
    """

    tokens: Sequence[Token]
    factors: int = 3
    size: int = 6
    allows: Callable[[Term], bool] = lambda term: True
    required: Sequence[Term] = ()
    targets: Sequence[Term] = ()

    def draw(self, dice: random.Random) -> Term:
        """A random term. Short products are as likely as long ones, though there are fewer of them."""
        for _ in range(50 * ATTEMPTS):
            count = dice.randint(1, self.factors) if dice.random() > 0.03 else 0
            factors: list[Token] = []
            for _ in range(count):
                factors.append(self._factor(factors, dice))
            if self.allows(term := _product(*factors)):
                return term
        raise ValueError("Hardly any term is allowed. Forbid fewer terms, or add tokens.")

    def alter(self, term: Term, dice: random.Random) -> Term:
        """The term with one factor added, deleted or replaced."""
        for _ in range(ATTEMPTS):
            factors, move = list(term), dice.random()
            if factors and move < 2 / 3:
                del factors[dice.randrange(len(factors))]
            if move > 1 / 3:
                factors.append(self._factor(factors, dice))
            if len(factors) <= self.factors and self.allows(altered := _product(*factors)):
                return altered
        return term

    def _factor(self, factors: list[Token], dice: random.Random) -> Token:
        # Drawn independently, a cube would be six times rarer than a product of three different tokens.
        return dice.choice(factors if factors and dice.random() < POWER_RATE else self.tokens)

    def assemble(self, target: Term, terms: list[Term], dice: random.Random) -> Individual:
        """An individual with the required terms, and as many of ``terms`` as fit."""
        kept = [term for term in self.required if term != target]
        free = [term for term in dict.fromkeys(terms) if term != target and term not in kept]
        room = max(self.size - len(kept), 0)
        return Individual.of(target, kept + (dice.sample(free, room) if len(free) > room else free))

    def spawn(self, dice: random.Random) -> Individual:
        target = dice.choice(self.targets) if self.targets else self.draw(dice)
        return self.assemble(target, [self.draw(dice) for _ in range(dice.randint(1, self.size))], dice)

    def cross(self, mother: Individual, father: Individual, dice: random.Random) -> Individual:
        """The mother's target, the terms that the parents share, and about half of the others."""
        terms = [term for term in mother.terms if term in father.terms or dice.random() < 0.5]
        return self.assemble(mother.target, terms + [t for t in father.terms if dice.random() < 0.5], dice)

    def mutate(self, individual: Individual, dice: random.Random) -> Individual:
        """Change the target, or add, delete, replace or alter one term."""
        target, terms, move = individual.target, list(individual.terms), dice.random()
        if move < 0.1 and self.targets:
            target = dice.choice(self.targets)
        elif move < 0.1 and terms:
            terms.append(target)
            target = dice.choice(terms)
        elif move < 0.4 or not terms:
            terms.append(self.draw(dice))
        else:
            old = terms.pop(dice.randrange(len(terms)))
            if move < 0.85:
                terms.append(self.alter(old, dice) if move < 0.7 else self.draw(dice))
        return self.assemble(target, terms, dice)


def evolve(
    loss: Callable[[Individual], float],
    genes: Genes,
    *,
    rng: np.random.Generator,
    population: int = 20,
    epochs: int = 50,
    start: Iterable[Individual] = (),
) -> dict[Individual, float]:
    """Every individual of the first population and of ``epochs`` more, with its loss, the best first.

    Parameters
    ----------
    loss
        Lower is better, and ``inf`` rejects. It is called once for each distinct individual.
    start
        Individuals for the first population. Random ones fill it up.
    """
    if population < 2 or epochs < 0:
        raise ValueError("The search needs a population of 2 or more, and 0 or more epochs.")
    dice = random.Random(int(rng.integers(2**63)))  # a tenth of NumPy's cost for one number at a time
    scored: dict[Individual, float] = {}

    def admit(child: Individual) -> Individual:
        if child not in scored:
            value = loss(child)
            scored[child] = np.inf if np.isnan(value) else value
        return child

    def parent() -> Individual:
        return ranked[int(min(dice.random() for _ in range(TOURNAMENT)) * len(ranked))]

    def child() -> Individual:
        born = genes.cross(parent(), parent(), dice) if dice.random() < CROSSOVER_RATE else parent()
        for _ in range(ATTEMPTS):
            if born not in scored:
                break
            born = genes.mutate(born, dice)
        return born

    members = [admit(individual) for individual in start]
    members += [admit(genes.spawn(dice)) for _ in range(population - len(members))]
    for _ in range(epochs):
        ranked = sorted(dict.fromkeys(members), key=scored.__getitem__)
        # The best of each size survives, so that long equations can't crowd out short ones.
        best = {len(individual.terms): individual for individual in reversed(ranked)}
        elite = sorted(best.values(), key=scored.__getitem__)[: max(population // 2, 1)]
        members = elite + [admit(child()) for _ in range(population - len(elite))]
    return dict(sorted(scored.items(), key=lambda pair: pair[1]))
