"""A group of lessons as a Claude Code skill (L3)."""

import os
from pathlib import Path

import yaml

from improve.errors import ImproveError, UsageError
from improve.files import write_whole
from improve.memory.curate import EXPORTS, Memory
from improve.memory.levels import Group, sentence
from improve.memory.store import Store


def export(store: Store, root: Path, name: str | None, force: bool) -> Path:
    """By default the strategy, or else the only pattern."""
    memory = Memory.of(store)
    if not memory.groups:
        raise ImproveError(
            "There is no group yet. One forms when two applied lessons have the same topic."
        )
    if not isinstance(group := memory.find(name) if name else memory.groups[-1], Group):
        raise UsageError(
            f"That is a single lesson. Name a group: {', '.join(it.name for it in memory.groups)}."
        )
    path = root / ".claude/skills" / f"project-{group.name}" / "SKILL.md"
    text = _skill(group, path.parent.name)
    if os.path.lexists(path) and not force and path.read_text("utf-8", "replace") != text:
        raise ImproveError(f"{path} exists, and may hold your edits. Pass --force to replace it.")
    write_whole(path, text)
    store.set_state(EXPORTS, group.name, path.relative_to(root).as_posix())
    return path


def _skill(group: Group, name: str) -> str:
    patterns = group.parts or [group]
    subjects = "; ".join(pattern.title.lower() for pattern in patterns)
    front = {
        "name": name,
        "description": f"This project's conventions. Use when the work involves: {subjects}.",
    }
    sections = [
        "\n".join(
            [f"## {pattern.title}\n", *(f"- {sentence(lesson.text)}" for lesson in pattern.members)]
        )
        for pattern in patterns
    ]
    return (
        f"---\n{yaml.safe_dump(front, sort_keys=False, width=1000)}---\n\n"
        + "\n\n".join(sections)
        + "\n"
    )
