import numpy as np
import pytest


@pytest.fixture(scope="module")
def run(run_notebook):
    return run_notebook("11_the_weak_form")


def test_integration_by_parts(run):
    assert run["parts_gap"] < 3e-5 and run["clean_error"] < 1e-4
    coarse, fine = run["errors"].loc[128], run["errors"].loc[512]
    assert (fine / coarse).tolist() == pytest.approx([16, 0.5], rel=0.15)
    assert fine["differences"] > 2000 and fine["weak form"] < 0.1


def test_biases(run):
    assert run["measured_noise"] == pytest.approx(run["noise"], rel=0.01)
    assert run["plain"][:, 0].min() > 1.2
    assert run["plain"][:, 0].mean() == pytest.approx(1 + 3 * run["noise"] ** 2, rel=0.04)
    assert run["unbiased"].mean(axis=0) / run["exact"] == pytest.approx([0.975] * 4, abs=0.011)
    shares, ratios = run["shares"], run["by_share"]
    assert abs(ratios[(shares > 0.14) & (shares < 0.5)] - 1).max() < 0.1
    assert ratios[shares < 0.065, 1].max() < 0.15


def test_choosing(run):
    scores, equations = zip(*run["scored"], strict=True)
    assert run["chosen"] == equations[4] == pytest.approx(run["truth"], rel=0.06)
    assert scores[3] > 3 and (3, 0, 2) in equations[3]
    assert [run["true_chi_square"], *scores[4:]] == pytest.approx([0.9] * 4, abs=0.05)
    assert run["right_choices"] == 20
    assert [np.mean(run["repeat_scores"]), np.std(run["repeat_scores"])] == pytest.approx([1, 0.1], abs=0.03)
    assert min(run["curves"]["smooth random"]) > 100
    assert run["curves"]["pure noise"] == pytest.approx([1] * 7, abs=0.25)


def test_the_library(run):
    true, results, ladder = run["true"], run["results"], run["ladder"]
    assert run["found"].equations["u"].structure == true.structure and run["library_error"] < 0.03
    assert [result.reliable for result in results.values()] == [True, False, False]
    assert "misses" in results["smooth random"].reason and "from noise" in results["pure noise"].reason
    right = [result.equations["u"].structure == true.structure for result in ladder.values()]
    assert right == [result.reliable for result in ladder.values()] == [True, True, True, False, False]
    assert ladder[8].equations["u"].terms.keys() & true.terms.keys() == {"u*u_x"}


def test_solutions(run):
    assert [run["fourth_plain"], run["fourth_hermite"]] == pytest.approx([2.6875, 1], abs=0.02)
    assert run["biased"][1, 0, 0] > 1.25 and run["biased_score"] < 1.1
    assert run["one_run"].reliable and run["one_run"].equations["u"].terms == pytest.approx(
        {"u": -0.8}, rel=0.01
    )
    assert run["two_runs"].equations["u"].terms == pytest.approx({"u_xx": 0.2}, rel=0.01)
