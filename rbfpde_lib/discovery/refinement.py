"""Equations linearised about their trajectories: a regression with a column for every candidate term."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.assimilation import Analysis, Estimator, explained
from rbfpde_lib.discovery.gain import GAIN, Gain
from rbfpde_lib.discovery.levels import Levels
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import Space
from rbfpde_lib.equations.terms import Term, Token, apply

Library = Mapping[str, Sequence[Term]]  # each field's candidate terms


@dataclass(frozen=True)
class Law:
    """Each field's equation, and the map that some of their terms may be multiplied by."""

    equations: dict[str, Equation]
    gain: Gain | None = None

    def vector(self, library: Library) -> Array:
        """The coefficients of all candidate terms, field after field, and then the map's weights."""
        found = [
            self.equations[name].coefficients.get(term, 0.0) for name in library for term in library[name]
        ]
        return np.r_[found, self.gain.weights if self.gain else []]

    def at(self, library: Library, vector: Array) -> "Law":
        """The inverse of `vector`."""
        *parts, weights = np.split(vector, np.cumsum([len(terms) for terms in library.values()]))
        equations = {
            name: Equation(self.equations[name].target, {t: c for t, c in zip(terms, part, strict=True) if c})
            for (name, terms), part in zip(library.items(), parts, strict=True)
        }
        return Law(equations, self.gain and replace(self.gain, weights=weights))

    def estimator(self, levels: Levels) -> Estimator:
        return Estimator(self.equations, levels, {GAIN.name: self.gain} if self.gain else {})


@dataclass(frozen=True)
class Linearisation:
    """A law, and its analyses of the stretches that it can follow, by their numbers."""

    law: Law
    library: Library
    analyses: dict[int, Analysis]

    @classmethod
    def of(
        cls,
        law: Law,
        library: Library,
        levels: Levels,
        stretches: Sequence[Stretch],
        earlier: "Linearisation | None" = None,
    ) -> "Linearisation":
        """Analyse each stretch, starting from what an ``earlier`` linearisation predicts for this law."""
        estimator, columns, analyses = law.estimator(levels), _Columns(levels.coarse, library, law), {}
        for k, stretch in enumerate(stretches):
            with suppress(Diverged):
                if earlier is not None and k in earlier.analyses:
                    before = earlier.analyses[k]
                    bumps = before.bumps(earlier.expected(k, law)[:, None])
                else:
                    before = estimator.first_guess(stretch)
                    bumps = before.bumps()
                start = before.mixture.weights if before.stretch is stretch else None
                analyses[k] = estimator.analyse(
                    stretch, before.background, bumps, pushes=columns, start=start
                )
        return cls(law, library, analyses)

    def retraced(self, law: Law, levels: Levels, finer: Levels) -> tuple["Linearisation", float]:
        """The same gradients with trajectories on ``finer`` nodes, and the typical change in a row."""
        own, other, analyses, changes = law.estimator(levels), law.estimator(finer), {}, [0.0]
        for k, before in self.analyses.items():
            with suppress(Diverged):
                expected, stretch = self.expected(k, law), before.stretch
                bumps = before.bumps(expected[:, None])
                start = levels.carry(own.state(stretch, before.background, bumps), finer.fine)
                innovation = other.follow(stretch, start)[0] + explained(before.responses, bumps)
                analyses[k] = replace(before, innovation=innovation)
                changes.append(np.sqrt(np.mean((innovation - expected) ** 2)))
        return Linearisation(law, self.library, analyses), float(np.median(changes))

    def expected(self, k: int, law: Law) -> Array:
        """Stretch k's innovation under another law, to first order."""
        change = law.vector(self.library) - self.law.vector(self.library)
        return self.analyses[k].innovation - self.columns(k) @ change

    def columns(self, k: int) -> Array:
        """The gradient of stretch k's rows by the law's `vector`."""
        parts, fields = self.analyses[k].columns, len(self.library)
        return np.hstack([*parts[:fields], *([sum(parts[fields:])] if self.law.gain else [])])

    def gain_over(self, other: "Linearisation") -> float:
        """The typical rise in log likelihood on the other's stretches. Losing a third is a defeat."""
        shared = [k for k in other.analyses if k in self.analyses]
        if len(shared) < max(2 * len(other.analyses) / 3, 1):
            return -np.inf if other.analyses else len(self.analyses)
        return float(np.median([other.analyses[k].surprise - self.analyses[k].surprise for k in shared]))

    @cached_property
    def regression(self) -> tuple[Array, Array, np.ndarray]:
        """Whitened columns, a target that the right `vector` explains, and groups of rows to hold out."""
        current, blocks = self.law.vector(self.library), []
        for k, analysis in self.analyses.items():
            columns = self.columns(k)
            blocks.append(
                analysis.whiten(np.column_stack([columns, analysis.innovation + columns @ current]))
            )
        # Whitened rows are independent, so a few stretches can be dealt into enough groups.
        ways = -(-6 // len(blocks))
        groups = np.concatenate([ways * k + np.arange(len(block)) % ways for k, block in enumerate(blocks)])
        both = np.vstack(blocks)
        return both[:, :-1], both[:, -1], groups


class _Columns:
    """What each entry of a law's `vector` adds to the rate, at the nodes."""

    def __init__(self, space: Space, library: Library, law: Law) -> None:
        self.space, self.law = space, law
        stems = {term[:k] for terms in library.values() for term in terms for k in range(len(term) + 1)}
        self.index = {term: k for k, term in enumerate(sorted(stems))}
        self.blocks = {name: space.block(Token(name, ("t",) * (space.orders[name] - 1))) for name in library}
        self.listed = {name: [self.index[term] for term in terms] for name, terms in library.items()}
        tokens = {token for term in stems for token in term}
        # Candidates may be of higher order than the equations, so they get stencils of their own.
        nodes = replace(space.nodes, normals=0 * space.nodes.normals)
        highest = max([2, *(len(token.derivative) for token in tokens)])
        self.evaluate = Space(
            space.orders, nodes, space_order=highest, forcing=space.forcing, axes=space.axes
        ).evaluator(tokens)
        self.fill = sparse.vstack(space.matrices(space.blocks))
        self.bumps = law.gain.basis(nodes.points) if law.gain else None

    def __call__(self, t: float, state: Array) -> list[tuple[slice, Array]]:
        values = self.evaluate(t, self.fill @ self.space.extended(t, state[:, None]))
        products = np.ones((len(self.index), self.space.count))
        for term, k in self.index.items():  # a product is a shorter one times a token
            if term:
                products[k] = products[self.index[term[:-1]]] * apply(
                    term[-1].function, values[term[-1]][:, 0]
                )
        pushes = [(self.blocks[name], products[rows].T) for name, rows in self.listed.items()]
        for name in self.listed if self.bumps is not None else ():
            terms = self.law.equations[name].coefficients.items()
            varied = sum(
                (c * products[self.index[term]] for term, c in terms if GAIN in term), 0 * products[0]
            )
            pushes.append((self.blocks[name], varied[:, None] * self.bumps))
        return pushes
