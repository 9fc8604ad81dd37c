"""Instruction files that a task names. The project's own come before the bundled ones."""

import re
from collections.abc import Sequence
from pathlib import Path

from improve.errors import UsageError, suggest
from improve.git.repository import Repository
from improve.recipe.document import read_bounded

_BUNDLED = Path(__file__).with_name("skills")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


def available(repository: Repository) -> dict[str, Path]:
    found = {path.stem: path for path in sorted(_BUNDLED.glob("*.md"))}
    for folder in (repository.root / ".claude/skills", repository.folder / ".claude/skills"):
        found |= {path.stem: path for path in sorted(folder.glob("*.md"))}
        found |= {path.parent.name: path for path in sorted(folder.glob("*/SKILL.md"))}
    return found


def texts(names: Sequence[str], repository: Repository) -> dict[str, str]:
    """Read the skills with these names, without their front matter."""
    files = available(repository) if names else {}
    for name in names:
        if name not in files:
            raise UsageError(
                f"There is no skill '{name}', bundled or in .claude/skills/. {suggest(name, files)}"
            )
    return {name: _instructions(files[name]) for name in names}


def _instructions(path: Path) -> str:
    return _FRONT_MATTER.sub("", read_bounded(path, "skill")).strip()
