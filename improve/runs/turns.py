"""The number, the worker and the budget of each attempt that is about to start."""

from dataclasses import dataclass

from improve.record.events import folder_of
from improve.record.history import History

_LEAST_BUDGET = 1e-9  # with none, no call would be made, and the loop would spin


@dataclass(frozen=True)
class Turn:
    """A worker's turn to make one attempt."""

    number: int
    worker_index: int  # the worker's place in the recipe's list
    budget: float | None  # US dollars
    slot: int  # its place among the attempts that start together
    width: int  # how many those are

    @property
    def is_parallel(self) -> bool:
        return self.width > 1

    @property
    def title(self) -> str:
        """What a step calls the attempts that are under way."""
        if not self.is_parallel:
            return f"Attempt {self.number}"
        first = self.number - self.slot
        return f"Attempts {first} to {first + self.width - 1}"

    @property
    def folder(self) -> str:
        return folder_of(self.number, self.is_parallel)


def single_turn(history: History, worker_index: int) -> Turn:
    return turns_at_once(history, worker_index, width=1)[0]


def turns_at_once(history: History, worker_index: int, width: int) -> list[Turn]:
    """Give `width` turns, which share what is left of the budget."""
    first = len(history.iterations)
    left = history.budget_left
    share = None if left is None else max(round(left / width, 9), _LEAST_BUDGET)
    return [Turn(first + slot, worker_index, share, slot, width) for slot in range(width)]
