"""Where equations are solved when they are fitted to sensors: the region, and two sets of nodes on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.prior import Prior, length_scales
from rbfpde_lib.discovery.stretches import Scales, Stretch
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.system import Space, space_order
from rbfpde_lib.equations.terms import time_order
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.collocation import Scheme
from rbfpde_lib.rbf.domains import Domain, around

LEAST_NODES = {1: 160, 2: 1500, 3: 3000}
MAX_NODES = 12_000
OPEN = 1.5  # the margin of a region without walls, in gaps between sensors
OPEN_MARGIN = {1: 0.5, 2: 0.2, 3: 0.15}  # and at least this share of the region's size


@dataclass(frozen=True)
class Region:
    """A domain, its boundary conditions, the readings' scales, and how many nodes a trajectory takes.

    Without conditions, the values on the boundary are estimated with the rest of the state and then held.
    That suits a walled region. An `OPEN` one gets a wide margin, so that the unseen field outside,
    estimated too, can flow in.
    """

    domain: Domain
    boundary: Boundary | None
    scales: Scales
    nodes: int
    margin: float
    axes: tuple[str, ...]
    _built: dict[Any, "Levels"] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        runs: Sequence[Readings],
        domain: Domain | None,
        boundary: Boundary | None,
        scales: Scales,
        nodes: int | None,
        *,
        at: Array | None = None,
        margin: float = 0.5,
    ) -> "Region":
        """Without a domain, the region reaches ``margin`` gaps past the sensors and the points ``at``."""
        sites, dimension = max(len(run.points) for run in runs), runs[0].points.shape[1]
        if domain is None or margin == OPEN:
            points = np.vstack([run.points for run in runs] + ([] if at is None else [at]))
            points = points if domain is None else domain.nodes(400).points
            size = around(points).volume ** (1 / dimension)
            gap = size / sites ** (1 / dimension)
            domain = around(points, max(margin * gap, OPEN_MARGIN[dimension] * size * (margin == OPEN)))
        if nodes is None:
            nodes = max(LEAST_NODES[dimension], 3**dimension * sites) * (
                2 if dimension == 1 and margin == OPEN else 1
            )
        if not 30 <= nodes <= MAX_NODES:
            raise ValueError(f"nodes must be from 30 to {MAX_NODES:,}, not {nodes:,}.")
        return cls(domain, boundary, scales, nodes, margin, runs[0].chart.axes)

    def levels(self, equations: Mapping[str, Equation]) -> "Levels":
        orders = {name: time_order(equation.target) for name, equation in equations.items()}
        highest = max(space_order(equations.values()), 2)
        # Diffusion makes fine nodes costly and, by smoothing, less needed. Waves are the other way round.
        diffusive = any(
            sum(axis != "t" for axis in token.derivative) > orders[name]
            for name, equation in equations.items()
            for token in equation.tokens
        )
        coarse = int(0.4 * self.nodes) if diffusive and self.domain.dimension > 1 else self.nodes
        if (key := (*orders.items(), highest, self.nodes, coarse)) not in self._built:
            self._built[key] = Levels(self, orders, highest, coarse)
        return self._built[key]


class Levels:
    """Two sets of nodes on a domain: fine for trajectories, and coarse for gradients and ensembles."""

    def __init__(self, region: Region, orders: Mapping[str, int], space_order: int, coarse: int) -> None:
        domain, boundary, scales = region.domain, region.boundary, region.scales
        self.domain, self.scales = domain, scales
        self.forcing: dict[str, Any] = {}  # shared by the spaces, and set for each stretch

        def space(count: int, scheme: Scheme) -> Space:
            nodes = domain.nodes(count, periodic=boundary == "periodic")
            options: dict[str, Any] = {"forcing": self.forcing, "scheme": scheme, "axes": region.axes}
            return Space(orders, nodes, boundary, space_order=space_order, **options)

        self.fine = self.coarse = space(region.nodes, Scheme())
        if coarse < region.nodes:
            small = Scheme(degree=2, neighbors=6 * domain.dimension + 1)
            self.coarse = space(coarse, small if space_order <= 2 else Scheme())
        self._fill = sparse.vstack(self.fine.matrices(self.fine.blocks), format="csr")
        self._carriers: dict[Space, sparse.csr_array] = {}
        self.edge_known, self._priors = boundary is not None, dict[Space, Prior]()
        spread = dict(zip(orders, scales.spread, strict=True))
        self.block_units = np.array(
            [spread[b.name] / scales.time ** len(b.derivative) for b in self.fine.blocks]
        )

    def units(self, space: Space) -> Array:
        """The usual size of each entry of a state."""
        return np.repeat(self.block_units, space.count)

    def filled(self, t: float, state: Array) -> Array:
        """A fine ``(size, batch)`` state with the values that the boundary conditions give at time ``t``."""
        return self._fill @ self.fine.extended(t, state)

    def parts(self, space: Space, stretch: Stretch) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        """The parts of the prior for a whole state: each one's rows, bumps and mask."""
        if space not in self._priors:
            lengths = length_scales(self.domain, 2 * self.fine.nodes.spacing)
            self._priors[space] = Prior(self.domain, space.nodes, lengths, edge_known=self.edge_known)
        activity = dict(zip(space.orders, stretch.activity, strict=True))
        fields = {
            name: self._priors[space].parts(stretch.points, stretch.gap, activity[name]) for name in activity
        }
        return [(space.block(block), *part) for block in space.blocks for part in fields[block.name]]

    def lay(self, space: Space, stretch: Stretch, bumps: Sequence[Array]) -> Array:
        """The ``(size, batch)`` state with these weights on the bumps of each part."""
        state = np.zeros((space.size, bumps[0].shape[1]))
        for (rows, shapes, mask), weights in zip(self.parts(space, stretch), bumps, strict=True):
            state[rows] += mask * (shapes @ weights.astype(np.float32))
        return state * self.units(space)[:, None]

    def carry(self, state: Array, space: Space) -> Array:
        """A fine ``(size,)`` or ``(size, batch)`` state on other nodes."""
        if space is self.fine:
            return state
        if space not in self._carriers:
            rows = sparse.vstack(self.fine.bare.matrices(space.blocks, space.nodes.points), format="csr")
            self._carriers[space] = rows[:, : self.fine.size]
        return self._carriers[space] @ state
