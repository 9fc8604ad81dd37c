"""The steps of a check, in order. The base is measured only where the verdict depends on it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from improve import secrets
from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.errors import UsageError
from improve.forge.check.base_branch import default_base
from improve.forge.check.bugs import plant_in_changed_lines
from improve.forge.check.findings import compare_findings
from improve.forge.check.result import CheckResult
from improve.forge.check.tests import SuiteComparison
from improve.git.merge_base import merge_base
from improve.git.repository import Repository
from improve.process import interrupts
from improve.project.committed import CommittedFolder
from improve.project.documentation import is_documentation
from improve.project.facts import Project
from improve.recipe.follow.gates import keys_for_a_check
from improve.recipe.load import revised
from improve.recipe.schema import Recipe
from improve.runs.options import Options
from improve.runs.outputs import own_files
from improve.workspace.separate import clean_workspace

# All test runs together may take this many times what one takes under coverage. Planted bugs get
# what is left of that. A quick suite counts as taking `_SHORTEST_SUITE` seconds.
_MOST_SUITES = 2.3
_SHORTEST_SUITE = 30


@dataclass(frozen=True)
class CheckOptions:
    """The options of `improve check`."""

    base: str | None = None
    min_coverage: float | None = None
    recipe: str = "coverage"
    sandbox: bool | None = None

    def __post_init__(self) -> None:
        if self.min_coverage is not None and not 0 <= self.min_coverage <= 100:
            raise UsageError("--min-coverage: expected a number from 0 to 100.")


def check_branch(
    cwd: Path, options: CheckOptions, step: Callable[[str], None], say: Callable[[str], None]
) -> CheckResult:
    repository = Repository(cwd)
    head = repository.head()
    name = options.base or default_base(repository)
    base = merge_base(repository, "--base", name, head)
    result = CheckResult(name, base, head, repository.prefix, options.recipe, options.min_coverage)
    result.why_nothing_ran = _why_nothing_can_be_worse(repository, result)
    if result.why_nothing_ran:
        return result

    recipe = _recipe_for(result, repository, options, say)
    diff = Diff(repository, recipe, Scope(repository.prefix), base, head)
    own = own_files(repository)
    step("Preparing the workspace")
    with (
        interrupts.raising(),
        clean_workspace(repository, recipe, "check-0-0", own, head, say=say) as workspace,
    ):
        began = time.monotonic()
        reading = SuiteComparison(workspace, diff, step, result).run()
        allowed = _MOST_SUITES * max(reading.seconds, _SHORTEST_SUITE)
        plant_in_changed_lines(workspace, diff, reading, began + allowed, step, result)
        compare_findings(workspace, diff, step, result)
    return result


def _why_nothing_can_be_worse(repository: Repository, result: CheckResult) -> str:
    paths = [change.path for change in repository.changes(result.base, result.head)]
    if paths:
        return "Only documentation changed." if all(map(is_documentation, paths)) else ""
    if repository.uncommitted().modified:
        return "No commit changes anything. To have your edits checked, commit them first."
    return "No commit changes anything."


def _recipe_for(
    result: CheckResult, repository: Repository, options: CheckOptions, say: Callable[[str], None]
) -> Recipe:
    """Both sides are measured with the branch's commands, since its packages are installed."""
    flags = Options(base=result.head, changed_since=result.base, sandbox=options.sandbox)
    loaded = flags.load(options.recipe, repository.folder)
    for note in loaded.notes:
        say(note)
    secrets.declare(loaded.recipe.env)
    project = Project(CommittedFolder(repository, result.head))
    keys = keys_for_a_check(loaded.recipe, project)
    return revised(loaded.recipe, keys | {"changed_since": None})  # the base is read whole
