"""Each attempt as a fold: what became of it, and as much of its diff as a page can carry."""

import re
from collections.abc import Callable

from improve import secrets
from improve.decide import Cause
from improve.record.events import Iteration
from improve.record.history import History
from improve.report.content.blocks import Bullets, Code, Paragraph, Phrase
from improve.report.html.markup import block, diff, text
from improve.report.wording import wording_for
from improve.text import count, duration, metrics_line

# Returns a commit's own change, or None if the repository lacks the commit.
ReadPatch = Callable[[str], str | None]

_MOST_LINES = 600
_LONGEST_LINE = 400
_ROOM_FOR_DIFFS = 3_000_000  # characters on one page
_SIGNS = {"keep": "●", "revert": "✕", "hold": "◇"}
# The page is often made in a shell that lacks the run's keys, so the usual ones are also known by
# their shape.
_KEY = re.compile(secrets.KEY_SHAPE)


def folds(history: History, read_patch: ReadPatch) -> str:
    changes = {}
    room = _ROOM_FOR_DIFFS
    keeps_first = sorted(history.attempts, key=lambda it: it.verdict != "keep")
    for it in keeps_first:
        changes[it.iteration] = _change(history, it, read_patch, has_room=room > 0)
        room -= len(changes[it.iteration])
    return "".join(_fold(history, it, changes[it.iteration]) for it in history.attempts)


def _fold(history: History, it: Iteration, change: str) -> str:
    wording = wording_for(history)
    value = wording.value(it)
    if delta := wording.delta(it):
        value += f' <span class="muted">{delta}</span>'
    look = "revert" if it.is_lost else it.verdict
    sign = f'<i aria-hidden="true">{_SIGNS[look]}</i>'
    notes = block(Bullets(it.notes)) if it.notes else ""
    # The id is inside the fold, so that following a link from the chart opens it.
    return (
        f'<details class="attempt"><summary><span class="index">{it.iteration}</span>'
        f'<span class="verdict {look}">{sign}{it.fate}</span>'
        f'<span class="action">{text(it.action)}</span>'
        f'<span class="value">{value}</span></summary>'
        f'<div class="body" id="attempt-{it.iteration}">'
        f"<p><b>{it.outcome}:</b> {text(it.reason)}</p>{notes}"
        f'<p class="muted">{text(_facts(it))}</p>{change}</div></details>\n'
    )


def _facts(it: Iteration) -> str:
    price = f"${it.cost_usd:.2f}" if it.cost_usd else ""
    commit = it.commit[:12] if it.commit else ""
    facts = [it.worker, duration(it.seconds), price, metrics_line(it.metrics or {}), commit]
    return " · ".join(fact for fact in facts if fact)


def _change(history: History, it: Iteration, read_patch: ReadPatch, has_room: bool) -> str:
    whole = Code(f"improve show {history.run} {it.iteration}")
    if not it.commit:
        return _paragraph("The worker changed nothing.")
    if it.cause == Cause("check", "secrets"):
        return _paragraph("The diff is left out, because it holds a secret.")
    if not has_room:
        return _paragraph(("The diff is left out to keep this page small. See", whole))
    patch = read_patch(it.commit)
    if patch is None:
        refs = Code("refs/improve/*")
        return _paragraph(("This repository lacks the commit. Fetch", refs, "from the run's."))
    shown, left_out = _shortened(secrets.redact(patch))
    if not left_out:
        return diff(shown)
    return diff(shown) + _paragraph((f"Left out: {' and '.join(left_out)}. See", whole))


def _shortened(patch: str) -> tuple[str, list[str]]:
    """Return as much of a patch as is shown, and words for what is left out."""
    lines = patch.rstrip("\n").split("\n")
    shown = []
    long_lines = 0
    for line in lines[:_MOST_LINES]:
        masked = _KEY.sub("[key]", line[: _LONGEST_LINE * 2])  # a key may cross the cut
        if len(masked) > _LONGEST_LINE:
            long_lines += 1
            masked = masked[:_LONGEST_LINE] + "…"
        shown.append(masked)
    left_out = []
    if len(lines) > len(shown):
        left_out.append(f"the last {count(len(lines) - len(shown), 'line')}")
    if long_lines:
        left_out.append(f"the end of {count(long_lines, 'long line')}")
    return "\n".join(shown), left_out


def _paragraph(words: Phrase) -> str:
    return block(Paragraph(words))
