"""Finds the names that a test runner has given to a test, from its title in the source. Pure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_SEPARATOR = r"::| > | › "


@dataclass(frozen=True)
class Title:
    """What a test is called in its file. A * stands for a part that is filled in as it runs."""

    own: str
    group: str = ""  # the innermost


def own_name(reported: str) -> str:
    """Give a reported name without its file, groups and parameters."""
    return re.split(_SEPARATOR, _without_parameters(reported))[-1]


class ReportedNames:
    """The names in a reading."""

    def __init__(self, names: Iterable[str]) -> None:
        self._all = list(names)
        self._by_last_word: dict[str, list[str]] = {}
        for name in self._all:
            self._by_last_word.setdefault(_last_word(_without_parameters(name)), []).append(name)

    def of(self, title: Title, path: str | None = None) -> list[str]:
        """List those of one test. `path` is its file, which only some runners name."""
        if not _last_word(title.own):
            return []
        ends_as_written = "*" not in title.own.rpartition(_last_word(title.own))[2]
        is_whole_word = f"*{_last_word(title.own)}" not in title.own
        candidates = self._all
        if ends_as_written and is_whole_word:
            candidates = self._by_last_word.get(_last_word(title.own), [])
        # Mocha puts only a space between a group and a test.
        after_group = f"|{_pattern(title.group)}" if title.group else ""
        pattern = re.compile(rf"(?:^|{_SEPARATOR}{after_group})\W*{_pattern(title.own)}\W*$")
        found = [name for name in candidates if pattern.search(_without_parameters(name))]
        return [name for name in found if path is None or _may_be_in(path, name)]


def _may_be_in(path: str, name: str) -> bool:
    return ".py::" not in name or path.endswith(name.partition("::")[0])


def _without_parameters(name: str) -> str:
    return name.partition("[")[0] if "::" in name else name


def _last_word(text: str) -> str:
    return "".join(re.findall(r"\w+", text)[-1:])


def _pattern(title: str) -> str:
    """Match by words, since runners differ in what they do to other characters."""
    parts = [r"\W+".join(re.findall(r"\w+", part)) for part in title.split("*")]
    return ".*".join(parts)
