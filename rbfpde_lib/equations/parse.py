"""Text to sums of terms, by recursive descent. Nothing is evaluated as code."""

import math
import re

from rbfpde_lib.equations.terms import AXIS, DERIVATIVE, FUNCTIONS, WORD, Term, Token, product

Sum = dict[Term, float]

MAX_LENGTH, MAX_TERMS, MAX_FACTORS, MAX_DEPTH = 20_000, 500, 16, 32

_PIECE = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>`(?:[^`]|``)+`(?:{DERIVATIVE})?|{WORD})|(?P<sign>\*\*|\S)"
)
_UNITS = re.compile(rf"\[((?:{AXIS}) in \w+(?:, (?:{AXIS}) in \w+)*)\]\s*$")


def parse_equation(text: str) -> tuple[Sum, Sum, dict[str, str]]:
    """The expanded left and right sides of ``"u_t = u*(1 - u)  [t in s]"``, and its units by axis."""
    if not isinstance(text, str):
        raise ValueError(f"An equation is text such as 'u_t = u_xx', not {type(text).__name__}.")
    units = {}
    if note := _UNITS.search(text):
        units = dict(pair.split(" in ") for pair in note[1].split(", "))
        text = text[: note.start()]
    reader = _Reader(text)
    left = reader.sum()
    reader.expect("=")
    right = reader.sum()
    reader.expect("")
    return left, right, units


def parse_term(text: str) -> Term:
    """One product of tokens, such as ``"u**2*u_x"``, ``"sin(u)"`` or ``"1"``."""
    reader = _Reader(text)
    terms = reader.sum()
    reader.expect("")
    if list(terms.values()) != [1.0]:
        raise ValueError(f"{text!r} is not one term. Write a product with no coefficient, such as 'u*u_x'.")
    return next(iter(terms))


def add(left: Sum, right: Sum, weight: float = 1.0) -> Sum:
    """``left + weight * right``, without the terms that cancel."""
    total = dict(left)
    for term, value in right.items():
        total[term] = total.get(term, 0.0) + weight * value
    if len(total) > MAX_TERMS or not all(map(math.isfinite, total.values())):
        raise ValueError(f"An equation may expand to {MAX_TERMS} terms, each with a finite coefficient.")
    return {term: value for term, value in total.items() if value}


def _multiply(left: Sum, right: Sum) -> Sum:
    if max(map(len, left), default=0) + max(map(len, right), default=0) > MAX_FACTORS:
        raise ValueError(f"A term may have at most {MAX_FACTORS} factors. Lower the powers.")
    total: Sum = {}
    for term, value in left.items():
        total = add(total, {product(*term, *other): weight for other, weight in right.items()}, value)
    return total


def _token(text: str) -> Token:
    match = re.fullmatch(f"(.+){DERIVATIVE}", text, re.DOTALL)
    name, axes = match.groups() if match else (text, "")
    name = name[1:-1].replace("``", "`") if name.startswith("`") else name
    return Token(name, tuple(sorted(re.findall(AXIS, axes))))


class _Reader:
    """One method for each rule: a sum of products of powers of atoms."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"The equation has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
        self.pieces = [("end", ""), *reversed([(str(m.lastgroup), m[0]) for m in _PIECE.finditer(text)])]
        self.depth = 0

    def take(self, *signs: str) -> str | None:
        return self.pieces.pop()[1] if self.pieces[-1][1] in signs else None

    def expect(self, sign: str) -> None:
        if self.take(sign) is None:
            raise self.fault(f"an operator or {repr(sign) if sign else 'the end'}")

    def fault(self, wanted: str) -> ValueError:
        found = repr(self.pieces[-1][1]) if self.pieces[-1][1] else "the end"
        return ValueError(
            f"Expected {wanted} but found {found}. Write an equation like 'u_t = 0.1*u_xx - u*(u_x + 1)', "
            "with * in every product and `backticks` around a name that has spaces or signs."
        )

    def sum(self) -> Sum:
        total = add({}, self.product())
        while sign := self.take("+", "-"):
            total = add(total, self.product(), -1.0 if sign == "-" else 1.0)
        return total

    def product(self) -> Sum:
        total = self.power()
        while sign := self.take("*", "/"):
            factor = self.power()
            if sign == "/" and list(factor) != [()]:
                raise ValueError(
                    "An equation can divide only by a number other than zero. Write du/dt as u_t."
                )
            total = _multiply(total, factor if sign == "*" else {(): 1 / factor[()]})
        return total

    def power(self) -> Sum:
        result: Sum = {(): -1.0 if self.take("+", "-") == "-" else 1.0}
        base, exponent = self.atom(), 1
        if self.take("**", "^"):
            if self.pieces[-1][1] not in map(str, range(MAX_FACTORS + 1)):
                raise self.fault(f"a whole power from 0 to {MAX_FACTORS}")
            exponent = int(self.pieces.pop()[1])
        for _ in range(exponent):
            result = _multiply(result, base)
        return result

    def atom(self) -> Sum:
        if self.take("("):
            return self.bracket()
        if self.pieces[-1][0] not in ("number", "name"):
            raise self.fault("a number, a name or '('")
        kind, text = self.pieces.pop()
        if kind == "number":
            return add({}, {(): float(text)})
        if not self.take("("):
            return {(_token(text),): 1.0}
        if text not in FUNCTIONS:
            raise ValueError(
                f"Unknown function {text!r}. Use one of {', '.join(FUNCTIONS)}, or write {text}*(...)."
            )
        match list(self.bracket().items()):
            case [((Token(function="") as token,), 1.0)]:
                return {(token._replace(function=text),): 1.0}
        raise ValueError(f"{text}(...) takes one field, derivative or coordinate, as in {text}(u).")

    def bracket(self) -> Sum:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ValueError(f"Brackets may nest {MAX_DEPTH} deep.")
        inside = self.sum()
        self.expect(")")
        self.depth -= 1
        return inside
