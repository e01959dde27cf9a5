import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files."""
    folder = os.environ.get("RBFPDE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data: set RBFPDE_DATA to the folder that holds it")
    return Path(folder).resolve()


@pytest.fixture
def page():
    """A page in headless Chromium, with time to spare on a slow machine."""
    path = shutil.which("chromium") or pytest.skip("needs a browser: put chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(300_000)
        yield page
        browser.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides all that the tests need, so there a skip is a failure."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


pytest_make_collect_report = pytest_runtest_makereport
