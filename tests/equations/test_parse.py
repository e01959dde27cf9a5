import pytest

from rbfpde_lib import Equation
from rbfpde_lib.equations.parse import parse_term


@pytest.mark.parametrize(
    "text, lhs, terms",
    [
        ("u_t = -(u - 1)**2 * 3/2", "u_t", {"u**2": -1.5, "u": 3.0, "1": -1.5}),
        ("u_t = -u^2 + 2*-u_yx + u_xy", "u_t", {"u**2": -1.0, "u_xy": -1.0}),
        ("u_t + 2*u_tt - u_xx = 0", "u_tt", {"u_t": -0.5, "u_xx": 0.5}),
        ("u_xx + u_yy = f", "u_xx", {"f": 1.0, "u_yy": -1.0}),
        ("0 = u_xx - u_t", "u_t", {"u_xx": 1.0}),
        ("sea_level_t = 1e-3*sea_level_x1x1 + u - u", "sea_level_t", {"sea_level_x1x1": 0.001}),
    ],
)
def test_products_are_expanded_and_collected(text, lhs, terms):
    equation = Equation.parse(text)
    assert (equation.lhs, equation.terms) == (lhs, terms)


@pytest.mark.parametrize(
    "text, message",
    [
        ("u_t = __import__('os')", "Unknown function"),
        ("u_t = u.real", "found '.'"),
        ("u_t = 0.1 u_xx", r"with \* in every product"),
        ("u_t = (u", "found the end"),
        ("u_xx", "'='"),
        ("", "a number, a name"),
        ("u_t = u_t", "cancel"),
        ("u_t = 1/u", "divide only"),
        ("u_t = u/0", "divide only"),
        ("u_t = u**0.5", "whole power"),
        ("u_t = 9**9**9", "found"),
        ("u_t = 1e999*u", "finite"),
        ("u_t = sin(2*u)", "takes one field"),
        ("u_t = (u**16)**16", "16 factors"),
        ("u_t = (a+b+c+d+e+f+g+h)**16", "500 terms"),
        ("u_t = " + "(" * 1000 + "u" + ")" * 1000, "nest"),
        ("u_t = " + "u+" * 20_000 + "u", "characters"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Equation.parse(text)


def test_a_term_has_no_coefficient():
    assert parse_term("u_x*u") == parse_term("u*u_x")
    assert parse_term("1") == ()
    with pytest.raises(ValueError, match="not one term"):
        parse_term("2*u")
