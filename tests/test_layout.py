"""The source is laid out as docs/architecture.md says."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

import improve

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "improve"
PAGE = (ROOT / "docs/architecture.md").read_text()


@cache
def modules():
    return {
        path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")
    }


def imported(tree):
    """The top-level modules of the package that a module imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == "improve":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("improve."):
            yield node.module.split(".")[1]


def public_classes():
    for tree in modules().values():
        classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
        yield from (node for node in classes if not node.name.startswith("_"))


def test_imports_point_down_the_table():
    table = PAGE.partition("| Module | Job |")[2].partition("\n\n")[0]
    cells = [line.split("|")[1] for line in table.strip().split("\n")]
    rows = {name: row for row, cell in enumerate(cells) for name in re.findall(r"`(\w+)", cell)}
    upward = []
    for path, tree in modules().items():
        own = path.parts[0].removesuffix(".py")
        if not own.startswith("__"):
            assert own in rows
            others = set(imported(tree)) - {own}
            upward += [(str(path), other) for other in others if rows[other] <= rows[own]]
    assert upward == []


def test_each_function_that_the_page_follows_is_where_it_says():
    places = re.findall(r"`([\w.]+)`\s+in\s+`([\w/]+\.py)`", PAGE)
    assert len(places) > 15
    for name, file in places:
        node = modules()[Path(file)]
        for part in name.split("."):
            named = {getattr(child, "name", None): child for child in node.body}
            assert part in named, f"{file} has no {name}"
            node = named[part]


def test_each_module_and_public_class_says_what_it_does():
    assert [str(path) for path, tree in modules().items() if not ast.get_docstring(tree)] == []
    assert [node.name for node in public_classes() if not ast.get_docstring(node)] == []


def test_no_two_public_classes_share_a_name():
    names = Counter(node.name for node in public_classes())
    assert [name for name, times in names.items() if times > 1] == []


def test_no_module_takes_the_place_of_a_public_name():
    """Importing a module called improve.run would replace the function of that name."""
    assert not {path.stem for path in PACKAGE.iterdir()} & set(improve.__all__)
