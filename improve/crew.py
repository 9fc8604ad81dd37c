"""A round of attempts, each at a station of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import TypeVar

from improve.evaluate import Evaluation, Evidence
from improve.evaluate.sampler import is_timed
from improve.record.events import Proposed
from improve.record.history import History
from improve.rounds import Turn
from improve.station import Station, tidy_after

T = TypeVar("T")


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[T]:
    """One failure lets the others finish, since their work is paid for. An interrupt reaches each through its shell."""
    with ThreadPoolExecutor(len(calls)) as pool:
        wait(futures := [pool.submit(call) for call in calls])
    return [future.result() for future in futures]


@dataclass
class Crew:
    first: Station  # which also does all that is done one at a time
    another: Callable[[], Station]
    jobs: int = 1
    _others: dict[int, Station] = field(default_factory=dict)

    def attempt(self, turns: list[Turn], history: History, best: Evidence) -> dict[int, Evaluation]:
        """Leaves the attempts waiting in the journal. Returns, by number, the evaluations that it made on the way."""
        if len(turns) == 1:
            self.first.propose(turns[0], best.reading)
            return {}
        quiet = is_timed(history.recipe.goal.metric, best.reading) or bool(best.holdout and best.holdout.noise)

        def one(turn: Turn) -> Callable[[], dict[int, Evaluation]]:
            def work() -> dict[int, Evaluation]:
                attempt = (station := self._station(turn.slot)).propose(turn, best.reading)
                return _assessed(station, attempt, best) if attempt and not quiet else {}

            return work

        found = side_by_side([one(turn) for turn in turns])
        if quiet:  # only now that no worker competes for the machine
            found = [_assessed(self.first, attempt, best) for attempt in list(history.waiting.values())]
        return {number: evaluation for each in found for number, evaluation in each.items()}

    def _station(self, slot: int) -> Station:
        if slot and slot not in self._others:
            self._others[slot] = self.another()
        return self._others.get(slot, self.first)


def _assessed(station: Station, attempt: Proposed, best: Evidence) -> dict[int, Evaluation]:
    tidy_after(station, evaluation := station.assess(attempt, best), attempt.start)
    return {attempt.iteration: replace(evaluation, against=evaluation.against or best.reading)}
