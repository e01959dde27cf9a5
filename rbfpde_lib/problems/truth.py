"""The three problems of Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting Spatiotemporal
Dynamics from Sparsely Observed Data".

The same seed gives the same sequences in the same order, whatever their count. With a
``dask.distributed.Client`` as ``client``, its workers do the stepping and the result is the same.
"""

from collections.abc import Callable, Iterable, Iterator
from operator import call
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from scipy.special import erf
from tqdm import tqdm

from rbfpde_lib.data.files import atomic, cache_folder
from rbfpde_lib.data.layout import Array, axis_names
from rbfpde_lib.problems.sequences import Sequences
from rbfpde_lib.rbf.boundary import Boundary, BoundaryRows
from rbfpde_lib.rbf.domains import Annulus, Box, Disk, Domain

if TYPE_CHECKING:
    from rbfpde_lib.problems.elements import Elements

SQUARE, DISK, ANNULUS = Box([(-1, 1), (-1, 1)]), Disk(1.0), Annulus(0.3, 1.0)
DT = 0.01
DIVERGED = 10.0  # a run that passes this blows up, or forms a front that the mesh can't resolve
BATCH = 50  # sequences advanced together
VERSION = 1  # part of every cache key: raise it when the numerics change


def sine_boundary(t: float, points: Array) -> Array:
    """The boundary values on the disk and the annulus: 0.2 times the sine of the polar angle."""
    return 0.2 * np.sin(np.arctan2(points[:, 1], points[:, 0]))


def wave(
    count: int,
    *,
    domain: Domain = SQUARE,
    boundary: Boundary = 0.0,
    speed: float | Callable[[Array], Array] = 0.1,
    blend: float = 0.1,
    steps: int = 200,
    nodes: int = 1500,
    seed: int = 0,
    client: Any = None,
) -> Sequences:
    """``u_tt = speed**2 * (u_xx + u_yy)``, from a Gaussian bump at rest. ``speed`` may be ``c(points)``.

    A bump that misses the boundary values would send in a jump that no mesh resolves, so it is blended
    into them over the width ``blend``, by default that of the narrowest bump. Each finite-element mode is
    then advanced exactly.
    """
    t, mesh, steady = _set_up(count, steps, domain, boundary, ("u",), nodes, layer=False)

    def slowness(points: Array) -> Array:
        speeds = np.broadcast_to(speed(points) if callable(speed) else speed, len(points))
        if not ((speeds > 0).all() and blend > 0):
            raise ValueError("speed and blend must be positive everywhere.")
        return speeds**-2.0

    def solve() -> tuple[np.ndarray, int]:
        height, sharpness, centre = _bumps(count, domain, seed)
        x = mesh.quadrature
        bumps = height * np.exp(-sharpness * ((x[:, None] - centre) ** 2).sum(axis=-1))
        start = (bumps - mesh.probes(x) @ steady) * erf(domain.depth(x) / blend)[:, None]
        rates, modes = mesh.modes(slowness)
        amplitudes = mesh.load(slowness(x)[:, None] * start).T @ modes
        phases = np.cos(np.sqrt(rates)[:, None] * t)
        frames = np.empty((count, len(mesh.points), len(t), 1), np.float32)
        runs = _mapper(client, lambda start: np.float32(steady + modes @ (start[:, None] * phases)))(
            amplitudes
        )
        for run, values in enumerate(tqdm(runs, "wave", count, leave=False, disable=None)):
            frames[run, ..., 0] = values
        return frames, 0

    evaluate, _ = _cached("wave", (count, seed, t, steady, blend, slowness(mesh.quadrature)), mesh, solve)
    equations = () if callable(speed) else (f"u_tt = {speed**2:.12g}*u_xx + {speed**2:.12g}*u_yy",)
    return Sequences(("u",), t, domain, boundary, equations, range(count), evaluate)


