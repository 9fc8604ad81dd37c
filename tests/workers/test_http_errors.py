import pytest

from improve.workers.http_errors import UNREACHABLE, HttpCause, cause_of


@pytest.mark.parametrize(
    ("status", "message", "cause"),
    [
        (402, "", HttpCause.NO_CREDIT),
        (400, "Your credit balance is too low", HttpCause.NO_CREDIT),
        (400, "You have reached your specified API usage limits", HttpCause.NO_CREDIT),
        (400, "Insufficient funds", HttpCause.NO_CREDIT),
        (403, "This project has no billing account", HttpCause.NO_CREDIT),
        (429, "insufficient_quota", HttpCause.NO_CREDIT),
        (429, "billing_hard_limit_reached", HttpCause.NO_CREDIT),
        (None, "Quota exceeded. Check your plan", HttpCause.NO_CREDIT),
        (401, "", HttpCause.NO_ACCESS),
        (403, "unknown model", HttpCause.NO_ACCESS),
        (404, "", HttpCause.NO_MODEL),
        (400, "Invalid model name", HttpCause.NO_MODEL),
        (503, "model_not_found", HttpCause.NO_MODEL),
        (413, "", HttpCause.TOO_LONG),
        (400, "prompt is too long", HttpCause.TOO_LONG),
        (429, "Request too large for this model", HttpCause.TOO_LONG),
        (500, "the request exceeds the context size", HttpCause.TOO_LONG),
        (UNREACHABLE, "Connection refused", HttpCause.NO_CONNECTION),
        (UNREACHABLE, "Cannot resolve billing.example.com", HttpCause.NO_CONNECTION),
        (408, "", HttpCause.BUSY),
        (409, "", HttpCause.BUSY),
        (429, "You exceeded your quota; check your plan and billing details", HttpCause.BUSY),
        (429, "Usage limits reset in a minute", HttpCause.BUSY),
        (429, "Wait, or reduce the context length", HttpCause.BUSY),
        (503, "The billing service is down", HttpCause.BUSY),
        (529, "Overloaded", HttpCause.BUSY),
        (200, "not a reply", HttpCause.OTHER),
        (400, "tools are not supported", HttpCause.OTHER),
        (None, "Reached the maximum number of turns", HttpCause.OTHER),
    ],
)
def test_the_cause_of_a_failed_request(status, message, cause):
    assert cause_of(status, message) == cause
