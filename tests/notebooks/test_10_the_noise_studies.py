import pytest


@pytest.fixture(scope="module")
def run(run_notebook):
    return run_notebook("10_the_noise_studies")


def test_marking(run):
    structures = [set(found.equations["u"].terms) for found in run["results"].values()]
    assert structures == [{"u_xx", "u_yy"}, {"u_xx", "u_yy"}, {"u"}]
    assert run["wilson_gap"] < 1e-4 and run["needed"] == 381


def test_the_prediction_meets_the_measurements(run):
    check, shares = run["check"], run["scattered"].groupby("level")["right"].mean()
    assert run["filter_gap"] < 1e-10 and abs(check - check.loc["predicted"]).max().max() < 0.02
    assert run["predicted_cliff"] == pytest.approx(1.3, abs=0.05)
    assert shares[1] == 1 and 0.3 < shares[1.25] < 0.8 and shares[1.5] == 0
    assert run["scattered"].query("level == 1.5")["at_some_constant"].mean() == pytest.approx(0.4, abs=0.05)
    assert run["cliffs"] == pytest.approx({1: 0.02, 2: 0.1, 4: 0.8}, rel=0.2)
    assert list(run["stripes"]["cliff"]) == pytest.approx([1.3, 0.87, 0.062], rel=0.06)


def test_what_it_says_of_the_studies(run):
    borne, dials = run["borne"], run["dials"]
    independent = borne[~borne.index.str.contains("stripes")]
    assert (independent["weak"] > 12.5 * independent["epde"]).all()
    assert borne.loc["wave, stripes along x", "weak"] == 5 and run["misled"]["count"].between(1, 20).all()
    burgers = run["burgers"].query("method == 'epde'").set_index(["problem", "level"])
    assert burgers.loc[("one field", 0.05), "error"] > 0.2 and burgers.loc[("system", 0.05), "error"] > 0.5
    assert burgers.loc[("system", 0.01), "right_high"] < burgers.loc[("system", 0.1), "right_low"]
    assert list(dials["wave", "right"]["smoothing"]) == [0, 0, 0, 1, 1]
    assert not dials["Burgers", "right"]["sparsity"].any()
    equations = run["sea"][["epde", "weak"]]
    assert equations.isna().sum().sum() == 4 and equations.min().min() > 10 * run["sea"]["edges alone"].max()


def test_solutions(run):
    assert run["shrunk"][0] < 0.75 and run["shrunk"][1] > 1.1
    wide, narrow = (max(errors) - min(errors) for errors in reversed(run["draws"].values()))
    assert wide > 3 * narrow and run["verdicts"] == ["right", "wrong"]
