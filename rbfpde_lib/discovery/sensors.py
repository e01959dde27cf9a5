"""Equations from scattered sensors: nominated by a kernel model, then judged and refined by their trajectories."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.gain import GAIN, Gain
from rbfpde_lib.discovery.kernel_model import candidates, first_equations
from rbfpde_lib.discovery.levels import MAX_NODES, Levels, Region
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
RELIABLE = 0.5  # the most error on held-out readings, against the better of persistence and the mean


@dataclass(frozen=True)
class Identified:
    """The last revision, where it was solved, and its error on held-out readings against doing nothing."""

    revision: Revision
    region: Region
    error: float

    @property
    def discovery(self) -> Discovery:
        scales, revision = self.region.scales, self.revision
        reason = f"Forecasts of held-out readings have {self.error:.0%} of the error of the best constant guess."
        if not np.isfinite(self.error):
            reason = "The solutions of the best equations blow up."
        if not self.error < RELIABLE:
            reason += " The field may obey no closed equation in these terms, or the sensors may be too few."
        diagnostics = {
            "noise": dict(zip(revision.law.equations, scales.noise.tolist(), strict=True)),
            "time_scale": scales.time,
            "nodes": self.region.nodes,
            "forecast_error": min(self.error, 1e9),
        }
        equations = revision.law.equations
        return Discovery(equations, revision.front, self.error < RELIABLE, reason, revision.survival, diagnostics)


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
    region = Region.of(runs, domain, boundary, scales, nodes)
    stretches = _dealt([cut(run, scales, forcing or measured) for run, measured in split], rng)
    if not stretches:
        raise ValueError("Finding an equation takes runs of at least 4 frames.")

    with tqdm(desc="Solving candidate equations", unit=" rounds", leave=False, delay=3, disable=None) as progress:
        if start is None:
            nominees = map(Law, first_equations(runs, space, scales, region.domain, rng))
            law = _likeliest(list(nominees), region, stretches[:SCREENED])
        else:
            law = start
        orders = {name: time_order(equation.target) for name, equation in law.equations.items()}
        library = {name: candidates(space, orders) if search else list(e.coefficients) for name, e in law.equations.items()}
        required = {name: [t for t in library[name] if t in space.required[name] or not search] for name in library}
        if varying:
            law, library, required = _varied(law, library, required, varying, region.domain)
        rounds = _Rounds(library, required, region, rng, progress)
        revision = rounds.run(law, stretches[:FEW], 6, 0.05)
        unseen = stretches[MANY:][:TESTED] or stretches[FEW:][-TESTED:] or stretches
        error = _forecast_error(revision.law, region, unseen)
        if error < 1.5 * RELIABLE:  # otherwise more work would only polish a failure
            if len(stretches) > FEW:
                revision = rounds.run(revision.law, stretches[:MANY], 3, 0.05)
            revision = rounds.sharpen(revision, adapt=nodes is None)
            if error > 0.5 * RELIABLE:
                error = _forecast_error(revision.law, rounds.region, unseen)
    return Identified(revision, rounds.region, error)


class _Rounds:
    """Linearise, revise, and repeat. A step that makes the readings less likely is shortened."""

    def __init__(
        self, library: Library, required: Library, region: Region, rng: np.random.Generator, progress: tqdm
    ) -> None:
        self.library, self.required, self.region, self.rng, self.progress = library, required, region, rng, progress
        self.found: Linearisation | None = None

    def run(self, law: Law, stretches: Sequence[Stretch], most: int, tolerance: float) -> Revision:
        revision = None
        for _ in range(most):
            found = self._linearised(law, stretches)
            if found is None:
                break
            self.found, revision = found, revise(found, self.required, self.rng)
            law, count = revision.law, sum(map(len, self.library.values()))
            before, after = found.law.vector(self.library), law.vector(self.library)
            if (np.abs(after - before) <= tolerance * np.where(np.arange(len(after)) < count, np.abs(after), 1)).all():
                return revision
        if self.found is None:
            raise Diverged("No candidate equation has bounded solutions from these readings.")
        if found is None:  # stay with the last law that could be solved, and its own terms
            kept = {name: list(equation.coefficients) for name, equation in self.found.law.equations.items()}
            revision = revise(self.found, kept, self.rng)
            revision = replace(revision, law=self.found.law, covariance=np.zeros((sum(map(len, kept.values())),) * 2))
        assert revision is not None
        return revision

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
        order = np.roll(np.arange(len(stretches)), -k) if len(stretches) <= FEW else rng.permutation(len(stretches))
        keyed += [(turn, k, stretches[j]) for turn, j in enumerate(order) if len(stretches[j].t) >= 4]
    return [stretch for *_, stretch in sorted(keyed, key=lambda entry: entry[:2])]


def _likeliest(laws: list[Law], region: Region, stretches: Sequence[Stretch]) -> Law:
    """The law that fails on the fewest stretches, and then makes their readings likeliest."""
    surprises = np.full((len(laws), len(stretches)), np.nan)
    for i, law in enumerate(laws):
        with suppress(Diverged):
            estimator = law.estimator(region.levels(law.equations))
            for k, stretch in enumerate(stretches):
                with suppress(Diverged):
                    surprises[i, k] = estimator.assimilate(stretch).surprise
    failed = np.isnan(surprises)
    worst = np.where(failed, -np.inf, surprises).max(axis=0)
    return laws[np.lexsort([np.where(failed, np.nan_to_num(worst, neginf=0), surprises).sum(axis=1), failed.sum(axis=1) > 1])[0]]


def _varied(
    law: Law, library: Library, required: Library, varying: Sequence[Term], domain: Domain
) -> tuple[Law, Library, Library]:
    """The same, with each varying term multiplied by the gain, and required of the field that it belongs to."""

    def renamed(terms: Sequence[Term]) -> list[Term]:
        return [product(*term, GAIN) if term in varying else term for term in terms]

    equations, needed = {}, {}
    for name, equation in law.equations.items():
        own = [t for t in varying if t in equation.coefficients or {token.name for token in t} == {name}]
        needed[name] = renamed(list(dict.fromkeys([*required[name], *(t for t in own if t in library[name])])))
        sides = zip(renamed(list(equation.coefficients)), equation.coefficients.values(), strict=True)
        equations[name] = Equation(equation.target, dict(sides))
    return Law(equations, Gain.flat(domain)), {name: renamed(terms) for name, terms in library.items()}, needed


def _forecast_error(law: Law, region: Region, stretches: Sequence[Stretch]) -> float:
    """Forecast each stretch's second half from its first. The median error, against the best constant guess."""
    ratios = []
    for stretch in stretches:
        past, future = stretch.halves()
        ratios.append(np.inf)
        with suppress(Diverged):
            estimator = law.estimator(region.levels(law.equations))
            analysis = estimator.assimilate(past)
            state = estimator.state(past, analysis.background, analysis.bumps())
            misfit, _ = estimator.follow(future, state)
            ratios[-1] = np.linalg.norm(misfit) / (_constant_misfit(past, future, region.scales.spread) + 1e-300)
    return float(np.median(ratios))


def _constant_misfit(past: Stretch, future: Stretch, spread: Array) -> float:
    """The smaller misfit of two guesses: each sensor's last bin, and the mean of all sensors."""
    last = np.full(past.values.shape[1], np.nan)
    last[past.rows[1]] = past.means
    level = np.repeat(np.ma.masked_invalid(last.reshape(len(spread), -1)).mean(axis=1).filled(0), len(past.points))
    column, last = future.rows[1], np.where(np.isnan(last), level, last)
    return min(float(np.linalg.norm((future.means - guess[column]) / spread[column // len(past.points)])) for guess in (last, level))
