"""Finds the dropped imports of JavaScript, TypeScript and Go that may have had an effect."""

import posixpath
from collections.abc import Iterator

from improve.checks.behaviour.compare import Edit
from improve.checks.diff import FileDiff, Version
from improve.project.tests import SCRIPT_SUFFIXES
from improve.source import language_of
from improve.source.node import Node
from improve.source.parsing import parse

_SETS_AN_EXPORT = ("module.exports", "exports.")


def dropped(file: FileDiff, before: Version) -> Iterator[Edit]:
    assert file.language
    remaining = {module for module, _, _ in _imports(file.new or b"", file.language)}
    last_line = max(1, len((file.new or b"").splitlines()))
    for module, line, is_for_effect in _imports(file.old or b"", file.language):
        if module in remaining:
            continue
        # TypeScript does not load a module whose names go unused.
        may_be_loaded = file.language == "javascript" and module.startswith(".")
        if is_for_effect or (may_be_loaded and _has_effect(module, file.path, before)):
            yield Edit(min(line, last_line), f"drops the import of {module}")


def required_by(node: Node) -> str | None:
    """Give `x` for `require("x")`, and for a declarator that has only that as its value."""
    call = node.get("value") if node.type == "variable_declarator" else node
    if call is None or call.type != "call_expression" or call.text_of("function") != "require":
        return None
    arguments = call.get("arguments")
    if arguments is None or [it.type for it in arguments.parts] != ["string"]:
        return None
    return arguments.parts[0].text[1:-1]


def _imports(source: bytes, language: str) -> Iterator[tuple[str, int, bool]]:
    """Yield each imported module, its line, and whether it is imported only for its effect."""
    root, _ = parse(source, language)
    for node in root.walk():
        if node.type == "import_spec":
            yield node.text_of("path")[1:-1], node.line, node.text_of("name") == "_"
        elif node.type in ("import_statement", "export_statement") and node.get("source"):
            is_bare = node.type == "import_statement" and node.parts[0].field == "source"
            yield node.text_of("source")[1:-1], node.line, is_bare
        elif node.type == "call_expression" and node.parent and (module := required_by(node)):
            yield module, node.line, node.parent.type == "expression_statement"


def _has_effect(module: str, importer: str, version: Version) -> bool:
    """Say whether a module of the project's has a statement at its top that defines nothing."""
    stem = posixpath.normpath(posixpath.join(posixpath.dirname(importer), module))
    endings = ["", *SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in SCRIPT_SUFFIXES)]
    path = next((stem + ending for ending in endings if stem + ending in version), "")
    language = language_of(path)
    if language is None:
        return False
    root, _ = parse(version.read(path) or b"", language)
    for node in root.parts:
        is_action = node.type == "expression_statement" and node.parts[0].type != "string"
        if is_action and not node.text.startswith(_SETS_AN_EXPORT):
            return True
    return False
