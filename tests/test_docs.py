"""The docs' `sh` and `python` blocks run, page by page, on what `occstan example` writes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import occstan
from occstan.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)


@pytest.mark.docs
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    # One script, so that a page's Python blocks share their names and all run in order.
    lines = ["import subprocess"]
    for language, code in [("sh", "occstan example ."), *blocks(page)]:
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        lines.append(shell if language == "sh" else code)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(lines)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_command_and_public_name():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    groups = [group.typer_instance for group in app.registered_groups]
    commands = [
        each.name or each.callback.__name__ for g in groups for each in g.registered_commands
    ]
    assert [name for name in commands if f"`occstan {name}" not in text] == []
    assert [name for name in occstan.__all__ if not re.search(rf"`{name}\b", text)] == []


def test_the_readme_lists_every_page():
    text = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text] == []
