"""The views of a plan's work, drawn from its record and its runs' journals."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from improve.decide import Result
from improve.recipe.task import METRIC
from improve.record.history import History, Usage, cost_by_role, total
from improve.record.result import Run, run_of
from improve.record.tsv import DEFAULT_NAME
from improve.report.content import attention
from improve.report.content.blocks import Bullets, Code, Overview, Phrase, Section, Table
from improve.report.location import Location
from improve.report.wording import dollars, usage_line, value_of
from improve.tasks.plan_file import OURS
from improve.tasks.record import Entry, PlanRecord
from improve.text import count, duration


@dataclass
class PlanResult:
    record: PlanRecord
    runs: list[tuple[Entry, History]]
    location: Location | None  # None if nothing was kept

    @classmethod
    def of(cls, record: PlanRecord, folder: Path) -> "PlanResult":
        location = None
        if record.has_branch:
            location = Location(record.head, record.branch).checked(folder)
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
        return "PARTIAL" if self.done or self.record.stop in (None, "interrupted") else "STALLED"

    @property
    def headline(self) -> str:
        return f"{self.done} of {count(len(self.record.tasks), 'task')} done"

    @property
    def merge_command(self) -> str | None:
        return self.location.merge_command if self.location else None

    @cached_property
    def usage(self) -> dict[str, Usage]:
        found: dict[str, list[Usage]] = {}
        for _, history in self.runs:
            for name, usage in history.usage.items():
                found.setdefault(name, []).append(usage)
        return {name: total(parts) for name, parts in found.items()}

    def as_dict(self) -> dict[str, Any]:
        record = self.record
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
        )
        iterations = [
            row | {"task": entry.task, "run": entry.run}
            for entry, history in self.runs
            for row in run_of(history).as_dict()["iterations"]
        ]
        return run.as_dict() | {
            "iterations": iterations,
            "tasks": [self._task(asdict(task)) for task in record.tasks],
        }

    def _task(self, standing: dict[str, Any]) -> dict[str, Any]:
        own = [(entry, history) for entry, history in self.runs if entry.task == standing["id"]]
        return standing | {
            "runs": [entry.run for entry, _ in own],
            "attempts": sum(len(history.attempts) for _, history in own),
            "commit": next((entry.commit for entry, _ in own if entry.commit), None),
            "cost_usd": total(
                usage for _, history in own for usage in history.usage.values()
            ).cost_usd,
        }

    @property
    def notes(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*self.record.notes, *(note for _, history in self.runs for note in history.notes)]
            )
        )


def overview(worked: PlanResult) -> Overview:
    record, command = worked.record, worked.merge_command
    taking = ("The work is a commit for each task. To take it:", Code(command or ""))
    return Overview(
        run=record.run,
        goal=record.goal,
        result=worked.result,
        headline=worked.headline,
        reason=record.reason,
        whereabouts=taking if command else "Nothing was kept.",
        shown=_shown(worked),
        folded=_folded(worked),
        log=str(record.options.get("log", DEFAULT_NAME)),
    )


def _shown(worked: PlanResult) -> list[Section]:
    rows = [
        (
            task.id,
            task.title,
            task.status,
            "".join(
                line.removeprefix(OURS) for line in task.notes.split("\n") if line.startswith(OURS)
            ),
        )
        for task in worked.record.tasks
    ]
    landed = {entry.task for entry, _ in worked.runs if entry.commit}
    points = [
        f"{e.task}: {point}"
        for e, history in worked.runs
        if e.task in landed
        for point in attention.first_screen(history)
    ]
    tasks = Section("Tasks", "", [Table(("Task", "Title", "Status", "Notes"), rows)])
    return [tasks, Section("Worth a look", "", [Bullets(points)])] if points else [tasks]


def _folded(worked: PlanResult) -> list[Section]:
    attempts = [
        (entry.task, history, it) for entry, history in worked.runs for it in history.attempts
    ]
    rows = [
        (f"{task} {it.iteration}", it.action, value_of(history, it), it.verdict, it.reason)
        for task, history, it in attempts
    ]
    runs = [(f"{entry.task}:", Code(f"improve report {entry.run}")) for entry, _ in worked.runs]
    sections = [
        Section(
            "Iterations",
            count(len(rows), "attempt"),
            [Table(("#", "Action", "Result", "Verdict", "Reason"), rows)],
        ),
        Section("Each task's report", count(len(runs), "run"), [Bullets(runs)]),
        Section("Notes", count(len(worked.notes), "note"), [Bullets(worked.notes)]),
    ]
    filled = [
        section
        for section, items in zip(sections, (rows, runs, worked.notes), strict=True)
        if items
    ]
    return [*filled, _spending(worked)]


def _spending(worked: PlanResult) -> Section:
    roles = ", ".join(
        f"{role} {dollars(cost)}" for role, cost in cost_by_role(worked.usage).items()
    )
    lines: list[Phrase] = [usage_line(name, usage) for name, usage in worked.usage.items()]
    lines.append(("The work", Code(worked.record.run), f"took {duration(worked.record.elapsed)}."))
    return Section("Cost", roles or "nothing", [Bullets(lines)])
