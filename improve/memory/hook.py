"""`improve hook`: one event from Claude Code. A person is waiting, so each event imports only what it uses."""

from __future__ import annotations

import json
import os
import signal
import time

from improve.memory.sighting import REVERT
from improve.memory.store import Locked, Store, StoreError, path_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

OUR_OWN = (
    "IMPROVE_RUN",
    "IMPROVE_SUPERVISOR",
)  # the second is `supervisor.MARK`, which is slow to import
DEADLINE = 3  # seconds, for a stdin that never ends
_PATIENCE, _PATIENCE_DETACHED = 0.25, 10  # seconds to wait for a lock
_LARGEST = 8_000_000  # bytes of payload
_SAME_START = 10  # seconds within which the plugin's hook and the settings' hook report one start
_PENDING_FOR, _MOST_PENDING, _MOST_CONVERSATIONS = 3600, 5, 20
_TOLD, _PENDING = "hook-told", "hook-pending"


class Event:
    def __init__(self, payload: dict[str, Any], now: float) -> None:
        self.payload, self.now, self.patience = payload, now, _PATIENCE
        self.conversation = self.text("session_id")
        self.path = path_for(os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd"))
        self.id = self.text("tool_use_id") or self.text("prompt_id") or f"{self.conversation} {now}"

    def text(self, key: str) -> str:
        return value if isinstance(value := self.payload.get(key), str) else ""

    def store(self, write: bool = False) -> Store:
        return Store(self.path, write, self.patience)


def main() -> NoReturn:
    """Whatever goes wrong, the status is 0 and nothing is said: Claude Code would show it, or block the prompt."""
    try:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(DEADLINE)
        payload = json.loads(_stdin())
        if not any(map(os.environ.get, OUR_OWN)):
            _handle(Event(payload, time.time()))
    finally:
        os._exit(0)


def _stdin() -> str:
    if os.isatty(0):
        return ""
    with open(0, "rb", closefd=False) as stream:
        data = stream.read(_LARGEST)
        while stream.read(_LARGEST):  # or the writer would get a broken pipe
            data = b""
    return data.decode(errors="replace")


def _handle(event: Event) -> None:
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or event.text("cwd")
    if not (event.conversation and os.path.isdir(folder)):
        return
    handler = HANDLERS[event.text("hook_event_name")]
    try:
        handler(event)
    except Locked:
        if handler is not _start and _detach():
            event.patience = _PATIENCE_DETACHED
            handler(event)


def _detach() -> bool:
    """True in a child that Claude Code does not wait for, and that can therefore outwait `improve learn`."""
    if os.fork():
        return False
    os.setsid()
    signal.alarm(2 * _PATIENCE_DETACHED)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    os.closerange(3, 256)
    return True


def _start(event: Event) -> None:
    if not os.path.exists(event.path):
        return
    from improve.memory import lessons, levels

    with event.store() as store:
        text, keys = levels.for_prompt(
            [it for it in lessons.applied(store, event.now) if it.kind != REVERT]
        )
    if text and _first_to_tell(event, keys):
        answer = {
            "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}
        }
        os.write(1, f"{json.dumps(answer)}\n".encode())


def _first_to_tell(event: Event, keys: list[str]) -> bool:
    start = f"{event.conversation} {event.text('source')}"
    try:
        with event.store(write=True) as store:
            for name, told in store.state(_TOLD).items():
                if abs(event.now - float(told)) > _SAME_START:
                    store.set_state(_TOLD, name, None)
                elif name == start:
                    return False
            store.set_state(_TOLD, start, str(event.now))
            store.note_use(keys, event.conversation, event.now)
    except StoreError:
        pass  # lessons that can be read are worth telling, though their use goes unrecorded
    return True


def _compaction(event: Event) -> None:
    """The lessons are about to be summarised away, so the start that follows is a new one, however soon it comes."""
    start = f"{event.conversation} compact"
    with event.store() as store:
        told = start in store.state(_TOLD)
    if told:
        with event.store(write=True) as store:
            store.set_state(_TOLD, start, None)


def _prompt(event: Event) -> None:
    from improve.memory.corrections import preferences

    if found := preferences(
        event.text("prompt"), id=event.id, conversation=event.conversation, time=event.now
    ):
        with event.store(write=True) as store:
            store.add(found)


def _tool(event: Event) -> None:
    agent = f"{event.conversation} {event.text('agent_id')}"  # a subagent's call does not mend its parent's
    failed = None
    if (error := event.text("error")) and not event.payload.get("is_interrupt"):
        from improve.memory.mistakes import failure

        failed = failure(event.text("tool_name"), event.payload["tool_input"], error)
    if not failed:
        with event.store() as store:
            if agent not in store.state(_PENDING):
                return
    with event.store(write=True) as store:
        waiting = _unexpired(store, event.now).get(agent, [])
        if any(
            event.id in it["calls"] for it in waiting
        ):  # both the plugin and the settings reported this call
            return
        waiting = [it for it in waiting if _still_waits(store, it, event)]
        if failed:
            waiting.append({"failed": failed, "time": event.now, "calls": [event.id]})
        store.set_state(_PENDING, agent, json.dumps(waiting[-_MOST_PENDING:]) if waiting else None)


def _unexpired(store: Store, now: float) -> dict[str, list[dict[str, Any]]]:
    pending = {agent: json.loads(value) for agent, value in store.state(_PENDING).items()}
    for rank, agent in enumerate(sorted(pending, key=lambda agent: -pending[agent][-1]["time"])):
        pending[agent] = [
            it
            for it in pending[agent]
            if now - it["time"] < _PENDING_FOR and rank < _MOST_CONVERSATIONS
        ]
        if not pending[agent]:
            store.set_state(_PENDING, agent, None)
    return pending


def _still_waits(store: Store, pending: dict[str, Any], event: Event) -> bool:
    from improve.memory.mistakes import WINDOW, fix

    if event.text("hook_event_name") == "PostToolUse":
        call = (event.text("tool_name"), event.payload["tool_input"])
        if found := fix(
            pending["failed"], *call, id=event.id, conversation=event.conversation, time=event.now
        ):
            store.add([found])
            return False
    pending["calls"].append(event.id)
    return len(pending["calls"]) <= WINDOW


HANDLERS: dict[str, Callable[[Event], None]] = {
    "SessionStart": _start,
    "UserPromptSubmit": _prompt,
    "PostToolUse": _tool,
    "PostToolUseFailure": _tool,
    "PreCompact": _compaction,
}
