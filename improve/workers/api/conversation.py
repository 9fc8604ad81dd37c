"""The tool loop: sends, runs the reply's calls and sends their results, until a reply has none."""

from dataclasses import dataclass, field
from typing import Any

from improve.process import interrupts
from improve.text import count, one_line
from improve.workers.api.chat import Chat, ChatReply, ChatToolCall, ChatToolResult
from improve.workers.api.requests import ErrorWording, Rejected, TooLong, get_reply
from improve.workers.api.running_bill import RunningBill
from improve.workers.api.tools import Toolbox
from improve.workers.api.truncation import TruncationWatch
from improve.workers.failures import Unavailable

_UNUSABLE_IN_A_ROW = 3
_RESTARTS = 2
_CALLS_RECALLED = 40  # after a restart
_CUT_OFF = (
    "Your reply was cut off at the output limit, and none of its tool calls ran. "
    "Try again in smaller pieces."
)
_RESTARTED = (
    "You began this already, but the conversation grew too long. "
    "Any edits are still in place. Your calls:"
)


class StoppedEarly(Exception):
    """The model gave no final reply. What it edited until then stands."""


class BrokenOff(StoppedEarly):
    """The server rejected a request in the middle of the conversation."""


@dataclass
class Conversation:
    """One call of an API worker, from the prompt to the model's final reply."""

    wording: ErrorWording
    chat: Chat
    toolbox: Toolbox
    bill: RunningBill
    prompt: str
    max_turns: int
    budget: float | None
    truncation: TruncationWatch = field(default_factory=TruncationWatch)
    transcript: list[str] = field(default_factory=list)
    _messages: list[dict[str, Any]] = field(default_factory=list)
    _calls: list[str] = field(default_factory=list)
    _turns: int = 0
    _unusable: int = 0
    _restarts: int = 0

    def run(self) -> str:
        """Talk until the model calls no more tools, and return the text of its final reply."""
        self._start_with(self.prompt)
        while True:
            self._stop_at_a_limit()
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

    def _start_with(self, prompt: str) -> None:
        self._messages = [{"role": "user", "content": prompt}]
        self.truncation.start_with(prompt)

    def _stop_at_a_limit(self) -> None:
        if self._turns >= self.max_turns:
            raise StoppedEarly(f"it reached max_turns ({self.max_turns})")
        spent = self.bill.total.cost_usd
        if self.budget is not None and spent is not None and spent >= self.budget:
            raise StoppedEarly("the budget is spent")
        if self._unusable >= _UNUSABLE_IN_A_ROW:
            raise StoppedEarly(
                f"{self._unusable} replies in a row were cut off or had only malformed tool calls"
            )

    def _next_reply(self) -> ChatReply:
        try:
            reply = get_reply(
                self.chat, self._messages, self.wording, self.toolbox.clock, paid=self._turns > 0
            )
        except Rejected as why:
            if self._turns:
                raise BrokenOff(f"a request failed ({why})") from None
            raise Unavailable(
                f"The {self.wording.who}'s first request failed ({why}). "
                "Check --model and base_url; the model must be able to call tools."
            ) from None
        with interrupts.deferred():
            self.bill.add(reply.tokens)
        self._turns += 1
        if reply.tokens:
            self.truncation.compare(reply.tokens.sent)
        if reply.text:
            self.transcript.append(reply.text)
        if reply.cut == "context":
            raise TooLong("the reply filled the context")
        return reply

    def _run_calls(self, reply: ChatReply) -> None:
        results = []
        for call in reply.calls:
            self.toolbox.clock.left()  # raises when the time is up
            result = self.toolbox.run(call)
            results.append(result)
            summary = _summary(call, result)
            self._calls.append(summary)
            self.transcript.append(f"> {summary}")
        if all(result.malformed for result in results):
            self._unusable += 1
        else:
            self._unusable = 0
        self._messages += [*reply.messages, *self.chat.answers(results)]
        self.truncation.add(*(result.text for result in results))

    def _ask_again(self, reply: ChatReply) -> None:
        """Run none of a cut reply's calls. One may still parse, and would write half a file."""
        self._unusable += 1
        self.transcript.append("(The reply was cut off.)")
        said = reply.text.strip() or "(cut off)"
        self._messages += [
            {"role": "assistant", "content": said},
            {"role": "user", "content": _CUT_OFF},
        ]
        self.truncation.start_with(self.prompt)  # at a user's message, servers drop old reasoning

    def _restart(self, why: str) -> None:
        """Start again from the prompt and a list of the calls so far.

        Trimming old results instead would need knowledge of each vendor's messages.
        """
        if not self._turns:
            raise Unavailable(
                f"The prompt is too long for the {self.wording.who}'s model ({why}). "
                "Choose a model with a larger context."
            )
        if len(self._messages) == 1 or self._restarts == _RESTARTS:
            raise StoppedEarly(f"the conversation outgrew the model's context ({why})")
        self._restarts += 1
        self.transcript.append(
            f"(The context was full after {count(self._turns, 'turn')}, and was cleared.)"
        )
        content = "\n".join([self.prompt, _RESTARTED, *self._calls[-_CALLS_RECALLED:]])
        self._start_with(content)


def _summary(call: ChatToolCall, result: ChatToolResult) -> str:
    """A call in one line: the tool, its pattern and path, and any error."""
    arguments = call.arguments or {}
    subjects = [str(value) for name, value in arguments.items() if name in ("pattern", "path")]
    line = one_line(" ".join([call.tool, *subjects]), 200)
    return f"{line}: {one_line(result.text, 200)}" if result.failed else line
