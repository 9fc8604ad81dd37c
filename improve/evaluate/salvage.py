"""When a change fails a guard: the part of it that holds, and the new tests that may have found a bug."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace

from improve import secrets
from improve.checks import suites
from improve.checks.diff import Diff
from improve.checks.suites import excise
from improve.checks.suites.matching import match
from improve.decide import Decision
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.repository import ABSENT
from improve.record.events import Suspect
from improve.text import clip, listing, one_line, printable
from improve.workspace.environment import our_ruff

MOST_TRIALS = 8
_MOST_SUSPECTS = 10
Entries = dict[str, tuple[str, str]]  # a mode and an object for each path


@dataclass(frozen=True)
class FailingTests:
    suspects: list[Suspect]
    files: dict[str, bytes | None]  # without those tests; None for a new file that had no others


def failing_new_tests(diff: Diff, failed: Evidence, best: Evidence) -> FailingTests:
    def names(evidence: Evidence) -> set[str]:
        return {
            name
            for reading in (evidence.reading, *evidence.tests.values())
            for name in reading.failed
        }

    found, reported = FailingTests([], {}), names(failed) - names(best)
    added = match(suites.read(diff)).added if reported else []
    for file in diff.files:
        new = [test.case for test in added if test.path == file.path]
        # pytest names the file; other runners give the title alone.
        here = [
            name
            for name in reported
            if ".py::" not in name or file.path.endswith(name.partition("::")[0])
        ]
        cases = [case for case in new if any(excise.is_named(case, name) for name in here)]
        if not (
            cases
            and file.new
            and file.language
            and (spans := excise.spans(file.new, file.language, cases))
        ):
            continue
        rows = file.new.splitlines()
        for name, span in spans.items():
            code = b"".join(b"+" + rows[number] + b"\n" for number in span).decode(errors="replace")
            patch = clip(secrets.redact(printable(code)), 1500)
            found.suspects.append(Suspect(one_line(secrets.redact(f"{file.path}: {name}")), patch))
        rest = excise.without(file.new, spans.values())
        if file.old is None and len(spans) == len(new):
            found.files[file.path] = None
        else:
            found.files[file.path] = _tidied(rest, file.new) if file.language == "python" else rest
    return replace(found, suspects=found.suspects[:_MOST_SUSPECTS])


def _tidied(source: bytes, original: bytes) -> bytes:
    """Without the imports that only the dropped tests used. One that already looked unused may be a fixture's."""
    return (
        _without_unused_imports(source) if _without_unused_imports(original) == original else source
    )


def _without_unused_imports(source: bytes) -> bytes:
    command = [our_ruff(), "check", "--isolated", "--no-cache", "--select=F401", "--fix-only", "-"]
    done = subprocess.run(command, input=source, capture_output=True, timeout=60)
    return done.stdout if done.returncode == 0 and done.stdout else source


def salvage(
    diff: Diff,
    best: Evidence,
    whole: Evaluation,
    failing: FailingTests,
    attempt: Callable[[str], Evaluation],
) -> Evaluation | None:
    """Drop the failing new tests; then halve the files, and take each half that adds to the gain.

    `attempt` evaluates a commit in the usual way, at most `MOST_TRIALS` times.
    """
    repository, goal = diff.repository, diff.recipe.goal
    entries = _without_failing_tests(diff, failing)
    paths, reached = sorted(entries), best.reading.metrics[goal.metric]
    # Deleted and new files may be two sides of a move, and half a move loses a file.
    moves = any(change.new_mode == ABSENT for change in diff.changes)
    inseparable = {c.path for c in diff.changes if moves and ABSENT in (c.old_mode, c.new_mode)}
    separable = [path for path in paths if path not in inseparable]
    queue = [paths] if failing.files else [separable] if inseparable else _halves(paths)
    taken: list[str] = []
    kept: Evaluation | None = None
    kept_paths: list[str] = []
    for _ in range(MOST_TRIALS):
        if not queue or not (part := queue.pop(0)):
            break
        trial = attempt(
            repository.compose(
                best.commit, {path: entries[path] for path in taken + part}, "Part\n"
            )
        )
        value = trial.evidence.reading.metrics.get(goal.metric)
        if trial.decision.outcome in ("rejected", "broken"):
            smaller = [separable] if inseparable.intersection(part) else _halves(part)
            queue = sorted(queue + smaller, key=len, reverse=True)
        elif value is not None and goal.gain(reached, value) > 0:
            taken, reached = taken + part, value  # below min_delta, it may yet count with the next
            if trial.decision.outcome == "improved":
                kept, kept_paths = trial, taken
    if kept is None:
        return None
    dropped = [suspect.test for suspect in failing.suspects] + [
        path for path in paths if path not in kept_paths
    ]
    reason = (
        f"{kept.decision.reason}, without {listing(dropped)}; as a whole, {whole.decision.reason}"
    )
    return replace(kept, decision=Decision("improved", reason), salvaged=True)


def _without_failing_tests(diff: Diff, failing: FailingTests) -> Entries:
    entries: Entries = {change.path: (change.new_mode, change.new_blob) for change in diff.changes}
    for path, content in failing.files.items():
        if content is None:
            del entries[path]
        else:
            entries[path] = entries[path][0], diff.repository.store(content)
    return entries


def _halves(paths: list[str]) -> list[list[str]]:
    return [paths[: len(paths) // 2], paths[len(paths) // 2 :]] if len(paths) > 1 else []
