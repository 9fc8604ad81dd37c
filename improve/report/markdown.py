"""The report in Markdown: the answer first, the rest folded, and the whole within a size limit."""

from collections.abc import Iterable, Sequence
from html import escape

from improve.record.events import Iteration
from improve.record.history import History
from improve.record.result import Run, run_of
from improve.report import mermaid
from improve.report.content import attention, outline, work
from improve.report.content.blocks import (
    Block,
    Bullets,
    Code,
    Listing,
    Overview,
    Paragraph,
    Phrase,
    ReportSection,
    Table,
    parts,
)
from improve.report.escape import code_block, code_span, for_markdown
from improve.report.wording import headline, wording_for
from improve.text import paragraphs

GITHUB_LIMIT = 65_536  # for a pull request's body, or a comment
_MOST_UNFOLDED_ROWS = 12
_FEWEST_ROWS = 3
_OVERVIEW_ROWS = (512, 256, 128, 64, 32, 16, 8, 4, 2, 1)  # tried in turn, until the report fits
_LONGEST_ACTION = 200
_LONGEST_PHRASE = 600
_SHORTEST_ROW = 16  # bytes
_CUT = "The rest is left out for length. `improve report` has it."


def report(history: History, limit: int = GITHUB_LIMIT) -> str:
    """Write a run's report, with as many rows in its tables and lists as fit in `limit`.

    The limit is in UTF-8 bytes, which are never fewer than characters, however a forge counts.
    """
    opening = _opening(history)
    chart = mermaid.charts(history)
    sections = outline.details(history)
    log = _log(history.log)

    def body(most_rows: int) -> list[str]:
        table = _iterations(history, most_rows)
        folds = [_section(section, most_rows) for section in sections]
        if len(history.iterations) <= _MOST_UNFOLDED_ROWS:
            return [*opening, table, chart, *folds]
        # The heading goes inside the fold, because scripts expect the table on the line after it.
        gist = f"the baseline and {len(history.attempts)} attempts"
        return [*opening, chart, fold("Iterations", gist, table), *folds]

    low = _FEWEST_ROWS
    high = max(_FEWEST_ROWS, limit // _SHORTEST_ROW)
    whole = [*body(high), log]
    if _fits(whole, limit):
        return _joined(whole)
    shortest = body(low)
    if not _fits([*shortest, log], limit):
        return _cut_short(shortest, chart, log, limit)
    while high - low > 1:
        middle = (low + high) // 2
        if _fits([*body(middle), log], limit):
            low = middle
        else:
            high = middle
    return _joined([*body(low), log])


def _cut_short(body: list[str], chart: str, log: str, limit: int) -> str:
    """Drop the chart, and then pieces from the end, until the rest fits."""
    pieces = list(body)
    while pieces and not _fits([*pieces, _CUT, log], limit):
        if chart in pieces:
            pieces.remove(chart)
        else:
            pieces.pop()
    if pieces:
        return _joined([*pieces, _CUT, log])
    return _CUT if _fits([_CUT], limit) else ""


def overview_report(overview: Overview, limit: int = GITHUB_LIMIT) -> str:
    """Write the report of several runs, with as many rows as fit in `limit` bytes."""
    heading = _heading(overview, overview.headline, overview.where_it_is)
    for most_rows in _OVERVIEW_ROWS:
        shown = [headed(part, most_rows, level=3) for part in overview.shown]
        folds = [_section(part, most_rows) for part in overview.folded]
        pieces = [*heading, *shown, *folds, _log(overview.log)]
        if _fits(pieces, limit):
            break
    return _joined(pieces)


def headed(section: ReportSection, most_rows: int, level: int) -> str:
    """Write a section under a heading, with nothing folded."""
    return f"{'#' * level} {section.title}\n{_blocks(section, most_rows)}"


def _fits(pieces: list[str], limit: int) -> bool:
    return len(_joined(pieces).encode()) <= limit


def _joined(pieces: Iterable[str]) -> str:
    return paragraphs(pieces) + "\n"


def _heading(about: Run | Overview, gist: str, where_it_is: Phrase) -> list[str]:
    return [
        "## Improve Loop Report",
        f"### Goal\n{for_markdown(about.goal)}",
        f"### Result: {about.result}",
        f"**{for_markdown(gist)}.** {for_markdown(about.reason, _LONGEST_PHRASE)}",
        _phrase(where_it_is),
    ]


def _opening(history: History) -> list[str]:
    pieces = _heading(run_of(history), headline(history), work.where_it_is(history))
    if points := attention.first_screen(history):
        pieces.append(f"#### Worth a look\n{_block(Bullets(points))}")
    return pieces


def _log(path: str) -> str:
    return f"### Log\nRecorded in {for_markdown(path)}"


def _iterations(history: History, most_rows: int) -> str:
    wording = wording_for(history)
    name = wording.value_name()
    headers = ["#", "Action", for_markdown(name[0].upper() + name[1:]), "Verdict"]
    more_columns = wording.more_columns()  # last, since scripts know the others by their places
    headers += map(for_markdown, more_columns)
    rule = "|".join("-" * (len(header) + 2) for header in headers)
    # Unpadded, so that a script can match a row, and a long action does not widen every line.
    lines = ["### Iterations", _row(headers), f"|{rule}|"]
    shown = _most_important(history.iterations, most_rows)
    for it in shown:
        action = for_markdown(it.action, _LONGEST_ACTION)
        verdict = "-" if it.verdict == "baseline" else it.fate
        more = [cell(it) for cell in more_columns.values()]
        lines.append(_row([str(it.iteration), action, wording.value(it), verdict, *more]))
    if left_out := len(history.iterations) - len(shown):
        keeps = len(history.keeps) - sum(it.is_kept for it in shown)
        lines.append(
            f"\n{left_out} more left out, {keeps or 'none'} of them kept. The log has every row."
        )
    return "\n".join(lines)


def _most_important(iterations: list[Iteration], most: int) -> list[Iteration]:
    """Choose the baseline and the last attempt, then the latest keeps, then the latest others."""
    ends = (0, len(iterations) - 1)

    def rank(it: Iteration) -> tuple[bool, bool, int]:
        return it.iteration in ends, it.verdict == "keep", it.iteration

    chosen = sorted(iterations, key=rank, reverse=True)[:most]
    return sorted(chosen, key=lambda it: it.iteration)


def _section(section: ReportSection, most_rows: int) -> str:
    return fold(section.title, section.gist, _blocks(section, most_rows))


def fold(title: str, gist: str, body: str) -> str:
    summary = f"<b>{title}</b>"
    if gist:
        summary += f": {escape(gist)}"
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"


def _blocks(section: ReportSection, most_rows: int) -> str:
    return "\n\n".join(map(_block, section.shortened(most_rows)))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return _phrase(block.text)
        case Bullets():
            return "\n".join(f"- {_phrase(row)}" for row in block.rows)
        case Listing():
            return f"{_phrase(block.caption)}\n\n{code_block(block.text, block.language)}"
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    rule = ["--:" if column in table.numeric else "---" for column in range(len(table.headers))]
    lines = [_row(table.headers), _row(rule)]
    for row in table.rows:
        lines.append(_row([_cell(cell) for cell in row]))
    return "\n".join(lines)


def _phrase(phrase: Phrase) -> str:
    return " ".join(map(_escaped, parts(phrase)))


def _escaped(text: str) -> str:
    if isinstance(text, Code):
        return code_span(text, _LONGEST_PHRASE)
    return for_markdown(text, _LONGEST_PHRASE)


def _cell(text: str) -> str:
    if isinstance(text, Code):  # a table is split at its bars before code is recognised
        return _escaped(text).replace("|", r"\|")
    return _escaped(text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
