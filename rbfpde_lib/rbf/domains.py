"""Domains: which points lie inside, and nodes in them and on their boundaries."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import gamma
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array


@dataclass(frozen=True)
class Nodes:
    """Collocation nodes: ``interior`` (n, d), ``boundary`` (b, d) and its outward ``normals`` (b, d).

    A periodic box has a ``period`` and no boundary. ``cell`` is a grid's step along each axis.
    """

    interior: Array
    boundary: Array
    normals: Array
    period: Array | None = None
    cell: Array | None = None

    @cached_property
    def points(self) -> Array:
        """All nodes, the boundary last."""
        return np.vstack([self.interior, self.boundary])

    @cached_property
    def spacing(self) -> float:
        """The median distance from a node to its nearest neighbour."""
        points = self.points * self.stretch
        return float(np.median(KDTree(points).query(points, k=2)[0][:, 1]))

    @property
    def stretch(self) -> Array:
        """The factor on each axis that makes a grid's cells square, so that stencils reach along all."""
        return np.ones(self.interior.shape[1]) if self.cell is None else self.cell.min() / self.cell


class Domain(ABC):
    """A bounded region. ``bounds`` (d, 2) is the box around it and ``volume`` its length, area or volume."""

    bounds: Array
    volume: float

    @abstractmethod
    def depth(self, points: ArrayLike) -> Array:
        """The distance of ``(n, d)`` points from the boundary: positive inside, negative outside."""

    @abstractmethod
    def boundary(self, spacing: float) -> tuple[Array, Array]:
        """Points about ``spacing`` apart on the boundary, and the outward unit normals there."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments, as plain numbers and lists."""

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in self.arguments().items())})"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **self.arguments()}

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "Domain":
        kinds: dict[str, Any] = {kind.__name__: kind for kind in (Box, Disk, Annulus, Polygon)}
        return kinds[saved["kind"]](**{key: value for key, value in saved.items() if key != "kind"})

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Whether each point is inside or, to single precision, on the boundary."""
        return self.depth(points) >= -1e-6 * np.ptp(self.bounds, axis=1).max()

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """``count`` points drawn uniformly from the domain."""
        if self.volume < 1e-5 * np.diff(self.bounds).prod():
            raise ValueError("The domain fills under 1e-5 of the box around it, too little to draw from.")
        points = np.empty((0, self.dimension))
        while len(points) < count:
            drawn = rng.uniform(self.bounds[:, 0], self.bounds[:, 1], (2 * count, self.dimension))
            points = np.vstack([points, drawn[self.depth(drawn) > 0]])
        return points[:count]

    def nodes(self, count: int, *, periodic: bool = False) -> Nodes:
        """About ``count`` evenly spread nodes, the boundary's included."""
        if not count >= 1:
            raise ValueError(f"The count of nodes must be at least 1; got {count!r}.")
        spacing = (self.volume / count) ** (1 / self.dimension)
        if periodic:
            if not isinstance(self, Box):
                raise ValueError(f"boundary='periodic' needs a Box, not {self}.")
            lattice, nothing = _lattice(self.bounds, spacing), np.empty((0, self.dimension))
            inside = (lattice < self.bounds[:, 1]).all(axis=1)
            return Nodes(lattice[inside], nothing, nothing, period=np.diff(self.bounds).ravel())
        for _ in range(2):  # the boundary adds nodes that the volume doesn't count
            nodes = self.nodes_at(spacing)
            spacing *= (len(nodes.points) / count) ** (1 / self.dimension)
        return self.nodes_at(spacing)

    def nodes_at(self, spacing: float) -> Nodes:
        """A lattice of the given spacing, cut back from the boundary nodes."""
        lattice = _lattice(self.bounds, spacing)
        return Nodes(lattice[self.depth(lattice) > 0.45 * spacing], *self.boundary(spacing))

    def _offsets(self, points: ArrayLike, origin: Array) -> Array:
        points = np.asarray(points, dtype=float)
        if points.ndim != 2 or points.shape[1] != self.dimension:
            raise ValueError(f"Expected points of shape (n, {self.dimension}), got {points.shape}.")
        return points - origin


