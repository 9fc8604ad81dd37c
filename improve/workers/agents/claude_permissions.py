"""What Claude Code may do while it edits: write what is in scope, and run the measurement."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from improve.checks.scope import INSTRUCTIONS
from improve.workers.base import Job

CHECK = "improve-check"


def edit_rules(job: Job) -> tuple[list[str], list[str]]:
    """The scope as permission rules, so that a stray edit is refused while the agent can still react.

    Where no rule says the same as a pattern, the rules allow more, and the check on the diff decides.
    """
    scope = job.scope
    layer = scope.layers[-1] if scope.layers else []
    allowed = (
        [rule for pattern in layer for rule in _rules(pattern)] if all(map(_rules, layer)) else []
    )
    protect = () if any(pattern.startswith("!") for pattern in scope.protect) else scope.protect
    recipes = [
        f"/{path.removeprefix(scope.prefix)}"
        for path in scope.recipe_files
        if path.startswith(scope.prefix)
    ]
    patterns = (*_instruction_patterns(job), *protect, *recipes)
    denied = [rule for pattern in patterns for rule in _rules(pattern)]
    return allowed or ["Edit(/**)"], denied


def _instruction_patterns(job: Job) -> Iterator[str]:
    """Patterns for the instruction files, which spare a page such as docs/agents.md.

    Claude Code's rules ignore case. So where such a page exists, its name is denied only at the
    top and for the files that are instructions.
    """
    site = replace(job.untrusted, scratch=job.untrusted.scratch / "listing")
    site.run(["git", "ls-files", "-z"], 60, split=True)
    tracked = os.fsdecode(site.stdout.read_bytes()).split("\0")
    for name in INSTRUCTIONS:
        namesakes = [path for path in tracked if Path(path).name.casefold() == name.casefold()]
        pages = [path for path in namesakes if job.scope.allows(job.scope.prefix + path)]
        if pages:
            yield from (f"/{path}" for path in (name, *namesakes) if path not in pages)
        else:
            yield name


def _rules(pattern: str) -> list[str]:
    """In a rule, `/name` is in the folder where the program started, while `./name` matches at any depth."""
    if re.search(r"^!|[(),\s\\]", pattern):
        return []
    path = pattern.strip("/") if "/" in pattern.rstrip("/") else f"**/{pattern.rstrip('/')}"
    return [f"Edit(/{path}/**)"] + ([] if pattern.endswith("/") else [f"Edit(/{path})"])


def settings() -> str:
    """A hook that refuses every command but the check.

    Commands that only read need no allow rule, and `grep -r` or `git show` would print a denied .env.
    """
    refusal = f"The only command you can run is {CHECK}, by itself. Use Read, Glob and Grep to look at files."
    gate = f"""grep -Eq '"command": ?"{CHECK}( 2>&1)?"' || {{ echo '{refusal}' >&2; exit 2; }}"""
    return json.dumps(
        {
            "hooks": {
                "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": gate}]}]
            }
        }
    )


def write_check(job: Job) -> Path:
    """The one command that the agent may run: the measurement and the guards, without its key."""
    withheld = [name for name in job.site.env if name not in job.untrusted.env]
    # The program's shell reads the user's profile first, which may point these back at the checkout.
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
    for command in map(shlex.quote, job.recipe.commands):
        lines.append(
            f"printf '$ %s\\n' {command}; /bin/sh -c {command} 2>&1 | grep -av '^PASSED ' | tail -n 200"
        )
    script = job.site.scratch / "bin" / CHECK
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text("\n".join([*lines, ""]), encoding="utf-8", errors="surrogateescape")
    script.chmod(0o755)
    return script
