"""Starting the work on a plan, and continuing it. All that can be refused is refused before any agent is called."""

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
from improve.recipe.task import Task
from improve.record.journal import state_folder
from improve.record.tsv import DEFAULT_NAME
from improve.report.markdown import summary_report
from improve.runs.loop import Reviewer
from improve.runs.options import Options
from improve.runs.outputs import check_outputs, write_report
from improve.runs.start import lock, new_id
from improve.tasks import branch, plan_file, recipes, report
from improve.tasks.record import PlanRecord, records
from improve.tasks.runner import TaskRunner
from improve.tasks.schema import Plan
from improve.tasks.work import Watcher, Work
from improve.text import slug

_FIXED_AT_THE_START = ("worker", "worker_command", "model", "judge", "judge_command", "judge_model")
_RESUME_MAY_CHANGE = ("max_iterations", "max_cost", "max_time", "log", "jobs", "cluster")


def work(
    file: Path,
    options: Options,
    cwd: Path,
    watchers: Sequence[Watcher] = (),
    review: Reviewer | None = None,
    retry: bool = False,
    resumed: PlanRecord | None = None,
) -> report.PlanResult:
    repository, path = Repository(cwd), cwd / file
    plan, options = plan_file.read(path), _with_numbers(options)
    check_outputs(cwd, os.fspath(options.log or DEFAULT_NAME), options, [path.resolve()])
    _vet(plan, repository, options, retry, path)
    name = plan.branch or branch.free_name(repository, plan.goal or path.stem)
    branch.refuse_unusable(repository, name)
    (plans := state_folder(repository.folder) / "plans").mkdir(exist_ok=True)
    refusal = "Another `improve work` is going in this folder. Wait for it, or interrupt it first."
    with interrupts.raising(), lock(plans, 0, refusal):
        if not plan.branch:
            plan_file.set_branch(path, name)
        if retry:
            plan_file.set_statuses(
                path, {t.id: ("pending", "") for t in plan.tasks if t.status == "blocked"}
            )
        plan = plan_file.read(path)  # as it is now that no other `work` can write it
        record = _record_for(plan, name, os.fspath(file), repository, resumed)
        record.options = _given(options, _FIXED_AT_THE_START + _RESUME_MAY_CHANGE)
        record.notes = list(dict.fromkeys([*record.notes, *plan_file.likely_typos(path)]))
        for watcher in watchers:
            watcher.begin(record)
        Work(TaskRunner(repository, record, options, watchers, review), watchers).run()
        worked = report.PlanResult.of(record, repository.folder)
        write_whole(
            record.place(repository.folder) / "report.md",
            text := summary_report(report.overview(worked)),
        )
        if options.report:
            write_report(cwd / options.report, text)
    return worked


def resume(
    record: PlanRecord,
    given: Options,
    folder: Path,
    watchers: Sequence[Watcher],
    review: Reviewer | None,
) -> report.PlanResult:
    if given.discard:
        raise UsageError(
            "--discard is for runs that were started with --in-place. A plan's have their own workspace."
        )
    stored = record.options | _given(given, _RESUME_MAY_CHANGE)
    stored |= {"log": os.fspath(given.log)} if given.log else {}
    return work(
        Path(record.file),
        Options(**stored, report=given.report),
        folder,
        watchers,
        review,
        resumed=record,
    )


def _given(options: Options, keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key in keys if (value := getattr(options, key)) is not None}


def _with_numbers(options: Options) -> Options:
    checked = recipes.task_recipe("task", Task(title="Any"), [], [], Options(**options.limits))
    return replace(options, **{key: getattr(checked, key) for key in options.limits})


def _vet(plan: Plan, repository: Repository, options: Options, retry: bool, path: Path) -> None:
    if not os.access(path.resolve().parent, os.W_OK):
        raise ImproveError(
            f"{path} cannot be written, and each task's status goes there. Move it to a folder of yours."
        )
    made = []
    for task in (
        task
        for task in plan.tasks
        if task.status == "pending" or (retry and task.status == "blocked")
    ):
        try:
            metric = (
                recipes.metric_recipe(task, plan, repository, options).recipe
                if task.recipe
                else None
            )
            judged = task.checks or task.acceptance_criteria
            made += [
                metric,
                recipes.judged_recipe(task, plan, repository, options, metric) if judged else None,
            ]
        except UsageError as error:
            raise UsageError(f"{path.name}: task {task.id}: {error}") from None
    for recipe in filter(None, made):
        options.vet_placement(recipe, in_place=False)
        if not options.cluster:
            refuse_without_a_judge(recipe, os.environ)


def _record_for(
    plan: Plan, name: str, file: str, repository: Repository, resumed: PlanRecord | None
) -> PlanRecord:
    """Work that was cut short goes on. After any other ending there is a new record, with new budgets."""
    known = [
        record
        for record in ([resumed] if resumed else records(repository.folder))
        if record.branch == name
    ]
    earlier = known[-1] if known else None
    histories = earlier.unsettled(repository.folder) if earlier else []
    pending = {task.id for task in plan.tasks if task.status == "pending"}
    midway = any(
        entry.task in pending and (history.attempts or history.pending)
        for entry, history in histories
    )
    notes = branch.catch_up(repository, name, may_move=not midway) if pending else []
    if earlier and _goes_on(earlier, repository, asked=resumed is not None):
        record = replace(earlier, file=file)
    else:
        record = _new_record(plan, name, file, repository)
        record.entries = [
            replace(entry, spent_before=history.spent) for entry, history in histories
        ]
    branch.refuse_lost_work(repository, plan, name, branch.tip(repository, name) or record.base)
    return replace(record, notes=record.notes + notes)


def _goes_on(record: PlanRecord, repository: Repository, asked: bool) -> bool:
    if not asked and record.stop not in (None, "interrupted", "error"):
        return False
    if tip := branch.tip(repository, record.branch):
        return repository.is_ancestor(record.base, tip)
    deleted = record.has_branch or any(entry.commit for entry in record.entries)
    return record.base == repository.head() or (asked and not deleted)


def _new_record(plan: Plan, name: str, file: str, repository: Repository) -> PlanRecord:
    base, done = branch.tip(repository, name), sum(task.status == "done" for task in plan.tasks)
    notes = [
        f"There is no branch {name}, so the tasks that are done are taken to be in your last commit."
    ]
    return PlanRecord(
        run=new_id(f"plan-{slug(plan.goal, 24)}", repository),
        file=file,
        goal=plan.goal or f"Do the tasks in {file}",
        branch=name,
        base=base or repository.head(),
        head=base or repository.head(),
        time=time.time(),
        done_before=done,
        notes=notes if done and not base else [],
    )
