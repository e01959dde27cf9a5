"""Discovery in weak form: the equation whose solutions pass closest to the data, for the fewest terms."""

from collections.abc import Sequence

import numpy as np

from rbfpde_lib.data.layout import Grid
from rbfpde_lib.discovery import verdict
from rbfpde_lib.discovery.columns import Estimate, Patch
from rbfpde_lib.discovery.descent import Descent
from rbfpde_lib.discovery.patches import make_patches
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.selection import complexity
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.terms import Term, time_order
from rbfpde_lib.rbf.chunks import one_thread

MOST_TERMS = 1500
LATER_TARGET = 30  # the cost by which a higher left side must win: the derivative of a true equation is true


@one_thread
def discover_weak(grids: list[Grid], space: SearchSpace, *, seed: int = 0) -> Discovery:
    """The equations of gridded runs, from the integrals of their terms against smooth test functions.

    Integration by parts moves derivatives from the data to the test functions. The rows are weighted by
    the covariance that the noise gives them, so a true equation leaves a chi-square of about one a row.
    """
    orders = [space.time_order if axis == "t" else space.space_order for axis in grids[0].axes]
    patches, counts = make_patches(grids, orders)
    found = _discover(patches, counts, space, seed)
    if not found.reliable:  # noise that neighbours share can pass for fine structure, which nothing explains
        wary, counts = make_patches(grids, orders, wary=True)
        differs = [patch.correlated for patch in wary] != [patch.correlated for patch in patches]
        if differs and (again := _discover(wary, counts, space, seed)).reliable:
            return again
    return found


def _discover(patches: list[Patch], counts: dict[str, int], space: SearchSpace, seed: int) -> Discovery:
    rng, estimates = np.random.default_rng(seed), [Estimate(patch) for patch in patches]
    reports = {name: verdict.report(_search(estimates, space, name, rng), rng) for name in space.fields}
    faults = [report.fault for report in reports.values() if report.fault]
    sizes = patches[0].units.sizes
    return Discovery(
        {name: report.equation for name, report in reports.items()},
        {name: report.front for name, report in reports.items()},
        reliable=not faults,
        reason=" ".join(faults or [report.note for report in reports.values()]),
        survival={name: report.survival for name, report in reports.items()},
        diagnostics={
            "noise": {n: float(sizes[n] * np.mean([p.noise[n] for p in patches])) for n in patches[0].noise},
            "test functions": [list(patch.shape) for patch in patches],
            **counts,
            "fit": {name: report.diagnostics for name, report in reports.items()},
        },
    )


def _search(estimates: list[Estimate], space: SearchSpace, name: str, rng: np.random.Generator) -> Descent:
    """Try the left sides from the lowest derivative up, until one leaves nothing but noise.

    One of which the terms explain little waits until the others have failed.
    """
    required = space.required[name]
    done: list[Descent] = []
    postponed: list[Descent] = []

    def settles(descent: Descent) -> bool:
        descent.run(rng)
        done.append(descent)
        return descent.adequate() and bool(descent.has_signal or (space.time_order and not postponed))

    def cost(descent: Descent) -> float:
        return (
            descent.cost(descent.best)
            + LATER_TARGET * complexity(descent.target)
            + 1e6 * (not descent.has_signal)
        )

    for target in sorted(space.targets(name), key=complexity):
        terms = _candidates(space, target, required)
        if terms and set(required) - {target} <= set(terms):
            descent = Descent(estimates, target, terms, [term for term in required if term != target])
            if not descent.promising():
                postponed.append(descent)
            elif settles(descent):
                break
    else:
        any(map(settles, postponed))
    if not done:
        raise ValueError(f"No equation for {name!r} meets require and forbid. Relax them.")
    return min(done, key=cost)


def _candidates(space: SearchSpace, target: Term, required: Sequence[Term]) -> list[Term]:
    """The terms that may stand right of ``target``, the simplest first."""
    (left,) = target

    def fits(term: Term) -> bool:
        if space.time_order:
            return time_order(term) < time_order(target)
        # With the left side as a factor beside other derivatives, a term could stand in for it.
        orders = [len(token.derivative) for token in term if token.derivative]
        shadows = left in term and (len(orders) > 1 or len(term) == 1)
        return not shadows and max(orders, default=0) <= len(left.derivative)

    terms = sorted(filter(fits, space.terms), key=complexity)
    limit = complexity(terms[MOST_TERMS]) if len(terms) > MOST_TERMS else np.inf
    return [term for term in terms if complexity(term) < limit or term in required]
