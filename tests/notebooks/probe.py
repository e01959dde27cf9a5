"""Runs inside a notebook's kernel: notes its sliders, and at the end moves them and saves the variables."""

import pickle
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


def shown(function, **values):
    with capture_output() as captured:
        slider(lambda: function(**values))
    return captured.stdout, [output.data for output in captured.outputs]


def finish(variables):
    Path("variables").mkdir()
    for name, value in list(variables.items()):
        drawn = isinstance(value, plt.Artist) or (isinstance(value, np.ndarray) and value.dtype == object)
        if not name.startswith("_") and not drawn and name not in ("In", "Out"):
            with suppress(Exception):  # modules, open files and the like
                Path("variables", f"{name}.pickle").write_bytes(pickle.dumps(value))
    plt.rcParams["figure.dpi"] = 40
    for function, controls in sliders:
        for name, control in controls.items():
            ends = control[:2] if isinstance(control, tuple) else (control[0], control[-1])
            low, high = (shown(function, **{name: end}) for end in ends)
            assert low != high, f"The slider {name} of {function.__name__} changes nothing."


show.slider = noted_slider
