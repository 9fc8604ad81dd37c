"""The runner's connection to a Dask scheduler: finding a free machine, and waiting on it."""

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
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker, Security, rpc
from distributed.comm.addressing import resolve_address

from improve.errors import ImproveError
from improve.process import interrupts
from improve.process.shell import SWEEP_TIME
from improve.runs.cluster import machine
from improve.text import one_line

# In seconds.
CONNECT_TIMEOUT = 10
PATIENCE = 60  # without any machine, or without an answer from the scheduler
_CLOSE_TIMEOUT = 2
_VERSION_TIMEOUT = 0.5  # it was asked for when the connection began
_POLL = 0.25

_load = Counter[str]()  # requests by machine, of all the runs that a plan has under way
_load_lock = threading.Lock()


class Lost(Exception):
    """The machine has left the cluster."""


class Connection:
    """Sends functions to a cluster's machines, and turns Dask's failures into ours."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._vetted: set[str] = set()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we say what matters of that
        warnings.filterwarnings("ignore", "Sending large graph")
        self._their_version = _in_a_thread(lambda: asyncio.run(_version_at(address)))
        try:
            # A client that fails on this would take 20 s to die, and print a traceback.
            resolve_address(address)
            connect = partial(Client, address, timeout=CONNECT_TIMEOUT, set_as_default=False)
            self._client = _within(1.5 * CONNECT_TIMEOUT, connect)
        except (OSError, ValueError, RuntimeError) as error:
            self._blame_another_version(error)
            why = one_line(str(error), 200)
            message = f"No Dask scheduler answers at {address} ({why}). Check the address."
            raise ImproveError(message) from None
        except Exception as error:
            self._blame_another_version(error)
            raise

    def close(self, run: str) -> None:
        release = partial(self._client.run, machine.release, run, on_error="ignore")
        with suppress(Exception):  # an idle workspace is removed in the end anyway
            _within(_CLOSE_TIMEOUT, release)
        with suppress(Exception):
            _within(_CLOSE_TIMEOUT, self._client.close)

    @contextmanager
    def machine(self, preferred: str | None, sleep: Callable[[float], None]) -> Iterator[str]:
        """Wait for a machine with a free thread, and hold that thread.

        A request in a machine's queue would have no deadline, and be lost with it.
        """
        give_up = time.monotonic() + PATIENCE
        while True:
            threads = self._threads()
            if chosen := _claim(threads, preferred):
                break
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
            with _load_lock:
                _load[chosen] -= 1

    def vet(self, where: str) -> None:
        """Refuse a machine that has another version of improve."""
        if where in self._vetted:
            return
        # Not as a task, because a Dask worker that cannot import a task shuts down.
        ask = partial(self._client.run, machine.installed, workers=[where])
        with self._explaining_failures():
            try:
                theirs = _within(PATIENCE, ask)[where]
            except (OSError, KeyError):
                raise Lost from None
        ours = machine.installed()
        if theirs != ours:
            raise ImproveError(
                f"The machine {where} has improve {theirs}, and this is {ours}. Make them the same."
            )
        self._vetted.add(where)

    def submit(
        self, where: str, function: Callable[[Any], Any], argument: Any, key: str | None = None
    ) -> Any:
        key = key or uuid.uuid4().hex
        with self._explaining_failures():
            return self._client.submit(function, argument, workers=[where], key=key)

    def result(self, future: Any, where: str) -> Any:
        """Wait for an answer for as long as its machine is there."""
        answer = _in_a_thread(future.result)
        while True:
            interrupts.check()
            with self._explaining_failures():
                try:
                    if wait([answer], _POLL).done:
                        return answer.result()
                except KilledWorker:
                    raise Lost from None
            if where not in self._threads():
                future.release()
                raise Lost

    def stop(self, future: Any, where: str) -> Any:
        """Stop a request. Return its reply, which holds its cost, if that comes in time."""
        stop = partial(self._client.run, machine.stop, future.key, workers=[where])
        try:
            _within(_CLOSE_TIMEOUT, stop)
            return _within(SWEEP_TIME, future.result)
        except Exception:
            future.release()
            return None

    def _threads(self) -> dict[str, int]:
        with self._explaining_failures():
            if self._client.status != "running":
                raise OSError
            return dict(_within(PATIENCE, self._client.nthreads))

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError) as error:
            self._blame_another_version(error)
            said = one_line(str(error), 200) if isinstance(error, OSError) else ""
            why = said or "the connection is lost"
            message = f"The cluster at {self.address} failed ({why}). Mend it, and resume."
            raise ImproveError(message) from None
        except Exception as error:  # Dask passes a remote one on as a plain Exception
            said = f"{error}{error.__cause__}"
            if not re.search("No module named|deserializ", said, re.IGNORECASE):
                self._blame_another_version(error)
                raise
            raise ImproveError(
                "Install this version of improve beside Dask, on the scheduler and each worker. "
                f"{self._version_advice()}".strip()
            ) from None

    def _blame_another_version(self, error: BaseException) -> None:
        """Explain a failure by the scheduler's version, if that differs. Near ones often work."""
        if advice := self._version_advice():
            why = one_line(str(error), 200) or "the connection is lost"
            raise ImproveError(f"The cluster at {self.address} failed ({why}). {advice}") from None

    def _version_advice(self) -> str:
        asked = self._their_version
        if not wait([asked], _VERSION_TIMEOUT).done or asked.exception():
            return ""
        theirs, ours = asked.result(), version("distributed")
        if theirs == ours:
            return ""
        return (
            f"Its scheduler has Dask {theirs}, and this machine has {ours}. Make them the same: "
            f"run `pip install 'dask[distributed]=={ours}'` for the scheduler and each worker, "
            "and restart them."
        )


async def _version_at(address: str) -> str:
    """Ask a scheduler for its version of Dask. A `Client` of another one may not get that far."""
    arguments = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    scheduler = rpc(address, connection_args=arguments)  # type: ignore[no-untyped-call]
    async with scheduler:
        versions = await scheduler.versions()
    return one_line(str(versions["packages"]["distributed"]), 40)


def _in_a_thread(call: Callable[[], Any]) -> "Future[Any]":
    """Start a call, so that we do the waiting. Dask's timeouts miss a silent port, and can race."""
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return answer


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    answer = _in_a_thread(call)
    if not wait([answer], seconds).done:
        raise OSError("it does not answer")
    return answer.result()


def _claim(threads: dict[str, int], preferred: str | None) -> str | None:
    """Take a thread of the preferred machine if it has one free, and else of the least busy."""
    with _load_lock:
        free = [name for name in threads if _load[name] < threads[name]]
        if not free:
            return None
        chosen = min(free, key=lambda name: (name != preferred, _load[name] / threads[name]))
        _load[chosen] += 1
        return chosen
