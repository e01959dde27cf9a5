"""Three ways to write the same sum of terms: plain text, LaTeX and HTML. Users' names stay text in each."""

import html
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rbfpde_lib.equations.terms import Term, Token

_GREEK = {"alpha", "beta", "gamma", "delta", "zeta", "eta", "theta", "xi", "rho", "phi", "psi", "omega"}
_LATEX_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "_{}$%&# "}
    | {"\\": r"\backslash{}", "^": r"\hat{}", "~": r"\sim{}", "<": "{<}", ">": "{>}", "\n": r"\ "}
)


class Notation(NamedTuple):
    """How to write a token, then format strings for a power, a product sign and a power of ten."""

    token: Callable[[Token], str]
    power: str
    times: str
    scientific: str
    minus: str = "-"

    def term(self, term: Term) -> str:
        factors = [(self.token(token), power) for token, power in Counter(term).items()]
        return self.times.join(self.power.format(f, p) if p > 1 else f for f, p in factors) or "1"

    def number(self, value: float, spec: str) -> str:
        mantissa, _, exponent = format(value, spec).removesuffix(".0").partition("e")
        text = self.scientific.format(mantissa, int(exponent)) if exponent else mantissa
        return text.replace("-", self.minus)

    def equation(self, target: Term, coefficients: Mapping[Term, float], spec: str) -> str:
        right = ""
        for term, value in coefficients.items():
            size = self.number(abs(value), spec)
            parts = [size] * (abs(value) != 1 or not term) + [self.term(term)] * bool(term)
            sign = self.minus if value < 0 else "+"
            right += (f" {sign} " if right else sign.strip("+")) + self.times.join(parts)
        return f"{self.term(target)} = {right or 0}"


def _latex_token(token: Token) -> str:
    if token.name in _GREEK:
        text = "\\" + token.name
    elif len(token.name) == 1 and token.name.isalpha():
        text = token.name
    else:
        text = rf"\mathrm{{{token.name.translate(_LATEX_ESCAPES)}}}"
    if token.derivative:
        text += "_{" + re.sub(r"(\d+)", r"_{\1}", "".join(token.derivative)) + "}"
    return rf"\operatorname{{{token.function}}}({text})" if token.function else text


def _html_token(token: Token) -> str:
    text = f"<i>{html.escape(token.name)}</i>"
    if token.derivative:
        text += f"<sub><i>{html.escape(''.join(token.derivative))}</i></sub>"
    return f"{html.escape(token.function)}({text})" if token.function else text


TEXT = Notation(str, "{}**{}", "*", "{}e{}")
LATEX = Notation(_latex_token, "{}^{{{}}}", r"\,", r"{} \times 10^{{{}}}")
HTML = Notation(_html_token, "{}<sup>{}</sup>", "&thinsp;", "{}&times;10<sup>{}</sup>", "&minus;")
