import pytest


@pytest.fixture(scope="module")
def run(run_notebook, public_data):
    return run_notebook("13_real_data")


def test_the_fault_in_the_file(run):
    assert run["copied"][4::4].all() and run["copied"].sum() == 349
    assert run["naive_period"] / 12.42 == pytest.approx(0.9, abs=0.01)
    assert run["cleaned_period"] == pytest.approx(12.36, abs=0.01)


def test_the_tides(run):
    tides = run["tides"]
    assert run["found_periods"] == pytest.approx([12.4206, 12, 12.6583, 23.9345], rel=1e-3)
    assert list(tides["astronomy (h)"]) == pytest.approx([12.4206, 12, 12.6583, 23.9345], abs=1e-3)
    assert abs(run["found_periods"][0] - 12.4206) < 0.5 / 60
    assert tides["variance explained so far"].iloc[-1] == pytest.approx(0.9, abs=0.01)
    assert run["between_sites"] > 0.5


def test_the_gel_by_hand(run):
    assert run["velocity"] == pytest.approx(-2.8, abs=0.05) and run["total_range"] < 0.07
    assert run["D_x"] == pytest.approx(run["D_y"], rel=0.1) and run["peak"][-1] < run["peak"][4] * 0.55


def test_the_gel_by_search(run):
    equations = {name: found.equations["u"].terms for name, found in run["searches"].items()}
    for terms in equations.values():
        assert terms["u_x"] == pytest.approx(-run["velocity"], rel=0.1) and 8 < terms["u_yy"] < 12
    assert set(equations["epde"]) == {"u_x", "u_xx", "u_yy"} and 6 < equations["epde"]["u_xx"] < 8
    assert "u_xx" not in equations["default"] and set(equations["linear default"]) == {"u_x", "u_yy"}
    assert [name for name, found in run["searches"].items() if not found.reliable] == ["default"]
    assert "ill-posed" in run["searches"]["default"].reason
    scores = run["scores"]
    assert "default" not in scores and "ill-posed" in run.text
    assert max(scores["by hand"], scores["epde"]) < min(scores["drift alone"] / 2, scores["persistence"] / 5)
    assert scores["epde"] < scores["linear default"] < scores["drift alone"]


def test_solutions(run):
    assert run["springs"] == pytest.approx(15, abs=0.3)
    early, later = run["table_errors"]
    assert later < early < 0.6 * run["mean_error"]
    assert run["late"] == pytest.approx([0, 4, 8], abs=0.3)
