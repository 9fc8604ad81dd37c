"""Which commit goes to which branch. All that could lose or leak somebody's work is refused here."""

from dataclasses import dataclass

from improve.errors import ImproveError
from improve.forge import merging, names
from improve.forge.base import Branch
from improve.forge.receipt import Receipt, Share
from improve.forge.survey import Open, Survey
from improve.recipe.goal import Goal
from improve.text import count


@dataclass(frozen=True)
class Target:
    """The branch to merge into."""

    name: str
    tip: str


@dataclass(frozen=True)
class Plan:
    branch: Branch  # as it is
    receipt: Receipt  # as it will be
    remark: str = ""


def plan(found: Survey, target: Target, share: Share, goal: Goal) -> Plan:
    if found.open is None:
        if not found.remote.holds(target.tip, share.base):
            raise _unpublished(found, target, share.base, share.head)
        branch = _free_branch(found, target, share)
        passed = f"{found.stable} is in use or holds a person's commits, so it is left alone."
        return Plan(branch, _afresh(target, share), passed * (branch.name != found.stable))
    if found.open.branch.name == found.remote.repository.branch():
        raise ImproveError(
            f"{found.open.branch.name} is the current branch, which improve never pushes to. "
            f"Run `git switch {target.name}`, and try again."
        )
    return _addition(found, found.open, target, share, goal)


def _afresh(target: Target, share: Share) -> Receipt:
    return Receipt(base=target.name, tip=share.head, only_ours=True, shares=[share])


def _free_branch(found: Survey, target: Target, share: Share) -> Branch:
    def is_free(branch: Branch) -> bool:
        if branch.name in (target.name, found.remote.repository.branch()):
            return False
        tip = branch.tip
        return (
            not tip
            or branch.only_ours
            or any(found.remote.holds(it, tip) for it in (target.tip, share.head))
        )

    return next(
        filter(
            is_free, (found.branches.get(name, Branch(name)) for name in names.series(found.stable))
        )
    )


def _addition(found: Survey, opened: Open, target: Target, share: Share, goal: Goal) -> Plan:
    remote, branch, tip = found.remote, opened.branch, opened.tip
    shares = branch.receipt.shares if branch.receipt else []
    # A run that was resumed after a push goes on from what it pushed.
    start = next((it.head for it in shares if it.run == share.run), share.base)

    def adding(commit: str, remark: str = "") -> Plan:
        so_far = [*(it for it in shares if it.run != share.run), share]
        return Plan(
            branch,
            Receipt(base=target.name, tip=commit, only_ours=branch.only_ours, shares=so_far),
            remark,
        )

    if branch.receipt and start == share.head:
        return Plan(
            branch, branch.receipt.model_copy(update={"tip": tip})
        )  # whatever a person has made of it since
    if remote.holds(tip, share.head):
        return adding(tip)
    continues = not remote.holds(target.tip, start)
    if continues and not remote.holds(tip, start):
        raise _unpublished(found, target, start, share.head)
    if remote.holds(share.head, tip):
        return adding(share.head)
    if continues:
        if merged := merging.merge(
            remote.repository, tip, share.head, f"Merge the run {share.run}\n"
        ):
            return adding(
                merged, "The branch gained commits during the run, and the two are merged."
            )
        raise _left_alone(found, share, "has gained commits that do not merge with this run's")
    if branch.only_ours and goal.gain(shares[-1].after, share.after) >= 0:
        return Plan(
            branch,
            _afresh(target, share),
            "This run started afresh and is no worse, so it replaces the last.",
        )
    raise _left_alone(found, share, "holds work that this run did not start from")


def _left_alone(found: Survey, share: Share, why: str) -> ImproveError:
    return ImproveError(
        f"Nothing was pushed: {found.label} {why}. To build on it, use `improve run --continue-pr`. "
        f"This run's work is the commit {share.head[:12]}."
    )


def _unpublished(found: Survey, target: Target, start: str, head: str) -> ImproveError:
    """For a run that builds on commits which are neither on the target nor in an open pull request."""
    remote = found.remote
    pushed = [it.receipt.tip for it in found.branches.values() if it.receipt] + [
        it.head for it in found.closed
    ]
    if start in pushed:
        what = (
            f"{found.label} was rewritten"
            if found.open
            else f"its {found.forge.noun} was closed or squashed"
        )
        return ImproveError(
            f"Nothing was pushed: after the run began, {what}, and pushing would bring the old commits back. "
            f"Start a new run, or take this one's work with `git cherry-pick {start[:12]}..{head[:12]}`."
        )
    extra = count(
        int(remote.repository.git("rev-list", "--count", f"{target.tip}..{start}")), "commit"
    )
    return ImproveError(
        f"The run started on top of {extra} that {remote.name}/{target.name} lacks, which the {found.forge.noun} "
        "would publish too. Push first, or name the branch that has your commits with --base."
    )
