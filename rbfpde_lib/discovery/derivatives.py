"""Pointwise derivatives of noisy grids, even or not. Each step is one sparse matrix for each axis,
so a NaN spreads only as far as the matrices reach.
"""

from math import factorial

import numpy as np
import xarray as xr
from scipy import sparse

from rbfpde_lib.data.layout import Array, to_grid
from rbfpde_lib.discovery.bases import along
from rbfpde_lib.equations.parse import parse_term

REACH = 3.0  # standard deviations at which the Gaussian is cut off


def gaussian_matrix(x: Array, width: float) -> sparse.csr_array:
    """Weighted means under a Gaussian whose standard deviation is ``width`` typical cells."""
    if not 0 <= width < np.inf:
        raise ValueError(f"smoothing is a width in grid cells, 0 or more, not {width}.")
    if not width or len(x) < 2:
        return sparse.eye_array(len(x), format="csr")
    sigma = width * np.median(np.diff(x))
    first, last = np.searchsorted(x, x - 1.001 * REACH * sigma), np.searchsorted(x, x + 1.001 * REACH * sigma)
    columns = _windows(first, (last - first).max(), len(x))
    distance = (x[columns] - x[:, None]) / sigma
    weights = np.exp(-(distance**2) / 2) * (abs(distance) < 1.001 * REACH) * np.gradient(x)[columns]
    return _banded(weights / weights.sum(axis=1, keepdims=True), columns)


def polynomial_matrix(
    x: Array, order: int, *, window: int = 9, degree: int | None = None
) -> sparse.csr_array:
    """The ``order``-th derivative of the least-squares polynomial through the ``window`` nearest points.

    ``degree`` is ``order + 1`` by default. Near an edge the window stops at the edge.
    """
    degree = order + 1 if degree is None else degree
    if not order <= degree < window <= len(x):
        raise ValueError(
            f"Derivatives need order <= degree < window <= points on the axis, and these are {order}, "
            f"{degree}, {window} and {len(x)}. Change window or degree, or pass a longer record."
        )
    if np.diff(x).min(initial=1) <= 0:
        raise ValueError("An axis repeats a value or doesn't ascend. Average or drop the repeated entries.")
    columns = _windows(np.arange(len(x)) - window // 2, window, len(x))
    offsets = x[columns] - x[:, None]
    scale = abs(offsets).max(axis=1, keepdims=True) if window > 1 else np.ones((len(x), 1))
    q, r = np.linalg.qr((offsets / scale)[..., None] ** np.arange(degree + 1))
    return _banded(factorial(order) * np.linalg.solve(r, q.mT)[:, order] / scale**order, columns)


def difference_matrix(x: Array, order: int) -> sparse.csr_array:
    """Central finite differences: the polynomial that passes through the fewest points that will do."""
    window = order + 1 + order % 2
    return polynomial_matrix(x, order, window=window, degree=window - 1)


def derivative(
    data: xr.Dataset,
    name: str,
    *,
    smoothing: float = 0.0,
    window: int | None = 9,
    degree: int | None = None,
) -> xr.DataArray:
    """One derivative of a gridded Dataset, such as ``"u_xx"``, at every point.

    Parameters
    ----------
    smoothing
        The standard deviation, in cells, of the Gaussian that first smooths each frame.
    window, degree
        Of the local polynomials. ``window=None`` takes finite differences.
    """
    grid, term = to_grid(data), parse_term(name)
    if (
        len(term) != 1
        or term[0].function
        or term[0].name not in grid.fields
        or set(term[0].derivative) - set(grid.axes)
    ):
        raise ValueError(f"{name!r} is no derivative of {list(grid.fields)} along {list(grid.axes)}.")
    matrices = []
    for axis, x in grid.axes.items():
        matrix = gaussian_matrix(x, 0 if axis == "t" else smoothing)
        if order := term[0].derivative.count(axis):
            matrix = derivative_matrix(x, order, window, degree) @ matrix
        matrices.append(matrix)
    values = along(grid.fields[term[0].name], matrices)
    dims = [*(["t"] if "t" in grid.axes else []), *grid.chart.coords]
    coords = dict(zip(dims, grid.axes.values(), strict=True))
    coords |= {dim: np.sort(data[dim].values) for dim in dims if dim != "lon"}
    if "lon" in dims:  # eastward, which across the date line isn't ascending
        lon = data["lon"].values
        coords["lon"] = lon[np.argsort(grid.chart.project(np.column_stack([lon, lon]))[:, 0])]
    return xr.DataArray(values, coords, dims, name)


def derivative_matrix(x: Array, order: int, window: int | None, degree: int | None) -> sparse.csr_array:
    """Polynomial windows, or finite differences if ``window`` is None."""
    return (
        difference_matrix(x, order)
        if window is None
        else polynomial_matrix(x, order, window=window, degree=degree)
    )


def _windows(first: np.ndarray, length: int, points: int) -> np.ndarray:
    return np.clip(first, 0, points - length)[:, None] + np.arange(length)


def _banded(weights: Array, columns: np.ndarray) -> sparse.csr_array:
    n, length = weights.shape
    matrix = sparse.csr_array((weights.ravel(), columns.ravel(), length * np.arange(n + 1)), shape=(n, n))
    matrix.eliminate_zeros()
    return matrix
