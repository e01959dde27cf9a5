"""The term algebra: a token is a field, a derivative or a function of one; a term is a product of tokens."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

AXIS = r"t|x\d*|y|z"
FUNCTIONS = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", "abs")
WORD = r"[^\W\d]\w*"
DERIVATIVE = rf"_((?:{AXIS})+)"


class Token(NamedTuple):
    """``Token("u", ("x", "x"))`` is u_xx, ``Token("u", function="sin")`` is sin(u), ``Token("x")`` is x."""

    name: str
    derivative: tuple[str, ...] = ()  # axis names, sorted
    function: str = ""

    def __str__(self) -> str:
        text = self.name
        # Backticks keep `Temp (K)` in one piece, and tell a field called `wind_x` from a derivative.
        if not re.fullmatch(WORD, text) or re.search(DERIVATIVE + "$", text):
            text = "`" + text.replace("`", "``") + "`"
        if self.derivative:
            text += "_" + "".join(self.derivative)
        return f"{self.function}({text})" if self.function else text


Term = tuple[Token, ...]  # in the order of `product`; a power repeats its token; () is the constant


def product(*tokens: Token) -> Term:
    """The one spelling of a product: lower derivatives first, as in ``v*u_y``."""
    return tuple(sorted(tokens, key=lambda token: (len(token.derivative), token.function, token)))


def term_name(term: Term) -> str:
    powers = Counter(term).items()
    return "*".join(f"{token}**{power}" if power > 1 else str(token) for token, power in powers) or "1"


def time_order(term: Term) -> int:
    """The highest order in time among a term's factors."""
    return max((token.derivative.count("t") for token in term), default=0)


def apply(function: str, values: np.ndarray) -> np.ndarray:
    """A token's ``function`` of an array. The empty name is the identity."""
    if function and function not in FUNCTIONS:
        raise ValueError(f"Unknown function {function!r}. Use one of {', '.join(FUNCTIONS)}.")
    return getattr(np, function)(values) if function else values
