"""Each hook event's time as a multiple of `python -c "import json, sqlite3"`.

The hook is installed from a wheel, in a fresh environment.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from importlib.metadata import version
from pathlib import Path

from improve.memory.levels import TOPICS
from improve.memory.sighting import PREFERENCE, Sighting
from improve.memory.store import Store, path_for

LIMIT = 2
LESSONS = 500
APPLIED = 30
CONVERSATIONS = 500
DAYS = 180


def bash(command, **more):
    return {"tool_name": "Bash", "tool_input": {"command": command}, **more}


# In the order of a conversation: the tool calls after an error find it pending.
EVENTS = {
    "start": ("SessionStart", {"source": "startup"}),
    "ordinary prompt": (
        "UserPromptSubmit",
        {"prompt": "Add a retry to the upload client, and cover it with a test."},
    ),
    "prompt that nearly corrects": (
        "UserPromptSubmit",
        {"prompt": "Don't touch the parser for now, use the stub."},
    ),
    "long prompt": (
        "UserPromptSubmit",
        {"prompt": "The upload never ends. Don't retry it, and use the stub. " * 30},
    ),
    "correction": ("UserPromptSubmit", {"prompt": "No, use pnpm, not npm."}),
    "correction in Russian": ("UserPromptSubmit", {"prompt": "Всегда используй pnpm, а не npm."}),
    "tool use": ("PostToolUse", bash("cat app.py", tool_response={"stdout": "x = 1\n" * 5000})),
    "tool error": (
        "PostToolUseFailure",
        bash("python a.py", error="Exit code 127\nbash: python: command not found"),
    ),
    "tool use after an error": ("PostToolUse", bash("ls")),
    "the error's fix": ("PostToolUse", bash("python3 a.py")),
    "compound command's error": (
        "PostToolUseFailure",
        bash("cd app && pip list", error="Exit code 127\nbash: pip: command not found"),
    ),
    "compound command's fix": ("PostToolUse", bash("cd app && pip3 list")),
    "before compaction": ("PreCompact", {"trigger": "auto"}),
    "after compaction": ("SessionStart", {"source": "compact"}),
}


def install(folder):
    """Installs the package, and of its dependencies only the shell parser, which a hook may need.

    Installing compiles the bytecode, whatever PYTHONDONTWRITEBYTECODE says.
    """
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "-w", folder, Path(__file__).parents[1]], check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    python = folder / "venv/bin/python"
    parser = [f"{name}=={version(name)}" for name in ("tree-sitter", "tree-sitter-bash")]
    packages = [*folder.glob("*.whl"), *parser]
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *packages], check=True)
    return python


def times_said(lesson):
    if lesson < APPLIED:
        return 6
    return 2 if lesson % 5 == 0 else 1


def fill(project):
    """Half a year of work, in which every conversation was told every applied lesson."""
    talks = [
        (str(uuid.uuid4()), time.time() - 86_400 * DAYS * n / CONVERSATIONS)
        for n in range(CONVERSATIONS)
    ]
    keys = [f"use:tool-{n}" for n in range(LESSONS)]
    with Store(path_for(str(project)), write=True) as store:
        for n, key in enumerate(keys):
            text = f"Use tool-{n} for this kind of work, not the other"
            topic = list(TOPICS)[n % len(TOPICS)]
            lesson = {"kind": PREFERENCE, "key": key, "text": text, "quote": text, "topic": topic}
            said = talks[n::60][: times_said(n)]
            store.add(
                Sighting(id=id, conversation=id, time=at, opposes=(f"not:{key}",), **lesson)
                for id, at in said
            )
        for id, at in talks:
            store.note_use(keys[:APPLIED], id, at)


def timed(command, payload, env):
    start = time.perf_counter()
    done = subprocess.run(
        command, input=json.dumps(payload).encode(), env=env, capture_output=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def measure(python, project, rounds, filled):
    """Times each event right after a baseline of its own, so that both meet the same load."""
    env = {"HOME": str(project), "PATH": os.defpath, "LANG": "C.UTF-8"}
    pairs = {name: [] for name in EVENTS}
    for _ in range(rounds):
        session = str(uuid.uuid4())
        if not filled:
            shutil.rmtree(project / ".improve", ignore_errors=True)
        for name, (event, fields) in EVENTS.items():
            ids = {
                "session_id": session,
                "tool_use_id" if "Tool" in event else "prompt_id": str(uuid.uuid4()),
            }
            payload = {"hook_event_name": event, "cwd": str(project), **ids, **fields}
            baseline, _ = timed([python, "-c", "import json, sqlite3"], {}, env)
            seconds, said = timed([python.with_name("improve"), "hook"], payload, env)
            assert bool(said) == (filled and event == "SessionStart"), name
            pairs[name].append((seconds, baseline))
    with Store(path_for(str(project))) as store:  # a hook that crashed would be quick, and exit 0
        kinds = store.rows("SELECT DISTINCT kind FROM evidence JOIN lessons ON lesson = key")
        assert len(kinds) == 2
        assert store.rows("SELECT key FROM lessons WHERE key = 'error:pip pip3'")
    return pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds, worst = parser.parse_args().rounds, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = install(folder)
        for title in ("new", "filled"):
            project = folder / title
            (project / ".git").mkdir(parents=True)
            if title == "filled":
                fill(project)
            print(f"A {title} store")
            for event, pairs in measure(python, project, rounds, title == "filled").items():
                ratio = statistics.median(hook / baseline for hook, baseline in pairs)
                hook, baseline = (
                    1000 * statistics.median(column) for column in zip(*pairs, strict=True)
                )
                print(f"  {event:28} {ratio:.2f}   {hook:5.1f} ms against {baseline:.1f}")
                worst = max(worst, ratio)
    return worst > LIMIT


if __name__ == "__main__":
    sys.exit(main())
