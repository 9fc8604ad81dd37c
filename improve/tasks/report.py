"""The views of a plan's work, drawn from its record and its runs' journals."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from improve.decide import Result
from improve.recipe.task import METRIC
from improve.record.history import History, Usage, cost_by_role, total
from improve.record.result import Run, claimed_bugs, run_of
from improve.record.tsv import DEFAULT_NAME
from improve.report.content import attention, steering, work
from improve.report.content.blocks import Bullets, Code, Overview, Phrase, ReportSection, Table
from improve.report.location import Location
from improve.report.phrases import dollars, usage_line
from improve.report.wording import wording_for
from improve.tasks import notes
from improve.tasks.record import PlanRecord, TaskRun, TaskState
from improve.text import count, duration


@dataclass
class PlanResult:
    """How far a plan has come: its record, its runs, and where their work is."""

    record: PlanRecord
    runs: list[tuple[TaskRun, History]]
    location: Location | None  # None if nothing was kept

    @classmethod
    def of(cls, record: PlanRecord, folder: Path) -> "PlanResult":
        location = None
        if record.has_branch:
            location = Location(record.head, record.branch).checked(folder, record.base)
        return cls(record, record.histories(folder), location)

    @property
    def done(self) -> int:
        return sum(task.status == "done" for task in self.record.tasks)

    @property
    def progressed(self) -> bool:
        return self.done > self.record.done_before

    @property
    def result(self) -> Result:
        if self.record.stop == "goal":
            return "ACHIEVED"
        unfinished = self.record.stop in (None, "interrupted")
        return "PARTIAL" if self.done or unfinished else "STALLED"

    @property
    def headline(self) -> str:
        return f"{self.done} of {count(len(self.record.tasks), 'task')} done"

    @cached_property
    def usage(self) -> dict[str, Usage]:
        found: dict[str, list[Usage]] = {}
        for _, history in self.runs:
            for name, usage in history.usage.items():
                found.setdefault(name, []).append(usage)
        return {name: total(parts) for name, parts in found.items()}

    def as_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: the fields of a run, and `tasks`."""
        record = self.record
        histories = [history for _, history in self.runs]
        run = Run(
            run=record.run,
            result=self.result,
            stop=record.stop or "interrupted",
            reason=record.reason,
            goal=record.goal,
            base=record.base,
            head=record.head,
            branch=self.location.branch if self.location else None,
            baseline={METRIC: record.done_before},
            best={METRIC: self.done},
            cost_usd=total(self.usage.values()).cost_usd,
            iterations=[],
            notes=self.notes,
            usage=self.usage,
            cost_by_role=cost_by_role(self.usage),
            flaky=list(dict.fromkeys(name for history in histories for name in history.flaky)),
            bugs=claimed_bugs(*histories),
            steering=list(record.steering),
        )
        iterations = []
        for entry, history in self.runs:
            for row in run_of(history).as_dict()["iterations"]:
                iterations.append(row | {"task": entry.task, "run": entry.run})
        tasks = [self._task_as_dict(task) for task in record.tasks]
        return run.as_dict() | {"iterations": iterations, "tasks": tasks}

    def _task_as_dict(self, task: TaskState) -> dict[str, Any]:
        own = [(entry, history) for entry, history in self.runs if entry.task == task.id]
        commits = [entry.commit for entry, _ in own if entry.commit]
        usages = [usage for _, history in own for usage in history.usage.values()]
        return asdict(task) | {
            "runs": [entry.run for entry, _ in own],
            "attempts": sum(len(history.attempts) for _, history in own),
            "commit": commits[0] if commits else None,
            "cost_usd": total(usages).cost_usd,
        }

    @property
    def notes(self) -> list[str]:
        found = list(self.record.notes)
        for _, history in self.runs:
            found += history.notes
        return list(dict.fromkeys(found))


def overview(worked: PlanResult) -> Overview:
    record = worked.record
    return Overview(
        run=record.run,
        goal=record.goal,
        result=worked.result,
        headline=worked.headline,
        reason=record.reason,
        where_it_is=_where_it_is(worked.location),
        shown=_shown(worked),
        folded=_folded(worked),
        log=str(record.options.get("log", DEFAULT_NAME)),
    )


def _where_it_is(location: Location | None) -> Phrase:
    if location is None:
        return "Nothing was kept."
    return work.placed("The work is a commit for each task", location)


def _shown(worked: PlanResult) -> list[ReportSection]:
    rows = []
    for task in worked.record.tasks:
        our_note = "".join(notes.ours(task.notes.split("\n")))
        rows.append((task.id, task.title, task.status, our_note))
    sections = [ReportSection("Tasks", "", [Table(("Task", "Title", "Status", "Notes"), rows)])]

    committed = {entry.task for entry, _ in worked.runs if entry.commit}
    points = []
    for entry, history in worked.runs:
        is_offered = entry.task in committed
        own = attention.first_screen(history) if is_offered else attention.about_bugs(history)
        points += [f"{entry.task}: {point}" for point in own]
    if points:
        sections.append(ReportSection("Worth a look", "", [Bullets(points)]))
    prompted = max((history.steering_prompted for _, history in worked.runs), default=0)
    if steered := steering.section(worked.record.steering, prompted):
        sections.append(steered)
    return sections


def _folded(worked: PlanResult) -> list[ReportSection]:
    sections = []
    if rows := _attempt_rows(worked):
        table = Table(("#", "Action", "Result", "Verdict", "Reason"), rows)
        sections.append(ReportSection("Iterations", count(len(rows), "attempt"), [table]))
    if worked.runs:
        commands = [(f"{it.task}:", Code(f"improve report {it.run}")) for it, _ in worked.runs]
        gist = count(len(commands), "run")
        sections.append(ReportSection("Each task's report", gist, [Bullets(commands)]))
    if lines := worked.notes:
        sections.append(ReportSection("Notes", count(len(lines), "note"), [Bullets(lines)]))
    return [*sections, _spending(worked)]


def _attempt_rows(worked: PlanResult) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for entry, history in worked.runs:
        wording = wording_for(history)
        for it in history.attempts:
            label = f"{entry.task} {it.iteration}"
            rows.append((label, it.action, wording.value(it), it.fate, it.reason))
    return rows


def _spending(worked: PlanResult) -> ReportSection:
    costs = [f"{role} {dollars(cost)}" for role, cost in cost_by_role(worked.usage).items()]
    lines: list[Phrase] = [usage_line(name, usage) for name, usage in worked.usage.items()]
    lines.append(("The work", Code(worked.record.run), f"took {duration(worked.record.elapsed)}."))
    return ReportSection("Cost", ", ".join(costs) or "nothing", [Bullets(lines)])
