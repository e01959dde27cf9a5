"""Principal components, and missing readings filled in from the other sensors and the frames around them."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded, eigh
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
    return [components(step @ frames) for step in _differences(age) if step.shape[0]]


def fill(frames: Array, age: np.ndarray, learned: list[Spread], start: Array | None = None) -> Array:
    """``(T, C)`` anomalies whose NaN take the values that make the frames and their differences most usual.

    That minimises the sum over d of the squared Mahalanobis lengths of the d-th differences in time. So a
    short gap is bridged in time, and a long one follows the sensors that move with this one.
    """
    channel, frame = np.nonzero(np.isnan(frames).T)
    if not len(frame):
        return frames
    terms = [(step.T @ step, *spread) for step, spread in zip(_differences(age), learned, strict=False)]
    terms = [term for term in terms if len(term[1])]
    filled = frames.copy()
    filled[frame, channel] = 0
    if not terms:
        return filled
    # Each inverse covariance is a multiple of the identity, less a part along the components.
    floors = [variances[-1] + 1e-3 * variances[:-1].sum() / frames.shape[1] for *_, variances in terms]
    alone = sparse.csr_array(sum(term[0] / floor for term, floor in zip(terms, floors, strict=True)))
    bases = np.vstack([basis for _, basis, _ in terms])

    def shared(z: Array) -> Array:
        parts = np.split(z, np.cumsum([len(basis) for _, basis, _ in terms])[:-1], axis=1)
        pulls = [
            in_time @ part * (1 / (variances[:-1] + floor) - 1 / floor)
            for (in_time, _, variances), floor, part in zip(terms, floors, parts, strict=True)
        ]
        return (np.hstack(pulls) @ bases)[frame, channel]

    # The identity's part ties a gap only to the next two of its channel. It also preconditions the whole.
    bands = np.zeros((3, len(frame)))
    for k in range(min(3, len(frame))):
        ends = slice(len(frame) - k)
        bands[k, ends] = alone[frame[k:], frame[ends]] * (channel[k:] == channel[ends])
    lower = sparse.dia_array((bands, [0, -1, -2]), (len(frame),) * 2).tocsr()
    factor, columns = cholesky_banded(bands, lower=True), np.ascontiguousarray(bases.T)

    def curvature(values: Array) -> Array:
        field = sparse.coo_array((values, (frame, channel)), frames.shape)
        return lower @ values + lower.T @ values - bands[0] * values + shared(field @ columns)

    filled[frame, channel] = cg(
        LinearOperator(lower.shape, curvature, dtype=float),
        -(alone @ filled)[frame, channel] - shared(filled @ columns),
        None if start is None else start[frame, channel],
        rtol=1e-4,
        maxiter=60,
        M=LinearOperator(lower.shape, lambda values: cho_solve_banded((factor, True), values), dtype=float),
    )[0]
    return filled


def learn_to_fill(frames: Array, age: np.ndarray) -> tuple[Array, list[Spread]]:
    """The filled frames and their `spreads`, each estimated from the other in turn."""
    filled, gaps = _first_guess(frames), np.isnan(frames)
    learned = spreads(filled, age)
    for _ in range(12 if gaps.any() else 0):
        before, filled = filled, fill(frames, age, learned, filled)
        # Among thousands of sensors a few are always still settling, and they move no component.
        moved = np.linalg.norm(filled - before, axis=0) / (np.linalg.norm(filled, axis=0) + 1e-300)
        learned = spreads(filled, age)
        if np.quantile(moved, 0.98) <= 0.01:
            break
    return filled, learned


def _differences(age: np.ndarray) -> list[sparse.csr_array]:
    """The matrices that take frames to their differences of order 0, 1 and 2 within each run."""
    steps = [sparse.eye_array(len(age), format="csr")]
    for _ in range(2):
        steps.append(steps[-1][1:] - steps[-1][:-1])
    return [step[np.flatnonzero(age[d:] >= d)] for d, step in enumerate(steps)]


def _first_guess(frames: Array) -> Array:
    """Straight lines across gaps; for a sensor with long ones, a regression on the fuller sensors."""
    seen = np.isfinite(frames)
    filled = np.where(seen, frames, 0)
    share, times = seen.mean(axis=0), np.arange(len(frames))
    for channel in np.flatnonzero((share > 0) & (share < 1)):
        rows = seen[:, channel]
        filled[~rows, channel] = np.interp(times[~rows], times[rows], frames[rows, channel])
    scarce = (share > 0) & (share < share.max() - 0.15)
    if scarce.any():
        full = filled[:, ~scarce]
        z = np.column_stack([full @ components(full, 16)[0].T, np.ones(len(full))])
        for channel in np.flatnonzero(scarce):
            rows = seen[:, channel]
            gram = z[rows].T @ z[rows]
            ridge = 0.01 * np.trace(gram) / rows.sum() * np.eye(len(gram))
            filled[~rows, channel] = z[~rows] @ np.linalg.solve(
                gram + ridge, z[rows].T @ frames[rows, channel]
            )
    return filled
