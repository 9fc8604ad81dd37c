"""Learns a fact about the project from a wrong guess and the later call that worked.

An error's text only chooses among our own sentences. The names in them come from the agent's
calls. Each kind of guess has a module, whose `failure` makes a record and whose `fix` words a rule.
"""

from __future__ import annotations

import re

from improve.memory.mistakes import options, paths, programs, scripts
from improve.memory.mistakes.shell import LONGEST
from improve.memory.sighting import ERROR, Sighting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

WINDOW = 6  # calls: room to look around; a success after that is rarely about the failure


def is_a_failed_command(error: str) -> bool:
    """Say whether a command ran and failed, unlike one that the agent's tool refused."""
    return bool(re.match(r"(?:Error: )?Exit code \d", error))


def failure(tool: str, tool_input: Record, error: str, root: str) -> Record | None:
    """Record what `fix` needs to know, if this failure could teach anything.

    `root` is the project's folder. What a rule would not name is kept only as a checksum.
    """
    if tool != "Bash":
        return paths.failure(tool, tool_input, error, root)
    if not is_a_failed_command(error):
        return None
    command = _command(tool_input)
    ending = error[-LONGEST:]
    return (
        programs.failure(command, ending)
        or scripts.failure(command, ending, root)
        or options.failure(command, ending)
    )


def is_withdrawn(failed: Record, tool: str, tool_input: Record, root: str) -> bool:
    """Say whether this successful call shows that the failed one was no wrong guess."""
    return failed["cause"] == "path" and paths.exists_now(failed, tool, tool_input, root)


def fix(
    failed: Record,
    tool: str,
    tool_input: Record,
    root: str,
    *,
    id: str,
    conversation: str,
    time: float,
) -> Sighting | None:
    """Give the lesson, if this successful call is the failed one put right."""
    rule = _rule(failed, tool, tool_input, root)
    if not rule:
        return None
    is_path = failed["cause"] == "path"
    names = " ".join(re.findall("`([^`]+)`", rule))
    return Sighting(
        id=id,
        kind=ERROR,
        key=f"path:{names}" if is_path else f"error:{names}",
        text=rule,
        conversation=conversation,
        time=time,
        topic="" if is_path else "tooling",
    )


def _rule(failed: Record, tool: str, tool_input: Record, root: str) -> str | None:
    cause = failed["cause"]
    if cause == "path":
        return paths.fix(failed, tool, tool_input, root)
    if tool != "Bash":
        return None
    if cause == "script":
        return scripts.fix(failed, _command(tool_input), root)
    if cause == "flag":
        return options.fix(failed, _command(tool_input))
    if cause in ("missing", "environment", "folder"):
        return programs.fix(failed, _command(tool_input), root)
    return None  # an earlier release saved this failure


def _command(tool_input: Record) -> str:
    return str(tool_input.get("command", ""))[:LONGEST].strip()
