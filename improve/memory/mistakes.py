"""A failed tool call, and the later call that fixed it.

An error's text only chooses among our own sentences. The names in them come from the agent's commands.
"""

from __future__ import annotations

import os
import re

from improve.memory.sighting import ERROR, Sighting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

WINDOW = 6  # room to look around and read a file; a success after that is rarely about the failure
_LONGEST = 4000  # of a command or an error's end
_NAME = r"[A-Za-z][\w.+:-]{0,29}"
_TOKEN = r"""(?:[^\s;&|'"\\()]|(?<=>)&|&(?=>)|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|&&|\|\||[;&|\n]"""
_LAUNCHER = (
    r"(?:uv|poetry|pipenv|pdm|hatch|pixi|pipx) run|(?:pnpm|npm|bundle|mise) exec|npx|bunx|uvx|pnpm|yarn|uv|corepack"
    r"|(?:(?:uv|poetry) run |\.?venv/bin/)?python3? -m"
)
_ALIKE = (
    "python python3|pip pip3|npm pnpm yarn bun|npx bunx|rg grep|fd fdfind find|docker podman|wget curl|node nodejs"
    "|timeout gtimeout|make gmake|sha256sum shasum|md5sum md5"
)
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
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
_NO_OPTION = r"(?i)(?:unrecognized|unknown|invalid|illegal|no such|unexpected) (?:option|flag|argument)s?\b(.{0,80})"


def failure(tool: str, tool_input: Record, error: str) -> Record | None:
    """What `fix` needs to know, if this failure could teach anything. Paths and arguments are kept as checksums."""
    if tool == "Bash":
        steps = _steps(tool_input) if re.match(r"(?:Error: )?Exit code \d", error) else []
        return next(
            filter(
                None, (_shell_failure(words, error[-_LONGEST:], len(steps)) for words, _ in steps)
            ),
            None,
        )
    for cause, (sign, _) in _FILE_ERRORS.items():
        if tool in (("Read",) if cause == "large" else _EDITS) and re.match(
            f"(?:<\\w+>|Error: )?{sign}", error
        ):
            return {"cause": cause, "file": _file(tool_input)}
    return None


def fix(
    failed: Record, tool: str, tool_input: Record, *, id: str, conversation: str, time: float
) -> Sighting | None:
    """The lesson, if this successful call is the failed one put right."""
    cause = failed["cause"]
    if cause in _FILE_ERRORS:
        rule = _file_fix(cause, tool, tool_input) if failed["file"] == _file(tool_input) else None
    else:
        rule = _shell_fix(failed, _steps(tool_input)) if tool == "Bash" else None
    if not rule:
        return None
    key, topic = (
        f"error:{' '.join(re.findall('`([^`]+)`', rule)) or cause}",
        "tooling" * (tool == "Bash"),
    )
    return Sighting(
        id=id, kind=ERROR, key=key, text=rule, conversation=conversation, time=time, topic=topic
    )


def _checksum(text: str) -> int:
    return int.from_bytes(text[:_LONGEST].encode(errors="replace"), "big") % 1_000_003


def _file(tool_input: Record) -> int:
    return _checksum(str(tool_input.get("file_path") or tool_input.get("notebook_path")))


def _file_fix(cause: str, tool: str, tool_input: Record) -> str | None:
    if cause == "large":
        fixed = tool == "Read" and "limit" in tool_input
    else:
        fixed = tool in _EDITS and not (
            cause == "ambiguous" and (tool == "Write" or tool_input.get("replace_all"))
        )
    return _FILE_ERRORS[cause][1] if fixed else None


def _steps(tool_input: Record) -> list[tuple[list[str], str]]:
    """Each simple command's words, and the operator after it. A here-document's lines are no commands."""
    command = re.sub(r"(?s)(<<[^\n]*)\n.*", r"\1", str(tool_input.get("command", ""))[:_LONGEST])
    steps: list[tuple[list[str], str]] = []
    words: list[str] = []
    for token in [*re.findall(_TOKEN, command.replace("\\\n", " ").strip()), ""]:
        if token in ("&&", "||", ";", "&", "|", "\n", ""):
            steps += [(words, token)] * bool(words)
            words = []
        elif not re.match(r"[\d&]?[<>]" if words else r"\w+=", token):
            words.append(token)
    return steps[:20]


