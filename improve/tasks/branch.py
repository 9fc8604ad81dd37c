"""The one branch that a plan's work is kept on."""

import shlex

from improve.errors import ImproveError, UsageError
from improve.git.command import GitError
from improve.git.repository import Repository
from improve.record.history import History
from improve.report.escape import for_commit
from improve.report.wording import headline
from improve.tasks import notes
from improve.tasks.schema import Plan, PlannedTask
from improve.text import listing, paragraphs, slug

_MOST_ACTIONS = 50  # in a commit message


def free_name(repository: Repository, goal: str) -> str:
    """Choose a name for a plan's branch that no branch has."""
    taken = repository.branches()
    separator = "-" if "improve" in taken else "/"  # git cannot have `improve` and `improve/...`
    wanted = f"improve{separator}plan-{slug(goal) or 'tasks'}"
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    return name


def tip(repository: Repository, branch: str) -> str | None:
    return repository.resolve(f"refs/heads/{branch}")


def refuse_unusable(repository: Repository, branch: str) -> None:
    if not _is_valid_name(repository, branch):
        raise UsageError(
            f"The plan's branch, '{branch}', is not a name that a branch may have. Change it."
        )
    for name, (_, checked_out) in repository.branches().items():
        nested = name.startswith(f"{branch}/") or branch.startswith(f"{name}/")
        if nested or branch == "HEAD":
            raise UsageError(
                f"Git cannot have the plan's branch, {branch}, beside {name}. "
                "Change it in the plan."
            )
        if name == branch and checked_out:
            raise ImproveError(
                f"The plan's branch, {branch}, is checked out in {checked_out}, and moving it "
                "would garble the files there. Switch to another branch, and run `improve work` "
                "again."
            )


def _is_valid_name(repository: Repository, branch: str) -> bool:
    try:
        repository.git("check-ref-format", f"refs/heads/{branch}")
    except (GitError, ValueError):
        return False
    return not branch.startswith(("-", "refs/"))  # `git merge` would take it for something else


def catch_up(repository: Repository, branch: str, may_move: bool) -> list[str]:
    """Move a merged branch to the user's last commit, so that the next tasks see their work.

    Returns the notes to show.
    """
    old = tip(repository, branch)
    head = repository.head()
    if old is None or repository.is_ancestor(head, old):
        return []
    is_ours = branch.startswith(("improve/", "improve-"))  # the user may have plans for any other
    if may_move and is_ours and repository.is_ancestor(old, head):
        repository.move_branch(branch, old, head)
        return [f"You have merged {branch}, so it now goes on from your last commit."]
    return [
        f"Your last commit is not on {branch}, so the tasks do not see it. "
        "If they need it, merge it into there."
    ]


def refuse_lost_work(repository: Repository, plan: Plan, branch: str, start: str) -> None:
    """Refuse to go on from `start` if it lacks the work of a task that the plan calls done."""
    lost: dict[str, str] = {}
    for task in plan.with_status("done"):
        noted = notes.commit_of(task)
        commit = repository.resolve(noted) if noted else None
        if commit and _is_lost(repository, commit, start):
            lost[task.id] = commit
    if not lost:
        return
    last = repository.git("merge-base", "--independent", *lost.values())[:12]
    if tip(repository, branch):
        where = branch
        remedy = f"Merge {last} into it"
    else:
        where = f"your last commit, and there is no branch {branch}"
        remedy = f"Bring it back with `git branch {shlex.quote(branch)} {last}`"
    verb = "is" if len(lost) == 1 else "are"
    raise ImproveError(
        f"The plan says that {listing(list(lost), 8)} {verb} done, but that work is not in "
        f"{where}. {remedy}, set the status to pending to redo it, or clear the notes to go on "
        "without it."
    )


def _is_lost(repository: Repository, commit: str, start: str) -> bool:
    """Tell whether no file in `start` shows a trace of a commit's change.

    Ancestry is not enough to go by, since a squash or a rebase replaces the commit.
    """
    if repository.is_ancestor(commit, start):
        return False
    parent = repository.resolve(f"{commit}^")
    if parent is None:
        return False
    changed_by_task = {change.path for change in repository.changes(parent, commit)}
    changed_since = {change.path for change in repository.changes(parent, start)}
    return changed_since.isdisjoint(changed_by_task)


def commit_for(repository: Repository, task: PlannedTask, runs: list[History]) -> str:
    """Return one commit with all that a task's runs kept."""
    first, last = runs[0], runs[-1]
    if last.head == last.started.base or not task.recipe:  # only a recipe's run keeps several
        return last.head
    actions = [f"- {for_commit(keep.action, 100)}" for keep in first.keeps[:_MOST_ACTIONS]]
    parts = [
        for_commit(f"{task.id}: {task.title}", 72),
        for_commit(headline(first)),
        "\n".join(actions),
        f"Improve-Run: {first.run}\nImprove-Task: {task.id}",
    ]
    message = paragraphs(parts) + "\n"
    commit = repository.commit(f"{last.head}^{{tree}}", last.started.base, message)
    return repository.signed(commit)


def advance(repository: Repository, branch: str, old: str, new: str) -> None:
    refuse_unusable(repository, branch)
    now = tip(repository, branch)
    if now not in (None, old, new):
        raise ImproveError(
            f"Somebody moved {branch} while a task ran. "
            "`improve work` goes on from where it is now."
        )
    repository.move_branch(branch, now, new)
