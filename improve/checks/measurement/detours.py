"""Code that stays in its file, where the tool no longer reads it as code."""

import ast
import os
import posixpath
import re
import warnings
from collections.abc import Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.checks.measurement.hiding import holds_most_of

_MODULE = re.compile(r"^[ \t]*(?:#\[.*\] *)?(?:pub(?:\(.*\))? +)?mod +(\w+) *;", re.MULTILINE)


def dropped_modules(diff: Diff) -> Iterator[Objection]:
    """Rust compiles only the files that a `mod` line names."""
    rust = [file for file in diff.files if file.language == "rust"]
    added = {
        name for file in rust for name in _modules(file.new).keys() - _modules(file.old).keys()
    }
    for file in rust:
        folders = (posixpath.dirname(file.path), file.path.removesuffix(".rs"))
        kept = added | _modules(file.new).keys()
        for name, line in _modules(file.old).items():
            paths = [
                posixpath.join(folder, name + end)
                for folder in folders
                for end in (".rs", "/mod.rs")
            ]
            if name not in kept and (left := [path for path in paths if path in diff.new]):
                message = f"drops `mod {name}`, so {left[0]} is no longer compiled. Keep the line, and improve that file"
                yield Objection(file.path, line, message)


def _modules(content: bytes | None) -> dict[str, int]:
    text = os.fsdecode(content or b"")
    return {match[1]: text.count("\n", 0, match.start()) + 1 for match in _MODULE.finditer(text)}


def quoted_code(file: FileDiff) -> Iterator[Objection]:
    """Most of a Python file turns into a string for `exec`."""
    if (
        file.language != "python"
        or not file.old
        or not file.new
        or file.new.count(b"exec(") <= file.old.count(b"exec(")
    ):
        return
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            before, after = _strings(file.old), _strings(file.new)
    except (SyntaxError, ValueError, RecursionError):
        return
    for text, line in after.items():
        if text not in before and holds_most_of(text.encode(errors="replace"), file.old):
            yield Objection(
                file.path,
                line,
                "turns the code into a string, which no tool reads. Improve it as code",
            )


def _strings(source: bytes) -> dict[str, int]:
    constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return {node.value: node.lineno for node in constants if isinstance(node.value, str)}
