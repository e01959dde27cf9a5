"""Runs a template through papermill, and leaves its results and ``report.html`` in a folder.

python -m rbfpde_lib.show.report forecast --data gauges.csv --out out -p steps 48
"""

import argparse
import ast
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import papermill
import zmq
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from nbconvert import HTMLExporter

from rbfpde_lib.data.files import staged

PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; in a checkout they lie beside it.
TEMPLATES = (
    PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "notebooks/templates"
)
TEXT = ("time", "coords", "values", "site", "sites", "decimal", "time_units")  # a column may well be called 1
PAGE = """{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}<style>main { max-width: 62em; margin: auto }</style>{% endblock %}
"""


class OwnKernel(AsyncKernelManager):
    """The running interpreter's kernel. The reader's own "python3" may be a Python without this library."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"


def report(template: str, data: str, out: Path, parameters: Mapping[str, Any]) -> Path:
    """Nothing in ``out`` is replaced until the whole notebook has run."""
    with staged(out) as staging:
        notebook = papermill.execute_notebook(
            TEMPLATES / f"{template}.ipynb",
            None,
            {**parameters, "data": data, "out": str(staging)},
            kernel_name="python3",
            progress_bar={"desc": template, "leave": False, "disable": None},
            kernel_manager_class=OwnKernel,
        )
        # With no scripts to fetch, the page opens at once without a network, and a $ in a name stays a $.
        exporter = HTMLExporter(
            raw_template=PAGE,
            exclude_input=True,
            exclude_input_prompt=True,
            exclude_output_prompt=True,
            exclude_anchor_links=True,
        )
        page = exporter.from_notebook_node(notebook, {"metadata": {"name": f"{template.title()} report"}})[0]
        Path(staging, "report.html").write_text(page, encoding="utf-8")
    return out / "report.html"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m rbfpde_lib.show.report", description="Run a template on a file."
    )
    parser.add_argument("template", choices=sorted(path.stem for path in TEMPLATES.glob("*.ipynb")))
    parser.add_argument("--data", default="", help="the file of readings; simulated ones by default")
    parser.add_argument("--out", default="out", help="the folder for the results (default: out)")
    parser.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="a parameter"
    )
    given = parser.parse_args(arguments)
    parameters = dict(given.p)
    data, out = parameters.pop("data", given.data), parameters.pop("out", given.out)
    for name in parameters.keys() - TEXT:
        with suppress(ValueError, SyntaxError):
            word = parameters[name]
            parameters[name] = ast.literal_eval(word.title() if word.lower() in ("true", "false") else word)
    try:
        print("Wrote", report(given.template, data, Path(out).expanduser(), parameters))
    except papermill.PapermillExecutionError as error:
        expected = error.ename in ("ValueError", "FileNotFoundError", "Unsuitable")
        sys.exit(f"Stopped: {error.evalue}" if expected else str(error))
    except OSError as error:
        sys.exit(f"Stopped: {error}")
    except (KeyboardInterrupt, DeadKernelError):
        sys.exit(f"Stopped: the run was interrupted, or ran out of memory. Nothing in {out} was replaced.")


if __name__ == "__main__":
    main()
