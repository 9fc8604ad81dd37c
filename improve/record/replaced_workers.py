"""The workers of a run whose recipe has come to name others. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from improve.recipe.worker import WorkerSpec


@dataclass(frozen=True)
class NewWorkers:
    """A run's new list of workers.

    Each attempt names its worker by a place in the list. So a worker that has made attempts, and
    that the recipe no longer names, stays at the front.
    """

    workers: list[WorkerSpec]
    former: int  # how many at the front are not to be called again
    places: dict[int, int]  # the new index, by the old


def new_workers(
    before: Sequence[WorkerSpec], named: Sequence[WorkerSpec], used: Collection[int]
) -> NewWorkers:
    """Find the earlier workers among those now `named`. `used` are the indexes with attempts."""
    unmatched = dict(enumerate(before))
    matches = {}
    for place, worker in enumerate(named):
        same = [index for index, it in unmatched.items() if _identity(it) == _identity(worker)]
        if same:
            matches[same[0]] = place
            del unmatched[same[0]]

    former = [index for index in unmatched if index in used]
    places = {index: place for place, index in enumerate(former)}
    places |= {index: len(former) + place for index, place in matches.items()}
    workers = [before[index] for index in former]
    return NewWorkers([*workers, *named], len(former), places)


def _identity(worker: WorkerSpec) -> tuple[object, ...]:
    """With another timeout, say, it is still the same worker, whose `attempts` go on counting."""
    return worker.use, worker.command, worker.model, bool(worker.unsafe)
