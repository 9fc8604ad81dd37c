"""Claude Code, headless, allowed to read the workspace, edit what is in scope and run the measurement."""

import json
import re
import shlex
import shutil
import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

from improve import secrets
from improve.checks.scope import INSTRUCTIONS
from improve.process import Exit, Site, read_tail
from improve.process.site import STDOUT
from improve.recipe.schema import WorkerSpec
from improve.text import clip, last_line, one_line
from improve.workers.base import Bill, Busy, Job, NotInstalled, Unavailable, Work

CHECK = "improve-check"
_DEFAULT_TURNS = 50
_INSTRUCTION_LIMIT = 40_000
_LOG_IN = "Run `claude` and log in, or set ANTHROPIC_API_KEY"
# Its own default is eleven requests over three minutes, for a wrong key too. The loop does the waiting.
_RETRIES = "2"


class Claude:
    name = "claude"
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec

    def edit(self, job: Job) -> Work:
        if shutil.which("claude", path=job.site.env["PATH"]) is None:
            raise NotInstalled(
                "Claude Code is not installed. Run `npm install -g @anthropic-ai/claude-code`, "
                "or choose another worker with --worker or --worker-command."
            )
        site = self._site(job)
        # Stopped with SIGINT it still prints what it has spent; with SIGTERM it does not.
        stop = signal.SIGINT
        ended = site.run(self._command(job), self.spec.timeout, stdin=job.prompt_file, split=True, stop_signal=stop)
        return interpret(_result_in(site.scratch), ended, read_tail(site.stderr))

    def bill(self, scratch: Path) -> Bill:
        if not (scratch / STDOUT).exists():
            return Bill(0 if scratch.exists() else None)  # it never started, or all trace of it is gone
        cost = _result_in(scratch).get("total_cost_usd")
        return Bill(float(cost) if isinstance(cost, int | float) else None)

    def _site(self, job: Job) -> Site:
        env = {
            name: value
            for name, value in job.site.env.items()
            if not secrets.is_forge_token(name) or name in job.untrusted.env
        }
        longest = str(int(job.recipe.measure.timeout * len(job.recipe.commands) * 1000))
        env = {"CLAUDE_CODE_MAX_RETRIES": _RETRIES, "BASH_DEFAULT_TIMEOUT_MS": longest, **env}
        env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # or an @/path in a tool's output would send that file
        env["PATH"] = f"{_write_check(job).parent}:{env['PATH']}"
        if self.spec.base_url:
            env["ANTHROPIC_BASE_URL"] = self.spec.base_url
        return replace(job.site, env=env)

    def _command(self, job: Job) -> list[str]:
        instructions = job.site.scratch / "instructions.md"
        instructions.write_text(_instructions(job), encoding="utf-8")
        settings = job.site.scratch / "settings.json"
        settings.write_text(_settings(), encoding="utf-8")
        allowed, denied = _edit_rules(job)
        return [
            *("claude", "-p", "--output-format", "json", "--no-session-persistence"),
            *("--restricted", "--strict-mcp-config", "--permission-mode", "dontAsk"),
            *("--tools", "Read,Edit,Write,Glob,Grep,Bash", "--settings", str(settings)),
            *("--allowedTools", *allowed, f"Bash({CHECK})"),
            *("--disallowedTools", *denied, "Read(./**/.env)", "Read(./**/.env.*)"),
            *("--append-system-prompt-file", str(instructions)),
            *("--max-turns", str(self.spec.max_turns or _DEFAULT_TURNS)),
            *(("--add-dir", str(job.root)) if job.scope.prefix else ()),
            *(("--model", self.spec.model) if self.spec.model else ()),
            *(("--max-budget-usd", f"{max(job.budget, 0.0001):.4f}") if job.budget is not None else ()),
            *(self.spec.args or ()),
        ]


def _edit_rules(job: Job) -> tuple[list[str], list[str]]:
    """The scope as permission rules, so that a stray edit is refused while the agent can still react.

    Where no rule says the same as a pattern, the rules allow more, and the check on the diff decides.
    """
    scope = job.scope
    layer = scope.layers[-1] if scope.layers else []
    allowed = [rule for pattern in layer for rule in _rules(pattern)] if all(map(_rules, layer)) else []
    protect = () if any(pattern.startswith("!") for pattern in scope.protect) else scope.protect
    recipes = [f"/{path.removeprefix(scope.prefix)}" for path in scope.recipe_files if path.startswith(scope.prefix)]
    denied = [rule for pattern in (*INSTRUCTIONS, *protect, *recipes) for rule in _rules(pattern)]
    return allowed or ["Edit(/**)"], denied


