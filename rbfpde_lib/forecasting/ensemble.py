"""The state at the end of a history, with an ensemble around it for what the readings leave open."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.assimilation import Analysis, Estimator
from rbfpde_lib.discovery.stretches import Stretch, cut
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import Forcing
from rbfpde_lib.forecasting.scores import BAND

REMEMBERED = 6  # stretches; older readings no longer bear on the state
NUDGE = 0.01  # members stay this near the forecast, so that none blows up and their spread is linear


class Ensemble:
    """Takes in a history stretch by stretch, each correcting the forecast from those before.

    ``state`` is on the fine nodes. ``offsets`` (size, members) are draws of its error on the coarse nodes,
    and ``weights`` (terms, 1 + members) the coefficients that each member runs with.
    """

    def __init__(
        self,
        estimator: Estimator,
        history: Readings,
        forcing: Forcing,
        covariance: Array,
        *,
        members: int = 12,
    ) -> None:
        self.estimator, self.levels, self.forcing = estimator, estimator.levels, forcing
        self.rng, self.offsets = np.random.default_rng(0), np.zeros((estimator.coarse.space.size, members))
        size = np.sqrt(covariance.diagonal()) + 1e-300
        values, vectors = np.linalg.eigh(covariance / size / size[:, None])
        draws = (
            size[:, None]
            * (vectors * np.sqrt(values.clip(0)))
            @ self.rng.standard_normal((len(size), members))
        )
        self.weights = estimator.coarse.weights[:, None] + NUDGE * np.column_stack([0 * size, draws])
        self.state: Array | None = None
        self.t = history.t[0]
        for stretch in cut(history, self.levels.scales, forcing, linear=estimator.fine.is_linear)[
            -REMEMBERED:
        ]:
            self._take_in(stretch)

    def forecast(self, t: Array, at: Array) -> tuple[Array, Array]:
        """The mean and the spread at ``(n, d)`` points, each ``(len(t), n, M)``. NaN after a blow-up."""
        assert self.state is not None
        fine, coarse, times = self.levels.fine, self.levels.coarse, np.r_[self.t, t]
        mean, spread = np.full((2, len(times), len(fine.orders) * len(at)), np.nan)
        reader, rough_reader = fine.reader(at), coarse.reader(at)
        with suppress(Diverged):
            for k, state in enumerate(
                self.estimator.run(self.estimator.fine, self.state[:, None], times, self.forcing)
            ):
                mean[k] = reader @ fine.extended(times[k], state)[:, 0]
        if not np.isfinite(mean[1]).all():
            return (mean[1:].reshape(len(t), -1, len(at)).swapaxes(1, 2),) * 2
        # The spread changes slowly, so it is taken at fewer times.
        reach = int(np.isfinite(mean).all(axis=1).sum())
        sampled = np.unique(
            np.r_[0, np.geomspace(1, reach - 1, 12), np.linspace(0, reach - 1, 40)].round().astype(int)
        )
        variances = []
        for k, batch in zip(sampled, self._members(times[sampled]), strict=False):
            values = rough_reader @ coarse.extended(times[k], batch)
            # The two sets of nodes differ by more than the fine one's own error, where that error lies.
            solver = (0.25 * (values[:, 0] - mean[k])) ** 2 * (k > 0)
            moved = (0.003 * (mean[k] - mean[0])).reshape(len(fine.orders), -1) ** 2
            floor = np.repeat(moved.mean(axis=1), len(at))
            variances.append(np.mean(((values[:, 1:] - values[:, :1]) / NUDGE) ** 2, axis=1) + solver + floor)
        place = np.interp(times[:reach], times[sampled[: len(variances)]], np.arange(len(variances)))
        below, share = place.astype(int), (place % 1)[:, None]
        spreads = np.sqrt([*variances, variances[-1]])
        spread[:reach] = (1 - share) * spreads[below] + share * spreads[below + 1]
        return tuple(part[1:].reshape(len(t), -1, len(at)).swapaxes(1, 2) for part in (mean, spread))  # type: ignore[return-value]

    def best_places(self, until: float, count: int) -> Array:
        """Greedily, the nodes whose present values explain most of the ensemble's variance until then."""
        space, scales = self.levels.coarse, self.levels.scales
        inside = len(space.nodes.interior)
        if not 1 <= count <= min(inside, 50):
            raise ValueError(f"count must be from 1 to {min(inside, 50)}, not {count}.")
        times, frames = np.linspace(self.t, until, 11), []
        for time, batch in zip(times, self._members(times), strict=False):
            values = (space.reader() @ space.extended(time, batch)).reshape(
                len(space.orders), space.count, -1
            )
            frames.append(
                (values[:, :inside, 1:] - values[:, :inside, :1]) / NUDGE / scales.spread[:, None, None]
            )
        members = frames[0].shape[-1]
        present, later = frames[0] / members**0.5, np.reshape(frames[1:] or frames, (-1, members))
        energy, left, chosen = later.T @ later, np.eye(members), list[int]()
        noise = (scales.noise / scales.spread) ** 2 + 1e-4
        for _ in range(count):
            pulled = present @ left
            gains = ((pulled @ energy) * pulled).sum(axis=2) / (
                (pulled * present).sum(axis=2) + noise[:, None]
            )
            gains[:, chosen] = 0
            chosen.append(int(gains.sum(axis=0).argmax()))
            for row, variance in zip(present[:, chosen[-1]], noise, strict=True):
                left = left - np.outer(left @ row, left @ row) / (row @ left @ row + variance)
        return space.nodes.interior[chosen]

    def _take_in(self, stretch: Stretch) -> None:
        estimator = self.estimator
        try:
            if self.state is not None:
                self._advance(stretch.t[0])
            analysis = estimator.assimilate(stretch, self.state)
            analysis = estimator.polish(analysis)
            self._correct(analysis)
            self._advance(stretch.t[-1])
        except Diverged:  # start afresh from the last frame, which needs no trajectory
            self.offsets[:] = 0
            self._correct(estimator.assimilate(stretch.closing()))

    def _correct(self, analysis: Analysis) -> None:
        """Move to the analysis. Each member gets a fresh draw of the prior, and the readings' pull on it."""
        stretch, space, members = analysis.stretch, self.levels.coarse, self.offsets.shape[1]
        self.t, self.state = (
            stretch.t[0],
            self.estimator.state(stretch, analysis.background, analysis.bumps()),
        )
        weights = analysis.mixture.weights
        draws = [
            w**0.5 * self.rng.standard_normal((part.shape[1], members))
            for w, part in zip(weights, analysis.responses, strict=False)
        ]
        errors = np.diag(self.estimator.noise(stretch)) + np.tensordot(
            weights[len(draws) :], self.estimator.errors(stretch), 1
        )
        seen = np.linalg.cholesky(errors * (1 + 1e-9 * np.eye(len(errors)))) @ self.rng.standard_normal(
            (len(errors), members)
        )
        seen += analysis.gradient.T @ (self.offsets / self.levels.units(space)[:, None])
        seen += sum(part @ draw for part, draw in zip(analysis.responses, draws, strict=True))
        self.offsets += self.levels.lay(
            space, stretch, [d - pull for d, pull in zip(draws, analysis.bumps(seen), strict=True)]
        )

    def _advance(self, t: float) -> None:
        assert self.state is not None
        if t > self.t:
            times = np.array([self.t, t])
            *_, batch = self._members(times)
            *_, state = self.estimator.run(self.estimator.fine, self.state[:, None], times, self.forcing)
            self.t, self.state = t, self.levels.filled(t, state)[:, 0]
            self.offsets = (batch[:, 1:] - batch[:, :1]) / NUDGE

    def _members(self, times: Array) -> Iterator[Array]:
        """The coarse state and its nudged members at each time, for as long as they stay bounded."""
        assert self.state is not None
        centre = self.levels.carry(self.state, self.levels.coarse)[:, None]
        batch = centre + NUDGE * np.column_stack([0 * centre, self.offsets])
        yield batch
        with suppress(Diverged):
            states = self.estimator.run(self.estimator.coarse, batch, times, self.forcing, self.weights)
            next(states)
            yield from (state for state in states if np.isfinite(state).all())


