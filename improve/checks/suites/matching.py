"""Finds which old test each new test is, across a whole diff."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from improve.checks.suites.cases import Case, Suite

_MOST_COMPARED = 200  # deleted tests, each of which is compared with every new one
_SHARED_LITERALS = 0.75
_LETTERS_OF_AN_ENDING = 2  # that a longer title may drop, such as a plural's or a number
_SHORTEST_BEGINNING = 8
_ONLY_ASSERTS = re.compile(r"assert|expect$|to[A-Z]")


@dataclass
class Matching:
    """The tests of the changed files. Each pair is an old test and a new one."""

    kept: list[tuple[Case, Case]] = field(default_factory=list)  # perhaps moved, renamed or edited
    merged: list[tuple[Case, Case]] = field(default_factory=list)  # now a part of another test
    gone: list[Case] = field(default_factory=list)
    added: list[Case] = field(default_factory=list)

    @property
    def edited(self) -> list[Case]:
        return [new for old, new in self.kept if (old.header, old.body) != (new.header, new.body)]


_KEYS: tuple[Callable[[Case], Hashable], ...] = (
    lambda test: (test.path, test.name, test.body),
    lambda test: (test.name, test.body),
    lambda test: (test.path, test.name),
    lambda test: test.body,
    lambda test: test.name,
    lambda test: (test.path, test.title.own),
)


def match(before: list[Suite], after: list[Suite]) -> Matching:
    found = Matching(
        gone=[case for suite in before for case in suite.cases],
        added=[case for suite in after for case in suite.cases],
    )
    for key in _KEYS:
        waiting = defaultdict(list)
        for new in reversed(found.added):
            waiting[key(new)].append(new)
        found.kept += [(old, waiting[key(old)].pop()) for old in found.gone if waiting[key(old)]]
        paired = {test for pair in found.kept for test in pair}
        found.gone = [test for test in found.gone if test not in paired]
        found.added = [test for test in found.added if test not in paired]

    _find_renamed_and_edited(found)
    if found.gone:
        _find_rewritten(found, _count_tokens(before), _count_tokens(after))
    return found


def _find_renamed_and_edited(found: Matching) -> None:
    """Pair a test that is gone with a new one whose title begins alike, if they share a call."""
    for old in found.gone[:_MOST_COMPARED]:
        title = old.title.own
        beginning = title[: max(len(title) - _LETTERS_OF_AN_ENDING, _SHORTEST_BEGINNING)]
        alike = [new for new in found.added if new.title.own.startswith(beginning)]
        new = max(alike, key=lambda new: len(_facts(new) & _facts(old)), default=None)
        if new and not _own_calls(old).isdisjoint(new.calls):
            found.kept.append((old, new))
            found.gone.remove(old)
            found.added.remove(new)


def _find_rewritten(found: Matching, before: Counter[str], after: Counter[str]) -> None:
    """Pair a test that is gone with a changed one, if its calls and values live on.

    Either that one test has gained them, or the changed files hold them as often as before, as when
    a test is split or its data is moved out of it.
    """
    hosts = {new: _facts(new) for new in [*found.added, *found.edited]}
    earlier = {new: _facts(old) for old, new in found.kept}
    still_there = {token for token in after if after[token] >= before[token]}
    for old in found.gone[:_MOST_COMPARED]:
        gained_it = (
            new
            for new, facts in hosts.items()
            if _has_all_of(old, facts) and not _has_all_of(old, earlier.get(new, set()))
        )
        host = next(gained_it, None)
        if not host and hosts and old.literals and _has_all_of(old, still_there):
            host = max(hosts, key=lambda new: len(hosts[new] & old.literals))
        if host:
            found.merged.append((old, host))
            found.gone.remove(old)


def successors(gone: list[Case], added: list[Case]) -> list[tuple[Case, Case]]:
    """Pair every test that is gone with the likest new one that shares a call, or pair none."""
    if len(gone) > min(len(added), _MOST_COMPARED):
        return []
    pairs = []
    for old in gone:
        calls = _own_calls(old)
        alike = [new for new in added if not calls.isdisjoint(new.calls)]
        if not alike:
            return []
        facts = _facts(old)
        pairs.append((old, max(alike, key=lambda new: len(_facts(new) & facts))))
    return pairs


def _count_tokens(suites: list[Suite]) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for suite in suites:
        tokens.update(suite.tokens)
    return tokens


def _facts(test: Case) -> set[str]:
    """What survives when a test is rewritten, even as a row of a table."""
    return {*test.calls, *test.literals, *test.header}


def _own_calls(test: Case) -> set[str]:
    return {name for name in test.calls if not _ONLY_ASSERTS.match(name)}


def _has_all_of(old: Case, facts: set[str]) -> bool:
    calls = _own_calls(old)
    shared = len(old.literals & facts)
    return bool(calls) and calls <= facts and shared >= _SHARED_LITERALS * len(old.literals)
