import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported(source):
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "improve":
            yield from node.module.split(".")[1:2] or (alias.name for alias in node.names)


def test_imports_point_down_the_table_in_the_docs():
    table = (
        (ROOT / "docs/architecture.md")
        .read_text()
        .partition("| Module | Job |")[2]
        .partition("\n\n")[0]
    )
    cells = [line.split("|")[1] for line in table.strip().split("\n")]
    rows = {name: row for row, cell in enumerate(cells) for name in re.findall(r"`(\w+)", cell)}
    upward = []
    for source in (ROOT / "improve").rglob("*.py"):
        if not (
            own := source.relative_to(ROOT / "improve").parts[0].removesuffix(".py")
        ).startswith("__"):
            assert own in rows
            upward += [
                (source.name, other)
                for other in imported(source)
                if other != own and rows[other] <= rows[own]
            ]
    assert upward == []
