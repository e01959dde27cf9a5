"""Runs inside a notebook's kernel: notes its sliders, so that they can be moved after the last cell."""

import json
import pickle
import time
from contextlib import suppress
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from IPython.utils.capture import capture_output

from rbfpde_lib import show

sliders, slider = [], show.slider


def noted_slider(function, **controls):
    sliders.append((function, controls))
    slider(function, **controls)


def positions(control, count):
    """Values spread over a slider, from one end to the other."""
    if not isinstance(control, tuple):
        return [control[round(k)] for k in np.linspace(0, len(control) - 1, min(count, len(control)))]
    spread = np.linspace(*control[:2], count)
    return (spread.round().astype(int) if all(isinstance(end, int) for end in control) else spread).tolist()


def shown(function, **values):
    with capture_output() as captured:
        slider(lambda: function(**values))
    return captured.stdout, [output.data for output in captured.outputs]


def finish(variables):
    """Saves the variables for a test, and checks that each slider changes what it shows."""
    Path("variables").mkdir()
    for name, value in list(variables.items()):
        drawn = isinstance(value, plt.Artist) or (isinstance(value, np.ndarray) and value.dtype == object)
        if not name.startswith("_") and not drawn and name not in ("In", "Out"):
            with suppress(Exception):  # modules, open files and the like
                Path("variables", f"{name}.pickle").write_bytes(pickle.dumps(value))
    plt.rcParams["figure.dpi"] = 40
    for function, controls in sliders:
        for name, control in controls.items():
            low, high = (shown(function, **{name: end}) for end in positions(control, 2))
            assert low != high, f"The slider {name} of {function.__name__} changes nothing."


def timings():
    """Prints, as JSON, the notebook's CPU time so far, and each slider's from a move to the finished PNG."""
    rows = [{"part": "all cells", "cpu_s": time.process_time()}]
    for function, controls in sliders:
        for name, control in controls.items():
            moves = []
            for value in positions(control, 5):
                wall, cpu = time.perf_counter(), time.process_time()
                shown(function, **{name: value})
                moves.append((time.perf_counter() - wall, time.process_time() - cpu))
            (wall, cpu), slowest = np.median(moves, axis=0), max(moves)[0]
            part = f"slider {function.__name__}({name})"
            rows.append({"part": part, "seconds": wall, "slowest_s": slowest, "cpu_s": cpu})
    print(json.dumps(rows))


show.slider = noted_slider
