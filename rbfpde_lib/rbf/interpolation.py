"""Interpolation and smoothing of scattered data in any dimension."""

from dataclasses import replace
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.kernels import Derivative, Kernel, get_kernel
from rbfpde_lib.rbf.leave_one_out import choose
from rbfpde_lib.rbf.polynomials import count_monomials
from rbfpde_lib.rbf.shapes import check_settings, check_width
from rbfpde_lib.rbf.sites import Sites
from rbfpde_lib.rbf.systems import GlobalSystem, LocalSystem, Settings

MAX_GLOBAL_SITES = 15_000
DEFAULT_KERNELS = ("matern52", "inverse_multiquadric", "gaussian")
ROUNDING_LIMIT = 1e-4  # the share of the values' range that rounding may cost


def interpolate(
    points: ArrayLike,
    values: ArrayLike,
    *,
    kernel: str | Kernel | None = None,
    shape: float | None = None,
    smoothing: float | None = None,
    neighbors: int | None = None,
    degree: int | None = None,
) -> "Interpolant":
    """Fit ``s(x) = sum_j c_j phi(shape * |x - x_j|) + polynomial`` to scattered values.

    The coefficients solve ``(Phi + smoothing I) c + P b = values`` and ``P.T c = 0``. Whichever of
    ``kernel``, ``shape`` and ``smoothing`` is left out is chosen by leave-one-out error. With all three
    given, the result is that of SciPy's ``RBFInterpolator``, whose ``epsilon`` is ``shape``.

    Parameters
    ----------
    points
        ``(N, d)`` sites, or ``(N,)`` on a line. Readings repeated at one place are averaged.
    values
        ``(N, ...)`` readings. A site whose readings are all NaN is left out.
    kernel
        A name from `rbfpde_lib.rbf.kernels.KERNELS`. The default is the best of ``"matern52"``,
        ``"inverse_multiquadric"`` and ``"gaussian"``, which all have four derivatives.
    shape
        Multiplies r, so it is one over a length. A polyharmonic kernel needs none, and takes 1.
    smoothing
        0 passes through the readings; more passes near them.
    neighbors
        Use only this many nearest sites for each point. Needed past 15,000 sites.
    degree
        Of the polynomial; -1 for none. The default is the least that the kernel needs, and at least 0.

    Returns
    -------
    Interpolant
        Call it on ``(n, d)`` points for ``(n, ...)`` values.
    """
    readings = Sites(points, values)
    n, d = readings.x.shape
    kernels = [get_kernel(name) for name in (DEFAULT_KERNELS if kernel is None else [kernel])]
    degree = max(kernels[0].min_degree, 0) if degree is None else degree
    _check_options(n, d, kernels[0], shape, smoothing, neighbors, degree)
    if shape is not None and not kernels[0].power and n > 2:
        check_width(kernels[0], shape, readings.spacing * readings.radius, 2 * readings.radius)
    neighbors = neighbors if neighbors is not None and neighbors < n else None

    # On the scaled sites, a polyharmonic kernel's shape moves into the smoothing.
    power = kernels[0].power
    unit = ((shape or 1.0) * readings.radius) ** power
    scaled_shape = 1.0 if power else shape and shape * readings.radius
    scaled_smoothing = smoothing and smoothing / unit
    data = (readings.x, readings.values, 1 / readings.counts)
    if len(kernels) == 1 and scaled_shape is not None and scaled_smoothing is not None:
        settings = Settings(kernels[0], scaled_shape, scaled_smoothing, degree)
    else:
        settings = choose(*data, kernels, scaled_shape, scaled_smoothing, degree, neighbors, readings.spacing)

    allowed = ROUNDING_LIMIT * np.ptp(readings.values, axis=0) + 1e-12 * np.abs(readings.values).max(axis=0)
    while True:
        system = LocalSystem(*data, settings, neighbors) if neighbors else GlobalSystem(*data, settings)
        if smoothing is None or (system.rounding() <= allowed / (1 if scaled_shape else 1000)).all():
            break
        if scaled_shape or settings.shape * readings.spacing > 2:
            raise ValueError(
                f"The {settings.kernel.name} matrix is too ill-conditioned: the kernel is too flat, or sites "
                "nearly coincide. Raise shape or smoothing, or leave both out to have them chosen."
            )
        # The shape was chosen on a sample of the sites, and is too flat for all of them.
        settings = replace(settings, shape=1.4 * settings.shape)
    shape = shape or (1.0 if power else settings.shape / readings.radius)
    return Interpolant(readings, system, shape, settings.smoothing * unit if smoothing is None else smoothing)


