"""Learns how to start a program: by which name, in which environment, and in which folder."""

from __future__ import annotations

import re

from improve.memory.mistakes.paths import folder_after
from improve.memory.mistakes.shell import LAUNCHER, NAME, operands_of, proven, steps_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from improve.memory.mistakes import Record
    from improve.memory.mistakes.shell import Step

# Programs that can stand in for each other.
_ALIKE = (
    {"python", "python3"},
    {"pip", "pip3"},
    {"npm", "pnpm", "yarn", "bun"},
    {"npx", "bunx"},
    {"rg", "grep"},
    {"fd", "fdfind", "find"},
    {"docker", "podman"},
    {"docker-compose", "docker compose"},
    {"wget", "curl"},
    {"node", "nodejs"},
    {"timeout", "gtimeout"},
    {"make", "gmake"},
    {"sha256sum", "shasum"},
    {"md5sum", "md5"},
)
_NO_PROJECT = (
    r"ENOENT.*package\.json|ERR_PNPM_NO_(?:IMPORTER_MANIFEST|PKG_MANIFEST)|no makefile found"
    r"|could not find `Cargo\.toml`|go\.mod file not found|no configuration file provided"
)
_NO_PROGRAM = (
    r"(?m)^\S*(?:sh|eval\))(?::[^:\n]*)*?: (?:PROGRAM: (?:command )?not found|.*found: PROGRAM)$"
)
# The cause, its sign in the error, and the programs that can have it. None is any program.
_SHELL_ERRORS = (
    ("missing", _NO_PROGRAM, None),
    ("environment", "externally-managed-environment", ("pip", "pip3")),
    ("environment", "No module named", ("python", "python3", "pytest")),
    ("folder", _NO_PROJECT, ("npm", "pnpm", "make", "cargo", "go", "docker")),
)


def failure(command: str, error: str) -> Record | None:
    if not _has_a_known_cause(error):
        return None
    steps = steps_of(command)
    for words, _ in steps:
        program = words[0]
        if not re.fullmatch(NAME, program, re.ASCII) or program == "cd":
            continue
        cause = _cause(program, error, is_alone=len(steps) == 1)
        if cause:
            return {"cause": cause, "program": program, "operands": operands_of(words[1:])}
    return None


def fix(failed: Record, command: str, root: str) -> str | None:
    if not _may_replace(failed["program"], command):
        return None
    steps = steps_of(command)
    for index in proven(steps):
        words, _ = steps[index]
        rule = _rule(failed, words, steps[:index], root)
        if rule:
            return rule
    return None


def _may_replace(program: str, text: str) -> bool:
    """Say whether `fix` could find anything, which spares most calls the parser."""
    ways = {program, *_launched_names(program), *_alike(program)}
    return any(way.split()[0] in text for way in ways)


def _launched_names(program: str) -> set[str]:
    """List the names that a program can have after a launcher such as `uv run`."""
    return {"python", "python3"} if program.startswith("python") else {program}


def _alike(program: str) -> set[str]:
    return next((family for family in _ALIKE if program in family), set())


def _has_a_known_cause(error: str) -> bool:
    """Say whether `_cause` could find anything, which spares most failures the parser."""
    return any(re.search(sign.replace("PROGRAM", r"\S+"), error) for _, sign, _ in _SHELL_ERRORS)


def _cause(program: str, error: str, is_alone: bool) -> str | None:
    """Say why one command failed, if the error is about it."""
    for cause, sign, programs in _SHELL_ERRORS:
        if programs and program not in programs:
            continue
        if cause == "folder" and not is_alone:
            continue
        if re.search(sign.replace("PROGRAM", re.escape(program)), error):
            return cause
    return None


def _rule(failed: Record, words: list[str], before: list[Step], root: str) -> str | None:
    """Word the rule, if this command does the failed one's work after the steps `before`."""
    if words[0] == failed["program"]:
        is_same_work = operands_of(words[1:]) == failed["operands"]
        return _same_program(failed, before, root) if is_same_work else None
    if failed["cause"] in ("missing", "environment"):
        return _other_program(failed, words)
    return None


def _other_program(failed: Record, words: list[str]) -> str | None:
    cause = failed["cause"]
    program = failed["program"]
    name = f"(?:{'|'.join(map(re.escape, _launched_names(program)))})"
    launched = rf"(?:(?:{LAUNCHER}) |\.?venv/bin/|node_modules/\.bin/){name}|\./{name}w"
    for length in range(1, 6):  # of the words that take the program's place
        operands = operands_of(words[length:])
        if not _same_work(failed["operands"], operands, exactly=cause == "environment"):
            continue
        way = re.sub(r"^\S*/(?=\.?venv/|node_modules/)", "", " ".join(words[:length]))
        if re.fullmatch(launched, way):
            return f"Run `{program}` as `{way}`"
        if cause == "missing" and way in _alike(program):
            return f"`{program}` is not installed here; use `{way}`"
    return None


def _same_work(old: list[int], new: list[int], exactly: bool) -> bool:
    return old == new or (not exactly and bool(set(old) & set(new)))


def _same_program(failed: Record, before: list[Step], root: str) -> str | None:
    program = failed["program"]
    if failed["cause"] == "folder":
        folder = folder_after(before, ".", root)
        return None if folder in (None, ".") else f"Run `{program}` in the folder `{folder}/`"
    last_command = " ".join(before[-1][0]) if before else ""
    venv = re.fullmatch(r"(?:source|\.) (?:.*/)?(\.?venv)/bin/activate", last_command)
    return f"Activate `{venv[1]}` before running `{program}`" if venv else None
