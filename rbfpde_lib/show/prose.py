"""Sentences, tables and equations in a report. Whatever they quote from a file stays text."""

import warnings
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from rbfpde_lib.equations import notation
from rbfpde_lib.equations.equation import Equation
from rbfpde_lib.show.pictures import COLOURS


def say(text: str, *, alarm: bool = False) -> None:
    style = f"border-left: 5px solid {COLOURS[1]}; padding: 0.4em 0.7em; font-weight: bold" if alarm else ""
    _show(f'<p style="{style}">{escape(text, quote=False)}</p>')


def say_warnings() -> None:
    """From now on, show each warning once, as a sentence and without a file path."""
    said: set[str] = set()

    def show(message: Any, *where: Any, **more: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(str(message), alarm=True)

    warnings.showwarning = show
    warnings.filterwarnings("ignore", "Glyph .* missing from")  # one for each letter that a plot can't draw


def table(rows: pd.DataFrame) -> None:
    _show(
        rows.reset_index().fillna(float("nan")).to_html(index=False, na_rep="", float_format="{:.3g}".format)
    )


def equations(found: Iterable[Equation]) -> None:
    """Typeset in plain HTML, which needs no network."""
    for equation in found:
        units = f" <small>({escape(equation.units_note)})</small>" if equation.units else ""
        text = notation.HTML.equation(equation.target, equation.coefficients, ".3g")
        _show(f'<p style="font: 1.3em serif; margin-left: 2em">{text}{units}</p>')


def _show(html: str) -> None:
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'))
