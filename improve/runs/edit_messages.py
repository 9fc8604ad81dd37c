"""What a resume says of an edited recipe, and the command for a new run that takes all of it."""

import shlex
from pathlib import Path
from typing import Any

from improve import secrets
from improve.git.repository import Repository
from improve.recipe.fields import as_list
from improve.record import tsv
from improve.record.history import History
from improve.record.inbox import Inbox
from improve.record.result import steering_of
from improve.runs.options import Options
from improve.runs.recipe_edit import RecipeEdit
from improve.text import duration, listing, number, one_line
from improve.workspace import checkout

_MOST_KEYS = 10


def about_the_edit(edit: RecipeEdit, history: History) -> list[str]:
    """Say what a resumed run has taken, and what not. This is recorded, so it names no file."""
    notes = []
    if edit.taken:
        taken = [_with_its_value(key, value) for key, value in edit.taken.items()]
        since = max(1, len(history.iterations))
        notes.append(f"From iteration {since}, the run takes the edited {_listed(taken)}.")
    return notes + about_what_is_left(edit)


def about_what_is_left(edit: RecipeEdit) -> list[str]:
    notes = []
    if edit.measuring:
        notes.append(
            f"The run does not take the edited {_listed(edit.measuring)}: "
            "it measures and decides as it did at its baseline."
        )
    if edit.withheld:
        notes.append(
            f"Nor does it take the edited {_listed(edit.withheld)}, "
            "which may be written for that edit."
        )
    if edit.doubtful:
        notes.append(_about_doubtful(edit))
    return notes


def about_a_finished_run(edit: RecipeEdit) -> list[str]:
    if not edit.keys:
        return []
    notes = [f"The run is over, so it does not take the edited {_listed(edit.keys)}."]
    return [*notes, _about_doubtful(edit)] if edit.doubtful else notes


def how_to_reopen(path: str) -> str:
    return (
        f"The run is over. It goes on if you edit `prompt` or `worker` in {path}, and resume again."
    )


def about_a_tracked_recipe(edit: RecipeEdit) -> str:
    return (
        f"This run cannot take the edited {_listed(edit.keys)}: git tracks the recipe, "
        "and an --in-place run goes on only with the files as it left them."
    )


def about_the_problem(edit: RecipeEdit) -> str:
    return (
        f"The run keeps the recipe that it has stored, as the file cannot be used: {edit.problem}"
    )


def how_to_go_on(
    edit: RecipeEdit, repository: Repository, history: History, options: Options, cwd: Path
) -> str:
    """Name the command for a new run. `options` and `cwd` are those of the resume."""
    commands = []
    if cwd.resolve() != repository.folder:
        commands.append(["cd", str(repository.folder)])
    if history.started.in_place and (files := _uncommitted(edit, repository)):
        commands.append(["git", "commit", "-m", "Edit the recipe", "--", *files])
    commands.append(_run_command(edit, history, options))
    start = "its start" if _starts_over(history) else "the best commit"
    command = " && ".join(map(shlex.join, commands))
    lines = [f"To go on from {start} with the edited recipe, in a new run:", f"  {command}"]
    inbox = Inbox.of(repository.git_dir, history.run)
    if steering := inbox.all_steering(taken=steering_of(history)):
        lines.append("A new run starts without your steering. Put what still holds in `prompt`:")
        lines += [f"  - {text}" for text in steering]
    return "\n".join(lines)


def _run_command(edit: RecipeEdit, history: History, options: Options) -> list[str]:
    assert edit.source
    path = edit.source.path
    words = ["improve", "run", f"./{path}" if path.startswith("-") else path]
    if history.started.in_place:
        words.append("--in-place")  # the checkout is at the best commit
    elif _starts_over(history):
        words += ["--from", history.started.base[:12]]
    else:
        words += ["--from", f"{history.refs}/best"]  # which follows the keeps of this resume

    log = str(options.log or history.log)
    flags = edit.flags | {
        "scope": history.started.narrowed,
        "jobs": options.jobs if options.jobs != 1 else None,
        "cluster": options.cluster or None,
        "log": log if log != tsv.DEFAULT_NAME else None,
        "report": options.report,
    }
    for name, value in flags.items():
        words += _as_flag(name.replace("_", "-"), value)
    return words


def _starts_over(history: History) -> bool:
    return history.work_fails and not history.started.in_place


def _as_flag(name: str, value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [word for item in as_list(value) for word in (f"--{name}", str(item))]


def _uncommitted(edit: RecipeEdit, repository: Repository) -> list[str]:
    """List the recipe's tracked files that have changes, which --in-place would refuse."""
    modified = [path for path in checkout.modified_files(repository, []) if path in edit.files]
    return [f":/{path}" if repository.prefix else path for path in modified]


def _about_doubtful(edit: RecipeEdit) -> str:
    return (
        f"The edit of the recipe's {_listed(edit.doubtful)} may be a worker's, "
        "so it is not taken. Read it before you run the recipe again."
    )


def _with_its_value(key: str, value: Any) -> str:
    if key == "worker":
        names = [_worker_name(worker) for worker in value]
        return f"worker ({', then '.join(names)})"
    if isinstance(value, int | float):
        return f"{key} ({duration(value) if key == 'max_time' else number(value)})"
    return f"{key} (removed)" if value is None else key


def _worker_name(worker: dict[str, Any]) -> str:
    if "command" in worker:
        return f"`{one_line(secrets.redact(worker['command']), 100)}`"
    return str(worker["use"])


def _listed(keys: list[str]) -> str:
    return listing(keys, _MOST_KEYS)
