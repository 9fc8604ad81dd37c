"""Each attempt as a fold: what became of it, and as much of its diff as a page can carry."""

import re
from collections.abc import Callable

from improve import secrets
from improve.record.events import Iteration
from improve.record.history import History
from improve.report.content.blocks import Bullets, Code, Paragraph, Phrase
from improve.report.html.markup import block, diff, text
from improve.report.wording import signed, value_of
from improve.text import count, duration, metrics_line

ReadPatch = Callable[
    [str], str | None
]  # a commit's own change, or None if the commit is not to be had

_MOST_LINES, _LONGEST_LINE = 600, 400
_MOST_DIFFS = 3_000_000  # characters on one page
_SIGNS = {"keep": "●", "revert": "✕", "hold": "◇"}
# The page is often made in a shell that lacks the run's keys, so the usual ones are also known by their shape.
_KEY = re.compile(secrets.KEY_SHAPE)


def folds(history: History, read_patch: ReadPatch) -> str:
    changes, room = {}, _MOST_DIFFS
    for it in sorted(
        history.attempts, key=lambda it: it.verdict != "keep"
    ):  # kept work has first call on the room
        changes[it.iteration] = _change(history, it, read_patch, room > 0)
        room -= len(changes[it.iteration])
    return "".join(_fold(history, it, changes[it.iteration]) for it in history.attempts)


def _fold(history: History, it: Iteration, change: str) -> str:
    price = f"${it.cost_usd:.2f}" if it.cost_usd else ""
    facts = [
        it.worker,
        duration(it.seconds),
        price,
        metrics_line(it.metrics or {}),
        (it.commit or "")[:12],
    ]
    delta = (
        f' <span class="muted">{signed(it.delta)}</span>' if it.delta and not history.task else ""
    )
    # The id is inside the fold, so that following a link from the chart opens it.
    return (
        f'<details class="attempt"><summary><span class="index">{it.iteration}</span>'
        f'<span class="verdict {it.verdict}"><i aria-hidden="true">{_SIGNS[it.verdict]}</i>{it.verdict}</span>'
        f'<span class="action">{text(it.action)}</span>'
        f'<span class="value">{value_of(history, it)}{delta}</span></summary>'
        f'<div class="body" id="attempt-{it.iteration}"><p><b>{it.outcome}:</b> {text(it.reason)}</p>'
        f"{block(Bullets(it.notes)) if it.notes else ''}"
        f'<p class="muted">{text(" · ".join(filter(None, facts)))}</p>{change}</div></details>\n'
    )


def _change(history: History, it: Iteration, read_patch: ReadPatch, has_room: bool) -> str:
    whole = Code(f"improve show {history.run} {it.iteration}")
    if not it.commit:
        return _say("The worker changed nothing.")
    if it.reason.startswith("secrets:"):
        return _say("The diff is left out, because it holds a secret.")
    if not has_room:
        return _say(("The diff is left out to keep this page small. See", whole))
    if (patch := read_patch(it.commit)) is None:
        return _say(
            ("This repository lacks the commit. Fetch", Code("refs/improve/*"), "from the run's.")
        )
    lines = secrets.redact(patch).rstrip("\n").split("\n")
    shown = [_KEY.sub("[key]", line[: _LONGEST_LINE * 2]) for line in lines[:_MOST_LINES]]
    long = sum(len(line) > _LONGEST_LINE for line in shown)
    cuts = [f"the last {count(len(lines) - len(shown), 'line')}"] if lines[_MOST_LINES:] else []
    cuts += [f"the end of {count(long, 'long line')}"] if long else []
    drawn = diff(
        "\n".join(line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in shown)
    )
    return drawn + (_say((f"Left out: {' and '.join(cuts)}. See", whole)) if cuts else "")


def _say(words: Phrase) -> str:
    return block(Paragraph(words))
