"""Groups applied lessons, and words them for a prompt.

Lessons (L0) of one topic form a pattern (L1), and several patterns a strategy (L2). A group lasts
while its members are applied.
"""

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
    """A pattern of lessons, or the strategy, whose `parts` are the patterns."""

    def __init__(
        self, name: str, title: str, level: int, members: list[Lesson], parts: list[Group]
    ) -> None:
        self.name = name
        self.title = title
        self.level = level
        self.members = members
        self.parts = parts

    @property
    def text(self) -> str:
        if self.parts:
            steps = [f"  {number}. {part.text}" for number, part in enumerate(self.parts, 1)]
            return "\n".join([f"{self.title}:", *steps])
        rules = " ".join(sentence(lesson.text) for lesson in self.members)
        return f"{self.title}: {rules}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。", "！")) else f"{text}."


def groups(applied: list[Lesson]) -> list[Group]:
    """The patterns and then, if there are several, their strategy."""
    patterns = []
    for topic, title in TOPICS.items():
        members = [lesson for lesson in applied if lesson.topic == topic]
        if len(members) > 1:
            patterns.append(Group(topic, title, 1, members, []))
    if len(patterns) < 2:
        return patterns
    members = [lesson for pattern in patterns for lesson in pattern.members]
    return [*patterns, Group(STRATEGY, "How to work here", 2, members, patterns)]


def for_prompt(applied: list[Lesson]) -> tuple[str, list[str]]:
    """The text for a prompt, and the keys of the lessons in it.

    Where room runs out, the last lessons are left out, each whole.
    """
    chosen = applied[: MOST_CHARACTERS // 10]
    while chosen:
        text = _listed(chosen)
        if len(text) <= MOST_CHARACTERS:
            return text, [lesson.key for lesson in chosen]
        chosen.pop()
    return "", []


def _listed(lessons: list[Lesson]) -> str:
    items = []
    grouped = set()
    if found := groups(lessons):
        highest = found[-1]
        items.append(highest.text)
        grouped = {lesson.key for lesson in highest.members}
    items += [sentence(lesson.text) for lesson in lessons if lesson.key not in grouped]
    return "\n".join([_HEADING, *(f"- {item}" for item in items)])
