"""Writes a pull request's title and body, which cover all its runs and keep what people add."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from improve.errors import ImproveError
from improve.forge.base import PullRequest
from improve.forge.offer import Offer
from improve.forge.receipt import Receipt, Share
from improve.report import markdown
from improve.report.escape import code_span, for_commit, for_markdown
from improve.text import count, paragraphs, printable, quantities, quantity

_BEGIN = (
    "<!-- improve:begin "
    "(rewritten by each run; add your own text above this line or below the last) -->"
)
_END = "<!-- improve:end -->"
# If a person deleted a marker, what follows it is theirs. So a match never reaches from one
# beginning past the next.
_OURS = re.compile(rf"<!-- improve:begin (?:(?!<!-- improve:begin ).)*?{_END}", re.DOTALL)
_VALUE = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?%?"
_LONGEST_TITLE = 256
_MOST_ROWS = 30
_MOST_SHOWN = 4  # of each list on the first screen
_MOST_FOLDED = 20
_LONGEST_POINT = 400
_LEAST_REPORT = 4000  # bytes


@dataclass(frozen=True)
class Facts:
    """What the title and the body are written from."""

    offer: Offer  # of the latest run
    receipt: Receipt
    branch: str | None  # as a reviewer's clone has it
    changed_lines: int
    caveat: str = ""  # why the pull request can no longer be compared with its first baseline

    @property
    def subject(self) -> str:
        """Such as "coverage in src"."""
        metric = for_commit(self.offer.goal.metric, 60)
        where = " ".join(filter(None, self.offer.places))
        return f"{metric} in {for_commit(where, 80)}" if where else metric

    @property
    def baseline(self) -> str:
        return quantity(self.offer.goal.metric, self.receipt.shares[0].before)

    @property
    def claim(self) -> str:
        """The numbers that follow the subject."""
        first, last = self.receipt.shares[0], self.receipt.shares[-1]
        before, after = quantities(self.offer.goal.metric, first.before, last.after)
        return f" to {after}" if self.caveat else f": {before} → {after}"

    @property
    def headline(self) -> str:
        if self.offer.title:
            return for_commit(self.offer.title, 200)
        job = f" ({self.offer.job})" if self.offer.job else ""
        return f"Improve {self.subject}{self.claim}{job}"


def title(facts: Facts, existing: PullRequest | None) -> str:
    """Write the title. In an existing one, only our numbers are brought up to date."""
    if not (existing and existing.title):
        return facts.headline
    numbers = rf"(?<={re.escape(facts.subject)})(?:: {_VALUE} →| to) {_VALUE}"
    if not re.search(numbers, existing.title):
        # A person has reworded it, so only the baseline tells our numbers from theirs.
        numbers = rf":? {re.escape(facts.baseline)} → {_VALUE}"
    return re.sub(numbers, facts.claim, existing.title, count=1)[:_LONGEST_TITLE]


def body(facts: Facts, existing: PullRequest | None, excess: Callable[[str], int]) -> str:
    """Write the body, with as much of the latest run's report as the forge has room for."""
    above, below = _around_our_text(existing.body if existing else "")

    def whole(*parts: str) -> str:
        text = printable(paragraphs(parts)).strip()
        # A patch in the report is quoted as it is, and may hold our markers.
        text = text.replace("<!-- improve:", "<!-- improve\u2060:")
        return f"{above}{_BEGIN}\n\n{text}\n\n{_END}{below}"

    overview = _overview(facts)
    room = markdown.GITHUB_LIMIT - len(whole(overview, _folded_report("")).encode())
    while room >= _LEAST_REPORT:
        report = facts.offer.report(facts.branch, room)
        text = whole(overview, _folded_report(report))
        if excess(text) <= 0:
            return text
        room = min(room, len(report.encode())) * 4 // 5
    headline = for_markdown(facts.headline)
    text = whole(f"{headline}. There is no room for the report; `improve report` prints it.")
    if excess(text) > 0:
        raise ImproveError(
            "The description is full of text that is not improve's. Shorten it, and try again."
        )
    return text


