"""A field of any size, in memory or chunked, reduced to a few tiles. Only those are loaded."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import prod

import numpy as np
import xarray as xr

TILE, MOST_POINTS, MOST_TILES = 2**23, 2**25, 24
LONGEST = 2**15  # points along an axis: its matrices are dense
Box = tuple[slice, ...]


def within_memory(runs: Sequence[xr.Dataset]) -> list[xr.Dataset]:
    """The runs as they are, or if they are huge, a few tiles spread over them."""
    shapes = [list(run.sizes.values()) for run in runs]
    if sum(map(prod, shapes)) <= TILE and max(map(max, shapes)) <= LONGEST:
        return list(runs)
    tiles = []
    for run in runs:
        dims = sorted(map(str, run.sizes))
        for dim in dims:  # a tile needs neighbours, in either direction
            if not ((index := run.get_index(dim)).is_monotonic_increasing or index.is_monotonic_decreasing):
                run = run.sortby(dim)
        shape = np.array([run.sizes[dim] for dim in dims])
        parts = -(-shape // LONGEST)
        while np.prod(np.ceil(shape / parts)) > TILE:
            parts[np.argmax(shape / parts)] += 1
        tiles += [(run, dict(zip(dims, box, strict=True))) for box in tiling(shape, parts)]
    kept, points = [], 0
    # Steps of the golden ratio visit every part of the record early.
    for i in np.argsort(np.arange(len(tiles)) * 0.6180339887 % 1):
        run, box = tiles[i]
        tile = run.isel(box).compute()
        if all(values.notnull().any() for values in tile.values()):
            kept.append(tile)
            points += prod(tile.sizes.values())
        if points > MOST_POINTS - TILE or len(kept) == MOST_TILES:
            break
    return kept or [tile]


def tiling(shape: np.ndarray, parts: np.ndarray) -> list[Box]:
    edges = (np.linspace(0, n, count + 1).astype(int) for n, count in zip(shape, parts, strict=True))
    return list(product(*([slice(*ends) for ends in pairwise(cuts)] for cuts in edges)))
