"""Make the .ipynb of each given script, ready to commit: python tests/notebooks/execute.py notebooks/01_*.py

Lessons and studies are run at their defaults. Templates are stored without outputs. With --text, changed
prose is carried over and the outputs are kept, provided that no code has changed.
"""

import argparse
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from PIL import Image

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def is_progress_bar(output):
    return "application/vnd.jupyter.widget-view+json" in output.get("data", {}) or (
        output.get("name") == "stderr" and "\r" in output.text and "Warning" not in output.text
    )


def shrink(png):
    """The picture in 256 colours, at about a third of the size. Animations already have a palette."""
    picture, file = Image.open(BytesIO(b64decode(png))), BytesIO()
    if picture.mode == "P":
        return png
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    return b64encode(file.getvalue()).decode()


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def build(script, text_only):
    notebook, target = jupytext.read(script), script.with_suffix(".ipynb")
    if text_only:
        old, new = code_cells(nbformat.read(target, 4)), code_cells(notebook)
        if [cell.source for cell in old] != [cell.source for cell in new]:
            raise SystemExit(f"The code of {script} has changed. Run it again, without --text.")
        for before, cell in zip(old, new, strict=True):
            cell.outputs, cell.execution_count = before.outputs, before.execution_count
    elif script.parent.name != "templates":
        client = NotebookClient(notebook, kernel_name="python3", record_timing=False, coalesce_streams=False)
        client.execute(cwd=script.parent)
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if not is_progress_bar(output)]
        for data in (output.data for output in cell.outputs if "image/png" in output.get("data", {})):
            data["image/png"] = shrink(data["image/png"])
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    nbformat.write(notebook, target)
    print(f"{target}: {target.stat().st_size // 1000} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="+", type=Path)
    parser.add_argument("--text", action="store_true")
    arguments = parser.parse_args()
    for script in arguments.scripts:
        build(script.resolve().with_suffix(".py"), arguments.text)
