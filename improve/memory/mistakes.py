"""Learns a rule from a failed tool call and the later call that fixed it.

An error's text only chooses among our own sentences. The names in them come from the agent's
commands.
"""

from __future__ import annotations

import os
import re

from improve.memory.sighting import ERROR, Sighting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]
    Step = tuple[list[str], str]  # a simple command's words as typed, and the operator after it

WINDOW = 6  # calls: room to look around; a success after that is rarely about the failure
_MOST_STEPS = 20
_LONGEST = 4000  # of a command or an error's end
_NAME = r"[A-Za-z][\w.+:-]{0,29}"
_END_OF_BLOCK = r"[;\n]\s*(?:fi|done|esac)$"  # which can succeed without running its last command
_LAUNCHER = (
    r"(?:uv|poetry|pipenv|pdm|hatch|pixi|pipx) run|(?:pnpm|npm|bundle|mise) exec"
    r"|npx|bunx|uvx|pnpm|yarn|uv|corepack"
    r"|(?:(?:uv|poetry) run |\.?venv/bin/)?python3? -m"
)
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
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# By cause: how the error starts, and the rule.
_FILE_ERRORS = {
    "unread": ("File has not been read yet", "Read a file before editing it"),
    "stale": (
        "File has been (?:unexpectedly )?modified",
        "Read a file again before editing it if it may have changed",
    ),
    "ambiguous": (
        r"Found \d+ matches of the string",
        "Give an edit enough surrounding text to match only once",
    ),
    "large": (
        r"File content \(.{1,30}\) exceeds maximum",
        "Read large files in parts, with an offset and a limit",
    ),
}
_NO_PROJECT = (
    r"ENOENT.*package\.json|ERR_PNPM_NO_(?:IMPORTER_MANIFEST|PKG_MANIFEST)|no makefile found"
    r"|could not find `Cargo\.toml`|go\.mod file not found|no configuration file provided"
)
_NO_OPTION = (
    r"(?i)(?:unrecognized|unknown|invalid|illegal|no such|unexpected) "
    r"(?:option|flag|argument)s?\b(.{0,80})"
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
    ("option", _NO_OPTION, None),
)


def failure(tool: str, tool_input: Record, error: str) -> Record | None:
    """Record what `fix` needs to know, if this failure could teach anything.

    Paths and arguments are kept as checksums.
    """
    if tool == "Bash":
        return _bash_failure(tool_input, error)
    for cause, (sign, _) in _FILE_ERRORS.items():
        tools = ("Read",) if cause == "large" else _EDITS
        if tool in tools and re.match(rf"(?:<\w+>|Error: )?{sign}", error):
            return {"cause": cause, "file": _file(tool_input)}
    return None


def fix(
    failed: Record, tool: str, tool_input: Record, *, id: str, conversation: str, time: float
) -> Sighting | None:
    """Give the lesson, if this successful call is the failed one put right."""
    cause = failed["cause"]
    if cause in _FILE_ERRORS:
        rule = _file_fix(cause, tool, tool_input) if failed["file"] == _file(tool_input) else None
    elif tool == "Bash" and _may_replace(failed["program"], _text(tool_input)):
        rule = _shell_fix(failed, _steps(_text(tool_input)))
    else:
        rule = None
    if not rule:
        return None
    names = " ".join(re.findall("`([^`]+)`", rule))
    return Sighting(
        id=id,
        kind=ERROR,
        key=f"error:{names or cause}",
        text=rule,
        conversation=conversation,
        time=time,
        topic="tooling" if tool == "Bash" else "",
    )


def _checksum(text: str) -> int:
    return int.from_bytes(text[:_LONGEST].encode(errors="replace"), "big") % 1_000_003


def _file(tool_input: Record) -> int:
    return _checksum(str(tool_input.get("file_path") or tool_input.get("notebook_path")))


def _file_fix(cause: str, tool: str, tool_input: Record) -> str | None:
    if cause == "large":
        fixed = tool == "Read" and "limit" in tool_input
    elif cause == "ambiguous":
        fixed = tool in _EDITS and tool != "Write" and not tool_input.get("replace_all")
    else:
        fixed = tool in _EDITS
    _, rule = _FILE_ERRORS[cause]
    return rule if fixed else None


def _text(tool_input: Record) -> str:
    return str(tool_input.get("command", ""))[:_LONGEST].strip()


def _may_replace(program: str, text: str) -> bool:
    """Say whether `_shell_fix` could find anything, which spares most calls the parser."""
    ways = {program, *_launched_names(program), *_alike(program)}
    return any(way.split()[0] in text for way in ways)


def _launched_names(program: str) -> set[str]:
    """List the names that a program can have after a launcher such as `uv run`."""
    return {"python", "python3"} if program.startswith("python") else {program}


def _alike(program: str) -> set[str]:
    return next((family for family in _ALIKE if program in family), set())


