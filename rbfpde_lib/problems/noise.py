"""Measurement noise, in the forms that Maslyaev, Hvatov and Kalyuzhnaya study."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from rbfpde_lib.data.layout import field_names

SCALES = ("std", "max", "frame")


def add_noise(
    data: xr.Dataset,
    level: float,
    rng: np.random.Generator | int,
    *,
    scale: str = "std",
    fraction: float = 1.0,
    along: str | Sequence[str] = (),
    fields: Sequence[str] | None = None,
) -> xr.Dataset:
    """A copy of ``data`` with Gaussian noise whose standard deviation is ``level`` times a field's scale.

    Parameters
    ----------
    rng
        A generator, or a seed for one.
    scale
        ``"std"`` is the clean field's standard deviation, so that ``level=0.1`` is "10% noise". The paper
        also uses ``"max"``, its largest magnitude, and ``"frame"``, its root mean square in each frame.
    fraction
        The share of the points, chosen at random, that get noise. The others stay exact.
    along
        Directional noise: it varies along this dimension alone, so it forms stripes. Several dimensions
        give a sum of such stripes with the same total variance.
    fields
        The variables to disturb. By default all.
    """
    along = [along] if isinstance(along, str) else list(along)
    if not (0 <= level < np.inf and 0 <= fraction <= 1):
        raise ValueError("level must be 0 or more and fraction from 0 to 1, as in level=0.1 for 10% noise.")
    if scale not in SCALES:
        raise ValueError(f"Unknown scale {scale!r}. Use one of {SCALES}.")
    if not set(along) <= set(data.dims):
        raise ValueError(f"along={along} must name dimensions of the data: {list(data.dims)}.")
    rng = np.random.default_rng(rng)
    noisy = data.copy()
    for name in field_names(data) if fields is None else fields:
        clean = data[name].astype(float)
        if along:
            stripes = [xr.Variable(dim, rng.standard_normal(data.sizes[dim])) for dim in along]
            noise = sum(stripes[1:], stripes[0]) / np.sqrt(len(along))
        else:
            noise = xr.Variable(clean.dims, rng.standard_normal(clean.shape))
        if fraction < 1:
            noise = noise * xr.Variable(clean.dims, rng.random(clean.shape) < fraction)
        if scale == "frame":
            size = (clean**2).mean([dim for dim in clean.dims if dim != "t"]) ** 0.5
        else:
            size = clean.std() if scale == "std" else abs(clean).max()
        noisy[name] = clean.copy(data=(clean.variable + level * size.variable * noise).values)
    return noisy


def noise_level(noisy: xr.Dataset, clean: xr.Dataset) -> float:
    """The paper's measure, as we reconstruct it: the 2-norm of the noise over that of the clean fields."""
    names = field_names(clean)
    noise = sum(float(((noisy[name] - clean[name]) ** 2).sum()) for name in names)
    return float(np.sqrt(noise / sum(float((clean[name] ** 2).sum()) for name in names)))
