"""Plots and widgets for notebooks."""

from rbfpde_lib.show.notebook import check_parameters, slider
from rbfpde_lib.show.pictures import COLOURS, animate, fields, movie, style

__all__ = [
    "COLOURS",
    "animate",
    "check_parameters",
    "fields",
    "movie",
    "slider",
    "style",
]
