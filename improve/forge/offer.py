"""The work that a pull request is made from: that of a run, or of a plan."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

from improve.forge import names
from improve.forge.declined import as_offered
from improve.forge.receipt import Share
from improve.git.repository import Repository
from improve.recipe.goal import Goal
from improve.recipe.presets import bundled_recipes
from improve.recipe.task import METRIC
from improve.record.events import OfferedChange, Rebuild
from improve.record.figures import before_and_after
from improve.record.history import History, total
from improve.record.journal import Journal
from improve.record.result import claimed_bugs, run_of
from improve.record.run_folders import find_run, started_in
from improve.report import markdown
from improve.report.content import attention, missed_bugs
from improve.report.location import Location
from improve.tasks import record
from improve.tasks.record import PlanRecord
from improve.tasks.report import PlanResult, overview
from improve.text import one_line

_MOST_LISTED = 20


@dataclass(frozen=True)
class StoredWork:
    """What is stored of a run or a plan. That is all that an offer is made from."""

    folder: str  # where it was started, from the repository's root
    journals: list[Journal]  # a run's one, or those of a plan's tasks
    plans: list[PlanRecord]  # of each `improve work` that added to the branch, the oldest first

    def as_offer(self) -> "Offer":
        histories = [journal.history for journal in self.journals]
        if self.plans:
            return PlanOffer(self.folder, self.plans, histories)
        return RunOffer(self.folder, histories[0])


def find_work(cwd: Path, run: str | None) -> tuple[Repository, StoredWork]:
    """Read a run or a plan by its id, or else the latest. A task's run stands for its plan."""
    if found := record.find(cwd, run, through_tasks=True):
        folder, last = found
        plans = record.leading_up_to(last, folder)
        journals = [journal for plan in plans for journal in plan.journals(folder)]
    else:
        place = find_run(cwd, run)
        folder = started_in(place)
        plans = []
        journals = [Journal.read(place)]
    repository = Repository(folder)
    return repository, StoredWork(repository.prefix, journals, plans)


class Offer(ABC):
    """What a pull request says, and which commits it gets."""

    run: str
    base: str
    head: str
    stable_branch: str
    goal: Goal
    places: list[str]  # the folder and the patterns that the work was confined to
    title: str | None = None  # unless it is made of the metric's values
    job: str | None = None  # such as lint, where the metric's name does not say what the work is
    started_on: str | None = None  # a branch
    rebuild: Rebuild | None = None
    commits: list[str]  # each one that its receipt will name, or be made from

    @property
    def published(self) -> str:
        """The commit on which the work builds, and which the remote must have."""
        return self.rebuild.onto if self.rebuild else self.base

    @abstractmethod
    def why_nothing(self) -> str | None:
        """Say why there is nothing to push, if that is so."""

    @abstractmethod
    def share(self) -> Share:
        """Describe the work for the receipt, as far as that needs no commit."""

    def changes(self, repository: Repository) -> list[OfferedChange]:
        """Describe each commit that a later run could offer again."""
        return []

    @abstractmethod
    def report(self, branch: str | None, limit: int) -> str:
        """Write the report, for a reader who has the work on `branch`."""


