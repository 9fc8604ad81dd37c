"""What the adapters for OpenAI's two APIs have in common."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai

from improve.workers.api.chat import ChatSetup, RequestFailed
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens


def cache_key(setup: ChatSetup) -> str:
    """Caching is automatic. This key steers requests that start alike to the same cache."""
    return hashlib.sha256(setup.system.encode()).hexdigest()[:32]


@contextmanager
def failures_named() -> Iterator[None]:
    """Turn what goes wrong in sending a request and reading its reply into `RequestFailed`."""
    try:
        yield
    except openai.APIStatusError as error:
        headers = error.response.headers
        raise RequestFailed.from_body(error.status_code, error.body, headers) from None
    except openai.APIConnectionError as error:
        raise RequestFailed(UNREACHABLE, str(error.__cause__ or error)) from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # The SDK does not validate, and some servers answer an unknown path with status 200.
        message = f"no model's reply could be read from the answer: {error}"
        raise RequestFailed(200, message) from None


def take_arguments(call: dict[str, Any]) -> dict[str, Any] | None:
    """A call's arguments, or None if they are no JSON object.

    They are left in the call as valid JSON, because servers refuse to be sent their own mistakes.
    """
    given = call.get("arguments") or {}
    try:
        found = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        found = None
    arguments = found if isinstance(found, dict) else None
    call["arguments"] = json.dumps(arguments or {})
    return arguments


def tokens_of(sent: int | None, received: int | None, details: object) -> Tokens | None:
    """`sent` includes the cached tokens, which `details` counts."""
    if sent is None or received is None:
        return None
    read = getattr(details, "cached_tokens", None) or 0
    written = getattr(details, "cache_write_tokens", None) or 0
    return Tokens(max(0, sent - read - written), received, read, written)
