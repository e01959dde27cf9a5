import json
from pathlib import Path

import numpy as np
import pytest
import sympy

from rbfpde_lib import Equation
from rbfpde_lib.equations.terms import FUNCTIONS, Token, apply, product

SAVED = Path(__file__).parent / "saved" / "equation-v1.json"
NAMES = [
    "u",
    "sea_level",
    "Temp (K)",
    "wind_x",
    "a`b",
    "η",
    "2m",
    "sin",
    "u_",
    "a=b [t in s]",
    "$\\x{",
    "x1_t",
]


def random_equation(rng):
    axes = [("t", "x"), ("t", "x", "y", "z"), ("t", "x1", "x2", "x11")][rng.integers(3)]

    def token():
        if rng.random() < 0.1:
            return Token(str(rng.choice(axes)))
        derivative = tuple(sorted(rng.choice(axes, rng.integers(4)).tolist()))
        return Token(str(rng.choice(NAMES)), derivative, str(rng.choice(FUNCTIONS)) * (rng.random() < 0.2))

    target = (Token(str(rng.choice(NAMES)), ("t",) * 4),)
    terms = [product(*[token() for _ in range(rng.integers(3))] * rng.integers(1, 3)) for _ in range(4)]
    values = rng.choice([-1, 1], 4) * np.where(rng.random(4) < 0.3, 1, 10 ** rng.uniform(-14, 14, 4))
    units = {"t": "s", "x": "m"} if rng.random() < 0.5 else {}
    return Equation(target, dict(zip(terms, values, strict=True)), units=units)


def test_equations_survive_printing_and_saving():
    rng = np.random.default_rng(0)
    for _ in range(200):
        equation = random_equation(rng)
        assert Equation.parse(str(equation)) == equation
        assert Equation.from_json(equation.to_json()) == equation


def test_the_constructor_refuses_text():
    with pytest.raises(ValueError, match="Equation.parse"):
        Equation("u_t", {"u_xx": 1})


def test_names_and_text():
    equation = Equation.parse("u_tt = 0.123456*u_xx - u_y*v - 5*u*u*u + 1 [t in s]")
    assert equation.lhs == "u_tt"
    assert equation.terms == {"u_xx": 0.123456, "v*u_y": -1.0, "u**3": -5.0, "1": 1.0}
    assert f"{equation:.2g}" == "u_tt = 0.12*u_xx - v*u_y - 5*u**3 + 1  [t in s]"
    assert equation.latex(2) == r"u_{tt} = 0.12\,u_{xx} - v\,u_{y} - 5\,u^{3} + 1 \qquad \text{(t in s)}"
    assert str(Equation.parse("u_t = 0")) == "u_t = 0"


def test_latex_keeps_names_as_text():
    latex = Equation.parse(r"`$\href{a}`_t = sea_level").latex()
    assert latex == r"\mathrm{\$\backslash{}href\{a\}}_{t} = \mathrm{sea\_level}"


def test_sympy_form_holds_for_an_exact_solution():
    t, x = sympy.symbols("t x")
    form = Equation.parse("u_t = -6*u*u_x - u_xxx").sympy()
    soliton = 2 / sympy.cosh(x - 4 * t) ** 2
    residual = (form.lhs - form.rhs).subs(sympy.Function("u")(t, x), soliton).doit()
    assert abs(residual.subs({t: 0.1, x: 0.7})) < 1e-12
    assert Equation.parse("u_t = x*sin(u)").sympy().rhs == 1.0 * x * sympy.sin(sympy.Function("u")(t, x))


def test_solving_for_another_term():
    equation = Equation.parse("u_xx = 0.25*u_tt - u_yy")
    solved = equation.solved_for((Token("u", ("t", "t")),))
    assert solved == Equation.parse("u_tt = 4*u_xx + 4*u_yy")
    assert solved.structure == equation.structure


def test_version_one_still_loads():
    equation = Equation.from_json(SAVED.read_text())
    assert equation.target == (Token("Temp (K)", ("t",)),)
    assert list(equation.coefficients.values()) == [0.1, -1.0, 2.5e-7, 3.0]
    assert equation.intervals == {(Token("Temp (K)", ("x", "x")),): (0.09, 0.11)}
    assert (equation.units["t"], equation.error) == ("s", 0.02)


@pytest.mark.parametrize(
    "change, message",
    [({"version": 2}, "newer"), ({"format": "other"}, "not a saved"), ({"terms": 3}, "damaged")],
)
def test_foreign_files_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Equation.from_json(json.dumps(json.loads(SAVED.read_text()) | change))


def test_a_cut_file_is_refused():
    with pytest.raises(ValueError, match="cut short"):
        Equation.from_json(SAVED.read_text()[:50])


def test_functions():
    assert apply("", np.array(2.0)) == 2 and apply("sqrt", np.array(4.0)) == 2
    with pytest.raises(ValueError, match="Unknown function"):
        apply("load", np.array(1.0))
