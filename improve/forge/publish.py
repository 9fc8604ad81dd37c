"""`improve pr`: look at the remote, plan, push, and open or update the pull request."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.forge import body, names, receipt
from improve.forge.base import Proposal
from improve.forge.plan import Plan, Target, plan
from improve.forge.receipt import Receipt
from improve.forge.remote import Remote
from improve.forge.survey import Survey, survey
from improve.git.repository import Repository
from improve.record.history import History
from improve.record.journal import Journal, find_run, started_in

_MOST_DRIFT = 0.1  # of the claimed change; a noisy metric never measures quite the same twice


@dataclass(frozen=True)
class Request:
    base: str | None = None
    remote: str | None = None
    forge: str | None = None
    draft: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Published:
    """What `--json` prints."""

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
    folder = find_run(cwd, run)
    history, repository = Journal.read(folder).history, Repository(started_in(folder))
    if history.started.plan:
        report = f".improve/plans/{history.started.plan}/report.md"
        raise UsageError(
            f"This run is one task of a plan. Push the plan's branch yourself; its report is {report}."
        )
    nothing = Published(
        history.run,
        request.dry_run,
        "nothing",
        f"{history.run} kept nothing, so nothing is pushed.",
    )
    if not history.keeps:
        return nothing
    if repository.resolve(history.head) is None:
        raise ImproveError(
            f"This clone lacks the commits of {history.run}. Run `improve pr` where the run was made."
        )
    stable = names.stable_branch(history.recipe, repository.prefix, history.started.narrowed)
    found = survey(Remote(repository, request.remote), request.forge, stable)
    target = _target(found, request.base, history.started.base_branch)
    if found.remote.holds(target.tip, history.head):
        return replace(nothing, message=f"{target.name} already has the work of {history.run}.")
    if ended := next((it for it in found.closed if it.head == history.head), None):
        message = (
            f"The work of {history.run} had its {found.forge.noun}, which is merged or closed."
        )
        return replace(nothing, message=message, url=ended.url)
    planned = plan(found, target, receipt.share_of(history), history.recipe.goal)
    return _carry_out(
        found, planned, _proposal(found, planned, target, history, request.draft), nothing
    )


def _target(found: Survey, asked: str | None, started_on: str | None) -> Target:
    remote, opened = found.remote, found.open and found.open.request.base
    if started_on and names.in_series(started_on, found.stable):
        started_on = None
    if not (name := asked or started_on or opened or remote.default_branch()):
        raise ImproveError(
            f"{remote.name} has no default branch. Name the one to merge into with --base."
        )
    if opened and opened != name:
        raise ImproveError(
            f"This run is for {name}, and {found.label} is for {opened}. Close it, or use --base."
        )
    if (tip := remote.tip(name)) is None:
        raise ImproveError(
            f"{remote.name} has no branch '{name}' to merge into. Push it, or name another with --base."
        )
    return Target(name, tip)


def _proposal(
    found: Survey, planned: Plan, target: Target, history: History, draft: bool
) -> Proposal:
    existing, name = found.open.request if found.open else None, planned.branch.name
    if (
        existing and planned.receipt.shares[-1].head != history.head
    ):  # a later run has had the last word
        return Proposal(name, target.name, existing.title, existing.body, draft)
    if history.ended:  # the run's own branch is in one clone only, and a reviewer has this one
        history = replace(
            history, ended=replace(history.ended, branch=f"{found.remote.name}/{name}")
        )
    doubt = _doubt(found.remote, target, planned.receipt)
    story = body.Story(history, planned.receipt, found.remote.repository.prefix, doubt)
    title, text = body.title(story, existing), body.body(story, existing, found.forge.excess)
    return Proposal(name, target.name, secrets.redact(title), secrets.redact(text), draft)


def _doubt(remote: Remote, target: Target, record: Receipt) -> str:
    """Why some of the change since the first baseline may not be the branch's. Empty if all of it is."""
    first, last, nights = (
        record.shares[0],
        record.shares[-1],
        list(itertools.pairwise(record.shares)),
    )
    drift = sum(b.before - a.after for a, b in nights if a.head == b.base)
    if abs(drift) > _MOST_DRIFT * abs(last.after - first.before):
        return "Two runs got different numbers for one commit, so the recipe, the tools or the machine has changed."
    if remote.fork_point(target.tip, last.head) == first.base:
        return ""
    # Once the base is merged in, its own gains would pass for ours, unless the numbers show that it had none.
    if remote.holds(target.tip, first.base) and all(a.after == b.before for a, b in nights):
        return ""
    return "No run measured the commit where the branch now leaves its base; `improve verify` can."


def _carry_out(found: Survey, planned: Plan, proposal: Proposal, done: Published) -> Published:
    remote, forge, branch, head = found.remote, found.forge, planned.branch, planned.receipt.tip
    existing, moves = found.open.request if found.open else None, head != branch.tip
    done = replace(
        done,
        url=existing.url if existing else None,
        branch=branch.name,
        base=proposal.base,
        head=head,
    )
    done = replace(done, title=proposal.title, body=proposal.body)
    if existing and not moves and not forge.is_stale(existing, proposal):
        return replace(
            done, result="unchanged", message=f"Nothing to do: {found.label} already has this run."
        )

    def push(options: Sequence[str]) -> str:
        record = receipt.refspec(remote.repository, branch.name, planned.receipt)
        return remote.push(branch.name, head, branch.tip, record, options)

    if not done.dry_run:
        done = replace(done, url=forge.submit(proposal, existing, push if moves else None))
    pushed, updated, opened = (
        ("push", "update", "open") if done.dry_run else ("pushed", "updated", "opened")
    )
    steps = [f"{pushed} {head[:12]} to {remote.name}/{branch.name}"] * moves
    steps.append(
        f"{updated} {found.label}" if existing else f"{opened} a {forge.noun} into {proposal.base}"
    )
    said = "would " * done.dry_run + " and ".join(steps)
    message = f"{said[0].upper()}{said[1:]}. {planned.remark}".strip()
    return replace(done, result="updated" if existing else "created", message=message)
