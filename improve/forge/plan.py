"""Decides which commit goes to which branch, and refuses what could lose or leak work."""

from dataclasses import dataclass

from improve.errors import ImproveError
from improve.forge import merging, names, rebuild
from improve.forge.base import Branch
from improve.forge.receipt import Receipt, Share
from improve.forge.survey import OpenRequest, Survey
from improve.git.repository import Repository
from improve.recipe.goal import Goal
from improve.record.events import Rebuild
from improve.text import count


@dataclass(frozen=True)
class TargetBranch:
    """The branch to merge into."""

    name: str
    tip: str


@dataclass(frozen=True)
class PushPlan:
    """The branch to push to, and what it is to hold."""

    branch: Branch  # as it is
    receipt: Receipt  # as it will be
    remark: str = ""

    @property
    def moves_branch(self) -> bool:
        return self.receipt.tip != self.branch.tip


def plan(
    found: Survey, target: TargetBranch, share: Share, goal: Goal, rebuilt: Rebuild | None
) -> PushPlan:
    """Plan the push of one run's work, which `share` describes."""
    if found.open is None and rebuilt:
        raise ImproveError(
            f"Nothing was pushed: the {found.forge.noun} that this run rebuilt is no longer open, "
            "and pushing would bring its commits back. Start a new run."
        )
    if found.open is None:
        if not found.target.holds(target.tip, share.base):
            raise _unpublished(found, target, share.base, share.head)
        branch = _free_branch(found, target, share)
        remark = ""
        if branch.name != found.stable:
            remark = f"{found.stable} is in use or holds a person's commits, so it is left alone."
        return PushPlan(branch, _afresh(target, share), remark)
    if found.open.branch.name == found.remote.repository.branch():
        raise ImproveError(
            f"{found.open.branch.name} is the current branch, which improve never pushes to. "
            f"Run `git switch {target.name}`, and try again."
        )
    if rebuilt and all(pushed.run != share.run for pushed in found.open.branch.shares):
        return _replacement(found, found.open, target, share, rebuilt)
    return _addition(found, found.open, target, share, goal)


def _afresh(target: TargetBranch, share: Share) -> Receipt:
    return Receipt(base=target.name, tip=share.head, only_ours=True, shares=[share])


def _free_branch(found: Survey, target: TargetBranch, share: Share) -> Branch:
    """Find the first branch of the series that can be overwritten without a loss."""
    remote = found.remote

    def is_free(branch: Branch) -> bool:
        if branch.name in (target.name, remote.repository.branch()):
            return False
        if not branch.tip or branch.only_ours:
            return True
        return found.target.holds(target.tip, branch.tip) or remote.holds(share.head, branch.tip)

    candidates = (found.branches.get(name, Branch(name)) for name in names.series(found.stable))
    return next(branch for branch in candidates if is_free(branch))


def _addition(
    found: Survey, opened: OpenRequest, target: TargetBranch, share: Share, goal: Goal
) -> PushPlan:
    """Plan to add a run to the open pull request or, failing that, to replace what it holds."""
    remote = found.remote
    branch, tip = opened.branch, opened.tip
    shares = branch.shares
    # A run that was resumed after a push goes on from what it pushed.
    start = next((pushed.head for pushed in shares if pushed.run == share.run), share.base)

    def adding(commit: str, remark: str = "") -> PushPlan:
        others = [pushed for pushed in shares if pushed.run != share.run]
        earlier = branch.receipt or _afresh(target, share)
        keys = {"tip": commit, "only_ours": branch.only_ours, "shares": [*others, share]}
        receipt = earlier.model_copy(update=keys | {"base": target.name})
        return PushPlan(branch, receipt, remark)

    if branch.receipt and start == share.head:
        # All of the run was pushed before. Whatever a person has made of it since stays.
        return PushPlan(branch, branch.receipt.model_copy(update={"tip": tip}))
    if remote.holds(tip, share.head):
        return adding(tip)
    continues = not found.target.holds(target.tip, start)
    if continues and not remote.holds(tip, start):
        raise _unpublished(found, target, start, share.head)
    if remote.holds(share.head, tip):
        return adding(share.head)
    if continues:
        merged = merging.merge(remote.repository, tip, share.head, f"Merge the run {share.run}\n")
        if not merged:
            raise _left_alone(found, share, "has gained commits that do not merge with this run's")
        return adding(merged, "The branch gained commits during the run, and the two are merged.")
    if branch.only_ours and goal.gain(shares[-1].after, share.after) >= 0:
        remark = "This run started afresh and is no worse, so it replaces the last."
        return PushPlan(branch, _afresh(target, share), remark)
    raise _left_alone(found, share, "holds work that this run did not start from")


