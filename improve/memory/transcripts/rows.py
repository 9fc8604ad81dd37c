"""What a row says, and who said it."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from improve.memory.sighting import OWN_LESSONS
from improve.memory.transcripts.lines import Row

MINER_OPENING = "You are reading extracts of a conversation between a person and a coding agent."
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
    r"\s*(?:<[a-z]+[-_][\w-]+[ >]|\[Request interrupted|This session is being continued|Caveat: The messages below"
    r"|Base directory for this skill|\w+ hook (?:feedback|success|additional context)|Implement the following plan:)"
)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_REJECTION = re.compile(
    r"The user doesn't want to (?:proceed|take this action)|Permission for this tool use was"
)
_SAID = re.compile(r"the user said:(.*?)(?:\n\nNote: The user|\Z)", re.DOTALL)
_LONGEST_INPUT = 8000


@dataclass(frozen=True)
class Words:
    text: str
    prompt: str = ""  # the id by which a hook knows these words


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Result:
    call: str
    error: str | None
    denied: bool


def events(row: Row) -> Iterator[Words | Call | Result]:
    blocks = _blocks(row["message"].get("content"))
    if row["type"] == "assistant":
        yield from (_call(block) for block in blocks if block.get("type") == "tool_use")
        return
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        error = "\n".join(_texts(_blocks(block.get("content")))) if block.get("is_error") else None
        rejected = bool(error) and (
            row.get("toolDenialKind") == "user-rejected" or _REJECTION.match(error or "")
        )
        yield Result(
            str(block.get("tool_use_id")), error, bool(rejected or row.get("toolDenialKind"))
        )
        if rejected and (said := _SAID.search(error or "")):
            yield from _words([said[1]])
    if not results and _is_typed(row):
        yield from _words(_texts(blocks), str(row.get("promptId") or ""))


def is_own_prompt(row: Row) -> bool:
    """Whether improve itself sent this row. A person who pastes such a prompt has not become a worker."""
    if row["type"] != "user" or row.get("promptSource") == "typed" or row.get("isCompactSummary"):
        return False
    return any(
        mark in text
        for text in _texts(_blocks(row["message"].get("content")))
        for mark in OWN_PROMPTS
    )


def time_of(row: Row) -> float | None:
    """Never in the future, where a lesson would neither fade nor give way to a reversal."""
    try:
        moment = datetime.fromisoformat(str(row.get("timestamp")).replace("Z", "+00:00"))
        return min(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp(), time.time())
    except (ValueError, OverflowError):
        return None


def storable(value: object) -> str:
    """JSON and file names can hold half a surrogate pair, which SQLite refuses."""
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
    return (
        [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    )


def _texts(blocks: list[Row]) -> list[str]:
    return [
        block["text"]
        for block in blocks
        if block.get("type") == "text" and isinstance(block.get("text"), str)
    ]


def _call(block: Row) -> Call:
    given = block["input"] if isinstance(block.get("input"), dict) else {}
    small = {
        name: value[:_LONGEST_INPUT] if isinstance(value, str) else value
        for name, value in given.items()
        if isinstance(value, str | int)
    }
    return Call(str(block.get("id")), str(block.get("name")), small)
