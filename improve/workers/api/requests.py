"""Gets one reply within the time limit, retrying a busy server, or raises the reason why not."""

import re
import threading
import time
from collections.abc import Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from improve import secrets
from improve.process import OutOfTime, Shell
from improve.text import one_line
from improve.workers.api.chat import Chat, ChatReply, RequestFailed
from improve.workers.failures import Busy, NoAttempt, OutOfReach, Unavailable, UsageLimit
from improve.workers.http_errors import HttpCause, cause_of, passing_error

WAITS = (1, 4, 15, 40)  # a minute in all, which is the period of most rate limits
_LONGEST_WAIT = 120


class TimedOut(Exception):
    """The worker's own `timeout` passed."""


class TooLong(Exception):
    """The conversation does not fit the model's context."""


class Rejected(Exception):
    """The server will not take this request, however often it is sent."""


@dataclass(frozen=True)
class ErrorWording:
    """The names that go into the messages about one call."""

    who: str  # such as "openai judge"
    key_variable: str


class Clock:
    """The time that one call has left, by its own timeout and by the run's deadline."""

    def __init__(self, shell: Shell, timeout: float) -> None:
        self.shell = shell
        self._end = time.monotonic() + timeout

    def left(self) -> float:
        """Seconds until the call or the run must end. Raises when there are none."""
        now = time.monotonic()
        deadline = self.shell.deadline
        if deadline is not None and now >= deadline:
            raise OutOfTime
        if now >= self._end:
            raise TimedOut
        end = self._end if deadline is None else min(self._end, deadline)
        return end - now


def get_reply(
    chat: Chat,
    messages: Sequence[dict[str, Any]],
    wording: ErrorWording,
    clock: Clock,
    *,
    paid: bool,
) -> ChatReply:
    """Send the messages, and again after a wait if the server is busy.

    `Busy` ends the conversation, so once it has been `paid` for, this waits longer first.
    The wait for a usage limit is left to the caller.
    """
    waits = list(WAITS if paid else WAITS[:1])
    while True:
        try:
            return _send(chat, messages, clock)
        except RequestFailed as failure:
            left = clock.left()
            error = _error_for(failure, wording)
            if isinstance(error, NoAttempt):
                error.edits_stand = True
            if not isinstance(error, Busy) or isinstance(error, UsageLimit) or not waits:
                raise error from None
            wait = _seconds_to_wait(failure, default=waits.pop(0))
            if wait >= left:
                raise error from None
        clock.shell.sleep(wait)


def _send(chat: Chat, messages: Sequence[dict[str, Any]], clock: Clock) -> ChatReply:
    """Send from a thread, because an SDK's timeout starts again with every byte that arrives."""
    future: futures.Future[ChatReply] = futures.Future()
    timeout = clock.left()

    def send() -> None:
        try:
            future.set_result(chat.send(messages, timeout))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDKs do not validate, so a web page or an error with status 200 gets this far.
            message = f"no model's reply could be read from the answer: {error}"
            future.set_exception(RequestFailed(200, message))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    while not future.done():
        # In short waits, because a signal that lands on the other thread does not wake this one.
        futures.wait([future], min(clock.left(), 0.5))
    return future.result()


def _seconds_to_wait(failure: RequestFailed, default: float) -> float:
    asked = failure.headers.get("retry-after", "")
    return min(float(asked), _LONGEST_WAIT) if re.fullmatch(r"\d+(\.\d+)?", asked) else default


def _error_for(failure: RequestFailed, wording: ErrorWording) -> Exception:
    said = one_line(secrets.redact(f"{failure.status or 'no connection'}: {failure.message}"), 300)
    who = wording.who
    message = f"{failure.code} {failure.message}"
    if asked := failure.headers.get("retry-after"):
        message += f" retry-after: {asked}"
    match cause_of(failure.status, message):
        case HttpCause.NO_CREDIT:
            return Unavailable(
                f"The {who} has no credit ({said}). Add credit to the account, or raise its limit."
            )
        case HttpCause.NO_ACCESS:
            return Unavailable(
                f"The {who} was not let in ({said}). "
                f"Set {wording.key_variable} to a key for this model."
            )
        case HttpCause.NO_MODEL:
            return Unavailable(
                f"The {who} did not find its model ({said}). Check --model and base_url."
            )
        case HttpCause.TOO_LONG:
            return TooLong(said)
        case HttpCause.BAD_CERTIFICATE:
            return OutOfReach(
                f"The {who} does not trust the server's certificate ({said}). "
                "Check base_url, or name the issuer's certificate in SSL_CERT_FILE."
            )
        case HttpCause.NO_CONNECTION | HttpCause.NO_CLOUD_LOGIN:
            return OutOfReach(
                f"The {who} cannot reach its model ({said}). "
                "Check the network and base_url, and that the server is running."
            )
        case _:
            return passing_error(failure.status, message, said) or Rejected(said)
