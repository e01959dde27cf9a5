"""show.check_parameters and show.slider in a real kernel, headless and attended."""

import pytest
from jupyter_client.manager import run_kernel
from papermill import PapermillExecutionError

SCRIPT = """
# %% tags=["parameters"]
site_count = 3
broken = None

# %%
import matplotlib.pyplot as plt
from rbfpde_lib import show
show.check_parameters()

def line(slope=1, level=0.5):
    assert slope != broken
    plt.plot([0, 1], [level, level + slope])

show.slider(line, slope=(0, 4), level=[0.1, 1.0])
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "lesson.py").write_text(SCRIPT)
    return tmp_path / "lesson.py"


def test_a_headless_run_keeps_one_picture_and_no_widget(run_notebook, script):
    run = run_notebook(script, site_count=5)
    assert run["site_count"] == 5
    (output,) = run.notebook.cells[-2].outputs
    assert "image/png" in output.data and "widgets" not in run.notebook.metadata


@pytest.mark.parametrize(
    "parameters, message",
    [({"site_cuont": 5}, "Did you mean 'site_count'"), ({"broken": 4}, "AssertionError")],
)
def test_a_misspelt_parameter_or_a_fault_at_a_sliders_end_fails_the_run(
    run_notebook, script, parameters, message
):
    with pytest.raises(PapermillExecutionError, match=message):
        run_notebook(script, **parameters)


def test_an_attended_kernel_gets_widgets_that_redraw():
    move = "import ipywidgets.widgets.widget as w\n"
    move += "next(s for s in w._instances.values() if type(s).__name__ == 'IntSlider').value = 3"
    messages = []
    with run_kernel() as client:
        for code in (SCRIPT, move):
            reply = client.execute_interactive(
                code, allow_stdin=True, output_hook=messages.append, timeout=120
            )
            assert reply["content"]["status"] == "ok"
    shown = [message["content"]["data"] for message in messages if message["msg_type"] == "display_data"]
    assert sum("application/vnd.jupyter.widget-view+json" in data for data in shown) == 1
    assert len({data["image/png"] for data in shown if "image/png" in data}) == 2
