"""Which terms an equation may have: the options that every discovery method shares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Self

from rbfpde_lib.equations.parse import parse_term
from rbfpde_lib.equations.terms import Term, Token, product, term_name, time_order

Names = str | Iterable[str]

MAX_ORDER, MAX_FACTORS, MAX_LISTED = 6, 6, 200_000


@dataclass(frozen=True)
class SearchSpace:
    """The tokens, and the rules for multiplying them into terms. Build one with `of`."""

    fields: tuple[str, ...]  # those that get an equation
    axes: tuple[str, ...]  # of space
    time_order: int  # the highest; 0 if steady
    order: int | None  # the order in time, if the user has fixed it
    space_order: int
    factors: int
    extra: tuple[Token, ...]  # known without differentiating: coordinates, sin(u), forcing fields
    forcing: tuple[str, ...]
    required: Mapping[str, tuple[Term, ...]]
    forbidden: frozenset[Term]

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        axes: Sequence[str],
        *,
        steady: bool = False,
        tokens: Names = (),
        forcing: Names = (),
        require: Names | Mapping[str, Names] = (),
        forbid: Names = (),
        order: int | None = None,
        space_order: int | None = None,
        factors: int = 3,
    ) -> Self:
        """The space for the variables ``names`` on the space ``axes``. `rp.discover` has the options."""
        forcing = _listed(forcing)
        fields = tuple(name for name in names if name not in forcing)
        if not fields or set(forcing) - set(names):
            raise ValueError(
                f"forcing={list(forcing)} must name some, not all, of the variables {list(names)}."
            )
        space_order = (4 if len(axes) == 1 else 2) if space_order is None else space_order
        _check_range("space_order", space_order, 0, MAX_ORDER)
        _check_range("factors", factors, 1, MAX_FACTORS)
        if order is not None:
            _check_range("order", order, 0, 0 if steady else 2)
        highest = (0 if steady else 2) if order is None else order
        if not highest and not space_order:
            raise ValueError("A steady equation needs space derivatives. Set space_order to 1 or more.")
        coordinates = (*axes, *(() if steady else ("t",)))

        def read(texts: Names) -> tuple[Term, ...]:
            terms = tuple(dict.fromkeys(parse_term(text) for text in _listed(texts)))
            for token in (token for term in terms for token in term):
                known = names if token.derivative else (*names, *coordinates)
                if token.name not in known or set(token.derivative) - set(coordinates):
                    raise ValueError(
                        f"The data has no {token}: its variables are {list(names)} and its axes "
                        f"{list(coordinates)}. Put `backticks` around a name that has spaces or signs."
                    )
            return terms

        wanted = require if isinstance(require, Mapping) else dict.fromkeys(fields, _listed(require))
        if set(wanted) - set(fields):
            raise ValueError(f"The keys of require must be among {list(fields)}, not {list(wanted)}.")
        required = {name: read(wanted.get(name, ())) for name in fields}
        needed = [term for terms in required.values() for term in terms]
        added = read(tokens)
        if derived := [t for term in (*added, *needed) for t in term if t.derivative and t.name in forcing]:
            raise ValueError(
                f"{derived[0]} is a derivative of a forcing, and the search takes none. Add it to the data "
                "as a further forcing, as in data.assign(g=data.f.differentiate('x'))."
            )
        if any(len(term) != 1 or term[0].derivative for term in added):
            raise ValueError("Each of tokens is a coordinate or a function, such as 'x' or 'sin(u)'.")
        implied = [token for term in (*added, *needed) for token in term if not token.derivative]
        extra = dict.fromkeys([*map(Token, forcing), *implied])
        space = cls(
            fields, tuple(axes), highest, order, space_order, factors, (), forcing, required, frozenset()
        )
        known = tuple(token for token in extra if token not in space.tokens)
        space = replace(space, extra=known, forbidden=frozenset(read(forbid)))
        for term in needed:
            if not space.allows(term) or not set(term) <= set(space.tokens):
                raise ValueError(
                    f"{term_name(term)} is required, but forbid, order, space_order or factors rules it out."
                )
        if not all(map(space.targets, fields)):
            raise ValueError("forbid leaves no left side for an equation. Allow a highest derivative.")
        return space

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        """The fields, their space derivatives (mixed ones too), their time derivatives, and `extra`."""
        orders = range(self.space_order + 1)
        derivatives = [d for k in orders for d in combinations_with_replacement(sorted(self.axes), k)]
        derivatives += [("t",) * k for k in range(1, self.time_order + 1)]
        return (*(Token(name, d) for d in derivatives for name in self.fields), *self.extra)

    def allows(self, term: Term) -> bool:
        return len(term) <= self.factors and term not in self.forbidden

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """Every allowed product that may stand right of a highest time derivative, the constant first."""
        tokens = product(*(t for t in self.tokens if time_order((t,)) < max(self.time_order, 1)))
        if (count := comb(len(tokens) + self.factors, self.factors)) > MAX_LISTED:
            raise ValueError(
                f"The search has {count:,} terms and the limit is {MAX_LISTED:,}. "
                "Pass fewer variables, or lower factors or space_order."
            )
        terms = (term for k in range(self.factors + 1) for term in combinations_with_replacement(tokens, k))
        return tuple(filter(self.allows, terms))

    def targets(self, field: str) -> tuple[Term, ...]:
        """The left sides to try: u_t and u_tt, or, if steady, the pure space derivatives, highest first."""
        if self.time_order:
            derivatives = [("t",) * k for k in range(self.order or 1, self.time_order + 1)]
        else:
            derivatives = [(axis,) * k for k in range(self.space_order, 0, -1) for axis in sorted(self.axes)]
        return tuple(filter(self.allows, ((Token(field, d),) for d in derivatives)))


def _listed(names: Names) -> tuple[str, ...]:
    """A list, or text as a command line gives it: ``"x, sin(u)"``."""
    if isinstance(names, str):
        return tuple(name.strip() for name in re.findall(r"(?:`[^`]*`|[^,])+", names))
    return tuple(names)


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if value not in range(low, high + 1):
        raise ValueError(f"{name} must be a whole number from {low} to {high} for this data, not {value!r}.")
