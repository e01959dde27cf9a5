import pandas as pd


def test_discovery_accuracy(run_notebook, public_data, tmp_path):
    run = run_notebook(
        "studies/discovery_accuracy",
        cases=["burgers"],
        levels=[0.149, 1.0],
        draws=1,
        random_equations=2,
        random_levels=[0.1],
        fresh=True,
        figures=tmp_path,
    )
    noise = pd.read_csv(tmp_path / "discovery_noise.csv")
    assert noise.successes.tolist() == [1, 1]
    assert noise.median_error[0] < 0.02
    assert run["random_table"].successes[0.1] == 2
    assert run["lawless_table"].reliable.iloc[:3].tolist() == [0, 0, 0]
    assert (tmp_path / "discovery_noise.png").exists()