def burgers_fisher(
    count: int,
    *,
    domain: Domain = SQUARE,
    boundary: Boundary = 0.0,
    viscosity: float = 0.1,
    growth: float = 1.0,
    source: Callable[[float, Array], Array] | None = None,
    steps: int = 200,
    nodes: int = 1500,
    seed: int = 0,
    client: Any = None,
) -> Sequences:
    """``w_t + u*w_x + v*w_y = viscosity*(w_xx + w_yy) + growth*w*(1 - w) + source``, for w = u and w = v.

    The first frame is a random Fourier series, and the boundary values hold from the second on. The growth
    term is unbounded below, so runs that pass 10 in size are redrawn and counted. ``source(t, points)`` gives
    one value a point, or ``(n, 2)`` for u and v apart. Sensors have 1% noise by default.
    """
    t, mesh, steady = _set_up(count, steps, domain, boundary, ("u", "v"), nodes, layer=True)
    if not viscosity > 0:
        raise ValueError(f"viscosity must be positive; got {viscosity}.")

    def solve() -> tuple[np.ndarray, int]:
        from rbfpde_lib.problems.exponential import BurgersFisher

        stepper = BurgersFisher(mesh, steady, viscosity, growth, source, DT)

        def advance(weights: Array) -> list[np.ndarray | None]:
            first, fine = (
                np.einsum("nk,bmk->nmb", _fourier(x), weights) for x in (mesh.points, mesh.quadrature)
            )
            return stepper.run(first, fine, steps, DIVERGED)

        frames = np.empty((count, len(mesh.points), len(t), 2), np.float32)
        rng, kept, redrawn, batches = np.random.default_rng(seed), 0, 0, _mapper(client, advance)
        with tqdm(desc="Burgers-Fisher", total=count, leave=False, disable=None) as bar:
            while kept < count:
                # Rounding depends on a batch's size, so only those whose size is certain go out together.
                first, *later = (min(BATCH, int(1.25 * left) + 1) for left in range(count - kept, 0, -BATCH))
                sizes = [first, *(size for size in later if size == BATCH)]
                for batch in batches(rng.normal(0, 0.2, (size, 2, 98)) for size in sizes):
                    for run in batch:
                        if kept < count and run is not None:
                            frames[kept], kept = run, kept + 1
                            bar.update()
                        elif kept < count:
                            redrawn += 1
                    if redrawn > 10 * (kept + 2):
                        raise ValueError(
                            "Nearly every run diverges. Raise the viscosity or lower the growth."
                        )
        return frames, redrawn

    times = np.arange(4 * steps + 1) * DT / 4
    forced = source and [joblib.hash(np.asarray(source(time, mesh.quadrature))) for time in times]
    evaluate, redrawn = _cached(
        "burgers_fisher", (count, seed, t, steady, viscosity, growth, forced), mesh, solve
    )
    equations = tuple(
        f"{w}_t = {viscosity}*{w}_xx + {viscosity}*{w}_yy - u*{w}_x - v*{w}_y"
        f" + {growth}*{w} - {growth}*{w}**2"
        for w in "uv"
    )
    return Sequences(
        ("u", "v"), t, domain, boundary, () if source else equations, range(count), evaluate, 0.01, redrawn
    )


def heat(
    count: int, *, dimension: int = 10, diffusivity: float = 0.001, steps: int = 200, seed: int = 0
) -> Sequences:
    """``u_t = diffusivity * lap(u)`` from a Gaussian bump in all of space, exactly, seen on [-0.2, 0.2]^d."""
    domain, t = Box([(-0.2, 0.2)] * dimension), DT * np.arange(steps + 1, dtype=np.float64)
    height, sharpness, centre = _bumps(count, domain, seed)

    def evaluate(run: int, points: Array) -> Array:
        spread = 1 + 4 * diffusivity * sharpness[run] * t[:, None, None]
        square = ((points - centre[run]) ** 2).sum(axis=1, keepdims=True)
        return height[run] * np.exp(-sharpness[run] * square / spread) / spread ** (dimension / 2)

    equation = "u_t = " + " + ".join(f"{diffusivity}*u_{axis * 2}" for axis in axis_names(dimension))
    return Sequences(("u",), t, domain, None, (equation,), range(count), evaluate)


