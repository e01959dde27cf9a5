import pytest

TRUE = {"u_xx": 0.05, "u_yy": 0.05, "u*u_x": -1, "u*u_y": -1}


@pytest.fixture(scope="module")
def run(run_notebook):
    return run_notebook("09_evolving_an_equation")


def test_regression(run):
    assert run["choices"] == 377_447_148
    assert run["padded_error"] < run["true_error"] and run["lasso_gap"] < 1e-8
    entries = run["entries"]
    assert max(entries, key=entries.get) == "u"
    assert max(entries[name] for name in ("u_x", "u_xy", "u*u*u")) < 0.03
    assert not any((weights[:4] != 0).all() and not weights[4:].any() for weights in run["path"])


def test_evolution(run):
    terms = run["evolved"].terms
    assert {name: terms[name] for name in TRUE} == pytest.approx(TRUE, rel=0.1) and len(terms) > 4
    assert run["wins"]["evolution"] >= 9 and run["wins"]["blind search"] < 5
    assert run["multiplied"]["u"] < run["true_error"] < max(run["multiplied"].values()) < 0.15


def test_the_library(run):
    assert all(set(equation.terms) != set(TRUE) for equation in run["sweep"].values())
    chosen, true = run["found"].equations["u"], run["case"].equations["u"]
    assert chosen.structure == true.structure
    table = run["intervals"]
    assert table["true"].to_dict() == TRUE and table.coefficient.between(table["from"], table["to"]).all()
    assert not table["true"].between(table["from"], table["to"]).any()
    assert run["wave"].lhs == "u_tt" and run["wave"].terms == pytest.approx({"u_xx": 1, "u_yy": 1}, rel=0.02)


def test_solutions(run):
    assert run["kept_counts"] == [1, 0] and run["setbacks"] >= 3
    four, five, six = run["blurred"][4:7]
    assert set(four.terms) == set(TRUE) and set(six.terms) - set(TRUE) == {"u_x*u_xy", "u_y*u_yy"}
    assert [five.error / four.error, six.error / five.error] == pytest.approx([0.75, 0.75], abs=0.04)
    assert run["steady"].terms == pytest.approx({"f": 1, "u_yy": -1}, rel=0.01)
