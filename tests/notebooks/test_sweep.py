import jupytext
import pandas as pd
import pytest
from papermill import PapermillExecutionError

from rbfpde_lib.show import report

STUDY = """
# %% tags=["parameters"]
base = 1
power = 1
figures = "figures"

# %%
from pathlib import Path

with open("calls.txt", "a") as calls:
    print(base, file=calls)
Path(figures, "powers.csv").write_text(f"base,value,note\\n007,{base**power},NA\\n")
Path(figures, "inverses.csv").write_text(f"inverse\\n{1 / base}\\n")
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "cache"))


def write_study(folder, text=STUDY):
    notebook = jupytext.reads(text, "py:percent")
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "Python 3"}
    jupytext.write(notebook, folder / "study.ipynb")
    return folder / "study.ipynb"


def test_the_example_sweeps_a_real_study(run_notebook, tmp_path):
    run_notebook("templates/sweep", out=tmp_path)
    table = pd.read_csv(tmp_path / "sweep.csv")
    assert table.random_levels.tolist() == ["[0.1]", "[1.0]"] and set(table.table) == {"discovery_random"}
    assert table.draws.tolist() == [4, 4] and table.successes[0] == 4
    assert table.median_error[0] < table.median_error[1]


def test_finished_runs_outlive_a_failure_but_not_an_edit(tmp_path):
    def sweep(bases, *more):
        settings = ["-p", "vary", f"{{'base': {bases}}}", "-p", "fixed", "{'power': 2}", *more]
        report.main(["sweep", "--data", str(study), "--out", str(tmp_path / "out"), *settings])
        return (tmp_path / "out/sweep.csv").read_text().splitlines()

    study = write_study(tmp_path)
    with pytest.raises(SystemExit, match="'base': 0} failed.*ZeroDivisionError"):
        sweep([2, 0])
    assert sweep([2, 4]) == [
        "base,table,inverse,base_result,value,note",
        "2,inverses,0.5,,,",
        "2,powers,,007,4,NA",
        "4,inverses,0.25,,,",
        "4,powers,,007,16,NA",
    ]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<td>0.25</td>" in page and "Warning: " not in page
    write_study(tmp_path, STUDY.replace("1 / base", "3 / base"))
    assert sweep([2], "-p", "tables", "inv*") == ["base,table,inverse", "2,inverses,1.5"]
    assert (tmp_path / "calls.txt").read_text().split() == ["2", "0", "4", "2"]


def test_a_lone_value_is_refused(run_notebook):
    with pytest.raises(PapermillExecutionError, match="ValueError: vary needs a list"):
        run_notebook("templates/sweep", data="discovery_accuracy", vary={"draws": 1})
