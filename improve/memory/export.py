"""Writes a group of lessons as a Claude Code skill (L3)."""

import os
from pathlib import Path

import yaml

from improve.errors import ImproveError, UsageError
from improve.files import write_whole
from improve.memory.curate import EXPORTS, Memory
from improve.memory.levels import Group, sentence
from improve.memory.store import Store
from improve.text import decode


def export(store: Store, root: Path, name: str | None, force: bool) -> Path:
    """Write the named group as a skill: by default the strategy, or else the only pattern."""
    memory = Memory.of(store)
    if not memory.groups:
        raise ImproveError(
            "There is no group yet. One forms when two applied lessons have the same topic."
        )
    group = memory.find(name) if name else memory.groups[-1]
    if not isinstance(group, Group):
        names = ", ".join(it.name for it in memory.groups)
        raise UsageError(f"That is a single lesson. Name a group: {names}.")
    path = root / ".claude/skills" / f"project-{group.name}" / "SKILL.md"
    text = _skill(group, path.parent.name)
    if os.path.lexists(path) and not force and not _holds(path, text):
        raise ImproveError(f"{path} exists, and may hold your edits. Pass --force to replace it.")
    write_whole(path, text)
    store.set_state(EXPORTS, group.name, path.relative_to(root).as_posix())
    return path


def _holds(path: Path, text: str) -> bool:
    """Whether the file has this text. Line endings are no edit, since git may convert them."""
    return decode(path.read_bytes()).replace("\r\n", "\n") == text


def _skill(group: Group, name: str) -> str:
    patterns = group.parts or [group]
    subjects = "; ".join(pattern.title.lower() for pattern in patterns)
    front = {
        "name": name,
        "description": f"This project's conventions. Use when the work involves: {subjects}.",
    }
    front_matter = yaml.safe_dump(front, sort_keys=False, width=1000)
    sections = "\n".join(_section(pattern) for pattern in patterns)
    return f"---\n{front_matter}---\n\n{sections}"


def _section(pattern: Group) -> str:
    bullets = "".join(f"- {sentence(lesson.text)}\n" for lesson in pattern.members)
    return f"## {pattern.title}\n\n{bullets}"
