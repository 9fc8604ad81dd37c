"""Says what to allow, from the output of a command that failed in the sandbox.

The command is not tried outside, since that is what the user asked us never to do.
"""

import os
import re
from pathlib import Path

from improve.process.sandbox import Sandbox, home_folders
from improve.project.credentials import is_an_env_file
from improve.text import listing

_PATH = re.compile(r"(?<![\w./-])(?:/[\w.@+~-]+){2,}")
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d_]{3,}\b")
_READ_ONLY = re.compile(r"(?i)read-only file system|EROFS")
_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|connection refused|name resolution|could not resolve|no such host"
    r"|name or service not known|ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND|dns error"
)
_READ = 20_000  # characters at the output's end


def what_to_allow(sandbox: Sandbox, text: str) -> str:
    """`text` is the command and its output."""
    text = text[-_READ:]
    keys = []
    if unseen := [path for path in _paths_in(text) if _exists_only_outside(sandbox, path)]:
        keys.append(f"`readable: [{listing(list(map(str, unseen)))}]`")
    refusals = "\n".join(line for line in text.splitlines() if _READ_ONLY.search(line))
    if refusals:
        folders = dict.fromkeys(str(_nearest_existing(path)) for path in _paths_in(refusals))
        keys.append(f"`writable: [{listing(list(folders)) or 'PATH'}]`")
    if _NO_NETWORK.search(text) and not sandbox.network:
        keys.append("`network: true`")

    advice = ["It ran in the sandbox."]
    if keys:
        advice.append(f"If it works outside, try this under `sandbox`: {' and '.join(keys)}.")
    withheld = [name for name in _VARIABLE.findall(text) if not sandbox.gets(name)]
    if withheld:
        name = withheld[-1]
        advice.append(f"It did not get {name}; `env: {{{name}: ${name}}}` passes that on.")
    env_files = [path.name for path in sandbox.hidden if is_an_env_file(path)]
    if env_files:
        advice.append(f"It saw {listing(env_files)} as empty; name any that it needs under `copy`.")
    if not keys and not withheld:
        advice.append(
            "If it works with `sandbox: false`, allow what it lacks with `readable`, `writable` or "
            "`network` under `sandbox`, or pass a variable on under `env`."
        )
    return " ".join(advice)


def _paths_in(text: str) -> list[Path]:
    return [Path(path.rstrip(".")) for path in dict.fromkeys(_PATH.findall(text))]


def _exists_only_outside(sandbox: Sandbox, path: Path) -> bool:
    is_a_device = path.is_relative_to("/dev") and not path.is_relative_to("/dev/shm")
    if is_a_device or path.is_relative_to("/proc") or path.is_relative_to(sandbox.private):
        return False
    is_too_wide = any(home.is_relative_to(path) for home in home_folders())
    return os.path.exists(path) and not sandbox.can_read(path) and not is_too_wide


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))
