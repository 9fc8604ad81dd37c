"""Carries out a planned push, with the text that goes with it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from improve import secrets
from improve.forge import body, receipt
from improve.forge.base import Submission
from improve.forge.offer import Offer
from improve.forge.plan import PushPlan, TargetBranch
from improve.forge.receipt import Receipt
from improve.forge.remote import Remote
from improve.forge.request import Published, Request
from improve.forge.survey import Survey
from improve.git.lines import size_of_change

_MOST_DRIFT = 0.1  # of the claimed change; a noisy metric never measures quite the same twice


def submission_for(
    found: Survey, planned: PushPlan, target: TargetBranch, offer: Offer, request: Request
) -> Submission:
    """Write the title and the description."""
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
            caveat=_caveat(found.target, target, record, offer),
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


def _caveat(remote: Remote, target: TargetBranch, record: Receipt, offer: Offer) -> str:
    """Say why some of the change since the first baseline may not be the branch's, if so."""
    first, last = record.shares[0], record.shares[-1]
    if offer.goal.gain(first.before, last.after) < 0 and len(record.shares) == 1:
        return "Measured again in turn with its base, it showed no gain."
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


def submit(
    found: Survey, planned: PushPlan, submission: Submission, run: str, dry_run: bool
) -> Published:
    """Push and open or update the request, unless nothing would change."""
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
    advice = ""
    if not found.forge.opens_requests:
        advice = f"improve opens no pull request on this remote, so open one into {base} yourself."
    elif found.existing:
        verb = "update" if dry_run else "updated"
        steps.append(f"{verb} {found.label}")
    else:
        verb = "open" if dry_run else "opened"
        into = f"{base} of {found.target.name}" if found.is_from_a_fork else base
        steps.append(f"{verb} a {found.forge.noun} into {into}")
    said = " and ".join(steps) or "push nothing"
    sentence = f"Would {said}" if dry_run else said[0].upper() + said[1:]
    parts = [f"{sentence}.", advice, planned.remark, found.remote.repository.why_unsigned]
    return " ".join(filter(None, parts))
