"""Calls a worker, judge or planner: waits while it is busy, and records what it cost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone

from improve import secrets
from improve.process import Shell, Site, interrupts
from improve.process.stop_requests import sleep_unless_stopped
from improve.record.events import Calling, Note, Role, Spent
from improve.record.history import Usage
from improve.text import duration, one_line
from improve.workers.base import Answerer, Bill, Question, Worker
from improve.workers.failures import Busy, Exhausted, OutOfReach, Unavailable, UsageLimit

# In seconds. Each wait is twice the one before.
FIRST_WAIT = 1
LONGEST_WAIT = 300
BUSY_CEILING = 3600  # all the waits for one call together
# The same for a usage limit, in a run with no max_time. It covers a subscription's five hours.
LIMIT_CEILING = 6 * 3600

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
    is_fallback: bool = False  # a judge that has the worker's model in place of its default
    usage: Usage = field(default_factory=Usage)
    spent: float = 0  # as far as is known
    _waited: float = 0  # in waits that double
    _waited_for_resets: float = 0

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
        name = self.worker.name
        self.record(
            Calling(self.worker_index, name, scratch, self.role, self.attempt, self.is_fallback)
        )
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
        """Sleep before the next try. Raises `Unavailable` if that would take too long."""
        if isinstance(why, UsageLimit):
            self._wait_for_the_reset(why, shell)
        else:
            self._back_off(why, shell)

    @property
    def _who(self) -> str:
        return f"{self.worker.name} {self.role}"

    def _back_off(self, why: Busy, shell: Shell, at_least: float = 0) -> None:
        who = self._who
        pause = min(max(self._waited + FIRST_WAIT, at_least), LONGEST_WAIT)
        if self._waited + pause > BUSY_CEILING:
            raise OutOfReach(
                f"The {who} was still busy after {duration(self._waited)} ({why}). Try again later."
            )
        if not self._waited:
            self._say(f"Waiting, because the {who} is busy ({why}).")
        self.step(f"The {who} is busy; waiting {duration(pause)}")
        sleep_unless_stopped(shell, pause)
        self._waited += pause

    def _wait_for_the_reset(self, limit: UsageLimit, shell: Shell) -> None:
        reached = f"The {self._who} has reached a usage limit ({limit})."
        if limit.resets_at is None:
            raise OutOfReach(f"{reached} No time of a reset could be read. Try again later.")
        seconds = max(0, (limit.resets_at - datetime.now(timezone.utc)).total_seconds())
        when = f"{limit.resets_at.astimezone():%Y-%m-%d %H:%M %Z}"
        if seconds >= self._longest_wait_for_a_reset(shell):
            raise OutOfReach(
                f"{reached} It resets at {when}, in {duration(seconds)}. "
                "Try again then, or set a max_time that leaves room to wait."
            )
        if seconds <= LONGEST_WAIT:  # with a ceiling, since a service may say "soon" for ever
            self._back_off(limit, shell, at_least=seconds)
            return
        self._say(f"{reached} Waiting until it resets, at {when}.")
        self.step(f"The {self._who} is at its usage limit; waiting until {when}")
        sleep_unless_stopped(shell, seconds)
        self._waited_for_resets += seconds

    def _longest_wait_for_a_reset(self, shell: Shell) -> float:
        if shell.deadline is not None:
            return shell.deadline - time.monotonic()
        is_part_of_a_run = self.attempt is not None  # else no journal tells the user of the wait
        ceiling = LIMIT_CEILING if is_part_of_a_run else BUSY_CEILING
        return ceiling - self._waited_for_resets

    def _say(self, text: str) -> None:
        self.record(Note(one_line(secrets.redact(text), 600)))

    def _record_bill(self, site: Site, never_ran: bool) -> None:
        bill = self.worker.bill(site.scratch)
        if never_ran and bill.cost_usd is None and not bill.input_tokens:
            bill = Bill(0)
        spent = Spent(self.worker.name, **asdict(bill), role=self.role, attempt=self.attempt)
        self.usage = self.usage.plus(spent)
        self.spent += spent.cost_usd or 0
        self.record(spent)
