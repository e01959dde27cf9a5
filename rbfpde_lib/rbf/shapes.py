"""Checks on a shape and a stencil size that a caller gives."""

from numbers import Integral, Real

import numpy as np

from rbfpde_lib.rbf.kernels import Kernel

MAX_NEIGHBORS = 2000


def check_settings(shape: float | None, neighbors: int | None) -> None:
    if shape is not None and not (isinstance(shape, Real) and 1e-20 < shape < 1e20):
        raise ValueError(f"shape must be a positive number, from 1e-20 to 1e20, or left out; got {shape!r}.")
    if neighbors is not None and not (isinstance(neighbors, Integral) and 0 < neighbors <= MAX_NEIGHBORS):
        raise ValueError(f"neighbors must be a whole number from 1 to {MAX_NEIGHBORS}; got {neighbors!r}.")


def check_width(kernel: Kernel, shape: float, spacing: float, extent: float) -> None:
    """Refuse a kernel that is narrower than the points' spacing, or far wider than their extent."""
    centre, beside, across = kernel(np.array([[0], [spacing], [extent]]), shape)
    if abs(across / centre - 1) < 1e-4:
        raise bad_shape(kernel, shape, spacing, "is flat across all the points")
    if beside / centre < 1e-4:
        raise bad_shape(kernel, shape, spacing, "dies out between one point and the next")


def bad_shape(kernel: Kernel, shape: float, spacing: float, cause: str) -> ValueError:
    return ValueError(
        f"With shape={shape:g} the {kernel.name} kernel {cause}. shape is one over a length: try about "
        f"{0.3 / spacing:.2g}, or leave it out to have it chosen."
    )
