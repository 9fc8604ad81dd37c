"""Puts our hooks into a Claude Code settings file, and takes them out without a trace."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from improve.errors import ImproveError
from improve.files import write_whole
from improve.memory import json_text
from improve.memory.hook import HANDLERS
from improve.memory.store import project_root
from improve.text import decode

# Status 2 would block the person's prompt, and Python exits with it when its script is gone.
CALL = "improve hook 2>/dev/null || true"
_OUR_COMMAND = re.compile(f"PATH=.* {re.escape(CALL)}")
_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_TIMEOUT = 5  # seconds; a hook gives up by itself before that
_LARGEST = 5_000_000  # bytes
_HINTS = {
    **dict.fromkeys("/#", "JSON has no comments"),
    **dict.fromkeys("'“”‘’", 'Use plain double quotes (")'),
    "\\": "Double each backslash",
    "`": "Remove the code fence",
    "<": "Resolve the merge conflict",
}


class _Hook(NamedTuple):
    """One of our hooks, and its place in the settings: hooks[event][group]["hooks"][position]."""

    event: str
    group: int
    position: int
    command: str


def path_for(scope: str) -> Path:
    """The settings file of a scope, which is user, project or local."""
    if scope == "user":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    name = "settings.local.json" if scope == "local" else "settings.json"
    return Path(project_root("."), ".claude", name)


def command() -> str:
    """The shell command for a hook to run.

    It prefers this installation. The PATH serves once that has moved, and on a colleague's machine.
    """
    installed = f"{sysconfig.get_path('scripts')}/improve"
    for script in (sys.argv[0], installed, shutil.which("improve") or ""):
        folder, name = os.path.split(os.path.abspath(script))
        if name == "improve" and os.path.isfile(script) and os.pathsep not in folder:
            return f'PATH={shlex.quote(folder)}:"$PATH" {CALL}'
    raise ImproveError(
        "There is no `improve` script for the hooks to call. Install the package with pipx or pip."
    )


def groups(command: str) -> dict[str, dict[str, Any]]:
    """What we add to each event's list."""
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT}]}
    for_tools = {"matcher": "*", **hooks}
    return {event: for_tools if event in _TOOL_EVENTS else hooks for event in HANDLERS}


def install(path: Path, command: str) -> bool:
    """Add our hooks, in place of any earlier ones, and return whether the file changed."""
    now = _read(path)
    present = [(hook.event, hook.command) for hook in _ours(_parse(now, path))]
    if sorted(present) == sorted((event, command) for event in HANDLERS):
        return False
    before = _original(path, now)
    text = before if before and "{" in before else "{}\n"
    if "hooks" not in _parse(text, path):
        text = json_text.append(text, (), {}, "hooks")
    for event, group in groups(command).items():
        if event not in _parse(text, path)["hooks"]:
            text = json_text.append(text, ("hooks",), [], event)
        text = json_text.append(text, ("hooks", event), group)
    receipt = _receipt(path)
    receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # settings can hold keys
    write_whole(receipt, json.dumps({"before": before, "after": _digest(text)}))
    write_whole(path.resolve(), text, keep_mode=True)
    return True


def uninstall(path: Path) -> bool:
    """Remove our hooks, and return whether the file changed."""
    now = _read(path)
    before = _original(path, now)
    if before == now:
        return False
    if before is None:
        path.resolve().unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    else:
        write_whole(path.resolve(), before, keep_mode=True)
    _receipt(path).unlink(missing_ok=True)
    return True


def _original(path: Path, text: str | None) -> str | None:
    """The file as it would be without us. None if there would be no file."""
    if text is None:
        return None
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        receipt: dict[str, str | None] = json.loads(_receipt(path).read_bytes())
        if receipt["after"] == _digest(text):
            return receipt["before"]
    while True:
        data = _parse(text, path)
        hook = next(_ours(data), None)
        if hook is None:
            return text
        text = json_text.remove(text, _outermost(hook, data["hooks"]))


def _outermost(hook: _Hook, events: dict[str, Any]) -> tuple[str | int, ...]:
    """The path of the largest part of the settings that holds nothing but this hook."""
    if len(events[hook.event][hook.group]["hooks"]) > 1:
        return ("hooks", hook.event, hook.group, "hooks", hook.position)
    if len(events[hook.event]) > 1:
        return ("hooks", hook.event, hook.group)
    if len(events) > 1:
        return ("hooks", hook.event)
    return ("hooks",)


def _ours(data: dict[str, Any]) -> Iterator[_Hook]:
    for event in HANDLERS:
        for number, group in enumerate(data.get("hooks", {}).get(event, [])):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(hooks, list):
                continue
            for position, hook in enumerate(hooks):
                if isinstance(hook, dict) and _OUR_COMMAND.fullmatch(str(hook.get("command"))):
                    yield _Hook(event, number, position, hook["command"])


def _receipt(path: Path) -> Path:
    """Where we keep the text that this settings file had before `install`."""
    name = _digest(str(path.resolve()))
    return platformdirs.user_state_path("improve") / "hooks" / f"{name}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read(path: Path) -> str | None:
    """The text with its BOM, since it is written back. None if there is no file."""
    try:
        path.stat()
    except FileNotFoundError:
        return None
    if not path.is_file() or path.stat().st_size > _LARGEST:
        raise ImproveError(f"{path} is not a file of settings. Move it away.")
    raw = path.read_bytes()
    advice = "this is not UTF-8. Save the file as UTF-8."
    if b"\0" in raw[:4]:  # UTF-16 without a BOM would decode
        raise ImproveError(f"{path}:1: {advice}")
    try:
        return decode(raw, "utf-8", strict=True)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ImproveError(f"{path}:{line}: {advice}") from None


def _parse(text: str | None, path: Path) -> dict[str, Any]:
    text = (text or "").removeprefix("\ufeff")
    if not text.strip():
        return {}
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise ImproveError(
            f"{path}:{error.lineno}: this is not valid JSON. {_cause(error)}."
        ) from None
    except (RecursionError, ValueError):
        raise ImproveError(
            f"{path}: this is nested too deeply, or holds too long a number."
        ) from None
    if not isinstance(data, dict) or not isinstance(data.get("hooks", {}), dict):
        raise ImproveError(f'{path}: expected an object, as in {{"hooks": {{...}}}}.')
    for event in HANDLERS:
        if not isinstance(data.get("hooks", {}).get(event, []), list):
            raise ImproveError(f"{path}: hooks: {event}: expected a list in square brackets.")
    return data


def _cause(error: json.JSONDecodeError) -> str:
    before = error.doc[: error.pos].rstrip()
    here = error.doc[error.pos : error.pos + 1]
    if "trailing comma" in error.msg or (before.endswith(",") and here in ("]", "}")):
        return "Remove the comma before the closing bracket"
    hint = _HINTS.get(here, "Look for a missing comma, quote or bracket up to there")
    return f"{error.msg.removesuffix(' at').removesuffix(' starting')}. {hint}"
