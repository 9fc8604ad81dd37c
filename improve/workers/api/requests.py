"""Getting one reply: in time, despite a busy server, or with the reason why not."""

import re
import threading
import time
from collections.abc import Sequence
from concurrent import futures
from typing import Any

from improve import secrets
from improve.process import OutOfTime, Shell
from improve.text import one_line
from improve.workers.api.chat import Chat, Failure, Reply, Vendor
from improve.workers.base import Busy, Unavailable

WAITS = (1, 4, 15, 40)  # a minute in all, which is the period of most rate limits
_LONGEST_WAIT = 120
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance|billing_hard_limit|usage limits", re.IGNORECASE
)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown) model", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long", re.IGNORECASE
)


class TimedOut(Exception):
    """The worker's own `timeout` passed."""


class TooLong(Exception):
    """The conversation does not fit the model's context."""


class Rejected(Exception):
    """The server will not take this request, however often it is sent."""


class Clock:
    def __init__(self, shell: Shell, timeout: float) -> None:
        self.shell, self._end = shell, time.monotonic() + timeout

    def left(self) -> float:
        """Seconds until the call or the run must end. Raises when there are none."""
        now, deadline = time.monotonic(), self.shell.deadline
        if deadline is not None and now >= deadline:
            raise OutOfTime
        if now >= self._end:
            raise TimedOut
        return (self._end if deadline is None else min(self._end, deadline)) - now


def get_reply(
    chat: Chat, messages: Sequence[dict[str, Any]], vendor: Vendor, clock: Clock, *, paid: bool
) -> Reply:
    """`Busy` throws the conversation away, so once it has been `paid` for, this waits longer first."""
    waits = list(WAITS if paid else WAITS[:1])
    while True:
        try:
            return _send(chat, messages, clock)
        except Failure as failure:
            left, error = clock.left(), _meaning(failure, vendor)
            if not isinstance(error, Busy) or not waits:
                raise error from None
            if (wait := _wait(failure, waits.pop(0))) >= left:
                raise error from None
        clock.shell.sleep(wait)


def _send(chat: Chat, messages: Sequence[dict[str, Any]], clock: Clock) -> Reply:
    """In a thread, because an SDK's timeout starts again with every byte that arrives."""
    future: futures.Future[Reply] = futures.Future()
    timeout = clock.left()

    def send() -> None:
        try:
            future.set_result(chat.send(messages, timeout))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDKs do not validate: a web page or an error sent with status 200 gets as far as our reading of it.
            future.set_exception(
                Failure(200, f"no model's reply could be read from the answer: {error}")
            )
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    while not future.done():
        futures.wait(
            [future], min(clock.left(), 0.5)
        )  # a signal that lands on the other thread wakes nobody
    return future.result()


def _wait(failure: Failure, default: float) -> float:
    asked = failure.headers.get("retry-after", "")
    return min(float(asked), _LONGEST_WAIT) if re.fullmatch(r"\d+(\.\d+)?", asked) else default


def _meaning(failure: Failure, vendor: Vendor) -> Exception:
    status, words = failure.status, f"{failure.code} {failure.message}"
    said = one_line(secrets.redact(f"{status or 'no connection'}: {failure.message}"), 300)
    who = f"The {vendor.name} worker"
    if status == 402 or _NO_CREDIT.search(words):
        return Unavailable(
            f"{who} has no credit ({said}). Add credit to the account, or raise its limit."
        )
    if status in (401, 403):
        return Unavailable(
            f"{who} was not let in ({said}). Set {vendor.key_variables[0]} to a key for this model."
        )
    if status == 404 or _NO_MODEL.search(words):
        return Unavailable(f"{who} did not find its model ({said}). Check --model and base_url.")
    # OpenAI sends a 429 for a request that is larger than a whole minute's allowance. Waiting cannot help.
    if status == 413 or "Request too large" in words or (status != 429 and _TOO_LONG.search(words)):
        return TooLong(said)
    if status is None:
        return Busy(f"{said}; check the network and base_url")
    return Busy(said) if status in (408, 409, 429) or status >= 500 else Rejected(said)
