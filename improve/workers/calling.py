"""What every call of a model needs, whatever its role: waiting while it is busy, and a record of its cost."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from improve.process import Shell, Site, interrupts
from improve.record.events import Calling, Note, Role, Spent
from improve.record.history import Usage
from improve.text import duration, one_line
from improve.workers.base import Answerer, Bill, Busy, Exhausted, Question, Unavailable, Worker

FIRST_WAIT = 1
LONGEST_WAIT = 300
BUSY_CEILING = 3600  # all the waits for one call together

Record = Callable[[Calling | Spent | Note], None]


@dataclass
class Caller:
    """For one call, with its retries."""

    worker: Worker
    role: Role
    worker_index: int
    record: Record
    step: Callable[[str], None]
    attempt: int | None = None
    usage: Usage = field(default_factory=Usage)
    spent: float = 0  # as far as is known
    _waited: float = 0

    @contextmanager
    def billed(self, site: Site) -> Iterator[None]:
        name, never_ran = self.worker.name, False
        site.stdout.unlink(missing_ok=True)
        self.record(Calling(self.worker_index, name, str(site.scratch), self.role, self.attempt))
        try:
            yield
        except (Unavailable, Exhausted):
            never_ran = True
            raise
        finally:
            with interrupts.deferred():
                bill = self.worker.bill(site.scratch)
                unbilled = never_ran and bill.cost_usd is None and not bill.input_tokens
                spent = Spent(
                    name,
                    **asdict(Bill(0) if unbilled else bill),
                    role=self.role,
                    attempt=self.attempt,
                )
                self.usage, self.spent = self.usage.plus(spent), self.spent + (spent.cost_usd or 0)
                self.record(spent)

    def wait(self, why: Busy, shell: Shell) -> None:
        who, pause = f"{self.worker.name} {self.role}", min(self._waited + FIRST_WAIT, LONGEST_WAIT)
        if self._waited + pause > BUSY_CEILING:
            raise Unavailable(
                f"The {who} was still busy after {duration(self._waited)} ({why}). Try again later."
            )
        if not self._waited:
            self.record(Note(one_line(f"Waiting, because the {who} is busy ({why}).", 600)))
        self.step(f"The {who} is busy; waiting {duration(pause)}")
        shell.sleep(pause)
        self._waited += pause

    def ask(self, question: Question) -> str:
        assert isinstance(self.worker, Answerer)  # a recipe allows no fixer in these roles
        while True:
            self.step(f"Asking the {self.worker.name} {self.role}")
            try:
                with self.billed(question.site):
                    return self.worker.ask(question)
            except Busy as why:
                self.wait(why, question.site.shell)
            except (
                Unavailable
            ) as why:  # a back end does not know its role, and its advice names flags
                raise Unavailable(re.sub(r"\bworker\b", self.role, str(why))) from None
