"""Runs each page's examples in order, in an empty folder.

`python` and `bash` blocks are run; `py` and `sh` blocks are only shown. A block with `title="name"` is saved
under that name. A block after `<!-- needs sources -->` runs only with TEBENCH_SOURCES.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r'(?P<measured><!-- needs sources -->\s*)?^ *```(?P<language>\w*)(?: title="(?P<title>[^"]+)")?\n'
    r"(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


def examples(page):
    blocks = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block["title"] or block["language"] in ("python", "bash")]


@pytest.mark.filterwarnings("ignore::tebench.errors.InputNotice")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "docs_example"}
    for block in examples(page):
        code = textwrap.dedent(block["code"])
        if block["measured"] and not os.environ.get("TEBENCH_SOURCES"):
            pytest.skip("needs TEBENCH_SOURCES")
        if block["title"]:
            Path(block["title"]).parent.mkdir(parents=True, exist_ok=True)
            Path(block["title"]).write_text(code, encoding="utf-8")
        elif block["language"] == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == ["index.md"]
