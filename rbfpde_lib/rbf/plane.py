"""Domains and functions given in the data's own coordinates, carried to the chart's plane."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rbfpde_lib.data.layout import Array, Chart
from rbfpde_lib.rbf.boundary import Boundary, Robin
from rbfpde_lib.rbf.domains import Annulus, Box, Domain, Polygon


def on_plane(
    chart: Chart, domain: Domain | None, boundary: Boundary | None
) -> tuple[Domain | None, Boundary | None]:
    """A lon/lat domain in metres, and a boundary whose functions still see the data's dates and degrees."""
    if domain is not None and not isinstance(domain, Domain):
        raise ValueError(f"domain must be an rp.Box, rp.Disk, rp.Annulus or rp.Polygon; got {domain!r}.")
    if domain is not None and domain.dimension != len(chart.coords):
        raise ValueError(
            f"The domain has {domain.dimension} dimensions, but the data's positions are {chart.coords}."
        )
    return _domain(chart, domain) if domain and chart.centre else domain, functions_on_plane(chart, boundary)


def functions_on_plane(chart: Chart, given: Any) -> Any:
    """The same conditions or forcing, with each ``g(t, points)`` taking seconds and metres."""
    if chart.centre is None and chart.epoch is None:
        return given
    if isinstance(given, Mapping):
        return {name: functions_on_plane(chart, value) for name, value in given.items()}
    if isinstance(given, list | tuple):
        return [functions_on_plane(chart, value) for value in given]
    if isinstance(given, Robin):
        where: Callable[[Array], Any] | None = given.where
        moved = None if where is None else lambda points: where(chart.unproject(points))
        return replace(given, value=functions_on_plane(chart, given.value), where=moved)
    if callable(given):
        return lambda t, points: given(chart.stamps(np.asarray(t))[()], chart.unproject(points))
    return given


def _domain(chart: Chart, domain: Domain) -> Domain:
    if np.abs(domain.bounds[1]).max() > 90 or np.ptp(domain.bounds[0]) >= 360:
        raise ValueError(f"The data is in lon/lat, so give the domain in degrees too; got {domain}.")
    if isinstance(domain, Box):
        return Box(chart.project(domain.bounds.T).T)
    if isinstance(domain, Annulus):  # a circle in degrees is an ellipse in metres
        turn = np.linspace(0, 2 * np.pi, 360, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        rings = [domain.centre + radius * circle for radius in (domain.outer, domain.inner) if radius]
    else:
        rings = [domain.arguments()["vertices"], *domain.arguments()["holes"]]
    return Polygon(chart.project(rings[0]), [chart.project(ring) for ring in rings[1:]])
