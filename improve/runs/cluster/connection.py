"""The runner's line to a Dask scheduler: which machine is free, and waiting on one that may vanish."""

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

from improve.errors import ImproveError
from improve.process import interrupts
from improve.process.shell import SWEEP_TIME
from improve.runs.cluster import machine
from improve.text import one_line

CONNECT_TIMEOUT = 10
PATIENCE = 60  # seconds without any machine
_FAREWELL = 2
_POLL = 0.25
_load, _lock = (
    Counter[str](),
    threading.Lock(),
)  # calls by machine, of all the runs that a plan has under way


class Lost(Exception):
    """The machine has left the cluster."""


def _begun(call: Callable[[], Any]) -> "Future[Any]":
    """So that we can do the waiting. Dask's own timeouts miss a silent port, and can race with the answer."""
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return answer


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    if not wait([answer := _begun(call)], seconds).done:
        raise OSError("it does not answer")
    return answer.result()


def _claim(threads: dict[str, int], preferred: str | None) -> str | None:
    """The preferred machine if it has a free thread, and else the least busy that has."""
    with _lock:
        free = [name for name in threads if _load[name] < threads[name]]
        if chosen := min(
            free, key=lambda name: (name != preferred, _load[name] / threads[name]), default=None
        ):
            _load[chosen] += 1
        return chosen


class Connection:
    def __init__(self, address: str) -> None:
        self.address, self._vetted = address, set[str]()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters of that, we say
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            resolve_address(
                address
            )  # a client that fails on this would take 20 s to die, and print a traceback
            connect = partial(Client, address, timeout=CONNECT_TIMEOUT, set_as_default=False)
            self._client = _within(1.5 * CONNECT_TIMEOUT, connect)
        except (OSError, ValueError, RuntimeError) as error:
            why = one_line(str(error), 200)
            raise ImproveError(
                f"No Dask scheduler answers at {address} ({why}). Check the address."
            ) from None

    def close(self, run: str) -> None:
        with suppress(Exception):  # an idle workspace is removed in the end anyway
            _within(_FAREWELL, lambda: self._client.run(machine.release, run, on_error="ignore"))
        with suppress(Exception):
            _within(_FAREWELL, self._client.close)

    @contextmanager
    def machine(self, preferred: str | None, sleep: Callable[[float], None]) -> Iterator[str]:
        """Waits for a free thread, since a call in a machine's queue has no deadline and is lost with it."""
        give_up = time.monotonic() + PATIENCE
        while not (chosen := _claim(threads := self._threads(), preferred)):
            if threads:
                give_up = time.monotonic() + PATIENCE
            elif time.monotonic() > give_up:
                raise ImproveError(
                    f"The cluster at {self.address} has no workers. Start one with `dask worker`."
                )
            sleep(_POLL)
        try:
            yield chosen
        finally:
            with _lock:
                _load[chosen] -= 1

    def vet(self, where: str) -> None:
        """Not as a task, because a Dask worker that cannot import one shuts down."""
        if where in self._vetted:
            return
        with self._talking():
            try:
                theirs = _within(
                    PATIENCE, lambda: self._client.run(machine.installed, workers=[where])
                )[where]
            except (OSError, KeyError):
                raise Lost from None
        if theirs != (ours := machine.installed()):
            raise ImproveError(
                f"The machine {where} has improve {theirs}, and this is {ours}. Make them the same."
            )
        self._vetted.add(where)

    def submit(
        self, where: str, function: Callable[[Any], Any], argument: Any, key: str | None = None
    ) -> Any:
        with self._talking():
            return self._client.submit(
                function, argument, workers=[where], key=key or uuid.uuid4().hex
            )

    def result(self, future: Any, where: str) -> Any:
        answer = _begun(future.result)
        while True:
            interrupts.check()
            with self._talking():
                try:
                    if wait([answer], _POLL).done:
                        return answer.result()
                except KilledWorker:
                    raise Lost from None
            if where not in self._threads():
                future.release()
                raise Lost

    def stop(self, future: Any, where: str) -> Any:
        """What a call still has to say once it is stopped, such as its cost. None if that does not come in time."""
        try:
            _within(_FAREWELL, lambda: self._client.run(machine.stop, future.key, workers=[where]))
            return _within(SWEEP_TIME, future.result)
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
        except (OSError, CancelledError) as error:
            why = (
                isinstance(error, OSError) and one_line(str(error), 200)
            ) or "the connection is lost"
            raise ImproveError(
                f"The cluster at {self.address} failed ({why}). Mend it, and resume."
            ) from None
        except Exception as error:  # Dask passes a remote one on as a plain Exception
            if not re.search(
                "No module named|deserializ", f"{error}{error.__cause__}", re.IGNORECASE
            ):
                raise
            raise ImproveError(
                "Install this version of improve beside Dask, on the scheduler and each worker."
            ) from None
