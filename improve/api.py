"""The Python interface."""

import signal
from collections.abc import Sequence
from pathlib import Path

from improve.forge.start import find_start, refuse_refresh_alone
from improve.process import interrupts
from improve.process.interrupts import Interrupted
from improve.record.result import Run, run_of
from improve.runs.options import Options, PathLike
from improve.runs.start import start_run


def run(
    recipe: PathLike,
    *,
    cwd: PathLike | None = None,
    goal: str | None = None,
    scope: Sequence[str] = (),
    worker: str | None = None,
    worker_command: str | None = None,
    model: str | None = None,
    max_iterations: int | None = None,
    max_cost: float | None = None,
    max_time: float | str | None = None,
    log: PathLike | None = None,
    report: PathLike | None = None,
    in_place: bool = False,
    start: str | None = None,
    continue_pr: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    sandbox: bool | None = None,
    focus: Sequence[str] = (),
    changed_since: str | None = None,
    max_changed_lines: int | None = None,
    refresh: bool = False,
) -> Run:
    """Do what `improve run` does in `cwd`, without printing, and return the record.

    The arguments are named as the flags are, except that `start` is `--from`. Raises `UsageError`
    for a bad recipe or option, and `ImproveError` when the run cannot start. Any run with a
    baseline returns, an interrupted one too: look at `stop`.
    """
    options = Options(
        goal=goal,
        scope=scope,
        worker=worker,
        worker_command=worker_command,
        model=model,
        max_iterations=max_iterations,
        max_cost=max_cost,
        max_time=max_time,
        log=log,
        report=report,
        in_place=in_place,
        jobs=jobs,
        cluster=cluster,
        sandbox=sandbox,
        focus=focus,
        changed_since=changed_since,
        max_changed_lines=max_changed_lines,
    )
    folder = Path(cwd or ".").absolute()
    options = options.starting_at(start, folder)
    refuse_refresh_alone(continue_pr, refresh)
    try:
        if continue_pr:
            with interrupts.raising():  # so that a signal ends git and gh too
                found = find_start(recipe, options, folder, refresh=refresh)
            options = found.applied_to(options)
        return run_of(start_run(recipe, options, folder))
    except Interrupted as interrupt:
        # There is no record to return, so the signal takes its usual course.
        signal.raise_signal(interrupt.signum)
        raise KeyboardInterrupt from None
