"""The runner's line to a Dask scheduler: which machine is free, and waiting on one that may vanish."""

import asyncio
import logging
import re
import threading
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm.addressing import resolve_address

from improve.cluster import machine
from improve.errors import ImproveError
from improve.process import interrupts
from improve.process.shell import SWEEP_TIME
from improve.text import one_line

CONNECT_TIMEOUT = 10
PATIENCE = 60  # seconds without any machine
_FAREWELL = 2
_POLL = 0.25


class Lost(Exception):
    """The machine has left the cluster."""


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    """Dask waits for ever on a port that accepts a connection and then says nothing."""
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    if not wait([answer], seconds).done:
        raise OSError("it does not answer")
    return answer.result()


class Connection:
    def __init__(self, address: str) -> None:
        self.address, self._load, self._lock = address, Counter[str](), threading.Lock()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters of that, we say
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            resolve_address(address)  # a client that fails on this would take 20 s to die, and print a traceback
            connect = partial(Client, address, timeout=CONNECT_TIMEOUT, set_as_default=False)
            self._client = _within(1.5 * CONNECT_TIMEOUT, connect)
        except (OSError, ValueError, RuntimeError) as error:
            why = one_line(str(error), 200)
            raise ImproveError(f"No Dask scheduler answers at {address} ({why}). Check the address.") from None

    def close(self, run: str) -> None:
        with suppress(Exception):  # an idle workspace is removed in the end anyway
            _within(_FAREWELL, lambda: self._client.run(machine.release, run, on_error="ignore"))
        with suppress(Exception):
            _within(_FAREWELL, self._client.close)

    @contextmanager
    def machine(self, preferred: str | None, sleep: Callable[[float], None]) -> Iterator[str]:
        """The preferred one if it has a free thread, and else the least busy."""
        give_up = time.monotonic() + PATIENCE
        while not (threads := self._threads()):
            if time.monotonic() > give_up:
                raise ImproveError(f"The cluster at {self.address} has no workers. Start one with `dask worker`.")
            sleep(_POLL)
        with self._lock:
            is_free = preferred in threads and self._load[preferred] < threads[preferred]
            chosen = preferred if is_free and preferred else min(threads, key=lambda it: self._load[it] / threads[it])
            self._load[chosen] += 1
        try:
            yield chosen
        finally:
            with self._lock:
                self._load[chosen] -= 1

    def submit(self, where: str, function: Callable[[Any], Any], argument: Any, key: str | None = None) -> Any:
        with self._talking():
            return self._client.submit(function, argument, workers=[where], key=key or uuid.uuid4().hex)

    def result(self, future: Any, where: str) -> Any:
        while True:
            interrupts.check()
            with self._talking():
                try:
                    return future.result(timeout=_POLL)
                except asyncio.TimeoutError:  # which is not the built-in one before Python 3.11
                    pass
                except KilledWorker:
                    raise Lost from None
            if where not in self._threads():
                future.release()
                raise Lost

    def stop(self, future: Any, where: str) -> Any:
        """What a call still has to say once it is stopped, such as its cost. None if that does not come in time."""
        try:
            _within(_FAREWELL, lambda: self._client.run(machine.stop, future.key, workers=[where]))
            return future.result(timeout=SWEEP_TIME)
        except Exception:
            future.release()
            return None

    def _threads(self) -> dict[str, int]:
        with self._talking():
            if self._client.status != "running":
                raise OSError
            return dict(_within(PATIENCE, self._client.nthreads))

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (ImportError, RuntimeError) as error:
            if not re.search("No module named|deserializ", f"{error}{error.__cause__}", re.IGNORECASE):
                raise
            raise ImproveError(
                "Install this version of improve beside Dask, on the scheduler and each worker."
            ) from None
        except (OSError, CancelledError) as error:
            why = one_line(str(error), 200) or "the connection is lost"
            raise ImproveError(f"The cluster at {self.address} failed ({why}). Mend it, and resume.") from None
