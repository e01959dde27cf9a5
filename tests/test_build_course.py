import runpy
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import jupytext
import nbformat
import papermill
import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[1]
LESSONS = [path.name for path in sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))]
build = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/build_course.py")))


def parse(page):
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


def cells(notebook):
    return nbformat.read(notebook, 4).cells


def solutions(notebook):
    return [cell for cell in cells(notebook) if "solution" in cell.metadata.get("tags", [])]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("course")
    (out / "stale.html").touch()
    build.course(ROOT, out)
    return out


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    out = tmp_path_factory.mktemp("student")
    build.student(ROOT, out)
    return out


# One test, so that parallel workers don't each build the site.
def test_the_course(site):
    pages = {page: parse(page) for page in site.rglob("*.html") if "mathjax" not in page.parts}
    assert site / "stale.html" not in pages
    listed = [link["href"] for link in pages[site / "index.html"].select("main ul:first-of-type a")]
    assert listed == [f"notebooks/{Path(name).stem}.html" for name in LESSONS]

    for name, address in zip(LESSONS, listed, strict=True):
        page, source = pages[site / address], ROOT / "notebooks" / name
        outputs = [output for cell in cells(source) for output in cell.get("outputs", [])]
        pictures = sum("image/png" in output.get("data", {}) for output in outputs)
        assert len(page.select("img[src^='data:image/png']")) == pictures > 0
        assert [link.text for link in page.select("nav ul ul a")] == [h.text for h in page.select("h2")] != []
        assert len(page.select("details > div.cell")) == len(solutions(source))

    broken = []
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag["src"])
            if url.scheme:
                assert tag.name == "a" or url.scheme == "data", f"{path.name} needs the network"
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.is_file() or (url.fragment and not pages[target].find(id=url.fragment)):
                broken.append(f"{path.name}: {url.geturl()}")
    assert broken == []


def test_links_of_each_kind(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/map.png").write_bytes(b"picture")
    (tmp_path / "docs/a.md").write_text(
        "# A\n[up](#a) [home](../README.md#b-c) [folder](../docs) ![map](map.png)"
    )
    (tmp_path / "README.md").write_text("# B c")
    build.course(tmp_path, tmp_path / "site")
    page = parse(tmp_path / "site/docs/a.html").main
    assert [link["href"] for link in page.select("a")] == [
        "#a",
        "../README.html#b-c",
    ] and "folder" in page.text
    assert parse(tmp_path / "site/README.html").h1["id"] == "b-c"
    assert (tmp_path / "site/docs" / page.img["src"]).read_bytes() == b"picture"


def test_maths_is_typeset_in_a_browser(page, tmp_path):
    (tmp_path / "notebooks").mkdir()
    source = "# 1. Sums <b>\n\n$a_1 < b_1$ and `$HOME$`\n\n$$\n\\lVert \\mathbf{w} \\rVert\n$$\n"
    nbformat.write(jupytext.reads(source, "md"), tmp_path / "notebooks/01_sums.ipynb")
    build.course(tmp_path, tmp_path / "site")
    page.goto((tmp_path / "site/notebooks/01_sums.html").as_uri())
    page.evaluate("new Promise(done => MathJax.Hub.Queue(done))")
    shown = BeautifulSoup(page.content(), "html.parser")
    assert len(shown.select("main .MathJax .math")) == 2 and not shown.select(".noError, .merror")
    assert shown.code.text == "$HOME$" and shown.nav.li.a.text == "1. Sums <b>"


def test_the_student_copy_lacks_only_the_solutions(handout):
    assert (
        sorted(path.name for path in handout.glob("notebooks/*.*")) == LESSONS
    )  # the scripts hold solutions
    for name in LESSONS:
        source, copy = ROOT / "notebooks" / name, handout / "notebooks" / name
        nbformat.validate(nbformat.read(copy, 4))
        removed = solutions(source)
        assert [cell for cell in cells(copy) if cell.source] == [c for c in cells(source) if c not in removed]
        assert "**Solution" not in copy.read_text("utf-8")
        assert name in (handout / "README.md").read_text("utf-8")
    for folder in ("figures", "rbfpde_lib/rbf"):
        files = {path.name for path in (ROOT / folder).iterdir() if path.is_file()}
        assert {path.name for path in (handout / folder).iterdir()} == files


def test_a_student_lesson_runs(handout):
    (lesson,) = handout.glob("notebooks/10_*.ipynb")  # it reads ../figures
    ran = papermill.execute_notebook(
        lesson, None, kernel_name="python3", cwd=lesson.parent, progress_bar=False
    )
    assert all(cell.execution_count for cell in ran.cells if cell.cell_type == "code" and cell.source)


def test_study_time(tmp_path):
    prose = "word " * 992 + "\n## Exercises\n**1. One.**\n**2. Two.**"
    solution = nbformat.v4.new_code_cell("y = 2", metadata={"tags": ["solution"]})
    lesson = [nbformat.v4.new_markdown_cell(prose), nbformat.v4.new_code_cell("x = 1\n\n" * 50), solution]
    nbformat.write(nbformat.v4.new_notebook(cells=lesson), tmp_path / "lesson.ipynb")
    assert build.length(tmp_path / "lesson.ipynb") == (998, 50, 2, 20, 20)