class RunOffer(Offer):
    """The work of one run."""

    def __init__(self, folder: str, history: History) -> None:
        started = history.started
        recipe = history.recipe
        self._history = history
        self.run = history.run
        self.base = started.base
        self.head = history.head
        self.stable_branch = names.stable_branch(
            recipe, folder, started.narrowed, started.base_branch
        )
        self.goal = recipe.goal
        self.places = [folder.rstrip("/"), *started.narrowed, *recipe.focus]
        if recipe.changed_since:
            self.places.append("changed lines")
        self.title = recipe.objective if recipe.is_one_off else None
        job = recipe.name.partition("-")[0]  # lint-node does the job of lint
        if recipe.name in bundled_recipes() and job != recipe.goal.metric:
            self.job = job
        self.started_on = started.base_branch
        self.rebuild = history.rebuild
        self.commits = [self.base, *(keep.commit or "" for keep in history.keeps)]

    def why_nothing(self) -> str | None:
        history = self._history
        if history.rebuild and (history.left_to_replay or not history.iterations):
            return (
                f"{self.run} ended before it had rebuilt the pull request, so nothing is pushed. "
                "Resume it, or allow the next run more time."
            )
        if not history.keeps and not history.rebuild:
            return f"{self.run} kept nothing, so nothing is pushed."
        if history.work_fails:
            return f"The work of {self.run} failed in a clean workspace, so nothing is pushed."
        return None

    def share(self) -> Share:
        history = self._history
        run = run_of(history)
        before, after = before_and_after(history)
        missed, _ = missed_bugs.listed(history)
        return Share(
            run=self.run,
            base=self.base,
            head=self.head,
            before=before,
            after=after,
            kept=len(history.keeps),
            attempts=len(history.attempts),
            cost_usd=run.cost_usd,
            notes=_shortened(attention.to_read_closely(history), self.run),
            bugs=_shortened(run.bugs, self.run),
            missed_bugs=missed,
            dropped=attention.dropped_by_the_rebuild(history),
        )

    def changes(self, repository: Repository) -> list[OfferedChange]:
        return [as_offered(repository, keep) for keep in self._history.keeps]

    def report(self, branch: str | None, limit: int) -> str:
        history = self._history
        if history.ended:
            history = replace(history, ended=replace(history.ended, branch=branch))
        return markdown.report(history, limit)


class PlanOffer(Offer):
    """The work on a plan's branch. Its metric is the number of tasks that are done."""

    def __init__(self, folder: str, plans: list[PlanRecord], histories: list[History]) -> None:
        self._first, self._last = plans[0], plans[-1]
        by_run = {history.run: history for history in histories if history.iterations}
        entries = {entry.run: entry for plan in plans for entry in plan.entries}
        runs = [(entry, by_run[run]) for run, entry in entries.items() if run in by_run]
        self._worked = PlanResult(self._last, runs, None)
        self.run = self._first.run  # so that later work takes the place of its share
        self.base = self._first.base
        self.head = self._last.head
        self.stable_branch = names.branch_of_a_plan(self._last.branch, self._last.goal, folder)
        self.goal = Goal.parse(f"maximize {METRIC}")
        self.places = []
        self.commits = [self.base]
        self.title = self._last.goal or f"Do the tasks of {self._last.file}"
        self.started_on = next((it.started.base_branch for it in histories), None)

    def why_nothing(self) -> str | None:
        if self.head == self.base:
            return f"{self._last.run} finished no task, so nothing is pushed."
        return None

    def share(self) -> Share:
        worked = self._worked
        histories = [history for _, history in worked.runs]
        notes = []
        for entry, history in worked.runs:
            if entry.commit:
                notes += [f"{entry.task}: {point}" for point in attention.to_read_closely(history)]
        return Share(
            run=self.run,
            base=self.base,
            head=self.head,
            before=self._first.done_before,
            after=worked.done,
            kept=sum(len(history.keeps) for history in histories),
            attempts=sum(len(history.attempts) for history in histories),
            cost_usd=total(worked.usage.values()).cost_usd,
            notes=_shortened(notes, self._last.run),
            bugs=_shortened(claimed_bugs(*histories), self._last.run),
            summary=worked.headline,
        )

    def report(self, branch: str | None, limit: int) -> str:
        worked = replace(self._worked, location=Location(self.head, branch))
        return markdown.overview_report(overview(worked), limit)


def _shortened(lines: list[str], run: str) -> list[str]:
    lines = list(dict.fromkeys(one_line(line, 600) for line in lines))
    left_out = len(lines) - _MOST_LISTED
    if left_out > 0:
        lines[_MOST_LISTED:] = [f"{left_out} more are in the report of {run}."]
    return lines