def _operands(words: list[str]) -> list[int]:
    return [_checksum(word.strip("'\"")) for word in words if not word.startswith("-")][:8]


def _shell_failure(words: list[str], error: str, steps: int) -> Record | None:
    program = words[0]
    if not re.fullmatch(_NAME, program, re.ASCII) or program == "cd":
        return None
    record, name = {"program": program, "operands": _operands(words[1:])}, re.escape(program)
    if re.search(
        rf"(?m)^\S*(?:sh|eval\))(?::[^:\n]*)*?: (?:{name}: (?:command )?not found|.*found: {name})$",
        error,
    ):
        return {"cause": "missing", **record}
    if program in ("pip", "pip3") and "externally-managed-environment" in error:
        return {"cause": "environment", **record}
    if program in ("python", "python3", "pytest") and "No module named" in error:
        return {"cause": "environment", **record}
    if (
        re.fullmatch("npm|pnpm|make|cargo|go|docker", program)
        and steps == 1
        and re.search(_NO_PROJECT, error)
    ):
        return {"cause": "folder", **record}
    if (said := re.search(_NO_OPTION, error)) and (steps == 1 or f"{program}: " in error):
        named = re.findall(r"[\w-]+", said[1].replace("-- '", "-").replace("-- ", "-"))
        for option in (word.partition("=")[0] for word in words[1:]):
            if option in named and re.fullmatch(r"--?[A-Za-z][a-z-]{0,24}", option):
                return {"cause": "option", "option": option, **record}
    return None


def _shell_fix(failed: Record, steps: list[tuple[list[str], str]]) -> str | None:
    for index, (words, _) in enumerate(steps):
        if {"install", "add"} & {word for earlier, _ in steps[:index] for word in earlier}:
            return None  # the machine has changed, so the old way may work now
        # After any other operator, the call succeeds whether or not this command did.
        proven = (
            all(operator in ("&&", "") for _, operator in steps[index:])
            and steps[index - 1][1] != "||"
        )
        if proven and (rule := _rule(failed, words, steps[index - 1][0] if index else [])):
            return rule
    return None


def _rule(failed: Record, words: list[str], before: list[str]) -> str | None:
    cause, program = failed["cause"], failed["program"]
    if words[0] == program:
        return (
            _same_program(failed, words, before)
            if _operands(words[1:]) == failed["operands"]
            else None
        )
    for length in range(1, 6) if cause in ("missing", "environment") else ():
        way, operands = (
            re.sub(r"^\S*/(?=\.?venv/|node_modules/)", "", " ".join(words[:length])),
            words[length:],
        )
        if not _same_work(failed["operands"], _operands(operands), exactly=cause == "environment"):
            continue
        name = "python3?" if program.startswith("python") else re.escape(program)
        if re.fullmatch(
            rf"(?:(?:{_LAUNCHER}) |\.?venv/bin/|node_modules/\.bin/){name}|\./{name}w", way
        ):
            return f"Run `{program}` as `{way}`"
        alike = any({program, way} <= set(family.split()) for family in _ALIKE.split("|"))
        if cause == "missing" and (alike or (program, way) == ("docker-compose", "docker compose")):
            return f"`{program}` is not installed here; use `{way}`"
    return None


def _same_work(old: list[int], new: list[int], exactly: bool) -> bool:
    return old == new or (not exactly and bool(set(old) & set(new)))


def _same_program(failed: Record, words: list[str], before: list[str]) -> str | None:
    cause, program = failed["cause"], failed["program"]
    if cause == "option":
        dropped = not any(word.partition("=")[0] == failed["option"] for word in words)
        return f"`{program}` does not take `{failed['option']}` here" if dropped else None
    if len(before) != 2:
        return None
    if cause == "folder":
        folder = os.path.basename(before[1].strip("'\"").rstrip("/"))
        named = before[0] == "cd" and re.fullmatch(_NAME, folder, re.ASCII)
        return f"Run `{program}` in the folder `{folder}/`" if named else None
    found = before[0] in ("source", ".") and re.search(r"(?:^|/)(\.?venv)/bin/activate$", before[1])
    return f"Activate `{found[1]}` before running `{program}`" if found else None
