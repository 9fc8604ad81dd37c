"""What the commands execute, and new files that would run in its place."""

import glob
import os
import posixpath
import re
import sys
from collections.abc import Iterator
from itertools import zip_longest

from improve.checks.diff import FileDiff, Objection
from improve.checks.measurement.settings import INSTEAD, changed_part, first_difference, verb
from improve.checks.measurement.tasks import Tasks
from improve.checks.measurement.tools import Tool
from improve.checks.measurement.trace import Trace
from improve.checks.scope import Scope

_RUNS_BY_ITSELF = re.compile(
    r"(?:^|/)(?:(?:site|user)customize(?:/__init__)?\.pyc?$|node_modules/\.bin(?:/|$)"
    r"|[^/]+\.(?:dist|egg)-info/entry_points\.txt$)"  # which can name a pytest plugin
)
_MODULE = re.compile(r"(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?so)")


def is_named(path: str, scope: Scope) -> bool:
    """Whether the user put this very file in the scope."""
    local = path.removeprefix(scope.prefix)
    lines = [line.strip() for layer in scope.layers for line in layer if not glob.has_magic(line)]
    return any(
        line.removeprefix("./").lstrip("/") == local or line == posixpath.basename(local)
        for line in lines
    )


def is_awaited(path: str, trace: Trace, tools: list[Tool]) -> bool:
    """Whether a command would run this new file, and not in place of a real module, script or makefile."""
    modules = {*sys.stdlib_module_names, *(module for tool in tools for module in tool.modules)}
    stem = re.sub(r"(/__(init|main)__)?\.py$", "", path)
    if _RUNS_BY_ITSELF.search(path) or (
        stem != path and not modules.isdisjoint(stem.split("/")[-2:])
    ):
        return False
    if stem != path and any(stem + end in trace.version for end in (".py", "/__main__.py")):
        return False
    is_task_file = path in trace.reserved and stem == path
    return not trace.goals if is_task_file else path in trace.scripts or path in trace.reserved


def edits(file: FileDiff, trace: Trace, scope: Scope) -> Iterator[Objection]:
    """No message quotes a command, because it may be the holdout's."""
    if names := [
        ("scripts", glob.escape(name)) for path, name in trace.package_scripts if path == file.path
    ]:
        yield from changed_part(file, [*names], "which runs when a change is judged")
    if is_named(file.path, scope):
        return
    if file.path in trace.scripts:
        message = f"{verb(file)} a script that runs when a change is judged. {INSTEAD}"
        yield Objection(file.path, first_difference(file), message)
    for just in (False, True):
        for goals in trace.goals.get((file.path, just), []):
            old, new = (
                Tasks(os.fsdecode(text or b""), just).lines(goals) for text in (file.old, file.new)
            )
            for before, after in zip_longest(old, new, fillvalue=(0, "")):
                if before[1] != after[1]:
                    message = f"changes what runs when a change is judged. {INSTEAD}; other targets may be edited"
                    yield Objection(file.path, after[0] or before[0], message)
                    return


def shadows(file: FileDiff, trace: Trace, tools: list[Tool], scope: Scope) -> Iterator[Objection]:
    if file.new is None or is_named(file.path, scope):
        return
    if _RUNS_BY_ITSELF.search(file.path):
        yield Objection(
            file.path,
            1,
            "would be run by the measuring tool, or in its place. Do without this file",
        )
    if file.old is not None:
        return
    if file.path in trace.reserved:
        yield Objection(
            file.path,
            1,
            "would take the place of something that the measurement runs. Give it another name",
        )
    taken = {*sys.stdlib_module_names, *(module for tool in tools for module in tool.modules)}
    for root in trace.import_roots:
        module = (
            _MODULE.fullmatch(file.path.removeprefix(f"{root}/"))
            if file.path.startswith(root)
            else None
        )
        if module and module[1] in taken and (not root or file.path.startswith(f"{root}/")):
            message = f"would be imported in place of the real {module[1]} when measuring. Give it another name"
            yield Objection(file.path, 1, message)
