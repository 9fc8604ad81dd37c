"""Reads the hooks of pre-commit: their versions, their arguments and the files that they get."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from improve.project.folder import ProjectFolder
from improve.project.programs import positional
from improve.project.settings import list_in, table_in, texts_in

FILE = ".pre-commit-config.yaml"
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+(?:(?:a|b|rc)\d+)?)")
_MANUAL_STAGE = re.compile(r"(?:pre[-_]commit|prek) run .*--hook-stage[ =]manual\b")

# The suffixes of the file types that hooks for formatters commonly name.
_SUFFIXES = {
    "python": "py",
    "jupyter": "ipynb",
    "javascript": "[cm]?js",
    "ts": "[cm]?ts",
    "markdown": "md|markdown",
    "yaml": "ya?ml",
    "html": "html?",
    "rust": "rs",
    "shell": "sh|bash",
}
_ANY_TYPE = ("file", "text", "non-executable")


@dataclass(frozen=True)
class PreCommitHook:
    """One entry under `hooks`."""

    id: str
    text: str  # its entry or else its id, and its arguments, as shell text
    repository: str  # its address, or "local"
    version: str | None  # of its repository
    packages: list[str]  # installed beside the tool
    wanted: list[str]  # patterns that a path must all match
    unwanted: list[str]
    gets_files: bool
    prefix: str  # of the project's folder, as these patterns see it
    wanted_types: list[str]  # like `wanted`, for the hook's `types` and `types_or`
    unwanted_types: list[str]

    @property
    def is_local(self) -> bool:
        return self.repository == "local"

    def version_of(self, package: str) -> str | None:
        """Give a package's version, if the repository is the package's own or a mirror of it."""
        return self.version if package in self.repository.lower() else None

    def passes_over(self, path: str) -> bool:
        """Say whether pre-commit would keep a file from this hook."""
        return not is_chosen(self.prefix + path, self.wanted, self.unwanted)


def is_chosen(path: str, wanted: list[str], unwanted: list[str]) -> bool:
    """Say whether a path matches all of the first patterns, and none of the second."""
    if not all(_matches(pattern, path) for pattern in wanted):
        return False
    return not any(_matches(pattern, path) for pattern in unwanted)


def _matches(pattern: str, path: str) -> bool:
    try:
        return bool(regex.search(pattern, path, timeout=1))
    except (regex.error, TimeoutError):
        return False


def hooks_of(folder: ProjectFolder, commands: Sequence[str]) -> Iterator[PreCommitHook]:
    """Yield the hooks of the repository that holds a folder.

    One that only runs by hand is left out, unless one of the project's `commands` runs it.
    """
    by_hand = [command.split() for command in commands if _MANUAL_STAGE.match(command)]
    root = folder.upward[-1]
    prefix = "".join(f"{part}/" for part in folder.path.relative_to(root.path).parts)
    config = root.table(FILE)
    for repository in map(table_in, list_in(config.get("repos"))):
        version = _version(str(repository.get("rev", "")), root.text(FILE))
        for hook in map(table_in, list_in(repository.get("hooks"))):
            if hook.get("stages") == ["manual"] and not _is_run(str(hook.get("id")), by_hand):
                continue
            program = str(hook.get("entry") or hook.get("id"))
            yield PreCommitHook(
                id=str(hook.get("id")),
                text=f"{program.strip()} {shlex.join(texts_in(hook.get('args')))}",
                repository=str(repository.get("repo")),
                version=version,
                packages=texts_in(hook.get("additional_dependencies")),
                wanted=_patterns("files", config, hook),
                unwanted=_patterns("exclude", config, hook),
                gets_files=str(hook.get("pass_filenames")).lower() != "false",
                prefix=prefix,
                wanted_types=_of_types(hook.get("types")) + _of_types(hook.get("types_or")),
                unwanted_types=_of_types(hook.get("exclude_types")),
            )


def _is_run(hook: str, calls: list[list[str]]) -> bool:
    """Say whether one of these calls of `pre-commit run` names this hook, or no hook at all."""
    chosen = [positional(words[2:], ("--hook-stage", "-c", "--config")) for words in calls]
    return any(names in ([], [hook]) for names in chosen)


def _of_types(listed: Any) -> list[str]:
    """Write the pattern for the paths of these file types, or none if any file may have one."""
    types = [name for name in texts_in(listed) if name not in _ANY_TYPE]
    suffixes = [_SUFFIXES.get(name, re.escape(name)) for name in types]
    return [rf"\.(?:{'|'.join(suffixes)})$"] if suffixes else []


def _patterns(key: str, *tables: dict[str, Any]) -> list[str]:
    return [pattern for table in tables for pattern in texts_in(table.get(key)) if pattern]


def _version(revision: str, config: str) -> str | None:
    """Read a tag. Beside a commit's hash, `autoupdate --freeze` puts the tag in a comment."""
    if not revision:
        return None
    frozen = re.search(rf"{re.escape(revision)}['\"]?[ \t]+#[ \t]*(?:frozen: *)?(\S+)", config)
    for tag in (revision, frozen[1] if frozen else ""):
        if version := _VERSION.fullmatch(tag):
            return version[1]
    return None
