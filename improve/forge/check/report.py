"""The views of a check: its report, and the annotations of a job in GitHub Actions."""

import re
import shlex
from collections.abc import Iterator

from improve.bugs.plant import forms_for
from improve.forge.check.result import CheckResult
from improve.measure.reading import A_WRONG_VALUE
from improve.report import markdown
from improve.report.content.blocks import (
    Block,
    Bullets,
    Code,
    Listing,
    Paragraph,
    ReportSection,
    Table,
)
from improve.report.escape import annotation
from improve.text import consecutive, count, line_ranges, listing, printable

MOST_ROWS = 20
_MOST_ANNOTATIONS = 10  # of each level; GitHub drops the rest
_LINES_OF_OUTPUT = 30
_STACK_FRAME = re.compile(r"\s+at \S")  # Node's come after the error, and would push it out


def as_markdown(result: CheckResult) -> str:
    first, *others = sections(result)
    parts = [markdown.headed(first, MOST_ROWS, level=2)]
    parts += [markdown.headed(section, MOST_ROWS, level=3) for section in others]
    return "\n\n".join(parts) + "\n"


def sections(result: CheckResult) -> list[ReportSection]:
    found = [
        _verdict(result),
        _broken_tests(result),
        _new_findings(result),
        _uncovered_lines(result),
        _missed_bugs(result),
        ReportSection("Notes", "", [Bullets(result.notes)]) if result.notes else None,
        _next_step(result),
    ]
    return [section for section in found if section]


def _verdict(result: CheckResult) -> ReportSection:
    title = f"improve check: {'FAILED' if result.failures else 'PASSED'}"
    compared = Paragraph(("Compared with", Code(result.base_name), f"at {result.base[:12]}."))
    if result.why_nothing_ran:
        return ReportSection(title, "", [Paragraph(result.why_nothing_ran), compared])
    points = [f"Fails: {failure.rstrip('.')}." for failure in result.failures]
    return ReportSection(title, "", [Bullets(points + _what_holds(result)), compared])


def _what_holds(result: CheckResult) -> list[str]:
    points = []
    lines = result.changed_lines
    if not result.broken_tests and not result.other_failures:
        points.append("No test is broken.")
    if result.linters and not result.new_findings and not result.other_failures:
        points.append(f"No new finding from {listing(result.linters, 8)}.")
    if lines.total and result.is_covered_enough:
        is_compared = lines.uncovered and result.min_coverage is not None
        enough = f", which meets {result.minimum}" if is_compared else ""
        points.append(f"Tests run {result.share_covered}{enough}.")
    if planted := result.caught_bugs + len(result.missed_bugs):
        points.append(f"Tests catch {result.caught_bugs} of {count(planted, 'planted bug')}.")
    return points


def _broken_tests(result: CheckResult) -> ReportSection | None:
    blocks: list[Block] = []
    if result.broken_tests:
        blocks.append(Bullets([(Code(name),) for name in result.broken_tests]))
    elif result.output:
        lines = printable(result.output).strip("\n").split("\n")
        lines = [line for line in lines if not _STACK_FRAME.match(line)][-_LINES_OF_OUTPUT:]
        blocks.append(Listing("Its output ends:", "\n".join(it[:300] for it in lines), "text"))
    title = "Broken tests" if result.broken_tests else "What failed"
    return ReportSection(title, "", blocks) if blocks else None


def _new_findings(result: CheckResult) -> ReportSection | None:
    rows = [(Code(it.place), it.rule_and_message) for it in result.new_findings]
    table = Table(("Place", "Finding"), rows)
    return ReportSection("New findings", "", [table]) if rows else None


def _uncovered_lines(result: CheckResult) -> ReportSection | None:
    by_path = result.changed_lines.uncovered.items()
    most_first = sorted(by_path, key=lambda entry: len(entry[1]), reverse=True)
    rows = [(Code(path), line_ranges(lines, 12)) for path, lines in most_first]
    table = Table(("File", "Lines"), rows)
    return ReportSection("Changed lines that no test runs", "", [table]) if rows else None


def _missed_bugs(result: CheckResult) -> ReportSection | None:
    if not result.missed_bugs:
        return None
    why = "The tests still pass with each of these changes. That does not fail the check."
    if result.misses_a_wrong_value:
        why += f" {A_WRONG_VALUE}"
    rows = [(Code(f"{bug.path}:{bug.line}"), Code(bug.change)) for bug in result.missed_bugs]
    blocks: list[Block] = [Paragraph(why), Table(("Place", "Change"), rows)]
    return ReportSection("Planted bugs that no test caught", "", blocks)


def _next_step(result: CheckResult) -> ReportSection | None:
    can_be_a_metric = all(forms_for(bug.path).has_switch for bug in result.missed_bugs)
    if result.changed_lines.uncovered:
        recipe, goal = result.recipe, "coverage >= 100"
    elif result.missed_bugs and can_be_a_metric and result.recipe == "coverage":
        recipe, goal = "mutation", "caught >= 100"
    else:
        return None
    words = ["improve", "run", recipe, "--changed-since", result.base_name, "--goal", goal]
    command = shlex.join(words)
    if result.folder:
        command = f"cd {shlex.quote(result.folder)} && {command}"
    where = "From the repository's root, this" if result.folder else "This"
    caption = f"{where} has an agent write the missing tests:"
    return ReportSection("To close the gap", "", [Listing(caption, command, "sh")])


def annotations(result: CheckResult) -> Iterator[str]:
    """Yield the workflow commands that mark lines in the pull request's diff."""
    errors = [
        annotation("error", f"New finding {it.rule}".strip(), it.message, it.path, it.line)
        for it in result.new_findings
    ]
    errors += [annotation("error", "Broken test", name) for name in result.broken_tests]
    errors += [annotation("error", "Check failed", why) for why in result.other_failures]
    warnings = []
    for path, lines in result.changed_lines.uncovered.items():
        for first, last in consecutive(lines):
            message = "No test runs this line." if first == last else "No test runs these lines."
            warnings.append(annotation("warning", "Not covered", message, path, first, last))
    notices = [
        annotation("notice", "No test caught this bug", bug.change, bug.path, bug.line)
        for bug in result.missed_bugs
    ]
    for commands in (errors, warnings, notices):
        yield from commands[:_MOST_ANNOTATIONS]
