"""Starting the work on a plan, and continuing it.

All that can be refused is refused before any agent is called.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from improve.errors import ImproveError, UsageError
from improve.files import write_whole
from improve.git.repository import Repository
from improve.judge.choice import refuse_without_a_judge
from improve.process import interrupts
from improve.recipe.schema import Recipe
from improve.recipe.task import Task
from improve.record.inbox import Inbox
from improve.record.run_folders import state_folder
from improve.record.tsv import DEFAULT_NAME
from improve.report.markdown import overview_report
from improve.runs.locks import lock
from improve.runs.options import Options
from improve.runs.outputs import check_outputs, write_report
from improve.runs.review import Reviewer
from improve.runs.start import new_id
from improve.tasks import branch, plan_file, recipes, report
from improve.tasks.loop import PlanListener, PlanLoop
from improve.tasks.record import PlanRecord, records
from improve.tasks.runner import TaskRunner
from improve.tasks.schema import Plan, PlannedTask
from improve.text import slug

_FIXED_AT_THE_START = (
    "worker",
    "worker_command",
    "model",
    "judge",
    "judge_command",
    "judge_model",
    "sandbox",
)
_RESUME_MAY_CHANGE = ("max_iterations", "max_cost", "max_time", "log", "jobs", "cluster")


def work(
    file: Path,
    options: Options,
    cwd: Path,
    listeners: Sequence[PlanListener] = (),
    review: Reviewer | None = None,
    retry: bool = False,
    resumed: PlanRecord | None = None,
) -> report.PlanResult:
    """Do the pending tasks in `file`, and with `retry` the blocked ones too."""
    repository = Repository(cwd)
    path = cwd / file
    plan = plan_file.read(path)
    options = _with_numbers(options)
    check_outputs(cwd, os.fspath(options.log or DEFAULT_NAME), options, [path.resolve()])
    _refuse_what_cannot_run(plan, repository, options, retry, path)
    name = plan.branch or branch.free_name(repository, plan.goal or path.stem)
    branch.refuse_unusable(repository, name)
    plans = state_folder(repository.folder) / "plans"
    plans.mkdir(exist_ok=True)
    refusal = "Another `improve work` is going in this folder. Wait for it, or interrupt it first."
    with interrupts.raising(), lock(plans, 0, refusal):
        if not plan.branch:
            plan_file.set_branch(path, name)
        if retry:
            blocked = plan.with_status("blocked")
            plan_file.set_statuses(path, {task.id: ("pending", "") for task in blocked})
        plan = plan_file.read(path)  # as it is now that no other `work` can write it
        record = _record_for(plan, name, os.fspath(file), repository, resumed)
        record.options = _given(options, _FIXED_AT_THE_START + _RESUME_MAY_CHANGE)
        record.notes = list(dict.fromkeys([*record.notes, *plan_file.likely_typos(path)]))
        for listener in listeners:
            listener.begin(record)
        runner = TaskRunner(repository, record, options, listeners, review)
        PlanLoop(runner, listeners).run()
        worked = report.PlanResult.of(record, repository.folder)
        text = overview_report(report.overview(worked))
        write_whole(record.place(repository.folder) / "report.md", text)
        if options.report:
            write_report(cwd / options.report, text)
    return worked


def resume(
    record: PlanRecord,
    given: Options,
    folder: Path,
    listeners: Sequence[PlanListener],
    review: Reviewer | None,
) -> report.PlanResult:
    """Continue a record's work with its stored options, and any new limits that are `given`."""
    if given.discard:
        raise UsageError(
            "--discard is for runs that were started with --in-place. "
            "A plan's have their own workspace."
        )
    if given.max_changed_lines:
        raise UsageError(
            "--max-changed-lines is for the run of a recipe. A plan has no such limit."
        )
    stored = record.options | _given(given, _RESUME_MAY_CHANGE)
    if given.log:
        stored["log"] = os.fspath(given.log)
    options = Options(**stored, report=given.report)
    return work(Path(record.file), options, folder, listeners, review, resumed=record)


