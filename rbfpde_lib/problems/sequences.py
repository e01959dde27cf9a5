"""True fields, and what sensors read of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rbfpde_lib.data.layout import Array, axis_names, sensor_dataset
from rbfpde_lib.problems.sites import kmeans_sites, random_sites
from rbfpde_lib.rbf.boundary import Boundary
from rbfpde_lib.rbf.domains import Domain

PLACEMENTS: dict[str, Callable[..., Array]] = {"random": random_sites, "kmeans": kmeans_sites}


@dataclass(frozen=True, repr=False)
class Sequences:
    """Solutions of one problem from different initial states, known at every point of the domain.

    ``equations`` is the truth as text, ``noise`` the problem's usual level, and ``redrawn`` the number
    of draws that diverged and were replaced. A slice such as ``sequences[:20]`` is a Sequences too.
    """

    names: tuple[str, ...]
    t: Array
    domain: Domain
    boundary: Boundary | None
    equations: tuple[str, ...]
    runs: Sequence[int]
    evaluate: Callable[[int, Array], Array]
    noise: float = 0.0
    redrawn: int = 0

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, part: slice) -> "Sequences":
        if not isinstance(part, slice):
            raise TypeError("Sequences take a slice. For one of them use .at(index, points) or .grid(index).")
        return replace(self, runs=self.runs[part])

    def __repr__(self) -> str:
        return (
            f"{len(self)} sequences of {', '.join(self.names)}, {len(self.t)} frames each, on {self.domain}"
        )

    @property
    def points(self) -> Array:
        """About 1,500 points that cover the domain evenly, on which "the domain" is scored."""
        if self.domain.dimension > 3:
            return self.domain.sample(1500, np.random.default_rng(0))
        return self.domain.nodes(1500).points

    def values(self, index: int, points: ArrayLike) -> Array:
        """One sequence at ``(n, d)`` points, without noise: ``(frames, n, variables)``."""
        points = np.asarray(points, dtype=float)
        if not (inside := self.domain.contains(points)).all():
            raise ValueError(f"The point {points[~inside][0]} is outside {self.domain}.")
        return self.evaluate(self.runs[index], points)

    def at(self, index: int, points: ArrayLike) -> xr.Dataset:
        """The same as a sensors Dataset."""
        return self._dataset(points, self.values(index, points))

    def grid(self, index: int, size: int = 64) -> xr.Dataset:
        """One sequence on ``size`` points an axis, NaN outside the domain."""
        if size**self.domain.dimension * len(self.t) > 2e8:
            raise ValueError("That grid has over 2e8 values. Give a smaller size, or use .at(index, points).")
        axes = [np.linspace(low, high, size) for low, high in self.domain.bounds]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        inside = self.domain.contains(points)
        values = np.full((len(self.t), len(points), len(self.names)), np.nan)
        values[:, inside] = self.values(index, points[inside])
        coords = {"t": self.t, **dict(zip(axis_names(len(axes)), axes, strict=True))}
        fields = np.moveaxis(values, -1, 0).reshape(len(self.names), len(self.t), *[size] * len(axes))
        return xr.Dataset({n: (tuple(coords), f) for n, f in zip(self.names, fields, strict=True)}, coords)

    def sensors(
        self,
        sites: int | ArrayLike = 64,
        *,
        placement: str = "random",
        noise: float | None = None,
        seed: int = 0,
    ) -> list[xr.Dataset]:
        """What sensors read, as one Dataset a sequence.

        Parameters
        ----------
        sites
            A number of sites, placed anew for each sequence, or the ``(n, d)`` positions for all.
        placement
            ``"random"`` (with a minimum distance) or ``"kmeans"``.
        noise
            The Gaussian noise's standard deviation over that of each variable's clean readings, all
            sequences together. The default is the problem's own.
        """
        if placement not in PLACEMENTS:
            raise ValueError(f"placement is one of {list(PLACEMENTS)}, not {placement!r}.")
        if isinstance(sites, int | np.integer) and sites < 1:
            raise ValueError(f"sites must be at least 1; got {sites}.")
        rngs = [np.random.default_rng([seed, run]) for run in self.runs]
        layouts = [
            PLACEMENTS[placement](self.domain, sites, rng) if np.ndim(sites) == 0 else sites for rng in rngs
        ]
        clean = np.stack([self.values(index, layout) for index, layout in enumerate(layouts)])
        spread = (self.noise if noise is None else noise) * clean.std(axis=(0, 1, 2))
        return [
            self._dataset(layout, rng.normal(values, spread))
            for layout, values, rng in zip(layouts, clean, rngs, strict=True)
        ]

    def _dataset(self, points: ArrayLike, values: Array) -> xr.Dataset:
        return sensor_dataset(self.t, points, dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True)))
