"""Keeps track of the candidates that no worker has been asked about."""

from improve.memory.store import Store
from improve.memory.transcripts import question
from improve.memory.transcripts.candidates import Candidate, candidates_in
from improve.memory.transcripts.files import Transcript
from improve.memory.transcripts.mining import RULES_VERSION

# In the store's state.
_FILES = "asked files"  # the stamp of each transcript in which nothing waits
_ROWS = "asked rows"


def changed(store_path: str, found: list[Transcript]) -> list[Transcript]:
    """The transcripts in which something may wait."""
    with Store(store_path) as store:
        done = store.state(_FILES)
    return [it for it in found if done.get(it.name) != _stamp(it)]


def _stamp(transcript: Transcript) -> str:
    return f"{transcript.stamp} {RULES_VERSION}"


class Backlog:
    """The candidates of some transcripts, handed out one question's worth at a time."""

    def __init__(self, store_path: str, transcripts: list[Transcript]) -> None:
        self._store_path = store_path
        self._ids: dict[Transcript, set[str]] = {}
        self._origins: dict[str, Transcript] = {}  # by id. A fork holds the same rows
        self._released: set[str] = set()
        with Store(store_path) as store:
            asked = store.state(_ROWS)
        fresh = []
        for transcript in transcripts:
            try:
                found = [it for it in candidates_in(transcript) if it.id not in asked]
            except OSError:  # deleted since it was listed
                continue
            self._ids[transcript] = {it.id for it in found}
            for candidate in question.likeliest_first(found):
                if candidate.id not in self._origins:
                    self._origins[candidate.id] = transcript
                    fresh.append(candidate)
        self.waiting = question.likeliest_first(fresh)

    def transcripts_of(self, candidates: list[Candidate]) -> set[Transcript]:
        return {self._origins[candidate.id] for candidate in candidates}

    def claim(self) -> list[Candidate]:
        """Take the candidates for one question.

        They are marked before the call, so that no crash, fork, copy or second process pays for
        them again.
        """
        with Store(self._store_path, write=True) as store:
            asked = store.state(_ROWS)
            unasked = [it for it in self.waiting if it.id not in asked]
            claimed = question.fitted(unasked)
            for candidate in claimed:
                store.set_state(_ROWS, candidate.id, "")
        taken = set(claimed)
        self.waiting = [it for it in unasked if it not in taken]
        if all(it.is_error for it in self.waiting):
            self.waiting = []  # the less likely errors are not worth calls of their own
        return claimed

    def release(self, claimed: list[Candidate]) -> None:
        """Leave these candidates for next time."""
        ids = {candidate.id for candidate in claimed}
        self._released |= ids
        with Store(self._store_path, write=True) as store:
            for row_id in ids:
                store.set_state(_ROWS, row_id, None)
            for transcript, its_ids in self._ids.items():
                if its_ids & ids:  # a second process may have marked it since
                    store.set_state(_FILES, transcript.name, None)

    def mark_finished(self) -> None:
        """Mark the transcripts in which nothing waits, so that they are not read again."""
        open_ids = self._released | {candidate.id for candidate in self.waiting}
        finished = [transcript for transcript, ids in self._ids.items() if not ids & open_ids]
        if finished:
            with Store(self._store_path, write=True) as store:
                for transcript in finished:
                    store.set_state(_FILES, transcript.name, _stamp(transcript))
