"""Learn PDE dynamics from sparse, noisy data: sensors in, equation and forecast out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rbfpde_lib.data.public import load_example as load_example
    from rbfpde_lib.data.read import read as read
    from rbfpde_lib.discovery.discover import discover as discover
    from rbfpde_lib.discovery.result import Discovery as Discovery
    from rbfpde_lib.equations.equation import Equation as Equation
    from rbfpde_lib.equations.solve import solve as solve
    from rbfpde_lib.forecasting.fit import fit as fit
    from rbfpde_lib.forecasting.model import Model as Model
    from rbfpde_lib.forecasting.storage import load as load
    from rbfpde_lib.rbf.boundary import Dirichlet as Dirichlet
    from rbfpde_lib.rbf.boundary import Neumann as Neumann
    from rbfpde_lib.rbf.boundary import Robin as Robin
    from rbfpde_lib.rbf.domains import Annulus as Annulus
    from rbfpde_lib.rbf.domains import Box as Box
    from rbfpde_lib.rbf.domains import Disk as Disk
    from rbfpde_lib.rbf.domains import Domain as Domain
    from rbfpde_lib.rbf.domains import Polygon as Polygon
    from rbfpde_lib.rbf.interpolation import interpolate as interpolate

# Each name loads its module on first use, so that a program pays only for the libraries that it needs.
_MODULES = {
    "data.public": ["load_example"],
    "data.read": ["read"],
    "discovery.discover": ["discover"],
    "discovery.result": ["Discovery"],
    "equations.equation": ["Equation"],
    "equations.solve": ["solve"],
    "forecasting.fit": ["fit"],
    "forecasting.model": ["Model"],
    "forecasting.storage": ["load"],
    "rbf.boundary": ["Dirichlet", "Neumann", "Robin"],
    "rbf.domains": ["Annulus", "Box", "Disk", "Domain", "Polygon"],
    "rbf.interpolation": ["interpolate"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
