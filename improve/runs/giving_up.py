"""`GIVE UP:` ends a worker's turn.

The call is logged as an attempt that changed nothing, and that row holds its cost, bugs and notes.
"""

import threading
from dataclasses import replace

from improve.record.events import Proposed, Retired
from improve.record.journal import Journal
from improve.runs.turns import Turn
from improve.text import one_line

_retiring = threading.Lock()  # the attempts of a round may end at the same moment


def given_up(attempt: Proposed, reason: str) -> Proposed:
    """It is no failure, even if a command also says so with its exit code."""
    action = one_line(f"Gave up: {reason}", 200)
    return replace(attempt, action=action, failure=None, gave_up=reason)


def retire_if_all_gave_up(journal: Journal, turn: Turn) -> None:
    """End a worker's turn if it has given up each of the attempts that started with this one.

    One attempt of several speaks only for its own target.
    """
    history = journal.history
    first = turn.number - turn.slot
    with _retiring:
        attempts = [history.waiting.get(first + slot) for slot in range(turn.width)]
        quitters = [attempt for attempt in attempts if attempt and attempt.gave_up]
        if len(quitters) == turn.width and turn.worker_index not in history.retired:
            retire(journal, quitters[0])


def retire(journal: Journal, attempt: Proposed) -> None:
    words = f'The {attempt.worker} worker gave up, and said: "{attempt.gave_up}"'
    journal.append(Retired(attempt.worker_index, "exhausted", words))
