"""The instructions that Claude Code would follow for its user, and does not load for us.

With its settings off, it still loads the CLAUDE.md, the imports and the general rules of each
folder that it is given. The rest is gathered here.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from improve import secrets
from improve.project.instructions import LONGEST_TEXT
from improve.project.paths import glob_matcher
from improve.text import clip, decode
from improve.workers.agents.claude_settings import KeptSettings, config_folder
from improve.workers.agents.program import AgentCall
from improve.workers.agents.user_settings import folders_down_to

_MOST_HOPS = 5  # from one import to the next
_MOST_NAMED = 100  # files in other folders
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")
_FOR_SOME_PATHS = re.compile(r"\A---\s*\n(?:(?!---).*\n)*?paths:")


def further_instructions(call: AgentCall, kept: KeptSettings, tracked: list[str]) -> list[str]:
    """Give the texts. `tracked` are the files that git tracks, from the workspace's root."""
    config = config_folder(call.site.env)
    reader = _Reader(kept)
    for path in [config / "CLAUDE.md", *_rules_in(config)]:
        reader.read(path, inside=None)

    folders = folders_down_to(call)
    checkout = call.site.checkout
    for folder in folders:
        place = call.root / folder
        for path in (place / "CLAUDE.md", place / ".claude/CLAUDE.md"):
            reader.read(path, call.root, is_loaded=True)
        for path in _rules_in(place / ".claude"):
            is_general = not _FOR_SOME_PATHS.match(reader.text_of(path, call.root))
            reader.read(path, call.root, is_loaded=is_general)
        reader.read(place / "AGENTS.md", call.root)
        if checkout:
            reader.read(checkout / folder / "CLAUDE.local.md", checkout)

    nested = [Path(path) for path in tracked if Path(path).name == "CLAUDE.md"]
    elsewhere = [path for path in nested if _folder_of(path) not in folders]
    if not elsewhere:
        return reader.texts
    names = "\n".join(str(call.root / path) for path in elsewhere[:_MOST_NAMED])
    return [*reader.texts, f"Before you work in the folder of one of these, read it:\n{names}"]


def _rules_in(folder: Path) -> list[Path]:
    return sorted((folder / "rules").rglob("*.md"))


def _folder_of(instructions: Path) -> Path:
    folder = instructions.parent
    return folder.parent if folder.name == ".claude" else folder


class _Reader:
    """Collects texts with those that they import, each once."""

    def __init__(self, kept: KeptSettings) -> None:
        self.texts: list[str] = []
        self._denied = kept.denied
        self._is_excluded = glob_matcher(kept.excluded_instructions)
        self._seen: set[str] = set()

    def read(self, path: Path, inside: Path | None, is_loaded: bool = False, hops: int = 0) -> None:
        """Add a file and its imports, less what the program has loaded itself."""
        text = self.text_of(path, inside)
        if not text.strip() or text in self._seen:
            return
        self._seen.add(text)
        if not is_loaded:
            self.texts.append(f"Instructions from {path.name}:\n\n{text}")
        if hops == _MOST_HOPS:
            return
        for imported in _imports(text, path.parent):
            # The program follows no import out of the folder in which it starts.
            is_followed = Path(os.path.realpath(imported)).is_relative_to(self._denied.folder)
            self.read(imported, inside, is_loaded and is_followed, hops + 1)

    def text_of(self, path: Path, inside: Path | None) -> str:
        """Empty for a file that is denied, or to which a link or an import leaves the project."""
        real = Path(os.path.realpath(path))
        if not os.path.isfile(real) or (inside and not real.is_relative_to(inside)):
            return ""
        names = [path, real]
        checkout = self._denied.checkout
        if checkout and real.is_relative_to(checkout):
            names.append(self._denied.root / real.relative_to(checkout))
        if self._denied.unreadable_among(names) or self._is_excluded(str(path)):
            return ""
        try:
            with real.open("rb") as file:
                data = file.read(8 * LONGEST_TEXT)
        except OSError:
            return ""
        return clip(secrets.redact(decode(data)), LONGEST_TEXT)


def _imports(text: str, folder: Path) -> Iterator[Path]:
    for name in _IMPORT.findall(_CODE.sub("", text.replace("\0", ""))):
        yield folder / os.path.expanduser(name.replace("\\ ", " "))
