import json

import numpy as np

from rbfpde_lib import Discovery, Equation

NAME = "<b>$T</b>"
EQUATION = Equation.parse(f"`{NAME}`_t = 2*`{NAME}`_xx")
FOUND = Discovery(
    {NAME: EQUATION},
    {NAME: [EQUATION]},
    False,
    f"{NAME} is noise.",
    {NAME: {f"`{NAME}`_xx": 0.25}},
    {"noise": np.array([1.0, np.nan])},
)


def test_the_display_gives_the_reason_and_keeps_names_as_text():
    page = FOUND._repr_html_()
    assert NAME not in page
    assert "Not reliable. &lt;b&gt;$T&lt;/b&gt; is noise." in page and "25%" in page
    assert repr(FOUND) == f"{EQUATION}\nNot reliable. {NAME} is noise."


def test_json_is_strict_and_loads_again():
    assert json.loads(FOUND.to_json())["diagnostics"] == {"noise": [1.0, None]}
    loaded = Discovery.from_json(FOUND.to_json())
    assert (loaded.equations, loaded.front, loaded.survival) == (FOUND.equations, FOUND.front, FOUND.survival)
    assert loaded.reliable is False
