"""Learn PDE dynamics from sparse, noisy data: sensors in, equation and forecast out."""

from rbfpde_lib.rbf.boundary import Dirichlet, Neumann, Robin
from rbfpde_lib.rbf.domains import Annulus, Box, Disk, Domain, Polygon

__all__ = [
    "Annulus",
    "Box",
    "Dirichlet",
    "Disk",
    "Domain",
    "Neumann",
    "Polygon",
    "Robin",
]
