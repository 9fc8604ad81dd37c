"""The part of a trace that knows what interpreters, task runners and package managers execute."""

import posixpath
from collections.abc import Sequence
from typing import TYPE_CHECKING

from improve.project.programs import (
    FOLDER_OPTIONS,
    INTERPRETERS,
    name_of,
    operands,
    positional,
    values,
)
from improve.project.scripts import ScriptCall, script_calls, scripts_in, with_hooks
from improve.project.shell_state import MAX_DEPTH, ROOT, ShellState
from improve.project.task_files import JUSTFILES, MAKEFILES, TaskFile

if TYPE_CHECKING:
    from improve.project.trace import Trace

_TASK_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile")
_PYTHON_ENDINGS = ("", "/__main__.py")
_NODE_ENDINGS = ("", ".js", ".ts", "/index.js")  # `node bench` tries these
_AROUND_THE_TIMING = ("-p", "--prepare", "-s", "--setup", "-c", "--cleanup", "-C", "--conclude")
_HYPERFINE_DATA = (
    *("--input", "--output", "--export-json", "--export-csv"),
    *("--export-markdown", "--export-asciidoc", "--export-orgmode"),
)


def follow(trace: "Trace", words: list[str], state: ShellState) -> None:
    """Add to the trace what a command executes, if its program is one that we know."""
    program = name_of(words[0])
    arguments = words[1:]
    subcommand = arguments[0] if arguments else None
    if calls := script_calls(words):
        for call in calls:
            _script_call(trace, program, call, state.child(call.folder))
    elif program in ("make", "gmake", "just"):
        _task_runner(trace, arguments, state, just=program == "just")
    elif program == "hyperfine":
        _hyperfine(trace, arguments, state)
    elif (program, subcommand) == ("go", "run"):
        trace.execute([word for word in arguments if word.endswith(".go")], state)
    elif (program, subcommand) == ("coverage", "run"):
        _interpreter(trace, "python", arguments[1:], state)
    elif (program, subcommand) == ("deno", "run"):
        _interpreter(trace, program, arguments[1:], state)
    elif program in INTERPRETERS and program != "bun":
        _interpreter(trace, program, arguments, state)


def _hyperfine(trace: "Trace", arguments: list[str], state: ShellState) -> None:
    commands = values(arguments, _AROUND_THE_TIMING)
    if trace.into_timed:
        commands += positional(arguments, (*_AROUND_THE_TIMING, *_HYPERFINE_DATA))
    for command in commands:
        trace.shell(command, state.child())


def _interpreter(trace: "Trace", program: str, arguments: list[str], state: ShellState) -> None:
    known = INTERPRETERS[program]
    script = operands(arguments, [*known.valued.split(), *known.loads.split()])
    options = arguments[: len(arguments) - len(script)]
    for loaded in values(options, known.loads.split()):
        trace.execute([loaded], state)
    if not script or program in ("awk", "gawk") or set(options) & set(known.no_script.split()):
        return
    is_python = program in ("python", "pypy")
    last_option = options[-1] if options else ""
    if is_python and last_option.endswith("m") and not last_option.startswith("--"):
        _python_module(trace, script, state)
        return
    if script[0] == "*":  # a variable's value, which with an ending would stand for every source
        return
    for ending in _PYTHON_ENDINGS if is_python else _NODE_ENDINGS:
        trace.execute([script[0] + ending, *script[1:]], state)


def _python_module(trace: "Trace", words: list[str], state: ShellState) -> None:
    """Follow `python -m`, which looks in the working folder first."""
    module = words[0].replace(".", "/")
    for folder in [".", "src", *state.variables.get("PYTHONPATH", "").split(":")]:
        root = state.path(folder)
        if not folder or root is None:
            continue
        trace.import_roots.add(root)
        trace.scripts.add(posixpath.join(root, f"{module}.py"))
        trace.scripts.add(posixpath.join(root, module, "__main__.py"))
        trace.reserved.add(posixpath.join(root, module, "__init__.py"))
    if words[0] in ("cProfile", "profile"):
        if state.depth < MAX_DEPTH:
            _interpreter(trace, "python", words[1:], state.child())
    else:
        trace.run(words, state.child())


def _task_runner(trace: "Trace", arguments: list[str], state: ShellState, just: bool) -> None:
    state = state.child([".", *values(arguments, FOLDER_OPTIONS)][-1])
    words = positional(arguments, (*_TASK_FILE_OPTIONS, *FOLDER_OPTIONS))
    goals = [word for word in words if "=" not in word and not word.isdigit()]
    names = values(arguments, _TASK_FILE_OPTIONS) or (JUSTFILES if just else MAKEFILES)
    if just:
        state = _nearest(trace, names, state)
    for name in names:
        for path in trace.find(name, state):
            trace.reserved.add(path)
            if path in trace.files:
                _task_file(trace, path, goals, state, just)


def _task_file(trace: "Trace", path: str, goals: list[str], state: ShellState, just: bool) -> None:
    includes = TaskFile(trace.text(path), just).includes
    included = [found for name in includes for found in trace.find(name, state)]
    trace.scripts.update(included)
    followed = trace.goals.setdefault((path, just), [])
    if goals in followed:
        return
    followed.append(goals)
    tasks = TaskFile("\n".join(map(trace.text, [path, *included])), just)
    if not just:  # make does nothing for a target that is there as a file
        targets = [state.path(target) for rule in tasks.reached(goals) for target in rule.targets]
        trace.reserved.update(target for target in targets if target)
    for command in tasks.commands(goals):
        trace.shell(command, state.child())


def _nearest(trace: "Trace", names: Sequence[str], state: ShellState) -> ShellState:
    """Go up to the first folder that holds one of these. A new one on the way would come first."""
    here = state
    while here.path(".") is not None:
        paths = [here.path(name) or "" for name in names]
        if any(path in trace.files for path in paths):
            return here
        trace.reserved.update(paths)
        here = ShellState(posixpath.dirname(here.folder), state.variables, depth=state.depth)
    return state


def _script_call(trace: "Trace", program: str, call: ScriptCall, state: ShellState) -> None:
    packages = [state]
    if call.in_other_packages:
        manifests = [path for path in trace.files.paths if path.endswith("/package.json")]
        packages += [state.child(f"{ROOT}/{path}/..") for path in manifests]
    found = [_package_script(trace, call, package) for package in packages]
    if any(found) or not call.fallback:
        return
    if program == "bun":
        _interpreter(trace, program, call.fallback, state)
    if name_of(call.fallback[0]) != program:
        trace.run(call.fallback, state.child())


def _package_script(trace: "Trace", call: ScriptCall, state: ShellState) -> bool:
    """Follow a call in one package. False if that has no such script."""
    state = _nearest(trace, ["package.json"], state)
    path = state.path("package.json") or ""
    scripts = scripts_in(trace.text(path))
    matches = call.matches(scripts)
    for wanted in matches or [call.name]:
        for name in with_hooks(wanted):
            trace.package_scripts.add((path, name))
            if name in scripts:
                arguments = call.arguments if name in matches else []
                trace.shell(f'{scripts[name]} "$@"', state.child(arguments=["sh", *arguments]))
    return bool(matches)