def _given(options: Options, keys: Sequence[str]) -> dict[str, Any]:
    values = {key: getattr(options, key) for key in keys}
    return {key: value for key, value in values.items() if value is not None}


def _with_numbers(options: Options) -> Options:
    """Turn limits such as "90m" into numbers, as a recipe reads them."""
    checked = recipes.task_recipe("task", Task(title="Any"), [], [], Options(**options.limits))
    return replace(options, **{key: getattr(checked, key) for key in options.limits})


def _refuse_what_cannot_run(
    plan: Plan, repository: Repository, options: Options, retry: bool, path: Path
) -> None:
    if not os.access(path.resolve().parent, os.W_OK):
        raise ImproveError(
            f"{path} cannot be written, and each task's status goes there. "
            "Move it to a folder of yours."
        )
    to_do = plan.with_status("pending", "blocked") if retry else plan.with_status("pending")
    needed = []
    for task in to_do:
        try:
            needed += _recipes_of(task, plan, repository, options)
        except UsageError as error:
            raise UsageError(f"{path.name}: task {task.id}: {error}") from None
    for recipe in needed:
        options.vet_placement(recipe, in_place=False)
        if not options.cluster:
            refuse_without_a_judge(recipe, os.environ)


def _recipes_of(
    task: PlannedTask, plan: Plan, repository: Repository, options: Options
) -> list[Recipe]:
    found = []
    own_recipe = None
    if task.recipe:
        own_recipe = recipes.metric_recipe(task, plan, repository, options).recipe
        found.append(own_recipe)
    if task.has_checks_or_criteria:
        found.append(recipes.judged_recipe(task, plan, repository, options, own_recipe))
    return found


def _record_for(
    plan: Plan, name: str, file: str, repository: Repository, resumed: PlanRecord | None
) -> PlanRecord:
    """Return the record of work that was cut short, or else a new one, with new budgets."""
    candidates = [resumed] if resumed else records(repository.folder)
    on_branch = [record for record in candidates if record.branch == name]
    earlier = on_branch[-1] if on_branch else None
    unsettled = earlier.unsettled(repository.folder) if earlier else []
    pending = {task.id for task in plan.with_status("pending")}
    begun = {entry.task for entry, history in unsettled if history.attempts or history.pending}
    notes = []
    if pending:
        notes = branch.catch_up(repository, name, may_move=pending.isdisjoint(begun))
    if earlier and _goes_on(earlier, repository, asked=resumed is not None):
        record = replace(earlier, file=file)
    else:
        record = _new_record(plan, name, file, repository)
        record.entries = [
            replace(entry, spent_before=history.spent) for entry, history in unsettled
        ]
        if earlier and (unsettled or earlier.stop != "goal"):  # the same work goes on
            inbox = Inbox.of(repository.git_dir, earlier.run)
            record.steering = inbox.all_steering(taken=earlier.steering)
    branch.refuse_lost_work(repository, plan, name, branch.tip(repository, name) or record.base)
    return replace(record, notes=record.notes + notes)


def _goes_on(record: PlanRecord, repository: Repository, asked: bool) -> bool:
    """Tell whether an earlier record is to be continued. `improve resume` has `asked` for that."""
    cut_short = record.stop in (None, "interrupted", "error")
    if not asked and not cut_short:
        return False
    if tip := branch.tip(repository, record.branch):
        return repository.is_ancestor(record.base, tip)
    had_branch = record.has_branch or any(entry.commit for entry in record.entries)
    return record.base == repository.head() or (asked and not had_branch)


def _new_record(plan: Plan, name: str, file: str, repository: Repository) -> PlanRecord:
    tip = branch.tip(repository, name)
    base = tip or repository.head()
    done = len(plan.with_status("done"))
    notes = []
    if done and not tip:
        notes.append(
            f"There is no branch {name}, so the tasks that are done are taken to be in your last "
            "commit."
        )
    return PlanRecord(
        run=new_id(f"plan-{slug(plan.goal, 24)}", repository),
        file=file,
        goal=plan.goal or f"Do the tasks in {file}",
        branch=name,
        base=base,
        head=base,
        time=time.time(),
        done_before=done,
        notes=notes,
    )
