"""The store as a person sees it, and their word on a lesson."""

import hashlib
import time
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
from improve.text import one_line

EXPORTS = "exports"  # in the store's state: the file that each group was written to
_SCORES = ("frequency", "effectiveness", "feedback")


def id_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:7]


def day(moment: float) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%d")


@dataclass(frozen=True)
class Memory:
    lessons: list[Lesson]
    groups: list[Group]
    exports: dict[str, str]

    @classmethod
    def of(cls, store: Store) -> "Memory":
        found = lessons.read(store, time.time())
        return cls(
            found,
            levels.groups([it for it in found if it.status == "applied"]),
            store.state(EXPORTS),
        )

    @property
    def applied(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.status == "applied"]

    def find(self, name: str) -> Lesson | Group:
        named: list[Lesson | Group] = [group for group in self.groups if group.name == name]
        named = named or [
            it for it in self.lessons if len(name) > 2 and id_of(it.key).startswith(name.lower())
        ]
        if len(named) != 1:
            problem = "Several ids start with" if named else "There is no lesson or group"
            raise ImproveError(
                f"{problem} '{one_line(name, 60)}'. `improve memory list --all` gives the ids."
            )
        return named[0]

    def members(self, names: Sequence[str]) -> list[Lesson]:
        found = map(self.find, names)
        return list(
            dict.fromkeys(
                it for one in found for it in (one.members if isinstance(one, Group) else [one])
            )
        )

    def described(self, item: Lesson | Group) -> dict[str, Any]:
        """A group's scores are the means of its members'."""
        members = item.members if isinstance(item, Group) else [item]
        columns = zip(*((it.confidence, *it.scores) for it in members), strict=True)
        scores = dict(
            zip(("confidence", *_SCORES), (round(sum(c) / len(c), 3) for c in columns), strict=True)
        )
        evidence = sorted(sighting for member in members for sighting in member.evidence)
        common = scores | {
            "evidence": [
                {"date": day(t), "source": where, "quote": said} for t, where, said in evidence
            ]
        }
        if isinstance(item, Group):
            head = {
                "id": item.name,
                "text": item.text,
                "level": 3 if item.name in self.exports else item.level,
            }
            parts = {
                "members": [id_of(it.key) for it in members],
                "skill": self.exports.get(item.name),
            }
            return head | {"status": "applied", "kind": "group"} | common | parts
        head = {
            "id": id_of(item.key),
            "text": item.text,
            "level": 0,
            "status": item.status,
            "kind": item.kind,
        }
        group = next((group.name for group in self.groups if item in group.members), None)
        links = {"group": group, "superseded_by": item.superseded_by and id_of(item.superseded_by)}
        return head | common | links | {"approved": item.feedback == APPROVED}


def add(store: Store, text: str) -> str:
    """Returns the lesson's id. It is approved, and keeps the person's own words."""
    if not 0 < len(text := one_line(text, 1000)) <= LONGEST_RULE:
        raise UsageError(
            f"A lesson is one rule of up to {LONGEST_RULE} characters. Put a longer one in CLAUDE.md."
        )
    if holds_a_secret(text):
        raise UsageError(
            "This looks as if it held a secret, so it is not stored. Word the rule without it."
        )
    stated, now = corrections.stated_in(text), time.time()
    key = stated[0].key if len(stated) == 1 else f"added {text.casefold()}"
    opposes = tuple(other for it in stated for other in it.opposes)
    sighting = {
        "id": f"added {now}",
        "conversation": "improve memory add",
        "topic": corrections.topic_of(text),
    }
    store.add(
        [
            Sighting(
                kind=PREFERENCE,
                key=key,
                text=text,
                time=now,
                quote=text,
                opposes=opposes,
                **sighting,
            )
        ]
    )
    store.rows("UPDATE lessons SET text = ? WHERE key = ?", text, key)
    give_feedback(store, key, APPROVED)
    return id_of(key)


def give_feedback(store: Store, key: str, feedback: str) -> None:
    store.rows(
        "UPDATE lessons SET feedback = ?, since = ? WHERE key = ?", feedback, time.time(), key
    )


def forget(store: Store, key: str) -> None:
    """The rows that it came from stay marked as read, so that only new evidence can bring it back."""
    store.rows("PRAGMA secure_delete = ON")
    store.rows("DELETE FROM lessons WHERE key = ?", key)
    for table in ("evidence", "uses"):
        store.rows(f"DELETE FROM {table} WHERE lesson = ?", key)
    known = "(SELECT key FROM lessons)"
    store.rows(f"DELETE FROM opposites WHERE lesson NOT IN {known} AND other NOT IN {known}")
