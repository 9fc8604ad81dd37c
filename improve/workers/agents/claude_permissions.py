"""What Claude Code may do while it edits: write what is in scope, and run the measurement."""

import json
import re
import shlex
from pathlib import Path

from improve.checks.scope import Scope
from improve.recipe.backends import BACKENDS
from improve.workers.agents.program import tracked_files
from improve.workers.base import Job

CHECK = "improve-check"


def edit_rules(job: Job) -> tuple[list[str], list[str]]:
    """The scope as rules that allow and deny, so that the agent learns of a stray edit at once.

    Where no rule says the same as a pattern, the rules allow more, and the diff's check decides.
    """
    return _allow_rules(job.scope), _deny_rules(job)


def _allow_rules(scope: Scope) -> list[str]:
    patterns = scope.layers[-1] if scope.layers else []
    if not patterns or not all(_rules(pattern) for pattern in patterns):
        return ["Edit(/**)"]
    return [rule for pattern in patterns for rule in _rules(pattern)]


def _deny_rules(job: Job) -> list[str]:
    scope = job.scope
    patterns = _instruction_patterns(job)
    if not any(pattern.startswith("!") for pattern in scope.protect):
        patterns += scope.protect
    for path in scope.recipe_files:
        if path.startswith(scope.prefix):
            patterns.append(f"/{path.removeprefix(scope.prefix)}")
    return [rule for pattern in patterns for rule in _rules(pattern)]


def _instruction_patterns(job: Job) -> list[str]:
    """Patterns for the files that Claude Code obeys, which spare a page such as docs/agents.md.

    Claude Code's rules ignore case. So where such a page exists, its name is denied only at the
    top and for the files that are instructions.
    """
    claude = BACKENDS["claude"]
    tracked = tracked_files(job.untrusted)
    patterns = []
    for name in claude.instruction_files + claude.settings_files:
        namesakes = [path for path in tracked if Path(path).name.casefold() == name.casefold()]
        pages = [path for path in namesakes if job.scope.allows(job.scope.prefix + path)]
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


def settings() -> str:
    """Settings with a hook that refuses every command but the check.

    Commands that only read need no allow rule, and `grep -r` or `git show` would print a .env.
    """
    refusal = (
        f"The only command you can run is {CHECK}, by itself. "
        "Use Read, Glob and Grep to look at files."
    )
    is_the_check = f"""grep -Eq '"command": ?"{CHECK}( 2>&1)?"'"""
    hook = {"type": "command", "command": f"{is_the_check} || {{ echo '{refusal}' >&2; exit 2; }}"}
    return json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}})


def write_check(job: Job) -> Path:
    """Write the one command that the agent may run: the measurement and the guards, with no key."""
    withheld = [name for name in job.site.env if name not in job.untrusted.env]
    # The program's shell reads the user's profile first, which may point these at the checkout.
    paths = [
        f"{name}={value}"
        for name, value in job.untrusted.env.items()
        if re.fullmatch(r"[A-Z_]*PATH", name)
    ]
    lines = [
        "#!/bin/sh",
        shlex.join(["export", *paths]),
        f"cd {shlex.quote(str(job.site.folder))} || exit",
        f"unset {' '.join(['CDPATH', *withheld])}",
    ]
    shorten = "grep -av '^PASSED ' | tail -n 200"
    for command in map(shlex.quote, job.recipe.commands):
        lines.append(f"printf '$ %s\\n' {command}; /bin/sh -c {command} 2>&1 | {shorten}")
    script = job.site.scratch / "bin" / CHECK
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")
    script.chmod(0o755)
    return script
