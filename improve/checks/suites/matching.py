"""Which old test each new test is, across a whole diff, and which spots are new."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from improve.checks.suites.model import Case, Spot, Suite

# What survives when a test is rewritten as a row of a table: its strings, numbers and calls.
_FACTS = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\b\d[\w.]*|\b(?!assert|in\b|not\b)\w+(?=\()""")


@dataclass(frozen=True)
class Sides:
    """A side on which the file does not exist is an empty suite."""

    path: str
    old: Suite
    new: Suite


@dataclass(frozen=True, eq=False)
class Placed:
    path: str
    case: Case

    @property
    def facts(self) -> set[str]:
        return set(
            _FACTS.findall("\n".join([self.case.body, *(row.text for row in self.case.rows)]))
        )


@dataclass
class Matching:
    kept: list[tuple[Placed, Placed]] = field(
        default_factory=list
    )  # perhaps moved, renamed or edited
    merged: list[tuple[Placed, Placed]] = field(default_factory=list)  # now a part of another test
    gone: list[Placed] = field(default_factory=list)
    added: list[Placed] = field(default_factory=list)


_KEYS: tuple[Callable[[Placed], Hashable], ...] = (
    lambda test: (test.path, test.case.name, test.case.body),
    lambda test: (test.case.name, test.case.body),
    lambda test: (test.path, test.case.name),
    lambda test: test.case.body,
    lambda test: test.case.name,
)


def match(files: list[Sides]) -> Matching:
    found = Matching(
        gone=[Placed(file.path, case) for file in files for case in file.old.cases],
        added=[Placed(file.path, case) for file in files for case in file.new.cases],
    )
    for key in _KEYS:
        waiting = defaultdict(list)
        for new in reversed(found.added):
            waiting[key(new)].append(new)
        found.kept += [(old, waiting[key(old)].pop()) for old in found.gone if waiting[key(old)]]
        paired = {test for pair in found.kept for test in pair}
        found.gone, found.added = (
            [t for t in tests if t not in paired] for tests in (found.gone, found.added)
        )
    if found.gone:
        _merge(found)
    return found


def _merge(found: Matching) -> None:
    """A test lives on in one that gained all its facts, or several that gained its assertions."""
    before = {new: old for old, new in found.kept}
    changed = [*found.added, *(new for old, new in found.kept if old.facts != new.facts)]
    hosts = [
        (new, new.facts, before[new].facts if new in before else set())
        for new in changed
        if new.case.asserts
    ]
    gained = {spot.text: new for new in changed for spot in new.case.assertions}
    for old in before.values():
        for spot in old.case.assertions:
            gained.pop(spot.text, None)
    for old in list(found.gone):
        facts, texts = old.facts, [spot.text for spot in old.case.assertions]
        host = next(
            (new for new, now, earlier in hosts if facts <= now and not facts <= earlier), None
        )
        if not host and len(texts) > 1 and all(text in gained for text in texts):
            host = gained[texts[0]]
        if host:
            found.merged.append((old, host))
            found.gone.remove(old)


def new_spots(
    files: list[Sides], spots: Callable[[Suite], list[Spot]]
) -> Iterator[tuple[str, Spot, bool]]:
    """Each spot that did not merely move, its path, and whether it replaces one in that file."""
    lost = {file.path: Counter(s.text for s in spots(file.old)) for file in files}
    fresh = []
    for file in files:
        for spot in sorted(spots(file.new), key=lambda spot: spot.line):
            if lost[file.path][spot.text]:
                lost[file.path][spot.text] -= 1
            else:
                fresh.append((file.path, spot))
    unmoved = []
    for path, spot in fresh:
        if origin := next((counts for counts in lost.values() if counts[spot.text]), None):
            origin[spot.text] -= 1
        else:
            unmoved.append((path, spot))
    spare = {path: counts.total() for path, counts in lost.items()}
    for path, spot in unmoved:
        spare[path] -= 1
        yield path, spot, spare[path] >= 0


def quoted(spot: Spot) -> str:
    first = spot.text.partition("\n")[0]
    return f"`{first}`" if len(first) <= 60 else f"`{first[:57]}...`"
