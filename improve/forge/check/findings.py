"""Runs the project's linters and type checkers, for the findings that a branch adds."""

from collections.abc import Callable
from dataclasses import replace

from improve import secrets
from improve.checks.diff import Diff
from improve.evaluate import gates
from improve.forge.check.result import CheckResult
from improve.git.lines import changed_in_folder
from improve.measure.itemise import finding_count
from improve.measure.reading import Reading
from improve.recipe.report_formats import ReportedFinding
from improve.recipe.schema import Guard
from improve.workspace.base import Workspace


def compare_findings(
    workspace: Workspace, diff: Diff, step: Callable[[str], None], result: CheckResult
) -> None:
    guards = diff.recipe.findings_guards
    if not guards:
        result.notes.append("The project names no linter or type checker, so none was run.")
    edited = {change.path for change in diff.changes}
    for guard in guards:
        if not gates.is_about_other_languages(guard, edited):
            step(f"Findings: {guard.title}")
            _compare_one(guard, workspace, diff, result)


def _compare_one(guard: Guard, workspace: Workspace, diff: Diff, result: CheckResult) -> None:
    assert guard.findings
    workspace.revert(result.head)
    head = gates.first_findings(guard, workspace, result.head)
    if not head.error and not finding_count(guard.findings, head):
        result.linters.append(guard.title)
        return

    workspace.revert(result.base)
    base = gates.first_findings(guard, workspace, result.base)
    if base.error and (head.error or head.findings is None):
        result.notes.append(f"{guard.title} cannot run here: {base.error.rstrip('.')}.")
        return
    result.linters.append(guard.title)
    if base.error:
        result.notes.append(f"{guard.title} cannot run at the base, so only changed lines count.")
        _add(_in_changed_lines(head, diff), result)
    elif refusal := gates.refusal_by(guard, base, head, diff):
        _add(refusal.findings, result)
        if not refusal.findings:
            result.add_failure(refusal.decision.reason, refusal.output)


def _in_changed_lines(head: Reading, diff: Diff) -> list[ReportedFinding]:
    lines = changed_in_folder(diff.repository, diff.old.commit, diff.new.commit)
    return [it for it in head.findings or [] if it.line in lines.get(it.path, ())]


def _add(findings: list[ReportedFinding], result: CheckResult) -> None:
    result.new_findings += [
        replace(it, path=result.folder + it.path, message=secrets.redact(it.message))
        for it in findings
    ]
