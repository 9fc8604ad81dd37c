"""What a scripted model can answer, in no vendor's terms."""

import json
from dataclasses import dataclass, field

HANG = object()


class Call:
    """A tool call."""

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments, self.json = tool, arguments, json.dumps(arguments)

    @classmethod
    def raw(cls, tool, text):
        """A call with this text for its arguments.

        Where a protocol has no room for broken JSON, the arguments become that string.
        """
        call = cls(tool)
        call.json = text
        try:
            call.arguments = json.loads(text)
        except ValueError:
            call.arguments = text
        return call


@dataclass(frozen=True)
class Usage:
    input: int = 1000  # without the cached ones
    output: int = 50
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self):
        return self.input + self.cache_read + self.cache_write


class Reply:
    """Texts and calls in one reply.

    `stop` is "length", "refusal", or any stop reason in the vendor's own word.
    `reasoning` holds the fields of a reasoning item, for the Responses API.
    """

    def __init__(self, *parts, stop=None, usage=None, reasoning=None):
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]
        self.stop, self.usage = stop, usage or Usage()
        self.reasoning = reasoning

    def stop_reason(self, *, done, calls, **words):
        return words.get(self.stop, self.stop) or (calls if self.calls else done)


@dataclass
class Error:
    status: int
    retry_after: int | None = None
    message: str = "scripted failure"
    code: str | None = None  # such as OpenAI's insufficient_quota
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Raw:
    """An answer with status 200 and this body, whatever the protocol."""

    body: object
