"""Finds the bundled recipes that suit a project."""

import json
from pathlib import Path

from improve.project.commands import commands_in
from improve.project.scripts import scripts_of

# What a user asks for, and the bundled recipe that gives it, for each kind of project.
_PYTHON = {"coverage": "coverage", "lint": "lint", "types": "types", "tests": "tests"}
_RUST = {"coverage": "coverage-rust", "lint": "lint-rust"}
_GO = {"coverage": "coverage-go", "lint": "lint-go"}
SYNONYMS = {
    "errors": "lint",
    "warnings": "lint",
    "fail": "tests",
    "failures": "tests",
    "type-errors": "types",
}


def suitable(folder: Path) -> dict[str, str]:
    """Give the bundled recipes by what they improve, the likeliest first.

    Where languages mix, the first manifest wins.
    """

    def has(*patterns: str) -> bool:
        return any(next(folder.glob(pattern), None) for pattern in patterns)

    kinds = [
        _PYTHON if has("pyproject.toml", "setup.py", "setup.cfg") else {},
        _RUST if has("Cargo.toml") else {},
        _GO if has("go.mod") else {},
        _javascript(folder) if has("package.json", "bunfig.toml") else {},
    ]
    if not any(kinds) and has("*.py", "*/*.py", "src/*/*.py"):
        return _PYTHON
    found: dict[str, str] = {}
    for kind in kinds:
        found |= {what: recipe for what, recipe in kind.items() if what not in found}
    return found


def _javascript_tools(folder: Path) -> set[str]:
    """Name a package's dependencies, and the words of its test script."""
    try:
        package = json.loads((folder / "package.json").read_bytes())
        tools = {*package.get("dependencies", {}), *package.get("devDependencies", {})}
    except (OSError, ValueError, AttributeError, TypeError):
        return set()
    for command in commands_in(scripts_of(folder).get("test", "")):
        tools.update(command.words)
    return tools


def _javascript(folder: Path) -> dict[str, str]:
    tools = _javascript_tools(folder)
    is_typescript = "typescript" in tools and (folder / "tsconfig.json").exists()
    is_bun = "bun" in tools or any(
        (folder / name).exists() for name in ("bun.lock", "bun.lockb", "bunfig.toml")
    )
    options = [
        ("coverage", "coverage-vitest", "vitest" in tools),
        ("coverage", "coverage-node", "jest" in tools),
        ("coverage", "coverage-bun", is_bun),
        ("lint", "lint-bun", "@biomejs/biome" in tools or any(folder.glob("biome.json*"))),
        ("lint", "lint-node", "eslint" in tools),
        ("types", "types-typescript", is_typescript),
    ]
    found: dict[str, str] = {}
    for what, recipe, fits in options:
        if fits:
            found.setdefault(what, recipe)
    return found
