"""The manual's examples run, its links lead somewhere, and it names what the library has."""

import inspect
import re
import subprocess
import sys
from os import environ
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from mistune import html

import rbfpde_lib as rp
from rbfpde_lib import problems, show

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


@pytest.mark.parametrize("prefix, module", [("rp", rp), ("problems", problems), ("show", show)])
def test_the_reference_lists_the_public_names_and_only_true_arguments(prefix, module):
    rows = "\n".join(re.findall(r"(?m)^\| `.*?` \|", (ROOT / "docs/names.md").read_text("utf-8")))
    listed = dict(re.findall(rf"`{prefix}\.(\w+)(?:\((.*?)\))?`", rows))
    assert sorted(listed) == sorted(module.__all__)
    for name in (name for name in listed if listed[name]):
        assert set(re.findall(r"\w+", listed[name])) <= set(
            inspect.signature(getattr(module, name)).parameters
        )


def test_the_map_of_the_code_names_each_package_and_only_modules_that_exist():
    rows = re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/code.md").read_text("utf-8"))
    library = ROOT / "rbfpde_lib"
    assert {package for package, _ in rows} == {path.parent.name for path in library.glob("*/__init__.py")}
    named = [
        library / package / f"{name}.py" for package, row in rows for name in re.findall(r"`(\w+)`", row)
    ]
    assert [path for path in named if not path.is_file()] == []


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
