"""The evidence for a weak-form equation, and whether it can be relied on."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from rbfpde_lib.discovery.columns import Patch
from rbfpde_lib.discovery.descent import Descent
from rbfpde_lib.discovery.selection import Choice
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.terms import Token, term_name

UNEXPLAINED = 0.03  # the most that a reliable equation leaves of the signal in its left side
CLOSE = 4  # a rival that costs no more than this much extra has odds of 1 to 7 or better
MATERIAL = 2e-3  # the share of the signal below which a doubtful further term doesn't matter
FOLDS, BLOCKS = 5, 20


class Report(NamedTuple):
    """What was found for one variable. ``fault`` says why it can't be relied on, and is empty if it can."""

    equation: Equation
    front: list[Equation]
    survival: dict[str, float]
    fault: str
    note: str
    diagnostics: dict[str, Any]


def report(descent: Descent, rng: np.random.Generator) -> Report:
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
    elif descent.adequate() and (doubt := _rivalry(descent, subsets.fit(tuple(indices)))):
        fault = f"The noise leaves it open whether {left} has {doubt}. More or cleaner data would tell."
    note = f"{left} is explained " + (
        "down to the noise." if descent.adequate() else f"but for {100 * unexplained:.2g}% of its signal."
    )
    if descent.dropped:
        note += f" Left out, as within the data's own errors: {', '.join(map(term_name, descent.dropped))}."
    if shaky:
        note += f" Resampling often drops {', '.join(shaky)}."
    numbers = {"rows": rows, "chi-square": trial.chi_square, "unexplained": unexplained}
    return Report(chosen, front, survival, fault, note, numbers | {"terms": len(subsets.terms)})


def _rivalry(descent: Descent, chosen: Choice) -> str:
    """What a different equation that is nearly as likely has or lacks, if there is one."""
    subsets, own = descent.subsets, set(chosen.indices)

    def names(indices: set[int]) -> str:
        return " and ".join(term_name(subsets.terms[i]) for i in sorted(indices))

    def gain(longer: Choice) -> float:
        return float(descent.misfit(chosen.residual) - descent.misfit(longer.residual))

    for rival in subsets.ranking(12):
        new, lost = set(rival.indices) - own, own - set(rival.indices)
        if rival.cost > chosen.cost + CLOSE:
            break
        if new and lost:
            # In a single wave u_xx is a multiple of u. Both equations then hold, and the simpler stands.
            at_stake = subsets.fit(tuple(own - lost)).residual - chosen.residual
            if subsets.distance(chosen, rival) > 0.01 * at_stake:
                return f"{names(lost)} or {names(new)}"
        elif lost:
            return names(lost)
        elif gain(rival) > max(9, MATERIAL * descent.bare.chi_square):
            return names(new)
    # However faint, diffusion changes the order of an equation that has none, so weaker evidence counts.
    name = descent.target[0].name
    if not any(len(token.derivative) > 1 for i in own for token in subsets.terms[i]):
        for term in ((Token(name, (axis, axis)),) for axis in descent.estimates[0].patch.axes):
            if term in subsets.terms:
                longer = subsets.fit((*own, subsets.terms.index(term)))
                if longer.coefficients[-1] > 0 and gain(longer) > 5:
                    return f"a faint {term_name(term)}"
    return ""


def _stretches(patches: Sequence[Patch], count: int) -> np.ndarray:
    """A label for each row. A patch's rows are in order of time, so a label is a stretch of each patch."""
    return np.concatenate([np.arange(n) * count // n for n in (prod(patch.shape) for patch in patches)])
