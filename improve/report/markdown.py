"""The report in Markdown: the answer on the first screen, the rest folded, and the whole within a limit."""

from collections.abc import Iterable, Sequence
from html import escape

from improve.record.events import Iteration
from improve.record.history import History
from improve.record.result import run_of
from improve.report import content, mermaid
from improve.report.content import attention, work
from improve.report.content.blocks import (
    Block,
    Bullets,
    Code,
    Listing,
    Overview,
    Paragraph,
    Phrase,
    Section,
    Table,
    parts,
)
from improve.report.escape import code_block, code_span, for_markdown
from improve.report.wording import headline, value_name, value_of

GITHUB_LIMIT = 65_536  # for a pull request's body, or a comment
_SHORT_TABLE = 12  # rows
_FEWEST_ROWS = 3
_LONGEST_ACTION, _LONGEST_PHRASE = 200, 600
_SHORTEST_ROW = 16  # bytes
_CUT = "The rest is left out for length. `improve report` has it."


def report(history: History, limit: int = GITHUB_LIMIT) -> str:
    """`limit` is held in UTF-8 bytes, which are never fewer than characters, however a forge counts those."""
    opening, chart, sections = _opening(history), mermaid.chart(history), content.details(history)
    log = f"### Log\nRecorded in {for_markdown(history.log)}"

    def body(most: int) -> list[str]:
        table, folds = _iterations(history, most), [_section(section, most) for section in sections]
        if len(history.iterations) <= _SHORT_TABLE:
            return [*opening, table, chart, *folds]
        # The heading goes inside the fold, because scripts expect the table on the line after it.
        return [
            *opening,
            chart,
            _fold("Iterations", f"the baseline and {len(history.attempts)} attempts", table),
            *folds,
        ]

    def fits(pieces: list[str]) -> bool:
        return len(_joined(pieces).encode()) <= limit

    low, high = _FEWEST_ROWS, max(_FEWEST_ROWS, limit // _SHORTEST_ROW)
    if fits(whole := [*body(high), log]):
        return _joined(whole)
    if not fits([*(pieces := body(low)), log]):
        while pieces and not fits([*pieces, _CUT, log]):
            del pieces[pieces.index(chart) if chart in pieces else -1]
        return _joined([*pieces, _CUT, log]) if pieces else _CUT if fits([_CUT]) else ""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits([*body(middle), log]) else (low, middle)
    return _joined([*body(low), log])


def _joined(pieces: Iterable[str]) -> str:
    return "\n\n".join(filter(None, pieces)) + "\n"


def summary_report(summary: Overview) -> str:
    opening = _heading(
        summary.goal, summary.result, summary.headline, summary.reason, summary.whereabouts
    )
    for most in (2**power for power in range(9, -1, -1)):
        shown = [
            f"### {part.title}\n" + "\n\n".join(map(_block, part.shortened(most)))
            for part in summary.shown
        ]
        folds = [_section(part, most) for part in summary.folded]
        text = _joined(
            [*opening, *shown, *folds, f"### Log\nRecorded in {for_markdown(summary.log)}"]
        )
        if len(text.encode()) <= GITHUB_LIMIT:
            break
    return text


def _heading(goal: str, result: str, gist: str, reason: str, whereabouts: Phrase) -> list[str]:
    return [
        "## Improve Loop Report",
        f"### Goal\n{for_markdown(goal)}",
        f"### Result: {result}",
        f"**{for_markdown(gist)}.** {for_markdown(reason, _LONGEST_PHRASE)}",
        _phrase(whereabouts),
    ]


def _opening(history: History) -> list[str]:
    run, points = run_of(history), attention.first_screen(history)
    heading = _heading(
        run.goal, run.result, headline(history), run.reason, work.whereabouts(history)
    )
    return [*heading, f"#### Worth a look\n{_block(Bullets(points))}" if points else ""]


def _iterations(history: History, most: int) -> str:
    metric, shown = value_name(history), _most_telling(history.iterations, most)
    headers = ["#", "Action", for_markdown(metric[0].upper() + metric[1:]), "Verdict"]
    # Unpadded, so that a row can be matched by a script and a long action does not widen every line.
    lines = [
        "### Iterations",
        _row(headers),
        "|" + "|".join("-" * (len(header) + 2) for header in headers) + "|",
    ]
    for it in shown:
        action, verdict = (
            for_markdown(it.action, _LONGEST_ACTION),
            it.verdict if it.iteration else "-",
        )
        lines.append(_row([str(it.iteration), action, value_of(history, it), verdict]))
    if more := len(history.iterations) - len(shown):
        keeps = len(history.keeps) - sum(it.verdict == "keep" for it in shown)
        lines.append(
            f"\n{more} more left out, {keeps or 'none'} of them kept. The log has every row."
        )
    return "\n".join(lines)


def _most_telling(iterations: list[Iteration], most: int) -> list[Iteration]:
    """The baseline and the last attempt, then keeps, then the others; of each kind, the latest."""
    ends = (0, len(iterations) - 1)
    ranked = sorted(
        iterations, key=lambda it: (it.iteration not in ends, it.verdict != "keep", -it.iteration)
    )
    return sorted(ranked[:most], key=lambda it: it.iteration)


def _section(section: Section, most: int) -> str:
    return _fold(section.title, section.gist, "\n\n".join(map(_block, section.shortened(most))))


def _fold(title: str, gist: str, body: str) -> str:
    return f"<details>\n<summary><b>{title}</b>{f': {escape(gist)}' if gist else ''}</summary>\n\n{body}\n\n</details>"


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return _phrase(block.text)
        case Bullets():
            return "\n".join(f"- {_phrase(row)}" for row in block.rows)
        case Listing():
            return f"{_phrase(block.caption)}\n\n{code_block(block.text, block.language)}"
        case Table():
            rule = [
                "--:" if column in block.numeric else "---" for column in range(len(block.headers))
            ]
            return "\n".join(
                map(_row, [block.headers, rule, *([*map(_cell, row)] for row in block.rows)])
            )


def _phrase(phrase: Phrase) -> str:
    return " ".join(
        (code_span if isinstance(p, Code) else for_markdown)(p, _LONGEST_PHRASE)
        for p in parts(phrase)
    )


def _cell(text: str) -> str:
    """A table is split at its bars before code is recognised."""
    return _phrase(text).replace("|", r"\|") if isinstance(text, Code) else _phrase(text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
