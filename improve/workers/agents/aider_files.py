"""aider has no tools: its model sees the files that it is given, and those that it then asks for by name."""

import re
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from improve.text import clip
from improve.workers.agents.program import ENV_FILES, Call

HIDDEN = (
    *ENV_FILES,
    "CLAUDE.md",
    "AGENTS.md",
)  # every prompt names the last two, whose text is given anyway
_MOST_FILES = 12
_MOST_BYTES = 200_000  # about 50,000 tokens, in every request
_LISTING = 8_000


def tracked(call: Call) -> list[str]:
    """From the workspace's root."""
    site = replace(call.site, folder=call.root, scratch=call.site.scratch / "listing")
    site.run(["git", "ls-files", "-z"], 60, split=True)
    paths = site.stdout.read_text("utf-8", "surrogateescape").split("\0")
    return [
        path
        for path in paths
        if path and not any(fnmatch(Path(path).name, name) for name in HIDDEN)
    ]


def named(call: Call, paths: list[str]) -> list[str]:
    """The text files that the prompt names, in its order, as many as fit."""
    prefix, known = call.site.folder.relative_to(call.root), set(paths)
    words = (word.rstrip(".") for word in re.findall(r"[\w./+-]+", call.prompt))
    spelled = (str(folder / word) for word in words for folder in (prefix, Path()))
    spaced = (
        path for path in paths if " " in path and path.removeprefix(f"{prefix}/") in call.prompt
    )
    chosen: list[str] = []
    room = _MOST_BYTES
    for path in filter(known.__contains__, dict.fromkeys([*spelled, *spaced])):
        file = call.root / path
        if len(chosen) == _MOST_FILES or file.is_symlink() or not file.is_file():
            continue
        if (size := file.stat().st_size) <= room and b"\0" not in file.read_bytes():
            chosen.append(path)
            room -= size
    return chosen


def listing(call: Call, paths: list[str]) -> str:
    """In place of aider's own map, which leaves a cache in the workspace. What is in scope comes first."""
    ordered = sorted(paths, key=lambda path: bool(call.job and not call.job.scope.allows(path)))
    return f"Name any other file that you need to see. There are these:\n{clip(', '.join(ordered), _LISTING)}"
