"""Reads an agent's shell commands, as far as the rules about them need."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Step = tuple[list[str], str]  # a simple command's words as typed, and the operator after it

_MOST_STEPS = 20
LONGEST = 4000  # of a command or an error's end
NAME = r"[A-Za-z][\w.+:-]{0,29}"
_END_OF_BLOCK = r"[;\n]\s*(?:fi|done|esac)$"  # which can succeed without running its last command
LAUNCHER = (
    r"(?:uv|poetry|pipenv|pdm|hatch|pixi|pipx) run|(?:pnpm|npm|bundle|mise) exec"
    r"|npx|bunx|uvx|pnpm|yarn|uv|corepack"
    r"|(?:(?:uv|poetry) run |\.?venv/bin/)?python3? -m"
)


def checksum(text: str) -> int:
    return int.from_bytes(text[:LONGEST].encode(errors="replace"), "big") % 1_000_003


def steps_of(text: str) -> list[Step]:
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


def operands_of(words: list[str]) -> list[int]:
    return [checksum(word.strip("'\"")) for word in words if not word.startswith("-")][:8]


def proven(steps: list[Step]) -> Iterator[int]:
    """Give the index of each command that must have succeeded, since the whole call did."""
    operator_before = ""
    for index, (words, operator) in enumerate(steps):
        # With any other operator, the call succeeds whether or not this command did.
        had_to_succeed = all(later in ("&&", "") for _, later in steps[index:])
        if had_to_succeed and operator_before != "||":
            yield index
        if "install" in words or "add" in words:
            return  # the machine has changed, so the old way may work now
        operator_before = operator


def launcher_length(words: list[str]) -> int:
    """Count the leading words that only start another program, as `uv run` does."""
    for length in (4, 3, 2, 1):
        if len(words) > length and re.fullmatch(LAUNCHER, " ".join(words[:length])):
            return length
    return 0
