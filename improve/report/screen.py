"""The report for a person at a terminal, where folds and Mermaid would be noise."""

from collections.abc import Iterable

from rich import table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from improve.record.history import History
from improve.record.result import Run, run_of
from improve.report import content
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
from improve.report.escape import for_log
from improve.report.terminal import COLOURS
from improve.report.wording import headline, value_name, value_of
from improve.text import one_line, printable

_MOST_ROWS, _MOST_ROWS_AFTER_A_RUN = 15, 6
_MOST_TASKS = 50
_MORE = "For every row and diff: improve report {} --format html > report.html"


def print_report(history: History) -> None:
    console, run = Console(highlight=False), run_of(history)
    _print_heading(console, run, headline(history), work.whereabouts(history))
    _print(
        console,
        [*_worth_a_look(history), _iterations(history), *content.details(history)],
        _MOST_ROWS,
    )
    console.print(Text(f"\n{_MORE.format(history.run)}", "dim"), soft_wrap=True)


def print_digest(history: History) -> None:
    """For one who has just watched the iterations go by, and is about to be told the result."""
    console = Console(highlight=False)
    _print(console, [*_worth_a_look(history), *content.findings(history)], _MOST_ROWS_AFTER_A_RUN)
    console.print(Text(f"\nThe whole report: improve report {history.run}", "dim"), soft_wrap=True)


def print_summary(summary: Overview, watched: bool) -> None:
    console = Console(highlight=False)
    if not watched:
        _print_heading(console, summary, summary.headline, summary.whereabouts)
    _print(console, [*summary.shown, *summary.folded[-1 if watched else 0 :]], _MOST_TASKS)


def _print_heading(console: Console, about: Run | Overview, gist: str, whereabouts: Phrase) -> None:
    console.print(Text.assemble((about.run, "bold"), "  goal: ", _text(about.goal), "\n"))
    result = (about.result, f"bold {COLOURS[about.result]}")
    console.print(Text.assemble(result, f"  {gist}. ", _text(about.reason)))
    console.print(_text(whereabouts), soft_wrap=True)


def _worth_a_look(history: History) -> list[Section]:
    points = attention.first_screen(history)
    return [Section("Worth a look", "", [Bullets(points)])] if points else []


def _iterations(history: History) -> Section:
    latest, total = history.iterations[-_MOST_ROWS:], len(history.iterations)
    rows = [(str(it.iteration), it.verdict, value_of(history, it), it.action) for it in latest]
    gist = (
        f"the last {len(latest)} of {total}; improve log has them all"
        if total > len(latest)
        else ""
    )
    return Section(
        "Iterations", gist, [Table(("#", "Verdict", value_name(history), "Action"), rows, (0, 2))]
    )


def _print(console: Console, sections: Iterable[Section], most: int) -> None:
    for section in sections:
        console.print(
            Text.assemble("\n", (section.title, "bold"), (f"  {section.gist}".rstrip(), "dim"))
        )
        for block in section.shortened(most):
            console.print(Padding(_drawn(block), (0, 0, 0, 2), expand=False))
            if isinstance(
                block, Listing
            ):  # left to the terminal to wrap, so that a command can be copied
                for line in for_log(printable(block.text)).split("\n"):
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
            for column, header in enumerate(block.headers):
                grid.add_column(
                    Text(header),
                    justify="right" if column in block.numeric else "left",
                    overflow="fold",
                )
            for row in block.rows:
                grid.add_row(*map(_text, row))
            return grid


def _text(phrase: Phrase) -> Text:
    return Text(" ").join(
        Text(for_log(one_line(p, 600)), "cyan" * isinstance(p, Code)) for p in parts(phrase)
    )
