"""`improve hook`: handles one event from Claude Code.

A person is waiting, so each event imports only what it uses.
"""

from __future__ import annotations

import json
import os
import signal
import time

from improve.memory.sighting import REVERT
from improve.memory.store import Locked, Store, StoreError, path_for, project_root
from improve.text import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

# Set for our own workers. The second is `supervisor.MARK`, which is slow to import.
OUR_OWN = ("IMPROVE_RUN", "IMPROVE_SUPERVISOR")
DEADLINE = 3  # seconds, for a stdin that never ends
_PATIENCE = 0.25  # seconds to wait for a lock
_PATIENCE_DETACHED = 10
_LARGEST = 8_000_000  # bytes of payload
_SAME_START = 10  # seconds within which the plugin's hook and the settings' hook report one start
_PENDING_FOR = 3600  # seconds for which a failed tool call waits for its fix
_MOST_PENDING = 5  # failed calls in each conversation
_MOST_CONVERSATIONS = 20
# In the store's state: when a start was last told the lessons, and each agent's failed calls.
_TOLD = "hook-told"
_PENDING = "hook-pending"


class Event:
    """What Claude Code sent to the hook, and the store of the project that it concerns."""

    def __init__(self, payload: dict[str, Any], now: float) -> None:
        self.payload = payload
        self.now = now
        self.patience = _PATIENCE
        self.conversation = self.text("session_id")
        self.folder = os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd")
        self.root = project_root(self.folder)
        self.path = path_for(self.root)
        self.id = self.text("tool_use_id") or self.text("prompt_id") or f"{self.conversation} {now}"

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def store(self, write: bool = False) -> Store:
        return Store(self.path, write, self.patience)


def main() -> NoReturn:
    """Handle the event on stdin, and exit.

    Whatever goes wrong, the status is 0 and nothing is said: Claude Code would show an error, or
    block the prompt.
    """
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
    return decode(data)


def _handle(event: Event) -> None:
    if not event.conversation or not os.path.isdir(event.folder):
        return
    handler = HANDLERS[event.text("hook_event_name")]
    try:
        handler(event)
    except Locked:
        if handler is not _start and _detach():
            event.patience = _PATIENCE_DETACHED
            handler(event)


def _detach() -> bool:
    """Fork, and return True in the child.

    Claude Code does not wait for the child, so it can wait for `improve learn` to unlock the store.
    """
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
        applied = lessons.applied(store, event.now)
    text, keys = levels.for_prompt([lesson for lesson in applied if lesson.kind != REVERT])
    if text and _first_to_tell(event, keys):
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        answer = {"hookSpecificOutput": output}
        os.write(1, f"{json.dumps(answer)}\n".encode())


def _first_to_tell(event: Event, keys: list[str]) -> bool:
    """Record the lessons' use, and return True, unless another hook has just told this start."""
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
    """Forget that the last compaction was told the lessons.

    They are about to be summarised away, so the start that follows is a new one, however soon.
    """
    start = f"{event.conversation} compact"
    with event.store() as store:
        told = start in store.state(_TOLD)
    if told:
        with event.store(write=True) as store:
            store.set_state(_TOLD, start, None)


def _prompt(event: Event) -> None:
    from improve.memory.corrections import preferences

    prompt = event.text("prompt")
    found = preferences(prompt, id=event.id, conversation=event.conversation, time=event.now)
    if found:
        with event.store(write=True) as store:
            store.add(found)


def _tool(event: Event) -> None:
    """Remember a tool call that failed, and see whether this call fixes an earlier one."""
    # A subagent's call does not fix its parent's.
    agent = f"{event.conversation} {event.text('agent_id')}"
    error = event.text("error")
    failed = None
    if error and not event.payload.get("is_interrupt"):
        from improve.memory.mistakes import failure

        failed = failure(event.text("tool_name"), event.payload["tool_input"], error, event.root)
    if not failed:
        with event.store() as store:
            if agent not in store.state(_PENDING):
                return
    with event.store(write=True) as store:
        waiting = _unexpired(store, event.now).get(agent, [])
        if any(event.id in it["calls"] for it in waiting):
            return  # both the plugin's hook and the settings' hook reported this call
        waiting = [it for it in waiting if _still_waits(store, it, event)]
        if failed:
            waiting.append({"failed": failed, "time": event.now, "calls": [event.id]})
        store.set_state(_PENDING, agent, json.dumps(waiting[-_MOST_PENDING:]) if waiting else None)


def _unexpired(store: Store, now: float) -> dict[str, list[dict[str, Any]]]:
    """Each agent's failed calls that may yet be fixed. An agent with none left is forgotten."""
    pending = {agent: json.loads(value) for agent, value in store.state(_PENDING).items()}
    latest_first = sorted(pending, key=lambda agent: -pending[agent][-1]["time"])
    for rank, agent in enumerate(latest_first):
        recent = [it for it in pending[agent] if now - it["time"] < _PENDING_FOR]
        pending[agent] = recent if rank < _MOST_CONVERSATIONS else []
        if not pending[agent]:
            store.set_state(_PENDING, agent, None)
    return pending


def _still_waits(store: Store, pending: dict[str, Any], event: Event) -> bool:
    """Store a lesson if this call fixes the failed one. Return whether that one waits on."""
    from improve.memory.mistakes import WINDOW, fix, is_withdrawn

    if event.text("hook_event_name") == "PostToolUse":
        call = (event.text("tool_name"), event.payload["tool_input"], event.root)
        if is_withdrawn(pending["failed"], *call):
            return False
        found = fix(
            pending["failed"], *call, id=event.id, conversation=event.conversation, time=event.now
        )
        if found:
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
