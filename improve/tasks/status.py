"""Where a run or a plan stands, as another process can tell without disturbing it."""

import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from improve.decide import Result, Stop, result_of
from improve.recipe.task import METRIC
from improve.record.history import History
from improve.record.inbox import Inbox
from improve.record.journal import Journal
from improve.record.live import LiveState, is_held, live_state
from improve.record.result import JSON_VERSION, as_json, steering_of
from improve.record.run_folders import STATE, last_active
from improve.report.wording import headline
from improve.runs.agent_checkout import is_agent_driven
from improve.tasks import record
from improve.tasks.record import PlanRecord
from improve.tasks.report import PlanResult

State = Literal["running", "killed", "ended"]
_WAITING_FOR_AGENT = "Waiting for the agent's next call"
_UNDER_AN_EARLIER_RELEASE = "Going under an earlier release of improve, which shows no steps"
_FIRST_WITH_A_LIVE_FILE = 3  # a journal's version


@dataclass(frozen=True)
class RunAddress:
    """Where the files of a run or a plan are."""

    run: str
    folder: Path  # in which it was started
    git_dir: Path
    is_plan: bool

    @property
    def inbox(self) -> Inbox:
        return Inbox.of(self.git_dir, self.run)


@dataclass(frozen=True)
class RunStatus:
    """A run or a plan at one moment. docs/reference/json.md explains the fields."""

    run: str
    state: State
    step: str | None = None
    step_seconds: float | None = None
    best: dict[str, float] | None = None
    baseline: dict[str, float] | None = None
    goal: str | None = None
    headline: str = "No baseline yet"
    attempts: int = 0
    kept: int = 0
    seconds: float = 0
    cost_usd: float | None = 0  # None if the cost of any call is unknown
    known_cost_usd: float = 0
    paused: bool = False
    stopping: bool = False
    steering: list[str] = field(default_factory=list)
    result: Result | None = None
    stop: Stop | None = None
    reason: str | None = None
    task: str | None = None
    active: list["RunStatus"] = field(default_factory=list)  # a plan's runs that are under way

    @property
    def is_going(self) -> bool:
        """Whether it can still take a request. One that is writing its reports cannot."""
        return self.state == "running" and self.stop is None

    def as_dict(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return {"version": JSON_VERSION} | asdict(self)


class StatusReader:
    """Reads the status of one run or plan, again and again, without holding it up."""

    def __init__(self, address: RunAddress) -> None:
        self.address = address
        self._histories: dict[Path, tuple[tuple[int, int], History]] = {}

    def read(self) -> RunStatus:
        address = self.address
        # A process may come or go while the record is read, which must not look like a kill.
        while True:
            before = live_state(address.git_dir, address.run)
            status = self._of_plan(before) if address.is_plan else self._of_run(address.run, before)
            if status.state == "killed" and self.is_under_an_earlier_release():
                status = replace(status, state="running", step=_UNDER_AN_EARLIER_RELEASE)
            if status.state == "running" or live_state(address.git_dir, address.run) == before:
                return self._with_inbox(status)

    def is_under_an_earlier_release(self) -> bool:
        """Whether a process that keeps no live file, and reads no inbox, is working on it."""
        address = self.address
        if live_state(address.git_dir, address.run):
            return False
        plan = record.named(address.folder, address.run)
        runs = [entry.run for entry in plan.entries] if plan else [address.run]
        for folder in map(self._folder_of, runs):
            history = self._history(folder)
            if history and history.started.version < _FIRST_WITH_A_LIVE_FILE and is_held(folder):
                return True
        return False

    def _with_inbox(self, status: RunStatus) -> RunStatus:
        inbox = self.address.inbox
        steering = inbox.all_steering(taken=status.steering)
        return replace(status, steering=steering, stopping=status.is_going and inbox.has_a_stop)

    def _of_run(self, run: str, live: LiveState | None) -> RunStatus:
        folder = self._folder_of(run)
        history = self._history(folder)
        if history is None:  # it is just starting, or an --in-place worker has run `git clean`
            return _of_process(run, live, has_ended=live is None)

        status = _with_history(_of_process(run, live, history.ended is not None), history)
        if status.state == "running":
            return replace(status, seconds=round(history.elapsed + _since_active(folder), 1))
        if live is None and not history.ended and is_agent_driven(Journal(folder, history)):
            waited = round(_since_active(folder), 1)
            return replace(
                status, state="running", paused=True, step=_WAITING_FOR_AGENT, step_seconds=waited
            )
        return status

    def _of_plan(self, live: LiveState | None) -> RunStatus:
        address = self.address
        plan = record.named(address.folder, address.run)
        if plan is None:
            return _of_process(address.run, live, has_ended=live is None)

        histories = [self._history(self._folder_of(entry.run)) for entry in plan.entries]
        status = _of_process(plan.run, live, has_ended=plan.stop is not None)
        status = _with_plan(status, plan, [history for history in histories if history])
        if status.state == "running":
            since_saved = _since(plan.saved_at(address.folder))
            status = replace(status, seconds=round(plan.elapsed + since_saved, 1))
        if status.state == "ended":
            return status

        active = self._active_runs(plan, status.state)
        if not active:
            return status
        step = "; ".join(f"{run.task}: {run.step}" for run in active)
        step_seconds = min(active, key=lambda run: run.step_seconds or 0).step_seconds
        return replace(status, active=active, step=step, step_seconds=step_seconds)

    def _active_runs(self, plan: PlanRecord, state: State) -> list[RunStatus]:
        """List the runs that are going or, of a killed plan, that were."""
        runs = []
        for entry in plan.entries:
            live = None if entry.settled else live_state(self.address.git_dir, entry.run)
            if live:
                runs.append(replace(self._of_run(entry.run, live), task=entry.task))
        return [run for run in runs if run.state == state]

    def _folder_of(self, run: str) -> Path:
        return self.address.folder / STATE / "runs" / run

    def _history(self, folder: Path) -> History | None:
        """Read a journal only if it has changed, since a watcher shares the machine with a run."""
        try:
            stamp = Journal.stamp(folder)
            known = self._histories.get(folder)
            if known is None or known[0] != stamp:
                if not Journal.has_an_event(folder):
                    return None
                known = self._histories[folder] = stamp, Journal.read(folder).history
        except FileNotFoundError:
            return None
        return known[1]


def _of_process(run: str, live: LiveState | None, has_ended: bool) -> RunStatus:
    if live and live.is_running:
        return RunStatus(run, "running", live.step, round(_since(live.step_began), 1))
    if has_ended:
        return RunStatus(run, "ended")
    return RunStatus(run, "killed", live.step if live else None)


def _with_history(status: RunStatus, history: History) -> RunStatus:
    status = replace(
        status,
        goal=history.goal,
        attempts=len(history.attempts),
        kept=len(history.keeps),
        seconds=round(history.elapsed, 1),
        cost_usd=history.cost_usd,
        known_cost_usd=round(history.spent, 6),
        steering=steering_of(history),
        task=history.started.task,
    )
    if history.iterations:
        status = replace(
            status,
            best=as_json(history.best.metrics),
            baseline=as_json(history.iterations[0].metrics),
            headline=headline(history),
        )
    if ended := history.ended:
        result = result_of(ended.stop, history.recipe.goal, kept=bool(history.keeps))
        status = replace(status, result=result, stop=ended.stop, reason=ended.reason)
    return status


def _with_plan(status: RunStatus, plan: PlanRecord, histories: list[History]) -> RunStatus:
    worked = PlanResult(plan, [], None)
    spent = round(sum(history.spent for history in histories), 6)
    is_priced = not any(history.unpriced for history in histories)
    status = replace(
        status,
        goal=plan.goal,
        best={METRIC: worked.done},
        baseline={METRIC: plan.done_before},
        headline=worked.headline,
        attempts=sum(len(history.attempts) for history in histories),
        kept=sum(len(history.keeps) for history in histories),
        seconds=round(plan.elapsed, 1),
        cost_usd=spent if is_priced else None,
        known_cost_usd=spent,
        steering=plan.steering,
    )
    if plan.stop:
        status = replace(status, result=worked.result, stop=plan.stop, reason=plan.reason)
    return status


def _since_active(folder: Path) -> float:
    try:
        return _since(last_active(folder))
    except FileNotFoundError:
        return 0


def _since(moment: float) -> float:
    return max(0, time.time() - moment)
