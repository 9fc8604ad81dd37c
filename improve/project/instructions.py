"""The project's own instruction files, for a model that would not otherwise see them."""

from pathlib import Path

from improve import secrets
from improve.text import clip, decode

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
LONGEST_TEXT = 40_000  # characters of one file


def project_instructions(root: Path, prefix: str) -> list[str]:
    """Read the files from the root down to the run's folder, and give each text once."""
    folder = Path(prefix)
    texts = []
    for place in [*reversed(folder.parents), folder]:
        for name in NAMES:
            path = root / place / name
            if path.is_file() and _is_markdown_of_the_project(path.resolve(), root):
                texts.append(clip(secrets.redact(decode(path.read_bytes())), LONGEST_TEXT))
    return [f"Project instructions:\n\n{text}" for text in dict.fromkeys(texts)]


def _is_markdown_of_the_project(real: Path, root: Path) -> bool:
    # A link could lead to any file of the user's.
    return real.is_relative_to(root) and real.suffix in (".md", ".mdc")
