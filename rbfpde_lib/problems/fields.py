"""Gridded fields whose equations are known, and fields that have none."""

from itertools import islice
from typing import NamedTuple

import numpy as np
import xarray as xr

from rbfpde_lib.data.layout import Array, axis_names
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.problems.spectral import Torus, integrate


class Case(NamedTuple):
    """Clean data, the true equation for each variable, and the variables that are known inputs."""

    data: xr.Dataset
    equations: dict[str, Equation]
    forcing: tuple[str, ...] = ()


def grid_dataset(axes: dict[str, Array], **fields: Array) -> xr.Dataset:
    return xr.Dataset({name: (tuple(axes), values) for name, values in fields.items()}, coords=axes)


def wave_2d(size: int = 101, *, frames: int | None = None, seed: int = 0) -> Case:
    """u_tt = u_xx + u_yy on the unit square with fixed edges, for 0 <= t <= 1. Exact.

    The 101^3 grid is that of Maslyaev, Hvatov and Kalyuzhnaya, whose text gives no initial state. This one
    has 16 standing waves with random amplitudes and phases: one alone would also obey u_tt = -c u.
    """
    rng = np.random.default_rng(seed)
    t, x = np.linspace(0, 1, frames or size), np.linspace(0, 1, size)
    k = np.pi * np.arange(1, 5)
    frequency = np.hypot(k[:, None], k)
    amplitude, phase = rng.standard_normal((4, 4)) / frequency, rng.uniform(0, 2 * np.pi, (4, 4))
    shapes = np.sin(np.outer(x, k))
    u = shapes @ (amplitude * np.cos(frequency * t[:, None, None] + phase)) @ shapes.T
    return Case(grid_dataset({"t": t, "x": x, "y": x}, u=u), {"u": Equation.parse("u_tt = u_xx + u_yy")})


def burgers_fisher_2d(size: int = 64, *, frames: int = 101, seed: int = 0) -> Case:
    """u_t = 0.1 lap u - (u, v) . grad u + u (1 - u), and likewise v; periodic, for 0 <= t <= 2.

    The fields start between 0 and 1, because u (1 - u) drives a negative value to minus infinity.
    """
    text = "{0}_t = 0.1*({0}_xx + {0}_yy) - u*{0}_x - v*{0}_y + {0}*(1 - {0})"
    return _periodic_2d({name: text.format(name) for name in "uv"}, size, frames, seed, mean=0.5, reach=0.5)


def burgers_2d(size: int = 96, *, frames: int = 101, coupled: bool = True, seed: int = 0) -> Case:
    """u_t = 0.05 lap u - (u, v) . grad u, and likewise v; periodic, for 0 <= t <= 2. Not ``coupled``, v is u.

    Both are reconstructions of the comparison in Maslyaev, Hvatov and Kalyuzhnaya (their equations 12, 13).
    """
    names = "uv" if coupled else "u"
    text = "{0}_t = 0.05*({0}_xx + {0}_yy) - u*{0}_x - {1}*{0}_y"
    texts = {name: text.format(name, names[-1]) for name in names}
    return _periodic_2d(texts, size, frames, seed, mean=0.0, reach=0.75)


def _periodic_2d(texts: dict[str, str], size: int, frames: int, seed: int, mean: float, reach: float) -> Case:
    rng, torus = np.random.default_rng(seed), Torus((size, size))
    equations = {name: Equation.parse(text) for name, text in texts.items()}
    shapes = [torus.random_field(rng, 3.0) for _ in equations]
    start = np.array([[mean + reach * shape / abs(shape).max() for shape in shapes]])
    t = np.linspace(0, 2, frames)
    states = np.array(list(islice(integrate(list(equations.values()), start, t[1]), frames)))
    fields = {name: states[:, 0, m] for m, name in enumerate(equations)}
    return Case(grid_dataset({"t": t, **torus.axes}, **fields), equations)


def poisson_2d(size: int = 128, *, seed: int = 0) -> Case:
    """The steady u_xx + u_yy = f, with a known, random periodic f. Discover with ``forcing="f"``."""
    torus = Torus((size, size))
    f = torus.random_field(np.random.default_rng(seed), 6.0)
    u = torus.values(-torus.modes(f) / np.maximum(torus.radius, 1) ** 2)
    return Case(grid_dataset(torus.axes, u=u, f=f), {"u": Equation.parse("u_xx + u_yy = f")}, ("f",))


def white_noise(shape: tuple[int, ...] = (101, 256), *, seed: int = 0) -> Case:
    """Independent Gaussian values on a grid of ``(frames, *space)`` points. No equation holds."""
    return _lawless(np.random.default_rng(seed).standard_normal(shape))


def smooth_random(shape: tuple[int, ...] = (101, 256), *, wavenumber: float = 8.0, seed: int = 0) -> Case:
    """A random field, smooth in time and space, with up to about ``wavenumber`` waves along each axis."""
    return _lawless(Torus(shape).random_field(np.random.default_rng(seed), wavenumber))


def _lawless(u: Array) -> Case:
    names = ("t", *axis_names(u.ndim - 1))
    return Case(grid_dataset({a: np.linspace(0, 1, n) for a, n in zip(names, u.shape, strict=True)}, u=u), {})
