"""Boundary conditions, all of the form a u + b du/dn = g."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfpde_lib.data.layout import Array

Values = float | Callable[[float, Array], ArrayLike]


@dataclass(frozen=True)
class Robin:
    """``a*u + b*du/dn = value``, with n the outward normal.

    ``value`` is a number or ``g(t, points)``. ``where(points)`` picks the part of the boundary that the
    condition holds on; in a list of conditions, the first that applies to a node wins.
    """

    a: float
    b: float
    value: Values = 0.0
    _: KW_ONLY
    where: Callable[[Array], ArrayLike] | None = None


def Dirichlet(value: Values = 0.0, *, where: Callable[[Array], ArrayLike] | None = None) -> Robin:
    """``u = value``. A bare number or function means the same."""
    return Robin(1.0, 0.0, value, where=where)


def Neumann(value: Values = 0.0, *, where: Callable[[Array], ArrayLike] | None = None) -> Robin:
    """``du/dn = value``."""
    return Robin(0.0, 1.0, value, where=where)


Conditions = Values | Robin | Sequence[Robin] | str  # the one string is "periodic"
Boundary = Conditions | Mapping[str, Conditions]  # a mapping gives each variable its own


def conditions_for(boundary: Boundary, name: str) -> list[Robin]:
    """One variable's conditions, however they were written."""
    if isinstance(boundary, Mapping):
        if name not in boundary:
            raise ValueError(f"boundary has no entry for {name!r}; it has {list(boundary)}.")
        boundary = boundary[name]
    listed: list[Any] = list(boundary) if isinstance(boundary, list | tuple) else [boundary]
    if all(isinstance(condition, Robin) for condition in listed):
        return listed
    if callable(boundary) or (isinstance(boundary, int | float | np.number) and np.isfinite(boundary)):
        return [Dirichlet(boundary)]
    raise ValueError(
        f"boundary={boundary!r} can't be used here. Give a number, a function g(t, points), rp.Neumann(...), "
        'rp.Robin(...), a list of those two and rp.Dirichlet(...), or "periodic" for all variables on a Box.'
    )


class BoundaryRows:
    """One variable's conditions at ``(b, d)`` boundary points: the weights ``a``, ``b`` and the values."""

    def __init__(self, boundary: Boundary, name: str, points: Array) -> None:
        self.points = points
        self.a, self.b = np.zeros((2, len(points)))
        self.parts: list[tuple[np.ndarray, Values]] = []
        free = np.ones(len(points), dtype=bool)
        for condition in conditions_for(boundary, name):
            chosen = free & (
                True if condition.where is None else np.asarray(condition.where(points), dtype=bool)
            )
            self.a[chosen], self.b[chosen] = condition.a, condition.b
            self.parts.append((chosen, condition.value))
            free &= ~chosen
        if (loose := (self.a == 0) & (self.b == 0)).any():
            raise ValueError(
                f"No boundary condition for {name} at {points[loose][0]}. "
                "End the list with one that has no `where`."
            )

    def values(self, t: float) -> Array:
        """g at time ``t``, one value a point."""
        values = np.empty(len(self.points))
        for chosen, value in self.parts:
            given = np.asarray(
                value(t, self.points[chosen]) if callable(value) else value, dtype=float
            ).ravel()
            if given.size not in (1, chosen.sum()) or not np.isfinite(given).all():
                raise ValueError(
                    f"g(t, points) must give one finite value for each of the {chosen.sum()} points. "
                    "For several variables, pass boundary={name: g, ...}."
                )
            values[chosen] = given
        return values
