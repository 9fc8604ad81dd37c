"""The interface between the tool loop and a vendor's adapter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from improve.text import decode
from improve.workers.prices import Tokens

# Tokens in one reply: enough for a long file, and it bounds what passing a budget can cost.
MAX_OUTPUT = 16_000

Cut = Literal["length", "context", "refusal"]  # why a reply is not whole


@dataclass(frozen=True)
class ChatSetup:
    """What an adapter needs in order to connect, and what it sends with every request."""

    model: str
    base_url: str
    at_vendor: bool  # else a gateway or a local server, which may refuse a field that is new to it
    keys: Mapping[str, str]  # by variable; never empty
    env: Mapping[str, str]
    system: str
    tools: Sequence[dict[str, Any]]  # name, description and parameters
    api: str | None = None  # where a vendor has several, and the recipe names one


@dataclass(frozen=True)
class ChatToolCall:
    """A model's request to use a tool."""

    id: str
    tool: str
    arguments: dict[str, Any] | None  # None if they were no JSON object


@dataclass(frozen=True)
class ChatToolResult:
    """What a tool call gave, for the model to read."""

    call_id: str
    text: str
    failed: bool = False
    malformed: bool = False  # the call named no tool, or its arguments did not fit


@dataclass(frozen=True)
class ChatReply:
    """One reply of a model, in the same form for every vendor."""

    text: str
    calls: list[ChatToolCall]
    cut: Cut | None
    tokens: Tokens | None
    # As it is sent back, with what the vendor wants to see again, such as signed reasoning.
    messages: list[dict[str, Any]]


@dataclass
class RequestFailed(Exception):
    """A request that brought no reply."""

    status: int  # `UNREACHABLE` if the server was not reached
    message: str
    code: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_body(cls, status: int, body: object, headers: Mapping[str, str]) -> "RequestFailed":
        detail = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(detail, dict):
            return cls(status, str(detail or ""), headers=headers)
        message = str(detail.get("message") or detail)
        code = str(detail.get("code") or "")
        return cls(status, message, code, headers)


class Chat(Protocol):
    """A connection to one vendor's API, through its SDK."""

    notes: list[str]  # for the user

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        """Send one request. Raises `RequestFailed`."""

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
        """The messages that carry the results of a reply's calls."""

    def close(self) -> None: ...


def encodable(text: str) -> str:
    """The text with `?` for each lone surrogate, which no request can carry."""
    return decode(text.encode(errors="replace"), "utf-8")
