"""Finds the run or plan that `improve status`, `steer` or `stop` is about."""

import os
import re
from pathlib import Path

from improve.errors import ImproveError, UsageError
from improve.git.repository import Repository
from improve.memory.hook import OUR_OWN
from improve.record.journal import Journal
from improve.record.live import LiveState, running
from improve.record.run_folders import find_run, latest_in_checkout, runs, started_in
from improve.tasks import record
from improve.tasks.status import RunAddress, RunStatus, StatusReader

_LEADING_ID = re.compile(r"\s*(\S+-\d{8}-[0-9a-f]{4})(?:\s+|$)")  # as `new_id` makes them


def split_leading_id(text: str) -> tuple[str | None, str]:
    """Give the id of a run that `text` starts with, if any, and the rest."""
    found = _LEADING_ID.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


def going_here(repository: Repository) -> list[RunAddress]:
    """List the plans and lone runs that a process is working on in this checkout; oldest first."""
    states = running(repository.git_dir)
    return [_address_of(state, repository) for state in states if not state.is_part_of_a_plan]


def find_to_show(repository: Repository, run: str | None) -> RunAddress:
    """Find `run`. Without it, find the latest that is going, or else the latest of all."""
    if run is not None:
        return _named(repository, run)
    nearest = _nearest(going_here(repository), repository.folder)
    return nearest[-1] if nearest else _stored(repository, None)


def find_to_ask(cwd: Path, run: str | None, example: str) -> tuple[RunAddress, RunStatus]:
    """Find what is going, for a person's request. A task's run stands for its plan.

    `example` is the command that names one of several runs, with RUN in the place of its id.
    """
    if any(map(os.environ.get, OUR_OWN)):
        raise ImproveError(
            "Only the person who runs improve may steer or stop a run, and this command was "
            "started by a run. Use a terminal of your own."
        )
    repository = Repository(cwd)
    address = _only_one(repository, example) if run is None else _named(repository, run)
    address = _plan_of(address) or address
    reader = StatusReader(address)
    status = reader.read()
    if status.is_going and reader.is_under_an_earlier_release():
        raise ImproveError(
            f"The run {status.run} is going under an earlier release of improve, which takes no "
            "requests. Press Ctrl+C in its terminal, and continue it with `improve resume`."
        )
    if not status.is_going:
        raise ImproveError(_why_not_going(status, is_named=run is not None))
    return address, status


def _only_one(repository: Repository, example: str) -> RunAddress:
    nearest = _nearest(going_here(repository), repository.folder)
    if len(nearest) > 1:
        names = ", ".join(address.run for address in nearest)
        raise UsageError(f"Several runs are going here: {names}. Name one, as in `{example}`.")
    if nearest:
        return nearest[0]
    if not runs(_nearest_with_runs(repository)):
        raise ImproveError("No run is going here. Start one with `improve run RECIPE`.")
    return _stored(repository, None)  # which may be waiting for its agent


def _nearest(addresses: list[RunAddress], cwd: Path) -> list[RunAddress]:
    """Keep those that were started here, or in the nearest folder above. If none was, keep all."""
    for place in (cwd, *cwd.parents):
        if started_there := [address for address in addresses if address.folder == place]:
            return started_there
    return addresses


def _named(repository: Repository, run: str) -> RunAddress:
    for state in running(repository.git_dir):
        if state.run == run.removeprefix("improve/"):
            return _address_of(state, repository)
    return _stored(repository, run)


def _stored(repository: Repository, run: str | None) -> RunAddress:
    where = _nearest_with_runs(repository) if run is None else repository.folder
    if found := record.find(where, run):
        folder, plan = found
        return RunAddress(plan.run, folder, repository.git_dir, is_plan=True)
    place = find_run(where, run)
    return RunAddress(place.name, started_in(place), repository.git_dir, is_plan=False)


def _nearest_with_runs(repository: Repository) -> Path:
    """Give the current folder or, if no run is found from there, that of the checkout's latest."""
    if runs(repository.folder):
        return repository.folder
    latest = latest_in_checkout(repository.folder)
    return started_in(latest) if latest else repository.folder


def _address_of(state: LiveState, repository: Repository) -> RunAddress:
    return RunAddress(state.run, repository.root / state.prefix, repository.git_dir, state.is_plan)


def _plan_of(address: RunAddress) -> RunAddress | None:
    """Find the latest plan that a run is a part of. It may have been started by an earlier one."""
    places = runs(address.folder, address.run)
    if not places or not Journal.read(places[0]).history.started.plan:
        return None
    for plan in reversed(record.records(address.folder)):
        if any(entry.run == address.run for entry in plan.entries):
            return RunAddress(plan.run, address.folder, address.git_dir, is_plan=True)
    return None


def _why_not_going(status: RunStatus, is_named: bool) -> str:
    what = "was killed" if status.state == "killed" else "has ended"
    if is_named:
        problem = f"The run {status.run} is not going: it {what}."
    else:
        problem = f"No run is going here. The latest, {status.run}, {what}."
    if status.stop in (None, "interrupted", "error"):
        return f"{problem} `improve resume {status.run}` continues it."
    return f"{problem} `improve report {status.run}` says how it went."
