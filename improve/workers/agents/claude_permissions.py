"""What Claude Code may do while it edits: write what is in scope, and run our commands."""

import re
import shlex
from pathlib import Path
from typing import Any

from improve.checks.scope import Scope
from improve.recipe.backends import BACKENDS
from improve.workers.base import Job

# A piece of a command's arguments that can start no other command, as JSON spells it.
_ARGUMENTS = "|".join(
    [
        r"""[^;&|<>()$`'"\]""",
        r"""'[^'"\]*'""",
        r"""\\"[^$`"\]*\\["]""",
    ]
)


def edit_rules(job: Job, tracked: list[str]) -> tuple[list[str], list[str]]:
    """The scope as rules that allow and deny, so that the agent learns of a stray edit at once.

    Where no rule says the same as a pattern, the rules allow more, and the diff's check decides.
    """
    return _allow_rules(job.scope), _deny_rules(job, tracked)


def _allow_rules(scope: Scope) -> list[str]:
    patterns = scope.layers[-1] if scope.layers else []
    if not patterns or not all(_rules(pattern) for pattern in patterns):
        return ["Edit(/**)"]
    return [rule for pattern in patterns for rule in _rules(pattern)]


def _deny_rules(job: Job, tracked: list[str]) -> list[str]:
    scope = job.scope
    patterns = _instruction_patterns(job, tracked)
    if not any(pattern.startswith("!") for pattern in scope.protect):
        patterns += scope.protect
    for path in scope.recipe_files:
        if path.startswith(scope.prefix):
            patterns.append(f"/{path.removeprefix(scope.prefix)}")
    return [rule for pattern in patterns for rule in _rules(pattern)]


def _instruction_patterns(job: Job, tracked: list[str]) -> list[str]:
    """Patterns for the files that Claude Code obeys, which spare a page such as docs/agents.md.

    Claude Code's rules ignore case. So where such a page exists, its name is denied only at the
    top and for the files that are instructions.
    """
    claude = BACKENDS["claude"]
    prefix = job.scope.prefix
    tracked = [path.removeprefix(prefix) for path in tracked if path.startswith(prefix)]
    patterns = []
    for name in claude.instruction_files + claude.settings_files:
        namesakes = [path for path in tracked if Path(path).name.casefold() == name.casefold()]
        pages = [path for path in namesakes if job.scope.allows(prefix + path)]
        if pages:
            patterns += [f"/{path}" for path in (name, *namesakes) if path not in pages]
        else:
            patterns.append(name)
    return patterns


def _rules(pattern: str) -> list[str]:
    """The rules that match what a gitignore pattern does. Empty if none can.

    In a rule, `/name` is in the folder where the program started; `./name` matches at any depth.
    """
    if re.search(r"^!|[(),\s\\]", pattern):
        return []
    is_anchored = "/" in pattern.rstrip("/")
    path = pattern.strip("/") if is_anchored else f"**/{pattern.rstrip('/')}"
    rules = [f"Edit(/{path}/**)"]
    if not pattern.endswith("/"):
        rules.append(f"Edit(/{path})")
    return rules


def only_our_commands(commands: list[str]) -> dict[str, Any]:
    """Hooks that refuse every other command, for where there is no sandbox.

    Commands that only read need no allow rule, and `grep -r` or `git show` would print a .env.
    """
    refusal = (
        f"The only commands you can run are {', '.join(commands)}, one at a time and with no pipe. "
        "Use Read, Glob and Grep to look at files."
    )
    pattern = f'"command": ?"({"|".join(commands)})( ({_ARGUMENTS})*)?( 2>&1)?"'
    # With -p, grep is the system's and never the workspace's.
    is_ours = f"command -p grep -Eq {shlex.quote(pattern)}"
    command = f"{is_ours} || {{ echo {shlex.quote(refusal)} >&2; exit 2; }}"
    return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}
