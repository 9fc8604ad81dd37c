"""`improve learn --worker`: asks a fresh read-only agent about the candidates, within a budget."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.memory import lessons
from improve.memory.store import Store, path_for, project_root
from improve.memory.transcripts import answer, backlog, files, filing, question
from improve.memory.transcripts.candidates import Candidate
from improve.process import Shell, Site, interrupts
from improve.recipe.schema import Recipe
from improve.recipe.task import FIXED_KEYS
from improve.record.events import Calling, Note, Spent
from improve.text import count, one_line
from improve.workers import worker_for
from improve.workers.base import Question
from improve.workers.calling import Caller
from improve.workers.failures import NoAnswer, NoAttempt
from improve.workspace import folders

DEFAULT_BUDGET = 1.0
MOST_UNPRICED_CALLS = 10
_MOST_FAILURES = 3  # in a row


@dataclass
class Asked:
    """Totals of what the worker was asked. `improve learn --json` prints its fields."""

    transcripts: int = 0  # that it was shown something of
    left: int = 0  # transcripts in which something waits for next time
    evidence: int = 0
    cost_usd: float | None = 0
    stop: str | None = None  # max_cost, max_calls or error
    problems: list[str] = field(default_factory=list)  # one for each unusable answer
    calls: int = 0
    candidates: int = 0
    dropped: int = 0  # rules that the candidates did not support
    withdrawn: list[str] = field(default_factory=list)  # rules that it called mistaken


def settings(apply_flags: Callable[[Recipe], Recipe]) -> Recipe:
    """A recipe that holds the worker's flags, so that they are checked as they are for a run."""
    recipe = apply_flags(Recipe.model_validate(FIXED_KEYS))
    if recipe.worker[0].is_fixer:
        raise UsageError(
            f"The {recipe.worker[0].name} worker only fixes findings. Learning needs an agent."
        )
    return recipe


def ask(folder: Path, paths: Sequence[Path], recipe: Recipe, step: Callable[[str], None]) -> Asked:
    """Ask the worker about the new candidates, the likeliest first, until a limit is reached."""
    root = project_root(str(folder))
    asker = _Asker(folder, recipe, step)
    changed = backlog.changed(asker.store_path, files.find(root, paths))
    transcripts, _ = files.worth_reading(changed, None if paths else root)
    unasked = backlog.Backlog(asker.store_path, transcripts)
    with interrupts.raising():
        while unasked.waiting:
            if stop := asker.reason_to_stop():
                asker.asked.stop = stop
                asker.asked.left = len(unasked.transcripts_of(unasked.waiting))
                break
            asker.take(unasked)
    unasked.mark_finished()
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
        self._transcripts: set[files.Transcript] = set()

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

    def take(self, unasked: backlog.Backlog) -> None:
        """Ask one question. If that fails at no known cost, its candidates wait for next time."""
        shown = unasked.claim()
        if not shown:  # a second process took them
            return
        self._transcripts |= unasked.transcripts_of(shown)
        self.asked.transcripts = len(self._transcripts)
        self.asked.candidates += len(shown)
        self.asked.calls += 1
        earlier_calls = len(self._costs)
        answered = False
        try:
            answered = self._learn(shown)
        finally:
            was_paid_for = any(self._costs[earlier_calls:])
            if not answered and not was_paid_for:
                unasked.release(shown)

    def _learn(self, shown: list[Candidate]) -> bool:
        with Store(self.store_path) as store:
            known = lessons.read(store, time.time())
        try:
            reply = self._reply(question.text(shown, known))
            rules = answer.rules_in(reply, shown, {lesson.text for lesson in known})
        except NoAttempt as why:
            raise ImproveError(
                f"The worker was the cause. {why} What was learned so far is kept."
            ) from None
        except (NoAnswer, ValueError) as why:
            self._failures += 1
            problem = f"No usable answer about {count(len(shown), 'candidate')}: {why}"
            self.asked.problems.append(one_line(secrets.redact(problem)))
            return False
        self._failures = 0
        with Store(self.store_path, write=True) as store:
            cited = {it.candidate for citations in rules.values() for it in citations}
            mistaken = [it for it in answer.mistaken_in(reply, shown) if it not in cited]
            self.asked.withdrawn += filing.withdraw(store, mistaken, shown)
            for rule, citations in rules.items():
                if citations:
                    self.asked.evidence += filing.file_rule(store, rule, citations)
                else:
                    self.asked.dropped += 1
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
            return caller.ask(Question(site, empty, text, question.SCHEMA, self._remaining))

    def _record(self, event: Calling | Spent | Note) -> None:
        if isinstance(event, Spent):
            self._costs.append(event.cost_usd)
            self.asked.cost_usd = None if None in self._costs else round(self._known_cost, 6)
