"""The state at the start of a stretch, from all of its readings and the equations (incremental 4D-Var)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.linalg import solve_triangular

from rbfpde_lib.data.layout import Array
from rbfpde_lib.discovery.adjoint import Pushes, sweep_back
from rbfpde_lib.discovery.levels import Levels
from rbfpde_lib.discovery.prior import Mixture
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.marching import march_quickly
from rbfpde_lib.equations.stability import Diverged, stabilised
from rbfpde_lib.equations.system import Forcing, System
from rbfpde_lib.equations.terms import Token

SOLVER_ERROR = (
    0.01  # of a stretch's spread; with less, the stencils' faint tails would steer a fit to clean data
)
STEPS = 10  # in one time scale


@dataclass(frozen=True)
class Analysis:
    """A stretch, linearised about a trajectory. Rows are in units of their field's spread."""

    stretch: Stretch
    background: Array  # the fine state that the bumps are added to
    gradient: Array  # of the rows by the coarse starting state, (size, rows)
    responses: list[np.ndarray]  # of the rows to each part's bumps, (rows, bumps)
    mixture: Mixture
    innovation: Array  # the readings less the background's forecast of them
    columns: list[Array]  # of the rows by the coefficient of each candidate term

    @property
    def surprise(self) -> float:
        return self.mixture.surprise(self.innovation)

    def whiten(self, rows: Array) -> Array:
        return solve_triangular(self.mixture.factor, rows, lower=True, check_finite=False)

    def bumps(self, innovation: Array | None = None) -> list[Array]:
        """The posterior mean of the bumps' weights, ``(bumps, batch)`` for each part."""
        pull = self.mixture.solve(self.innovation[:, None] if innovation is None else innovation)
        return [
            weight * (part.T @ pull)
            for weight, part in zip(self.mixture.weights, self.responses, strict=False)
        ]


def explained(responses: Sequence[np.ndarray], bumps: Sequence[Array] | None) -> Array | float:
    """What one set of bumps adds to the rows, to first order."""
    return 0.0 if bumps is None else sum(part @ z[:, 0] for part, z in zip(responses, bumps, strict=True))


