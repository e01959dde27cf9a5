"""Equations from scattered sensors: nominated by a kernel model, then judged and refined by their trajectories."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.gain import GAIN, Gain
from rbfpde_lib.discovery.kernel_model import candidates, first_equations
from rbfpde_lib.discovery.levels import MAX_NODES, OPEN, Levels, Region
from rbfpde_lib.discovery.refinement import Law, Library, Linearisation
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.revision import Revision, revise
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.discovery.stretches import Scales, Stretch, cut, fields_only, thinned
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import Forcing
from rbfpde_lib.equations.terms import Term, product, time_order
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.plane import on_plane

SCREENED, FEW, MANY, TESTED = 3, 6, 20, 5  # stretches for each stage
SECOND_LOOK = 0.08
RELIABLE = 0.7  # the most error on held-out readings, against the best guess that knows no equation


@dataclass(frozen=True)
class Identified:
    """The last revision, where it was solved, and its error on held-out readings against doing nothing."""

    revision: Revision
    region: Region
    error: float

    @property
    def discovery(self) -> Discovery:
        scales, revision = self.region.scales, self.revision
        reason = (
            f"Forecasts of held-out readings have {self.error:.0%} of the error of the best simple guess."
        )
        if not np.isfinite(self.error):
            reason = "The solutions of the best equations blow up."
        if not self.error < RELIABLE:
            reason += " The field may obey no closed equation in these terms, or the sensors may be too few."
        diagnostics = {
            "noise": dict(zip(revision.law.equations, scales.noise.tolist(), strict=True)),
            "time_scale": scales.time,
            "nodes": self.region.nodes,
            "open_edge": self.region.margin == OPEN,
            "forecast_error": min(self.error, 1e9),
        }
        equations = revision.law.equations
        return Discovery(
            equations, revision.front, self.error < RELIABLE, reason, revision.survival, diagnostics
        )


def discover_sensors(
    runs: list[Readings],
    space: SearchSpace,
    *,
    seed: int,
    domain: Domain | None = None,
    boundary: Boundary | None = None,
) -> Discovery:
    """`rp.discover` at sensors. The domain and its boundary conditions sharpen the result where they are known."""
    return identify(runs, space, *on_plane(runs[0].chart, domain, boundary), seed=seed).discovery


def identify(
    runs: Sequence[Readings],
    space: SearchSpace,
    domain: Domain | None,
    boundary: Boundary | None,
    *,
    seed: int,
    forcing: Forcing | None = None,
    start: Law | None = None,
    search: bool = True,
    varying: Sequence[Term] = (),
    nodes: int | None = None,
) -> Identified:
    """The equations behind some runs, on the chart's plane.

    ``start`` replaces the kernel model's nominations; without ``search`` its terms are kept. The ``varying``
    terms share one smooth factor. The runs hold the forcing fields too, and ``forcing`` gives them everywhere.
    """
    if not space.time_order or len(space.axes) > 3:
        raise ValueError("Finding an equation at sensors takes several frames, in one to three dimensions.")
    rng, runs = np.random.default_rng(seed), [thinned(run) for run in runs]
    split = [fields_only(run, space.fields) for run in runs]
    scales = Scales.of([run for run, _ in split])
    # The edge may be a wall at the outermost sensors or a little beyond them, or there may be none.
    margins = ([0.03, 0.5] if domain is None else [0.0]) + ([OPEN] if boundary is None else [])
    regions = [Region.of(runs, domain, boundary, scales, nodes, margin=margin) for margin in margins]

    def dealt(linear: bool) -> list[Stretch]:
        return _dealt([cut(run, scales, forcing or measured, linear=linear) for run, measured in split], rng)

    if not (stretches := dealt(False)):
        raise ValueError("Finding an equation takes runs of at least 4 frames.")
    with tqdm(
        desc="Solving candidate equations", unit=" rounds", leave=False, delay=3, disable=None
    ) as progress:

        def attempt(law: Law, region: Region) -> tuple[_Rounds, Revision, list[Stretch], float]:
            """Refine on a few stretches, and test on others."""
            orders = {name: time_order(equation.target) for name, equation in law.equations.items()}
            library = {
                n: candidates(space, orders) if search else list(e.coefficients)
                for n, e in law.equations.items()
            }
            required = {n: [t for t in library[n] if t in space.required[n] or not search] for n in library}
            if varying:
                law, library, required = _varied(law, library, required, varying, region.domain)
            long = law.estimator(region.levels(law.equations)).fine.is_linear and len(space.axes) > 1
            rounds, own = (
                _Rounds(library, required, region, rng, progress),
                dealt(True) if long else stretches,
            )
            if varying:  # until the map is known, other terms would stand in for it
                revision = rounds.run(law, own[:MANY], 4, 0.05, grow=False)
            else:
                revision = rounds.run(law, own[:FEW], 6, 0.05)
            return rounds, revision, own, _forecast_error(revision.law, region, own)

        nominees, reserves = (
            ([start.equations], []) if start else first_equations(runs, space, scales, regions[0].domain, rng)
        )
        law, _ = _likeliest([(Law(each), regions[0]) for each in nominees], stretches)
        rounds, revision, stretches, error = attempt(
            *_likeliest([(law, region) for region in regions], stretches)
        )
        # A poor start can be a resting point. In one dimension there is time to try longer equations.
        for _ in range(2 if search and len(space.axes) == 1 and not varying else 0):
            if error > SECOND_LOOK:
                longer = [
                    dict(zip(revision.front, row, strict=True))
                    for row in zip(*revision.front.values(), strict=False)
                ]
                options = [(Law(each), regions[-1]) for each in (*longer[1:7], *reserves)]
                with suppress(Diverged):
                    if (other := attempt(*_likeliest(options, stretches)))[3] < 0.9 * error:
                        rounds, revision, stretches, error = other
                        continue
            break
        if error < 1.3 * RELIABLE:  # otherwise more work would only polish a failure
            if len(stretches) > FEW:
                revision = rounds.run(revision.law, stretches[:MANY], 3, 0.05)
            revision = rounds.sharpen(revision, adapt=nodes is None)
            if error > 0.5 * RELIABLE:
                error = _forecast_error(revision.law, rounds.region, stretches)
    return Identified(revision, rounds.region, error)


class _Rounds:
    """Linearise, revise, and repeat. A step that makes the readings less likely is shortened."""

    def __init__(
        self, library: Library, required: Library, region: Region, rng: np.random.Generator, progress: tqdm
    ) -> None:
        self.library, self.required, self.region, self.rng, self.progress = (
            library,
            required,
            region,
            rng,
            progress,
        )
        self.found: Linearisation | None = None

    def run(
        self, law: Law, stretches: Sequence[Stretch], most: int, tolerance: float, *, grow: bool = True
    ) -> Revision:
        """Up to ``most`` rounds, until nothing moves by over ``tolerance``. Without ``grow`` the terms stay."""
        count = sum(map(len, self.library.values()))
        for _ in range(most):
            found = self._linearised(law, stretches)
            if found is None:
                if self.found is None:
                    raise Diverged("No candidate equation has bounded solutions from these readings.")
                return self._refitted(self.found)  # the last terms that could be solved
            self.found = found
            revision = revise(found, self.required, self.rng) if grow else self._refitted(found)
            law, before, after = (
                revision.law,
                found.law.vector(self.library),
                revision.law.vector(self.library),
            )
            if (
                np.abs(after - before)
                <= tolerance * np.where(np.arange(len(after)) < count, np.abs(after), 3)
            ).all():
                break
        return revision

    def _refitted(self, found: Linearisation) -> Revision:
        kept = {
            name: {*equation.coefficients, *self.required[name]}
            for name, equation in found.law.equations.items()
        }
        return revise(found, {name: list(terms) for name, terms in kept.items()}, self.rng, grow=False)

    def sharpen(self, revision: Revision, *, adapt: bool) -> Revision:
        """Revise once more with trajectories on twice the nodes, which removes most of the solver's bias.

        If that moves the trajectories much, and ``adapt``, forecasts get those nodes and it is tried again.
        """
        assert self.found is not None
        levels = self._levels(revision.law)
        for _ in range(3):
            self.progress.update()
            finer = replace(self.region, nodes=2 * self.region.nodes)
            found, change = self.found.retraced(revision.law, levels, finer.levels(revision.law.equations))
            if 2 * len(found.analyses) <= len(self.found.analyses):
                break
            self.found, revision = found, revise(found, self.required, self.rng)
            if change < 0.03 or not adapt or finer.nodes > MAX_NODES:
                break
            self.region = finer
        return revision

    def _levels(self, law: Law) -> Levels:
        return self.region.levels(law.equations)

    def _linearised(self, law: Law, stretches: Sequence[Stretch]) -> Linearisation | None:
        for _ in range(3):
            self.progress.update()
            with suppress(Diverged):
                found = Linearisation.of(law, self.library, self._levels(law), stretches, self.found)
                if found.analyses and (self.found is None or found.gain_over(self.found) > -20):
                    return found
            if self.found is None:
                break
            law = law.at(self.library, (law.vector(self.library) + self.found.law.vector(self.library)) / 2)
        return None


def _dealt(by_run: list[list[Stretch]], rng: np.random.Generator) -> list[Stretch]:
    """All stretches, in an order whose beginning covers the runs and the stages of a run evenly."""
    keyed = []
    for k, stretches in enumerate(by_run):
        order = (
            np.roll(np.arange(len(stretches)), -k)
            if len(stretches) <= FEW
            else rng.permutation(len(stretches))
        )
        keyed += [(turn, k, stretches[j]) for turn, j in enumerate(order) if len(stretches[j].t) >= 4]
    return [stretch for *_, stretch in sorted(keyed, key=lambda entry: entry[:2])]


def _likeliest(options: list[tuple[Law, Region]], stretches: Sequence[Stretch]) -> tuple[Law, Region]:
    """The option under which the readings are likeliest. One that can't follow a stretch does worst on it."""
    totals, alive = np.zeros(len(options)), list(range(len(options)))
    for stretch in stretches[:SCREENED]:
        if len(alive) == 1:
            break
        surprises = np.full(len(alive), np.nan)
        for k, (law, region) in enumerate(options[i] for i in alive):
            with suppress(Diverged):
                surprises[k] = law.estimator(region.levels(law.equations)).assimilate(stretch).surprise
        rows = len(stretch.means)
        totals[alive] += np.nan_to_num(surprises, nan=np.fmax.reduce(surprises, initial=-1e9) + 0.3 * rows)
        alive = [i for i in alive if totals[i] < totals[alive].min() + 0.6 * rows]
    return options[min(alive, key=totals.__getitem__)]


