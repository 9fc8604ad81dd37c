"""Every check on a diff that the recipe has not waived."""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec

from improve.checks.diff import Diff, Finding, language_of
from improve.text import one_line

ON_THE_DIFF = ("syntax", "measurement", "suppressions", "tests", "assertions")


@dataclass(frozen=True)
class Findings:
    refusals: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def describe(check: str, finding: Finding) -> str:
    return one_line(f"{check}: {finding.path}{f':{finding.line}' if finding.line else ''} {finding.message}")


def inspect(diff: Diff) -> Findings:
    """The scope and secrets cannot be waived."""
    outside = [Finding(c.path, None, why) for c in diff.changes if (why := diff.scope.objection(c.path))]
    if outside:
        return Findings([describe("scope", finding) for finding in outside])
    found = Findings()
    for name in ("secrets", *(name for name in ON_THE_DIFF if name not in diff.recipe.allow)):
        if find_spec(f"improve.checks.{name}"):
            for finding in import_module(f"improve.checks.{name}").check(diff):
                (found.refusals if finding.refuses else found.flags).append(describe(name, finding))
    for file in diff.files:
        if language_of(file.path) and not file.language and file.new is not None:
            found.flags.append(f"{file.path} is a link or is over 2 MB, so the checks did not read it")
    return found