def _around_our_text(old: str) -> tuple[str, str]:
    """Return what people have written above our part of a body, and below it."""
    if not old:
        return "", ""
    if ours := _OURS.search(old):
        return old[: ours.start()], old[ours.end() :]
    return f"{old}\n\n", ""


def _folded_report(report: str) -> str:
    return markdown.fold("The report of the latest run", "", report.strip())


def _overview(facts: Facts) -> str:
    """Write the first screen: the gain, what was found, and what to read closely."""
    shares = facts.receipt.shares
    latest_first = facts.receipt.parts[::-1]
    bugs = [for_markdown(bug, _LONGEST_POINT) for it in latest_first for bug in it.bugs or []]
    missed = [
        f"{code_span(f'{bug.path}:{bug.line}')} {code_span(bug.change, 150)}"
        for share in latest_first
        for bug in share.missed_bugs
    ]
    notes = [note for it in latest_first for note in [*it.dropped, *it.notes]]
    parts = [
        _gain(facts),
        _cautions(facts),
        _listed("Bugs that the worker says it found (unverified)", bugs),
        _listed("Planted bugs that the tests miss", missed),
        _listed("Read closely", [for_markdown(note, _LONGEST_POINT) for note in notes]),
        _runs(facts) if len(shares) > 1 else "",
    ]
    return paragraphs(parts)


def _gain(facts: Facts) -> str:
    shares = facts.receipt.shares
    gain = shares[-1].summary or facts.headline
    size = count(facts.changed_lines, "changed line")
    return f"**{for_markdown(gain)}**, with {size}. {_cost(facts.receipt)}".strip()


def _listed(heading: str, points: list[str]) -> str:
    """Show the first few points, which are escaped already, and fold the others."""
    lines = [f"- {point}" for point in dict.fromkeys(points)]
    shown, more = lines[:_MOST_SHOWN], lines[_MOST_SHOWN:]
    if not shown:
        return ""
    text = "\n".join([f"#### {heading}", *shown])
    if not more:
        return text
    folded = more[:_MOST_FOLDED]
    if len(more) > _MOST_FOLDED:
        folded.append(f"- {len(more) - _MOST_FOLDED} more are left out.")
    return paragraphs([text, markdown.fold(f"{len(more)} more", "", "\n".join(folded))])


def _runs(facts: Facts) -> str:
    base_flag = code_span(f"--base origin/{facts.receipt.base}")
    advice = (
        "To measure the whole again, run the `improve verify` command of the latest run's report "
        f"with {base_flag} instead."
    )
    return markdown.fold(
        "Each run", "", paragraphs([_totals(facts.receipt.shares), _table(facts), advice])
    )


def _totals(shares: list[Share]) -> str:
    kept = sum(share.kept for share in shares)
    attempts = sum(share.attempts for share in shares)
    return f"{count(len(shares), 'run')} kept {kept} of {count(attempts, 'attempt')}."


def _cost(receipt: Receipt) -> str:
    if not receipt.cost_usd:
        return ""
    is_known = all(part.cost_usd is not None for part in receipt.parts)
    return f"Cost: {'' if is_known else 'at least '}${receipt.cost_usd:.2f}."


def _cautions(facts: Facts) -> str:
    receipt = facts.receipt
    has_gap = any(one.head != later.base for one, later in itertools.pairwise(receipt.shares))
    caution = ""
    if receipt.tip != receipt.shares[-1].head:
        caution = "The branch has other commits that the latest run did not measure."
    elif has_gap or not receipt.only_ours:
        caution = (
            "The branch also holds commits that improve did not make, "
            "and the last number includes them."
        )
    return f"{caution} {facts.caveat}".strip()


def _table(facts: Facts) -> str:
    rows = []
    for share in facts.receipt.shares:
        before, after = quantities(facts.offer.goal.metric, share.before, share.after)
        rows.append(f"| {for_markdown(share.run, 80)} | {before} | {after} | {share.kept} |")
    left_out = len(rows) - _MOST_ROWS
    if left_out > 0:  # the first run stays, for its baseline
        rows = [rows[0], f"| ({count(left_out, 'run')} left out) | | | |", *rows[1 + left_out :]]
    return "\n".join(["| Run | Before | After | Kept |", "|---|---|---|---|", *rows])
