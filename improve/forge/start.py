"""Finds where a run starts when it continues a pull request."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from improve.errors import ImproveError, UsageError
from improve.forge import merging, rebuild
from improve.forge.declined import declined_changes
from improve.forge.names import stable_branch
from improve.forge.remote import Remote
from improve.forge.survey import Survey, survey
from improve.git.repository import Repository
from improve.record.events import FromPullRequest, Rebuild
from improve.runs.options import Options, PathLike
from improve.text import count, listing, printable


@dataclass(frozen=True)
class Start:
    """The commit that `--continue-pr` starts from, and what to tell the user."""

    message: str
    commit: str | None = None  # None when no pull request is open
    branch: str | None = None
    url: str | None = None
    known: FromPullRequest = field(default_factory=FromPullRequest)

    def applied_to(self, options: Options) -> Options:
        return replace(options, base=self.commit, pull_request=self.known)


def find_start(
    reference: PathLike, options: Options, cwd: Path, base: str | None = None, refresh: bool = False
) -> Start:
    """Find the tip of the open pull request or, with `refresh`, the base that it is rebuilt on."""
    if options.in_place or options.base:
        raise UsageError(
            "--continue-pr chooses the commit to start from, "
            "so it cannot go with --in-place or --from."
        )
    recipe = options.load(reference, cwd).recipe
    repository = Repository(cwd)
    stable = stable_branch(recipe, repository.prefix, options.narrowed(recipe), repository.branch())
    found = survey(Remote(repository, None), None, stable)
    base = base or repository.branch()
    if found.existing and base not in (None, found.existing.base):
        raise ImproveError(
            f"This is {base}, and {found.label} is for {found.existing.base}. "
            "Run there, or close it."
        )

    target = _target_tip(found)
    start = _of_the_open_request(found, target, refresh) if found.open else _afresh(found)
    declined = declined_changes(found, target)
    message = start.message
    if declined:
        message += (
            f" A reviewer turned down {count(len(declined), 'change')}, not to be made again."
        )
    return replace(start, message=printable(message), known=replace(start.known, declined=declined))


def refuse_refresh_alone(continue_pr: bool, refresh: bool) -> None:
    if refresh and not continue_pr:
        raise UsageError("--refresh rebuilds the open pull request, so it needs --continue-pr.")


def _target_tip(found: Survey) -> str | None:
    """Fetch the branch that the open request is for, or else that the last one was for."""
    names = [found.existing.base] if found.existing else []
    names += [branch.receipt.base for branch in found.branches.values() if branch.receipt]
    return found.target.tip(names[0]) if names else None


def _afresh(found: Survey) -> Start:
    noun = found.forge.noun
    return Start(f"No {noun} is open for {found.stable}, so the run starts from your last commit.")


def _of_the_open_request(found: Survey, target: str | None, refresh: bool) -> Start:
    assert found.open
    tip, request = found.open.tip, found.open.request
    branch_point = found.target.fork_point(target, tip) if target else None
    message = f"Continuing {found.label}, from {tip[:12]}."
    start = Start(message, tip, found.open.branch.name, request.url, FromPullRequest(branch_point))
    if target in (None, branch_point):
        return start

    assert target
    message += f" {request.base} has moved on since."
    advice = "pass --refresh, or resolve that yourself"
    if refresh:
        try:
            return _rebuilt(found, start, target)
        except rebuild.CannotRebuild as why:
            message += f" It is not rebuilt, because {why}."
            advice = f"merge {request.base} into it yourself"
    if paths := merging.conflicts(found.remote.repository, target, tip):
        message += f" They conflict in {listing(paths)}: {advice}."
    return replace(start, message=message)


def _rebuilt(found: Survey, start: Start, target: str) -> Start:
    assert found.open
    tip, receipt = found.open.tip, found.open.branch.receipt
    new = rebuild.new_start(found.target, receipt, tip, target)
    message = f"Rebuilding {found.label} on {found.open.request.base}, at {target[:12]}."
    if new.to_replay:
        message += f" Measuring {count(len(new.to_replay), 'commit')} again."
    targets = {change.commit: change.target for change in receipt.changes} if receipt else {}
    plan = Rebuild(tip, target, new.to_replay, targets)
    known = FromPullRequest(target, plan)
    return replace(start, message=message, commit=new.commit, known=known)
