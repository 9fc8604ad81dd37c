"""Runs every check on a diff that the recipe has not waived."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from improve.checks import (
    assertions,
    declined,
    measurement,
    secrets,
    shortcuts,
    syntax,
    tests,
    type_escapes,
)
from improve.checks.diff import Diff, Objection
from improve.checks.scope import is_agent_file
from improve.git.repository import ABSENT
from improve.source import language_of

_CHECKS: dict[str, Callable[[Diff], Iterable[Objection]]] = {
    "secrets": secrets.check,
    "syntax": syntax.check,
    "measurement": measurement.check,
    "suppressions": type_escapes.check,
    "tests": tests.check,
    "assertions": assertions.check,
    "declined": declined.check,
}


def inspect(diff: Diff) -> list[Objection]:
    """Lists what the checks object to. The scope and secrets cannot be waived."""
    objections = list(_out_of_scope(diff))
    if objections:
        return objections
    for name, check in _CHECKS.items():
        if name not in diff.recipe.allow:
            objections += [replace(objection, check=name) for objection in check(diff)]
    return [*objections, *shortcuts.check(diff), *_unread_sources(diff)]


def _out_of_scope(diff: Diff) -> Iterator[Objection]:
    for change in diff.changes:
        why = diff.scope.objection(change.path, is_new=change.old_mode == ABSENT)
        if not why and _is_linked_as_instructions(change.path, diff):
            why = "is protected"
        if why:
            yield Objection(change.path, None, why, check="scope")


def _is_linked_as_instructions(path: str, diff: Diff) -> bool:
    """Whether a link such as AGENTS.md leads to this page, which is then no mere lookalike."""
    if not diff.scope.is_lookalike_page(path):
        return False
    targets = [diff.old.link_target(link) for link in diff.old.paths if is_agent_file(link)]
    return path in targets


def _unread_sources(diff: Diff) -> Iterator[Objection]:
    message = "is a link or is over 2 MB, so the checks did not read it"
    for file in diff.files:
        if language_of(file.path) and not file.language and file.new is not None:
            yield Objection(file.path, None, message, refuses=False)
