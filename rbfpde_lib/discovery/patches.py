"""From runs of any size and shape to a few patches of bounded cost."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise, product
from math import prod

import numpy as np
from scipy.ndimage import median_filter

from rbfpde_lib.data.layout import Array, Grid
from rbfpde_lib.discovery.columns import Patch, Units
from rbfpde_lib.discovery.gaps import SHORTEST, boxes, fill, outliers
from rbfpde_lib.discovery.spectrum import MOST_SPLINES, Extent, bands, signal_to_noise, spline_counts
from rbfpde_lib.discovery.tiles import MOST_TILES, Box, tiling

ROWS = 640  # test functions on a single patch: their covariance is factorised many times
SPLINES = 100_000  # coefficients of a field on a single patch
BULK = 80  # modes along an axis that may hold the bulk of a patch's signal

Piece = tuple[dict[str, Array], dict[str, Array]]  # axes and fields


def make_patches(
    grids: Sequence[Grid], orders: Sequence[int], *, wary: bool = False
) -> tuple[list[Patch], dict[str, int]]:
    """Patches whose test functions have the derivatives ``orders``, and counts of what went into them."""
    pieces = []
    for grid, box in [(run, box) for run in grids for box in _unbroken(run)]:
        axes, fields = _cut((grid.axes, grid.fields), box)
        missing = reduce(np.logical_or, map(np.isnan, fields.values()))
        pieces += [_cut((axes, fields), inner) for inner in boxes(missing)]
    if not pieces:
        shape = ", ".join(f"{len(points)} in {axis}" for axis, points in grids[0].axes.items())
        raise ValueError(
            f"The weak form needs a box of {SHORTEST} points along every axis, free of wide gaps, and this "
            f"grid ({shape}) has none. Give a longer record or a finer grid."
        )
    pieces = _spread(pieces, MOST_TILES)
    sizes = {axis: max(float(np.ptp(axes[axis])) for axes, _ in pieces) for axis in grids[0].axes}
    counts = {"points": sum(prod(map(len, axes.values())) for axes, _ in pieces), "outliers": 0}
    for name in grids[0].fields:
        for axes, fields in pieces:
            wild = outliers(fields[name], list(axes.values()))
            counts["outliers"] += int(np.count_nonzero(wild))
            fields[name] = np.where(wild, np.nan, fields[name]) if wild.any() else fields[name]
        spread, peak = np.max([_size(fields[name]) for _, fields in pieces], axis=0)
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
    ratio = reduce(np.maximum, ratios)
    points, extent, budget = np.array(ratio.shape), Extent(ratio), SPLINES * share
    needed = np.minimum(1.25 * extent(1e-4) + 4, points)
    parts = np.ceil(np.maximum(needed / MOST_SPLINES, extent(0.02) / BULK)).astype(int)
    while np.prod(needed / parts) > 1.5 * SPLINES:
        parts[np.argmax(needed / parts)] += 1
    parts = np.minimum(parts, points // SHORTEST)
    if parts.max() > 1 and not whole:
        chosen = _spread(tiling(points, parts), max(int(4 * share), 1))
        share /= np.sqrt(len(chosen))
        return [
            patch for box in chosen for patch in _patches(_cut(piece, box), units, orders, share, wary, True)
        ]
    counts = spline_counts(extent, list(axes.values()))
    while counts.prod() > budget and (counts > needed).any():
        counts[np.argmax(counts / needed)] -= 1
    highest = np.minimum(extent() + 4, 0.8 * counts - np.array(orders) / 2).astype(int)
    tests = bands(ratio, np.maximum(highest, 3), int(ROWS * share))
    return [Patch(axes, fields, units, list(counts), tests, orders, dict(zip(fields, patterns, strict=True)))]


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


def _size(values: Array) -> tuple[float, float]:
    """The standard deviation and the largest magnitude."""
    present = values[~missing] if (missing := np.isnan(values)).any() else values
    return float(present.std()), max(present.max(), -present.min())