def _steps(text: str) -> list[Step]:
    """Split shell text into simple commands, without the assignments before them."""
    # Importing the parser takes longer than all the rest of a hook. Bare words do not need it.
    if re.fullmatch(r"[\w ./:@+-]+", text, re.ASCII):
        return [(text.split(), "")]
    from improve.project.commands import commands_in, is_assignment

    commands = commands_in(text, substitutions=False)
    if commands and commands[-1].operator in (";", "\n") and not re.search(_END_OF_BLOCK, text):
        commands[-1].operator = ""  # only a here-document or a comment can follow
    steps = []
    for command in commands:
        words = command.typed
        while words and is_assignment(words[0]):
            words = words[1:]
        if words:
            steps.append((words, command.operator))
    return steps[:_MOST_STEPS]


def _operands(words: list[str]) -> list[int]:
    return [_checksum(word.strip("'\"")) for word in words if not word.startswith("-")][:8]


def _bash_failure(tool_input: Record, error: str) -> Record | None:
    ending = error[-_LONGEST:]
    if not re.match(r"(?:Error: )?Exit code \d", error) or not _has_a_known_cause(ending):
        return None
    steps = _steps(_text(tool_input))
    for words, _ in steps:
        program = words[0]
        if not re.fullmatch(_NAME, program, re.ASCII) or program == "cd":
            continue
        if cause := _cause(words, ending, is_alone=len(steps) == 1):
            return {**cause, "program": program, "operands": _operands(words[1:])}
    return None


def _has_a_known_cause(error: str) -> bool:
    """Say whether `_cause` could find anything, which spares most failures the parser."""
    return any(re.search(sign.replace("PROGRAM", r"\S+"), error) for _, sign, _ in _SHELL_ERRORS)


def _cause(words: list[str], error: str, is_alone: bool) -> Record | None:
    """Say why one command failed, if the error is about it."""
    program = words[0]
    for cause, sign, programs in _SHELL_ERRORS:
        if programs and program not in programs:
            continue
        found = re.search(sign.replace("PROGRAM", re.escape(program)), error)
        if not found or (cause == "folder" and not is_alone):
            continue
        if cause != "option":
            return {"cause": cause}
        option = _option_named(found[1], words[1:])
        if option and (is_alone or f"{program}: " in error):
            return {"cause": cause, "option": option}
    return None


def _option_named(complaint: str, arguments: list[str]) -> str | None:
    # getopt names -P as `-- 'P'` or `-- P`.
    named = re.findall(r"[\w-]+", complaint.replace("-- '", "-").replace("-- ", "-"))
    for word in arguments:
        option = word.partition("=")[0]
        if option in named and re.fullmatch(r"--?[A-Za-z][a-z-]{0,24}", option):
            return option
    return None


def _shell_fix(failed: Record, steps: list[Step]) -> str | None:
    before: list[str] = []
    operator_before = ""
    for index, (words, operator) in enumerate(steps):
        if "install" in before or "add" in before:
            return None  # the machine has changed, so the old way may work now
        # With any other operator, the call succeeds whether or not this command did.
        had_to_succeed = all(later in ("&&", "") for _, later in steps[index:])
        if had_to_succeed and operator_before != "||":
            rule = _rule(failed, words, before)
            if rule:
                return rule
        before = words
        operator_before = operator
    return None


def _rule(failed: Record, words: list[str], before: list[str]) -> str | None:
    """Word the rule, if this command does the failed one's work."""
    if words[0] == failed["program"]:
        is_same_work = _operands(words[1:]) == failed["operands"]
        return _same_program(failed, words, before) if is_same_work else None
    if failed["cause"] in ("missing", "environment"):
        return _other_program(failed, words)
    return None


def _other_program(failed: Record, words: list[str]) -> str | None:
    cause = failed["cause"]
    program = failed["program"]
    name = f"(?:{'|'.join(map(re.escape, _launched_names(program)))})"
    launched = rf"(?:(?:{_LAUNCHER}) |\.?venv/bin/|node_modules/\.bin/){name}|\./{name}w"
    for length in range(1, 6):  # of the words that take the program's place
        operands = _operands(words[length:])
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


def _same_program(failed: Record, words: list[str], before: list[str]) -> str | None:
    cause = failed["cause"]
    program = failed["program"]
    if cause == "option":
        dropped = not any(word.partition("=")[0] == failed["option"] for word in words)
        return f"`{program}` does not take `{failed['option']}` here" if dropped else None
    if len(before) != 2:
        return None
    builtin, path = before
    if cause == "folder":
        folder = os.path.basename(path.strip("'\"").rstrip("/"))
        named = builtin == "cd" and re.fullmatch(_NAME, folder, re.ASCII)
        return f"Run `{program}` in the folder `{folder}/`" if named else None
    venv = re.search(r"(?:^|/)(\.?venv)/bin/activate$", path)
    if venv and builtin in ("source", "."):
        return f"Activate `{venv[1]}` before running `{program}`"
    return None
