"""What deserves a reviewer's look."""

import re

from improve.record.events import Iteration, Suspect
from improve.record.history import History
from improve.report.content.blocks import Block, Bullets, Code, Listing, Paragraph, Section
from improve.text import count, listing, one_line

_PARTICULARS = re.compile(r" and \d+ more|(?<!\S)\S*(?:[\d/_]|\.\w)[^\s;,]*")
_MOST_POINTS = 5
_LONGEST_POINT = 220
_MOST_PATCH_LINES, _MOST_PATCH = 60, 3000


def first_screen(history: History) -> list[str]:
    """The gravest few. Of remarks that differ only in their numbers, names and paths, one speaks for all."""
    points = []
    if overruled := [str(keep.iteration) for keep in history.keeps if keep.overruled]:
        points.append(f"A person overruled the verdict to keep {_iterations(overruled)}.")
    if history.recipe.allow:
        points.append(f"Checks waived: {', '.join(history.recipe.allow)}.")
    if found := _latest_suspects(history):
        points.append(
            f"{count(len(found), 'suspected bug')}, from new tests that failed: {listing(list(found), 2)}."
        )
    alike: dict[str, list[tuple[int, str]]] = {}
    for number, remark in _remarks(history):
        alike.setdefault(_PARTICULARS.sub("", remark), []).append((number, remark))
    for (number, remark), *others in alike.values():
        elsewhere = list(dict.fromkeys(str(other) for other, _ in others))
        more = f" ({len(others)} more like it, in {_iterations(elsewhere)})" if others else ""
        points.append(f"Iteration {number}: {one_line(remark, _LONGEST_POINT)}{more}")
    rest = [f"{len(points) - _MOST_POINTS} more left out here."] if points[_MOST_POINTS:] else []
    return points[:_MOST_POINTS] + rest


def in_full(history: History) -> Section | None:
    places: dict[str, list[str]] = {}
    for number, remark in _remarks(history):
        places.setdefault(remark, []).append(str(number))
    lines = [f"{_iterations(numbers).capitalize()}: {remark}" for remark, numbers in places.items()]
    if {*lines} <= {*first_screen(history)}:
        return None
    return Section("All remarks on kept changes", count(len(lines), "remark"), [Bullets(lines)])


def suspects(history: History) -> Section | None:
    if not (found := _latest_suspects(history)):
        return None
    blocks: list[Block] = [
        Paragraph("These new tests failed and were left out. Each is wrong, or has found a bug.")
    ]
    for it, suspect in found.values():
        patch = suspect.patch.rstrip()
        shown = "\n".join(patch[:_MOST_PATCH].split("\n")[:_MOST_PATCH_LINES])
        label = "is cut short here. See" if shown != patch else "is in"
        caption = (Code(suspect.test), label, Code(f"improve show {history.run} {it.iteration}"))
        blocks.append(Listing(caption, shown, "diff"))
    return Section("Suspected bugs", count(len(found), "failing test"), blocks)


def _latest_suspects(history: History) -> dict[str, tuple[Iteration, Suspect]]:
    return {suspect.test: (it, suspect) for it in history.attempts for suspect in it.suspects}


def _remarks(history: History) -> list[tuple[int, str]]:
    unusual = [
        (keep.iteration, "Kept in part: " * keep.salvaged + keep.reason)
        for keep in history.keeps
        if keep.overruled or keep.salvaged
    ]
    return unusual + [(keep.iteration, note) for keep in history.keeps for note in keep.notes]


def _iterations(numbers: list[str]) -> str:
    return f"iteration{'s' * (len(numbers) > 1)} {listing(numbers, 5)}"
