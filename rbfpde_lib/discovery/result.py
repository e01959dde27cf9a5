"""What a discovery returns, and how it shows and saves itself."""

import json
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Self

from rbfpde_lib.data.layout import Chart
from rbfpde_lib.equations.equation import FORMAT_VERSION, Equation, check_format, read_json
from rbfpde_lib.equations.notation import HTML
from rbfpde_lib.equations.terms import term_name


@dataclass(frozen=True, repr=False)
class Discovery:
    """The equations found in some data, and the evidence for them.

    Attributes
    ----------
    equations
        The chosen `Equation` for each variable, with ``intervals`` on its coefficients and its ``error``.
    front
        For each variable, the best equation of each size, the shortest first.
    reliable, reason
        False when no equation explains the data, and why.
    survival
        For each variable, the share of resamples of the data in which each term, by name, was chosen.
    diagnostics
        What the method measured and chose, as plain JSON values.
    """

    equations: dict[str, Equation]
    front: dict[str, list[Equation]]
    reliable: bool
    reason: str = ""
    survival: dict[str, dict[str, float]] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    method: str = ""

    @property
    def verdict(self) -> str:
        return f"{'Reliable' if self.reliable else 'Not reliable'}. {self.reason}".strip()

    def in_units(self, chart: Chart, *, steady: bool = False) -> Self:
        """The same, with each equation saying that dates became seconds and lon/lat metres."""
        units = {"t": "s"} if chart.epoch and not steady else {}
        units |= {"x": "m", "y": "m"} if chart.centre else {}
        return replace(
            self,
            equations={name: replace(equation, units=units) for name, equation in self.equations.items()},
            front={name: [replace(each, units=units) for each in row] for name, row in self.front.items()},
        )

    def __repr__(self) -> str:
        return "\n".join([*(f"{equation:.4g}" for equation in self.equations.values()), self.verdict])

    def _repr_latex_(self) -> str:
        lines = [equation.latex() for equation in self.equations.values()]
        lines += [] if self.reliable else [r"\text{Not reliable}"]
        return r"$$\begin{gathered}" + r" \\ ".join(lines) + r"\end{gathered}$$"

    def _repr_html_(self) -> str:
        # Plain HTML is typeset without a network too. The classes keep MathJax off a $ in a user's name.
        verdict = escape(self.verdict) if self.reliable else f"<b>{escape(self.verdict)}</b>"
        sections = "".join(map(self._section, self.equations))
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{verdict}</p>{sections}</div>'

    def _section(self, name: str) -> str:
        equation, survival = self.equations[name], self.survival.get(name, {})
        rows = [
            (
                HTML.term(term),
                HTML.number(value, ".4g"),
                " to ".join(HTML.number(end, ".4g") for end in equation.intervals.get(term, ())),
                f"{survival[term_name(term)]:.0%}" if term_name(term) in survival else "",
            )
            for term, value in equation.coefficients.items()
        ]
        front = [
            (str(len(other.terms)), "" if other.error is None else f"{other.error:.3g}", _typeset(other))
            for other in self.front.get(name, [])
        ]
        return (
            f'<p style="font: 1.4em serif">{_typeset(equation)}</p>'
            + _table(("term", "coefficient", "interval", "survives resampling"), rows)
            + "<details><summary>The best equation of each size</summary>"
            + _table(("terms", "relative error", "equation"), front)
            + "</details>"
        )

    def to_json(self) -> str:
        """Everything above as JSON with a format version."""
        record = {
            "format": "rbfpde-discovery",
            "version": FORMAT_VERSION,
            **vars(self),
            "equations": {name: equation.to_dict() for name, equation in self.equations.items()},
            "front": {name: [equation.to_dict() for equation in row] for name, row in self.front.items()},
        }
        text = json.dumps(record, default=lambda array: array.tolist())
        return json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2)  # JSON has no NaN

    @classmethod
    def from_json(cls, text: str) -> Self:
        record = read_json(text)
        check_format(record, "discovery")
        try:
            return cls(
                {name: Equation.from_dict(saved) for name, saved in record["equations"].items()},
                {name: list(map(Equation.from_dict, row)) for name, row in record["front"].items()},
                *(record[key] for key in ("reliable", "reason", "survival", "diagnostics", "method")),
            )
        except (KeyError, TypeError, AttributeError) as fault:
            raise ValueError(f"The saved discovery is damaged ({fault!r}). Save it again.") from fault


def _typeset(equation: Equation) -> str:
    units = f" &emsp;({escape(equation.units_note)})" if equation.units else ""
    return HTML.equation(equation.target, equation.coefficients, ".4g") + units


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    def line(tag: str, cells: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"