def band_scale(cases: Sequence[tuple[Array, Array]], noise: Array) -> float:
    """The factor on the spread that puts 90% of some errors inside the band, once the noise is allowed for.

    Each case is the errors against readings and the spread, ``(T, N, M)``. Errors are averaged over short
    times first, which keeps a forecast's error and sheds most of the sensors' noise.
    """
    errors, spreads, noises = [np.empty(0)], [np.empty(0)], [np.empty(0)]
    for error, spread in cases:
        seen, starts = np.isfinite(error * spread), np.arange(0, len(error), len(error) // 15 + 1)
        count = np.add.reduceat(1.0 * seen, starts)
        errors.append(np.add.reduceat(np.where(seen, error, 0), starts)[count > 0] / count[count > 0])
        spreads.append(np.add.reduceat(np.where(seen, spread, 0), starts)[count > 0] / count[count > 0])
        noises.append((noise**2 / np.maximum(count, 1))[count > 0])
    error, spread, variance = map(np.concatenate, (errors, spreads, noises))
    # Where the noise is much larger than the spread, an error says nothing about the spread.
    telling = spread**2 > 0.5 * variance
    if telling.sum() < 30:
        return 1.0
    needed = np.sqrt(np.maximum((error / BAND) ** 2 - variance, 0))[telling] / spread[telling]
    return float(np.clip(np.quantile(needed, 0.9), 0.3, 30))
