"""Reads a transcript's row as a person's words, tool calls and their output."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from improve.memory.sighting import OWN_LESSONS
from improve.memory.transcripts.lines import Row

# Transcripts on disk hold this sentence, so it has to stay as it is.
MINER_OPENING = "You are reading extracts of a conversation between a person and a coding agent."
# A transcript has no field that says who started the agent, so our prompts' openings have to tell.
OWN_PROMPTS = (
    "Make one focused change to this project that moves it toward the goal:",
    "Do this task in this project:",
    "You are judging a change to a software project against acceptance criteria.",
    "Plan the work for this goal in the project in the working folder.",
    MINER_OPENING,
)
_NOT_TYPED = (
    "isSidechain",
    "isMeta",
    "isCompactSummary",
    "isVisibleInTranscriptOnly",
    "sourceToolUseID",
)
# Older versions mark none of these, so the text has to tell.
_GENERATED = re.compile(
    r"\s*(?:<[a-z]+[-_][\w-]+[ >]"
    r"|\[Request interrupted"
    r"|This session is being continued"
    r"|Caveat: The messages below"
    r"|Base directory for this skill"
    r"|\w+ hook (?:feedback|success|additional context)"
    r"|Operation stopped by hook"
    r"|The user wants to clarify these"
    r"|Implement the following plan:)"
)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_REJECTION = re.compile(
    r"The user doesn't want to (?:proceed|take this action)|Permission for this tool use was"
)
_SAID = re.compile(r"the user said:(.*?)(?:\n\nNote: The user|\Z)", re.DOTALL)
_LONGEST_INPUT = 8000


@dataclass(frozen=True)
class Words:
    """What a person typed: a prompt, or their reason for rejecting a tool call."""

    text: str
    prompt: str = ""  # the id by which a hook knows these words


@dataclass(frozen=True)
class ToolUse:
    """The agent's call of a tool."""

    id: str
    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class ToolOutput:
    """How a tool call ended."""

    call: str  # its id
    error: str | None
    denied: bool  # by a person or a permission rule, so it never ran


def events(row: Row) -> Iterator[Words | ToolUse | ToolOutput]:
    blocks = _blocks(row["message"].get("content"))
    if row["type"] == "assistant":
        yield from (_call(block) for block in blocks if block.get("type") == "tool_use")
        return
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield from _tool_output(row, block)
    if not results and _is_typed(row):
        yield from _words(_texts(blocks), str(row.get("promptId") or ""))


def _tool_output(row: Row, block: Row) -> Iterator[ToolOutput | Words]:
    """A call's output and then, if a person rejected the call, what they said."""
    call = str(block.get("tool_use_id"))
    denial = row.get("toolDenialKind")
    if not block.get("is_error"):
        yield ToolOutput(call, None, bool(denial))
        return
    error = "\n".join(_texts(_blocks(block.get("content"))))
    rejected = denial == "user-rejected" or bool(_REJECTION.match(error))
    yield ToolOutput(call, error, rejected or bool(denial))
    said = _SAID.search(error) if rejected else None
    if said:
        yield from _words([said[1]])


def is_own_prompt(row: Row) -> bool:
    """Whether improve itself sent this row, unlike a person who pastes one of our prompts."""
    if row["type"] != "user" or row.get("promptSource") == "typed" or row.get("isCompactSummary"):
        return False
    texts = _texts(_blocks(row["message"].get("content")))
    return any(opening in text for text in texts for opening in OWN_PROMPTS)


def time_of(row: Row) -> float | None:
    """The row's time, but no later than now.

    A lesson from the future would neither fade nor give way to a reversal.
    """
    try:
        moment = datetime.fromisoformat(str(row.get("timestamp")).replace("Z", "+00:00"))
        return min(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp(), time.time())
    except (ValueError, OverflowError):
        return None


def storable(value: object) -> str:
    """The value as text that SQLite accepts. JSON and file names can hold half a surrogate pair."""
    return str(value).encode(errors="backslashreplace").decode()


def _is_typed(row: Row) -> bool:
    origin = row.get("origin")
    if isinstance(origin, dict) and origin.get("kind") != "human":
        return False
    return not (
        any(map(row.get, _NOT_TYPED))
        or row.get("rowSource") == "harness"
        or row.get("promptSource") == "system"
    )


def _words(texts: list[str], prompt: str = "") -> Iterator[Words]:
    typed = (_REMINDER.sub("", text).strip() for text in texts)
    text = "\n".join(part for part in typed if part and not _GENERATED.match(part))
    if text and not any(mark in text for mark in (*OWN_PROMPTS, OWN_LESSONS)):
        yield Words(storable(text), prompt)


def _blocks(content: object) -> list[Row]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []


def _texts(blocks: list[Row]) -> list[str]:
    return [
        block["text"]
        for block in blocks
        if block.get("type") == "text" and isinstance(block.get("text"), str)
    ]


def _call(block: Row) -> ToolUse:
    given = block["input"] if isinstance(block.get("input"), dict) else {}
    small = {
        name: value[:_LONGEST_INPUT] if isinstance(value, str) else value
        for name, value in given.items()
        if isinstance(value, str | int)
    }
    return ToolUse(str(block.get("id")), str(block.get("name")), small)
