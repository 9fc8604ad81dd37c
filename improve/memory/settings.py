"""Our hooks in a Claude Code settings file: putting them in, and taking them out without a trace."""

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
from typing import Any

import platformdirs

from improve.errors import ImproveError
from improve.files import write_whole
from improve.memory import json_text
from improve.memory.hook import HANDLERS
from improve.memory.store import project_root

# Status 2 would block the person's prompt, and Python exits with it when its script is gone.
CALL = "improve hook 2>/dev/null || true"
_TIMEOUT = 5  # seconds; a hook gives up by itself before that
_LARGEST = 5_000_000  # bytes
_HINTS = {
    **dict.fromkeys("/#", "JSON has no comments"),
    **dict.fromkeys("'“”‘’", 'Use plain double quotes (")'),
    "\\": "Double each backslash",
    "`": "Remove the code fence",
    "<": "Resolve the merge conflict",
}


def path_for(scope: str) -> Path:
    if scope == "user":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    return Path(
        project_root("."), ".claude", "settings.local.json" if scope == "local" else "settings.json"
    )


def command() -> str:
    """Prefers this installation. The PATH serves once that has moved, and on a colleague's machine."""
    for script in (
        sys.argv[0],
        f"{sysconfig.get_path('scripts')}/improve",
        shutil.which("improve") or "",
    ):
        folder, name = os.path.split(os.path.abspath(script))
        if name == "improve" and os.path.isfile(script) and os.pathsep not in folder:
            return f'PATH={shlex.quote(folder)}:"$PATH" {CALL}'
    raise ImproveError(
        "There is no `improve` script for the hooks to call. Install the package with pipx or pip."
    )


def groups(command: str) -> dict[str, dict[str, Any]]:
    """What we add to each event's list."""
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT}]}
    return {event: {"matcher": "*", **hooks} if "Tool" in event else hooks for event in HANDLERS}


def install(path: Path, command: str) -> bool:
    """Returns whether the file changed."""
    now = _read(path)
    present = [(event, hook["command"]) for (event, _, _), hook in _ours(_parse(now, path))]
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
    (receipt := _receipt(path)).parent.mkdir(
        mode=0o700, parents=True, exist_ok=True
    )  # settings can hold keys
    write_whole(receipt, json.dumps({"before": before, "after": _digest(text)}))
    write_whole(path.resolve(), text, keep_mode=True)
    return True


def uninstall(path: Path) -> bool:
    """Returns whether the file changed."""
    now = _read(path)
    if (before := _original(path, now)) == now:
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
    while found := next(_ours(data := _parse(text, path)), None):
        event, group, index = found[0]
        events = data["hooks"]
        # Whatever held nothing but this hook goes with it.
        holders = [(events[event][group]["hooks"], 5), (events[event], 3), (events, 2)]
        depth = next((depth for holder, depth in holders if len(holder) > 1), 1)
        text = json_text.remove(text, ("hooks", event, group, "hooks", index)[:depth])
    return text


def _ours(data: dict[str, Any]) -> Iterator[tuple[tuple[str, int, int], dict[str, Any]]]:
    for event in HANDLERS:
        for number, group in enumerate(data.get("hooks", {}).get(event, [])):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for index, hook in enumerate(hooks if isinstance(hooks, list) else []):
                if isinstance(hook, dict) and re.fullmatch(
                    f"PATH=.* {re.escape(CALL)}", str(hook.get("command"))
                ):
                    yield (event, number, index), hook


def _receipt(path: Path) -> Path:
    return (
        platformdirs.user_state_path("improve") / "hooks" / f"{_digest(str(path.resolve()))}.json"
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read(path: Path) -> str | None:
    try:
        path.stat()
    except FileNotFoundError:
        return None
    if not path.is_file() or path.stat().st_size > _LARGEST:
        raise ImproveError(f"{path} is not a file of settings. Move it away.")
    raw = path.read_bytes()
    try:
        if b"\0" not in raw[:4]:
            return raw.decode()
        line = 1
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
    raise ImproveError(f"{path}:{line}: this is not UTF-8. Save the file as UTF-8.")


def _parse(text: str | None, path: Path) -> dict[str, Any]:
    if not (text := (text or "").removeprefix("\ufeff")).strip():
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
    before, here = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 1]
    if "trailing comma" in error.msg or (before.endswith(",") and here in ("]", "}")):
        return "Remove the comma before the closing bracket"
    hint = _HINTS.get(here, "Look for a missing comma, quote or bracket up to there")
    return f"{error.msg.removesuffix(' at').removesuffix(' starting')}. {hint}"
