"""Reading and editing tasks.json.

People edit it too, so an error names its line, and a write changes only our own fields.
"""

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
from improve.tasks import notes, order
from improve.tasks.schema import VERSION, Plan, PlannedTask, Status
from improve.text import decode, encoding_of, one_line
from improve.workers.replies import DuplicateKey, unique_keys

_MEGABYTES = 5
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[\]}])')
_STRING_OR_BRACE = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*")(?P<colon>\s*:)?|[{}]')
_OTHER_NAMES = {"criteria": "acceptance_criteria", "depends_on": "dependencies"}
_PLAIN_WORDS = {
    "string_type": "expected text in double quotes",
    "model_type": "expected an object in braces",
    "list_type": "expected a list in square brackets",
    "too_short": "there are no tasks",
    "string_pattern_mismatch": "use up to 60 letters, digits, dots and hyphens, as in T001",
}
_HINTS = {  # by the character at which the JSON goes wrong
    "/": "JSON has no comments. Put the remark in the task's notes.",
    "#": "JSON has no comments. Put the remark in the task's notes.",
    **dict.fromkeys("'“”‘’", 'Use plain double quotes (").'),
    "\\": "Double each backslash.",
    "\n": "Close the quotes, or write a line break as \\n.",
    "`": "Remove the code fence.",
    "<": "Resolve the merge conflict.",
}
_USUAL_HINT = "Look for a missing comma, quote or bracket up to there."


def read(path: Path) -> Plan:
    if not path.exists():
        raise UsageError(
            f"There is no {path.name} in {path.parent}. Write one with `improve plan GOAL`."
        )
    return parse(_text_of(path), path.name)


def _text_of(path: Path) -> str:
    return read_bounded(path, "plan", _MEGABYTES)


def parse(text: str, name: str) -> Plan:
    data = _data(text, name)
    try:
        plan = Plan.model_validate(data)
    except ValidationError as error:
        raise UsageError(_explained(error, data, text, name)) from None
    if flaw := order.flaw(plan):
        task_id, problem = flaw
        raise UsageError(f"{_place(text, name, task_id)}: {problem}")
    return plan


def _explained(error: ValidationError, data: dict[str, Any], text: str, name: str) -> str:
    """Describe the first invalid value: its line, task and key, and what is wrong with it."""
    first = error.errors()[0]
    match first["loc"]:
        case ("tasks", int(index), *keys):
            task = data["tasks"][index]
            task_id = task.get("id") if isinstance(task, dict) else None
            label = one_line(str(task_id or index + 1), 60)
            parts = [_place(text, name, task_id), f"task {label}"]
        case (*keys,):
            parts = [name]
    parts += [key for key in keys if isinstance(key, str)]
    return ": ".join([*parts, in_plain_words(first, _PLAIN_WORDS)])


def _data(text: str, name: str) -> dict[str, Any]:
    """Parse the JSON, in which a comma may follow the last item of a list or an object."""
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text)
    try:
        data = json.loads(text, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        hint = _HINTS.get(text[error.pos : error.pos + 1], _USUAL_HINT)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if not text.strip():
            cause = "It is empty"
        raise UsageError(
            f"{name}:{error.lineno}: this is not valid JSON. {cause}. {hint}"
        ) from None
    except DuplicateKey as key:
        line = _line_of_duplicate(text, str(key))
        raise UsageError(f"{name}:{line}: '{key}' is given twice. Remove one.") from None
    except (RecursionError, ValueError):
        raise UsageError(
            f"{name}: this is nested too deeply, or holds too long a number. Is it a plan?"
        ) from None
    if not isinstance(data, dict):
        raise UsageError(f'{name}:1: expected an object, as in {{"version": 1, "tasks": [...]}}.')
    version = str(data.get("version") or VERSION)
    if version not in (f"{VERSION}", f"{VERSION}.0"):
        raise UsageError(
            f"{name} has version {one_line(version, 20)}, and this improve reads {VERSION}. "
            "Upgrade it."
        )
    return data


def _line_of_duplicate(text: str, key: str) -> int:
    """Find the line on which an object has `key` for the second time."""
    has_key = [False]  # for each object that is open
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            has_key.append(False)
        elif token[0] == "}":
            has_key.pop()
        elif token["colon"] and json.loads(token["string"]) == key:
            if has_key[-1]:
                return _line_at(text, token.start())
            has_key[-1] = True
    return 1


def _place(text: str, name: str, task_id: object) -> str:
    """Return the file's name, with the line of the last task that has this id, if one does."""
    found = list(re.finditer(rf'"id"\s*:\s*"?{re.escape(str(task_id))}["\s,}}]', text))
    return f"{name}:{_line_at(text, found[-1].start())}" if found else name


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def likely_typos(path: Path) -> Iterator[str]:
    """Warn of each unknown field that resembles a known one, since it silently does nothing."""
    known = list(PlannedTask.model_fields)
    for task in _data(_text_of(path), path.name)["tasks"]:
        for key in sorted(task.keys() - known):
            if meant := _field_meant(key, known):
                yield (
                    f"Task {task['id']} has '{one_line(key, 40)}', which is ignored. "
                    f"Did you mean '{meant}'?"
                )


def _field_meant(key: str, known: list[str]) -> str | None:
    if key in _OTHER_NAMES:
        return _OTHER_NAMES[key]
    nearest = get_close_matches(key.lower(), known, n=1, cutoff=0.8)
    return nearest[0] if nearest else None


def set_branch(path: Path, branch: str) -> None:
    _edit(path, lambda data: data.update(branch=branch))


def set_statuses(path: Path, changes: dict[str, tuple[Status, str]]) -> None:
    """Give each of these tasks a new status, and our note on it."""

    def change(data: dict[str, Any]) -> None:
        for task, parsed in zip(data["tasks"], Plan.model_validate(data).tasks, strict=True):
            if parsed.id in changes:
                status, note = changes[parsed.id]
                lines = notes.replaced(parsed, note)
                task["status"] = status
                task["notes"] = lines if isinstance(task.get("notes"), list) else "\n".join(lines)

    if changes:
        _edit(path, change)


def _edit(path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    """Change the file as it is now, and keep its indentation, line endings and UTF-8 BOM."""
    path = path.resolve()
    text = _text_of(path)
    raw = path.read_bytes()
    parse(text, path.name)  # a person may have broken it meanwhile
    data = _data(text, path.name)
    change(data)
    indent = re.search(r"(?m)^[ \t]+", text)
    written = render(data, indent[0] if indent else "  ")
    if b"\r" in raw:
        written = written.replace("\n", "\r\n")
    if encoding_of(raw) == "utf-8-sig":
        written = "\ufeff" + written
    write_whole(path, written, keep_mode=True)


def render(data: dict[str, Any], indent: str = "  ") -> str:
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    return decode(text.encode(errors="backslashreplace")) + "\n"  # a lone surrogate is escaped
