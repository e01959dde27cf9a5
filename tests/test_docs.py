"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from os import environ
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from mistune import html

ROOT = Path(__file__).parents[1]
PAGES = [path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
BLOCK = re.compile(r"^( *)```python\n(.*?)^ *```", re.M | re.S)


def script(page):
    """The page's ```python blocks, each on its own line numbers, so that a traceback points into the page."""
    text, code = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):
        code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n"))
        code += re.sub(f"(?m)^{block[1]}", "", block[2])
    return code


def run(page, folder):
    """In a process of its own, so that no page leans on another's imports or settings."""
    (folder / "examples.py").write_text(script(page), "utf-8")
    settings = environ | {"MPLBACKEND": "agg", "RBFPDE_CACHE": str(folder / "cache")}
    command = [sys.executable, "examples.py"]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=600)


def parse(page):
    return BeautifulSoup(html(page.read_text("utf-8")), "html.parser")


def headings(page):
    """As GitHub names them."""
    return [
        re.sub(r"[^\w -]", "", h.text.lower()).replace(" ", "-") for h in parse(page).select("h1,h2,h3,h4")
    ]


def broken_links(page):
    for tag in parse(page).select("a[href], img[src]"):
        url = urlsplit(tag.get("href") or tag["src"])
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and (
            not target.exists()
            or (url.fragment and target.suffix == ".md" and unquote(url.fragment) not in headings(target))
        ):
            yield url.geturl()


@pytest.mark.parametrize("page", [page for page in PAGES if script(ROOT / page)])
def test_examples_run(page, tmp_path, request):
    if "load_example(" in script(ROOT / page):
        request.getfixturevalue("public_data")
    result = run(ROOT / page, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert list(broken_links(ROOT / page)) == []


def test_faults_in_a_page_are_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `page`, here\n```python\na = 1\n```\n```py\nnot run\n```\n"
        "- Then:\n  ```python\n  assert a == 2\n  ```\n\n"
        "[good](#a-page-here) [far](https://example.org) [bad](page.md#gone) ![bad](gone.png) `[code](x)`\n"
    )
    error = run(page, tmp_path).stderr
    assert "line 10" in error and "AssertionError" in error
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]
