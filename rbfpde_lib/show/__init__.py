"""Plots and widgets for notebooks."""

from rbfpde_lib.show.discovery import beside, evidence
from rbfpde_lib.show.notebook import check_parameters, slider
from rbfpde_lib.show.pictures import COLOURS, animate, fields, movie, style

__all__ = [
    "COLOURS",
    "animate",
    "beside",
    "check_parameters",
    "evidence",
    "fields",
    "movie",
    "slider",
    "style",
]
