"""What holds for every notebook. tests/notebooks/execute.py makes a notebook that passes."""

import json
import re
from pathlib import Path

import jupytext
import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
FILES = [path for path in FOLDER.rglob("*") if path.suffix in (".py", ".ipynb")]
NAMES = sorted({p.relative_to(FOLDER).with_suffix("").as_posix() for p in FILES if p.parent.name[0] != "."})
EXECUTED = [name for name in NAMES if not name.startswith("templates/")]
LESSONS = [name for name in NAMES if "/" not in name]
LOCAL_PATH = re.compile(
    r"(?<![\w.:/])/(home|Users|root|tmp|var|work|opt)/|\.\./shared|\b[A-Z]:\\\\|site-packages"
)


def cells(name, kind=None):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    return [cell for cell in notebook.cells if kind in (None, cell.cell_type)]


def tags(cell):
    return cell.metadata.get("tags", [])


@pytest.mark.parametrize("name", NAMES)
def test_script_and_notebook_hold_the_same_cells(name):
    script = jupytext.read(FOLDER / f"{name}.py").cells
    assert [(c.cell_type, c.source, tags(c)) for c in script] == [
        (c.cell_type, c.source, tags(c)) for c in cells(name)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_parameters_are_declared_and_then_checked(name):
    code = cells(name, "code")
    (position,) = (i for i, cell in enumerate(code) if "parameters" in tags(cell))
    assert not code[position].source.startswith("# Parameters\n"), "That heading marks papermill's own cell."
    assert "show.check_parameters()" in code[position + 1].source
    assert not any(re.search(r"sys\.path|^\s*[!%](pip|conda)", cell.source, re.M) for cell in code)


@pytest.mark.parametrize("name", NAMES)
def test_a_test_runs_it(name):
    call = re.compile(rf'run_notebook\(\s*"{name}"')
    assert any(call.search(test.read_text("utf-8")) for test in Path(__file__).parent.glob("test_*.py"))


@pytest.mark.parametrize("name", NAMES)
def test_it_is_small_and_holds_nothing_local(name):
    path = FOLDER / f"{name}.ipynb"
    assert path.stat().st_size < 600_000
    notebook = nbformat.read(path, 4)
    assert notebook.metadata.kernelspec.name == "python3"
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        output.get("data", {}).pop("image/png", None)
    text = json.dumps(notebook)
    assert "vnd.jupyter.widget" not in text
    assert not LOCAL_PATH.search(text)
    assert not re.search(r"[a-z]Warning: ", text)


@pytest.mark.parametrize("name", EXECUTED)
def test_it_was_run_from_top_to_bottom(name):
    counts = [cell.execution_count for cell in cells(name, "code")]
    assert counts == list(range(1, len(counts) + 1))


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_a_slider_and_solutions(name):
    assert any("show.slider(" in cell.source for cell in cells(name, "code"))
    assert name.startswith("00") or any("solution" in tags(cell) for cell in cells(name, "code"))
