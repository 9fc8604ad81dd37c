"""The variables that commands get."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from improve import inject, secrets
from improve.git.command import LOCATING
from improve.workspace.python import Relocate

_VARIABLE = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")
# Whoever writes to these files speaks for a GitHub Actions step, and sets variables and PATH for the later ones.
_STEP_FILES = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
# A shared bytecode folder would keep stale .pyc files where we do not look for them.
_DROPPED = (*LOCATING, *_STEP_FILES, "PYTHONPYCACHEPREFIX", "OLDPWD")
_NEVER_MOVED = ("HOME", "PWD", "TMPDIR")


def prepend(env: dict[str, str], name: str, entry: Path) -> None:
    env[name] = os.pathsep.join(filter(None, [str(entry), env.get(name)]))


def find_python(env: Mapping[str, str]) -> str | None:
    found = (shutil.which(name, path=env.get("PATH")) for name in ("python3", "python"))
    return next(filter(None, found), None)


def inherited(folders: list[Path]) -> tuple[dict[str, str], Path | None]:
    """The user's environment, and the project's own virtual environment if we had to activate it."""
    env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    env.setdefault("PATH", os.defpath)
    python = find_python(env)
    if (python and (Path(python).parent.parent / "pyvenv.cfg").is_file()) or (
        env.get("CONDA_DEFAULT_ENV", "base") != "base"
    ):
        return env, None
    for venv in (folder / name for folder in folders for name in (".venv", "venv", "env")):
        if (venv / "pyvenv.cfg").is_file() and (venv / "bin" / "python").exists():
            activate(env, venv)
            return env, venv
    return env, None


def activate(env: dict[str, str], venv: Path) -> None:
    prepend(env, "PATH", venv / "bin")
    env["VIRTUAL_ENV"] = str(venv)


def relocated(env: Mapping[str, str], relocate: Relocate) -> dict[str, str]:
    """Variables such as PYTHONPATH and GITHUB_WORKSPACE, pointed at the workspace."""

    def move(name: str, entry: str) -> str:
        twin = relocate(entry) if entry.startswith("/") else entry
        return twin if name in ("PYTHONPATH", "NODE_PATH") or os.path.exists(twin) else entry

    return {
        name: value
        if name in _NEVER_MOVED
        else ":".join(move(name, entry) for entry in value.split(":"))
        for name, value in env.items()
    }


def our_ruff() -> str:
    from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

    return str(find_ruff_bin())


def add_our_tools(env: dict[str, str], scratch: Path) -> None:
    """Our pytest plugin and tripwire for Python to import, and our ruff for a project that has none."""
    tools = scratch / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    inject.install(tools)
    prepend(env, "PYTHONPATH", tools)
    (tools / "ruff").unlink(missing_ok=True)
    (tools / "ruff").symlink_to(our_ruff())
    env["PATH"] += os.pathsep + str(tools)


def with_recipe(
    env: Mapping[str, str], variables: Mapping[str, str], *, trusted: bool
) -> dict[str, str]:
    """Only a trusted command, a worker, gets secrets that the recipe does not pass by name."""
    expanded = {
        name: _VARIABLE.sub(lambda match: match[1] or env.get(match[2] or match[3], ""), value)
        for name, value in variables.items()
    }
    return (dict(env) if trusted else secrets.without_secrets(env)) | expanded
