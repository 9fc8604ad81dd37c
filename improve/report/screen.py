"""The report for a person at a terminal, where folds and Mermaid would be noise."""

from collections.abc import Iterable

from rich import table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from improve.record.history import History
from improve.record.result import Run, run_of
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
from improve.report.escape import for_log
from improve.report.terminal import COLOURS
from improve.report.wording import headline, wording_for
from improve.text import one_line, printable

_LONGEST_WHOLE_NAME = 45  # in the first column of a table, which does not break it
_MOST_ROWS = 15
_MOST_ROWS_AFTER_A_RUN = 6
_MOST_TASKS = 50
_LONGEST_PHRASE = 600


def print_report(history: History) -> None:
    console = Console(highlight=False)
    _print_heading(console, run_of(history), headline(history), work.where_it_is(history))
    sections = [*_worth_a_look(history), _iterations(history), *outline.details(history)]
    _print_sections(console, sections, _MOST_ROWS)
    command = f"improve report {history.run} --format html > report.html"
    console.print(Text(f"\nFor every row and diff: {command}", "dim"), soft_wrap=True)


def print_digest(history: History) -> None:
    """Print only what is new to a person who has just watched the run."""
    console = Console(highlight=False)
    sections = [*_worth_a_look(history), *outline.findings(history)]
    _print_sections(console, sections, _MOST_ROWS_AFTER_A_RUN)
    console.print(Text(f"\nThe whole report: improve report {history.run}", "dim"), soft_wrap=True)


def print_overview(overview: Overview, watched: bool) -> None:
    """Print the report of several runs. `watched` says that the reader has seen their progress."""
    console = Console(highlight=False)
    if watched:
        sections = [*overview.shown, overview.folded[-1]]  # the last is the cost
    else:
        _print_heading(console, overview, overview.headline, overview.where_it_is)
        sections = [*overview.shown, *overview.folded]
    _print_sections(console, sections, _MOST_TASKS)


def print_sections(sections: Iterable[ReportSection], most_rows: int) -> None:
    _print_sections(Console(highlight=False), sections, most_rows)


def _print_heading(console: Console, about: Run | Overview, gist: str, where_it_is: Phrase) -> None:
    console.print(Text.assemble((about.run, "bold"), "  goal: ", _text(about.goal), "\n"))
    result = (about.result, f"bold {COLOURS[about.result]}")
    console.print(Text.assemble(result, f"  {gist}. ", _text(about.reason)))
    console.print(_text(where_it_is), soft_wrap=True)


def _worth_a_look(history: History) -> list[ReportSection]:
    points = attention.first_screen(history)
    return [ReportSection("Worth a look", "", [Bullets(points)])] if points else []


def _iterations(history: History) -> ReportSection:
    wording = wording_for(history)
    latest = history.iterations[-_MOST_ROWS:]
    columns = {wording.value_name(): wording.value, **wording.more_columns()}
    rows = []
    for it in latest:
        figures = [cell(it) for cell in columns.values()]
        rows.append((str(it.iteration), it.fate, *figures, it.action))
    numeric = (0, *range(2, 2 + len(columns)))
    table = Table(("#", "Verdict", *columns, "Action"), rows, numeric)
    gist = ""
    if len(history.iterations) > len(latest):
        gist = f"the last {len(latest)} of {len(history.iterations)}; improve log has them all"
    return ReportSection("Iterations", gist, [table])


def _print_sections(console: Console, sections: Iterable[ReportSection], most_rows: int) -> None:
    for section in sections:
        gist = f"  {section.gist}".rstrip()
        console.print(Text.assemble("\n", (section.title, "bold"), (gist, "dim")))
        for block in section.shortened(most_rows):
            console.print(Padding(_drawn(block), (0, 0, 0, 2), expand=False))
            if isinstance(block, Listing):
                _print_code(console, block.text)


def _print_code(console: Console, code: str) -> None:
    """Print lines for the terminal to wrap, so that a command can be copied."""
    for line in for_log(printable(code)).split("\n"):
        console.print(Text(f"    {line}", "cyan"), soft_wrap=True)


def _drawn(block: Block) -> RenderableType:
    match block:
        case Paragraph():
            return _text(block.text)
        case Listing():
            return _text(block.caption)
        case Bullets():
            grid = table.Table.grid(table.Column(), table.Column(overflow="fold"), padding=(0, 1))
            for phrase in block.rows:
                grid.add_row("-", _text(phrase))
            return grid
        case Table():
            grid = table.Table(box=None, pad_edge=False, header_style="dim")
            longest_name = max((len(_text(row[0])) for row in block.rows), default=0)
            for column, header in enumerate(block.headers):
                grid.add_column(
                    Text(header),
                    justify="right" if column in block.numeric else "left",
                    overflow="fold",
                    min_width=None if column else min(longest_name, _LONGEST_WHOLE_NAME),
                )
            for row in block.rows:
                grid.add_row(*map(_text, row))
            return grid


def _text(phrase: Phrase) -> Text:
    pieces = []
    for part in parts(phrase):
        style = "cyan" if isinstance(part, Code) else ""
        pieces.append(Text(for_log(one_line(part, _LONGEST_PHRASE)), style))
    return Text(" ").join(pieces)
