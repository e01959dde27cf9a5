"""Plots and widgets for notebooks."""

from rbfpde_lib.show.discovery import beside, evidence
from rbfpde_lib.show.forecasts import between, errors_by_lead, maps, network, series
from rbfpde_lib.show.notebook import check_parameters, slider
from rbfpde_lib.show.pictures import COLOURS, animate, fields, movie, style
from rbfpde_lib.show.prose import equations, say, say_warnings, table

__all__ = [
    "COLOURS",
    "animate",
    "beside",
    "between",
    "check_parameters",
    "equations",
    "errors_by_lead",
    "evidence",
    "fields",
    "maps",
    "movie",
    "network",
    "say",
    "say_warnings",
    "series",
    "slider",
    "style",
    "table",
]
