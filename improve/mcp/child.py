"""One tool call that runs commands, in a process of its own: a request in, lines of JSON out.

A line that has the key `step` says what is under way. Any other is an answer.

The process is interrupted when its input closes, so a cancelled call or a dead server leaves
nothing running.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from improve import secrets
from improve.errors import ImproveError, describe
from improve.process.interrupts import Interrupted, raising_on_termination
from improve.record.events import Event, Iteration, Note
from improve.record.history import History
from improve.record.journal import Journal, Listener
from improve.record.result import as_json, run_of
from improve.record.run_folders import find_run
from improve.runs.agent_checkout import is_agent_driven
from improve.runs.agent_driven import AgentDriven, AgentGone, can_go_on
from improve.runs.one_reading import read_once
from improve.runs.options import Options
from improve.runs.resume import resume_run
from improve.runs.start import start_run
from improve.text import clip, listing

Answer = dict[str, Any]
_MOST_OUTPUT = 6000
_AFTER_HEAD_HAS_MOVED = (
    "HEAD has moved, so this run cannot go on. Call `finish`, and tell the user. "
    "`begin` starts a new run, once the files are committed."
)


def measure(recipe: str) -> Answer:
    loaded = Options().load(recipe, Path.cwd()).recipe
    notes: list[str] = []
    reading = read_once(loaded, Path.cwd(), _Progress().step, notes.append)
    return {
        "metrics": as_json(reading.metrics),
        "goal": str(loaded.goal),
        "goal_met": loaded.goal.met(reading.metrics[loaded.goal.metric]),
        "output": clip(reading.output, _MOST_OUTPUT),
        "notes": notes,
    }


def begin(recipe: str, **options: Any) -> Answer:
    in_place = Options(in_place=True, **options)
    mode = AgentDriven()
    try:
        history = start_run(recipe, in_place, Path.cwd(), [_Progress()], mode=mode)
    except ImproveError as error:
        if not mode.got_no_baseline:
            raise
        # The project may run only at its own path. If it does not run there either, that is raised.
        mode = AgentDriven(why_no_stand_in=str(error).partition("\n")[0])
        history = start_run(recipe, in_place, Path.cwd(), [_Progress()], mode=mode)
    return _status(history) | {"notes": history.notes}


def decide(run: str | None, action: str) -> Answer:
    mode = AgentDriven(action)
    earlier = Journal.read(find_run(Path.cwd(), run)).history
    progress = _Progress(follows_a_cancel=earlier.pending is not None)
    history = resume_run(run, Options(), Path.cwd(), [progress], mode=mode)
    if history.pending:
        record = run_of(history)
        why = "The call was cancelled." if record.stop == "interrupted" else record.reason
        problem = (
            f"No decision was reached. {why} Your edits are still in the files. "
            "Call `decide` again, unless you have called `finish`."
        )
        raise ImproveError("\n".join([problem, *progress.notes]))
    last = history.as_it_ended(history.attempts[-1])
    facts = {name: getattr(last, name) for name in ("iteration", "verdict", "outcome", "reason")}
    facts["metrics"] = as_json(last.metrics)
    if last.salvaged or (last.verdict == "revert" and last.commit):
        command = f"improve show {history.run} {last.iteration}"
        facts["saved"] = f"What was not kept is saved, and `{command}` shows it."
    if mode.saved_meanwhile:
        facts["edited_meanwhile"] = (
            f"These were saved during the decision: {listing(mode.saved_meanwhile, 20)}. "
            "They are left just as they are, even if they hold a part of a reverted change. "
            "The next `decide` judges those that this run may edit."
        )
    facts["notes"] = [*last.notes, *progress.notes]
    answer = facts | _status(history)
    if mode.head_has_moved and not history.ended:
        answer["next"] = _AFTER_HEAD_HAS_MOVED
    return answer


def finish(run: str | None) -> Answer:
    journal = Journal.read(find_run(Path.cwd(), run))
    history = journal.history
    if history.ended and not (is_agent_driven(journal) and can_go_on(history)):
        return _status(history)
    if not is_agent_driven(journal):
        raise ImproveError(
            f"The run {history.run} was not started here. Interrupt it where it runs."
        )
    if not history.iterations:
        raise ImproveError("The run has no baseline, so there is nothing to finish.")
    mode = AgentGone(judges_what_waits=False)
    return _status(resume_run(run, Options(), Path.cwd(), [_Progress()], mode=mode))


def run(recipe: str, **options: Any) -> Answer:
    return _status(start_run(recipe, Options(**options), Path.cwd(), [_Progress(), _Announcer()]))


class _Progress(Listener):
    """Tells the server of each step, and collects the notes of this call."""

    def __init__(self, follows_a_cancel: bool = False) -> None:
        """Nobody heard the notes of a cancelled call, so they count as new if they come again."""
        self._follows_a_cancel = follows_a_cancel
        self.notes: list[str] = []
        self._run: str | None = None
        self._heard: set[str] = set()

    def event(self, event: Event, history: History) -> None:
        if self._run is None:
            self._run = history.run
            if not self._follows_a_cancel:
                self._heard = set(history.notes)
        if isinstance(event, Note) and event.text not in self._heard:
            self._heard.add(event.text)
            self.notes.append(event.text)

    def step(self, text: str) -> None:
        _answer({"step": text, "run": self._run})


class _Announcer(Listener):
    """Answers as soon as a run has its baseline. The run then goes on in the background."""

    def event(self, event: Event, history: History) -> None:
        if isinstance(event, Iteration) and not event.iteration:
            _answer(
                {"run": history.run, "baseline": as_json(event.metrics), "notes": history.notes}
            )


def _status(history: History) -> Answer:
    record = run_of(history)
    answer: Answer = {
        "run": record.run,
        "goal": record.goal,
        "best": as_json(record.best),
        "over": bool(history.ended),
    }
    if history.ended:
        return answer | {
            "result": record.result,
            "why": record.reason,
            "next": "Call `report`, and tell the user.",
        }
    journal = Journal(find_run(Path.cwd(), record.run), history)
    return answer | {"next": journal.attachment(len(history.iterations), "prompt.md")}


def _answer(answer: Answer) -> None:
    try:
        os.write(sys.stdout.fileno(), secrets.redact(json.dumps(answer)).encode() + b"\n")
    except BrokenPipeError:
        return  # the server has gone; the journal has it all


def _interrupt_when_abandoned() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


_CALLS: dict[str, Callable[..., Answer]] = {
    "measure": measure,
    "begin": begin,
    "decide": decide,
    "finish": finish,
    "run": run,
}


def main() -> None:
    call = _CALLS[sys.argv[1]]
    arguments = json.loads(sys.stdin.readline())
    threading.Thread(target=_interrupt_when_abandoned, daemon=True).start()
    try:
        with raising_on_termination():
            _answer(call(**arguments))
    except (ImproveError, OSError) as error:
        _answer({"error": describe(error)})
    except Interrupted:
        _answer({"error": "The call was interrupted."})
