"""`improve pr`: look at the remote, plan, push, and open or update the pull request."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.forge import body, declined, incoming, names, receipt
from improve.forge.base import Submission
from improve.forge.export import read_export, write_export
from improve.forge.offer import Offer, find_work
from improve.forge.plan import PushPlan, TargetBranch, plan
from improve.forge.receipt import Receipt
from improve.forge.remote import Remote
from improve.forge.survey import Survey, survey
from improve.git.lines import size_of_change
from improve.git.repository import Repository
from improve.text import one_line

_REVIEWER = re.compile(r"[\w.-]{1,50}(?:/[\w.-]{1,50})?", re.ASCII)
_MOST_REVIEWERS = 10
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
    labels: Sequence[str] = ()
    reviewers: Sequence[str] = ()

    def __post_init__(self) -> None:
        for label in self.labels:
            if not label or label != one_line(label, 50):
                raise UsageError(
                    f"--label: '{one_line(label)}' is not a line of 1 to 50 characters."
                )
        for name in self.reviewers:
            if not _REVIEWER.fullmatch(name):
                raise UsageError(
                    f"--reviewer: '{one_line(name)}' is no login without @, and no ORG/TEAM."
                )
        if len(self.reviewers) > _MOST_REVIEWERS:
            raise UsageError(f"--reviewer: name at most {_MOST_REVIEWERS}, or a team.")


@dataclass(frozen=True)
class Published:
    """What `improve pr` did, as `--json` prints it."""

    run: str
    dry_run: bool
    result: Literal["created", "updated", "unchanged", "nothing", "exported"]
    message: str
    url: str | None = None
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    title: str | None = None
    body: str | None = None


def publish(cwd: Path, run: str | None, request: Request) -> Published:
    """Push the work of a run or a plan, and open or update its pull request."""
    repository, work = find_work(cwd, run)
    offer = work.as_offer()
    if why := offer.why_nothing():
        return Published(offer.run, request.dry_run, "nothing", why)
    _refuse_without_its_commits(repository, offer)
    found = _survey(repository, offer, request)
    return _publish(offer, found, _target(found, request.base, offer.started_on), request)


def export(cwd: Path, run: str | None, file: Path) -> Published:
    """Write the work to a file, also if there is none, so that the next job always has one."""
    repository, work = find_work(cwd, run)
    offer = work.as_offer()
    why_nothing = offer.why_nothing()
    if not why_nothing:
        _refuse_without_its_commits(repository, offer)
    write_export(repository, work, cwd / file)
    message = f"Wrote {file}. {why_nothing or 'To push it: improve pr --import FILE'}"
    return Published(offer.run, False, "exported", message, head=offer.head)


def publish_file(cwd: Path, file: Path, request: Request) -> Published:
    """Push the work in an exported file. None of the project's code is run."""
    exported = read_export(cwd / file)
    offer = exported.work().as_offer()
    if why := offer.why_nothing():
        return Published(offer.run, request.dry_run, "nothing", why)
    repository = Repository(cwd)
    if not exported.folder.startswith(repository.prefix):
        raise ImproveError(
            f"{file} has the work of another folder than {repository.prefix}. Nothing was pushed."
        )
    found = _survey(repository, offer, request)
    target = _target(found, request.base, repository.branch())  # and never the file's choice
    commits = incoming.take_in(exported.pack, offer, found, target)
    offer = exported.work(incoming.new_names(commits, offer, found)).as_offer()
    return _publish(offer, found, target, request)


def _refuse_without_its_commits(repository: Repository, offer: Offer) -> None:
    if repository.resolve(offer.head) is None:
        raise ImproveError(
            f"This clone lacks the commits of {offer.run}. Run `improve pr` where the run was made."
        )


def _survey(repository: Repository, offer: Offer, request: Request) -> Survey:
    remote = Remote(repository, request.remote)
    return survey(remote, request.forge, offer.stable_branch, request.in_fork)


def _publish(offer: Offer, found: Survey, target: TargetBranch, request: Request) -> Published:
    def nothing(message: str, url: str | None = None) -> Published:
        return Published(offer.run, request.dry_run, "nothing", message, url)

    empties_the_request = offer.rebuild and found.open
    if found.target.holds(target.tip, offer.head) and not empties_the_request:
        return nothing(f"{target.name} already has the work of {offer.run}.")
    for closed in found.closed:
        if closed.head == offer.head:
            message = (
                f"The work of {offer.run} had its {found.forge.noun}, which is merged or closed."
            )
            return nothing(message, closed.url)

    share = offer.share()
    share.changes = offer.changes(found.remote.repository)
    planned = plan(found, target, share, offer.goal, offer.rebuild)
    planned = replace(planned, receipt=_completed(planned.receipt, found, target, request))
    if planned.moves_branch:
        request = _not_yet_asked(request, found)
    submission = _submission(found, planned, target, offer, request)
    return _submit(found, planned, submission, offer.run, request.dry_run)


def _completed(record: Receipt, found: Survey, target: TargetBranch, request: Request) -> Receipt:
    """Add what must outlast the receipt that this one replaces."""
    repository = found.remote.repository
    earlier = found.open.branch.receipt if found.open else None
    keys = {
        "in_fork": request.in_fork or bool(earlier and earlier.in_fork),
        "declined": declined.declined_changes(found, target.tip),
        "labels": list(request.labels),
        "reviewers": list(request.reviewers),
    }
    return declined.as_they_stand(repository, record.model_copy(update=keys))


def _not_yet_asked(request: Request, found: Survey) -> Request:
    """New commits neither bring back a label that was removed, nor ask for a review twice."""
    earlier = found.open.branch.receipt if found.open else None
    if earlier is None:
        return request
    labels = [label for label in request.labels if label not in earlier.labels]
    reviewers = [name for name in request.reviewers if name not in earlier.reviewers]
    return replace(request, labels=labels, reviewers=reviewers)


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
    found: Survey, planned: PushPlan, target: TargetBranch, offer: Offer, request: Request
) -> Submission:
    existing = found.existing
    record = planned.receipt
    name = planned.branch.name
    if existing and record.shares[-1].head != offer.head:  # a later run wrote the text
        title, text = existing.title, existing.body
    else:
        branch_point = found.target.fork_point(target.tip, record.tip) or record.shares[0].base
        facts = body.Facts(
            offer,
            record,
            # A reviewer lacks the run's own branch, and any branch of a fork.
            branch=None if found.is_from_a_fork else f"{found.remote.name}/{name}",
            changed_lines=size_of_change(found.remote.repository, branch_point, record.tip),
            caveat=_caveat(found.target, target, record),
        )
        title = secrets.redact(body.title(facts, existing))
        text = secrets.redact(body.body(facts, existing, found.forge.excess))
    return Submission(
        name,
        target.name,
        title,
        text,
        request.draft,
        record.in_fork,
        request.labels,
        request.reviewers,
    )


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
    parts = [f"{sentence}.", planned.remark, found.remote.repository.why_unsigned]
    return " ".join(filter(None, parts))
