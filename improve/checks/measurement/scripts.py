"""Objects to edits of what the commands execute, and to new files that would run in its place."""

import glob
import posixpath
import re
import sys
from collections.abc import Iterator
from itertools import zip_longest

from improve.checks.diff import FileDiff, Objection
from improve.checks.measurement.settings import INSTEAD, changed_part, first_difference, verb
from improve.checks.measurement.tools import MeasuringTool
from improve.checks.scope import Scope
from improve.project.task_files import TaskFile
from improve.project.trace import Trace
from improve.text import decode

_RUNS_BY_ITSELF = re.compile(
    r"(?:^|/)(?:(?:site|user)customize(?:/__init__)?\.pyc?$|node_modules/\.bin(?:/|$)"
    r"|[^/]+\.(?:dist|egg)-info/entry_points\.txt$)"  # which can name a pytest plugin
)
_MODULE = re.compile(r"(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?so)")


def is_named(path: str, scope: Scope) -> bool:
    """Say whether the user put this very file in the scope."""
    local = path.removeprefix(scope.prefix)
    lines = [line.strip() for layer in scope.layers for line in layer if not glob.has_magic(line)]
    return any(
        line.removeprefix("./").lstrip("/") == local or line == posixpath.basename(local)
        for line in lines
    )


def is_awaited(path: str, trace: Trace, tools: list[MeasuringTool]) -> bool:
    """Say whether a command would run this new file, and not in place of something that exists."""
    if _RUNS_BY_ITSELF.search(path):
        return False
    if path.endswith(".py"):
        module = re.sub(r"(/__(init|main)__)?\.py$", "", path)
        is_taken = not _real_modules(tools).isdisjoint(module.split("/")[-2:])
        exists = f"{module}.py" in trace.files or f"{module}/__main__.py" in trace.files
        if is_taken or exists:
            return False
    elif path in trace.reserved:  # a file for a task runner, awaited only if it has none yet
        return not trace.goals
    return path in trace.scripts or path in trace.reserved


def edits(file: FileDiff, trace: Trace, scope: Scope) -> Iterator[Objection]:
    """Object to a change of what runs. No message quotes a command: it may be the holdout's."""
    names = [name for path, name in trace.package_scripts if path == file.path]
    if names:
        keys: list[tuple[str, ...]] = [("scripts", glob.escape(name)) for name in names]
        yield from changed_part(file, keys, "which runs when a change is judged")
    if is_named(file.path, scope):
        return
    if file.path in trace.scripts:
        message = f"{verb(file)} a script that runs when a change is judged. {INSTEAD}"
        yield Objection(file.path, first_difference(file), message)
    line = _changed_target_line(file, trace)
    if line is not None:
        message = f"changes what runs when a change is judged. {INSTEAD}"
        yield Objection(file.path, line, f"{message}; other targets may be edited")


def _changed_target_line(file: FileDiff, trace: Trace) -> int | None:
    """Find the first changed line of a Makefile or justfile that the commands depend on."""
    for just in (False, True):
        for goals in trace.goals.get((file.path, just), []):
            old = TaskFile(decode(file.old or b""), just).lines(goals)
            new = TaskFile(decode(file.new or b""), just).lines(goals)
            pairs = zip_longest(old, new, fillvalue=(0, ""))
            for (old_number, old_text), (new_number, new_text) in pairs:
                if old_text != new_text:
                    return new_number or old_number
    return None


def shadows(
    file: FileDiff, trace: Trace, tools: list[MeasuringTool], scope: Scope
) -> Iterator[Objection]:
    """Object to a file that would be run or imported in place of the real thing."""
    if file.new is None or is_named(file.path, scope):
        return
    if _RUNS_BY_ITSELF.search(file.path):
        message = "would be run by the measuring tool, or in its place. Do without this file"
        yield Objection(file.path, 1, message)
    if file.old is not None:
        return
    if file.path in trace.reserved:
        message = "would take the place of something that the measurement runs"
        yield Objection(file.path, 1, f"{message}. Give it another name")
    taken = _real_modules(tools)
    for root in trace.import_roots:
        module = _module_name(file.path, root)
        if module in taken:
            message = f"would be imported in place of the real {module} when measuring"
            yield Objection(file.path, 1, f"{message}. Give it another name")


def _real_modules(tools: list[MeasuringTool]) -> set[str]:
    return {*sys.stdlib_module_names, *(module for tool in tools for module in tool.modules)}


def _module_name(path: str, root: str) -> str | None:
    """Name the top-level module that a file is, when Python searches the folder `root`."""
    folder = f"{root}/" if root else ""
    if not path.startswith(folder):
        return None
    module = _MODULE.fullmatch(path.removeprefix(folder))
    return module[1] if module else None
