"""The tool loop: send, run the calls in the reply, and send their results, until a reply has none."""

from dataclasses import dataclass, field
from typing import Any

from improve.process import interrupts
from improve.text import count, one_line
from improve.workers.api.chat import Chat, Reply, Vendor
from improve.workers.api.meter import Meter
from improve.workers.api.requests import Clock, Rejected, TooLong, get_reply
from improve.workers.api.tools import Toolbox
from improve.workers.base import Unavailable

_UNUSABLE_IN_A_ROW = 3
_RESTARTS = 2
_CUT_OFF = "Your reply was cut off at the output limit, and none of its tool calls ran. Try again in smaller pieces."
_RESTARTED = "You began this already, but the conversation grew too long. Any edits are still in place. Your calls:"


class StoppedEarly(Exception):
    """The model gave no final reply. What it edited until then stands."""


@dataclass
class Conversation:
    vendor: Vendor
    chat: Chat
    toolbox: Toolbox
    meter: Meter
    clock: Clock
    prompt: str
    max_turns: int
    budget: float | None
    transcript: list[str] = field(default_factory=list)
    _messages: list[dict[str, Any]] = field(default_factory=list)
    _calls: list[str] = field(default_factory=list)
    _turns: int = 0
    _unusable: int = 0
    _restarts: int = 0

    def run(self) -> str:
        """The text of the final reply."""
        self._messages = [{"role": "user", "content": self.prompt}]
        while True:
            self._hold_limits()
            try:
                reply = self._next_reply()
            except TooLong as why:
                self._restart(str(why))
                continue
            if reply.cut == "refusal":
                raise StoppedEarly("the model refused")
            if reply.cut:
                self._ask_again(reply)
            elif reply.calls:
                self._run_calls(reply)
            else:
                return reply.text

    def _hold_limits(self) -> None:
        if self._turns >= self.max_turns:
            raise StoppedEarly(f"it reached max_turns ({self.max_turns})")
        spent = self.meter.bill.cost_usd
        if self.budget is not None and spent is not None and spent >= self.budget:
            raise StoppedEarly("the budget is spent")
        if self._unusable >= _UNUSABLE_IN_A_ROW:
            raise StoppedEarly(
                f"{self._unusable} replies in a row were cut off or had only malformed tool calls"
            )

    def _next_reply(self) -> Reply:
        try:
            reply = get_reply(
                self.chat, self._messages, self.vendor, self.clock, paid=self._turns > 0
            )
        except Rejected as why:
            if self._turns:
                raise StoppedEarly(f"a request failed ({why})") from None
            raise Unavailable(
                f"The {self.vendor.name} worker's first request failed ({why}). "
                "Check --model and base_url; the model must be able to call tools."
            ) from None
        with interrupts.deferred():
            self.meter.add(reply.tokens)
        self._turns += 1
        self.transcript += [reply.text] if reply.text else []
        if reply.cut == "context":
            raise TooLong("the reply filled the context")
        return reply

    def _run_calls(self, reply: Reply) -> None:
        results = []
        for call in reply.calls:
            self.clock.left()
            results.append(result := self.toolbox.run(call))
            subject = [
                str(value)
                for name, value in (call.arguments or {}).items()
                if name in ("pattern", "path")
            ]
            line = one_line(" ".join([call.tool, *subject]), 200)
            self._calls.append(f"{line}: {one_line(result.text, 200)}" if result.failed else line)
            self.transcript.append(f"> {self._calls[-1]}")
        self._unusable = self._unusable + 1 if all(result.malformed for result in results) else 0
        self._messages += [reply.message, *self.chat.answers(results)]

    def _ask_again(self, reply: Reply) -> None:
        """A call that was cut off may still parse, and would then write half a file."""
        self._unusable += 1
        self.transcript.append("(The reply was cut off.)")
        said = reply.text.strip() or "(cut off)"
        self._messages += [
            {"role": "assistant", "content": said},
            {"role": "user", "content": _CUT_OFF},
        ]

    def _restart(self, why: str) -> None:
        """Afresh rather than with old results trimmed, which needs no knowledge of a vendor's messages."""
        if not self._turns:
            raise Unavailable(
                f"The prompt is too long for the {self.vendor.name} worker's model ({why}). "
                "Choose a model with a larger context."
            )
        if len(self._messages) == 1 or self._restarts == _RESTARTS:
            raise StoppedEarly(f"the conversation outgrew the model's context ({why})")
        self._restarts += 1
        self.transcript.append(
            f"(The context was full after {count(self._turns, 'turn')}, and was cleared.)"
        )
        self._messages = [
            {"role": "user", "content": "\n".join([self.prompt, _RESTARTED, *self._calls[-40:]])}
        ]
