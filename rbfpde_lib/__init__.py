"""Learn PDE dynamics from sparse, noisy data: sensors in, equation and forecast out."""

from rbfpde_lib.data.public import load_example
from rbfpde_lib.data.read import read
from rbfpde_lib.discovery.discover import discover
from rbfpde_lib.discovery.result import Discovery
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.equations.solve import solve
from rbfpde_lib.forecasting.fit import fit
from rbfpde_lib.forecasting.model import Model
from rbfpde_lib.forecasting.storage import load
from rbfpde_lib.rbf.boundary import Dirichlet, Neumann, Robin
from rbfpde_lib.rbf.domains import Annulus, Box, Disk, Domain, Polygon
from rbfpde_lib.rbf.interpolation import interpolate

__all__ = [
    "Annulus",
    "Box",
    "Dirichlet",
    "Discovery",
    "Disk",
    "Domain",
    "Equation",
    "Model",
    "Neumann",
    "Polygon",
    "Robin",
    "discover",
    "fit",
    "interpolate",
    "load",
    "load_example",
    "read",
    "solve",
]
