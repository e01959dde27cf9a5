"""Learn PDE dynamics from sparse, noisy data: sensors in, equation and forecast out."""

from rbfpde_lib.discovery.discover import discover
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.rbf.boundary import Dirichlet, Neumann, Robin
from rbfpde_lib.rbf.domains import Annulus, Box, Disk, Domain, Polygon

__all__ = [
    "Annulus",
    "Box",
    "Dirichlet",
    "Discovery",
    "Disk",
    "Domain",
    "Equation",
    "Neumann",
    "Polygon",
    "Robin",
    "discover",
]
