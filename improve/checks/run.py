"""Every check on a diff that the recipe has not waived."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from improve.checks import assertions, measurement, secrets, suppressions, syntax, tests
from improve.checks.diff import Diff, Finding, language_of
from improve.text import one_line

_CHECKS: dict[str, Callable[[Diff], Iterable[Finding]]] = {
    "secrets": secrets.check,
    "syntax": syntax.check,
    "measurement": measurement.check,
    "suppressions": suppressions.check,
    "tests": tests.check,
    "assertions": assertions.check,
}


@dataclass(frozen=True)
class Findings:
    refusals: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def describe(check: str, finding: Finding) -> str:
    return one_line(
        f"{check}: {finding.path}{f':{finding.line}' if finding.line else ''} {finding.message}"
    )


def inspect(diff: Diff) -> Findings:
    """The scope and secrets cannot be waived."""
    outside = [
        Finding(c.path, None, why) for c in diff.changes if (why := diff.scope.objection(c.path))
    ]
    if outside:
        return Findings([describe("scope", finding) for finding in outside])
    found = Findings()
    for name, check in _CHECKS.items():
        for finding in () if name in diff.recipe.allow else check(diff):
            (found.refusals if finding.refuses else found.flags).append(describe(name, finding))
    for file in diff.files:
        if language_of(file.path) and not file.language and file.new is not None:
            found.flags.append(
                f"{file.path} is a link or is over 2 MB, so the checks did not read it"
            )
    return found
