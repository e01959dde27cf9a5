"""Whether equations are ill-posed on a gridded record, beyond the doubt that its noise leaves."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.pointwise import Sampler
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.stability import directions, runs_away, wave_rates
from rbfpde_lib.equations.system import Space, System, by_field
from rbfpde_lib.equations.terms import Token, time_order

WIDTH = 2.0  # of the smoothing, in cells
SHARE = 0.03  # of the points. Under that of rp.solve, since only those beyond doubt are counted here.


class Frozen(Space):
    """Points without stencils: the tokens' ``(count, 1)`` values are set, and not derived from a state."""

    def __init__(self, orders: Mapping[str, int], axes: Iterable[str]) -> None:
        self.orders, self.axes = dict(orders), tuple(axes)
        self.blocks = [Token(name, ("t",) * k) for name, order in orders.items() for k in range(order)]
        self.values: dict[Token, Array] = {}

    def evaluator(self, tokens: Iterable[Token]) -> Callable[[float, Array], dict[Token, Array]]:
        return lambda t, state: self.values


def ill_posed(equations: Mapping[str, Equation], grid: Grid, search: SearchSpace) -> bool:
    """The test of `rp.solve`, with the coefficients frozen at points spread over the record.

    Equations that can't be stepped in time pass, and so do coefficients that gaps hide.
    """
    try:
        equations = by_field(equations)
    except ValueError:
        return False
    orders = {name: time_order(equation.target) for name, equation in equations.items()}
    tokens = {token for equation in equations.values() for term in equation.coefficients for token in term}
    beyond = any(t.derivative.count("t") >= orders[t.name] for t in tokens if t.name in orders)
    # An axis too short for a difference passes too.
    if beyond or not tokens or not all(orders.values()) or min(map(len, grid.axes.values())) < 8:
        return False
    sampler = Sampler(grid, search, window=None, degree=None, trim=0.05, points=400)
    terms = [term for equation in equations.values() for term in equation.coefficients]
    varying = {token for term in terms for token in term if len(term) > 1 or token.function}
    space, suspect = Frozen(orders, search.axes), np.True_
    system, duration = System(equations, space), np.ptp(grid.axes["t"])
    shortest = np.array([np.pi / np.median(np.diff(grid.axes[axis])) for axis in space.axes])
    space.count = int(np.prod([len(rows) for rows in sampler.rows.values()]))
    for values in _plausible(sampler, varying):
        space.values = (
            dict.fromkeys(tokens, np.zeros((space.count, 1))) | values
        )  # a linear term's slope is fixed
        with np.errstate(all="ignore"):
            slopes = system.slopes(0.0, np.empty(0))
        seen = np.isfinite([np.zeros(space.count), *slopes.values()]).all(axis=0)
        slopes = {key: np.where(seen, slope, 0) for key, slope in slopes.items()}
        waves = shortest * directions(space, slopes)
        rates, shorter, limit = (wave_rates(space, slopes, k * waves) for k in (1, 2, 1000))
        # Growth below the leading order proves nothing: dispersion can carry a wave out of it in time.
        leading = limit.real.max(axis=-1) > 0.01 * abs(limit).max(axis=-1)
        suspect = suspect & runs_away(rates, shorter, duration) & leading
        if suspect.sum(axis=-1).max() <= SHARE * seen.sum():
            return False
    return True


def _plausible(sampler: Sampler, tokens: set[Token]) -> Iterator[dict[Token, Array]]:
    """The smoothed tokens, and then the same with each in turn moved to either end of its error.

    Where u is near zero, noise alone would otherwise make ``u*u_xx`` diffuse backwards.
    """
    values = {t: sampler.values(t._replace(function=""), WIDTH).reshape(-1, 1) for t in sorted(tokens)}
    yield values
    for token, value in values.items():
        if token.name in sampler.grid.fields:
            noise = sampler.noise(token.name) * np.sqrt(sampler.gain(token, WIDTH))
            noise *= token.name in sampler.space.fields
            error = 3 * noise + 0.05 * np.nan_to_num(abs(value)).max()
            yield from (values | {token: value + step} for step in (error, -error))
