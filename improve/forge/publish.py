"""`improve pr`: look at the remote, plan, push, and open or update the pull request."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.forge import body, names, receipt
from improve.forge.base import Submission
from improve.forge.plan import PushPlan, TargetBranch, plan
from improve.forge.receipt import Receipt
from improve.forge.remote import Remote
from improve.forge.survey import Survey, survey
from improve.git.repository import Repository
from improve.record.history import History
from improve.record.journal import Journal, find_run, started_in

_MOST_DRIFT = 0.1  # of the claimed change; a noisy metric never measures quite the same twice


@dataclass(frozen=True)
class Request:
    """The options of `improve pr`."""

    base: str | None = None
    remote: str | None = None
    forge: str | None = None
    draft: bool = False
    dry_run: bool = False
    in_fork: bool = False


@dataclass(frozen=True)
class Published:
    """What `improve pr` did, as `--json` prints it."""

    run: str
    dry_run: bool
    result: Literal["created", "updated", "unchanged", "nothing"]
    message: str
    url: str | None = None
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    title: str | None = None
    body: str | None = None


def publish(cwd: Path, run: str | None, request: Request) -> Published:
    """Push a run's work, and open or update its pull request."""
    folder = find_run(cwd, run)
    history = Journal.read(folder).history
    repository = Repository(started_in(folder))
    if history.started.plan:
        raise UsageError(
            "This run is one task of a plan. Push the plan's branch yourself; "
            f"`improve report {history.started.plan}` names it."
        )

    def nothing(message: str, url: str | None = None) -> Published:
        return Published(history.run, request.dry_run, "nothing", message, url)

    if not history.keeps:
        return nothing(f"{history.run} kept nothing, so nothing is pushed.")
    if history.work_fails:
        return nothing(
            f"The work of {history.run} failed in a clean workspace, so nothing is pushed."
        )
    if repository.resolve(history.head) is None:
        raise ImproveError(
            f"This clone lacks the commits of {history.run}. "
            "Run `improve pr` where the run was made."
        )
    stable = names.stable_branch(history.recipe, repository.prefix, history.started.narrowed)
    found = survey(Remote(repository, request.remote), request.forge, stable, request.in_fork)
    target = _target(found, request.base, history.started.base_branch)
    if found.target.holds(target.tip, history.head):
        return nothing(f"{target.name} already has the work of {history.run}.")
    for closed in found.closed:
        if closed.head == history.head:
            noun = found.forge.noun
            message = f"The work of {history.run} had its {noun}, which is merged or closed."
            return nothing(message, closed.url)
    planned = plan(found, target, receipt.share_of(history), history.recipe.goal)
    earlier = found.open.branch.receipt if found.open else None
    if request.in_fork or (earlier and earlier.in_fork):
        planned = replace(planned, receipt=planned.receipt.model_copy(update={"in_fork": True}))
    submission = _submission(found, planned, target, history, request.draft)
    return _submit(found, planned, submission, history.run, request.dry_run)


def _target(found: Survey, asked: str | None, started_on: str | None) -> TargetBranch:
    remote = found.target
    open_for = found.existing.base if found.existing else None
    if started_on and names.in_series(started_on, found.stable):
        started_on = None
    name = asked or started_on or open_for or remote.default_branch()
    if not name:
        raise ImproveError(
            f"{remote.name} has no default branch. Name the one to merge into with --base."
        )
    if open_for and open_for != name:
        raise ImproveError(
            f"This run is for {name}, and {found.label} is for {open_for}. Close it, or use --base."
        )
    tip = remote.tip(name)
    if tip is None:
        advice = "Push it, or name another with --base."
        if found.is_from_a_fork:
            advice = f"Name another with --base, or open it in {found.remote.name} with --in-fork."
        raise ImproveError(f"{remote.name} has no branch '{name}' to merge into. {advice}")
    return TargetBranch(name, tip)


def _submission(
    found: Survey, planned: PushPlan, target: TargetBranch, history: History, draft: bool
) -> Submission:
    existing = found.existing
    name = planned.branch.name
    in_fork = planned.receipt.in_fork
    if existing and planned.receipt.shares[-1].head != history.head:  # a later run wrote the text
        return Submission(name, target.name, existing.title, existing.body, draft, in_fork)
    if history.ended:  # a reviewer lacks the run's own branch, and any branch of a fork
        branch = None if found.is_from_a_fork else f"{found.remote.name}/{name}"
        history = replace(history, ended=replace(history.ended, branch=branch))
    caveat = _caveat(found.target, target, planned.receipt)
    facts = body.Facts(history, planned.receipt, found.remote.repository.prefix, caveat)
    title = secrets.redact(body.title(facts, existing))
    text = secrets.redact(body.body(facts, existing, found.forge.excess))
    return Submission(name, target.name, title, text, draft, in_fork)


def _caveat(remote: Remote, target: TargetBranch, record: Receipt) -> str:
    """Say why some of the change since the first baseline may not be the branch's, if so."""
    first, last = record.shares[0], record.shares[-1]
    pairs = list(itertools.pairwise(record.shares))
    drift = sum(later.before - one.after for one, later in pairs if one.head == later.base)
    if abs(drift) > _MOST_DRIFT * abs(last.after - first.before):
        return (
            "Two runs got different numbers for one commit, "
            "so the recipe, the tools or the machine has changed."
        )
    if remote.fork_point(target.tip, last.head) == first.base:
        return ""
    # Once the base is merged in, its gains would pass for ours, unless the numbers show none.
    numbers_join_up = all(one.after == later.before for one, later in pairs)
    if remote.holds(target.tip, first.base) and numbers_join_up:
        return ""
    return "No run measured the commit where the branch now leaves its base; `improve verify` can."


def _submit(
    found: Survey, planned: PushPlan, submission: Submission, run: str, dry_run: bool
) -> Published:
    existing = found.existing
    branch, head = planned.branch, planned.receipt.tip
    done = Published(
        run,
        dry_run,
        result="updated" if existing else "created",
        message=_message(found, planned, submission.base, dry_run),
        url=existing.url if existing else None,
        branch=branch.name,
        base=submission.base,
        head=head,
        title=submission.title,
        body=submission.body,
    )
    if existing and not planned.moves_branch and not found.forge.is_stale(existing, submission):
        message = f"Nothing to do: {found.label} already has this run."
        return replace(done, result="unchanged", message=message)
    if dry_run:
        return done

    def push(options: Sequence[str]) -> str:
        record = receipt.refspec(found.remote.repository, branch.name, planned.receipt)
        return found.remote.push(branch.name, head, branch.tip, record, options)

    url = found.forge.submit(submission, existing, push if planned.moves_branch else None)
    return replace(done, url=url)


def _message(found: Survey, planned: PushPlan, base: str, dry_run: bool) -> str:
    """Say what was done or, in a dry run, would be."""
    steps = []
    if planned.moves_branch:
        verb = "push" if dry_run else "pushed"
        where = f"{found.remote.name}/{planned.branch.name}"
        steps.append(f"{verb} {planned.receipt.tip[:12]} to {where}")
    if found.existing:
        verb = "update" if dry_run else "updated"
        steps.append(f"{verb} {found.label}")
    else:
        verb = "open" if dry_run else "opened"
        into = f"{base} of {found.target.name}" if found.is_from_a_fork else base
        steps.append(f"{verb} a {found.forge.noun} into {into}")
    said = " and ".join(steps)
    sentence = f"Would {said}" if dry_run else said[0].upper() + said[1:]
    return f"{sentence}. {planned.remark}".strip()