def _replacement(
    found: Survey, opened: OpenRequest, target: TargetBranch, share: Share, rebuilt: Rebuild
) -> PushPlan:
    """Plan to replace the branch with its rebuilt form, which must have all of a person's work."""
    repository = found.remote.repository
    branch = opened.branch
    if not found.remote.holds(opened.tip, rebuilt.old_tip):
        raise _left_alone(found, share, "was rewritten after the run began")
    if not found.target.holds(target.tip, rebuilt.onto):
        raise _unpublished(found, target, rebuilt.onto, share.head)

    tip = share.head
    try:
        expected = rebuild.new_start(found.target, branch.receipt, rebuilt.old_tip, rebuilt.onto)
        for commit in rebuild.commits_to_move(
            repository, [rebuilt.old_tip, target.tip], opened.tip
        ):
            tip = rebuild.moved(repository, commit, tip)
    except rebuild.CannotRebuild as why:
        raise _left_alone(found, share, f"cannot be rebuilt, because {why}") from None
    starts = (expected.commit, share.base)
    wanted, given = (_contents(repository, rebuilt.onto, start) for start in starts)
    if wanted != given:
        raise _left_alone(found, share, "has commits that this run's work lacks")

    # Which commits are ours is never taken from the run, whose journal anybody may have written.
    lines = (repository.commits_between(rebuilt.onto, start) for start in starts)
    in_the_run = dict(zip(*lines, strict=True))
    carried = {original: in_the_run[copy] for original, copy in expected.carried.items()}
    receipt = Receipt(
        base=target.name,
        tip=tip,
        only_ours=tip == share.head and len(given) == len(carried),
        shares=[share],
        carried=list(carried.values()),
        inherited=rebuild.inheritance(branch.receipt, carried),
    )
    remark = f"It is rebuilt on {target.name}."
    if tip != share.head:
        remark += " The commits that it gained during the run are on top."
    return PushPlan(branch, receipt, remark)


def _contents(repository: Repository, base: str, tip: str) -> list[list[str]]:
    """Give the author, the message and the files of each commit."""
    commits = repository.commits_between(base, tip)
    return [repository.describe(commit, "%an %ae %ad", "%B", "%T") for commit in commits]


def _left_alone(found: Survey, share: Share, why: str) -> ImproveError:
    return ImproveError(
        f"Nothing was pushed: {found.label} {why}. "
        "To build on it, use `improve run --continue-pr`. "
        f"This run's work is the commit {share.head[:12]}."
    )


def _unpublished(found: Survey, target: TargetBranch, start: str, head: str) -> ImproveError:
    """Refuse a run that builds on commits which neither the target nor an open request has."""
    remote, noun = found.remote, found.forge.noun
    pushed = [branch.receipt.tip for branch in found.branches.values() if branch.receipt]
    pushed += [request.head for request in found.closed]
    if start in pushed:
        what = (
            f"{found.label} was rewritten" if found.open else f"its {noun} was closed or squashed"
        )
        return ImproveError(
            f"Nothing was pushed: after the run began, {what}, "
            "and pushing would bring the old commits back. Start a new run, "
            f"or take this one's work with `git cherry-pick {start[:12]}..{head[:12]}`."
        )
    extra = int(remote.repository.git("rev-list", "--count", f"{target.tip}..{start}"))
    advice = "Push first, or name the branch that has your commits with --base."
    if found.is_from_a_fork:
        advice = f"Start a run from that branch, or open it in {remote.name} with --in-fork."
    return ImproveError(
        f"The run started on top of {count(extra, 'commit')} that "
        f"{found.target.name}/{target.name} lacks, which the {noun} would publish too. {advice}"
    )
