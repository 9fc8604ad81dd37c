"""`improve pr`: look at the remote, plan, push, and open or update the pull request."""

from dataclasses import replace
from pathlib import Path

from improve.errors import ImproveError
from improve.forge import declined, incoming, names
from improve.forge.export import read_export, write_export
from improve.forge.offer import Offer, find_work
from improve.forge.plan import TargetBranch, plan
from improve.forge.receipt import Receipt
from improve.forge.remote import Remote
from improve.forge.request import Published, Request
from improve.forge.submit import submission_for, submit
from improve.forge.survey import Survey, survey
from improve.git.repository import Repository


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
    submission = submission_for(found, planned, target, offer, request)
    return submit(found, planned, submission, offer.run, request.dry_run)


def _completed(record: Receipt, found: Survey, target: TargetBranch, request: Request) -> Receipt:
    """Add what must outlast the receipt that this one replaces."""
    repository = found.remote.repository
    earlier = found.open.branch.receipt if found.open else None
    labels = [*(earlier.labels if earlier else []), *request.labels]
    reviewers = [*(earlier.reviewers if earlier else []), *request.reviewers]
    keys = {
        "in_fork": request.in_fork or bool(earlier and earlier.in_fork),
        "declined": declined.declined_changes(found, target.tip),
        "labels": list(dict.fromkeys(labels)),
        "reviewers": list(dict.fromkeys(reviewers)),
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
