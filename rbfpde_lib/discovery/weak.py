"""Discovery in weak form: the equation whose solutions pass closest to the data, for the fewest terms."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from rbfpde_lib.data.layout import Grid
from rbfpde_lib.discovery.columns import Estimate, Patch
from rbfpde_lib.discovery.descent import Descent
from rbfpde_lib.discovery.patches import make_patches
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.discovery.selection import complexity
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Term, term_name, time_order

MOST_TERMS = 1500
LATER_TARGET = 30  # the cost by which a higher left side must win: the derivative of a true equation is true
UNEXPLAINED = 0.03  # the most that a reliable equation leaves of the signal in its left side
FOLDS, BLOCKS = 5, 20


class Report(NamedTuple):
    """What was found for one variable. ``fault`` says why it can't be relied on, and is empty if it can."""

    equation: Equation
    front: list[Equation]
    survival: dict[str, float]
    fault: str
    note: str
    diagnostics: dict[str, Any]


def discover_weak(grids: list[Grid], space: SearchSpace, *, seed: int = 0) -> Discovery:
    """The equations of gridded runs, from the integrals of their terms against smooth test functions.

    Integration by parts moves derivatives from the data to the test functions. The rows are weighted by
    the covariance that the noise gives them, so a true equation leaves a chi-square of about one a row.
    """
    found = _discover(grids, space, seed, wary=False)
    # Noise that neighbours share can pass for fine structure, which no equation then explains.
    if not found.reliable and (again := _discover(grids, space, seed, wary=True)).reliable:
        return again
    return found


def _discover(grids: list[Grid], space: SearchSpace, seed: int, *, wary: bool) -> Discovery:
    rng = np.random.default_rng(seed)
    orders = [space.time_order if axis == "t" else space.space_order for axis in grids[0].axes]
    patches, counts = make_patches(grids, orders, wary=wary)
    estimates = [Estimate(patch) for patch in patches]
    reports = {name: _report(_search(estimates, space, name, rng), rng) for name in space.fields}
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
    """Try the left sides from the lowest derivative up, until one leaves nothing but noise."""
    required, best, lowest = space.required[name], None, np.inf
    for target in sorted(space.targets(name), key=complexity):
        terms = _candidates(space, target, required)
        if not terms or not set(required) - {target} <= set(terms):
            continue
        descent = Descent(estimates, target, terms, [term for term in required if term != target])
        descent.run(rng)
        cost = descent.cost(descent.best) + LATER_TARGET * complexity(target)
        cost += 0 if descent.has_signal else 1e6
        if best is None or cost < lowest:
            best, lowest = descent, cost
        if descent.adequate() and (descent.has_signal or space.time_order):
            break
    if best is None:
        raise ValueError(f"No equation for {name!r} meets require and forbid. Relax them.")
    return best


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


def _report(descent: Descent, rng: np.random.Generator) -> Report:
    """The chosen equation in the data's units, judged on stretches of the record left out of its fit."""
    trial, subsets, target = descent.best, descent.subsets, descent.target
    patches = [estimate.patch for estimate in trial.estimates]
    units, folds = patches[0].units, _stretches(patches, FOLDS)

    def equation(indices: Sequence[int]) -> Equation:
        fit, terms = subsets.fit(tuple(indices)), [subsets.terms[i] for i in indices]
        scale = [units.of(target) / units.of(term) for term in terms]
        values, margins = scale * fit.coefficients, scale * subsets.spread(fit.indices)
        margins *= 2 * np.sqrt(descent.variance(fit.residual))
        return Equation(
            target,
            dict(zip(terms, values, strict=True)),
            intervals={term: (v - m, v + m) for term, v, m in zip(terms, values, margins, strict=True)},
            error=float(np.sqrt(subsets.held_out(fit.indices, folds)) / subsets.norms[-1]),
        )

    indices = sorted(map(subsets.terms.index, trial.coefficients))
    chosen = equation(indices)
    # The rows are whitened for the chosen equation, so the others' intervals would mislead.
    front = [
        chosen if len(choice.indices) == len(indices) else replace(equation(choice.indices), intervals={})
        for choice in subsets.front()
    ]
    shares = subsets.survival(_stretches(patches, BLOCKS), rng)
    survival = {
        term_name(t): float(shares[i]) for i, t in enumerate(subsets.terms) if shares[i] or i in indices
    }

    held_out, rows = subsets.held_out(tuple(indices), folds), descent.rows
    unexplained = max(held_out - rows, 0) / max(descent.bare.chi_square - rows, 1)
    unexplained = max(unexplained * (not descent.adequate(held_out)), trial.imbalance**2)
    shaky = [name for name in chosen.terms if survival[name] < 0.5]
    left, fault = term_name(target), ""
    if not descent.has_signal:
        fault = f"{left} can't be told from noise, so there is nothing for an equation to explain."
    elif unexplained > UNEXPLAINED:
        fault = (
            f"The best equation for {left} misses {min(unexplained, 1):.0%} of the signal in held-out data: "
            "a term, a field or a forcing is missing, or no such equation holds."
        )
    elif 2 * len(shaky) >= len(indices):
        fault = f"The terms for {left} change when the data is resampled: it doesn't single out one equation."
    note = f"{left} is explained " + (
        "down to the noise." if descent.adequate() else f"but for {100 * unexplained:.2g}% of its signal."
    )
    if descent.dropped:
        note += (
            f" Left out, as no more than the grid's own error: {', '.join(map(term_name, descent.dropped))}."
        )
    if shaky:
        note += f" Resampling often drops {', '.join(shaky)}."
    numbers = {"rows": rows, "chi-square": trial.chi_square, "unexplained": unexplained}
    return Report(chosen, front, survival, fault, note, numbers | {"terms": len(subsets.terms)})


def _stretches(patches: Sequence[Patch], count: int) -> np.ndarray:
    """A label for each row. A patch's rows are in order of time, so a label is a stretch of each patch."""
    return np.concatenate([np.arange(n) * count // n for n in (prod(patch.shape) for patch in patches)])
