"""Build teaching material from the executed notebooks. Nothing is run, and no network is needed.

course    build/course: the lessons, studies and manual as static HTML
student   build/student: a runnable copy without the solutions, and build/student-html: its pages
times     print each lesson's length and the estimate of its study time
"""

import argparse
import re
import shutil
from html import escape
from os.path import normpath
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
from bs4 import BeautifulSoup
from jupyter_server_mathjax.app import STATIC_ASSETS_PATH as MATHJAX
from nbconvert import HTMLExporter
from nbconvert.preprocessors import CoalesceStreamsPreprocessor
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).parents[1]
TITLE = "Learning PDE dynamics from sparse, noisy data"
LESSONS = "notebooks/[0-9][0-9]_*.ipynb"
PARTS = {
    "Lessons": LESSONS,
    "Studies": "notebooks/studies/*.ipynb",
    "Templates": "notebooks/templates/*.ipynb",
    "Manual": "docs/*.md",
}
FOR_STUDENTS = [*PARTS.values(), "figures/*", "rbfpde_lib/**/*.py", "pyproject.toml", "LICENSE"]
WORDS_A_MINUTE, LINES_A_MINUTE, MINUTES_AN_EXERCISE = 100, 5, 10
START = """In this folder, with Python 3.11 or later:

```sh
pip install -e ".[course]"
jupyter lab --notebook-dir . notebooks/00_tour.ipynb
```"""
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="stylesheet" href="{top}course.css"><link rel="icon" href="data:,">
<script type="text/x-mathjax-config">MathJax.Hub.Config({{
  tex2jax: {{inlineMath: [["$", "$"]], processEscapes: true}}, messageStyle: "none",
  "HTML-CSS": {{availableFonts: [], preferredFont: null, webFont: "STIX-Web", imageFont: null}}
}})</script>
<script src="{top}mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full,Safe"></script></head>
<body><main>{body}</main><nav><a href="{top}index.html"><b>Contents</b></a>{menu}</nav></body></html>
"""


def read(path: Path) -> NotebookNode:
    if path.suffix == ".md":
        return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(path.read_text("utf-8"))])
    return nbformat.read(path, 4)


def title(path: Path) -> str:
    heading = re.match(r"# (.+)", read(path).cells[0].source)
    return heading[1].replace("`", "") if heading else path.stem


def is_solution(cell: NotebookNode) -> bool:
    return "solution" in cell.metadata.get("tags", [])


def length(lesson: Path) -> tuple[int, int, int, int, int]:
    """Words, lines of code and exercises, without the solutions; then minutes to read and to practise."""
    cells = [cell for cell in read(lesson).cells if not is_solution(cell)]
    prose, code = ("\n".join(c.source for c in cells if c.cell_type == kind) for kind in ("markdown", "code"))
    words, lines = len(prose.split()), len(re.findall(r"^ *\S", code, re.M))
    exercises = len(re.findall(r"^\*\*\d+\. ", prose.partition("## Exercises")[2], re.M))
    reading = 5 * round((words / WORDS_A_MINUTE + lines / LINES_A_MINUTE) / 5)
    return words, lines, exercises, reading, exercises * MINUTES_AN_EXERCISE


def anchor(heading: str) -> str:
    """GitHub's name for a heading, which is what the manual's links use."""
    return re.sub(r"[^\w-]", "", unquote(heading).lower().replace(" ", "-"))


def render(path: Path, exporter: HTMLExporter) -> BeautifulSoup:
    notebook = read(path)
    page = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    for heading in page.select("h1, h2, h3, h4"):
        heading["id"] = anchor(heading.text.strip())
    fold = None
    for cell, block in zip(notebook.cells, page.select("div.cell"), strict=True):
        if not is_solution(cell):
            fold = None
        elif fold:
            fold.append(block)
        else:
            fold = block.wrap(page.new_tag("details"))
            fold.insert(0, page.new_tag("summary", string="Show the solution"))
    return page


def relink(page: BeautifulSoup, source: Path, pages: list[Path], root: Path, out: Path) -> None:
    """Point links at the pages made from their targets, and copy any other file that is linked or shown."""
    for tag in page.select("a[href], img[src]"):
        attribute = "href" if tag.name == "a" else "src"
        url = urlsplit(tag[attribute])
        if url.scheme or url.netloc:
            continue
        target = Path(normpath(source.parent / unquote(url.path)))
        if target in pages:
            url = url._replace(path=url.path.removesuffix(target.suffix) + ".html")
        elif target.is_file() and target.is_relative_to(root):
            copy(target, root, out)
        elif url.path and target.is_dir():
            tag.unwrap()  # a static site has no page for a folder
        tag[attribute] = url._replace(fragment=anchor(url.fragment)).geturl()


def copy(file: Path, root: Path, out: Path) -> None:
    target = out / file.relative_to(root)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)


def empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def course(root: Path, out: Path) -> None:
    """The pages lie as their sources do, so relative links carry over."""
    parts = {part: sorted(root.glob(pattern)) for part, pattern in PARTS.items()}
    pages = [*(path for paths in parts.values() for path in paths), *root.glob("README.md")]
    titles = {path: escape(title(path)) for path in pages}
    address = {path: path.relative_to(root).with_suffix(".html") for path in pages}

    def link(path: Path, top: str = "") -> str:
        return f'<a href="{top}{address[path].as_posix()}">{titles[path]}</a>'

    def write(file: Path, heading: str, body: str, current: Path | None = None, sections: str = "") -> None:
        top = "../" * (len(file.parts) - 1)
        menu = "".join(
            f"<li><b>{link(path, top)}</b>{sections}</li>"
            if path == current
            else f"<li>{link(path, top)}</li>"
            for path in parts["Lessons"]
        )
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (out / file).write_text(
            PAGE.format(title=heading, top=top, body=body, menu=f"<ul>{menu}</ul>"), "utf-8"
        )

    empty(out)
    exporter = HTMLExporter(
        template_name="basic",
        preprocessors=[CoalesceStreamsPreprocessor],
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    for path in pages:
        page = render(path, exporter)
        relink(page, path, pages, root, out)
        sections = [f'<li><a href="#{h["id"]}">{escape(h.text)}</a></li>' for h in page.select("h2[id]")]
        write(address[path], titles[path], str(page), path, f"<ul>{''.join(sections)}</ul>")

    contents = f"<h1>{TITLE}</h1>"
    for part, paths in parts.items():
        contents += f"<h2>{part}</h2><ul>{''.join(f'<li>{link(path)}</li>' for path in paths)}</ul>"
    write(Path("index.html"), TITLE, contents)
    style = Path(__file__).with_name("course.css").read_text("utf-8")
    (out / "course.css").write_text(HtmlFormatter().get_style_defs(".highlight") + "\n" + style, "utf-8")
    shutil.copytree(MATHJAX, out / "mathjax", ignore=shutil.ignore_patterns("localization", "a11y"))


def student(root: Path, out: Path) -> None:
    """The library comes too, since installing it from the repository would hand out the solutions."""
    empty(out)
    for file in (file for pattern in FOR_STUDENTS for file in root.glob(pattern) if file.is_file()):
        copy(file, root, out)
    lessons = sorted(out.glob(LESSONS))
    for lesson in lessons:
        notebook = read(lesson)
        # A solution in code leaves an empty cell to work in.
        notebook.cells = [
            nbformat.v4.new_code_cell(id=cell.id) if is_solution(cell) else cell
            for cell in notebook.cells
            if cell.cell_type == "code" or not is_solution(cell)
        ]
        nbformat.write(notebook, lesson)
    links = "".join(f"- [{title(lesson)}](notebooks/{lesson.name})\n" for lesson in lessons)
    (out / "README.md").write_text(f"# {TITLE}\n\n{START}\n\n{links}", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["course", "student", "times"])
    what, build = parser.parse_args().what, ROOT / "build"
    if what == "course":
        course(ROOT, build / "course")
        print("Open", build / "course/index.html")
    elif what == "student":
        student(ROOT, build / "student")
        course(build / "student", build / "student-html")
        print("Wrote", build / "student", "and", build / "student-html")
    else:
        row = "{:36}" + "{:>10}" * 5
        print(row.format("lesson", "words", "lines", "exercises", "read", "practise"))
        for lesson in sorted(ROOT.glob(LESSONS)):
            print(row.format(lesson.stem, *length(lesson)))


if __name__ == "__main__":
    main()
