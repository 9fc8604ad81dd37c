"""The status of a run or a plan at the command line: once, or for as long as it goes."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import click

from improve.cli.failures import inert, print_json
from improve.report.phrases import dollars
from improve.tasks.status import RunStatus, StatusReader
from improve.text import duration, one_line

_POLL = 0.5  # seconds
_LATEST_STEERING = 3


def print_status(status: RunStatus, as_json: bool) -> None:
    if as_json:
        print_json(status.as_dict())
    else:
        click.echo(_block(status))


def watch(reader: StatusReader, as_json: bool) -> None:
    """Follow a run until it has ended or was killed."""
    if sys.stdout.isatty() and not as_json:
        _redraw(reader)
        return
    previous = None
    for status in _statuses(reader):
        if previous and _without_clocks(status) == _without_clocks(previous):
            continue
        if as_json or previous is None or status.state != "running":
            print_status(status, as_json)
        else:
            _print_change(previous, status)
        previous = status


def _print_change(previous: RunStatus, status: RunStatus) -> None:
    for text in status.steering[len(previous.steering) :]:
        click.echo(inert(f"{duration(int(status.seconds))} | steering: {one_line(text, 100)}"))
    if _progress_line(_without_clocks(status)) != _progress_line(_without_clocks(previous)):
        click.echo(_progress_line(status))


def _statuses(reader: StatusReader) -> Iterator[RunStatus]:
    while True:
        status = reader.read()
        yield status
        if status.state != "running":
            return
        time.sleep(_POLL)


def _redraw(reader: StatusReader) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        for status in _statuses(reader):
            live.update(Text(_block(status)), refresh=True)


def _without_clocks(status: RunStatus) -> RunStatus:
    active = [_without_clocks(run) for run in status.active]
    return replace(status, seconds=0, step_seconds=None, active=active)


def _block(status: RunStatus) -> str:
    rows = [("goal", one_line(status.goal, 100))] if status.goal else []
    if status.active:
        rows += [("step", f"{run.task}: {_step(run)}") for run in status.active]
    elif status.step:
        rows.append(("step", _step(status)))
    rows.append(("best", status.headline))
    rows.append(("spent", f"{_cost(status)}, {duration(int(status.seconds))}"))
    rows += [("steer", one_line(text, 100)) for text in status.steering[-_LATEST_STEERING:]]
    if earlier := status.steering[:-_LATEST_STEERING]:
        rows.append(("steer", f"and {len(earlier)} more before those"))
    if status.result:
        rows.append(("result", f"{status.result}  {one_line(status.reason or '', 600)}"))

    lines = [f"{status.run}  {_state(status)}"]
    lines += [f"  {label:<7}{text}" for label, text in rows]
    if status.state == "killed" or status.stop in ("interrupted", "error"):
        lines.append(f"To go on: improve resume {status.run}")
    return inert("\n".join(lines))


def _progress_line(status: RunStatus) -> str:
    parts = [duration(int(status.seconds)), status.step or "", status.headline, _cost(status)]
    if status.stopping:
        parts.append("stopping")
    return inert(" | ".join(parts))


def _state(status: RunStatus) -> str:
    return "running, and will stop after the current attempt" if status.stopping else status.state


def _step(status: RunStatus) -> str:
    if status.step_seconds is None:
        return status.step or ""
    return f"{status.step} ({duration(int(status.step_seconds))})"


def _cost(status: RunStatus) -> str:
    if status.cost_usd is None and status.known_cost_usd:
        return f"at least {dollars(status.known_cost_usd)}"
    return dollars(status.cost_usd)
