"""The term algebra: a token is a field, a derivative or a function of one; a term is a product of tokens."""

from collections import Counter
from typing import NamedTuple


class Token(NamedTuple):
    """``Token("u", ("x", "x"))`` is u_xx, ``Token("u", function="sin")`` is sin(u), ``Token("x")`` is x."""

    name: str
    derivative: tuple[str, ...] = ()  # axis names, sorted
    function: str = ""

    def __str__(self) -> str:
        text = f"{self.name}_{''.join(self.derivative)}" if self.derivative else self.name
        return f"{self.function}({text})" if self.function else text


Term = tuple[Token, ...]  # in the order of `product`; a power repeats its token; () is the constant


def product(*tokens: Token) -> Term:
    """The one spelling of a product: lower derivatives first, as in ``v*u_y``."""
    return tuple(sorted(tokens, key=lambda token: (len(token.derivative), token.function, token)))


def term_name(term: Term) -> str:
    powers = Counter(term).items()
    return "*".join(f"{token}**{power}" if power > 1 else str(token) for token, power in powers) or "1"
