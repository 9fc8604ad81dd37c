"""Names the cause of a failed request to a model, whether an agent program sent it or we did."""

import re
from enum import Enum, auto

UNREACHABLE = 0  # in place of an HTTP status, when the server was not reached

# Not "quota" alone: Google's reply to a passing rate limit has that word.
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|credit|balance|funds)|quota exceeded\. check"
    r"|billing_hard_limit|API usage limits",
    re.IGNORECASE,
)
# A rate limit or an outage may mention these too, and then they do not count.
_PERHAPS_NO_CREDIT = re.compile(r"billing|usage limits", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown) model", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long", re.IGNORECASE
)


class HttpCause(Enum):
    """Why a request to a model failed."""

    NO_CREDIT = auto()
    NO_ACCESS = auto()  # the key is missing, wrong, or not for this model
    NO_MODEL = auto()  # the model's name or the URL is wrong
    TOO_LONG = auto()  # for the model's context
    NO_CONNECTION = auto()
    BUSY = auto()  # the same request may succeed later
    OTHER = auto()


def cause_of(status: int | None, message: str) -> HttpCause:
    """Classify an error by its status, or by the server's words where vendors' statuses differ.

    The status is None if an agent stopped without naming one, perhaps for a reason of its own.
    """
    if _has_no_credit(status, message):
        return HttpCause.NO_CREDIT
    if status is None:
        return HttpCause.OTHER
    if status in (401, 403):
        return HttpCause.NO_ACCESS
    if status == 404 or _NO_MODEL.search(message):
        return HttpCause.NO_MODEL
    if _is_too_long(status, message):
        return HttpCause.TOO_LONG
    if status == UNREACHABLE:
        return HttpCause.NO_CONNECTION
    if status in (408, 409, 429) or status >= 500:
        return HttpCause.BUSY
    return HttpCause.OTHER


def _has_no_credit(status: int | None, message: str) -> bool:
    if status == 402 or _NO_CREDIT.search(message):
        return True
    may_pass = status is not None and (status in (UNREACHABLE, 429) or status >= 500)
    return not may_pass and _PERHAPS_NO_CREDIT.search(message) is not None


def _is_too_long(status: int, message: str) -> bool:
    # OpenAI says this with a 429, if one request exceeds a minute's allowance. Waiting cannot help.
    if status == 413 or "Request too large" in message:
        return True
    return status != 429 and _TOO_LONG.search(message) is not None
