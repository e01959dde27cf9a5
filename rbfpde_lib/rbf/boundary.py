"""Boundary conditions, all of the form a u + b du/dn = g."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from inspect import isfunction, signature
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

    def __post_init__(self) -> None:
        if not np.isfinite([self.a, self.b]).all() or not (self.a or self.b):
            raise ValueError(f"a and b must be finite numbers, not both 0; got {self.a} and {self.b}.")
        check_arguments("A boundary value", self.value, "t", "points")
        check_arguments("where", self.where, "points")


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
            where = True if condition.where is None else condition.where(points)
            chosen = free & (one_a_point("where", where, len(points)) != 0)
            self.a[chosen], self.b[chosen] = condition.a, condition.b
            self.parts.append((chosen, condition.value))
            free &= ~chosen
        if free.any():
            raise ValueError(
                f"No boundary condition for {name} at {points[free][0]}. "
                "End the list with one that has no `where`."
            )

    def values(self, t: float) -> Array:
        """g at time ``t``, one value a point."""
        values = np.empty(len(self.points))
        for chosen, value in self.parts:
            points = self.points[chosen]
            given = value(t, points) if callable(value) else value
            values[chosen] = one_a_point("A boundary value", given, len(points))
        return values


def check_arguments(role: str, given: Any, *arguments: str) -> None:
    """Refuse a user's function that can't be called with these arguments."""
    if isfunction(given):
        try:
            signature(given).bind(*arguments)
        except TypeError:
            raise ValueError(
                f"{role} must be a function of ({', '.join(arguments)}), where points is one (n, d) array; "
                f"this one takes {signature(given)}."
            ) from None


def one_a_point(role: str, given: Any, count: int) -> Array:
    """A user's number, or what their function gave at ``count`` points, checked and as floats."""
    values = np.empty(0, object) if isinstance(given, Mapping) else np.ravel(given)
    if values.dtype.kind not in "fiub":
        raise ValueError(
            f"{role} must be a real number, a function that gives real numbers, or one Dataset for all the "
            "fields. Write a complex field as two real ones."
        )
    if values.size not in (1, count):
        raise ValueError(
            f"{role} must give one value for each of the {count} points; it gave {np.shape(given)}. "
            "Give several fields as a dict by name, and values on your own points as a Dataset."
        )
    if not np.isfinite(values).all():
        raise ValueError(f"{role} must be finite at every point.")
    return values.astype(float)