def _rules(pattern: str) -> list[str]:
    """In a rule, `/name` is in the folder where the program started, while `./name` matches at any depth."""
    if re.search(r"^!|[(),\s\\]", pattern):
        return []
    path = pattern.strip("/") if "/" in pattern.rstrip("/") else f"**/{pattern.rstrip('/')}"
    return [f"Edit(/{path}/**)"] + ([] if pattern.endswith("/") else [f"Edit(/{path})"])


def _settings() -> str:
    """A hook that refuses every command but the check.

    Commands that only read need no allow rule, and `grep -r` or `git show` would print a denied .env.
    """
    refusal = f"The only command you can run is {CHECK}, by itself. Use Read, Glob and Grep to look at files."
    gate = f"""grep -Eq '"command": ?"{CHECK}( 2>&1)?"' || {{ echo '{refusal}' >&2; exit 2; }}"""
    return json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": gate}]}]}})


def _write_check(job: Job) -> Path:
    """The one command that the agent may run: the measurement and the guards, without its key."""
    withheld = [name for name in job.site.env if name not in job.untrusted.env]
    # The program's shell reads the user's profile first, which may point these back at the checkout.
    paths = [f"{name}={value}" for name, value in job.untrusted.env.items() if re.fullmatch(r"[A-Z_]*PATH", name)]
    lines = [
        "#!/bin/sh",
        shlex.join(["export", *paths]),
        f"cd {shlex.quote(str(job.site.folder))} || exit",
        f"unset {' '.join(['CDPATH', *withheld])}",
    ]
    for command in map(shlex.quote, job.recipe.commands):
        lines.append(f"printf '$ %s\\n' {command}; /bin/sh -c {command} 2>&1 | grep -av '^PASSED ' | tail -n 200")
    script = job.site.scratch / "bin" / CHECK
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text("\n".join([*lines, ""]), encoding="utf-8", errors="surrogateescape")
    script.chmod(0o755)
    return script


def _instructions(job: Job) -> str:
    """`--restricted` turns off the user's hooks and allow rules, and CLAUDE.md with them. This restores it."""
    parts = [f"The only command you can run is `{CHECK}`, with no arguments. It runs the measurement and the guards."]
    folders = [job.root / folder for folder in reversed(Path(job.scope.prefix, "_").parents)]
    for path in (folder / name for folder in folders for name in ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")):
        if path.is_file() and path.resolve().is_relative_to(job.root):
            text = f"Project instructions:\n\n{clip(path.read_text('utf-8', 'replace'), _INSTRUCTION_LIMIT)}"
            parts += [] if text in parts else [text]
    return secrets.redact("\n\n".join(parts))


def _result_in(scratch: Path) -> dict[str, Any]:
    return parse_result(read_tail(scratch / STDOUT, 20_000_000))


def parse_result(stdout: str) -> dict[str, Any]:
    """The result object, also from the array that `--verbose` prints. Empty if there is none."""
    for line in reversed(stdout.split("\n")):
        try:
            found = json.loads(line)
        except ValueError:
            continue
        for event in reversed(found if isinstance(found, list) else [found]):
            if isinstance(event, dict) and event.get("type") == "result":
                return event
    return {}


def interpret(result: dict[str, Any], ended: Exit, stderr: str) -> Work:
    text = str(result.get("result") or "; ".join(map(str, result.get("errors") or [])) or last_line(stderr))
    said, output = one_line(text, 200), f"{text}\n{stderr}"
    if ended.abnormal:
        return Work("", output, crash=f"claude {ended}")
    if not result:
        if "unknown option" in stderr:
            raise Unavailable(f"This Claude Code is too old, or 'args' is wrong ({said}). Run `claude update`.")
        return Work("", output, complaint=f"claude {ended} and gave no result: {said}")
    if result.get("terminal_reason") == "api_error":
        _raise_if_no_attempt(result, said)
    refused = [str(denial.get("tool_name")) for denial in result.get("permission_denials") or []]
    output += f"\nRefused tool calls: {', '.join(refused)}" if refused else ""
    if result.get("is_error"):
        return Work(f"Unfinished: {said}", output, complaint=f"claude stopped early: {said}")
    return Work(last_line(text).strip("*`_ "), output)


def _raise_if_no_attempt(result: dict[str, Any], said: str) -> None:
    status = result.get("api_error_status")
    if re.search(r"credit balance|billing", said, re.IGNORECASE):
        raise Unavailable(f"Claude Code has no credit ({said}). Add credit to the account.")
    if status in (401, 403) or result.get("api_error") == "no_credential" or "Not logged in" in said:
        raise Unavailable(f"Claude Code could not log in ({said}). {_LOG_IN}.")
    if status == 404:
        raise Unavailable(f"Claude Code's request was not understood ({said}). Check --model and base_url.")
    if status is None and "ECONNREFUSED" in said:
        raise Unavailable(f"Claude Code cannot reach its model ({said}). Check the network and base_url.")
    if status in (None, 408, 429) or (isinstance(status, int) and status >= 500):
        raise Busy(said)
