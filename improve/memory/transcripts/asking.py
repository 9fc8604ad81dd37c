"""`improve learn --worker`: asks a fresh read-only agent about each transcript, within a budget."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.memory.store import Store, path_for, project_root
from improve.memory.transcripts import digest, files
from improve.process import Shell, Site, interrupts
from improve.recipe.schema import Recipe
from improve.recipe.task import FIXED_KEYS
from improve.record.events import Calling, Note, Spent
from improve.text import one_line
from improve.workers import worker_for
from improve.workers.base import Question
from improve.workers.calling import Caller
from improve.workers.failures import NoAnswer, NoAttempt
from improve.workspace import folders

DEFAULT_BUDGET = 1.0
MOST_UNPRICED_CALLS = 10
_MOST_FAILURES = 3  # in a row
# In the store's state: what a worker has been asked about.
_FILES = "asked files"
_ROWS = "asked rows"


@dataclass
class Asked:
    """Totals of what the worker was asked. `improve learn --json` prints its fields."""

    transcripts: int = 0
    left: int = 0  # for next time
    evidence: int = 0
    cost_usd: float | None = 0
    stop: str | None = None  # max_cost, max_calls or error
    problems: list[str] = field(default_factory=list)


def settings(apply_flags: Callable[[Recipe], Recipe]) -> Recipe:
    """A recipe that holds the worker's flags, so that they are checked as they are for a run."""
    recipe = apply_flags(Recipe.model_validate(FIXED_KEYS))
    if recipe.worker[0].is_fixer:
        raise UsageError(
            f"The {recipe.worker[0].name} worker only fixes findings. Learning needs an agent."
        )
    return recipe


def ask(folder: Path, paths: Sequence[Path], recipe: Recipe, step: Callable[[str], None]) -> Asked:
    """Ask the worker about each transcript that has changed, until a limit is reached."""
    root = project_root(str(folder))
    asker = _Asker(folder, recipe, step)
    with Store(asker.store_path) as store:
        done = store.state(_FILES)
    changed = [it for it in files.find(root, paths) if done.get(it.name) != it.stamp]
    waiting, _ = files.worth_reading(changed, None if paths else root)
    with interrupts.raising():
        for index, transcript in enumerate(waiting):
            if stop := asker.reason_to_stop():
                asker.asked.stop = stop
                asker.asked.left = len(waiting) - index
                break
            asker.take(transcript)
    return asker.asked


class _Asker:
    """Calls the worker, and keeps count of its cost and its failures."""

    def __init__(self, folder: Path, recipe: Recipe, step: Callable[[str], None]) -> None:
        self.asked = Asked()
        self.store_path = path_for(str(folder))
        self._folder = folder
        self._spec = recipe.worker[0]
        self._step = step
        self._budget = recipe.max_cost or DEFAULT_BUDGET
        self._costs: list[float | None] = []
        self._failures = 0

    @property
    def _known_cost(self) -> float:
        return sum(cost for cost in self._costs if cost is not None)

    @property
    def _remaining(self) -> float:
        return self._budget - self._known_cost

    def reason_to_stop(self) -> str | None:
        if self._failures >= _MOST_FAILURES:
            return "error"
        if self._remaining <= 0:
            return "max_cost"
        return "max_calls" if self._costs.count(None) >= MOST_UNPRICED_CALLS else None

    def take(self, transcript: files.Transcript) -> None:
        """Ask about the rows of this transcript that no worker has been asked about."""
        try:
            found = digest.extracts(transcript)
        except OSError:  # deleted since it was listed
            return
        # Rows are claimed before the call, so that no crash, fork, copy or second process pays
        # for them again.
        with Store(self.store_path, write=True) as store:
            claimed = store.state(_ROWS)
            fresh = [it for it in found if it.source["id"] not in claimed]
            _claim(store, transcript, fresh)
        if not fresh:
            return
        earlier_calls = len(self._costs)
        answered = False
        try:
            answered = self._learn(transcript, digest.fitted(fresh))
        finally:
            was_free = all(cost == 0 for cost in self._costs[earlier_calls:])
            if not answered and was_free:
                with Store(self.store_path, write=True) as store:
                    _release(store, transcript, fresh)

    def _learn(self, transcript: files.Transcript, shown: list[digest.Extract]) -> bool:
        self.asked.transcripts += 1
        try:
            sightings = digest.sightings(self._reply(digest.question(shown)), shown)
        except NoAttempt as why:
            raise ImproveError(
                f"The worker was the cause. {why} What was learned so far is kept."
            ) from None
        except (NoAnswer, ValueError) as why:
            self._failures += 1
            problem = f"No usable answer for {os.path.basename(transcript.name)}: {why}"
            self.asked.problems.append(one_line(secrets.redact(problem)))
            return False
        self._failures = 0
        with Store(self.store_path, write=True) as store:
            self.asked.evidence += store.add(sightings)
        return True

    def _reply(self, text: str) -> str:
        root = Path(project_root(str(self._folder)))
        with folders.locked_folder("learn-0-0", root) as home, Shell() as shell:
            empty = home / "empty"
            scratch = home / "scratch"
            empty.mkdir()
            scratch.mkdir()
            env = {
                name: value
                for name, value in os.environ.items()
                if not secrets.is_forge_token(name)
            }
            site = Site(shell, empty, env | {"PWD": str(empty), "IMPROVE_RUN": "learn"}, scratch)
            caller = Caller(worker_for(self._spec, site.env), "worker", 0, self._record, self._step)
            return caller.ask(Question(site, empty, text, digest.SCHEMA, self._remaining))

    def _record(self, event: Calling | Spent | Note) -> None:
        if isinstance(event, Spent):
            self._costs.append(event.cost_usd)
            self.asked.cost_usd = None if None in self._costs else round(self._known_cost, 6)


def _claim(store: Store, transcript: files.Transcript, extracts: Iterable[digest.Extract]) -> None:
    store.set_state(_FILES, transcript.name, transcript.stamp)
    for extract in extracts:
        store.set_state(_ROWS, extract.source["id"], "")


def _release(
    store: Store, transcript: files.Transcript, extracts: Iterable[digest.Extract]
) -> None:
    store.set_state(_FILES, transcript.name, None)
    for extract in extracts:
        store.set_state(_ROWS, extract.source["id"], None)
