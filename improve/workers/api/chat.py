"""What the tool loop and a vendor's adapter know of each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from improve.workers.prices import Tokens

MAX_OUTPUT = 16_000  # tokens in one reply: enough for a long file, and it bounds what passing a budget can cost


@dataclass(frozen=True)
class Vendor:
    name: str  # also that of its SDK
    model: str
    url: str
    url_variable: str
    key_variables: tuple[str, ...]


@dataclass(frozen=True)
class Setup:
    model: str
    base_url: str
    at_vendor: (
        bool  # else a gateway or a local server, which may refuse a field that it does not know
    )
    keys: Mapping[str, str]  # by variable; never empty
    env: Mapping[str, str]
    system: str
    tools: Sequence[dict[str, Any]]  # name, description and parameters


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any] | None  # None if they were no JSON object


@dataclass(frozen=True)
class Result:
    call_id: str
    text: str
    failed: bool = False
    malformed: bool = False


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[Call]
    cut: Literal["length", "context", "refusal"] | None
    tokens: Tokens | None
    message: dict[
        str, Any
    ]  # as it is sent back, with what the vendor wants to see again, such as signed reasoning


@dataclass
class Failure(Exception):
    """A request that brought no reply."""

    status: int | None  # None if the server was not reached
    message: str
    code: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_body(cls, status: int, body: object, headers: Mapping[str, str]) -> "Failure":
        detail = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(detail, dict):
            return cls(status, str(detail or ""), headers=headers)
        return cls(
            status, str(detail.get("message") or detail), str(detail.get("code") or ""), headers
        )


class Chat(Protocol):
    notes: list[str]

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> Reply:
        """One request. Raises `Failure`."""

    def answers(self, results: Sequence[Result]) -> list[dict[str, Any]]:
        """The messages that carry the results of a reply's calls."""

    def close(self) -> None: ...
