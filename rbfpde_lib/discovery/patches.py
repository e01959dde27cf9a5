"""From runs of any size and shape to a few patches of bounded cost."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod

import numpy as np
import xarray as xr
from scipy.ndimage import median_filter

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.columns import Patch, Units
from rbfpde_lib.discovery.gaps import SHORTEST, Box, boxes, fill, outliers
from rbfpde_lib.discovery.spectrum import MOST_SPLINES, bands, extent, signal_to_noise, spline_counts

ROWS = 640  # test functions on a single patch: their covariance is factorised many times
SPLINES = 100_000  # coefficients of a field on a single patch
BULK = 80  # modes along an axis that may hold the bulk of a patch's signal
TILE, MOST_POINTS, MOST_PATCHES = 2**23, 2**25, 24

Piece = tuple[dict[str, Array], dict[str, Array]]  # axes and fields


def within_memory(runs: Sequence[xr.Dataset]) -> list[xr.Dataset]:
    """The runs as they are, or if they are huge, a few tiles spread over them. Only those are loaded."""
    if sum(prod(run.sizes.values()) for run in runs) <= TILE:
        return list(runs)
    tiles = []
    for run in runs:
        dims = sorted(map(str, run.sizes))
        run = run.sortby([dim for dim in dims if not run.get_index(dim).is_monotonic_increasing])
        shape = np.array([run.sizes[dim] for dim in dims])
        parts = np.ones_like(shape)
        while np.prod(np.ceil(shape / parts)) > TILE:
            parts[np.argmax(shape / parts)] += 1
        tiles += [(run, dict(zip(dims, box, strict=True))) for box in _tiling(shape, parts)]
    kept, points = [], 0
    # Steps of the golden ratio visit every part of the record early.
    for i in np.argsort(np.arange(len(tiles)) * 0.6180339887 % 1):
        run, box = tiles[i]
        tile = run.isel(box).compute()
        if all(values.notnull().any() for values in tile.values()):
            kept.append(tile)
            points += prod(tile.sizes.values())
        if points > MOST_POINTS - TILE or len(kept) == MOST_PATCHES:
            break
    return kept or [tile]


def make_patches(
    grids: Sequence[Grid], orders: Sequence[int], *, wary: bool = False
) -> tuple[list[Patch], dict[str, int]]:
    """Patches whose test functions have the derivatives ``orders``, and counts of what went into them."""
    pieces = []
    for grid, box in [(run, box) for run in grids for box in _unbroken(run)]:
        axes, fields = _cut((grid.axes, grid.fields), box)
        missing = np.any([np.isnan(values) for values in fields.values()], axis=0)
        pieces += [_cut((axes, fields), inner) for inner in boxes(missing)]
    if not pieces:
        shape = ", ".join(f"{len(points)} in {axis}" for axis, points in grids[0].axes.items())
        raise ValueError(
            f"The weak form needs a box of {SHORTEST} points along every axis, free of wide gaps, and this "
            f"grid ({shape}) has none. Give a longer record or a finer grid."
        )
    pieces = _spread(pieces, MOST_PATCHES)
    sizes = {axis: max(float(np.ptp(axes[axis])) for axes, _ in pieces) for axis in grids[0].axes}
    counts = {"points": sum(prod(map(len, axes.values())) for axes, _ in pieces), "outliers": 0}
    for name in grids[0].fields:
        for axes, fields in pieces:
            wild = outliers(_standardised(fields[name]), list(axes.values()))
            counts["outliers"] += int(wild.sum())
            fields[name] = np.where(wild, np.nan, fields[name]) if wild.any() else fields[name]
        spreads = [(np.nanstd(fields[name]), np.nanmax(np.abs(fields[name]))) for _, fields in pieces]
        spread, peak = np.max(spreads, axis=0)
        sizes[name] = spread if spread > 1e-12 * peak else peak or 1.0
    units, share = Units(sizes), 1 / np.sqrt(len(pieces))
    patches = []
    while pieces:
        axes, fields = pieces.pop(0)
        places = [(points - points[0]) / sizes[axis] for axis, points in axes.items()]
        fields = {name: fill(values / sizes[name], places) for name, values in fields.items()}
        patches += _patches((axes, fields), units, orders, share, wary)
    return patches, counts


def _patches(
    piece: Piece, units: Units, orders: Sequence[int], share: float, wary: bool, whole: bool = False
) -> list[Patch]:
    """Resolution and test functions come from the spectrum. Of a box too rich for them, a few parts serve."""
    axes, fields = piece
    ratios, patterns = zip(*(signal_to_noise(values, wary=wary) for values in fields.values()), strict=True)
    ratio = np.max(ratios, axis=0)
    points = np.array(ratio.shape)
    budget = SPLINES * share
    needed = np.minimum(1.25 * extent(ratio, 1e-4) + 4, points)
    parts = np.ceil(np.maximum(needed / MOST_SPLINES, extent(ratio, 0.02) / BULK)).astype(int)
    while np.prod(needed / parts) > 1.5 * SPLINES:
        parts[np.argmax(needed / parts)] += 1
    parts = np.minimum(parts, points // SHORTEST)
    if parts.max() > 1 and not whole:
        chosen = _spread(_tiling(points, parts), max(int(4 * share), 1))
        share /= np.sqrt(len(chosen))
        return [
            patch for box in chosen for patch in _patches(_cut(piece, box), units, orders, share, wary, True)
        ]
    counts = spline_counts(ratio, list(axes.values()))
    while counts.prod() > budget and (counts > needed).any():
        counts[np.argmax(counts / needed)] -= 1
    highest = np.minimum(extent(ratio) + 4, 0.8 * counts - np.array(orders) / 2).astype(int)
    tests = bands(ratio, np.maximum(highest, 3), int(ROWS * share))
    return [Patch(axes, fields, units, list(counts), tests, orders, dict(zip(fields, patterns, strict=True)))]


def _tiling(shape: np.ndarray, parts: np.ndarray) -> list[Box]:
    edges = (np.linspace(0, n, count + 1).astype(int) for n, count in zip(shape, parts, strict=True))
    return list(product(*([slice(*ends) for ends in pairwise(cuts)] for cuts in edges)))


def _unbroken(grid: Grid) -> Iterator[Box]:
    """The boxes that no long break in an axis runs through."""
    stretches = []
    for points in grid.axes.values():
        steps = np.diff(points)
        breaks = np.flatnonzero(steps > 8 * median_filter(steps, 15, mode="mirror")) + 1
        edges = [0, *breaks, len(points)]
        stretches.append([slice(a, b) for a, b in pairwise(edges) if b - a >= SHORTEST])
    return product(*stretches)


def _spread(items: list, most: int) -> list:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(max(most, 1), len(items))).astype(int)]


def _cut(piece: Piece, box: Box) -> Piece:
    axes, fields = piece
    return (
        {axis: points[part] for (axis, points), part in zip(axes.items(), box, strict=True)},
        {name: np.asarray(values[box], dtype=float) for name, values in fields.items()},
    )


def _standardised(values: Array) -> Array:
    """Centred and scaled by quantiles, which outliers don't move."""
    low, high = np.nanquantile(values.ravel()[:: values.size // 50_000 | 1], [0.1, 0.9])
    inliers = np.clip(values, low - 20 * (high - low), high + 20 * (high - low)) if high > low else values
    return np.clip((values - low) / (np.nanstd(inliers) or 1.0), -1e30, 1e30)
