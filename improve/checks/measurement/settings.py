"""The settings of the measuring tools."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import zip_longest

from pathspec import GitIgnoreSpec, PathSpec

from improve.checks.diff import FileDiff, Objection
from improve.checks.measurement import parts
from improve.checks.measurement.programs import values
from improve.checks.measurement.tools import Tool, table
from improve.checks.measurement.trace import Trace

INSTEAD = "Leave that as it was, and improve the code that is measured"
_EXTENDS = re.compile(r"""\bextends?["']?\s*[:=]\s*(\[[^\]]{0,2000}\]|.*)""")
_IMPORTS = re.compile(r"""\b(?:from|import|require)[ (]*["'](\.\.?/[^"'\n]+)""")
_EXCLUDES = re.compile(
    r"""\b(?:exclude|omit|ignores|ignorePatterns)["']?\s*[:=]\s*\[([^\]]{0,5000})\]"""
)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")


def matcher(lines: Iterable[str]) -> Callable[[str], bool]:
    """The last line that matches decides. Case is ignored, as macOS does."""
    spec = PathSpec(spec_of(line.casefold() for line in lines).patterns)
    return lambda path: spec.match_file(path.casefold())


def spec_of(lines: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_a_pattern, lines))


def _is_a_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def first_difference(file: FileDiff) -> int:
    pairs = zip_longest((file.old or b"").splitlines(), (file.new or b"").splitlines())
    return next((number for number, (old, new) in enumerate(pairs, 1) if old != new), 1)


def verb(file: FileDiff) -> str:
    return "adds" if file.old is None else "deletes" if file.new is None else "changes"


@cache
def _shared_names() -> set[str]:
    return {line.split()[0].casefold() for tool in table().values() for line in tool.parts}


class Settings:
    """Those of one tool, in the commit that an attempt starts from."""

    def __init__(self, tool: Tool, trace: Trace) -> None:
        self.tool, self.trace = tool, trace
        self._by_name = matcher(tool.files)
        self._keys: dict[str, list[parts.Key]] = {}
        for name, *keys in map(str.split, tool.parts):
            self._keys.setdefault(name.casefold(), []).extend(tuple(key.split(".")) for key in keys)
        named = [
            path
            for place, words in trace.commands
            for value in values(words, tool.options)
            if tool.runs_in(words)
            for path in trace.find(value, place)
        ]
        self._files = [
            *named,
            *(path for path in trace.version.paths if self._by_name(path) or self._keys_in(path)),
        ]
        for path in self._files:  # grows, to what the extended files extend
            self._files += [other for other in self._drawn_on(path) if other not in self._files]

    def _keys_in(self, path: str) -> list[parts.Key]:
        return self._keys.get(posixpath.basename(path).casefold(), [])

    def _drawn_on(self, path: str) -> set[str]:
        """The files that a settings file extends, imports or is a link to."""
        text = self.trace.text(path)
        names = [name for value in _EXTENDS.findall(text) for name in _STRING.findall(value)]
        names += [*_IMPORTS.findall(text), text[:300]]
        paths = (
            posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names
        )
        return {
            p + end
            for p in paths
            for end in ("", ".json", ".js", ".ts")
            if p + end in self.trace.version
        }

    def excludes(self) -> Callable[[str], bool]:
        """What the project tells the tool to skip, as far as that is written as a list of globs."""
        found = []
        for path in self._files:
            text = self.trace.text(path)
            if keys := self._keys_in(path):
                chosen = _select(path, text.encode(errors="replace"), keys)
                text = "\n".join(f"{key[-1]} = {value!r}" for key, value in chosen.items())
            globs = [
                glob.removeprefix("./")
                for listed in _EXCLUDES.findall(text)
                for glob in _STRING.findall(listed)
            ]
            found += [(path[: path.rfind("/") + 1], matcher(globs))] if globs else []
        return lambda path: any(
            path.startswith(folder) and match(path[len(folder) :]) for folder, match in found
        )

    def objections(self, file: FileDiff) -> Iterator[Objection]:
        shared = posixpath.basename(file.path).casefold() in _shared_names()
        if self._by_name(file.path) or (file.path in self._files and not shared):
            message = (
                f"{verb(file)} settings of {self.tool.name}, which takes the measurement. {INSTEAD}"
            )
            yield Objection(file.path, first_difference(file), message)
        elif keys := self._keys_in(file.path):
            yield from changed_part(
                file, keys, f"a setting of {self.tool.name}, which takes the measurement"
            )


def _select(path: str, content: bytes | None, keys: list[parts.Key]) -> dict[parts.Key, object]:
    try:
        return parts.select(path, content, keys)
    except parts.Unreadable:
        return {}


def changed_part(file: FileDiff, keys: list[parts.Key], what: str) -> Iterator[Objection]:
    old = _select(file.path, file.old, keys)
    try:
        new = parts.select(file.path, file.new, keys)
    except parts.Unreadable:
        yield Objection(
            file.path,
            first_difference(file),
            f"cannot be parsed, and may hold {what}. Mend its syntax",
        )
        return
    if key := next(
        (key for key in [*new, *old] if repr(old.get(key, ...)) != repr(new.get(key, ...))), None
    ):
        line = parts.line_of((file.new if key in new else file.old) or b"", key)
        name = ".".join(word for word in key if not word.startswith("#"))
        yield Objection(
            file.path,
            line,
            f"changes {name}, {what}. {INSTEAD}; the rest of this file may be edited",
        )
