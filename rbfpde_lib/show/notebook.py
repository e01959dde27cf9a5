"""What every notebook needs: checked parameters, and sliders that also read well without a kernel."""

import ast
import inspect
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import Image, display
from matplotlib.backends.backend_agg import FigureCanvasAgg


def check_parameters() -> None:
    """Raise a ValueError if papermill was given a parameter that the notebook doesn't have.

    Papermill itself only warns, and then runs with the default. Call this just after the parameters cell.
    """
    shell = get_ipython()
    cells = shell.history_manager.input_hist_parsed if shell else []
    for defaults, injected in zip(cells, cells[1:], strict=False):
        if injected.startswith("# Parameters\n"):  # papermill puts this cell after the one with the defaults
            known = _assigned(defaults)
            for name in (name for name in _assigned(injected) if name not in known):
                near = get_close_matches(name.lower(), known, n=1)
                hint = f" Did you mean {near[0]!r}?" if near else ""
                raise ValueError(f"Unknown parameter {name!r}.{hint} The parameters are {', '.join(known)}.")
            return


def slider(function: Callable[..., object], **controls: Sequence[Any]) -> None:
    """Show what ``function`` draws, with a slider for each argument named in ``controls``.

    A control is a tuple ``(low, high)`` or ``(low, high, step)``, or a list of values. It starts at the
    argument's default. A run with nobody at the keyboard shows the default picture alone, so the saved
    notebook needs no widget state, and an exception in ``function`` stops the run.
    """
    arguments = inspect.signature(function).parameters
    for name in controls:
        if name not in arguments or arguments[name].default is inspect.Parameter.empty:
            raise ValueError(f"The slider {name!r} needs an argument of that name, with a default value.")

    def draw(**values: Any) -> None:
        result = function(**values)
        for figure in map(plt.figure, plt.get_fignums()):
            # plt.show() would draw twice to crop the picture, whose size would then jump about.
            picture = BytesIO()
            FigureCanvasAgg(figure).print_png(picture)
            plt.close(figure)
            display(Image(picture.getvalue(), format="png"))
        if result is not None and not isinstance(result, plt.Figure):
            display(result)

    if not _attended():
        return draw()
    import ipywidgets

    widgets = {name: _widget(name, control, arguments[name].default) for name, control in controls.items()}
    display(ipywidgets.VBox([*widgets.values(), ipywidgets.interactive_output(draw, widgets)]))


def _widget(name: str, control: Sequence[Any], default: Any) -> Any:
    import ipywidgets

    common = {"description": name.replace("_", " "), "value": default, "continuous_update": False}
    common |= {"style": {"description_width": "9em"}, "layout": {"width": "36em"}}
    if isinstance(control, tuple):
        low, high, *step = control
        if all(isinstance(number, int) for number in (*control, default)):
            return ipywidgets.IntSlider(min=low, max=high, step=step[0] if step else 1, **common)
        size = step[0] if step else (high - low) / 100
        return ipywidgets.FloatSlider(min=low, max=high, step=size, readout_format=".3g", **common)
    values = list(control) if default in list(control) else sorted([*control, default])
    options = [(f"{value:.3g}" if isinstance(value, float) else str(value), value) for value in values]
    return ipywidgets.SelectionSlider(options=options, **common)


def _attended() -> bool:
    """Whether a person is at the front end. JupyterLab offers to answer input(); headless runners don't."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))


def _assigned(cell: str) -> list[str]:
    nodes = ast.walk(ast.parse(cell))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
