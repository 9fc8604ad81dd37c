"""The title and the body. They describe the whole pull request, and leave room for what people add."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, unquote

from improve.errors import ImproveError
from improve.forge.base import PullRequest
from improve.forge.github import LIMIT
from improve.forge.receipt import Receipt, Share
from improve.record import markdown
from improve.record.escape import code_span, for_commit, for_markdown
from improve.record.history import History
from improve.text import count, printable, quantity

_BEGIN = "<!-- improve:begin {} (rewritten by each run; add your own text above this line or below the last) -->"
_END = "<!-- improve:end -->"
_OURS = re.compile(rf"<!-- improve:begin (\S*) [^\n]*-->.*?{_END}", re.DOTALL)
_MOST_ROWS, _MOST_NOTES, _LEAST_REPORT = 30, 20, 4000


@dataclass(frozen=True)
class Story:
    history: History  # of the latest run
    receipt: Receipt
    folder: str
    comparable: bool  # whether the first baseline is still what the pull request is to be compared with

    def value(self, number: float) -> str:
        return quantity(self.history.recipe.goal.metric, number)

    @property
    def headline(self) -> str:
        first, last = self.receipt.shares[0], self.receipt.shares[-1]
        change = f": {self.value(first.before)} →" if self.comparable else " to"
        where = " ".join(filter(None, [self.folder.rstrip("/"), *self.history.started.narrowed]))
        where = f" in {for_commit(where, 80)}" if where else ""
        return f"Improve {for_commit(self.history.recipe.goal.metric, 60)}{where}{change} {self.value(last.after)}"


def title(story: Story, existing: PullRequest | None) -> str:
    """Words that a person put around our title stay, and so does a title that is all theirs."""
    if existing and (ours := _OURS.search(existing.body)):
        return existing.title.replace(unquote(ours[1]), story.headline, 1)[:256]
    return story.headline


def body(story: Story, existing: PullRequest | None, excess: Callable[[str], int]) -> str:
    old = existing.body if existing else ""
    ours = _OURS.search(old)
    above, below = (old[: ours.start()], old[ours.end() :]) if ours else (old + "\n\n" * bool(old), "")

    def whole(*parts: str) -> str:
        # A patch in the report is quoted as it is, and may hold our markers.
        text = printable("\n\n".join(filter(None, parts))).strip().replace("<!-- improve:", "<!-- improve\u2060:")
        return f"{above}{_BEGIN.format(quote(story.headline))}\n\n{text}\n\n{_END}{below}"

    overview = _overview(story)
    room = LIMIT - len(whole(overview).encode()) - 2
    while room >= _LEAST_REPORT:
        text = whole(overview, report := markdown.report(story.history, limit=room))
        if excess(text) <= 0:
            return text
        room = min(room, len(report.encode())) * 4 // 5
    text = whole(f"{for_markdown(story.headline)}. There is no room for the report; `improve report` prints it.")
    if excess(text) > 0:
        raise ImproveError("The description is full of text that is not improve's. Shorten it, and try again.")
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
        "The report below is that of the latest run. To measure the whole again, give its `improve verify` command "
        f"{code_span(f'--base origin/{story.receipt.base}')}.",
    ]
    return "\n\n".join(filter(None, parts))


def _cautions(story: Story) -> str:
    receipt, lines = story.receipt, []
    if receipt.tip != receipt.shares[-1].head:
        lines.append("The branch has other commits that the latest run did not measure.")
    elif not receipt.only_ours or any(a.head != b.base for a, b in itertools.pairwise(receipt.shares)):
        lines.append("The branch also holds commits that improve did not make, and the last number includes them.")
    if not story.comparable:
        lines.append("No run measured the commit where it now leaves its base; `improve verify` can.")
    return " ".join(lines)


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
    notes = [f"- {for_markdown(note)}" for note in dict.fromkeys(note for it in shares for note in it.notes)]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"- {len(notes) - _MOST_NOTES} more are left out."]
    return "\n".join(["**Worth a look, from earlier runs**\n", *notes]) if notes else ""
