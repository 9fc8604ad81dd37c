"""Reading the judge's answer. Whatever is in doubt is unusable, and so never a pass."""

import json
import re
from typing import Any, get_args

from improve import secrets
from improve.record.events import Criterion, Grade, Judgment
from improve.text import one_line
from improve.workers.replies import DuplicateKey, objects_with

_TEXT = {"type": "string"}
_CRITERION = {"criterion": _TEXT, "met": {"type": "boolean"}, "evidence": _TEXT}
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "verdict": {"enum": list(get_args(Grade))},
        "reason": _TEXT,
        "criteria": {
            "type": "array",
            "items": {"type": "object", "properties": _CRITERION, "required": ["met"]},
        },
    },
    "required": ["verdict", "reason"],
}
_MOST_CRITERIA = 100


class Unusable(Exception):
    pass


def read(reply: str, criteria: int, shown: str = "") -> Judgment:
    """`shown` is the question. An object that the reply only quotes from there is the worker's, not an answer."""
    try:
        found = list(objects_with("verdict", reply))
    except DuplicateKey as key:
        raise Unusable(f"it gives '{one_line(str(key), 40)}' twice") from None
    except ValueError as why:
        raise Unusable(str(why)) from None
    if not re.fullmatch(r"\s*(```\w*\s*)?\{.*\}\s*(```\s*)?", reply, re.DOTALL) or len(found) > 1:
        found = [
            answer
            for answer in found
            if _letters(json.dumps(answer, ensure_ascii=False)) not in _letters(shown)
        ]
    if not (judgments := [_judgment(answer, criteria) for answer in found]):
        raise Unusable(
            f"it holds no JSON object with a verdict ({one_line(reply, 120) or 'it is empty'})"
        )
    if len({judgment.verdict for judgment in judgments}) > 1:
        raise Unusable("it gives two different verdicts")
    return judgments[-1]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _judgment(answer: dict[str, Any], expected: int) -> Judgment:
    verdict: Any = str(answer["verdict"]).strip().lower()
    if verdict not in get_args(Grade):
        raise Unusable(f"its verdict, '{one_line(verdict, 40)}', is not pass, partial or fail")
    listed = [] if answer.get("criteria") is None else answer["criteria"]
    if not isinstance(listed, list):
        raise Unusable("its criteria are not a list")
    criteria = [_criterion(item) for item in listed]
    all_met = all(criterion.met for criterion in criteria)
    if verdict == "pass" and not all_met:
        raise Unusable("it says pass, and also that a criterion is not met")
    if verdict != "pass" and all_met and len(criteria) >= max(1, expected):
        raise Unusable(f"it says {verdict}, and also that every criterion is met")
    return Judgment(
        verdict,
        _text(answer.get("reason"), 1000) or "no reason is given",
        criteria[:_MOST_CRITERIA],
    )


def _criterion(item: Any) -> Criterion:
    met = str(item.get("met")).lower() if isinstance(item, dict) else None
    if met not in ("true", "false"):
        raise Unusable("one of its criteria does not say, with true or false, whether it is met")
    return Criterion(
        _text(item.get("criterion"), 500), met == "true", _text(item.get("evidence"), 500)
    )


def _text(value: Any, limit: int) -> str:
    return one_line(secrets.redact("" if value is None else str(value)), limit)


def feedback(judgment: Judgment) -> str:
    """For the next attempt."""
    unmet = [
        f"Not met: {item.criterion}. {item.evidence}" for item in judgment.criteria if not item.met
    ]
    return "\n".join([f"The judge says {judgment.verdict}: {judgment.reason}", *unmet])
