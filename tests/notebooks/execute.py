"""Make the .ipynb of each given script, ready to commit: python tests/notebooks/execute.py notebooks/01_*.py

Lessons and studies are run at their defaults. Templates are stored without outputs. With --text, changed
prose is carried over and the outputs are kept, provided that no code has changed. A run prints how long
the notebook took, and the median and slowest of five moves of each slider.
"""

import argparse
import json
import time
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
from nbclient import NotebookClient
from PIL import Image

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
PROBE = f"_probe = __import__('runpy').run_path({str(Path(__file__).resolve().with_name('probe.py'))!r})"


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


def keep_outputs(notebook, script):
    old, new = code_cells(nbformat.read(script.with_suffix(".ipynb"), 4)), code_cells(notebook)
    if [cell.source for cell in old] != [cell.source for cell in new]:
        raise SystemExit(f"The code of {script} has changed. Run it again, without --text.")
    for before, cell in zip(old, new, strict=True):
        cell.outputs, cell.execution_count = before.outputs, before.execution_count


def run(notebook, script):
    """Fills in the notebook's outputs, and returns its timings."""
    notebook.cells.append(nbformat.v4.new_code_cell("_probe['timings']()"))
    client = NotebookClient(notebook, kernel_name="python3", record_timing=False, coalesce_streams=False)
    starts, launched = [], time.perf_counter()
    client.on_cell_start = lambda **_: starts.append(time.perf_counter())
    client.extra_arguments = [f"--IPKernelApp.exec_lines={PROBE}"]
    client.execute(cwd=script.parent)
    printed = [output.text for output in notebook.cells.pop().outputs if output.get("name") == "stdout"]
    cells, *sliders = json.loads("".join(printed))
    rows = [cells | {"seconds": starts[-1] - launched}, *sliders]
    return pd.DataFrame(rows, [script.stem] * len(rows), ["part", "seconds", "slowest_s", "cpu_s"]).round(2)


def store(notebook, script):
    target = script.with_suffix(".ipynb")
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if not is_progress_bar(output)]
        for data in (output.data for output in cell.outputs if "image/png" in output.get("data", {})):
            data["image/png"] = shrink(data["image/png"])
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    nbformat.write(notebook, target)
    script.touch()  # or jupytext won't let JupyterLab open a notebook that is newer than its script
    print(f"{target}: {target.stat().st_size // 1000} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="+", type=Path)
    parser.add_argument("--text", action="store_true", help="run nothing, and keep the stored outputs")
    parser.add_argument("--dry", action="store_true", help="leave the stored notebooks as they are")
    parser.add_argument("--times", type=Path, help="a CSV file for the timings")
    arguments, timings = parser.parse_args(), []
    for script in (path.resolve().with_suffix(".py") for path in arguments.scripts):
        notebook = jupytext.read(script)
        if arguments.text:
            keep_outputs(notebook, script)
        elif script.parent.name != "templates":
            timings.append(run(notebook, script))
            print(timings[-1].to_string(na_rep=""), flush=True)
            if arguments.times:
                pd.concat(timings).to_csv(arguments.times, index_label="notebook")
        if not arguments.dry:
            store(notebook, script)
