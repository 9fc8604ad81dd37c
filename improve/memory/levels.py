"""Instincts (L0) form patterns (L1), and those a strategy (L2). A group lasts while its members are applied."""

from __future__ import annotations

from improve.memory.lessons import Lesson
from improve.memory.sighting import OWN_LESSONS

# In the order of a working day, which is the order of a strategy.
TOPICS = {
    "tooling": "Tools and packages",
    "style": "Code style",
    "testing": "Testing",
    "docs": "Documentation",
    "git": "Commits and branches",
    "communication": "Replies",
}
STRATEGY = "workflow"
MOST_CHARACTERS = 2000
_HEADING = f"{OWN_LESSONS} Follow them, unless your instructions say otherwise:"


class Group:
    def __init__(
        self, name: str, title: str, level: int, members: list[Lesson], parts: list[Group]
    ) -> None:
        self.name, self.title, self.level, self.members, self.parts = (
            name,
            title,
            level,
            members,
            parts,
        )

    @property
    def text(self) -> str:
        if self.parts:
            return "\n".join(
                [f"{self.title}:", *(f"  {n}. {part.text}" for n, part in enumerate(self.parts, 1))]
            )
        return f"{self.title}: {' '.join(sentence(lesson.text) for lesson in self.members)}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。", "！")) else f"{text}."


def groups(applied: list[Lesson]) -> list[Group]:
    """The patterns and then, if there are several, their strategy."""
    by_topic = {topic: [lesson for lesson in applied if lesson.topic == topic] for topic in TOPICS}
    patterns = [
        Group(topic, TOPICS[topic], 1, members, [])
        for topic, members in by_topic.items()
        if members[1:]
    ]
    members = [lesson for pattern in patterns for lesson in pattern.members]
    return patterns + (
        [Group(STRATEGY, "How to work here", 2, members, patterns)] if patterns[1:] else []
    )


def for_prompt(applied: list[Lesson]) -> tuple[str, list[str]]:
    """The text, and the keys of the lessons in it. Where room runs out the last ones go, each whole."""
    chosen = applied[: MOST_CHARACTERS // 10]
    while chosen and len(text := _listed(chosen)) > MOST_CHARACTERS:
        chosen.pop()
    return (text, [lesson.key for lesson in chosen]) if chosen else ("", [])


def _listed(lessons: list[Lesson]) -> str:
    highest = groups(lessons)[-1:]
    grouped = {lesson.key for group in highest for lesson in group.members}
    items = [
        *(group.text for group in highest),
        *(sentence(it.text) for it in lessons if it.key not in grouped),
    ]
    return "\n".join([_HEADING, *(f"- {item}" for item in items)])
