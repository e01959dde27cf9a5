"""A first look at sensor data: each field and its derivatives at the inner sensors, from a kernel model."""

from collections.abc import Sequence
from math import factorial

import numpy as np

from rbfpde_lib.data.layout import Array, Readings
from rbfpde_lib.discovery.prior import Mixture, length_scales
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.discovery.stretches import Scales
from rbfpde_lib.equations.terms import Token, time_order
from rbfpde_lib.rbf.domains import Domain
from rbfpde_lib.rbf.kernels import get_kernel

ROWS = 6000
DEGREE = 4


def token_values(
    runs: Sequence[Readings], space: SearchSpace, scales: Scales, domain: Domain
) -> tuple[dict[Token, Array], Array]:
    """Each token's values, before its function, at a sample of times and sensors; and a weight for each row.

    In time the model is a local polynomial. In space it is a Gaussian process for each frame and field, whose
    length scales and noise are the likeliest. A row weighs less where the curvature is uncertain.
    """
    frames, kernel = max(ROWS // sum(len(run.points) for run in runs), 4), get_kernel("gaussian")
    ways = {
        t: tuple(map(space.axes.index, t.derivative))
        for t in space.tokens
        if t.derivative and not time_order((t,))
    }
    curvature = [(axis, axis) for axis in range(domain.dimension)]
    found: dict[Token, list[Array]] = {token: [] for token in space.tokens}
    doubts = []
    for run in runs:
        gap = (domain.volume / len(run.points)) ** (1 / domain.dimension)
        shapes, depth = 1 / (2**0.5 * length_scales(domain, 0.6 * gap)), domain.depth(run.points)
        matrices = {
            way: np.array([kernel.matrix(run.points, run.points, shape, way) for shape in shapes])
            for way in {(), *curvature, *ways.values()}
        }
        # A wall's layer is too thin for the sensors to resolve, so those at the rim may be far off.
        strays = [np.diag(np.exp(-rate * np.maximum(depth, 0) / gap)) for rate in (0, 3, 8)]
        parts, inner = np.array([*matrices[()], *strays]), depth >= np.quantile(depth, 0.4)
        for t, smooth in zip(*_in_time(run, scales.time, frames), strict=True):
            seen = np.isfinite(smooth[0]).all(axis=1)
            if seen.sum() < 4 * domain.dimension or not (rows := seen & inner).any():
                continue
            values = {Token("t"): t} | {
                Token(axis): x for axis, x in zip(space.axes, run.points[rows].T, strict=True)
            }
            doubt = np.zeros(rows.sum())
            for m, name in enumerate(run.names):
                values |= {Token(name, ("t",) * k): smooth[k, rows, m] for k in range(3)}
                if name not in space.fields:
                    continue
                field = (smooth[0, seen, m] - smooth[0, seen, m].mean()) / scales.spread[m]
                start = np.r_[np.full(len(shapes), 1 / len(shapes)), [1e-2] * len(strays)] * (
                    field.var() + 1e-12
                )
                model = Mixture.learn(
                    parts[:, seen][:, :, seen].copy(), np.full(len(field), 1e-12), field, start, 12
                )
                weights, pull = model.weights[: len(shapes)], model.solve(field) * scales.spread[m]
                cross = {
                    way: np.tensordot(weights, each, 1)[np.ix_(rows, seen)] for way, each in matrices.items()
                }
                values |= {token: cross[way] @ pull for token, way in ways.items() if token.name == name}
                for way in curvature:
                    explained = (cross[way] * model.solve(cross[way].T).T).sum(axis=1)
                    doubt += np.maximum(12 * weights @ shapes**4 - explained, 0)
            doubts.append(doubt)
            for token, column in found.items():
                column.append(np.broadcast_to(values[token._replace(function="")], rows.sum()))
    if not doubts:
        raise ValueError(
            f"Finding an equation takes at least {4 * domain.dimension} sensors that read at the same time, "
            f"over {DEGREE + 3} frames or more."
        )
    doubt = np.concatenate(doubts)
    weights = (doubt / (np.median(doubt) + 1e-300) + 0.5) ** -0.5
    return {token: np.concatenate(column) for token, column in found.items()}, weights


def _in_time(run: Readings, time_scale: float, count: int) -> tuple[Array, Array]:
    """Some times, and the readings with their first two time derivatives then: ``(times, 3, N, M)``."""
    if len(run.t) < DEGREE + 3:
        return run.t[:0], np.empty((0, 3, *run.values.shape[1:]))
    half = min(max(0.7 * time_scale, 3.5 * np.median(np.diff(run.t))), 0.3 * np.ptp(run.t))
    half = max(half, np.median(run.t[DEGREE + 2 :] - run.t[: -DEGREE - 2]) / 2)
    t = np.unique(np.linspace(run.t[0] + half, run.t[-1] - half, min(count, len(run.t))))
    smooth = np.full((len(t), 3, run.values[0].size), np.nan)
    for k, centre in enumerate(t):
        near = np.abs(run.t - centre) <= half * (1 + 1e-9)
        s, values = (run.t[near] - centre) / half, run.values[near].reshape(near.sum(), run.values[0].size)
        seen, powers = np.isfinite(values), s[:, None] ** np.arange(DEGREE + 1)
        enough = (seen.sum(axis=0) > DEGREE) & (seen[s < 0].sum(axis=0) > 1) & (seen[s > 0].sum(axis=0) > 1)
        weights = seen[:, enough] * (1.2 - s[:, None] ** 2)
        normal = np.einsum("fn,fi,fj->nij", weights, powers, powers, optimize=True)
        fit = np.linalg.solve(normal, ((weights * np.nan_to_num(values[:, enough])).T @ powers)[..., None])
        smooth[k][:, enough] = [fit[:, order, 0] * factorial(order) / half**order for order in range(3)]
    return t, smooth.reshape(len(t), 3, *run.values.shape[1:])
