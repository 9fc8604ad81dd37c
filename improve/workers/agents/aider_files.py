"""Chooses the files that aider is given.

It has no tools: its model sees these, and those that it then asks for by name.
"""

import re
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from improve.project import instructions
from improve.text import clip, paragraphs
from improve.workers.agents.program import ENV_FILES, AgentCall, tracked_files
from improve.workers.base import SHOW_COMMAND, Job

# Every prompt names the project's instructions, whose text is given anyway.
HIDDEN = (*ENV_FILES, *instructions.NAMES)
_MOST_FILES = 12
_MOST_BYTES = 200_000  # about 50,000 tokens, in every request
_LISTING = 8_000  # characters
_MOST_PATCHES = 3
_PATCH = 8_000  # characters
_PATCH_SECONDS = 60


def tracked(call: AgentCall) -> list[str]:
    """The tracked files that are not hidden, from the workspace's root."""
    paths = tracked_files(replace(call.site, folder=call.root))
    return [path for path in paths if not _is_hidden(path)]


def _is_hidden(path: str) -> bool:
    return any(fnmatch(Path(path).name, pattern) for pattern in HIDDEN)


def named(call: AgentCall, paths: list[str]) -> list[str]:
    """The text files that the prompt names, in its order, as many as fit."""
    chosen: list[str] = []
    room = _MOST_BYTES
    for path in _mentioned(call, paths):
        if len(chosen) == _MOST_FILES:
            break
        file = call.root / path
        if file.is_symlink() or not file.is_file():
            continue
        size = file.stat().st_size
        if size <= room and b"\0" not in file.read_bytes():
            chosen.append(path)
            room -= size
    return chosen


def _mentioned(call: AgentCall, paths: list[str]) -> list[str]:
    """The paths that stand in the prompt, from the run's folder or from the root, each once."""
    prefix = call.site.folder.relative_to(call.root)
    candidates = []
    for word in re.findall(r"[\w./+-]+", call.prompt):
        name = word.rstrip(".")
        candidates += [str(prefix / name), str(Path(name))]
    for path in paths:
        if " " in path and path.removeprefix(f"{prefix}/") in call.prompt:
            candidates.append(path)
    known = set(paths)
    return [path for path in dict.fromkeys(candidates) if path in known]


def listing(call: AgentCall, paths: list[str]) -> str:
    """List the files for the model, with those in scope first.

    This stands in for aider's own map, which leaves a cache in the workspace.
    """
    ordered = sorted(paths, key=lambda path: not call.may_edit(path))
    names = clip(", ".join(ordered), _LISTING)
    return f"Name any other file that you need to see. There are these:\n{names}"


def reverted_patches(job: Job) -> str:
    """Give the latest of its own patches that were reverted, since it cannot ask for one."""
    reverted = [attempt for attempt in job.earlier if attempt.is_lost and attempt.commit]
    parts = []
    for attempt in reverted[-_MOST_PATCHES:]:
        ended, patch = job.run_command(SHOW_COMMAND, [str(attempt.iteration)], _PATCH_SECONDS)
        if not ended.code and not ended.abnormal:
            title = f"The patch of attempt {attempt.iteration}, which is not in the files:"
            parts.append(f"{title}\n{clip(patch, _PATCH)}")
    return paragraphs(parts)