class Box(Domain):
    """An interval, rectangle or box in any dimension. ``bounds`` is one ``(low, high)`` a dimension."""

    def __init__(self, bounds: ArrayLike) -> None:
        self.bounds = np.atleast_2d(np.asarray(bounds, dtype=float))
        if (
            self.bounds.shape[1:] != (2,)
            or not np.isfinite(self.bounds).all()
            or (np.diff(self.bounds) <= 0).any()
        ):
            raise ValueError(
                f"A Box takes one finite (low, high) a dimension, with low < high; got {bounds!r}."
            )
        self.volume = float(np.diff(self.bounds).prod())

    def depth(self, points: ArrayLike) -> Array:
        offsets = self._offsets(points, self.bounds.mean(axis=1))
        return (np.diff(self.bounds).ravel() / 2 - np.abs(offsets)).min(axis=1)

    def boundary(self, spacing: float) -> tuple[Array, Array]:
        lattice = _lattice(self.bounds, spacing)
        normals = (lattice == self.bounds[:, 1]).astype(float) - (lattice == self.bounds[:, 0])
        on_face = normals.any(axis=1)
        return lattice[on_face], _unit(normals[on_face])

    def arguments(self) -> dict[str, Any]:
        return {"bounds": self.bounds.tolist()}


class Annulus(Domain):
    """The ring between two radii; with a ``centre`` of three coordinates, a spherical shell."""

    def __init__(self, inner: float, outer: float, *, centre: ArrayLike = (0.0, 0.0)) -> None:
        if np.ndim(inner) or np.ndim(outer) or not 0 <= inner < outer < np.inf:
            raise ValueError(f"The radii must satisfy 0 <= inner < outer; got {inner} and {outer}.")
        self.inner, self.outer, self.centre = float(inner), float(outer), np.asarray(centre, dtype=float)
        d = self.centre.size
        if self.centre.shape not in [(2,), (3,)] or not np.isfinite(self.centre).all():
            raise ValueError(f"The centre needs two or three finite coordinates; got {centre!r}.")
        self.bounds = np.column_stack([self.centre - outer, self.centre + outer])
        self.volume = np.pi ** (d / 2) / gamma(d / 2 + 1) * (outer**d - inner**d)

    def depth(self, points: ArrayLike) -> Array:
        radius = np.linalg.norm(self._offsets(points, self.centre), axis=1)
        return np.minimum(self.outer - radius, radius - self.inner if self.inner else np.inf)

    def boundary(self, spacing: float) -> tuple[Array, Array]:
        rims = [(self.outer, 1), (self.inner, -1)] if self.inner else [(self.outer, 1)]
        directions = [_directions(self.dimension, spacing / radius) for radius, _ in rims]
        points = [self.centre + radius * way for (radius, _), way in zip(rims, directions, strict=True)]
        normals = [sign * way for (_, sign), way in zip(rims, directions, strict=True)]
        return np.vstack(points), np.vstack(normals)

    def arguments(self) -> dict[str, Any]:
        return {"inner": self.inner, "outer": self.outer, "centre": self.centre.tolist()}


class Disk(Annulus):
    """A disk; with a ``centre`` of three coordinates, a ball."""

    def __init__(self, radius: float = 1.0, *, centre: ArrayLike = (0.0, 0.0)) -> None:
        if np.ndim(radius) or not 0 < radius < np.inf:
            raise ValueError(f"The radius must be one positive number; got {radius}. The centre is centre=.")
        super().__init__(0.0, radius, centre=centre)

    def arguments(self) -> dict[str, Any]:
        return {"radius": self.outer, "centre": self.centre.tolist()}


