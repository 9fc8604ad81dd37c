"""`improve memory`: describes the lessons to a person, and stores that person's corrections."""

import hashlib
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from improve.errors import ImproveError, UsageError
from improve.memory import corrections, lessons, levels
from improve.memory.lessons import APPROVED, Lesson
from improve.memory.levels import Group
from improve.memory.sighting import LONGEST_RULE, PREFERENCE, Sighting
from improve.memory.store import Store
from improve.secrets import holds_a_secret
from improve.text import count, one_line

EXPORTS = "exports"  # in the store's state: the file that each group was written to
_EXPORTED_LEVEL = 3
_SHORTEST_ID = 3
_SCORES = ("confidence", "frequency", "effectiveness", "feedback")
# By `Lesson.held_back_by`.
_REASONS = {
    "frequency": "seen in too few conversations (it takes three, or your approval)",
    "age": "faded with age",
    "effectiveness": "did not help when applied",
    "rejected": "rejected by you",
    "superseded": "reversed by a later lesson",
    "obsolete": "no longer needed",
}


def id_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:7]


def day(moment: float) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%d")


@dataclass(frozen=True)
class Memory:
    """All the lessons in a store as they stand now, and the groups that they form."""

    lessons: list[Lesson]
    groups: list[Group]
    exports: dict[str, str]

    @classmethod
    def of(cls, store: Store) -> "Memory":
        found = lessons.read(store, time.time())
        applied = [lesson for lesson in found if lesson.status == "applied"]
        return cls(found, levels.groups(applied), store.state(EXPORTS))

    @property
    def applied(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.status == "applied"]

    def find(self, name: str) -> Lesson | Group:
        """The group with this name, or the lesson whose id starts with it."""
        named: list[Lesson | Group] = [group for group in self.groups if group.name == name]
        if not named and len(name) >= _SHORTEST_ID:
            named = [it for it in self.lessons if id_of(it.key).startswith(name.lower())]
        if len(named) != 1:
            problem = "Several ids start with" if named else "There is no lesson or group"
            raise ImproveError(
                f"{problem} '{one_line(name, 60)}'. `improve memory list --all` gives the ids."
            )
        return named[0]

    def members(self, names: Sequence[str]) -> list[Lesson]:
        """The named lessons and the named groups' members, each once."""
        found = [lesson for name in names for lesson in _members(self.find(name))]
        return list(dict.fromkeys(found))

    def described(self, item: Lesson | Group) -> dict[str, Any]:
        """A lesson or a group, as `--json` prints it."""
        if isinstance(item, Group):
            return self._described_group(item)
        group = next((group.name for group in self.groups if item in group.members), None)
        return {
            "id": id_of(item.key),
            "text": item.text,
            "level": 0,
            "status": item.status,
            "kind": item.kind,
            **_mean_scores([item]),
            "evidence": _evidence([item]),
            "group": group,
            "superseded_by": id_of(item.superseded_by) if item.superseded_by else None,
            "approved": item.feedback == APPROVED,
        }

    def _described_group(self, group: Group) -> dict[str, Any]:
        return {
            "id": group.name,
            "text": group.text,
            "level": _EXPORTED_LEVEL if group.name in self.exports else group.level,
            "status": "applied",
            "kind": "group",
            **_mean_scores(group.members),
            "evidence": _evidence(group.members),
            "members": [id_of(lesson.key) for lesson in group.members],
            "skill": self.exports.get(group.name),
        }


def _members(item: Lesson | Group) -> list[Lesson]:
    return item.members if isinstance(item, Group) else [item]


def _mean_scores(members: list[Lesson]) -> dict[str, float]:
    rows = [(lesson.confidence, *lesson.scores) for lesson in members]
    means = [round(sum(column) / len(rows), 3) for column in zip(*rows, strict=True)]
    return dict(zip(_SCORES, means, strict=True))


def _evidence(members: list[Lesson]) -> list[dict[str, str]]:
    rows = sorted(row for lesson in members for row in lesson.evidence)
    return [{"date": day(when), "source": source, "quote": quote} for when, source, quote in rows]


def why_not_applied(item: Lesson | Group) -> str | None:
    return _REASONS.get(item.held_back_by) if isinstance(item, Lesson) else None


def why_none_is_applied(store: Store) -> list[str]:
    """The lines that tell a person how many lessons are held back, for each reason."""
    causes = Counter(lesson.held_back_by for lesson in lessons.read(store, time.time()))
    if not causes:
        return ["No lesson is applied: none has been found."]
    lines = ["No lesson is applied:"]
    for cause, reason in _REASONS.items():
        if causes[cause]:
            lines.append(f"  - {count(causes[cause], 'lesson')} {reason}")
    return [*lines, "See them with `improve memory`. One that you approve is applied at once."]


def add(store: Store, text: str) -> str:
    """Store a rule as an approved lesson, in the person's own words, and return its id."""
    text = one_line(text, 1000)
    if not text:
        raise UsageError("The rule is empty. Give one, as in: improve memory add 'Use pnpm'")
    if len(text) > LONGEST_RULE:
        raise UsageError(
            f"A lesson is one rule of up to {LONGEST_RULE} characters. "
            "Put a longer one in CLAUDE.md."
        )
    if holds_a_secret(text):
        raise UsageError(
            "This looks as if it held a secret, so it is not stored. Word the rule without it."
        )
    stated = corrections.stated_in(text)
    key = stated[0].key if len(stated) == 1 else f"added {text.casefold()}"
    now = time.time()
    sighting = Sighting(
        id=f"added {now}",
        kind=PREFERENCE,
        key=key,
        text=text,
        conversation="improve memory add",
        time=now,
        topic=corrections.topic_of(text),
        quote=text,
        opposes=tuple(other for rule in stated for other in rule.opposes),
    )
    store.add([sighting])
    store.rows("UPDATE lessons SET text = ? WHERE key = ?", text, key)
    give_feedback(store, key, APPROVED)
    return id_of(key)


def is_undecided(store: Store, key: str) -> bool:
    """Whether the lesson is stored, and has been neither approved nor rejected."""
    return bool(store.rows("SELECT 1 FROM lessons WHERE key = ? AND feedback = ''", key))


def give_feedback(store: Store, key: str, feedback: str) -> None:
    now = time.time()
    store.rows("UPDATE lessons SET feedback = ?, since = ? WHERE key = ?", feedback, now, key)


def forget(store: Store, key: str) -> None:
    """Delete a lesson and its evidence.

    The rows that it came from stay marked as read, so that only new evidence can bring it back.
    """
    store.rows("PRAGMA secure_delete = ON")
    store.rows("DELETE FROM lessons WHERE key = ?", key)
    for table in ("evidence", "uses"):
        store.rows(f"DELETE FROM {table} WHERE lesson = ?", key)
    known = "(SELECT key FROM lessons)"
    store.rows(f"DELETE FROM opposites WHERE lesson NOT IN {known} AND other NOT IN {known}")
