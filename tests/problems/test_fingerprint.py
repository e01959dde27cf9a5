import sys
from types import ModuleType

import pytest

from rbfpde_lib.problems.fingerprint import fingerprint

FUNCTION = """
def f(n):
    for k in range(n):
        n += np.hypot(k, 2.0) if k else np.sum([np.sin(j) for j in range(3)], axis=0)
    return n
"""


def last(*cells):
    """Compiles each text by itself, as a notebook does its cells."""
    space = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, space)
    return fingerprint(space["f"])


def test_a_script_and_a_notebook_agree():
    assert last("import numpy as np", FUNCTION) == last("import numpy as np" + FUNCTION)


def test_fresh_is_no_parameter():
    assert last("fresh = True\ndef f(): return fresh") == last("fresh = False\ndef f(): return fresh")


@pytest.mark.parametrize(
    "text",
    [
        "def f(n): return n + {}",
        "def f(n, a={}): return n + a",
        "def f(n): return dict(a{}=n)",
        "A = {}\ndef g(): return A\ndef f(): return [g() for _ in range(2)]",
        "import numpy as np\nA = np.arange(5000.0)\nA[2500] = {}\ndef f(): return A",
        "class Settings:\n    nu = {}\ndef f(): return Settings.nu",
        "class Model:\n    def run(self): return {}\nmodel = Model()\ndef f(): return model.run()",
        "from types import SimpleNamespace\nS = SimpleNamespace(nu={})\ndef f(): return S.nu",
        "from functools import partial\nf = partial(round, ndigits={})",
        "from rbfpde_lib import problems\ntruth = problems.heat(1, diffusivity={})\ndef f(): return truth",
    ],
)
def test_every_parameter_counts(text):
    assert last(text.format(1)) == last(text.format(1)) != last(text.format(2))


@pytest.mark.parametrize(
    "reader", ["import own\ndef f(): return own.NU", "from own import g\ndef f(): return g()"]
)
def test_the_users_own_module_counts(reader, monkeypatch):
    def marked(nu):
        monkeypatch.setitem(sys.modules, "own", module := ModuleType("own"))
        exec(f"NU = {nu}\ndef g(): return NU", vars(module))
        return last(reader)

    assert marked(1) == marked(1) != marked(2)