class Polygon(Domain):
    """A polygon from its ``(n, 2)`` vertices, in either direction, less the polygons in ``holes``."""

    def __init__(self, vertices: ArrayLike, holes: list[ArrayLike] | None = None) -> None:
        rings = [np.asarray(ring, dtype=float) for ring in [vertices, *([] if holes is None else holes)]]
        for ring in rings:
            if ring.shape[1:] != (2,) or len(ring) < 3 or not np.isfinite(ring).all():
                raise ValueError(
                    f"A polygon is three or more finite (x, y) rows, and holes a list of such; got an array "
                    f"of shape {ring.shape}. Is it transposed?"
                )
        shape = shapely.Polygon(rings[0], rings[1:])
        if not shape.is_valid:
            reason = shapely.is_valid_reason(shape)
            raise ValueError(f"Not a polygon ({reason}). List the vertices in order, with the holes inside.")
        self.shape = shapely.orient_polygons(shapely.remove_repeated_points(shape))
        self.bounds = np.reshape(self.shape.bounds, (2, 2)).T
        self.volume = self.shape.area

    def depth(self, points: ArrayLike) -> Array:
        points = self._offsets(points, np.zeros(2))
        outline = self.shape.boundary
        shapely.prepare(outline)  # which indexes the edges for `shortest_line`, though not for `distance`
        distance = shapely.length(shapely.shortest_line(outline, shapely.points(points)))
        return np.where(shapely.contains_xy(self.shape, points), distance, -distance)

    def boundary(self, spacing: float) -> tuple[Array, Array]:
        points, normals = [], []
        for ring in shapely.get_rings(self.shape):
            vertices = shapely.get_coordinates(ring)
            edges = np.diff(vertices, axis=0)
            along = np.r_[0, np.linalg.norm(edges, axis=1).cumsum()]
            # Sharp corners get a node; a finely drawn curve doesn't get one for each vertex.
            sharp = (_unit(edges) * _unit(np.roll(edges, 1, axis=0))).sum(axis=1) < 0.9
            stops = [0.0]
            for stop in along[:-1][sharp]:
                if min(stop - stops[-1], along[-1] - stop) > 0.5 * spacing:
                    stops.append(stop)
            stops.append(along[-1])
            pieces = zip(stops[:-1], stops[1:], strict=True)
            step = min(spacing, along[-1] / 6)
            at = np.concatenate([np.linspace(a, b, max(round((b - a) / step), 1), False) for a, b in pieces])
            behind, here, ahead = (
                np.column_stack([np.interp((at + shift) % along[-1], along, axis) for axis in vertices.T])
                for shift in (-0.2 * step, 0, 0.2 * step)
            )
            points.append(here)
            normals.append(_unit(ahead - behind)[:, ::-1] * [1, -1])
        return np.vstack(points), np.vstack(normals)

    def arguments(self) -> dict[str, Any]:
        rings = [shapely.get_coordinates(ring)[:-1].tolist() for ring in shapely.get_rings(self.shape)]
        return {"vertices": rings[0], "holes": rings[1:]}


def around(points: Array, margin: float = 0.0) -> Domain:
    """The points' bounding box, or in the plane their convex hull if that is much smaller, plus a margin."""
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if len(points) <= points.shape[1] or spread[-1] <= 1e-6 * spread[0]:
        raise ValueError("The points lie on one line or plane, so they enclose no region. Pass a domain.")
    if points.shape[1] == 2:
        hull = shapely.MultiPoint(points).convex_hull
        if hull.area < 0.85 * np.ptp(points, axis=0).prod():
            return Polygon(shapely.get_coordinates(hull.buffer(margin)))
    return Box(np.column_stack([points.min(axis=0) - margin, points.max(axis=0) + margin]))


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _lattice(bounds: Array, spacing: float) -> Array:
    counts = np.maximum(np.round(np.diff(bounds).ravel() / spacing), 2).astype(int) + 1
    if counts.prod(dtype=float) > 2e7:
        raise ValueError(
            f"A spacing of {spacing:.3g} needs {counts.prod(dtype=float):.1e} nodes; the limit is 2e7."
        )
    axes = [np.linspace(low, high, count) for (low, high), count in zip(bounds, counts, strict=True)]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(bounds))


def _directions(dimension: int, angle: float) -> Array:
    """Unit vectors about ``angle`` apart: even on a circle, along a golden spiral on a sphere."""
    if dimension == 2:
        turn = np.linspace(0, 2 * np.pi, max(round(2 * np.pi / angle), 6), endpoint=False)
        return np.column_stack([np.cos(turn), np.sin(turn)])
    count = max(round(4 * np.pi / angle**2), 12)
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.column_stack(
        [np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height]
    )
