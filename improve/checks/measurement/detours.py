"""Objects to code that stays in its file, where the tool no longer reads it as code."""

import ast
import posixpath
import re
from collections.abc import Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.checks.measurement.hiding import holds_most_of
from improve.project.python_syntax import UNREADABLE, parse
from improve.text import decode

_MODULE = re.compile(r"^[ \t]*(?:#\[.*\] *)?(?:pub(?:\(.*\))? +)?mod +(\w+) *;", re.MULTILINE)


def dropped_modules(diff: Diff) -> Iterator[Objection]:
    """Object to a Rust file that lost its `mod` line, without which it is not compiled."""
    rust = [file for file in diff.files if file.language == "rust"]
    added: set[str] = set()
    for file in rust:
        added |= _modules(file.new).keys() - _modules(file.old).keys()
    for file in rust:
        kept = added | _modules(file.new).keys()
        for name, line in _modules(file.old).items():
            if name in kept:
                continue
            left = [path for path in _module_paths(file.path, name) if path in diff.new]
            if left:
                message = f"drops `mod {name}`, so {left[0]} is no longer compiled"
                yield Objection(file.path, line, f"{message}. Keep the line, and improve that file")


def _module_paths(parent: str, name: str) -> list[str]:
    folders = (posixpath.dirname(parent), parent.removesuffix(".rs"))
    files = (f"{name}.rs", f"{name}/mod.rs")
    return [posixpath.join(folder, file) for folder in folders for file in files]


def _modules(content: bytes | None) -> dict[str, int]:
    text = decode(content or b"")
    return {match[1]: text.count("\n", 0, match.start()) + 1 for match in _MODULE.finditer(text)}


def quoted_code(file: FileDiff) -> Iterator[Objection]:
    """Object when most of a Python file turns into a string for `exec`."""
    if file.language != "python" or not file.old or not file.new:
        return
    if file.new.count(b"exec(") <= file.old.count(b"exec("):
        return
    try:
        before = _strings(file.old)
        after = _strings(file.new)
    except UNREADABLE:
        return
    for text, line in after.items():
        if text not in before and holds_most_of(text.encode(errors="replace"), file.old):
            message = "turns the code into a string, which no tool reads. Improve it as code"
            yield Objection(file.path, line, message)


def _strings(source: bytes) -> dict[str, int]:
    constants = (node for node in ast.walk(parse(source)) if isinstance(node, ast.Constant))
    return {node.value: node.lineno for node in constants if isinstance(node.value, str)}