class Estimator:
    """Equations on two `Levels` of nodes."""

    def __init__(self, equations: Mapping[str, Equation], levels: Levels, forcing: Forcing) -> None:
        self.levels, self.forcing = levels, forcing
        self.fine, self.coarse = System(equations, levels.fine), System(equations, levels.coarse)

    def run(
        self, system: System, state: Array, t: Array, forcing: Forcing, weights: Array | None = None
    ) -> Iterator[Array]:
        """A ``(size, batch)`` state at each time, on either level."""
        self.levels.forcing.update(self.forcing, **forcing)
        longest, units = self.levels.scales.time / STEPS, self.levels.units(system.space)
        return chain.from_iterable(march_quickly(system, state, t, longest, units, weights))

    def follow(self, stretch: Stretch, state: Array) -> tuple[Array, Array]:
        """From a fine state at the first frame: the rows' misfit, and the coarse state at each knot."""
        space, levels = self.fine.space, self.levels
        reader, series, states = space.reader(stretch.points), [], []
        opening = space.bare.reader(stretch.points)
        for k, now in enumerate(self.run(self.fine, state[:, None], stretch.t, stretch.forcing)):
            series.append((reader if k else opening) @ space.extended(stretch.t[k], now)[:, 0])
            if k in stretch.knots:
                states.append(levels.carry(levels.filled(stretch.t[k], now), levels.coarse)[:, 0])
        return (stretch.means - stretch.average(np.array(series))) / self._spread(stretch), np.array(states)

    def level(self, stretch: Stretch) -> Array:
        """Each field flat, at the mean of its boundary values, or else of its readings."""
        space = self.fine.space
        background, field = np.zeros(space.size), stretch.rows[1] // len(stretch.points)
        for m, name in enumerate(space.orders):
            rows = space.rows.get(name)
            if rows is not None and not rows.b.any():
                background[space.block(Token(name))] = np.mean(rows.values(stretch.t[0]) / rows.a)
            elif (field == m).any():
                background[space.block(Token(name))] = stretch.means[field == m][: len(stretch.points)].mean()
        return background

    def first_guess(self, stretch: Stretch) -> Analysis:
        """An analysis that needs no trajectory: of the first frame, or under linear equations of all."""
        return self.analyse(
            stretch if self.fine.is_linear or len(stretch.t) == 1 else stretch.opening(), self.level(stretch)
        )

    def state(self, stretch: Stretch, background: Array, bumps: Sequence[Array] | None) -> Array:
        return (
            background
            if bumps is None
            else background + self.levels.lay(self.fine.space, stretch, bumps)[:, 0]
        )

    def analyse(
        self,
        stretch: Stretch,
        background: Array,
        bumps: Sequence[Array] | None = None,
        *,
        pushes: Pushes | None = None,
        start: Array | None = None,
    ) -> Analysis:
        """Linearise about the trajectory from ``background`` plus ``bumps``, and learn the covariance."""
        levels, space = self.levels, self.coarse.space
        misfit, states = self.follow(stretch, self.state(stretch, background, bumps))
        system = stabilised(self.coarse, stretch.t[0], states[0], np.ptp(stretch.t))
        with np.errstate(over="ignore", invalid="ignore"):
            gradient, columns = sweep_back(system, stretch, states, levels.units(space), pushes)
        if not np.abs(gradient).max() < 1e12:
            raise Diverged("The slightest change to the start grows without bound.")
        responses = [
            (mask * gradient[rows]).T @ shapes for rows, shapes, mask in levels.parts(space, stretch)
        ]
        innovation = misfit + explained(responses, bumps)
        errors = self.errors(stretch)
        parts = np.empty((len(responses) + len(errors), len(misfit), len(misfit)))
        for k, part in enumerate(responses):
            double = part.astype(float)
            np.matmul(double, double.T, out=parts[k])
        parts[len(responses) :] = errors
        rounds = 6
        if start is None:
            start, rounds = (
                np.r_[np.full(len(responses), len(space.blocks) / len(responses)), [1e-3] * len(errors)],
                15,
            )
        mixture = Mixture.learn(parts, self.noise(stretch), innovation, start, rounds)
        return Analysis(stretch, background, gradient, responses, mixture, innovation, columns)

    def assimilate(self, stretch: Stretch, background: Array | None = None) -> Analysis:
        """The analysis of a stretch on its own, or of its departure from a ``background`` forecast."""
        if background is None:
            analysis = self.first_guess(stretch)
            if analysis.stretch is not stretch:
                analysis = self.analyse(stretch, analysis.background, analysis.bumps())
            return analysis
        return self.analyse(stretch, background)

    def polish(self, analysis: Analysis) -> Analysis:
        """Take up what the linearisation missed, with one more trajectory and the same gradients."""
        if self.fine.is_linear or len(analysis.stretch.t) == 1:
            return analysis
        bumps = analysis.bumps()
        misfit, _ = self.follow(analysis.stretch, self.state(analysis.stretch, analysis.background, bumps))
        return replace(analysis, innovation=misfit + explained(analysis.responses, bumps))

    def noise(self, stretch: Stretch) -> Array:
        """The variance of each row's white error: the sensor's, and the solver's once it has run."""
        field, scales = stretch.rows[1] // len(stretch.points), self.levels.scales
        orders = np.array(list(self.fine.space.orders.values()))[field]
        solver = SOLVER_ERROR * np.maximum(stretch.spread / scales.spread, 0.02)[field]
        solver *= np.minimum(stretch.ages / scales.time, 1) ** orders
        return self.sensor_noise(stretch) + solver**2

    def sensor_noise(self, stretch: Stretch) -> Array:
        noise = self.levels.scales.noise[stretch.rows[1] // len(stretch.points)]
        return (noise / self._spread(stretch)) ** 2 / stretch.counts

    def _spread(self, stretch: Stretch) -> Array:
        return self.levels.scales.spread[stretch.rows[1] // len(stretch.points)]

    def errors(self, stretch: Stretch) -> list[Array]:
        """Covariances of what the equations miss at each sensor: an offset and a drift, which may be greater
        near the edge and where the field is active.
        """
        column, age = stretch.rows[1], stretch.ages / self.levels.scales.time
        early, late = np.minimum.outer(age, age), np.maximum.outer(age, age)
        depth, errors = self.levels.domain.depth(stretch.points), []
        edge = np.exp(-4 * (depth - depth.min()) / stretch.gap)[column % len(stretch.points)]
        busy = stretch.activity.ravel()[column] ** 2 + 1e-3
        for m, order in enumerate(self.fine.space.orders.values()):
            same = np.equal.outer(column, column) * (column // len(stretch.points) == m)
            # White noise in the equation, integrated once or twice.
            drift = same * (early if order == 1 else early**2 * (late / 2 - early / 6))
            errors += [same * busy, drift, drift * edge, drift * busy]
        return errors
