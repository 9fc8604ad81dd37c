"""What can be saved of a change that fails a guard.

That is the part of it that passes, and the new tests that failed, which may have found a bug.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from improve import secrets
from improve.checks.diff import Diff
from improve.checks.suites import changed_tests
from improve.checks.suites.excise import files_without
from improve.decide import Decision
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.repository import ABSENT
from improve.measure.titles import ReportedNames
from improve.record.events import Suspect
from improve.text import clip, decode, listing, one_line, printable

MOST_TRIALS = 8
_MOST_SUSPECTS = 10


@dataclass(frozen=True)
class FailingTests:
    """The new tests of a change that fail, and their files without them."""

    tests: list[Suspect]
    files: dict[str, bytes | None]  # None for a new file that had no other tests


def with_suspects(diff: Diff, best: Evidence, whole: Evaluation) -> Evaluation:
    """Add the new tests that failed. One that is only unstable has found no bug."""
    failing = _find_in_source(diff, whole.evidence.failing_tests - best.failing_tests)
    return replace(whole, suspects=failing.tests[:_MOST_SUSPECTS])


def best_part(
    diff: Diff,
    best: Evidence,
    whole: Evaluation,
    evaluate: Callable[[str, Evidence], Evaluation],
) -> Evaluation:
    """Drop the failing new tests; then halve the files, and take each half that adds to the gain.

    `evaluate` is called with a commit of each part, and best, at most `MOST_TRIALS` times. If no
    part is worth keeping, the result is the whole change's.
    """
    goal = diff.recipe.goal
    whole = with_suspects(diff, best, whole)
    to_drop = _tests_to_drop(whole.evidence, best)
    failing = _find_in_source(diff, to_drop)
    entries = _without_failing_tests(diff, failing)
    paths = sorted(entries)
    inseparable = _possible_moves(diff)

    def split(part: list[str], refused: Evaluation) -> list[list[str]]:
        if inseparable.intersection(part):
            return [[path for path in paths if path not in inseparable]]
        blameless = [path for path in part if path not in refused.files_at_fault]
        return [blameless] if 0 < len(blameless) < len(part) else _halves(part)

    queue = [paths] if failing.files else split(paths, whole)
    left_out = dict(whole.evidence.to_leave_out)
    taken: list[str] = []
    reached: float | None = None  # by those files
    kept: Evaluation | None = None
    rest: Evaluation | None = None  # of all but the failing tests
    for _ in range(MOST_TRIALS):
        part = [path for path in queue.pop(0) if path in entries] if queue else []
        if not part:
            break
        chosen = {path: entries[path] for path in taken + part if path in entries}
        evaluation = evaluate(diff.repository.compose(best.commit, chosen, "Part\n"), best)
        if evaluation.best:
            best = evaluation.best
            whole = replace(whole, best=best)

        if failing.files and len(chosen) == len(entries):
            rest = evaluation
        if evaluation.decision.outcome in ("rejected", "broken"):
            to_drop |= _tests_to_drop(evaluation.evidence, best)
            more = _find_in_source(diff, to_drop)
            if len(more.tests) == len(failing.tests):
                queue = sorted(queue + split(part, evaluation), key=len, reverse=True)
                continue
            failing = more  # a later stage found these, so the same part is tried without them
            entries = _without_failing_tests(diff, failing)
            left_out |= evaluation.evidence.to_leave_out
            queue.insert(0, part)
            continue

        value = evaluation.evidence.reading.metrics.get(goal.metric)
        before = best.reading.metrics[goal.metric] if reached is None else reached
        if value is not None and goal.gain(before, value) > 0:
            taken = taken + part  # a gain below min_delta may yet count together with the next
            reached = value
            if evaluation.decision.outcome == "improved":
                dropped = [test.test for test in failing.tests]
                dropped += [path for path in sorted(entries) if path not in taken]
                kept = _as_a_part(evaluation, whole, dropped)
    if kept is None:
        return _with_faults_of(rest, whole) if rest else whole
    kept = kept.with_notes(*(f"Left out: {why}" for why in dict.fromkeys(left_out.values())))
    return replace(kept, suspects=whole.suspects, best=whole.best)


def _with_faults_of(rest: Evaluation, whole: Evaluation) -> Evaluation:
    """Add what else is wrong with a change, so that a worker can mend all of it at once."""
    reason = f"{whole.decision.reason}; and without those, {rest.decision.reason}"
    output = whole.output
    if rest.decision.outcome == "rejected":
        output += f"\n\nWithout those tests:\n{rest.output}"
    return replace(whole, decision=replace(whole.decision, reason=reason), output=output)


def _as_a_part(part: Evaluation, whole: Evaluation, dropped: list[str]) -> Evaluation:
    reason = f"{part.decision.reason}, without {listing(dropped)}"
    reason += f"; as a whole, {whole.decision.reason}"
    return replace(part, decision=Decision("improved", reason), salvaged=True)


def _tests_to_drop(failed: Evidence, best: Evidence) -> set[str]:
    return (failed.failing_tests - best.failing_tests) | set(failed.to_leave_out)


def _find_in_source(diff: Diff, reported: set[str]) -> FailingTests:
    """Find the source of each test that the change added, and that has one of these names."""
    added = changed_tests(diff).matching.added if reported else []
    names = ReportedNames(reported)
    failing = [test for test in added if test.rows and names.of(test.title)]
    rows = {file.path: (file.new or b"").split(b"\n") for file in diff.files if failing}
    tests = [
        _suspect(f"{test.path}: {test.name}", [rows[test.path][row] for row in test.rows or ()])
        for test in failing
    ]
    return FailingTests(tests, files_without(diff, failing))


def _suspect(name: str, rows: list[bytes]) -> Suspect:
    patch = printable(decode(b"".join(b"+" + row + b"\n" for row in rows)))
    return Suspect(one_line(secrets.redact(name)), clip(secrets.redact(patch), 1500))


def _without_failing_tests(diff: Diff, failing: FailingTests) -> dict[str, tuple[str, str]]:
    """Give the mode and the object of each changed path."""
    entries = {change.path: (change.new_mode, change.new_blob) for change in diff.changes}
    for path, content in failing.files.items():
        if content is None:
            del entries[path]
        else:
            mode, _ = entries[path]
            entries[path] = mode, diff.repository.store(content)
    return entries


def _possible_moves(diff: Diff) -> set[str]:
    """Name the deleted and new files of a change that deletes any. Half a move loses a file."""
    deleted = {change.path for change in diff.changes if change.new_mode == ABSENT}
    new = {change.path for change in diff.changes if change.old_mode == ABSENT}
    return deleted | new if deleted else set()


def _halves(paths: list[str]) -> list[list[str]]:
    if len(paths) < 2:
        return []
    middle = len(paths) // 2
    return [paths[:middle], paths[middle:]]