class Interpolant:
    """The result of `interpolate`. ``kernel``, ``shape``, ``smoothing`` and ``degree`` are its settings."""

    def __init__(
        self, sites: Sites, system: GlobalSystem | LocalSystem, shape: float, smoothing: float
    ) -> None:
        self._sites, self._system = sites, system
        self.kernel, self.degree = system.settings.kernel.name, system.settings.degree
        self.shape, self.smoothing = float(shape), float(smoothing)

    def __repr__(self) -> str:
        settings = f"kernel={self.kernel!r}, shape={self.shape:.3g}, smoothing={self.smoothing:.3g}"
        return f"<Interpolant of {len(self._sites.x)} sites: {settings}, degree={self.degree}>"

    def __call__(self, points: ArrayLike, derivative: Derivative = ()) -> Array:
        """Values at ``(n, d)`` points, or a derivative by its axes: ``(0,)`` is d/dx, ``(0, 1)`` d2/dxdy."""
        x = self._sites.scaled(points)
        self._system.settings.kernel.check(derivative, x.shape[1])
        order = KDTree(x, 64, balanced_tree=False).indices  # the systems are quickest on compact batches
        values = np.empty((len(x), self._sites.values.shape[1]))
        values[order] = self._system(x[order], derivative) / self._sites.radius ** len(derivative)
        return self._shaped(values)

    def weights(self, points: ArrayLike, derivative: Derivative = ()) -> Array:
        """The ``(n, N)`` matrix that carries readings at the sites to ``points``; sparse with neighbors."""
        weights = self._system.weights(self._sites.scaled(points), derivative)
        return weights @ self._sites.average / self._sites.radius ** len(derivative)

    def std(self, points: ArrayLike) -> Array:
        """The standard deviation of the error in the field at ``points``, in the shape of the values.

        The kernel is read as the covariance of a Gaussian process, and scaled so that the leave-one-out
        residuals have the size that it predicts. A new reading would differ by `noise` as well.
        """
        variance = self._system.variance(self._sites.scaled(points))
        return self._shaped(np.sqrt(np.maximum(variance, 0))[:, None] * self._amplitude)

    @property
    def noise(self) -> Array:
        """The standard deviation of a reading's noise that the smoothing implies, for each column."""
        return self._shaped(np.sqrt(self._system.settings.smoothing) * self._amplitude[None])[0]

    @property
    def residuals(self) -> Array:
        """Each reading less its prediction from the other sites, in the shape of the values."""
        predicted = self._sites.values - self._left_out[0]
        return self._shaped(self._sites.given - (self._sites.average.T > 0) @ predicted)

    @property
    def residual_std(self) -> Array:
        """The standard deviation that the Gaussian process predicts for each of the `residuals`."""
        # One of several readings at a place is noisier than their mean.
        variance = self._left_out[1] + self._system.settings.smoothing * (1 - 1 / self._sites.counts)
        std = (self._sites.average.T > 0) @ np.sqrt(np.maximum(variance, 0))
        return self._shaped(np.where(np.isnan(self._sites.given), np.nan, std[:, None] * self._amplitude))

    @cached_property
    def _left_out(self) -> tuple[Array, Array]:
        return self._system.leave_one_out()

    @cached_property
    def _amplitude(self) -> Array:
        residuals, variance = self._left_out
        return np.sqrt((residuals[variance > 0] ** 2 / variance[variance > 0, None]).mean(axis=0))

    def _shaped(self, columns: Array) -> Array:
        return columns.reshape(len(columns), *self._sites.value_shape)


def _check_options(
    n: int,
    d: int,
    kernel: Kernel,
    shape: float | None,
    smoothing: float | None,
    neighbors: int | None,
    degree: int,
) -> None:
    check_settings(shape, neighbors)
    if smoothing is not None and not (isinstance(smoothing, Real) and 0 <= smoothing < np.inf):
        raise ValueError(
            f"smoothing must be a number from 0 up, or None to have it chosen; got {smoothing!r}."
        )
    least = kernel.min_degree or -1  # kernels that ask for a constant are also solvable without one
    if not isinstance(degree, int | np.integer) or degree < least:
        raise ValueError(
            f"The {kernel.name} kernel needs a whole degree of at least {least}; got {degree!r}."
        )
    if min(n, neighbors or n) < (terms := count_monomials(d, degree)):
        raise ValueError(
            f"A polynomial of degree {degree} in {d} dimensions needs {terms} distinct sites, and has "
            f"{min(n, neighbors or n)}. Use more sites or neighbors, or a lower degree or another kernel."
        )
    if neighbors is None and n > MAX_GLOBAL_SITES:
        raise ValueError(
            f"One system over {n:,} sites needs {8e-9 * n**2:,.0f} GB; the limit is {MAX_GLOBAL_SITES:,}. "
            "Pass neighbors=50 to use only the nearest sites for each point."
        )
