"""From runs of any size and shape to a few patches of bounded cost."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod

import numpy as np
from scipy.ndimage import median_filter

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.columns import Patch, Units
from rbfpde_lib.discovery.gaps import SHORTEST, Box, boxes, fill, outliers
from rbfpde_lib.discovery.spectrum import bands, extent, signal_to_noise, spline_counts

ROWS = 640  # test functions on a single patch: their covariance is factorised many times
SPLINES = 100_000  # coefficients of a field on a single patch
TILE, MOST_POINTS, MOST_PATCHES = 2**23, 2**25, 24

Piece = tuple[dict[str, Array], dict[str, Array]]  # axes and fields


def make_patches(grids: Sequence[Grid], orders: Sequence[int]) -> tuple[list[Patch], dict[str, float]]:
    """Patches whose test functions have the derivatives ``orders``, and counts of what went into them."""
    tiles = [(grid, box) for grid in grids for box in _tiles(grid)]
    largest = max((prod(s.stop - s.start for s in box) for _, box in tiles), default=1)
    pieces = []
    for grid, box in _spread(tiles, min(MOST_POINTS // largest, MOST_PATCHES)):
        axes, fields = _cut((grid.axes, grid.fields), box)
        missing = np.any([np.isnan(values) for values in fields.values()], axis=0)
        pieces += [_cut((axes, fields), inner) for inner in boxes(missing)]
    if not pieces:
        sizes = ", ".join(f"{len(points)} in {axis}" for axis, points in grids[0].axes.items())
        raise ValueError(
            f"The weak form needs a box of {SHORTEST} points along every axis, free of wide gaps, and this "
            f"grid ({sizes}) has none. Give a longer record or a finer grid."
        )
    pieces = _spread(pieces, MOST_PATCHES)
    sizes = {axis: max(np.ptp(axes[axis]) for axes, _ in pieces) for axis in grids[0].axes}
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
        grid = [(points - points[0]) / sizes[axis] for axis, points in axes.items()]
        fields = {name: fill(values / sizes[name], grid) for name, values in fields.items()}
        patches.append(_patch((axes, fields), units, orders, share))
    return patches, counts


def _patch(piece: Piece, units: Units, orders: Sequence[int], share: float) -> Patch:
    """The resolution and the test functions come from the spectrum. A box too rich for them is cropped."""
    axes, fields = piece
    ratios, floors = zip(*map(signal_to_noise, fields.values()), strict=True)
    ratio = np.max(ratios, axis=0)
    points = np.array([len(x) for x in axes.values()])
    budget = SPLINES * share
    needed = np.minimum(1.25 * extent(ratio, 1e-4) + 4, points)
    if needed.prod() > 1.5 * budget and needed.max() > 2 * SHORTEST:
        margins = np.where(needed > 0.8 * needed.max(), points // 6, 0)
        return _patch(_cut(piece, tuple(map(slice, margins, points - margins))), units, orders, share)
    counts = spline_counts(ratio, list(axes.values()))
    while counts.prod() > budget and (counts > needed).any():
        counts[np.argmax(counts / needed)] -= 1
    highest = np.minimum(extent(ratio) + 4, 0.8 * counts - np.array(orders) / 2).astype(int)
    tests = bands(ratio, np.maximum(highest, 3), int(ROWS * share))
    return Patch(axes, fields, units, counts, tests, orders, dict(zip(fields, floors, strict=True)))


def _tiles(grid: Grid) -> Iterator[Box]:
    """Boxes that fit in memory, and that no long break in an axis runs through."""
    shape = np.array([len(points) for points in grid.axes.values()])
    parts = np.ones_like(shape)
    while np.prod(shape / parts) > TILE:
        parts[np.argmax(shape / parts)] += 1
    stretches = []
    for (axis, points), count in zip(grid.axes.items(), parts, strict=True):
        steps = np.diff(points)
        if not (steps > 0).all():
            raise ValueError(f"{axis} has repeated or missing values. Average the repeats, or drop them.")
        breaks = np.flatnonzero(steps > 8 * median_filter(steps, 15, mode="mirror")) + 1
        edges = np.union1d(breaks, np.linspace(0, len(points), count + 1).astype(int))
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
