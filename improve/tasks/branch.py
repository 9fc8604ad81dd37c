"""The one branch that a plan's work is kept on."""

import itertools

from improve.errors import ImproveError, UsageError
from improve.record.escape import for_commit
from improve.record.history import History
from improve.record.wording import headline
from improve.tasks.schema import PlannedTask
from improve.text import slug
from improve.workspace.git import GitError
from improve.workspace.repository import Repository


def free_name(repository: Repository, goal: str) -> str:
    taken = repository.branches()
    wanted = f"improve{'-' if 'improve' in taken else '/'}plan-{slug(goal) or 'tasks'}"
    return next(name for n in itertools.count(1) if (name := wanted + f"-{n}" * (n > 1)) not in taken)


def tip(repository: Repository, branch: str) -> str | None:
    return repository.resolve(f"refs/heads/{branch}")


def refuse_unusable(repository: Repository, branch: str) -> None:
    try:
        repository.git("check-ref-format", f"refs/heads/{branch}")
    except (GitError, ValueError):
        raise UsageError(f"The plan's branch, '{branch}', is not a name that git allows. Change it.") from None
    for name, (_, checked_out) in repository.branches().items():
        if f"{name}/".startswith(f"{branch}/") != f"{branch}/".startswith(f"{name}/") or branch == "HEAD":
            raise UsageError(f"Git cannot have the plan's branch, {branch}, beside {name}. Change it in the plan.")
        if name == branch and checked_out:
            raise ImproveError(
                f"The plan's branch, {branch}, is checked out in {checked_out}, and moving it would garble the files "
                "there. Switch to another branch, and run `improve work` again."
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
    return repository.commit(f"{last.head}^{{tree}}", last.started.base, "\n\n".join(filter(None, paragraphs)) + "\n")


def advance(repository: Repository, branch: str, old: str, new: str) -> None:
    refuse_unusable(repository, branch)
    if (now := tip(repository, branch)) not in (None, old, new):
        raise ImproveError(f"Somebody moved {branch} while a task ran. `improve work` goes on from where it is now.")
    repository.move_branch(branch, now, new)
