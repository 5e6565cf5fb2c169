"""One word for one thing, and each option as its reader would type it."""

import ast
import re
from collections import Counter
from pathlib import Path

import occstan

PACKAGE = Path(occstan.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}


def test_no_two_classes_share_a_name():
    nodes = (node for tree in SOURCES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert "Fit" in names
    assert [name for name, count in names.items() if count > 1] == []


def test_no_sentence_outside_the_command_spells_a_flag():
    """`spelling.option` does that. A whole command, as in `occstan setup --force`, may have one."""
    found = []
    for name, tree in SOURCES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings if not name.startswith("cli/") else ():
            text = str(node.value) if isinstance(node, ast.Constant) else ""
            if re.search(
                r"\s--[a-z]|^--[a-z-]+\s", re.sub(r"(occstan [a-z]+|`[a-z-]+) --", "", text)
            ):
                found.append((name, text))
    assert found == []
