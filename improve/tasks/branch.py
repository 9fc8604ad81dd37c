"""The one branch that a plan's work is kept on."""

import itertools
import re
import shlex

from improve.errors import ImproveError, UsageError
from improve.git.command import GitError
from improve.git.repository import Repository
from improve.record.history import History
from improve.report.escape import for_commit
from improve.report.wording import headline
from improve.tasks.plan_file import OURS
from improve.tasks.schema import Plan, PlannedTask
from improve.text import listing, slug


def free_name(repository: Repository, goal: str) -> str:
    taken = repository.branches()
    wanted = f"improve{'-' if 'improve' in taken else '/'}plan-{slug(goal) or 'tasks'}"
    return next(
        name for n in itertools.count(1) if (name := wanted + f"-{n}" * (n > 1)) not in taken
    )


def tip(repository: Repository, branch: str) -> str | None:
    return repository.resolve(f"refs/heads/{branch}")


def refuse_unusable(repository: Repository, branch: str) -> None:
    try:
        repository.git("check-ref-format", f"refs/heads/{branch}")
        usable = not branch.startswith(
            ("-", "refs/")
        )  # `git merge` would take it for something else
    except (GitError, ValueError):
        usable = False
    if not usable:
        raise UsageError(
            f"The plan's branch, '{branch}', is not a name that a branch may have. Change it."
        )
    for name, (_, checked_out) in repository.branches().items():
        if (
            f"{name}/".startswith(f"{branch}/") != f"{branch}/".startswith(f"{name}/")
            or branch == "HEAD"
        ):
            raise UsageError(
                f"Git cannot have the plan's branch, {branch}, beside {name}. Change it in the plan."
            )
        if name == branch and checked_out:
            raise ImproveError(
                f"The plan's branch, {branch}, is checked out in {checked_out}, and moving it would garble the files "
                "there. Switch to another branch, and run `improve work` again."
            )


def catch_up(repository: Repository, branch: str, may_move: bool) -> list[str]:
    """Once the user has merged the branch, the next tasks should see their later commits. Returns what to say."""
    old, head = tip(repository, branch), repository.head()
    if old is None or repository.is_ancestor(head, old):
        return []
    # A branch of another name may be one that the user has other plans for.
    if (
        may_move
        and branch.startswith(("improve/", "improve-"))
        and repository.is_ancestor(old, head)
    ):
        repository.move_branch(branch, old, head)
        return [f"You have merged {branch}, so it now goes on from your last commit."]
    return [
        f"Your last commit is not on {branch}, so the tasks do not see it. If they need it, merge it into there."
    ]


def refuse_lost_work(repository: Repository, plan: Plan, branch: str, start: str) -> None:
    """A squash or a rebase changes a task's commit, so its work is lost only if no file shows a trace of it."""
    lost: dict[str, str] = {}
    for task in (task for task in plan.tasks if task.status == "done"):
        noted = re.search(
            rf"(?m)^{OURS}done in ([0-9a-f]{{12}}):(?!.* Changed: nothing\.$)",
            "\n".join(task.notes),
        )
        commit = repository.resolve(noted[1]) if noted else None
        if (
            commit
            and not repository.is_ancestor(commit, start)
            and (parent := repository.resolve(f"{commit}^"))
        ):
            differing = {change.path for change in repository.changes(parent, start)}
            if differing.isdisjoint(change.path for change in repository.changes(parent, commit)):
                lost[task.id] = commit
    if lost:
        last = repository.git("merge-base", "--independent", *lost.values())[:12]
        where, remedy = branch, f"Merge {last} into it"
        if not tip(repository, branch):
            where = f"your last commit, and there is no branch {branch}"
            remedy = f"Bring it back with `git branch {shlex.quote(branch)} {last}`"
        raise ImproveError(
            f"The plan says that {listing(list(lost), 8)} {'is' if len(lost) == 1 else 'are'} done, but that work is "
            f"not in {where}. {remedy}, set the status to pending to redo it, or clear the notes to go on without it."
        )


def commit_for(repository: Repository, task: PlannedTask, runs: list[History]) -> str:
    """One commit with all that the task's runs kept."""
    last = runs[-1]
    if last.head == last.started.base or (last.task and len(runs) == 1):
        return last.head
    lines = [f"- {for_commit(keep.action, 100)}" for keep in runs[0].keeps[:50]]
    paragraphs = [
        for_commit(f"{task.id}: {task.title}", 72),
        for_commit(headline(runs[0])),
        "\n".join(lines),
        f"Improve-Run: {runs[0].run}\nImprove-Task: {task.id}",
    ]
    return repository.commit(
        f"{last.head}^{{tree}}", last.started.base, "\n\n".join(filter(None, paragraphs)) + "\n"
    )


def advance(repository: Repository, branch: str, old: str, new: str) -> None:
    refuse_unusable(repository, branch)
    if (now := tip(repository, branch)) not in (None, old, new):
        raise ImproveError(
            f"Somebody moved {branch} while a task ran. `improve work` goes on from where it is now."
        )
    repository.move_branch(branch, now, new)
