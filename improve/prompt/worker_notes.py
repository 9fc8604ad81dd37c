"""The notes that workers leave for later attempts, and for the recipe's next run."""

from collections.abc import Iterator
from dataclasses import dataclass

from improve.prompt.sections import quoted
from improve.record.history import History

_MOST_NOTES = 20
_LONGEST = 6_000  # characters, of all the notes together
_OUTDATED_SOURCE = "An earlier run, whose recipe measured or allowed otherwise"


@dataclass(frozen=True)
class _WorkerNote:
    """What a worker wrote, and which attempt that was."""

    source: str
    text: str

    def __str__(self) -> str:
        return f"{self.source}: {self.text}"


def notes_of(history: History) -> list[str]:
    """List the notes that a run hands on, of those that it was given or added; the latest last."""
    return [note.text for note in _latest_notes(history)]


def worker_notes(history: History) -> str:
    lines = "\n".join(map(str, _latest_notes(history)))
    return quoted("Notes that earlier workers left, unverified", lines, _LONGEST)


def _latest_notes(history: History) -> list[_WorkerNote]:
    """Choose as many whole notes as fit. Of two that say the same, the later counts."""
    chosen: dict[str, _WorkerNote] = {}
    room = _LONGEST
    for note in reversed(list(_all_notes(history))):
        wording = note.text.casefold().replace("`", "").rstrip(".")
        if wording in chosen:
            continue
        room -= len(f"{note}\n")
        if room < 0 or len(chosen) == _MOST_NOTES:
            break
        chosen[wording] = note
    return list(reversed(chosen.values()))


def _all_notes(history: History) -> Iterator[_WorkerNote]:
    for text in history.started.worker_notes:
        is_outdated = text in history.started.outdated_notes
        yield _WorkerNote(_OUTDATED_SOURCE if is_outdated else "An earlier run", text)
    for row in history.attempts:
        if not row.worker_notes:
            continue
        fate = " (reverted)" if row.is_lost and row.commit else ""
        for text in row.worker_notes:
            yield _WorkerNote(f"Attempt {row.iteration}{fate}", text)
    for attempt in history.waiting.values():  # the run ended before its verdict
        for text in attempt.worker_notes:
            yield _WorkerNote(f"Attempt {attempt.iteration}", text)
