"""The ways in which a call of a worker, judge or planner ends without a result."""

from datetime import datetime


class NoAttempt(Exception):
    """The call counts neither as an iteration nor toward a stall, unless its edits stand."""

    # Whether a failed request to a model ended the call. What it had edited is then evaluated.
    edits_stand = False
    output = ""  # what the call had said until then


class Busy(NoAttempt):
    """Rate-limited or overloaded: worth calling again."""


class UsageLimit(Busy):
    """An allowance for hours or days is used up. Calling again is of no use until it resets."""

    def __init__(self, why: str, resets_at: datetime | None) -> None:
        super().__init__(why)
        self.resets_at = resets_at  # None if the service does not say


class Unavailable(NoAttempt):
    """Not installed, not logged in or out of credit. The message names the fix."""


class NotInstalled(Unavailable):
    """The program or the SDK is missing."""


class OutOfReach(Unavailable):
    """There is no connection, or the wait is too long. It says nothing against the model's name."""


class Exhausted(NoAttempt):
    """There is nothing more that this worker can try."""


class NoAnswer(Exception):
    """A question was asked, and perhaps paid for, but the reply never came or is void."""

    def __init__(self, why: str, cut_short: bool = False, request_failed: bool = False) -> None:
        super().__init__(why)
        self.cut_short = cut_short  # the call timed out or was killed
        self.request_failed = request_failed  # the service or the agent program is at fault
