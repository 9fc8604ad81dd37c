"""The project's own instruction files, for a model that would not otherwise see them."""

from pathlib import Path

from improve import secrets
from improve.text import clip

_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_LIMIT = 40_000


def project_instructions(root: Path, prefix: str) -> list[str]:
    """From the root down to the run's folder, each text once. A link counts if it leads to Markdown in the project."""
    texts = []
    for path in (
        root / folder / name for folder in reversed(Path(prefix, "_").parents) for name in _NAMES
    ):
        if (
            path.is_file()
            and (real := path.resolve()).is_relative_to(root)
            and real.suffix in (".md", ".mdc")
        ):
            texts.append(clip(secrets.redact(path.read_text("utf-8", "replace")), _LIMIT))
    return [f"Project instructions:\n\n{text}" for text in dict.fromkeys(texts)]
