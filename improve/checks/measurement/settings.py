"""Finds the settings of the measuring tools, and objects to changes of them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import zip_longest

from pathspec import GitIgnoreSpec

from improve.checks.diff import FileDiff, Objection
from improve.checks.measurement import parts
from improve.checks.measurement.tools import MeasuringTool, table
from improve.project.paths import glob_matcher
from improve.project.programs import values
from improve.project.settings import UnreadableSettings
from improve.project.trace import Trace

INSTEAD = "Leave that as it was, and improve the code that is measured"
_EXTENDS = re.compile(r"""\bextends?["']?\s*[:=]\s*(\[[^\]]{0,2000}\]|.*)""")
_IMPORTS = re.compile(r"""\b(?:from|import|require)[ (]*["'](\.\.?/[^"'\n]+)""")
_EXCLUDES = re.compile(
    r"""\b(?:exclude|omit|ignores|ignorePatterns)["']?\s*[:=]\s*\[([^\]]{0,5000})\]"""
)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")


def matcher(lines: Iterable[str]) -> Callable[[str], bool]:
    """Make a test of paths from gitignore lines. Case is ignored, as macOS does."""
    matches = glob_matcher([line.casefold() for line in lines])
    return lambda path: matches(path.casefold())


def spec_of(lines: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_a_pattern, lines))


def _is_a_pattern(line: str) -> bool:
    # Git passes over a line that it cannot read, where pathspec raises.
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def first_difference(file: FileDiff) -> int:
    pairs = zip_longest((file.old or b"").splitlines(), (file.new or b"").splitlines())
    return next((number for number, (old, new) in enumerate(pairs, 1) if old != new), 1)


def verb(file: FileDiff) -> str:
    if file.old is None:
        return "adds"
    return "deletes" if file.new is None else "changes"


@cache
def _shared_names() -> set[str]:
    return {line.split()[0].casefold() for tool in table().values() for line in tool.parts}


class ToolSettings:
    """The settings of one tool, in the commit that an attempt starts from."""

    def __init__(self, tool: MeasuringTool, trace: Trace) -> None:
        self.tool = tool
        self.trace = trace
        self._is_own_file = matcher(tool.files)
        self._keys: dict[str, list[parts.Key]] = {}  # by the name of a shared file
        for name, *keys in map(str.split, tool.parts):
            self._keys.setdefault(name.casefold(), []).extend(tuple(key.split(".")) for key in keys)
        self._files = self._named_in_commands()
        self._files += [
            path for path in trace.files.paths if self._is_own_file(path) or self._keys_in(path)
        ]
        for path in self._files:  # grows, to what the extended files extend
            self._files += [other for other in self._drawn_on(path) if other not in self._files]

    def _named_in_commands(self) -> list[str]:
        paths = []
        for state, words in self.trace.commands:
            names = values(words, self.tool.options)
            if names and self.tool.runs_in(words):
                paths += [path for name in names for path in self.trace.find(name, state)]
        return paths

    def _keys_in(self, path: str) -> list[parts.Key]:
        return self._keys.get(posixpath.basename(path).casefold(), [])

    def _drawn_on(self, path: str) -> set[str]:
        """Find the files that a settings file extends, imports or is a link to."""
        text = self.trace.text(path)
        extended = [name for value in _EXTENDS.findall(text) for name in _STRING.findall(value)]
        link_target = text[:300]
        candidates: set[str] = set()
        for name in [*extended, *_IMPORTS.findall(text), link_target]:
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            candidates.update(stem + ending for ending in ("", ".json", ".js", ".ts"))
        return {candidate for candidate in candidates if candidate in self.trace.files}

    def excludes(self) -> Callable[[str], bool]:
        """Make a test of whether the settings exclude a path, as far as lists of globs say."""
        by_folder = []
        for path in self._files:
            if globs := self._excluded_globs(path):
                by_folder.append((folder_of(path), matcher(globs)))
        return lambda path: any(
            path.startswith(folder) and matches(path.removeprefix(folder))
            for folder, matches in by_folder
        )

    def _excluded_globs(self, path: str) -> list[str]:
        text = self.trace.text(path)
        if keys := self._keys_in(path):
            own_part = _select(path, text.encode(), keys)
            text = "\n".join(f"{key[-1]} = {value!r}" for key, value in own_part.items())
        globs = [glob for listed in _EXCLUDES.findall(text) for glob in _STRING.findall(listed)]
        return [glob.removeprefix("./") for glob in globs]

    def objections(self, file: FileDiff) -> Iterator[Objection]:
        tool = f"{self.tool.name}, which takes the measurement"
        is_shared = posixpath.basename(file.path).casefold() in _shared_names()
        if self._is_own_file(file.path) or (file.path in self._files and not is_shared):
            message = f"{verb(file)} settings of {tool}. {INSTEAD}"
            yield Objection(file.path, first_difference(file), message)
        elif keys := self._keys_in(file.path):
            yield from changed_part(file, keys, f"a setting of {tool}")


def folder_of(path: str) -> str:
    """Give a path's folder with its final slash, or '' at the root."""
    return path.removesuffix(posixpath.basename(path))


def _select(path: str, content: bytes | None, keys: list[parts.Key]) -> dict[parts.Key, object]:
    try:
        return parts.select(path, content, keys)
    except UnreadableSettings:
        return {}


def changed_part(file: FileDiff, keys: list[parts.Key], what: str) -> Iterator[Objection]:
    """Object to the first change at or below these keys. Layout and comments do not count."""
    old = _select(file.path, file.old, keys)
    try:
        new = parts.select(file.path, file.new, keys)
    except UnreadableSettings:
        message = f"cannot be parsed, and may hold {what}. Mend its syntax"
        yield Objection(file.path, first_difference(file), message)
        return
    for key in [*new, *old]:
        # As text, so that 1 differs from true, and a missing key from null.
        if repr(old.get(key, ...)) != repr(new.get(key, ...)):
            content = file.new if key in new else file.old
            name = ".".join(word for word in key if not word.startswith("#"))
            message = f"changes {name}, {what}. {INSTEAD}; the rest of this file may be edited"
            yield Objection(file.path, parts.line_of(content or b"", key), message)
            return