def _varied(
    law: Law, library: Library, required: Library, varying: Sequence[Term], domain: Domain
) -> tuple[Law, Library, Library]:
    """The same, with each varying term multiplied by the gain, and required of the field that it belongs to."""

    def renamed(terms: Sequence[Term]) -> list[Term]:
        return [product(*term, GAIN) if term in varying else term for term in terms]

    equations, needed = {}, {}
    for name, equation in law.equations.items():
        own = [t for t in varying if t in equation.coefficients or {token.name for token in t} == {name}]
        needed[name] = renamed(
            list(dict.fromkeys([*required[name], *(t for t in own if t in library[name])]))
        )
        sides = zip(renamed(list(equation.coefficients)), equation.coefficients.values(), strict=True)
        equations[name] = Equation(equation.target, dict(sides))
    return (
        Law(equations, Gain.flat(domain)),
        {name: renamed(terms) for name, terms in library.items()},
        needed,
    )


def _forecast_error(law: Law, region: Region, stretches: Sequence[Stretch]) -> float:
    """Forecast each stretch's second half from its first. The median error, against the best simple guess."""
    ratios = []
    for stretch in stretches[MANY:][:TESTED] or stretches[FEW:][-TESTED:] or stretches:  # the least used
        past, future = stretch.halves()
        ratios.append(np.inf)
        with suppress(Diverged):
            estimator = law.estimator(region.levels(law.equations))
            analysis = estimator.assimilate(past)
            state = estimator.state(past, analysis.background, analysis.bumps())
            misfit, _ = estimator.follow(future, state)
            # Where the boundary is unknown, no equation can tell what the rim does next.
            depth = region.domain.depth(stretch.points)[future.rows[1] % len(stretch.points)]
            judged = depth >= np.quantile(depth, 0.5 * (region.boundary is None))
            guesses, noise = (
                _simple_misfits(past, future, region.scales.spread),
                estimator.sensor_noise(future)[judged].sum(),
            )
            # Neither side is charged for the sensors' noise, unless that is nearly all there is.
            own, simple = misfit[judged] @ misfit[judged], (guesses[:, judged] ** 2).sum(axis=1).min()
            ratios[-1] = np.sqrt(max(own - noise, 0.3 * noise) / max(simple - noise, 0.3 * noise))
    return float(np.median(ratios))


def _simple_misfits(past: Stretch, future: Stretch, spread: Array) -> Array:
    """The misfits of three guesses that know no equation: the mean, each sensor's last value, and its trend."""
    values, ages = np.full((2, past.bins[-1] + 1, past.values.shape[1]), np.nan)
    values[past.rows], ages[past.rows] = past.means, past.ages
    level = np.ma.masked_invalid(values.reshape(len(values), len(spread), -1)).mean(axis=(0, 2)).filled(0)
    column, before = future.rows[1], len(values) // 2 - 1
    field = column // len(past.points)
    last = np.where(np.isnan(values[-1, column]), level[field], values[-1, column])
    slope = ((values[-1] - values[before]) / (ages[-1] - ages[before]))[column]
    trend = last + np.nan_to_num(slope * (future.ages - ages[-1, column]))
    return (future.means - np.array([level[field], last, trend])) / spread[field]
