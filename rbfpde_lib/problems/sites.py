"""Where the sensors stand."""

import numpy as np

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.domains import Domain


def random_sites(
    domain: Domain, count: int, rng: np.random.Generator, *, distance: float | None = None
) -> Array:
    """``(count, d)`` sites drawn uniformly, each at least ``distance`` from those before it.

    The default is 0.72 of the spacing of a lattice with as many points: 0.18 for 64 sites on [-1, 1]^2.
    """
    if distance is None:
        distance = 0.72 * (domain.volume / count) ** (1 / domain.dimension)
    sites, placed = np.empty((count, domain.dimension)), 0
    for _ in range(50):
        for point in domain.sample(8 * count, rng):
            if (((sites[:placed] - point) ** 2).sum(axis=1) >= distance**2).all():
                sites[placed], placed = point, placed + 1
                if placed == count:
                    return sites
    raise ValueError(f"Only {placed} of {count} sites fit {distance:.3g} apart. Give a smaller distance.")


def kmeans_sites(domain: Domain, count: int, rng: np.random.Generator) -> Array:
    """``(count, d)`` centres of the k-means clusters of points drawn uniformly from the domain."""
    from scipy.cluster.vq import kmeans2, vq

    cloud = domain.sample(25 * count, rng)
    centres = kmeans2(cloud, random_sites(domain, count, rng), iter=20, minit="matrix")[0]
    # A cluster that wraps round a hole has its centre in the hole.
    return np.where(domain.contains(centres)[:, None], centres, cloud[vq(centres, cloud)[0]])
