"""The title and the body. They describe the whole pull request, and leave room for what people add."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from improve.errors import ImproveError
from improve.forge.base import PullRequest
from improve.forge.receipt import Receipt, Share
from improve.record.history import History
from improve.report import markdown
from improve.report.escape import code_span, for_commit, for_markdown
from improve.text import count, printable, quantity

_BEGIN = "<!-- improve:begin (rewritten by each run; add your own text above this line or below the last) -->"
_END = "<!-- improve:end -->"
# If a person deleted a marker, what follows it is theirs: a match never reaches from one beginning past the next.
_OURS = re.compile(rf"<!-- improve:begin (?:(?!<!-- improve:begin ).)*?{_END}", re.DOTALL)
_VALUE = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?%?"
_MOST_ROWS, _MOST_NOTES, _LEAST_REPORT = 30, 20, 4000


@dataclass(frozen=True)
class Story:
    history: History  # of the latest run
    receipt: Receipt
    folder: str
    doubt: str = (
        ""  # why the first baseline is no longer what the pull request is to be compared with
    )

    def value(self, number: float) -> str:
        return quantity(self.history.recipe.goal.metric, number)

    @property
    def subject(self) -> str:
        where = " ".join(filter(None, [self.folder.rstrip("/"), *self.history.started.narrowed]))
        where = f" in {for_commit(where, 80)}" if where else ""
        return for_commit(self.history.recipe.goal.metric, 60) + where

    @property
    def claim(self) -> str:
        change = " to" if self.doubt else f": {self.value(self.receipt.shares[0].before)} →"
        return f"{change} {self.value(self.receipt.shares[-1].after)}"

    @property
    def headline(self) -> str:
        task = self.history.task
        return for_commit(task.title, 200) if task else f"Improve {self.subject}{self.claim}"


def title(story: Story, existing: PullRequest | None) -> str:
    """A person's words stay. Our numbers among them are brought up to date."""
    if not (existing and existing.title):
        return story.headline
    ours = rf"(?<={re.escape(story.subject)})(?:: {_VALUE} →| to) {_VALUE}"
    if not re.search(
        ours, existing.title
    ):  # reworded, so only the baseline tells our numbers from theirs
        ours = rf":? {re.escape(story.value(story.receipt.shares[0].before))} → {_VALUE}"
    return re.sub(ours, story.claim, existing.title, count=1)[:256]


def body(story: Story, existing: PullRequest | None, excess: Callable[[str], int]) -> str:
    old = existing.body if existing else ""
    ours = _OURS.search(old)
    above, below = (
        (old[: ours.start()], old[ours.end() :]) if ours else (old + "\n\n" * bool(old), "")
    )

    def whole(*parts: str) -> str:
        # A patch in the report is quoted as it is, and may hold our markers.
        text = (
            printable("\n\n".join(filter(None, parts)))
            .strip()
            .replace("<!-- improve:", "<!-- improve\u2060:")
        )
        return f"{above}{_BEGIN}\n\n{text}\n\n{_END}{below}"

    overview = _overview(story)
    room = markdown.GITHUB_LIMIT - len(whole(overview).encode()) - 2
    while room >= _LEAST_REPORT:
        text = whole(overview, report := markdown.report(story.history, limit=room))
        if excess(text) <= 0:
            return text
        room = min(room, len(report.encode())) * 4 // 5
    text = whole(
        f"{for_markdown(story.headline)}. There is no room for the report; `improve report` prints it."
    )
    if excess(text) > 0:
        raise ImproveError(
            "The description is full of text that is not improve's. Shorten it, and try again."
        )
    return text


def _overview(story: Story) -> str:
    shares, cautions = story.receipt.shares, _cautions(story)
    if len(shares) == 1:
        return cautions
    kept, attempts = sum(it.kept for it in shares), sum(it.attempts for it in shares)
    costs = [it.cost_usd for it in shares]
    total = ("at least " if None in costs else "") + f"${math.fsum(filter(None, costs)):.2f}"
    cost = f" Cost: {total}." if any(costs) else ""
    parts = [
        f"## {for_markdown(story.headline)}",
        f"{count(len(shares), 'run')} kept {kept} of {count(attempts, 'attempt')}.{cost}",
        cautions,
        _table(story),
        _earlier_notes(shares[:-1]),
        "The report below is that of the latest run. To measure the whole again, run its `improve verify` command "
        f"with {code_span(f'--base origin/{story.receipt.base}')} instead.",
    ]
    return "\n\n".join(filter(None, parts))


def _cautions(story: Story) -> str:
    receipt, lines = story.receipt, []
    if receipt.tip != receipt.shares[-1].head:
        lines.append("The branch has other commits that the latest run did not measure.")
    elif not receipt.only_ours or any(
        a.head != b.base for a, b in itertools.pairwise(receipt.shares)
    ):
        lines.append(
            "The branch also holds commits that improve did not make, and the last number includes them."
        )
    return " ".join([*lines, story.doubt]).strip()


def _table(story: Story) -> str:
    shares = story.receipt.shares
    rows = [
        f"| {for_markdown(it.run, 80)} | {story.value(it.before)} | {story.value(it.after)} | {it.kept} |"
        for it in shares
    ]
    if len(rows) > _MOST_ROWS:
        rows[1 : 1 - _MOST_ROWS] = [f"| ({count(len(rows) - _MOST_ROWS, 'run')} left out) | | | |"]
    return "\n".join(["| Run | Before | After | Kept |", "|---|---|---|---|", *rows])


def _earlier_notes(shares: list[Share]) -> str:
    notes = [
        f"- {for_markdown(note)}"
        for note in dict.fromkeys(note for it in shares for note in it.notes)
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"- {len(notes) - _MOST_NOTES} more are left out."]
    return "\n".join(["**Worth a look, from earlier runs**\n", *notes]) if notes else ""
