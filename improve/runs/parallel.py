"""A round of attempts, each at a station of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from improve.evaluate import Evaluation, Evidence
from improve.evaluate.sampler import is_timed
from improve.process import OutOfTime
from improve.record.events import Proposed
from improve.record.history import History
from improve.runs.executor import Station, tidy_after
from improve.runs.turns import Turn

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
        timed = any(is_timed(metric, best.reading) for metric in history.recipe.needed)
        quiet = timed or bool(best.holdout and best.holdout.noise)
        evaluated: dict[int, Evaluation] = {}

        def lane(turn: Turn) -> bool:
            with suppress(OutOfTime):  # what the other lanes have finished is still decided
                attempt = (station := self._station(turn.slot)).propose(turn, best.reading)
                if attempt and not quiet:
                    evaluated[attempt.iteration] = _assessed(station, attempt, best)
                return True
            return False

        if not any(side_by_side([partial(lane, turn) for turn in turns])):
            raise OutOfTime
        return self.compare(history, best) if quiet else evaluated

    def compare(self, history: History, best: Evidence) -> dict[int, Evaluation]:
        """Evaluates rival attempts that are waiting, one at a time and for as long as there is time."""
        rivals, evaluated = [it for it in history.waiting.values() if it.start == history.tip], {}
        with suppress(OutOfTime):
            for attempt in rivals if rivals[1:] else []:
                evaluated[attempt.iteration] = _assessed(self.first, attempt, best)
        return evaluated

    def _station(self, slot: int) -> Station:
        if slot and slot not in self._others:
            self._others[slot] = self.another()
        return self._others.get(slot, self.first)


def _assessed(station: Station, attempt: Proposed, best: Evidence) -> Evaluation:
    tidy_after(station, evaluation := station.assess(attempt, best), attempt.start)
    return replace(evaluation, against=evaluation.against or best.reading)
