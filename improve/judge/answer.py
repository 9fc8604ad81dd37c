"""Reading the judge's answer. Whatever is in doubt is unusable, and so never a pass."""

import json
import re
from typing import Any, get_args

from improve import secrets
from improve.record.events import Criterion, Grade, Judgment
from improve.text import one_line
from improve.workers.replies import DuplicateKey, objects_with

_TEXT = {"type": "string"}
_CRITERION = {
    "type": "object",
    "properties": {"criterion": _TEXT, "met": {"type": "boolean"}, "evidence": _TEXT},
    "required": ["met"],
}
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "verdict": {"enum": list(get_args(Grade))},
        "reason": _TEXT,
        "criteria": {"type": "array", "items": _CRITERION},
    },
    "required": ["verdict", "reason"],
}
_ONLY_JSON = re.compile(r"\s*(```\w*\s*)?\{.*\}\s*(```\s*)?", re.DOTALL)
_MOST_CRITERIA = 100


class Unusable(Exception):
    """The judge replied, but the reply holds no clear judgment."""


def read(reply: str, criteria: int, shown: str = "") -> Judgment:
    """Find the judgment in a reply. `shown` is the question, which had so many `criteria`."""
    try:
        found = list(objects_with("verdict", reply))
    except DuplicateKey as key:
        raise Unusable(f"it gives '{one_line(str(key), 40)}' twice") from None
    except ValueError as why:
        raise Unusable(str(why)) from None

    # An object that the reply only quotes from the question is the worker's, and no answer.
    if len(found) > 1 or not _ONLY_JSON.fullmatch(reply):
        found = [answer for answer in found if not _is_quoted(answer, shown)]
    if not found:
        said = one_line(reply, 120) or "it is empty"
        raise Unusable(f"it holds no JSON object with a verdict ({said})")

    judgments = [_judgment(answer, criteria) for answer in found]
    if len({judgment.verdict for judgment in judgments}) > 1:
        raise Unusable("it gives two different verdicts")
    return judgments[-1]


def in_a_line(judgment: Judgment) -> str:
    return f"the judge says {judgment.verdict}: {judgment.reason}"


def feedback(judgment: Judgment) -> str:
    """Write what the next attempt is told."""
    lines = [f"The judge says {judgment.verdict}: {judgment.reason}"]
    for item in judgment.criteria:
        if not item.met:
            lines.append(f"Not met: {item.criterion}. {item.evidence}")
    return "\n".join(lines)


def _is_quoted(answer: dict[str, Any], question: str) -> bool:
    return _letters(json.dumps(answer, ensure_ascii=False)) in _letters(question)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _judgment(answer: dict[str, Any], expected: int) -> Judgment:
    verdict: Any = str(answer["verdict"]).strip().lower()
    if verdict not in get_args(Grade):
        raise Unusable(f"its verdict, '{one_line(verdict, 40)}', is not pass, partial or fail")
    listed = answer.get("criteria")
    if listed is not None and not isinstance(listed, list):
        raise Unusable("its criteria are not a list")

    criteria = [_criterion(item) for item in listed or []]
    all_met = all(criterion.met for criterion in criteria)
    if verdict == "pass" and not all_met:
        raise Unusable("it says pass, and also that a criterion is not met")
    if verdict != "pass" and all_met and len(criteria) >= max(1, expected):
        raise Unusable(f"it says {verdict}, and also that every criterion is met")
    reason = _text(answer.get("reason"), 1000) or "no reason is given"
    return Judgment(verdict, reason, criteria[:_MOST_CRITERIA])


def _criterion(item: Any) -> Criterion:
    met = str(item.get("met")).lower() if isinstance(item, dict) else None
    if met not in ("true", "false"):
        raise Unusable("one of its criteria does not say, with true or false, whether it is met")
    criterion = _text(item.get("criterion"), 500)
    return Criterion(criterion, met == "true", _text(item.get("evidence"), 500))


def _text(value: Any, limit: int) -> str:
    return "" if value is None else one_line(secrets.redact(str(value)), limit)
