"""The loop for work that exists already, which a plan puts before a task's checks and judge."""

from improve.record.events import Proposed
from improve.runs.attempt import record_attempt
from improve.runs.loop import Loop


class OfferLoop(Loop):
    """Takes the files of the offered commit as its first attempt, in place of a worker's."""

    def is_asked_to_stop(self) -> bool:
        """The offered work is paid for, so it gets its verdict first."""
        return super().is_asked_to_stop() and bool(self.history.attempts)

    def iterate(self, worker_index: int) -> None:
        if self.history.attempts:
            super().iterate(worker_index)
            return

        offer = self.history.started.offer
        assert offer
        repository = self.keeper.repository
        start = self.history.head
        commit = repository.commit(repository.tree_of(offer), start, "Offered work\n")
        action = f"The work in {offer[:12]}"
        attempt = Proposed(1, worker_index, "offer", action, start, commit, seconds=0, cost_usd=0)
        record_attempt(attempt, self.journal, repository)
        self.settle(attempt, self.executor.evaluate(attempt, self.keeper.best))
