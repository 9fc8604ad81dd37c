"""Names the cause of a failed request to a model, whether an agent program sent it or we did."""

import re
from datetime import datetime, timedelta, timezone
from enum import Enum, auto

from improve.workers.failures import Busy, UsageLimit
from improve.workers.reset_time import reset_time

UNREACHABLE = 0  # in place of an HTTP status, when the server was not reached
# A rate limit is counted by the minute. One that asks for a longer wait than this is a usage limit.
LONGEST_RATE_LIMIT = timedelta(minutes=2)

# Not "quota" alone: Google's reply to a passing rate limit has that word.
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|credit|balance|funds)|quota exceeded\. check"
    r"|billing_hard_limit|API usage limits",
    re.IGNORECASE,
)
# A rate limit or an outage may mention these too, and then they do not count.
_PERHAPS_NO_CREDIT = re.compile(r"billing|usage limits", re.IGNORECASE)
_USAGE_LIMIT = re.compile(
    r"usage[ _]limit[ _](has been )?reached|hit your (?!rate)[\w -]{0,30}limit"
    r"|quota will reset|daily (quota|limit)|per[ -]?day",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model is not supported when", re.IGNORECASE
)
_NO_CLOUD_LOGIN = re.compile(
    r"(could not|unable to|failed to) (load|locate|find|refresh) [\w ]{0,30}credentials",
    re.IGNORECASE,
)
_BAD_CERTIFICATE = re.compile(
    r"tls_untrusted_ca|self.signed cert|certificate.(verify|has expired)"
    r"|(issuer|first|peer) certificate",
    re.IGNORECASE,
)
# Of all that keeps a request from a server, only these may pass by themselves.
_CONNECTION_BROKE = re.compile(
    r"connection (was )?(reset|dropped|closed|lost|aborted)|server disconnected|peer closed"
    r"|broken pipe|socket hang up|unexpected.eof|timed out|temporary failure"
    r"|\b(ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN)\b",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long", re.IGNORECASE
)


class HttpCause(Enum):
    """Why a request to a model failed."""

    NO_CREDIT = auto()
    NO_ACCESS = auto()  # the key is missing, wrong, or not for this model
    NO_MODEL = auto()  # the model's name or the URL is wrong
    TOO_LONG = auto()  # for the model's context
    NO_CLOUD_LOGIN = auto()  # as for Bedrock or Vertex AI
    BAD_CERTIFICATE = auto()
    NO_CONNECTION = auto()  # refused, or no such host
    USAGE_LIMIT = auto()  # an allowance for hours or days is used up
    BUSY = auto()  # the same request may succeed later
    OTHER = auto()


def cause_of(status: int | None, message: str) -> HttpCause:
    """Classify an error by its status, or by the server's words where vendors' statuses differ.

    The status is None if an agent stopped without naming one, perhaps for a reason of its own.
    """
    if status == 402 or _NO_CREDIT.search(message):
        return HttpCause.NO_CREDIT
    if status in (None, 429) and _USAGE_LIMIT.search(message):
        return HttpCause.USAGE_LIMIT
    if _perhaps_has_no_credit(status, message):
        return HttpCause.NO_CREDIT
    if status in (None, UNREACHABLE) and _NO_CLOUD_LOGIN.search(message):
        return HttpCause.NO_CLOUD_LOGIN
    if status in (None, UNREACHABLE) and _BAD_CERTIFICATE.search(message):
        return HttpCause.BAD_CERTIFICATE
    if status in (401, 403):
        return HttpCause.NO_ACCESS
    if status == 404 or _NO_MODEL.search(message):
        return HttpCause.NO_MODEL
    if status is None:
        return HttpCause.OTHER
    if _is_too_long(status, message):
        return HttpCause.TOO_LONG
    if status == UNREACHABLE:
        return HttpCause.BUSY if _CONNECTION_BROKE.search(message) else HttpCause.NO_CONNECTION
    if status in (408, 409, 429) or status >= 500:
        return HttpCause.BUSY
    return HttpCause.OTHER


def passing_error(status: int | None, message: str, said: str) -> Busy | None:
    """The exception for an error that waiting can mend, or else None. `said` is its text."""
    cause = cause_of(status, message)
    if cause not in (HttpCause.BUSY, HttpCause.USAGE_LIMIT):
        return None
    now = datetime.now(timezone.utc)
    resets_at = reset_time(message, now)
    is_far_off = resets_at is not None and resets_at - now > LONGEST_RATE_LIMIT
    if cause == HttpCause.USAGE_LIMIT or (status == 429 and is_far_off):
        return UsageLimit(said, resets_at)
    return Busy(said)


def _perhaps_has_no_credit(status: int | None, message: str) -> bool:
    may_pass = status is not None and (status in (UNREACHABLE, 429) or status >= 500)
    return not may_pass and _PERHAPS_NO_CREDIT.search(message) is not None


def _is_too_long(status: int, message: str) -> bool:
    # OpenAI says this with a 429, if one request exceeds a minute's allowance. Waiting cannot help.
    if status == 413 or "Request too large" in message:
        return True
    return status != 429 and _TOO_LONG.search(message) is not None