def _mapper(client: Any, function: Callable[[Any], Any]) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """``map(function, items)``, here or on a cluster. The function, with its matrices, travels once."""
    if client is None:
        return lambda items: map(function, items)
    client.wait_for_workers(1)
    (shared,) = client.scatter([function], broadcast=True, hash=False)

    def results(items: Iterable[Any]) -> Iterator[Any]:
        futures = [client.submit(call, shared, item, pure=False) for item in items]
        while futures:
            yield futures.pop(0).result()

    return results


def _bumps(count: int, domain: Domain, seed: int) -> tuple[Array, Array, Array]:
    """The heights, sharpnesses and centres of ``height * exp(-sharpness * |x - centre|^2)``."""
    rng = np.random.default_rng(seed)
    draws = [(rng.uniform(1, 2), rng.uniform(10, 100), domain.sample(1, rng)[0]) for _ in range(count)]
    height, sharpness, centre = map(np.array, zip(*draws, strict=True))
    return height, sharpness, centre


def _fourier(points: Array) -> Array:
    """The cosines and sines of the 49 whole wave vectors with components below 4."""
    phases = points @ np.mgrid[-3:4, -3:4].reshape(2, -1)
    return np.hstack([np.cos(phases), np.sin(phases)])


def _set_up(
    count: int,
    steps: int,
    domain: Domain,
    boundary: Boundary,
    names: tuple[str, ...],
    nodes: int,
    *,
    layer: bool,
) -> tuple[Array, "Elements", Array]:
    """The times, the mesh, and the ``(nodes, variables)`` harmonic fields that carry the boundary values."""
    from rbfpde_lib.problems.elements import Elements

    if min(count, steps) < 1:
        raise ValueError("count and steps must be at least 1.")
    if (size := 4e-9 * count * steps * nodes * len(names)) > 4:
        raise ValueError(
            f"The frames would take {size:.1f} GB, and one call's limit is 4 GB. Lower count, steps or "
            "nodes, or make several calls with different seeds."
        )
    t, mesh = DT * np.arange(steps + 1, dtype=np.float64), Elements(domain, nodes, layer=layer)
    rows = [BoundaryRows(boundary, name, mesh.points[mesh.edge]) for name in names]
    if any(row.b.any() or any((row.values(time) != row.values(0)).any() for time in t) for row in rows):
        raise ValueError(
            "These problems take Dirichlet values that are constant in time. rp.solve takes any."
        )
    return t, mesh, np.column_stack([mesh.harmonic(row.values(0) / row.a) for row in rows])


def _cached(
    name: str, parameters: Any, mesh: "Elements", solve: Callable[[], tuple[np.ndarray, int]]
) -> tuple[Callable[[int, Array], Array], int]:
    """Keeps the ``(count, nodes, frames, variables)`` values on disk, and reads them at any points."""
    path = cache_folder("problems", f"{name}-{joblib.hash((VERSION, mesh.points, parameters))}.npy")
    if not (path.exists() and path.with_suffix(".txt").exists()):
        solved, redrawn = solve()
        with atomic(path) as draft, atomic(path.with_suffix(".txt")) as note:
            np.save(draft, solved)
            note.write_text(str(redrawn))
    frames = np.load(path, mmap_mode="r")

    def evaluate(run: int, points: Array) -> Array:
        values = mesh.probes(points) @ frames[run].reshape(len(mesh.points), -1)
        return values.reshape(len(points), *frames.shape[2:]).swapaxes(0, 1)

    return evaluate, int(path.with_suffix(".txt").read_text())
