"""Equations from scattered sensors: nominated by a kernel model, then refined by their trajectories."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from rbfpde_lib.data.layout import Readings
from rbfpde_lib.discovery.gain import GAIN, Gain
from rbfpde_lib.discovery.judging import forecast_error, likeliest
from rbfpde_lib.discovery.levels import OPEN, Region
from rbfpde_lib.discovery.nomination import Systems, candidates, first_equations, systems
from rbfpde_lib.discovery.refinement import Law, Library
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.revision import Revision
from rbfpde_lib.discovery.rounds import Rounds
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.discovery.stretches import Scales, Stretch, cut, fields_only, thinned
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.stability import Diverged
from rbfpde_lib.equations.system import Forcing
from rbfpde_lib.equations.terms import Term, product, time_order
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.plane import on_plane

FEW, MANY, TESTED = 6, 20, 5  # stretches for each stage
SECOND_LOOK = 0.08  # above this error, longer equations get a try
RELIABLE = 0.7  # the most error on held-out readings, against the best guess that knows no equation


class _Attempt(NamedTuple):
    rounds: Rounds
    revision: Revision
    stretches: list[Stretch]
    error: float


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
    """`rp.discover` at sensors. The domain and its boundary conditions sharpen the result if known."""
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
    terms share one smooth factor. The runs hold the forcing fields too, and ``forcing`` gives them anywhere.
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

    def is_linear(law: Law) -> bool:
        return law.estimator(regions[0].levels(law.equations)).fine.is_linear

    def attempt(law: Law, region: Region) -> _Attempt:
        """Refine on a few stretches."""
        orders = {name: time_order(equation.target) for name, equation in law.equations.items()}
        library: Library = {name: list(equation.coefficients) for name, equation in law.equations.items()}
        required = library
        if search:
            library = dict.fromkeys(orders, candidates(space, orders))
            required = {name: [t for t in library[name] if t in space.required[name]] for name in orders}
        if varying:
            law, library, required = _varied(law, library, required, varying, region.domain)
        long = len(space.axes) > 1 and is_linear(law)
        own, rounds = dealt(True) if long else stretches, Rounds(library, required, region, rng, progress)
        # Until a map is known, other terms would stand in for it.
        revision = rounds.run(law, own[:MANY], 4, grow=False) if varying else rounds.run(law, own[:FEW], 6)
        return _Attempt(rounds, revision, own, forecast_error(revision.law, region, _least_used(own)))

    def second_look(law: Law, best: _Attempt, first: Systems, reserve: Systems) -> list[tuple[Law, Region]]:
        """Other starts that are worth their time, after the start ``law`` gave ``best``."""
        if len(space.axes) == 1:  # there is time for longer equations
            longer = systems(space.fields, list(best.revision.front.values()))[1:7]
            return [(Law(each), regions[-1]) for each in longer + reserve if best.error > SECOND_LOOK]
        if best.error < 0.5 * RELIABLE or not _is_wave(law) or is_linear(law):
            return []
        # A wave shows its equation slowly, and only a linear start gets long stretches.
        return [
            (other, best.rounds.region) for other in map(Law, first) if _is_wave(other) and is_linear(other)
        ]

    if not (stretches := dealt(False)):
        raise ValueError("Finding an equation takes runs of at least 4 frames.")
    with tqdm(desc="Refining equations", unit=" rounds", leave=False, delay=3, disable=None) as progress:
        first, reserve = (
            ([start.equations], []) if start else first_equations(runs, space, scales, regions[0].domain, rng)
        )
        law, _ = likeliest([(Law(each), regions[0]) for each in first], stretches)
        best = attempt(*likeliest([(law, region) for region in regions], stretches))
        for _ in range(2 if search and not varying else 0):  # a poor start can be a resting point
            others = second_look(law, best, first, reserve)
            other = best
            with suppress(Diverged):
                other = attempt(*likeliest(others, stretches)) if others else best
            if not other.error < 0.9 * best.error:
                break
            law, best = others[0][0], other
        rounds, revision, stretches, error = best
        if error < 1.3 * RELIABLE:  # otherwise more work would only polish a failure
            if len(stretches) > FEW:
                revision = rounds.run(revision.law, stretches[:MANY], 3)
            revision = rounds.sharpen(revision, adapt=nodes is None)
            if error > 0.5 * RELIABLE:
                error = forecast_error(revision.law, rounds.region, _least_used(stretches))
    return Identified(revision, rounds.region, error)


def _is_wave(law: Law) -> bool:
    return any(time_order(equation.target) > 1 for equation in law.equations.values())


def _least_used(stretches: list[Stretch]) -> list[Stretch]:
    """Always several: where little happens a trend beats even the true equation, so one can't decide."""
    return stretches[: MANY + TESTED][-TESTED:]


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


def _varied(
    law: Law, library: Library, required: Library, varying: Sequence[Term], domain: Domain
) -> tuple[Law, Library, Library]:
    """The same, with each varying term multiplied by the gain, and required of its own field."""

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
