"""Random sparse PDEs with their solutions, to try discovery on equations that nobody chose."""

from itertools import combinations_with_replacement
from math import prod

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Term, Token, product, time_order
from rbfpde_lib.problems.fields import Case, grid_dataset
from rbfpde_lib.problems.spectral import Torus, integrate

# By dimension: the grid, the number of frames, and the range of the initial state's highest wavenumber.
GRIDS = {1: ((256,), 128, (4.0, 8.0)), 2: ((48, 48), 48, (2.2, 3.2))}
STEP = 0.05  # of time, where a term of weight 1 changes the field by its own size in time 1
LEAST_SHARE = 0.05  # of the left side that each term must explain and the other terms can't


def random_pde(
    seed: int, *, dimension: int | None = None, order: int | None = None, fields: int | None = None
) -> Case:
    """A random equation, or a coupled pair, and one periodic solution in random units.

    Each equation has a linear part that makes it well posed (diffusion, hyperdiffusion, dispersion or waves,
    perhaps damped) and one to three random products of up to three factors. A draw is repeated if its
    solution blows up, dies out, outruns the grid or leaves one of its terms without visible effect.

    Parameters
    ----------
    dimension, order, fields
        The space dimension, the order in time and the number of fields, each 1 or 2. By default random.
    """
    if not {dimension, order, fields} <= {None, 1, 2}:
        raise ValueError("dimension, order and fields are each 1, 2 or None.")
    rng = np.random.default_rng(seed)
    drawn = 1 + (rng.random(3) < 0.3)
    dimension, order, names = dimension or drawn[0], order or drawn[1], "uv"[: fields or drawn[2]]
    shape, frames, wavenumbers = GRIDS[dimension]
    torus = Torus(shape)
    while True:
        start = np.zeros((order, len(names), *shape))
        wavenumber = rng.uniform(*wavenumbers)
        start[0] = [torus.random_field(rng, wavenumber) + rng.choice([0, rng.uniform(0, 2)]) for _ in names]
        equations = [_draw(name, names, start, torus, rng) for name in names]
        states = _solve(equations, start, frames, torus)
        if states is not None and all(_evident(equation, names, states, torus) for equation in equations):
            break

    unit = {name: 10 ** rng.uniform(-2, 2) for name in ("t", *torus.axes, *names)}

    def size(term: Term) -> float:
        return prod(unit[token.name] / prod(unit[axis] for axis in token.derivative) for token in term)

    scaled = {
        name: Equation(
            e.target, {term: c * size(e.target) / size(term) for term, c in e.coefficients.items()}
        )
        for name, e in zip(names, equations, strict=True)
    }
    axes = {name: unit[name] * axis for name, axis in {"t": STEP * np.arange(frames), **torus.axes}.items()}
    return Case(grid_dataset(axes, **{n: unit[n] * states[0, m] for m, n in enumerate(names)}), scaled)


def _column(term: Term, names: str, state: Array, torus: Torus) -> Array:
    column = np.ones(state.shape[2:])
    for token in term:
        column *= torus.values(
            torus.symbol(token) * torus.modes(state[time_order((token,)), names.index(token.name)])
        )
    return column


def _draw(name: str, names: str, start: Array, torus: Torus, rng: np.random.Generator) -> Equation:
    """Terms get weights, which are their typical sizes at the start; the coefficients follow from those."""
    order, axes = len(start), list(torus.axes)

    def own(axis: str, k: int) -> Term:
        return (Token(name, (axis,) * k),)

    def either(low: float, high: float) -> float:
        return rng.choice([-1, 1]) * rng.uniform(low, high)

    highest = 2 if len(axes) == 2 else rng.choice([2, 2, 3, 4] if order == 1 else [2, 2, 2, 4])
    strength = (1.0, 4.0) if order == 2 else (0.4, 1.2) if highest == 3 else (0.1, 0.4)
    sign = {2: 1, 3: rng.choice([-1, 1]), 4: -1}[highest]
    weights = {own(axis, highest): sign * rng.uniform(*strength) / len(axes) for axis in axes}

    # Higher derivatives in a product, or odd ones in a wave equation, would mostly make it ill posed.
    derivatives = [d for k in range(3) for d in combinations_with_replacement(axes, k)]
    odds = np.array([(1.0, 0.6 / len(axes), 0.15 / len(axes) ** 2)[len(d)] for d in derivatives])
    wanted = len(weights) + rng.choice([1, 2, 3], p=[0.4, 0.4, 0.2])
    while len(weights) < wanted:
        picks = rng.choice(len(odds), rng.choice([1, 2, 3], p=[0.3, 0.5, 0.2]), p=odds / odds.sum())
        term = product(*(Token(names[rng.integers(len(names))], derivatives[k]) for k in picks))
        if sum(len(token.derivative) for token in term) <= highest:
            weights.setdefault(term, either(0.15, 0.6) * order)
    coefficients = {
        term: weight / np.sqrt(np.mean(_column(term, names, start, torus) ** 2))
        for term, weight in weights.items()
    }
    if order == 2 and rng.random() < 0.5:
        coefficients[own("t", 1)] = -rng.uniform(0.15, 0.5)
    return Equation(own("t", order), coefficients)


def _solve(equations: list[Equation], start: Array, frames: int, torus: Torus) -> Array | None:
    """The states as ``(order, fields, frames, *grid)``, if they stay bounded, alive and resolved."""
    if len(equations) == 2 and not all(len({token.name for token in e.tokens}) == 2 for e in equations):
        return None
    fine = torus.radius > torus.shape[0] / 3
    states = []
    try:
        for _, state in zip(range(frames), integrate(equations, start, STEP, max_substeps=4), strict=False):
            spectra = abs(torus.modes(state[0])) / prod(torus.shape)
            if abs(state[0]).max() > 12 or spectra[:, fine].max() > 1e-4:
                return None
            states.append(state)
    except FloatingPointError:
        return None
    result = np.moveaxis(np.array(states), 0, 2)
    alive = result[0, :, frames // 2 :].std(axis=torus.dims).mean(axis=1) > 0.1
    smooth = np.diff(result[0], 4, axis=1).std() < 0.01
    return result if alive.all() and smooth else None


def _evident(equation: Equation, names: str, states: Array, torus: Torus) -> bool:
    columns = np.array(
        [c * _column(t, names, states[:, :, ::4], torus).ravel() for t, c in equation.coefficients.items()]
    )
    own_part = np.diag(np.linalg.pinv(columns @ columns.T)) ** -0.5
    return bool(own_part.min() > LEAST_SHARE * np.linalg.norm(columns.sum(axis=0)))
