"""Equations on collocation nodes: the method of lines turns them into d(state)/dt = rate(t, state)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rbfpde_lib.data.layout import Array, axis_names
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Term, Token, apply, time_order
from rbfpde_lib.rbf.boundary import Boundary, BoundaryRows
from rbfpde_lib.rbf.collocation import Collocation, Scheme
from rbfpde_lib.rbf.domains import Nodes
from rbfpde_lib.rbf.stencils import derivative_weights

Equations = Equation | str | Iterable[Equation | str] | Mapping[str, Equation | str]
Forcing = Mapping[str, Callable[[float, Array], ArrayLike]]


def by_field(equations: Equations) -> dict[str, Equation]:
    """Each field's equation, solved for its highest time derivative if it has one."""
    if isinstance(equations, Mapping):
        equations = equations.values()
    found: dict[str, Equation] = {}
    several = isinstance(equations, Iterable) and not isinstance(equations, str)
    for given in equations if several else [equations]:  # type: ignore[union-attr]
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


class Space:
    """Fields on nodes under boundary conditions, and any token's matrix there. Equations can share one.

    A state stacks one block of nodal values for each field and each time derivative below its order.
    """

    def __init__(
        self,
        orders: Mapping[str, int],
        nodes: Nodes,
        boundary: Boundary | None = None,
        *,
        space_order: int = 2,
        forcing: Forcing | None = None,
        scheme: Scheme | None = None,
        axes: Sequence[str] | None = None,
    ) -> None:
        self.orders, self.nodes, self.forcing = dict(orders), nodes, {} if forcing is None else forcing
        self.axes, self.count = tuple(axes or axis_names(nodes.points.shape[1])), len(nodes.points)
        self.blocks = [
            Token(name, ("t",) * k) for name, order in orders.items() for k in range(max(order, 1))
        ]
        self.size = self.count * len(self.blocks)
        self.rows: dict[str, BoundaryRows] = {}
        if boundary is not None and nodes.period is None:
            self.rows = {name: BoundaryRows(boundary, name, nodes.boundary) for name in orders}
        self.fields: dict[str, Collocation] = {}
        for name in orders:
            twin = [self.fields[other] for other in self.fields if not isinstance(boundary, Mapping)]
            self.fields[name] = (
                twin[0] if twin else Collocation(nodes, self.rows.get(name), scheme or Scheme(), space_order)
            )
        self.free = np.concatenate([self.fields[block.name].free for block in self.blocks])
        self._matrices: dict[Token, sparse.csr_array] = {}
        self._readers: dict[bytes | None, sparse.csr_array] = {}

    @cached_property
    def bare(self) -> "Space":
        """The same nodes without boundary conditions, which a starting state need not meet."""
        return Space(self.orders, self.nodes, axes=self.axes) if self.rows else self

    @cached_property
    def roughness(self) -> sparse.csr_array:
        """``R^T R`` on each block of an extended state, where R subtracts a local polynomial fit."""
        points = self.nodes.points * self.nodes.stretch
        (fit,) = derivative_weights(points, points, [()], smoothing=1e6, shape=1 / self.nodes.spacing)
        rough = sparse.eye_array(self.count) - fit
        filters = sparse.block_diag([rough.T @ rough] * len(self.blocks), format="csr")
        return filters @ sparse.vstack(self.matrices(self.blocks), format="csr")

    def block(self, token: Token) -> slice:
        start = self.blocks.index(token) * self.count
        return slice(start, start + self.count)

    def extended(self, t: float, state: Array) -> Array:
        """What the matrices act on: the ``(size, batch)`` state above each field's boundary values."""
        edge = len(self.nodes.boundary)
        full = np.zeros((self.size + edge * len(self.orders), state.shape[1]), dtype=state.dtype)
        full[: self.size] = state
        for m, rows in enumerate(self.rows.values()):
            full[self.size + m * edge : self.size + (m + 1) * edge] = rows.values(t)[:, None]
        return full

    def matrices(self, tokens: Sequence[Token], at: Array | None = None) -> list[sparse.csr_array]:
        """For each token, the matrix from an extended state to its values at ``at``, or at the nodes."""
        store = self._matrices if at is None else {}
        width, edge = self.size + len(self.nodes.boundary) * len(self.orders), len(self.nodes.boundary)
        for field in dict.fromkeys(self.fields.values()):
            missing = [t for t in tokens if t not in store and self.fields[t.name] is field]
            ways = {}
            for token in missing:
                if not set(token.derivative) <= {"t", *self.axes}:
                    raise ValueError(f"The equation has {token}, but the domain's axes are {self.axes}.")
                if "t" in token.derivative and Token(token.name, token.derivative) not in self.blocks:
                    raise ValueError(f"Can't solve with {token} on a right side: it isn't part of the state.")
                ways[token] = tuple(self.axes.index(axis) for axis in token.derivative if axis != "t")
            distinct = list(dict.fromkeys(ways.values()))
            found = dict(zip(distinct, field.matrices(distinct, at), strict=True))
            for token, way in ways.items():
                first, timed = self.size + edge * list(self.orders).index(token.name), "t" in token.derivative
                block = self.block(Token(token.name, token.derivative if timed else ()))
                place = np.r_[block, first : first + edge].astype(np.int32)
                part = found[way][:, : self.count] if timed else found[way]  # g is a value, not a velocity
                indices = (place[part.indices], part.indptr.astype(np.int32))
                store[token] = sparse.csr_array((part.data, *indices), (part.shape[0], width))
        return [store[token] for token in tokens]

    def reader(self, points: Array | None = None) -> sparse.csr_array:
        """The matrix from an extended state to every field at the points: rows run over (field, point)."""
        key = None if points is None else points.tobytes()
        if key not in self._readers:
            self._readers = dict(list(self._readers.items())[-40:])
            self._readers[key] = sparse.vstack(
                self.matrices(list(map(Token, self.orders)), points), format="csr"
            )
        return self._readers[key]

    def known(self, token: Token, t: float) -> Array:
        """A coordinate, a forcing field or a space derivative of one at the nodes, as a column."""
        points = self.nodes.points
        if token.derivative and token.name in self.forcing:
            if not set(token.derivative) <= set(self.axes):
                raise ValueError(
                    f"The equation has {token}, but a forcing is differentiated only along {self.axes}. "
                    "Pass that derivative as a forcing of its own."
                )
            if token not in self._matrices:
                way = tuple(map(self.axes.index, token.derivative))
                (matrix,) = Collocation(self.nodes, None, Scheme(), 2).matrices([way])
                self._matrices[token] = matrix[:, : self.count]
            return self._matrices[token] @ self.known(Token(token.name), t)
        if token.derivative or token.name not in (*self.forcing, *self.axes, "t"):
            raise ValueError(
                f"{token} is not known. Give its field an equation, or pass forcing={{{token.name!r}: f}} "
                "with a function f(t, points)."
            )
        if token.name in self.forcing:
            values = self.forcing[token.name](t, points)
        else:
            values = t if token.name == "t" else points[:, self.axes.index(token.name)]
        return np.broadcast_to(np.asarray(values, dtype=float).ravel(), self.count)[:, None]

    def evaluator(self, tokens: Iterable[Token]) -> Callable[[float, Array], dict[Token, Array]]:
        """A function from a time and a ``(size, batch)`` state to each token's ``(count, batch)`` values."""
        tokens = sorted(set(tokens))
        unknown = [token for token in tokens if token.name in self.orders]
        stacked = sparse.vstack(self.matrices(unknown or self.blocks[:1]), format="csr")

        def evaluate(t: float, state: Array) -> dict[Token, Array]:
            plain = (stacked @ self.extended(t, state)).reshape(-1, self.count, state.shape[1])
            values = dict(zip(unknown, plain, strict=False))
            values |= {token: self.known(token, t) for token in tokens if token not in values}
            return values

        return evaluate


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
