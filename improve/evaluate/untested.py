"""Points out the edits of kept work that may change what the code does, where no test looks.

The whole of the work is read at once, so that one coverage run serves it all, and so that the
line numbers are those of the branch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from improve import secrets
from improve.checks import behaviour
from improve.checks.diff import Diff
from improve.checks.scope import scope_of
from improve.errors import ImproveError, describe
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import OutOfTime
from improve.record.events import UntestedEdit
from improve.record.history import History
from improve.text import one_line

ReadCoverage = Callable[[], Reading]


@dataclass(frozen=True)
class Untested:
    """The edits to point out."""

    edits: list[UntestedEdit] = field(default_factory=list)
    problem: str = ""  # why the lines that tests run are not known, so that all edits are listed


def in_run(repository: Repository, history: History, read: ReadCoverage | None) -> Untested:
    """Look at a run's kept work. Without `read`, no command is run."""
    recipe = history.recipe
    scope = scope_of(repository.prefix, recipe, history.started)
    whole = Diff(repository, recipe, scope, history.started.base, history.head)
    rest = Diff(repository, recipe, scope, _after_safe_fixes(history), history.head)
    return in_diff(whole, read, rest)


def in_diff(whole: Diff, read: ReadCoverage | None, rest: Diff | None = None) -> Untested:
    """`rest` is the part of the diff in which more than imports is looked at."""
    found = [*behaviour.changed_code(rest or whole), *behaviour.dropped_imports(whole)]
    problem = ""
    if read and any(edit.lines for _, edit in found):
        uncovered, problem = _uncovered_lines(whole, read)
        if uncovered is not None:
            found = [(path, it) for path, it in found if not _is_run(it, uncovered.get(path))]

    found.sort(key=lambda place: (place[0], place[1].line))
    edits = [UntestedEdit(_stored(path), edit.line, _stored(edit.what)) for path, edit in found]
    return Untested(edits, _stored(problem))


def _after_safe_fixes(history: History) -> str:
    """Give the last commit up to which fixers have applied only what their tools call safe."""
    commit = history.started.base
    for keep in history.keeps:
        worker = history.recipe.worker[keep.worker_index]
        if keep.replays or not worker.is_fixer or worker.unsafe:
            break
        commit = keep.commit or commit
    return commit


def _uncovered_lines(diff: Diff, read: ReadCoverage) -> tuple[dict[str, set[int]] | None, str]:
    """Give the lines by their path from the repository's root, or else the reason."""
    if diff.recipe.coverage == "unknown":
        return None, "the recipe has no test run that measures coverage"
    try:
        reading = read()
    except OutOfTime:
        return None, "max_time ran out"
    except (ImproveError, OSError) as error:
        return None, describe(error).partition("\n")[0].rstrip(".")
    if reading.error:
        return None, f"the coverage run failed: {reading.error.rstrip('.')}"
    if reading.uncovered is None:
        return None, "the coverage run names no lines"
    return {diff.scope.prefix + path: set(lines) for path, lines in reading.uncovered.items()}, ""


def _is_run(edit: behaviour.Edit, uncovered: set[int] | None) -> bool:
    """A file that coverage does not list was not run."""
    return uncovered is not None and bool(edit.lines) and uncovered.isdisjoint(edit.lines)


def _stored(text: str) -> str:
    return one_line(secrets.redact(text), 200)
