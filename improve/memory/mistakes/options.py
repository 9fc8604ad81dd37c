"""Learns that a command does not take an option."""

from __future__ import annotations

import re

from improve.memory.mistakes.shell import NAME, launcher_length, operands_of, proven, steps_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from improve.memory.mistakes import Record

_NO_OPTION = (
    r"(?i)(?:unrecognized|unknown|invalid|illegal|no such|unexpected) "
    r"(?:option|flag|argument)s?\b(.{0,80})"
)
_SUBCOMMAND = r"[a-z][a-z_-]{0,19}"
_DEEPEST = 3  # subcommands
# The programs that take a subcommand, and their subcommands that take another.
SUBCOMMANDS = {
    "git": "stash|worktree|remote|submodule|bisect|notes|lfs",
    "gh": "pr|issue|repo|run|workflow|release|auth|gist|label|search|secret|project",
    "docker": "compose|image|container|volume|network|buildx|system",
    "podman": "compose|image|container|volume|network|system",
    "kubectl": "config|rollout",
    "go": "mod|tool|work",
    "uv": "pip|tool|python",
    "npm": "run",
    "pnpm": "run",
    "yarn": "run",
    "bun": "run",
    "cargo": "",
    "pip": "",
    "pip3": "",
    "poetry": "",
    "brew": "",
    "ruff": "",
    "dotnet": "",
}
_WITHOUT_SUBCOMMANDS = ("pytest", "mypy", "eslint", "prettier", "jest", "tsc", "rg", "find", "make")


def failure(command: str, error: str) -> Record | None:
    complaint = re.search(_NO_OPTION, error)
    if not complaint:
        return None
    steps = steps_of(command)
    for words, _ in steps:
        option = _option_named(complaint[1], words[1:])
        if not option or not re.fullmatch(NAME, words[0], re.ASCII):
            continue
        name = _command_name(words[: _options_in(words).index(option)], error)
        if not name:
            continue
        if len(steps) == 1 or f"{words[0]}: " in error or _shows_usage(name, error):
            return {
                "cause": "flag",  # not "option", which hooks have saved with other fields
                "command": " ".join(name),
                "option": option,
                "operands": operands_of(words[1:]),
            }
    return None


def fix(failed: Record, command: str) -> str | None:
    program = failed["command"].split()[0]
    if program not in command:
        return None  # which spares most calls the parser
    steps = steps_of(command)
    for index in proven(steps):
        words, _ = steps[index]
        is_same_work = words[0] == program and operands_of(words[1:]) == failed["operands"]
        if is_same_work and failed["option"] not in _options_in(words):
            return f"`{failed['command']}` does not take `{failed['option']}` here"
    return None


def _options_in(words: list[str]) -> list[str]:
    return [word.partition("=")[0] for word in words]


def _option_named(complaint: str, arguments: list[str]) -> str | None:
    # getopt names -P as `-- 'P'` or `-- P`.
    named = re.findall(r"[\w-]+", complaint.replace("-- '", "-").replace("-- ", "-"))
    for option in _options_in(arguments):
        if option in named and re.fullmatch(r"--?[A-Za-z][a-z-]{0,24}", option):
            return option
    return None


def _command_name(words: list[str], error: str) -> list[str] | None:
    """Name the command that refused an option, from the words before it. None if it is unclear."""
    if "--" in words:
        return None  # the option was passed on
    start = launcher_length(words)
    if start == 1 and words[0] in SUBCOMMANDS:
        start = 0  # `uv sync` starts no program
    program, *arguments = words[start:]
    if not re.fullmatch(NAME, program, re.ASCII):
        return None
    subcommands = _subcommands(program, arguments, error)
    return None if subcommands is None else [*words[:start], program, *subcommands]


def _subcommands(program: str, arguments: list[str], error: str) -> list[str] | None:
    if program == "git":
        arguments = _without_git_options(arguments)
    if program in _WITHOUT_SUBCOMMANDS:
        return []
    if all(word.startswith("-") for word in arguments):
        return None if program in SUBCOMMANDS else []  # one of its subcommands may take the option
    leading = []
    for word in arguments[:_DEEPEST]:
        if not re.fullmatch(_SUBCOMMAND, word):
            break
        leading.append(word)
    if program in SUBCOMMANDS:
        is_group = re.fullmatch(SUBCOMMANDS[program], arguments[0])
        depth = min(2 if is_group else 1, len(arguments))
        if len(leading) < depth:
            return None
        has_an_operand = not all(word.startswith("-") for word in arguments[depth:])
        if leading[depth - 1] in ("run", "exec") and has_an_operand:
            return None  # the option may have been that of the program which it starts
        return leading[:depth]
    if re.search(rf"(?m)^\S*{re.escape(program)}: \w+ option\b", error):
        return []  # getopt's words, which name the whole command
    while leading and not _shows_usage([program, *leading], error):
        leading.pop()
    return leading or None


def _without_git_options(arguments: list[str]) -> list[str]:
    while arguments and arguments[0] in ("-C", "-c", "--no-pager"):
        arguments = arguments[1:] if arguments[0] == "--no-pager" else arguments[2:]
    return arguments


def _shows_usage(name: list[str], error: str) -> bool:
    return bool(re.search(rf"(?i:usage):\s+{re.escape(' '.join(name))}(?!\S)", error))
