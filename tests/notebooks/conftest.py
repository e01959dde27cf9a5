"""Runs notebooks as a user would, through papermill, and hands their variables to the test."""

import pickle
import shutil
from pathlib import Path

import jupytext
import nbformat
import papermill
import pytest

ROOT = Path(__file__).parents[2]
PROBE = f"import runpy\n_probe = runpy.run_path({str(Path(__file__).with_name('probe.py'))!r})"


class Run:
    """A finished run: ``run["name"]`` is a variable, ``run.text`` all text output, ``run.folder`` its cwd."""

    def __init__(self, folder):
        self.folder = folder
        self.notebook = nbformat.read(folder / "executed.ipynb", 4)
        outputs = [output for cell in self.notebook.cells for output in cell.get("outputs", [])]
        texts = [output.get("data") or {"text/plain": output.get("text", "")} for output in outputs]
        self.text = "\n".join(value for text in texts for kind, value in text.items() if kind[:5] == "text/")

    def __getitem__(self, name):
        return pickle.loads((self.folder / "variables" / f"{name}.pickle").read_bytes())


@pytest.fixture(scope="session")
def run_notebook(tmp_path_factory):
    """``run_notebook("studies/name", **parameters)`` runs that script of notebooks/, or the one at a Path.

    It runs in a temporary copy of the repository's layout, so ``../figures`` is there and safe to write to.
    Afterwards each slider is moved to both ends, and must change what it shows.
    """

    def run(name, /, **parameters):
        root = tmp_path_factory.mktemp("notebook")
        script = name if isinstance(name, Path) else ROOT / "notebooks" / f"{name}.py"
        folder = root / "notebooks" / ("" if isinstance(name, Path) else Path(name).parent)
        folder.mkdir(parents=True)
        if (ROOT / "figures").is_dir():
            shutil.copytree(ROOT / "figures", root / "figures")
        notebook = jupytext.read(script)
        notebook.cells.insert(0, nbformat.v4.new_code_cell(PROBE))
        notebook.cells.append(nbformat.v4.new_code_cell("_probe['finish'](globals())"))
        nbformat.write(notebook, folder / "source.ipynb")
        papermill.execute_notebook(
            folder / "source.ipynb",
            folder / "executed.ipynb",
            {key: str(value) if isinstance(value, Path) else value for key, value in parameters.items()},
            kernel_name="python3",
            language="python",
            cwd=folder,
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
        return Run(folder)

    return run
