# %% [markdown]
# # A study over many settings
#
# This report runs a study once for each combination of some of its parameters, and gathers the tables that
# the runs write in `sweep.csv`. Each finished run is kept, so a sweep that was stopped or extended does only
# what is missing. The study's own results in `figures/` aren't touched.

# %% tags=["parameters"]
data = ""  # the study: a name in notebooks/studies, or the path of an .ipynb; empty for a small example
out = "out"  # the folder for sweep.csv
vary = {}  # a list of values for each parameter to vary, such as {"sites": [32, 64], "effort": [0.1, 1]}
fixed = {}  # parameters that are the same in every run, such as {"test": 10}
tables = "*"  # which of the study's tables to gather, by name without ".csv", such as "discovery_*"
scheduler = ""  # a Dask scheduler's address, to share the runs among workers that see the study's folder
fresh = False  # True repeats finished runs, as is needed after a change to the library or to a data file

# %%
from contextlib import nullcontext
from fnmatch import fnmatch
from importlib import import_module
from io import StringIO
from itertools import product
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pandas as pd
import papermill

from rbfpde_lib import problems, show
from rbfpde_lib.data.files import atomic
from rbfpde_lib.show.report import TEMPLATES, OwnKernel

show.check_parameters()
MOST_RUNS, MOST_ROWS_SHOWN = 10_000, 200

# %%
if not (data or vary or fixed):
    show.say("No study was given, so this example asks how often four random equations are found in noise.")
    data, vary = "discovery_accuracy", {"random_levels": [[0.1], [1.0]]}
    fixed = {"parts": ["random"], "random_equations": 4}

studies = {path.stem: path for path in sorted((TEMPLATES.parent / "studies").glob("*.ipynb"))}
study = studies.get(data, Path(data).expanduser()).resolve()
if study.suffix != ".ipynb" or not study.is_file():
    raise ValueError(f"There is no study {data!r}. Give an .ipynb file, or one of {', '.join(studies)}.")
if not (isinstance(vary, dict) and vary and all(isinstance(v, list) and v for v in vary.values())):
    raise ValueError(
        f"vary needs a list of values for each parameter, as in {{'sites': [32, 64]}}: not {vary!r}."
    )
if not isinstance(fixed, dict):
    raise ValueError(f"fixed needs a value for each parameter, as in {{'test': 10}}: not {fixed!r}.")
if both := vary.keys() & fixed.keys():
    raise ValueError(f"Give {', '.join(sorted(both))} in vary or in fixed, not in both.")
if "figures" in vary | fixed:
    raise ValueError("Leave out figures: each run gets a folder of its own. The results go to out.")
if (count := prod(map(len, vary.values()))) > MOST_RUNS:
    raise ValueError(f"That makes {count:,} runs, and the limit is {MOST_RUNS:,}. Vary fewer values.")

show.say(f"Study: {study.stem}. Runs: {count}. Varied: {vary}. Fixed: {fixed}.")

# %%
code = [cell.source for cell in nbformat.read(study, 4).cells if cell.cell_type == "code"]


def run(settings, code):
    """The text of each table. `code` is an argument so that an edited study counts as a new case."""
    with TemporaryDirectory() as folder:
        try:
            papermill.execute_notebook(
                study,
                None,
                settings | {"figures": folder},
                kernel_name="python3",
                cwd=study.parent,
                progress_bar=False,
                kernel_manager_class=OwnKernel,
            )
        except papermill.PapermillExecutionError as error:
            cause = f"{error.ename}: {error.evalue}"
            raise ValueError(f"The run with {settings} failed. Finished runs are kept. {cause}") from error
        written = {file.stem: file.read_text("utf-8") for file in sorted(Path(folder).glob("*.csv"))}
    if not written:
        raise ValueError(f"The run with {settings} wrote no CSV table into the folder named by `figures`.")
    return {"written": written}


combinations = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
cases = [{"settings": fixed | varied, "code": code} for varied in combinations]
with import_module("distributed").Client(scheduler) if scheduler else nullcontext() as client:
    runs = problems.sweep(run, cases, name="studies", client=client, fresh=fresh)

# %% [markdown]
# ## Results
#
# The first columns give the run's settings and the table that the row comes from. If the study has a column
# of the same name, that one ends in `_result`.

# %%
pieces = []
for varied, written in zip(combinations, runs.written, strict=True):
    for name in (name for name in written if fnmatch(name, tables)):
        rows = pd.read_csv(
            StringIO(written[name]), dtype=str, keep_default_na=False
        )  # every digit as written
        labels = pd.DataFrame(
            {key: str(value) for key, value in (varied | {"table": name}).items()}, rows.index
        )
        pieces.append(labels.merge(rows, left_index=True, right_index=True, suffixes=("", "_result")))
if not pieces:
    raise ValueError(f"No table matches {tables!r}. The study wrote {', '.join(runs.written[0])}.")

results = pd.concat(pieces, ignore_index=True)
with atomic(Path(out, "sweep.csv")) as draft:
    results.to_csv(draft, index=False)
show.table(results.head(MOST_ROWS_SHOWN).set_index(list(vary)))
if len(results) > MOST_ROWS_SHOWN:
    show.say(f"These are the first {MOST_ROWS_SHOWN} of the {len(results):,} rows in sweep.csv.")
