"""Calls a worker, judge or planner: waits while it is busy, and records what it cost."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

from improve.process import Shell, Site, interrupts
from improve.record.events import Calling, Note, Role, Spent
from improve.record.history import Usage
from improve.text import duration, one_line
from improve.workers.base import Answerer, Bill, Busy, Exhausted, Question, Unavailable, Worker

# In seconds. Each wait is twice the one before.
FIRST_WAIT = 1
LONGEST_WAIT = 300
BUSY_CEILING = 3600  # all the waits for one call together

Record = Callable[[Calling | Spent | Note], None]


@dataclass
class Caller:
    """Makes one call, with its retries, and adds up what they used."""

    worker: Worker
    role: Role
    worker_index: int
    record: Record
    step: Callable[[str], None]
    attempt: int | None = None
    usage: Usage = field(default_factory=Usage)
    spent: float = 0  # as far as is known
    _waited: float = 0

    def ask(self, question: Question) -> str:
        """Get the answer to a question, and ask again for as long as the model is busy."""
        assert isinstance(self.worker, Answerer)  # a recipe allows no fixer in these roles
        question = replace(question, role=self.role)
        while True:
            self.step(f"Asking the {self.worker.name} {self.role}")
            try:
                with self.billed(question.site):
                    return self.worker.ask(question)
            except Busy as why:
                self.wait(why, question.site.shell)

    @contextmanager
    def billed(self, site: Site) -> Iterator[None]:
        """Record that a call starts and, however it ends, what it cost."""
        site.stdout.unlink(missing_ok=True)
        scratch = str(site.scratch)
        self.record(Calling(self.worker_index, self.worker.name, scratch, self.role, self.attempt))
        never_ran = False
        try:
            yield
        except (Unavailable, Exhausted):
            never_ran = True
            raise
        finally:
            with interrupts.deferred():
                self._record_bill(site, never_ran)

    def wait(self, why: Busy, shell: Shell) -> None:
        """Sleep before the next try. Raises `Unavailable` once the waits grow too long."""
        who = f"{self.worker.name} {self.role}"
        pause = min(self._waited + FIRST_WAIT, LONGEST_WAIT)
        if self._waited + pause > BUSY_CEILING:
            raise Unavailable(
                f"The {who} was still busy after {duration(self._waited)} ({why}). Try again later."
            )
        if not self._waited:
            self.record(Note(one_line(f"Waiting, because the {who} is busy ({why}).", 600)))
        self.step(f"The {who} is busy; waiting {duration(pause)}")
        shell.sleep(pause)
        self._waited += pause

    def _record_bill(self, site: Site, never_ran: bool) -> None:
        bill = self.worker.bill(site.scratch)
        if never_ran and bill.cost_usd is None and not bill.input_tokens:
            bill = Bill(0)
        spent = Spent(self.worker.name, **asdict(bill), role=self.role, attempt=self.attempt)
        self.usage = self.usage.plus(spent)
        self.spent += spent.cost_usd or 0
        self.record(spent)
