"""Principal components, and missing readings filled in from the other sensors and the frames around them."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, cg

from rbfpde_lib.data.layout import Array

RANK = 64
Spread = tuple[Array, Array]


def components(frames: Array, rank: int = RANK) -> Spread:
    """``(K, C)`` leading directions of ``(T, C)`` frames, the variance along each and, last, across them."""
    frames = frames[:: len(frames) // 1500 + 1] if frames.shape[1] > 1500 else frames
    (count, channels), size = frames.shape, min(frames.shape)
    gram = frames.T @ frames if channels == size else frames @ frames.T
    energy, vectors = eigh(gram, subset_by_index=(max(size - rank, 0), size - 1))
    kept = np.flatnonzero(energy > 1e-12 * energy[-1])[::-1]
    basis = (
        vectors[:, kept].T if channels == size else vectors[:, kept].T @ frames / np.sqrt(energy[kept, None])
    )
    rest = max(np.trace(gram) - energy[kept].sum(), 0) / max(channels - len(kept), 1)
    return basis, np.append(energy[kept], rest) / count


def spreads(frames: Array, age: np.ndarray) -> list[Spread]:
    """The components of the frames and of their first two differences. ``age`` restarts with each run."""
    steps = [np.diff(frames, d, axis=0)[age[d:] >= d] for d in range(3)]
    return [components(step) for step in steps if len(step)]


def fill(frames: Array, age: np.ndarray, learned: list[Spread], start: Array | None = None) -> Array:
    """``(T, C)`` anomalies whose NaN take the values that make the frames and their differences most usual.

    That minimises the sum over d of the squared Mahalanobis lengths of the d-th differences in time. So a
    short gap is bridged in time, and a long one follows the sensors that move with this one.
    """
    gaps = np.isnan(frames)
    if not gaps.any():
        return frames

    def gradient(field: Array) -> Array:
        total = np.zeros_like(field)
        for d, (basis, variances) in enumerate(learned[: len(field)]):
            if len(basis):
                floor = variances[-1] + 1e-3 * variances[:-1].sum() / field.shape[1]
                steps = np.diff(field, d, axis=0) * (age[d:, None] >= d)
                white = steps / floor + (steps @ basis.T * (1 / (variances[:-1] + floor) - 1 / floor)) @ basis
                total += (-1) ** d * np.diff(np.pad(white, ((d, d), (0, 0))), d, axis=0)
        return total[gaps]

    def curvature(values: Array) -> Array:
        field = np.zeros_like(frames)
        field[gaps] = values
        return gradient(field)

    filled = np.nan_to_num(frames)
    operator = LinearOperator((gaps.sum(), gaps.sum()), curvature, dtype=float)
    guess = None if start is None else start[gaps]
    filled[gaps] = cg(operator, -gradient(filled), guess, rtol=1e-4, maxiter=60)[0]
    return filled


def learn_to_fill(frames: Array, age: np.ndarray) -> tuple[Array, list[Spread]]:
    """The filled frames and their `spreads`, each estimated from the other in turn."""
    filled = _first_guess(frames)
    learned = spreads(filled, age)
    for _ in range(12 if np.isnan(frames).any() else 0):
        before, filled = filled, fill(frames, age, learned, filled)
        learned = spreads(filled, age)
        if (np.linalg.norm(filled - before, axis=0) <= 0.01 * np.linalg.norm(filled, axis=0)).all():
            break
    return filled, learned


def _first_guess(frames: Array) -> Array:
    """Straight lines across gaps; for a sensor with long ones, a regression on the fuller sensors."""
    filled, seen = np.nan_to_num(frames), np.isfinite(frames)
    share, times = seen.mean(axis=0), np.arange(len(frames))
    for channel in np.flatnonzero((share > 0) & (share < 1)):
        rows = seen[:, channel]
        filled[~rows, channel] = np.interp(times[~rows], times[rows], frames[rows, channel])
    sparse = (share > 0) & (share < share.max() - 0.15)
    if sparse.any():
        full = filled[:, ~sparse]
        z = np.column_stack([full @ components(full, 16)[0].T, np.ones(len(full))])
        for channel in np.flatnonzero(sparse):
            rows = seen[:, channel]
            gram = z[rows].T @ z[rows]
            ridge = 0.01 * np.trace(gram) / rows.sum() * np.eye(len(gram))
            filled[~rows, channel] = z[~rows] @ np.linalg.solve(
                gram + ridge, z[rows].T @ frames[rows, channel]
            )
    return filled
