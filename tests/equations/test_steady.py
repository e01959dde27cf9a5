import numpy as np
import pytest
from scipy.sparse.linalg import spsolve

import rbfpde_lib as rp
from rbfpde_lib.equations import steady
from rbfpde_lib.equations.system import System
from rbfpde_lib.rbf.domains import Nodes

LATTICE = rp.Disk().nodes(1500)
MOVES = LATTICE.spacing * np.random.default_rng(0).uniform(-0.25, 0.25, LATTICE.interior.shape)
SCATTERED = Nodes(LATTICE.interior + MOVES, LATTICE.boundary, LATTICE.normals)


@pytest.mark.parametrize(
    ("equation", "boundary", "suits"),
    [
        ("u_xx + u_yy = 1", 0.0, True),
        ("u_xx + 0.2*u_yy - 10*u_x = 1", 0.0, True),
        ("1e12*u = u_xx + u_yy", 0.0, True),
        ("u_xx + u_yy = 1", rp.Robin(1, 1), True),
        ("u_xx + u_yy + 900*u = 1", 0.0, False),
        ("u_xx - u_yy + u = 1", 0.0, False),
    ],
)
def test_multigrid_agrees_with_a_factorisation_and_resorts_to_one_if_it_must(
    equation, boundary, suits, monkeypatch
):
    system = System.on(equation, SCATTERED, boundary)
    free, factorised, calls = system.space.free, steady.factorised, []
    matrix = system.jacobian(0.0, np.zeros(len(free)))[free][:, free]
    monkeypatch.setattr(steady, "factorised", lambda matrix: calls.append(1) or factorised(matrix))
    solve, right = steady.multigrid(matrix), np.random.default_rng(1).random(free.sum())
    assert not solve(0 * right).any()
    expected = spsolve(matrix.tocsc(), right)
    np.testing.assert_allclose(solve(right), expected, atol=1e-9 * np.abs(expected).max(), rtol=0)
    assert len(calls) == (not suits)


def test_a_large_nonlinear_problem():
    def exact(t, p):
        return 1 / (3 + 0.6 * p[:, 0] + 0.8 * p[:, 1])

    nodes = rp.Disk().nodes(6000)
    u = rp.solve("u_xx + u_yy = 2*u**3", nodes=nodes, boundary=exact).u
    np.testing.assert_allclose(u, exact(0, nodes.points), atol=1e-8)
