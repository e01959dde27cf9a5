"""Radial kernels phi(s), with s = shape * r, and their partial derivatives, for NumPy and torch alike.

With F_k = ((1/s) d/ds)^k phi and the unit vector e = x / r, the chain rule gives every partial derivative
of order n as a sum over the ways of pairing up equal axes::

    shape^n * sum (product of e over the unpaired axes) * s^(2k - n) F_k(s),    k = n - pairs.

A family of kernels supplies ``s^(2k - n) F_k`` alone. That stays finite at s = 0, where F_k need not.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import inf, prod
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from scipy.spatial.distance import cdist

Derivative = tuple[int, ...]  # axes to differentiate along: (0, 0) is d2/dx2, (0, 1) is d2/dxdy
Tensor = Any  # a NumPy array or a torch tensor


@dataclass(frozen=True, repr=False)
class Kernel(ABC):
    """A radial kernel.

    Attributes
    ----------
    min_degree
        The least degree of polynomial tail that makes interpolation uniquely solvable; -1 for none.
    max_order
        The highest order of derivative that is continuous at r = 0.
    power
        For a polyharmonic kernel its power of r, where `shape` only rescales the kernel; otherwise 0.
    """

    name: str
    min_degree: int = -1
    max_order: float = inf
    power: int = 0

    def __repr__(self) -> str:
        return f"get_kernel({self.name!r})"

    def __call__(self, offsets: Tensor, shape: Tensor = 1.0, derivative: Derivative = ()) -> Tensor:
        """phi(shape * |x|), or a partial derivative of it in x, at ``(..., d)`` offsets x; gives ``(...)``.

        ``shape`` may be an array or a trainable tensor that broadcasts against the result.
        """
        (offsets,) = _floats(shape, offsets)
        return self._evaluate(lambda axis: offsets[..., axis], offsets.shape[-1], shape, derivative)

    def matrix(self, x: Tensor, y: Tensor, shape: Tensor = 1.0, derivative: Derivative = ()) -> Tensor:
        """The ``(..., n, m)`` matrix for points x ``(..., n, d)`` and centres y ``(..., m, d)``.

        Derivatives are taken in x.
        """
        x, y = _floats(shape, x, y)
        if not derivative and _library(x) is np and x.ndim == y.ndim == 2 and np.ndim(shape) == 0:
            squared = cdist(x, y, "sqeuclidean")
            if shape != 1:
                squared *= shape**2
            return self.of_squared(squared, x.shape[1])
        return self._evaluate(
            lambda i: x[..., :, None, i] - y[..., None, :, i], x.shape[-1], shape, derivative
        )

    def of_squared(self, squared: Tensor, dimension: int) -> Tensor:
        """phi as a function of s^2."""
        return self._radial(_root(squared), 0, 0, dimension)

    def of_product(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The matrix phi(|x_i - y_j|) from the `distance_factors` of x and y."""
        squared = rows @ columns
        return self.of_squared(np.abs(squared, out=squared), rows.shape[-1] - 2)

    def check(self, derivative: Derivative, dimension: int) -> None:
        """Raise a ValueError unless the kernel has this derivative."""
        if not isinstance(derivative, tuple | list) or any(
            axis not in range(dimension) for axis in derivative
        ):
            raise ValueError(
                f"A derivative is a tuple of axes from 0 to {dimension - 1}, such as (0,) for d/dx or "
                f"(0, 0) for d2/dx2; got {derivative!r}."
            )
        if len(derivative) > self.max_order:
            smoother = [name for name, kernel in KERNELS.items() if kernel.max_order >= len(derivative)]
            raise ValueError(
                f"The {self.name} kernel has no derivative of order {len(derivative)} at its centre. "
                f"Use one of {', '.join(smoother)}."
            )

    def _evaluate(
        self, offset: Callable[[int], Tensor], d: int, shape: Tensor, derivative: Derivative
    ) -> Tensor:
        self.check(derivative, d)
        squared = sum(offset(axis) ** 2 for axis in range(d))
        if not derivative:
            return self.of_squared(shape**2 * squared, d)
        r, n = _root(squared), len(derivative)
        unit = {axis: offset(axis) / r for axis in set(derivative)}
        angular: dict[int, Tensor] = {}
        for unpaired in _pairings(tuple(derivative)):
            k = (n + len(unpaired)) // 2
            angular[k] = angular.get(k, 0) + prod(unit[axis] for axis in unpaired)
        return shape**n * sum(factor * self._radial(shape * r, k, n, d) for k, factor in angular.items())

    @abstractmethod
    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        """s^(2k - n) F_k(s)."""


