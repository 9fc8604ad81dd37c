"""tasks.json, as people edit it: read with line and cause, and written back with only our fields changed."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from improve.errors import UsageError
from improve.files import write_whole
from improve.recipe.document import read_bounded
from improve.recipe.load import in_plain_words
from improve.tasks import order
from improve.tasks.schema import VERSION, Plan, PlannedTask, Status
from improve.text import one_line
from improve.workers.replies import DuplicateKey, unique_keys

OURS = "improve: "  # starts each line of a task's notes that we wrote, and will replace
_MEGABYTES = 5
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[\]}])')
_PLAIN_WORDS = {
    "string_type": "expected text in double quotes",
    "model_type": "expected an object in braces",
    "list_type": "expected a list in square brackets",
    "too_short": "there are no tasks",
    "string_pattern_mismatch": "use up to 60 letters, digits, dots and hyphens, as in T001",
}
_HINTS = {
    "/": "JSON has no comments. Put the remark in the task's notes.",
    "#": "JSON has no comments. Put the remark in the task's notes.",
    **dict.fromkeys("'“”‘’", 'Use plain double quotes (").'),
    "\\": "Double each backslash.",
    "\n": "Close the quotes, or write a line break as \\n.",
    "`": "Remove the code fence.",
    "<": "Resolve the merge conflict.",
}


def read(path: Path) -> Plan:
    if not path.exists():
        raise UsageError(
            f"There is no {path.name} in {path.parent}. Write one with `improve plan GOAL`."
        )
    return parse(read_bounded(path, "plan", _MEGABYTES), path.name)


def parse(text: str, name: str) -> Plan:
    data = _data(text, name)
    try:
        plan = Plan.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where, place, label = first["loc"], name, ""
        if len(where) > 1 and isinstance(index := where[1], int):
            task = data["tasks"][index]
            named = task.get("id") if isinstance(task, dict) else None
            place, where = _place(text, name, named), where[2:]
            label = f"task {one_line(str(named or index + 1), 60)}: "
        keys = "".join(f"{part}: " for part in where if isinstance(part, str))
        raise UsageError(f"{place}: {label}{keys}{in_plain_words(first, _PLAIN_WORDS)}") from None
    if flaw := order.flaw(plan):
        raise UsageError(f"{_place(text, name, flaw[0])}: {flaw[1]}")
    return plan


def _data(text: str, name: str) -> dict[str, Any]:
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text)
    try:
        data = json.loads(text, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        hint = _HINTS.get(
            text[error.pos : error.pos + 1],
            "Look for a missing comma, quote or bracket up to there.",
        )
        cause = (
            error.msg.removesuffix(" at").removesuffix(" starting")
            if text.strip()
            else "It is empty"
        )
        raise UsageError(
            f"{name}:{error.lineno}: this is not valid JSON. {cause}. {hint}"
        ) from None
    except DuplicateKey as key:
        raise UsageError(
            f"{name}:{_line_of_twin(text, str(key))}: '{key}' is given twice. Remove one."
        ) from None
    except (RecursionError, ValueError):
        raise UsageError(
            f"{name}: this is nested too deeply, or holds too long a number. Is it a plan?"
        ) from None
    if not isinstance(data, dict):
        raise UsageError(f'{name}:1: expected an object, as in {{"version": 1, "tasks": [...]}}.')
    if str(version := data.get("version") or VERSION) not in (f"{VERSION}", f"{VERSION}.0"):
        raise UsageError(
            f"{name} has version {one_line(str(version), 20)}, and this improve reads {VERSION}. Upgrade it."
        )
    return data


def _line_of_twin(text: str, key: str) -> int:
    seen = [False]
    for token in re.finditer(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]', text):
        if token[0] in "{}":
            seen = [*seen, False] if token[0] == "{" else seen[:-1]
        elif token[2] and json.loads(token[1]) == key:
            if seen[-1]:
                return text.count("\n", 0, token.start()) + 1
            seen[-1] = True
    return 1


def _place(text: str, name: str, task: object) -> str:
    found = list(re.finditer(rf'"id"\s*:\s*"?{re.escape(str(task))}["\s,}}]', text))
    return f"{name}:{text.count(chr(10), 0, found[-1].start()) + 1}" if found else name


def likely_typos(path: Path) -> Iterator[str]:
    """An unknown field is allowed, so a misspelt one would silently do nothing."""
    known = list(PlannedTask.model_fields)
    for task in _data(read_bounded(path, "plan", _MEGABYTES), path.name)["tasks"]:
        for key in sorted(task.keys() - known):
            alias = {"criteria": "acceptance_criteria", "depends_on": "dependencies"}.get(key)
            if meant := alias or next(
                iter(get_close_matches(key.lower(), known, n=1, cutoff=0.8)), None
            ):
                yield f"Task {task['id']} has '{one_line(key, 40)}', which is ignored. Did you mean '{meant}'?"


def set_branch(path: Path, branch: str) -> None:
    _edit(path, lambda data: data.update(branch=branch))


def set_statuses(path: Path, changes: dict[str, tuple[Status, str]]) -> None:
    """Each task's new status, with our note on it. The file is read again, since a person may have edited it."""

    def change(data: dict[str, Any]) -> None:
        for task, parsed in zip(data["tasks"], Plan.model_validate(data).tasks, strict=True):
            if parsed.id in changes:
                task["status"], note = changes[parsed.id]
                lines = [line for line in parsed.note_lines if not line.startswith(OURS)] + [
                    OURS + note
                ] * bool(note)
                task["notes"] = lines if isinstance(task.get("notes"), list) else "\n".join(lines)

    if changes:
        _edit(path, change)


def _edit(path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    path = path.resolve()
    text, raw = read_bounded(path, "plan", _MEGABYTES), path.read_bytes()
    parse(text, path.name)
    change(data := _data(text, path.name))
    indent = re.search(r"(?m)^[ \t]+", text)
    written = render(data, indent[0] if indent else "  ").replace(
        "\n", "\r\n" if b"\r" in raw else "\n"
    )
    write_whole(path, "\ufeff" * raw.startswith(codecs.BOM_UTF8) + written, keep_mode=True)


def render(data: dict[str, Any], indent: str = "  ") -> str:
    return (
        json.dumps(data, indent=indent, ensure_ascii=False)
        .encode(errors="backslashreplace")
        .decode()
        + "\n"
    )
