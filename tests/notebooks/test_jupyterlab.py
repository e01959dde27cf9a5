"""A lesson in JupyterLab, driven in a browser as a student would drive it."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LESSON = "notebooks/01_rbf_interpolation"
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@pytest.fixture
def lab(page, tmp_path):
    """The address of a server on loopback, with a copy of the lesson and none of the user's settings."""
    (tmp_path / "notebooks").mkdir()
    for name in ("pyproject.toml", f"{LESSON}.ipynb", f"{LESSON}.py"):
        shutil.copyfile(ROOT / name, tmp_path / name)
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    with subprocess.Popen([*command, *OFFLINE], cwd=tmp_path, env=os.environ | folders) as server:
        try:
            yield address(server, tmp_path / ".RUNTIME")
        finally:
            server.terminate()


def address(server, runtime):
    for _ in range(1500):
        assert server.poll() is None, "JupyterLab stopped."
        with suppress(StopIteration, json.JSONDecodeError, ConnectionError):
            about = json.loads(next(runtime.glob("jpserver-*.json")).read_text("utf-8"))
            socket.create_connection(("127.0.0.1", about["port"])).close()
            return f"{about['url']}lab/tree/{LESSON}.ipynb?token={about['token']}"
        time.sleep(0.2)
    pytest.fail("JupyterLab didn't start.")


def test_a_slider_changes_its_picture(page, lab):
    page.goto(lab)
    idle = page.locator("#jp-main-statusbar").get_by_text(re.compile(r"\| Idle"))
    idle.wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()

    # Only a live kernel makes a widget, so the cells are under way by the time that it is there.
    widget = page.locator(".widget-vbox")
    picture = widget.locator("img")
    picture.wait_for(state="attached")
    page.locator(".jp-InputPrompt", has_text="*").last.wait_for(state="detached")
    idle.wait_for()
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []

    before = picture.get_attribute("src")
    widget.scroll_into_view_if_needed()
    widget.get_by_role("slider").press("ArrowRight")
    page.wait_for_function(
        "before => (document.querySelector('.widget-vbox img')?.src ?? before) != before", arg=before
    )
    assert widget.locator(".widget-readout").inner_text() == "9"
    assert picture.count() == 1 and picture.get_attribute("src").startswith("data:image/png")
