"""Builds the environment variables that commands get."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from improve import inject, secrets
from improve.git.command import LOCATING
from improve.recipe.measure import REPORTS_VARIABLE, SEED_VARIABLE, USUAL_SEED
from improve.workspace.python import Relocate

LIBRARIES = "IMPROVE_PYTHON_LIBRARIES"  # folders that inject/sitecustomize.py puts last on sys.path
_VARIABLE = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")
# Through these files a command could speak for a GitHub Actions step, and set up the later ones.
_STEP_FILES = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
# A shared bytecode folder would keep stale .pyc files where we do not look for them.
_DROPPED = (*LOCATING, *_STEP_FILES, "PYTHONPYCACHEPREFIX", "OLDPWD", LIBRARIES)
_INJECTED = "IMPROVE_INJECTED"  # the folder that stays on PYTHONPATH, whatever a recipe sets
_NEVER_MOVED = ("HOME", "PWD", "TMPDIR")


def prepend(env: dict[str, str], name: str, entry: Path) -> None:
    env[name] = os.pathsep.join(filter(None, [str(entry), env.get(name)]))


def path_outside(path: str, folders: list[Path]) -> str:
    """Drop the entries of a PATH that lie in these folders, or depend on the working folder."""
    entries = [entry for entry in path.split(os.pathsep) if os.path.isabs(entry)]
    outside = [it for it in entries if not any(map(Path(it).is_relative_to, folders))]
    return os.pathsep.join(outside)


def find_python(env: Mapping[str, str]) -> str | None:
    path = env.get("PATH")
    return shutil.which("python3", path=path) or shutil.which("python", path=path)


def inherited() -> dict[str, str]:
    """Return the user's variables, less those that no command of the project should get."""
    env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    env.setdefault("PATH", os.defpath)
    return env


def activate(env: dict[str, str], venv: Path) -> None:
    prepend(env, "PATH", venv / "bin")
    env["VIRTUAL_ENV"] = str(venv)


def relocated(env: Mapping[str, str], relocate: Relocate) -> dict[str, str]:
    """Point variables such as PYTHONPATH and GITHUB_WORKSPACE at the workspace."""

    def move(name: str, entry: str) -> str:
        if name in _NEVER_MOVED or not entry.startswith("/"):
            return entry
        moved = relocate(entry)
        return moved if name in ("PYTHONPATH", "NODE_PATH") or os.path.exists(moved) else entry

    return {
        name: ":".join(move(name, entry) for entry in value.split(":"))
        for name, value in env.items()
    }


def our_ruff() -> str:
    from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

    return str(find_ruff_bin())


def add_our_tools(env: dict[str, str], scratch: Path) -> None:
    """Let Python import our pytest plugin and sitecustomize, and put our ruff last on PATH."""
    tools = scratch / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    inject.install(tools)
    prepend(env, "PYTHONPATH", tools)
    env[_INJECTED] = str(tools)
    (tools / "ruff").unlink(missing_ok=True)
    (tools / "ruff").symlink_to(our_ruff())
    env["PATH"] += os.pathsep + str(tools)
    # For a worker that tries the measure command. A reading gets a fresh folder in its place.
    (tools / "reports").mkdir(exist_ok=True)
    env[REPORTS_VARIABLE] = str(tools / "reports")
    env[SEED_VARIABLE] = str(USUAL_SEED)
    # From a shared cache it repeats findings with the paths of the copy in which it first saw them.
    env["GOLANGCI_LINT_CACHE"] = str(scratch / "golangci-lint")


def with_recipe(
    env: Mapping[str, str], variables: Mapping[str, str], *, trusted: bool
) -> dict[str, str]:
    """Add a recipe's variables to `env`, with `$NAME` expanded.

    Only a trusted command, a worker, gets secrets that the recipe does not pass by name.
    """

    def expand(match: re.Match[str]) -> str:
        dollar, bare_name, braced_name = match.groups()
        return dollar or env.get(bare_name or braced_name, "")

    expanded = {name: _VARIABLE.sub(expand, value) for name, value in variables.items()}
    visible = dict(env) if trusted else secrets.without_secrets(env)
    result = visible | expanded
    injected = env.get(_INJECTED)
    if injected and injected not in result.get("PYTHONPATH", "").split(os.pathsep):
        prepend(result, "PYTHONPATH", Path(injected))
    return result
