"""The monomials of a polynomial tail."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.kernels import Derivative


def count_monomials(dimension: int, degree: int) -> int:
    return comb(dimension + degree, dimension)


def monomials(points: Array, degree: int, derivative: Derivative = ()) -> Array:
    """1, x, y, x^2, xy, ... up to a total degree (-1 for none), or a derivative of each.

    Points ``(..., d)`` give ``(..., count_monomials(d, degree))``.
    """
    axes = range(points.shape[-1])
    terms = [term for n in range(degree + 1) for term in combinations_with_replacement(axes, n)]
    row = {term: i for i, term in enumerate(terms)}
    table = np.ones((len(terms), *points.shape[:-1]))
    for term in terms[1:]:
        table[row[term]] = table[row[term[:-1]]] * points[..., term[-1]]
    for axis in derivative:
        lower, table = table, np.zeros_like(table)
        for term in terms:
            if axis in term:
                i = term.index(axis)
                table[row[term]] = term.count(axis) * lower[row[term[:i] + term[i + 1 :]]]
    return np.moveaxis(table, 0, -1)
