"""The parts of a report that say what deserves a reviewer's look."""

import re

from improve.record.events import Iteration, Suspect
from improve.record.history import History
from improve.record.result import claimed_bugs
from improve.report.content import untested
from improve.report.content.blocks import Block, Bullets, Code, Listing, Paragraph, ReportSection
from improve.report.content.work import summary_of
from improve.text import count, listing, one_line

_NUMBERS_NAMES_AND_PATHS = re.compile(r" and \d+ more|(?<!\S)\S*(?:[\d/_]|\.\w)[^\s;,]*")
_MOST_POINTS = 5
_MOST_BUGS = 3
_LONGEST_POINT = 220
_MOST_PATCH_LINES = 60
_MOST_PATCH_CHARACTERS = 3000


def first_screen(history: History) -> list[str]:
    """List the few most serious points, for the top of a report."""
    doubt = about_confirmation(history)
    unconfirmed = [doubt] if doubt else []
    flips = [about_flaky(history.flaky)] if history.flaky else []
    warnings = _warnings(history)
    room = _MOST_POINTS - len(unconfirmed + flips + warnings)
    # The first three kinds take at most five points together, so none of them is ever cut.
    points = [*unconfirmed, *about_bugs(history, room), *flips, *warnings]
    points += dropped_by_the_rebuild(history) + _drops(history) + _distinct_remarks(history)
    if len(points) <= _MOST_POINTS:
        return points
    return [*points[:_MOST_POINTS], f"{len(points) - _MOST_POINTS} more left out here."]


def to_read_closely(history: History) -> list[str]:
    """List such points for a pull request, but for the claimed bugs and a rebuild's drops."""
    points = [_about_a_failing_rebuild(history), about_confirmation(history)]
    if history.flaky:
        points.append(about_flaky(history.flaky))
    points += _drops(history) + _warnings(history)
    for keep in history.keeps:
        if keep.salvaged:
            points.append(f"'{one_line(keep.action, 100)}': what did not pass was left out.")
        elif keep.overruled:
            points.append(keep.reason)
        points += [one_line(note, _LONGEST_POINT) for note in keep.notes]
    return [point for point in points if point]


def _about_a_failing_rebuild(history: History) -> str | None:
    has_carried_commits = history.rebuild and history.started.base != history.rebuild.onto
    failing = summary_of(history).failing
    if not has_carried_commits or not failing:
        return None
    return (
        f"These tests fail on the rebuilt branch: {listing(failing)}. "
        "A person's commit, and what it builds on, is never dropped."
    )


def _drops(history: History) -> list[str]:
    return [about_drop(number, why) for number, why in history.dropped.items()]


def dropped_by_the_rebuild(history: History) -> list[str]:
    points = []
    for row in history.attempts:
        if row.replays and row.verdict != "keep":
            action = one_line(row.action, 100)
            points.append(f"Rebuilding on the new base dropped '{action}': {row.reason}.")
    return points


def _warnings(history: History) -> list[str]:
    points = []
    if edits := untested.point(history):
        points.append(edits)
    if overruled := [str(keep.iteration) for keep in history.keeps if keep.overruled]:
        points.append(f"A person overruled the verdict to keep {_iterations(overruled)}.")
    if history.recipe.allow:
        points.append(f"Checks waived: {', '.join(history.recipe.allow)}.")
    if tests := list(_latest_suspects(history)):
        bugs = count(len(tests), "suspected bug")
        points.append(f"{bugs}, from new tests that failed: {listing(tests, 2)}.")
    return points


def about_bugs(history: History, room: int = _MOST_BUGS) -> list[str]:
    """Give a point for each of the first few claimed bugs, and at least one if there is any."""
    bugs = claimed_bugs(history)
    points = [about_bug(bug) for bug in bugs[: max(1, min(room, _MOST_BUGS))]]
    if len(points) < len(bugs):
        points[-1] += f" (and {len(bugs) - len(points)} more)"
    return points


def about_bug(claim: str) -> str:
    return f"The worker claims a bug (unverified): {claim}"


def all_bugs(history: History) -> ReportSection | None:
    """List every claimed bug, unless the first screen has them all."""
    bugs = claimed_bugs(history)
    if not bugs or set(map(about_bug, bugs)) <= set(first_screen(history)):
        return None
    gist = f"{len(bugs)}, unverified"
    return ReportSection("Bugs that the worker claims", gist, [Bullets(bugs)])


