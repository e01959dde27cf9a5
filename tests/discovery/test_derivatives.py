import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import savgol_filter

from rbfpde_lib import problems
from rbfpde_lib.discovery.derivatives import derivative, difference_matrix, gaussian_matrix, polynomial_matrix

X = np.linspace(0, 2, 60)
VALUES = np.random.default_rng(0).standard_normal(60)


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_even_windows_are_savitzky_golay_filters(order):
    expected = savgol_filter(VALUES, 9, 4, deriv=order, delta=X[1])
    assert polynomial_matrix(X, order, degree=4) @ VALUES == pytest.approx(expected, rel=1e-8)


def test_smoothing_matches_scipy_inside_and_keeps_constants_at_the_edge():
    matrix = gaussian_matrix(X, 2.0)
    assert (matrix @ VALUES)[6:-6] == pytest.approx(gaussian_filter1d(VALUES, 2.0, truncate=3)[6:-6])
    assert matrix @ np.ones(60) == pytest.approx(1)


def test_uneven_windows_are_exact_for_polynomials():
    x = np.sort(np.random.default_rng(1).uniform(0, 1, 40))
    assert polynomial_matrix(x, 2) @ x**3 == pytest.approx(6 * x)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_differences_converge_at_second_order(order):
    grids = [np.linspace(0, 1, n) for n in (21, 41)]
    coarse, fine = ((difference_matrix(x, order) @ np.exp(x) - np.exp(x))[len(x) // 2] for x in grids)
    assert coarse / fine == pytest.approx(4, rel=0.02)


def test_axes_go_by_name_and_gaps_stay_local():
    data = problems.wave_2d(21).data
    data.u[10, 10, 10] = np.nan
    plain = derivative(data, "u_xy", window=5)
    turned = derivative(data.transpose("y", "t", "x").isel(x=slice(None, None, -1)), "u_xy", window=5)
    assert plain.equals(turned)
    assert 16 <= plain.isnull().sum() <= 25


def test_a_short_axis_is_refused():
    with pytest.raises(ValueError, match="longer record"):
        polynomial_matrix(X[:5], 1)
