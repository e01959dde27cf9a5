import pandas as pd


def test_benchmark_discovery(run_notebook, public_data, tmp_path):
    run = run_notebook(
        "studies/benchmark_discovery",
        parts=["weak", "epde"],
        peers=[],
        cases=["burgers"],
        epde_cases={"kdv": [0]},
        repeats=1,
        figures=tmp_path,
    )
    for part in ("weak", "epde"):
        (row,) = pd.read_csv(tmp_path / f"benchmark_discovery_{part}.csv").itertuples()
        assert row.right and row.error < 0.06 and row.time_ratio == 1
    assert "cores" in run.text
