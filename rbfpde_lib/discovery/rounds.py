"""Gauss-Newton rounds on equations, their terms included."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from rbfpde_lib.discovery.levels import MAX_NODES, Levels, Region
from rbfpde_lib.discovery.refinement import Law, Library, Linearisation
from rbfpde_lib.discovery.revision import Revision, revise
from rbfpde_lib.discovery.stretches import Stretch
from rbfpde_lib.equations.stability import Diverged


class Rounds:
    """Linearise, revise, and repeat. A step that makes the readings less likely is shortened."""

    def __init__(
        self, library: Library, required: Library, region: Region, rng: np.random.Generator, progress: tqdm
    ) -> None:
        self.library, self.required, self.region = library, required, region
        self.rng, self.progress = rng, progress
        self.found: Linearisation | None = None

    def run(self, law: Law, stretches: Sequence[Stretch], most: int, *, grow: bool = True) -> Revision:
        """Up to ``most`` rounds, until nothing moves by 5%. Without ``grow`` the terms stay."""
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
                np.abs(after - before) <= 0.05 * np.where(np.arange(len(after)) < count, np.abs(after), 3)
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
            before, self.found, revision = revision, found, revise(found, self.required, self.rng)
            # A term that came in now would never have been solved, so this step may only drop terms.
            if any(
                e.structure - before.law.equations[n].structure for n, e in revision.law.equations.items()
            ):
                revision = replace(self._refitted(found), front=before.front, survival=before.survival)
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
