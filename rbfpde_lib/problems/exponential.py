"""Burgers-Fisher by fourth-order exponential time differencing, in the Laplacian's finite-element modes."""

from collections.abc import Callable

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.problems.elements import Elements
from rbfpde_lib.problems.spectral import exponential_weights

EARLY = 0.6  # until this time the flow is fastest, and a frame takes two steps


class BurgersFisher:
    """Advances many runs together. Diffusion is exact; advection, growth and the source take four stages.

    Arrays are ``(modes or nodes, 2, runs)`` in single precision, which is far finer than the mesh.
    """

    def __init__(
        self,
        mesh: Elements,
        steady: Array,
        viscosity: float,
        growth: float,
        source: Callable[[float, Array], Array] | None,
        dt: float,
    ) -> None:
        self.mesh, self.growth, self.source, self.dt = mesh, growth, source, dt
        rates, modes = mesh.modes()
        self.weights = {parts: _weights(viscosity * rates, dt / parts) for parts in (1, 2)}
        tests = (mesh.shapes[0] * mesh.basis.dx[..., None]).mT
        self.modes, self.steady, self.shapes, self.tests = map(
            _single, (modes, steady[..., None], mesh.shapes, tests)
        )
        self.assembly = mesh.assembly

    def run(self, first: Array, fine: Array, steps: int, limit: float) -> list[np.ndarray | None]:
        """Each run's ``(nodes, steps + 1, 2)`` frames, or None if it passes ``limit``.

        ``first`` is the initial state at the nodes, and ``fine`` at the quadrature points. The steps start
        from its least-squares projection on the fields that have the boundary values.
        """
        mesh = self.mesh
        offset = (mesh.probes(mesh.quadrature) @ self.steady[..., 0])[..., None]
        y = self._project(_single(mesh.load(fine - offset)))
        frames = np.empty((steps + 1, *first.shape), np.float32)
        frames[0], alive, u = first, np.arange(first.shape[-1]), self._field(y)
        with np.errstate(over="ignore", invalid="ignore"):
            for step in range(steps):
                parts = 2 if step * self.dt < EARLY else 1
                for part in range(parts):
                    y = self._step((step + part / parts) * self.dt, y, u, parts)
                    u = self._field(y)
                if not (bounded := np.abs(u).max(axis=(0, 1)) < limit).all():
                    y, u, alive = y[..., bounded], u[..., bounded], alive[bounded]
                if not len(alive):
                    break
                frames[step + 1][..., alive] = u
        return [frames[..., run].swapaxes(0, 1) if run in alive else None for run in range(first.shape[-1])]

    def _step(self, t: float, y: np.ndarray, u: np.ndarray, parts: int) -> np.ndarray:
        dt, (half, q, start, middle, end) = self.dt / parts, self.weights[parts]
        k1 = self._rate(t, u)
        a = half * y + q * k1
        k2 = self._rate(t + dt / 2, self._field(a))
        k3 = self._rate(t + dt / 2, self._field(half * y + q * k2))
        k4 = self._rate(t + dt, self._field(half * a + q * (2 * k3 - k1)))
        return half**2 * y + start * k1 + middle * (k2 + k3) + end * k4

    def _field(self, y: np.ndarray) -> np.ndarray:
        return self.steady + np.tensordot(self.modes, y, 1)

    def _project(self, load: np.ndarray) -> np.ndarray:
        return (self.modes.T @ load).reshape(self.modes.shape[1], 2, -1)

    def _rate(self, t: float, u: np.ndarray) -> np.ndarray:
        """All but diffusion, from values at the nodes to the modes."""
        cells = self.mesh.cells
        w, w_x, w_y = (self.shapes @ u.reshape(len(u), -1)[cells]).reshape(3, len(cells), -1, *u.shape[1:])
        rate = self.growth * w * (1 - w) - w[:, :, :1] * w_x - w[:, :, 1:] * w_y
        if self.source:
            rate += np.reshape(self.source(t, self.mesh.quadrature), (*w.shape[:2], -1, 1))
        return self._project(
            self.assembly @ (self.tests @ rate.reshape(*w.shape[:2], -1)).reshape(cells.size, -1)
        )


def _weights(decay: Array, dt: float) -> list[np.ndarray]:
    """Each mode's decay over half a step, and the weights of its stages."""
    half, *stages = exponential_weights(-decay[:, None, None], dt)
    # Smaller factors would underflow, which is slow.
    return [_single(np.maximum(half, np.exp(-20))), *(_single(stage.real) for stage in stages)]


def _single(array: Array) -> np.ndarray:
    return np.ascontiguousarray(array, dtype=np.float32)