class Gaussian(Kernel):
    """exp(-s^2)."""

    def of_squared(self, squared: Tensor, dimension: int) -> Tensor:
        return _decay(squared)

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        return (-2) ** k * s ** (2 * k - n) * _decay(s * s)


@dataclass(frozen=True, repr=False)
class Quadric(Kernel):
    """(1 + s^2)^exponent, negated for the multiquadric."""

    exponent: float = 0.5

    def of_squared(self, squared: Tensor, dimension: int) -> Tensor:
        base = (1 + squared) ** abs(self.exponent)
        return -base if self.exponent > 0 else 1 / base

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        factor = prod(2 * (self.exponent - j) for j in range(k))
        return factor * s ** (2 * k - n) * self.of_squared(s * s, dimension) / (1 + s * s) ** k


class OddPower(Kernel):
    """s^power, with the sign that makes it conditionally positive definite."""

    def of_squared(self, squared: Tensor, dimension: int) -> Tensor:
        value = _root(squared) * squared if self.power > 1 else _root(squared)
        for _ in range(self.power // 2 - 1):  # several times faster than a call to pow
            value = value * squared
        return value if self.min_degree % 2 else -value

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        factor = (-1) ** (self.min_degree + 1) * prod(self.power - 2 * j for j in range(k))
        return factor * s ** (self.power - n)


class ThinPlate(Kernel):
    """s^2 log s."""

    def of_squared(self, squared: Tensor, dimension: int) -> Tensor:
        return _library(squared).log(squared + _tiny(squared)) * squared * 0.5

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        return s * (2 * _library(s).log(s) + 1)  # the first derivative is the only one


@dataclass(frozen=True, repr=False)
class Matern(Kernel):
    """A polynomial in s times exp(-s). Whole ``coefficients`` keep the cancellations at s = 0 exact."""

    coefficients: tuple[int, ...] = (1,)

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        return _horner(_differentiated(self.coefficients, k, None)[n:], s) * _decay(s)


class Wendland(Kernel):
    """A polynomial in s times (1 - s)^p, zero past s = 1.

    These are the usual formulas up to three dimensions; past that p grows to keep them positive definite.
    """

    def _radial(self, s: Tensor, k: int, n: int, dimension: int) -> Tensor:
        half = int(self.max_order) // 2
        m = max(dimension, 3) // 2 + half + 1
        coefficients = [
            (1,),
            (1, m + 1),
            (3, 3 * m + 6, m**2 + 4 * m + 3),
            (15, 15 * m + 45, 6 * m**2 + 36 * m + 45, m**3 + 9 * m**2 + 23 * m + 15),
        ][half]
        s = _library(s).clip(s, None, 1)
        return _horner(_differentiated(coefficients, k, m + half)[n:], s) * (1 - s) ** (m + half - k)


_ODD_POWERS = {"linear": 1, "cubic": 3, "quintic": 5, "septic": 7, "nonic": 9}
_MATERN = [(1,), (1, 1), (3, 3, 1), (15, 15, 6, 1), (105, 105, 45, 10, 1)]
KERNELS: dict[str, Kernel] = {
    kernel.name: kernel
    for kernel in [
        Gaussian("gaussian"),
        Quadric("multiquadric", min_degree=0, exponent=0.5),
        Quadric("inverse_multiquadric", exponent=-0.5),
        Quadric("inverse_quadratic", exponent=-1),
        *(Matern(f"matern{2 * j + 1}2", max_order=2 * j, coefficients=c) for j, c in enumerate(_MATERN)),
        ThinPlate("thin_plate_spline", min_degree=1, max_order=1, power=2),
        *(OddPower(name, min_degree=p // 2, max_order=p - 1, power=p) for name, p in _ODD_POWERS.items()),
        *(Wendland(f"wendland_c{order}", max_order=order) for order in (0, 2, 4, 6)),
    ]
}
_FAMILIES = {"matern": "matern52", "wendland": "wendland_c4", "polyharmonic": "quintic"}


def get_kernel(name: str | Kernel) -> Kernel:
    """The kernel of this name, with SciPy's name and sign where SciPy has it.

    ``"matern"``, ``"wendland"`` and ``"polyharmonic"`` give the roughest member with four derivatives.
    """
    if isinstance(name, Kernel):
        return name
    key = str(name).lower()
    if key not in KERNELS | _FAMILIES:
        raise ValueError(f"Unknown kernel {name!r}. Choose from {', '.join([*KERNELS, *_FAMILIES])}.")
    return KERNELS[_FAMILIES.get(key, key)]


def distance_factors(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Two matrices whose product is |x_i|^2 - 2 x_i.y_j + |y_j|^2, for ``(d, ..., n)`` and ``(d, ..., m)``.

    That is the quickest way to squared distances. It loses digits unless x is near the origin.
    """
    rows = np.array([*(-2 * x), (x * x).sum(axis=0), np.ones_like(x[0])])
    columns = np.array([*y, np.ones_like(y[0]), (y * y).sum(axis=0)])
    return np.moveaxis(rows, 0, -1), np.moveaxis(columns, 0, -2)


def _pairings(axes: Derivative) -> list[Derivative]:
    """The axes left over by each way of pairing up equal ones."""
    if not axes:
        return [()]
    first, rest = axes[0], axes[1:]
    paired = [_pairings(rest[:i] + rest[i + 1 :]) for i, axis in enumerate(rest) if axis == first]
    return sum(paired, [(first, *unpaired) for unpaired in _pairings(rest)])


@cache
def _differentiated(coefficients: tuple[int, ...], k: int, p: int | None) -> list[float]:
    """The polynomial factor of s^2k F_k, for phi = polynomial * (1 - s)^p, or * exp(-s) if p is None."""
    q, s = Polynomial(coefficients), Polynomial([0, 1])
    for j in range(k):
        inner = s * q.deriv() - 2 * j * q
        q = inner - s * q if p is None else inner * (1 - s) - (p - j) * s * q
    return (q.coef.astype(float) / coefficients[0]).tolist()


def _horner(coefficients: list[float], s: Tensor) -> Tensor:
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * s + coefficient
    return value


def _decay(x: Tensor) -> Tensor:
    """exp(-x), held above the subnormal numbers, on which exp and LAPACK run many times slower."""
    library = _library(x)
    return library.exp(-library.clip(x, 0, 100 if x.itemsize == 8 else 40))


def _root(squared: Tensor) -> Tensor:
    """A square root that is never 0, so that unit vectors and gradients stay finite."""
    return _library(squared).sqrt(squared + _tiny(squared))


def _tiny(x: Tensor) -> float:
    return 1e-100 if x.itemsize == 8 else 1e-30


def _library(*arrays: Tensor) -> Any:
    """torch if any argument is a tensor, in which case the caller has imported it; otherwise NumPy."""
    torch = sys.modules.get("torch")
    return torch if torch and any(isinstance(array, torch.Tensor) for array in arrays) else np


def _floats(shape: Tensor, *arrays: Tensor) -> list[Tensor]:
    library = _library(shape, *arrays)
    return [np.asarray(array, dtype=float) if library is np else library.as_tensor(array) for array in arrays]
