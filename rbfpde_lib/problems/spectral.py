"""Reference solutions on a periodic box: Fourier modes in space, exponential Runge-Kutta in time.

This shares nothing with `rp.solve` or with discovery but the equation, so it can check both.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import prod

import numpy as np
from scipy import fft

from rbfpde_lib.data.layout import Array, axis_names
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Token, apply, time_order

TOLERANCE = 1e-4  # on a step's second-order error estimate; the step itself is of fourth order


class Torus:
    """An even grid of ``shape`` points on [0, 2 pi)^d, and its Fourier modes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.dims = shape, tuple(range(-len(shape), 0))
        names = axis_names(len(shape))
        self.axes = {name: 2 * np.pi * np.arange(n) / n for name, n in zip(names, shape, strict=True)}
        modes = [*(fft.fftfreq(n, 1 / n) for n in shape[:-1]), fft.rfftfreq(shape[-1], 1 / shape[-1])]
        self.k = dict(zip(names, np.meshgrid(*modes, indexing="ij"), strict=True))
        self.radius = np.sqrt(sum(k**2 for k in self.k.values()))

    def modes(self, values: Array) -> np.ndarray:
        return fft.rfftn(values, axes=self.dims)

    def values(self, modes: np.ndarray) -> Array:
        return fft.irfftn(modes, self.shape, axes=self.dims)

    def symbol(self, token: Token) -> np.ndarray:
        """What a token's space derivatives multiply each mode by."""
        return prod(
            (1j * self.k[axis] for axis in token.derivative if axis != "t"), start=self.radius * 0j + 1
        )

    def random_field(self, rng: np.random.Generator, wavenumber: float) -> Array:
        """Mean 0 and standard deviation 1, with modes that fade as exp(-(k / wavenumber)^4)."""
        envelope = np.exp(-((self.radius / wavenumber) ** 4)) * (self.radius > 0)
        field = self.values(self.modes(rng.standard_normal(self.shape)) * envelope)
        return field / field.std()


def exponential_weights(rates: np.ndarray, h: float) -> tuple[np.ndarray, ...]:
    """For w_t = rates * w + N(w): each mode's factor over half a step ``h``, and ETDRK4's four weights."""
    # The formulas cancel badly near z = 0, so each is taken as its mean on a circle round z.
    z = h * rates[..., None] + np.exp(2j * np.pi * (np.arange(16) + 0.5) / 16)
    e = np.exp(z)
    cubics = -4 - z + e * (4 - 3 * z + z**2), 4 + 2 * z + e * (2 * z - 4), -4 - 3 * z - z**2 + e * (4 - z)
    stages = (np.exp(z / 2) - 1) / z, *(cubic / z**3 for cubic in cubics)
    return np.exp(h * rates / 2), *(h * stage.mean(axis=-1) for stage in stages)


def integrate(
    equations: Sequence[Equation], start: Array, dt: float, *, max_substeps: int = 256
) -> Iterator[Array]:
    """Yield ``start`` and then the state after each ``dt``, without end.

    The equations are all for u_t or all for u_tt. A state has shape ``(order, len(equations), *grid)``: the
    fields, then, at second order, their time derivatives. The steps are Cox and Matthews' ETDRK4, which is
    exact for each field's own linear derivative terms. FloatingPointError means that the solution blew up.
    """
    torus, order = Torus(start.shape[2:]), time_order(equations[0].target)
    row = {equation.target[0].name: m for m, equation in enumerate(equations)}
    linear = np.zeros((len(row), *torus.radius.shape), complex)
    rest = []
    for m, equation in enumerate(equations):
        for term, value in equation.coefficients.items():
            own = len(term) == 1 and row[term[0].name] == m and not term[0].function
            if own and term[0].derivative and not time_order(term):
                linear[m] += value * torus.symbol(term[0])
            else:
                rest.append((m, value, term))
    tokens = sorted({token for _, _, term in rest for token in term})
    symbols = np.array([torus.symbol(token) for token in tokens])
    place = [time_order((token,)) for token in tokens], [row[token.name] for token in tokens]

    # u_tt = L u + N becomes w_t = +-s w + N + u for w = u_t +- s u. With s^2 = L - 1, s is not 0 at k = 0.
    s = np.sqrt(linear - 1)
    rates = linear[None] if order == 1 else np.array([s, -s])

    def unpack(w: np.ndarray) -> np.ndarray:
        return w if order == 1 else np.array([(w[0] - w[1]) / (2 * s), (w[0] + w[1]) / 2])

    def slope(w: np.ndarray) -> np.ndarray:
        state, total = unpack(w), np.zeros(start.shape[1:])
        columns = torus.values(state[place] * symbols) if tokens else ()
        factor = {token: apply(token.function, c) for token, c in zip(tokens, columns, strict=True)}
        for m, value, term in rest:
            total[m] += prod((factor[token] for token in term), start=value)
        return torus.modes(total) + (state[0] if order == 2 else 0)

    weights = cache(lambda substeps: exponential_weights(rates, dt / substeps))

    @np.errstate(all="ignore")
    def advance(w: np.ndarray, substeps: int) -> np.ndarray | None:
        half, q, first, middle, last = weights(substeps)
        for _ in range(substeps):
            nw = slope(w)
            na = slope(a := half * w + q * nw)
            nb = slope(half * w + q * na)
            nc = slope(c := half * a + q * (2 * nb - nw))
            w = half**2 * w + first * nw + middle * (na + nb) + last * nc
            if not np.linalg.norm(w - c) <= TOLERANCE * np.linalg.norm(w) < np.inf:
                return None
        return w

    w, substeps = torus.modes(start), 1
    if order == 2:
        w = w[1] + rates * w[0]
    while True:
        yield torus.values(unpack(w))
        while (stepped := advance(w, substeps)) is None:
            substeps *= 2
            if substeps > max_substeps:
                raise FloatingPointError("The solution blows up, or changes too fast for this time step.")
        w = stepped
