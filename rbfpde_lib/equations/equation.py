"""One partial differential equation: a target term equal to a weighted sum of other terms."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

from rbfpde_lib.equations.notation import LATEX, TEXT
from rbfpde_lib.equations.parse import add, parse_equation, parse_term
from rbfpde_lib.equations.terms import AXIS, Term, Token, term_name, time_order

FORMAT_VERSION = 1


def check_format(record: Any, kind: str) -> None:
    """Refuse a JSON record that is of another kind, or from a newer release."""
    if not isinstance(record, dict) or record.get("format") != f"rbfpde-{kind}":
        raise ValueError(f"This is not a saved {kind}. Pass what its to_json() wrote.")
    if record.get("version") not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This {kind} has format version {record.get('version')!r}, and this release reads up to "
            f"{FORMAT_VERSION}. Install a newer rbfpde-lib."
        )


@dataclass(frozen=True, repr=False)
class Equation:
    """``target = sum(coefficient * term)``, in the data's own units.

    ``str(equation)`` keeps every digit, so `parse` gives the equation back; ``f"{equation:.3g}"`` rounds.

    Attributes
    ----------
    target, coefficients
        The left side, and the weight of each term on the right. `lhs` and `terms` give them by name.
    intervals
        ``(low, high)`` for the coefficients that have one.
    units
        The unit of each axis that has one, such as ``{"t": "s", "x": "m"}``.
    error
        For a discovered equation, the norm of its residual over that of its left side.
    """

    target: Term
    coefficients: Mapping[Term, float]
    _: KW_ONLY
    intervals: Mapping[Term, tuple[float, float]] = field(default_factory=dict, compare=False)
    units: Mapping[str, str] = field(default_factory=dict)
    error: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not all(isinstance(term, tuple) for term in (self.target, *self.coefficients)):
            raise ValueError("Terms are tuples of tokens. For text, use Equation.parse('u_t = u_xx').")
        coefficients = {term: float(value) for term, value in self.coefficients.items()}
        if not all(map(math.isfinite, coefficients.values())):
            raise ValueError(f"The coefficients for {self.lhs} must be finite numbers.")
        if self.target in coefficients:
            raise ValueError(f"{self.lhs} is on both sides of the equation. Collect it on the left.")
        intervals = {term: (float(low), float(high)) for term, (low, high) in self.intervals.items()}
        object.__setattr__(self, "coefficients", coefficients)
        object.__setattr__(self, "intervals", intervals)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``"u_t = 0.1*u_xx - u*(u_x + 1)"``, expanding products. No code is evaluated.

        With several terms on the left, the equation is solved for the first of highest order in time.
        """
        left, right, units = parse_equation(text)
        rest = add(right, left, -1.0)
        sides = left or right
        target = max(sides, key=time_order, default=())
        if not target or target not in rest:
            raise ValueError("The left side needs a term that doesn't cancel, as u_t in 'u_t = u_xx'.")
        weight = -rest.pop(target)
        return cls(target, {term: value / weight for term, value in rest.items()}, units=units)

    @property
    def lhs(self) -> str:
        """The left side, such as ``"u_tt"``."""
        return term_name(self.target)

    @property
    def terms(self) -> dict[str, float]:
        """The right side, such as ``{"u*u_x": -1.0, "u_xx": 0.1}``. The constant is ``"1"``."""
        return {term_name(term): value for term, value in self.coefficients.items()}

    @property
    def tokens(self) -> set[Token]:
        """Every factor on either side."""
        return {token for term in (self.target, *self.coefficients) for token in term}

    @property
    def structure(self) -> frozenset[Term]:
        """The terms of both sides: the same whichever of them the equation is solved for."""
        return frozenset({self.target, *self.coefficients})

    def solved_for(self, term: Term) -> Self:
        """The same equation with ``term`` on the left. Intervals and the error don't carry over."""
        if term == self.target:
            return self
        rest = {self.target: -1.0, **self.coefficients}
        if not rest.get(term):
            raise ValueError(f"{term_name(term)} is not a term of {self:.3g}.")
        weight = -rest.pop(term)
        coefficients = {other: value / weight for other, value in rest.items()}
        return replace(self, target=term, coefficients=coefficients, intervals={}, error=None)

    @property
    def units_note(self) -> str:
        return ", ".join(f"{axis} in {unit}" for axis, unit in self.units.items())

    def __format__(self, spec: str) -> str:
        text = TEXT.equation(self.target, self.coefficients, spec)
        return f"{text}  [{self.units_note}]" if self.units else text

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"<Equation {self:.4g}>"

    def latex(self, digits: int = 4) -> str:
        """LaTeX for math mode, with ``digits`` significant figures."""
        text = LATEX.equation(self.target, self.coefficients, f".{digits}g")
        return rf"{text} \qquad \text{{({self.units_note})}}" if self.units else text

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    def sympy(self) -> Any:
        """A ``sympy.Eq`` in which each field is a function of the axes that the equation mentions."""
        import sympy

        derived = {token.name for token in self.tokens if token.derivative}
        names = {axis for token in self.tokens for axis in token.derivative}
        names |= {token.name for token in self.tokens if re.fullmatch(AXIS, token.name)} - derived
        axes = {name: sympy.Symbol(name) for name in sorted(names)}

        def factor(token: Token) -> Any:
            value = axes.get(token.name) or sympy.Function(token.name)(*axes.values())
            if token.derivative:
                value = value.diff(*(axes[axis] for axis in token.derivative))
            function = token.function.replace("abs", "Abs")
            return getattr(sympy, function)(value) if function else value

        right = (sympy.Mul(value, *map(factor, term)) for term, value in self.coefficients.items())
        return sympy.Eq(sympy.Mul(*map(factor, self.target)), sympy.Add(*right), evaluate=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, with a format version."""
        return {
            "format": "rbfpde-equation",
            "version": FORMAT_VERSION,
            "lhs": self.lhs,
            "terms": self.terms,
            "intervals": {term_name(term): list(ends) for term, ends in self.intervals.items()},
            "units": dict(self.units),
            "error": None if self.error is None else float(self.error),
        }

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        check_format(record, "equation")
        try:
            return cls(
                parse_term(record["lhs"]),
                {parse_term(name): value for name, value in record["terms"].items()},
                intervals={parse_term(name): ends for name, ends in record["intervals"].items()},
                units=dict(record["units"]),
                error=record["error"],
            )
        except (KeyError, TypeError, AttributeError) as fault:
            raise ValueError(f"The saved equation is damaged ({fault!r}). Save it again.") from fault

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.from_dict(read_json(text))


def read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as fault:
        raise ValueError(f"The text is cut short or isn't JSON ({fault}). Pass a file's contents.") from fault
