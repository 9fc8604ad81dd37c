"""Takes what `improve steer` and `improve stop` have left in the inbox of a run or a plan."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from improve.decide import Ending
from improve.process.stop_requests import ending_waits
from improve.record.events import Steered
from improve.record.inbox import Inbox, is_new
from improve.record.journal import Journal, Listener

STOPPED = Ending("interrupted", "It was stopped with `improve stop`.")
_POLL = 0.25  # seconds


class RequestReader:
    """Copies steering from an inbox to the journals of the runs under way, and notices a stop.

    A plan has one reader for all its runs.
    """

    def __init__(
        self,
        inbox: Inbox,
        steering: list[str],
        listeners: Sequence[Listener],
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """`steering` is what was taken earlier. It is added to, and `save` stores it for a plan."""
        self._inbox = inbox
        self._steering = steering
        self._listeners = listeners
        self._save = save
        self._journals: list[Journal] = []
        self._stop = threading.Event()
        self._lock = threading.Lock()

    @property
    def is_stop_requested(self) -> bool:
        return self._stop.is_set()

    def read(self) -> None:
        with self._lock:
            for path, text in self._inbox.steering().items():
                if is_new(text, self._steering):
                    self._steering.append(text)
                self._save()
                self._update_journals()
                path.unlink(missing_ok=True)
            if not self._stop.is_set() and self._inbox.has_a_stop:
                self._stop.set()
                for listener in self._listeners:
                    listener.stopping()

    @contextmanager
    def reading_meanwhile(self) -> Iterator[None]:
        """Read from a thread too, so that a request is acknowledged during a long step."""
        done = threading.Event()

        def keep_reading() -> None:
            # A signal that landed here would not wake the main thread.
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            while not done.wait(_POLL):
                with suppress(OSError):  # the loop's own `read` meets it too, and ends the run
                    self.read()

        thread = threading.Thread(target=keep_reading, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    @contextmanager
    def serving(self, journal: Journal) -> Iterator[None]:
        """Within this block, a run's journal gets all the steering, and a stop ends its waits."""
        try:
            with self._lock:
                self._journals.append(journal)
                self._update_journals()
            with ending_waits(journal.history.mark, self._stop):
                yield
        finally:
            with suppress(OSError):  # what is not taken stays for a resume
                self.read()
            with self._lock:
                self._journals = [other for other in self._journals if other is not journal]

    def _update_journals(self) -> None:
        for journal in self._journals:
            for text in self._steering[len(journal.history.steering) :]:
                journal.append(Steered(text))