def about_confirmation(history: History) -> str | None:
    """Say what keeps the work from being confirmed, unless the run's ending says it."""
    confirmed = history.confirmed
    ended = history.ended
    if ended and history.is_unconfirmed and history.provisional:
        merged = _iterations([str(keep.iteration) for keep in history.provisional if keep.merged])
        return (
            f"The work is unconfirmed: for {merged} only the changed test files were run, "
            "so the figure is an estimate. Resume the run to confirm it."
        )
    if ended and history.is_unconfirmed:
        return "The work is unconfirmed: it was not measured again in a clean workspace."
    if confirmed and confirmed.problem and not (ended and ended.stop == "unconfirmed"):
        return f"When the work was measured again in a clean workspace, {confirmed.problem}."
    return None


def about_drop(number: int, why: str) -> str:
    return f"Iteration {number} was dropped when the whole suite ran: {why}."


def about_flaky(names: list[str]) -> str:
    shown = listing([one_line(name, 120) for name in names])
    return f"Flaky, so no verdict rests on {'it' if len(names) == 1 else 'them'}: {shown}."


def flaky(history: History) -> ReportSection | None:
    if not history.flaky:
        return None
    why = Paragraph(
        "Each of these both passed and failed on one commit. "
        "A test counts as passed from then on, and a guard's command must pass once."
    )
    names = Bullets([(Code(name),) for name in history.flaky])
    return ReportSection("Flaky tests", str(len(history.flaky)), [why, names])


def _distinct_remarks(history: History) -> list[str]:
    """List the first of each set of remarks that differ only in numbers, names and paths."""
    alike: dict[str, list[tuple[int, str]]] = {}
    for number, remark in _remarks(history):
        shape = _NUMBERS_NAMES_AND_PATHS.sub("", remark)
        alike.setdefault(shape, []).append((number, remark))
    points = []
    for (number, remark), *others in alike.values():
        point = f"Iteration {number}: {one_line(remark, _LONGEST_POINT)}"
        if others:
            elsewhere = list(dict.fromkeys(str(other) for other, _ in others))
            point += f" ({len(others)} more like it, in {_iterations(elsewhere)})"
        points.append(point)
    return points


def all_remarks(history: History) -> ReportSection | None:
    """List every remark on the kept changes, unless the first screen has them all."""
    places: dict[str, list[str]] = {}
    for number, remark in _remarks(history):
        places.setdefault(remark, []).append(str(number))
    lines = [f"{_iterations(numbers).capitalize()}: {remark}" for remark, numbers in places.items()]
    if set(lines) <= set(first_screen(history)):
        return None
    gist = count(len(lines), "remark")
    return ReportSection("All remarks on kept changes", gist, [Bullets(lines)])


def suspects(history: History) -> ReportSection | None:
    found = _latest_suspects(history)
    if not found:
        return None
    blocks: list[Block] = [
        Paragraph("These new tests failed and were left out. Each is wrong, or has found a bug.")
    ]
    for attempt, suspect in found.values():
        patch = suspect.patch.rstrip()
        lines = patch[:_MOST_PATCH_CHARACTERS].split("\n")
        shown = "\n".join(lines[:_MOST_PATCH_LINES])
        label = "is in" if shown == patch else "is cut short here. See"
        command = Code(f"improve show {history.run} {attempt.iteration}")
        blocks.append(Listing((Code(suspect.test), label, command), shown, "diff"))
    return ReportSection("Suspected bugs", count(len(found), "failing test"), blocks)


def _latest_suspects(history: History) -> dict[str, tuple[Iteration, Suspect]]:
    return {suspect.test: (it, suspect) for it in history.attempts for suspect in it.suspects}


def _remarks(history: History) -> list[tuple[int, str]]:
    """List the remarks with their iterations' numbers, those on unusual keeps first."""
    remarks = []
    for keep in history.keeps:
        if keep.salvaged:
            remarks.append((keep.iteration, f"Kept in part: {keep.reason}"))
        elif keep.overruled:
            remarks.append((keep.iteration, keep.reason))
    for keep in history.keeps:
        remarks += [(keep.iteration, note) for note in keep.notes]
    return remarks


def _iterations(numbers: list[str]) -> str:
    noun = "iterations" if len(numbers) > 1 else "iteration"
    return f"{noun} {listing(numbers, 5)}"
