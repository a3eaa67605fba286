"""The README and the manual, followed as a reader would: each page from the top, in an empty folder.

- A block whose first line is `# name.yaml`, `# name.csv` or `# name.py` is saved under that name, and the last
  is imported.
- A yaml block with `bandit` and `agents` must be a valid spec.
- The other python blocks run, in one namespace.
- sh lines that start with `banditgrid` or `curl`, or set a variable from one, run unless their comment says `minutes`
  or `hours`. `serve` and `worker` never end, so only their options are checked.
- Every address stands for the test's own server.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import banditgrid
from tests.support.cluster import COMMAND

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        words, _, comment = line.partition(" # ")
        if re.match(r"(\w+=\$\()?(banditgrid|curl) ", words) and not re.search("minutes|hours", comment):
            yield f"{words.rstrip(' &')} --help" if re.match(r"banditgrid (serve|worker)\b", words) else words


def run_in_shell(line):
    script = f"set -ea\nsource ./.variables\n{line}\nexport -p > .variables"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, f"{line}\n{done.stderr}"


@every_page
def test_the_examples_run(page, embedded_api, tmp_path, monkeypatch, new_process):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)
    Path(".variables").touch()
    namespace = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text()):
        block = re.sub(r"https?://[^/\s\"')]+", embedded_api.url, dedent(block))
        if named := re.match(r"# ([\w.-]+)\.(yaml|csv|py)\n", block):
            Path(f"{named[1]}.{named[2]}").write_text(block)
        if language == "yaml" and all(re.search(f"^{key}:", block, re.MULTILINE) for key in ("bandit", "agents")):
            assert banditgrid.estimate(block).cells > 0
        elif language == "python" and named:
            subprocess.run([sys.executable, "-c", f"import {named[1]}"], check=True)
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "sh":
            for line in commands(block):
                run_in_shell(line)


def test_which_lines_count_as_commands():
    block = """pip install .
banditgrid run a \\
  --quiet  # quick
banditgrid run b  # two hours
ID=$(curl -sSf x)
banditgrid serve --port 1 &
"""
    assert [line.split() for line in commands(block)] == [
        ["banditgrid", "run", "a", "--quiet"],
        ["ID=$(curl", "-sSf", "x)"],
        ["banditgrid", "serve", "--port", "1", "--help"],
    ]


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_page
def test_the_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []
