"""Fields on collocation nodes: how a state is laid out, and the matrix of each derivative."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rbfpde_lib.data.layout import Array, axis_names
from rbfpde_lib.equations.terms import Token
from rbfpde_lib.rbf.boundary import Boundary, BoundaryRows
from rbfpde_lib.rbf.collocation import Collocation, Scheme
from rbfpde_lib.rbf.domains import Nodes
from rbfpde_lib.rbf.stencils import derivative_weights

Forcing = Mapping[str, Callable[[float, Array], ArrayLike]]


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
