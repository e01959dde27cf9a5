"""Equations on collocation nodes: the method of lines turns them into d(state)/dt = rate(t, state)."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.space import Forcing as Forcing
from rbfpde_lib.equations.space import Space
from rbfpde_lib.equations.terms import Term, Token, apply, time_order
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Nodes

Equations = Equation | str | Iterable[Equation | str] | Mapping[str, Equation | str]


def by_field(equations: Equations) -> dict[str, Equation]:
    """Each field's equation, solved for its highest time derivative if it has one."""
    if isinstance(equations, Mapping):
        equations = equations.values()
    found: dict[str, Equation] = {}
    listed = equations if isinstance(equations, Iterable) and not isinstance(equations, str) else [equations]
    for given in listed:
        equation = given if isinstance(given, Equation) else Equation.parse(given)
        highest = max((equation.target, *equation.coefficients), key=time_order)
        if time_order(highest):
            if len(highest) > 1 or set(highest[0].derivative) != {"t"}:
                raise ValueError(f"Can't step {equation:.3g}: its highest time derivative must stand alone.")
            equation = equation.solved_for(highest)
        name = max(equation.target or max(equation.coefficients), key=lambda t: len(t.derivative)).name
        if name in found:
            raise ValueError(f"There are two equations for {name}. Give one for each field.")
        found[name] = equation
    if not found:
        raise ValueError("There is no equation to solve.")
    return found


def multiply(term: Term, values: Mapping[Token, Array]) -> Any:
    """A term from its tokens' values before their functions."""
    return reduce(mul, (apply(token.function, values[token]) for token in term)) if term else 1.0


class System:
    """Equations on a `Space`. For a steady equation the rate is its residual."""

    def __init__(self, equations: Mapping[str, Equation], space: Space) -> None:
        self.equations, self.space = dict(equations), space
        self.terms: list[tuple[Token, Term]] = []  # the block that each term drives
        weights: list[float] = []
        for name, equation in equations.items():
            blocks = [block for block in space.blocks if block.name == name]
            sides = {**equation.coefficients, **({} if space.orders[name] else {equation.target: -1.0})}
            self.terms += [(blocks[-1], term) for term in sides]
            weights += sides.values()
        self.weights = np.array(weights)
        # Below its highest derivative, a field's block changes at the rate that the next block holds.
        self.chain = [
            (low, high) for low, high in zip(space.blocks, space.blocks[1:], strict=False) if high.derivative
        ]
        self.damping: sparse.csr_array | None = None  # see `stabilised`
        self.evaluate = space.evaluator(token for _, term in self.terms for token in term)

    @classmethod
    def on(
        cls, equations: Equations, nodes: Nodes, boundary: Boundary | None = None, **options: Any
    ) -> "System":
        """Equations on nodes. The options are those of `Space`."""
        found = by_field(equations)
        orders = {name: time_order(equation.target) for name, equation in found.items()}
        return cls(found, Space(orders, nodes, boundary, space_order=space_order(found.values()), **options))

    @property
    def is_linear(self) -> bool:
        """Whether the Jacobian is the same for every state."""
        unknown = [[t for t in term if t.name in self.space.orders] for _, term in self.terms]
        return all(len(tokens) < 2 and not any(t.function for t in tokens) for tokens in unknown)

    @property
    def is_forced(self) -> bool:
        """Whether a term holds the time or a forcing field."""
        return any(token.name in ("t", *self.space.forcing) for _, term in self.terms for token in term)

    def rate(self, t: float, state: Array, weights: Array | None = None) -> Array:
        """d(state)/dt for a ``(size, batch)`` state. ``weights`` (terms, batch) replaces the coefficients."""
        space, values = self.space, self.evaluate(t, state)
        rate = np.zeros_like(state)
        for (block, term), weight in zip(
            self.terms, self.weights if weights is None else weights, strict=True
        ):
            rate[space.block(block)] += weight * multiply(term, values)
        for low, high in self.chain:
            rate[space.block(low)] = state[space.block(high)]
        if self.damping is not None:
            rate -= self.damping @ space.extended(t, state)
        rate[~space.free] = 0
        return rate

    def slopes(self, t: float, state: Array) -> dict[tuple[Token, Token], Array]:
        """The derivative of each block's rate by each token, at every node, for one ``(size,)`` state."""
        values = self.evaluate(t, state[:, None])
        slopes = dict.fromkeys(self.chain, np.ones(self.space.count))
        for (block, term), weight in zip(self.terms, self.weights, strict=True):
            for k, token in enumerate(term):
                if token.name in self.space.orders:
                    slope = weight * multiply(term[:k] + term[k + 1 :], values) * np.ones_like(values[token])
                    if token.function:
                        step = 1e-6 * (np.abs(values[token]) + 1e-3)
                        above, below = (apply(token.function, values[token] + s) for s in (step, -step))
                        slope *= (above - below) / (2 * step)
                    key = (block, token._replace(function=""))
                    slopes[key] = slopes.get(key, 0) + slope[:, 0]
        return slopes

    def jacobian(self, t: float, state: Array) -> sparse.csr_array:
        """d(rate)/d(state) at one ``(size,)`` state."""
        space, slopes = self.space, self.slopes(t, state)
        if not slopes:
            return sparse.csr_array((space.size, space.size))
        rows = np.concatenate([np.r_[space.block(block)] for block, _ in slopes])
        scale = sparse.csr_array(
            (np.concatenate(list(slopes.values())) * space.free[rows], (rows, np.arange(len(rows)))),
            shape=(space.size, len(rows)),
        )
        jacobian = scale @ sparse.vstack(space.matrices([token for _, token in slopes]), format="csr")
        return (jacobian if self.damping is None else jacobian - self.damping)[:, : space.size]

    def step_matrix(self, dt: float) -> Array:
        """H in the explicit step ``state <- H state + g`` of Saha and Mukhopadhyay, linearised about zero.

        For first order in time it is ``I + dt L``, with zero rows where the boundary sets the value. For
        second order it is the central difference. The step is stable if no eigenvalue exceeds 1 in modulus.
        """
        jacobian = self.jacobian(0.0, np.zeros(self.space.size))
        step = np.eye(self.space.size)
        for rows in self.explicit_order():
            step[rows] += dt * (jacobian[rows] @ step)
        return step * self.space.free[:, None]

    def explicit_order(self) -> list[np.ndarray]:
        """The state's rows in the order of the explicit step: highest time derivatives first."""
        space = self.space
        level = np.repeat([space.orders[b.name] - len(b.derivative) for b in space.blocks], space.count)
        return [np.flatnonzero(level == k) for k in np.unique(level)]


def space_order(equations: Iterable[Equation]) -> int:
    """The highest order of the equations' space derivatives."""
    return max(sum(axis != "t" for axis in t.derivative) for equation in equations for t in equation.tokens)
