import numpy as np
import pytest

from rbfpde_lib.discovery.bases import Splines, Windows, along


def test_along_applies_one_matrix_an_axis():
    rng = np.random.default_rng(0)
    array, matrices = rng.random((3, 4, 5)), [rng.random((k + 3, k)) for k in (3, 4, 5)]
    assert along(array, matrices) == pytest.approx(np.einsum("abc,ia,jb,kc->ijk", array, *matrices))


@pytest.mark.parametrize("order", range(1, 7))
def test_windows_are_orthonormal_and_integrate_by_parts(order):
    windows = Windows(3.0, range(2, 14), order, 60)
    assert windows.integrals[0] @ windows.values[0].T == pytest.approx(np.eye(12), abs=1e-10)
    field = np.exp(2 * windows.nodes)
    moved = (-1) ** order * windows.integrals[order] @ field
    assert moved == pytest.approx(windows.integrals[0] @ (2**order * field), rel=1e-6)


def test_splines_converge_at_high_order_on_an_uneven_axis():
    points, nodes = np.linspace(0, 1, 400) ** 1.3, np.linspace(0.1, 0.9, 50)
    errors = []
    for count in (30, 60):
        basis = Splines(points, count)
        assert basis.analysis @ basis.synthesis == pytest.approx(np.eye(count), abs=1e-9)
        errors.append(
            abs(basis.at(nodes, 2) @ basis.analysis @ np.sin(20 * points) + 400 * np.sin(20 * nodes)).max()
        )
    assert errors[0] / errors[1] > 2**6
