"""`GIVE UP:` ends a worker's turn.

The call is logged as an attempt that changed nothing, and that row holds its cost, bugs and notes.
"""

import threading

from improve.record.events import Proposed, Retired
from improve.record.journal import Journal
from improve.runs.turns import Turn
from improve.text import one_line

_REASON = "gave-up.txt"
_retiring = threading.Lock()  # the attempts of a round may end at the same moment


def action_of_giving_up(reason: str) -> str:
    return one_line(f"Gave up: {reason}", 200)


def store_reason(journal: Journal, attempt: Proposed, reason: str) -> None:
    journal.attach(attempt.folder, _REASON, reason)


def retire_if_all_gave_up(journal: Journal, turn: Turn) -> None:
    """End a worker's turn if it has given up each of the attempts that started with this one.

    One attempt of several speaks only for its own target.
    """
    history = journal.history
    first = turn.number - turn.slot
    with _retiring:
        attempts = [history.waiting.get(first + slot) for slot in range(turn.width)]
        given_up = [it for it in attempts if it and journal.attachment(it.folder, _REASON)]
        if len(given_up) == turn.width and turn.worker_index not in history.retired:
            retire(journal, given_up[0], journal.attachment(given_up[0].folder, _REASON))


def retire(journal: Journal, attempt: Proposed, reason: str) -> None:
    words = f'The {attempt.worker} worker gave up, and said: "{reason}"'
    journal.append(Retired(attempt.worker_index, "exhausted", words))
