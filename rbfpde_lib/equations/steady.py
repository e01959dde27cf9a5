"""Steady states, by Newton's method and a sparse linear solver."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np
from numpy.linalg import norm
from scipy import sparse
from scipy.sparse.linalg import gmres

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.stability import Diverged, check_elliptic
from rbfpde_lib.equations.stepping import factorised
from rbfpde_lib.equations.system import System

MULTIGRID_FROM = {1: np.inf, 2: 5000, 3: 1500}  # unknowns, by dimension; below this, LU is as quick
TOLERANCE = 1e-10  # on the residual, relative to the right side


def settle(system: System, state: Array) -> Array:
    """The state at which the rate is zero, by damped Newton steps from ``state``."""
    free, single = system.space.free, len(system.equations) == 1
    if single and system.space.nodes.period is None:
        check_elliptic(system, state)
    large = single and free.sum() >= MULTIGRID_FROM[min(len(system.space.axes), 3)]

    def correction(solve: Callable[[Array], Array], y: Array) -> Array:
        step = np.zeros_like(y)
        step[free] = solve(-system.rate(0.0, y[:, None])[free, 0])
        return step

    for _ in range(60):
        jacobian = system.jacobian(0.0, state)[free][:, free]
        if np.abs(jacobian.sum(axis=1)).max() <= 1e-11 * np.abs(jacobian.data).max(initial=0):
            raise ValueError("The solution is fixed only up to a constant. Give a Dirichlet value somewhere.")
        solve = multigrid(jacobian) if large and jacobian.diagonal().all() else factorised(jacobian)
        step = correction(solve, state)
        length = norm(step)
        if system.is_linear or length <= 1e-9 * norm(state):
            return state + step
        shares = 0.5 ** np.arange(12)
        shorter = (s for s in shares if norm(correction(solve, state + s * step)) < length)
        if not (share := next(shorter, 0)):
            break
        state = state + share * step
    raise Diverged("Newton's method found no steady solution. Pass a closer first guess as `initial`.")


def multigrid(matrix: sparse.csr_array) -> Callable[[Array], Array]:
    """A solver by GMRES and algebraic multigrid, whose cost is in proportion to the nodes.

    Multigrid suits operators like the Laplacian. On any other it stalls, and a factorisation takes over.
    """
    import pyamg

    scale = np.sign(matrix.diagonal()) / np.maximum.reduceat(np.abs(matrix.data), matrix.indptr[:-1])
    unit = sparse.csr_array(sparse.diags_array(scale) @ matrix)
    # The cycle runs on the large negative weights alone: a small stencil, on which Gauss-Seidel converges.
    lumped = unit.copy()
    strongest = np.minimum.reduceat(unit.data, unit.indptr[:-1])
    lumped.data[unit.data > np.repeat(0.1 * strongest, np.diff(unit.indptr))] = 0
    lumped = lumped + sparse.diags_array(unit.sum(axis=1) - lumped.sum(axis=1))
    lumped.indices, lumped.indptr = lumped.indices.astype(np.int32), lumped.indptr.astype(np.int32)
    cycle = pyamg.ruge_stuben_solver(
        lumped,
        interpolation="direct",
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        max_coarse=1000,
        coarse_solver="splu",
    ).aspreconditioner()
    direct = cache(lambda: factorised(matrix))

    def solve(right: Array) -> Array:
        found, residual = np.zeros_like(right), scale * right
        miss, before, allowed = float(norm(residual)), np.inf, TOLERANCE * norm(residual)
        with np.errstate(all="ignore"), suppress(RuntimeError):  # the coarsest level may be singular
            while miss < before / 30 and not direct.cache_info().currsize:
                found += gmres(unit, residual, M=cycle, rtol=1e-6, restart=40, maxiter=1)[0]
                residual = scale * right - unit @ found
                miss, before = float(norm(residual)), miss
                if miss <= allowed + 1e-14 * norm(found) < np.inf:
                    return found
        return direct()(right)

    return solve
