"""Where the solver works: its nodes, and the points at which it reports."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array, Chart, is_sensors
from rbfpde_lib.equations.sampling import Samples
from rbfpde_lib.rbf.domains import Box, Domain, Nodes, around

DEFAULT_NODES = {1: 500, 2: 2500, 3: 6000}
MAX_NODES = 500_000


def place_nodes(
    domain: Domain | None, nodes: int | Nodes | None, layout: Samples | None, boundary: Any, order: int
) -> tuple[Domain | None, Nodes]:
    """The nodes given, or a grid's own points, or a lattice. Only the lattice needs a domain."""
    periodic = isinstance(boundary, str) and boundary == "periodic"
    if nodes is None and layout is not None and not is_sensors(layout.data):
        # Values copied from data also fix the slope, through a second layer of nodes.
        layers = max((order + 1) // 2, 1) if isinstance(boundary, xr.Dataset) else 1
        nodes = grid_nodes(layout, domain, periodic=periodic, layers=layers)
    if isinstance(nodes, Nodes):
        if len(nodes.points) > MAX_NODES:
            raise ValueError(
                f"{len(nodes.points):,} nodes is over the limit. Pass nodes={MAX_NODES} or fewer."
            )
        if boundary is not None and periodic != (nodes.period is not None):
            raise ValueError(
                "boundary='periodic' goes with box.nodes(count, periodic=True), and no other does."
            )
        return domain, nodes
    if domain is None:
        assert layout is not None
        domain = around(layout.points)
    count = DEFAULT_NODES[min(domain.dimension, 3)] if nodes is None else nodes
    if np.ndim(count):
        raise ValueError(
            "nodes is a count, or what domain.nodes(count) returns. For the points to return, use at."
        )
    if not 5**domain.dimension <= count <= MAX_NODES:
        raise ValueError(
            f"nodes must be at least 5 an axis, here {5**domain.dimension:,}, and at most {MAX_NODES:,}; "
            f"it is {count:,}."
        )
    return domain, domain.nodes(count, periodic=periodic)


def output_points(
    at: ArrayLike | None, chart: Chart, domain: Domain | None, nodes: Nodes, layout: Samples | None
) -> tuple[Array, np.ndarray]:
    """The points to return, on the chart's plane, and which of them have a solution."""
    if at is None:
        if layout is None:
            return nodes.points, np.ones(len(nodes.points), dtype=bool)
        on_own_grid = domain is None and nodes.cell is not None
        return layout.points, layout.water if on_own_grid else _inside(layout.points, domain, nodes)
    d = len(chart.coords)
    given = np.atleast_1d(np.empty(0) if isinstance(at, xr.Dataset) else np.asarray(at, dtype=float))
    if given.ndim == 1:
        given = given[:, None] if d == 1 else given[None]
    if given.shape[1:] != (d,) or not given.size or not np.isfinite(given).all():
        raise ValueError(f"at must be an (n, {d}) array of finite points, with the columns {chart.coords}.")
    points = chart.project(given)
    if not (inside := _inside(points, domain, nodes)).all():
        raise ValueError(f"The point {given[~inside][0]} is outside the domain.")
    return points, inside


def _inside(points: Array, domain: Domain | None, nodes: Nodes) -> np.ndarray:
    """Whether each point is in the domain, or for want of one, within half a spacing of the nodes' region."""
    if nodes.period is not None:
        return np.ones(len(points), dtype=bool)
    if domain is not None:
        return domain.contains(points)
    points, own, slack = points * nodes.stretch, nodes.points * nodes.stretch, nodes.spacing / 2
    nearest = KDTree(own).query(points)[1]
    normals = np.vstack([np.zeros_like(nodes.interior), nodes.normals])
    beyond = ((points - own[nearest]) * normals[nearest]).sum(axis=1)
    return (beyond < slack) & ((points > own.min(axis=0) - slack) & (points < own.max(axis=0) + slack)).all(
        axis=1
    )


def grid_nodes(grid: Samples, domain: Domain | None, *, periodic: bool, layers: int) -> Nodes | None:
    """A grid's own points as nodes, ``layers`` of them as the boundary; None if the domain is another."""
    axes = grid.axes
    if min(map(len, axes)) < 5:
        raise ValueError(f"A grid needs 5 points along each axis; this one has {grid.shape}.")
    cell = np.array([np.median(np.diff(axis)) for axis in axes])
    extent = np.array([axis[[0, -1]] for axis in axes])
    if domain is not None:
        slack = (1.01 if periodic else 1e-3) * cell[:, None]
        if (
            not isinstance(domain, Box)
            or domain.dimension != len(axes)
            or (abs(domain.bounds - extent) > slack).any()
        ):
            return None
    order = np.lexsort(grid.points.T[::-1])
    points, shape = grid.points[order], tuple(map(len, axes))
    if periodic:
        if not grid.water.all():
            raise ValueError("A periodic grid can't have land. Fill the points that are never measured.")
        period = np.diff(domain.bounds).ravel() if domain else np.diff(extent).ravel() + cell
        for axis in range(0 if domain else len(axes)):
            frames = np.moveaxis(grid.values[:8, order].reshape(-1, *shape), axis + 1, 0)
            seam, beside = np.nansum(abs(frames[0] - frames[-1])), np.nansum(abs(frames[0] - frames[1]))
            if seam < 0.01 * beside:  # the last point repeats the first
                period[axis] -= cell[axis]
        once = (points - extent[:, 0] < period - 1e-3 * cell).all(axis=1)
        return Nodes(points[once], points[:0], points[:0], period=period, cell=cell)
    # Holes of a few points are gaps in the record, which the field flows through, and not islands.
    dry, _ = ndimage.label(~grid.water[order].reshape(shape))
    water = np.pad((dry == 0) | (np.bincount(dry.ravel())[dry] < 3 ** len(axes)), 1)
    core = (slice(1, -1),) * len(axes)
    interior = ndimage.binary_erosion(water, np.ones((3,) * len(axes)), layers)[core].ravel()
    edge = water[core].ravel() & ~interior
    slope = np.reshape(np.gradient(1.0 * water), (len(axes), *water.shape))[(slice(None), *core)]
    normals = -slope.reshape(len(axes), -1).T[edge] * (layers == 1)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    return Nodes(points[interior], points[edge], normals, cell=cell)
