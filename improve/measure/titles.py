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
    path: str | None = None  # of the file, which only some runners name


def own_name(reported: str) -> str:
    """Give a reported name without its file, groups and parameters."""
    return re.split(_SEPARATOR, _without_parameters(reported))[-1]


class ReportedNames:
    """The names in a reading."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_word: dict[str, list[str]] = {}
        for name in names:
            for word in set(re.findall(r"\w+", _without_parameters(name))):
                self._by_word.setdefault(word, []).append(name)

    def of(self, title: Title) -> list[str]:
        """List those of one test. A title with no whole word of its own finds none."""
        words = re.findall(r"(?<![\w*])\w+(?![\w*])", title.own)
        candidates = min((self._by_word.get(word, []) for word in words), key=len, default=[])
        if not candidates:
            return []
        # Mocha puts only a space between a group and a test.
        after_group = f"|{_pattern(title.group)}" if title.group else ""
        pattern = re.compile(rf"(?:^|{_SEPARATOR}{after_group})\W*{_pattern(title.own)}\W*$")
        found = [name for name in candidates if pattern.search(_without_parameters(name))]
        return [name for name in found if title.path is None or _may_be_in(title.path, name)]


def _may_be_in(path: str, name: str) -> bool:
    return ".py::" not in name or path.endswith(name.partition("::")[0])


def _without_parameters(name: str) -> str:
    return name.partition("[")[0] if "::" in name else name


def _pattern(title: str) -> str:
    """Match by words, since runners differ in what they do to other characters."""
    parts = [r"\W+".join(re.findall(r"\w+", part)) for part in title.split("*")]
    return ".*".join(parts)
