"""The plot style, and fields side by side on one colour scale, still or moving."""

from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython import display
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from numpy.typing import ArrayLike
from PIL import Image

from rbfpde_lib.rbf.domains import Domain

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
Points = ArrayLike | tuple[ArrayLike, ArrayLike]
DOTS_BELOW = 300


def style() -> None:
    """Set Matplotlib's defaults: colour-blind safe, and small enough to keep in a notebook."""
    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "figure.figsize": (7, 3.4),
            "font.size": 10,
            "image.cmap": "viridis",
            "legend.fontsize": 9,
            "legend.frameon": False,
            "lines.linewidth": 1.7,
            "lines.markersize": 4.5,
        }
    )


def fields(
    panels: Mapping[str, ArrayLike],
    points: Points,
    *,
    sites: ArrayLike | None = None,
    domain: Domain | None = None,
    label: str = "u",
    axes: tuple[str, str] = ("x", "y"),
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Draw two-dimensional fields side by side on one colour scale.

    Parameters
    ----------
    panels
        Values by title: ``(N,)`` at scattered points, or ``(len(x), len(y))`` on a grid, flattened or not.
    points
        ``(N, 2)`` points, drawn as dots if there are under 300, or a tuple ``(x, y)`` of grid axes.
    sites
        ``(n, 2)`` places to mark.
    domain
        Keeps the surface through scattered points out of holes and bays.
    label, axes
        The names of the colour bar and the axes. Like the titles, they are shown as plain text.
    limits
        The ends of the colour scale. A scale with both signs is centred on zero by default.
    """
    low, high = limits or _limits(list(panels.values()))
    colours = {"vmin": low, "vmax": high, "cmap": "RdBu_r" if low == -high else "viridis"}
    figure, row = plt.subplots(
        1, len(panels), figsize=(2.7 * len(panels) + 1.3, 3), sharex=True, sharey=True, squeeze=False
    )
    for plot, (title, values) in zip(row[0], panels.items(), strict=True):
        artist = _draw(plot, points, np.asarray(values), domain, colours)
        if sites is not None:
            plot.plot(*np.asarray(sites).T, "o", color="black", markeredgecolor="white", mew=0.4, ms=3)
        plot.set_title(title, parse_math=False)
        plot.set_xlabel(axes[0], parse_math=False)
        plot.locator_params(nbins=4, steps=[1, 2, 5, 10])
        if 0.25 < plot.get_data_ratio() < 4:
            plot.set_aspect("equal")
    row[0, 0].set_ylabel(axes[1], parse_math=False)
    figure.colorbar(artist, ax=row[0], shrink=0.85).set_label(label, parse_math=False)
    return figure


def movie(
    panels: Mapping[str, ArrayLike], points: Points, t: ArrayLike, *, frames: int = 24, **options: Any
) -> display.Image:
    """`fields` in motion: time is the first axis of each panel. Shows up to ``frames`` of the times."""
    moving, t = [np.asarray(values) for values in panels.values()], np.asarray(t)
    options.setdefault("limits", _limits(moving))
    figure = fields(
        {title: values[0] for title, values in zip(panels, moving, strict=True)}, points, **options
    )

    def update(k: int) -> None:
        figure.suptitle(f"t = {t[k]:.3g}" if t.dtype.kind == "f" else f"t = {str(t[k])[:19]}")
        for plot, values in zip(figure.axes, moving, strict=False):
            plot.collections[0].set_array(values[k].ravel())

    return animate(figure, update, range(0, len(t), -(-len(t) // frames)))


def animate(
    figure: Figure,
    update: Callable[[Any], object],
    frames: Sequence,
    *,
    seconds: float = 4,
    max_kb: int = 150,
) -> display.Image:
    """An animated PNG of ``figure``, with ``update(frame)`` called before each picture.

    It plays wherever a browser shows a PNG, with no kernel or script. Colours, then frames, are thinned
    until it fits in ``max_kb``.
    """
    pictures = []
    for frame in frames:
        update(frame)
        pixels = BytesIO()
        figure.savefig(pixels, format="png", dpi=72, pil_kwargs={"compress_level": 0})
        figure.set_layout_engine("none")  # or the axes would shift from frame to frame
        pictures.append(Image.open(pixels).convert("RGB"))
    plt.close(figure)
    strip = Image.fromarray(np.vstack([np.asarray(each) for each in pictures[:: len(pictures) // 4 + 1]]))
    for colours, stride in [(96, 1), (48, 1), (32, 1), (32, 2), (32, 3), (32, 4)]:
        palette = strip.quantize(colours, Image.Quantize.MAXCOVERAGE)
        first, *rest = (_repaint(picture, palette) for picture in pictures[::stride])
        file = BytesIO()
        first.save(file, "png", save_all=True, append_images=rest, duration=1000 * seconds / (len(rest) + 1))
        if file.tell() <= 1000 * max_kb:
            break
    return display.Image(file.getvalue(), format="png")


def _repaint(picture: Image.Image, palette: Image.Image) -> Image.Image:
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def _limits(fields: Sequence[ArrayLike]) -> tuple[float, float]:
    values = np.concatenate([np.ravel(field) for field in fields])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    reach = max(-low, high)
    return (-reach, reach) if min(-low, high) > 0.2 * reach else (low, high)


def _draw(plot: Any, points: Points, values: np.ndarray, domain: Domain | None, colours: dict) -> Any:
    if isinstance(points, tuple):
        x, y = np.meshgrid(*points, indexing="ij")
        return plot.pcolormesh(x, y, values.reshape(x.shape), **colours)
    points = np.asarray(points)
    if len(points) < DOTS_BELOW:
        return plot.scatter(*points.T, c=values, edgecolors="0.3", linewidths=0.4, **colours)
    mesh = Triangulation(points[:, 0], points[:, 1])
    if domain is not None:
        mesh.set_mask(~domain.contains(points[mesh.triangles].mean(axis=1)))
    plot.margins(0)
    return plot.tripcolor(mesh, values, shading="gouraud", **colours)
