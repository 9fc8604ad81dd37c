"""`improve hook` as Claude Code calls it: a process for each event."""

import json
import os
import sqlite3
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from improve.memory import hook, lessons, mistakes
from improve.memory.sighting import PREFERENCE, REVERT, Sighting
from improve.memory.store import Store, path_for
from improve.process.supervisor import MARK
from tests.support.agent import ClaudeCode
from tests.support.project import wait_for

pytestmark = pytest.mark.usefixtures("empty")
COMMAND = [str(Path(sys.executable).with_name("improve")), "hook"]
CORRECTION = "No, use pnpm, not npm."
MISSING = "Exit code 127\n/bin/bash: line 1: python: command not found"


def payload(event, session="one", **fields):
    return json.dumps(
        {"hook_event_name": event, "session_id": session, "cwd": os.getcwd(), **fields}
    ).encode()


def feed(data, command=COMMAND):
    done = subprocess.run(command, input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def start(session="new", source="startup"):
    said = feed(payload("SessionStart", session, source=source))
    return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else None


def say(prompt, session="one"):
    assert not feed(
        payload("UserPromptSubmit", session, prompt=prompt, prompt_id=str(uuid.uuid4()))
    )


def call(command, times=1, **fields):
    event = "PostToolUseFailure" if "error" in fields else "PostToolUse"
    data = payload(
        event,
        tool_name="Bash",
        tool_input={"command": command},
        tool_use_id=str(uuid.uuid4()),
        **fields,
    )
    assert not any(feed(data) for _ in range(times))


def teach(text="Use pnpm", kind=PREFERENCE):
    with Store(path_for("."), write=True) as store:
        store.add(
            Sighting(id=n, kind=kind, key=text, text=text, conversation=n, time=time.time())
            for n in "abc"
        )


def known():
    with Store(path_for(".")) as store:
        return lessons.read(store, time.time())


def test_ordinary_work_leaves_nothing_on_disk():
    assert start() is None
    say("Why does the build fail?")
    call("ls")
    call("pytest", error="Exit code 1\n1 failed")
    assert not feed(payload("PreCompact"))
    assert os.listdir() == [".git"]


def test_a_start_is_told_once_and_again_after_each_compaction():
    teach()
    teach("That attempt broke the tests", REVERT)
    assert start().endswith(":\n- Use pnpm.") and start() is None
    for _ in range(2):
        assert not feed(payload("PreCompact", "new"))
        assert start(source="compact") and start(source="compact") is None
    with Store(path_for(".")) as store:
        assert store.rows("SELECT lesson, conversation FROM uses") == [("Use pnpm", "new")]


def test_the_project_is_claude_codes_wherever_its_shell_has_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", os.getcwd())
    feed(payload("UserPromptSubmit", prompt=CORRECTION, cwd=str(tmp_path)))
    assert len(known()) == 1


@pytest.mark.parametrize(("between", "found"), [(mistakes.WINDOW - 1, 1), (mistakes.WINDOW, 0)])
def test_a_fix_counts_within_the_window_though_each_call_is_reported_twice(between, found):
    call("python a.py", times=2, error=MISSING)
    for _ in range(between):
        call("ls", times=2)
    call("python3 a.py", times=2)
    assert [len(it.evidence) for it in known()] == [1] * found
    with Store(path_for(".")) as store:
        assert not store.rows("SELECT * FROM state")


def test_a_subagent_and_a_failed_call_fix_nothing():
    call("python a.py", error=MISSING)
    call("python3 a.py", agent_id="other")
    call("python3 a.py", error="Exit code 1")
    assert not known()


def test_pending_failures_are_bounded_and_expire():
    def fail(session, now):
        data = payload(
            "PostToolUseFailure",
            session,
            tool_name="Bash",
            tool_input={"command": "python"},
            error=MISSING,
        )
        hook.HANDLERS["PostToolUseFailure"](hook.Event(json.loads(data), now))
        with Store(path_for(".")) as store:
            return store.rows("SELECT * FROM state")

    assert max(len(fail(str(n), n)) for n in range(25)) == 21
    assert len(fail("later", 10_000)) == 1


@pytest.mark.parametrize("variable", ["IMPROVE_RUN", MARK])
def test_our_own_agents_are_neither_observed_nor_told(variable, monkeypatch):
    teach()
    monkeypatch.setenv(variable, "1")
    say(CORRECTION)
    assert start() is None and len(known()) == 1


def test_bad_input_and_closed_streams_pass_in_silence():
    teach()
    huge = payload("UserPromptSubmit", prompt="x" * 9_000_000)
    for data in (
        b"",
        b"\xff{",
        b"[]",
        b"[" * 100_000,
        huge,
        payload("Unknown"),
        payload("PostToolUse", error=3),
    ):
        assert not feed(data)
    for redirection in ("<&-", ">&-"):
        assert not feed(
            payload("SessionStart"), ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND]
        )


@pytest.mark.parametrize("damage", ["corrupt", "newer", "full disk"])
def test_a_store_that_cannot_be_written_is_left_as_it_is(damage):
    teach()
    path = Path(path_for("."))
    if damage == "corrupt":
        path.write_bytes(b"not a database" * 100)
    elif damage == "newer":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    command = (
        ["sh", "-c", 'ulimit -f 0; "$@"', "sh", *COMMAND] if damage == "full disk" else COMMAND
    )
    assert not feed(payload("UserPromptSubmit", prompt=CORRECTION), command)
    assert bool(feed(payload("SessionStart"), command)) == (damage == "full disk")
    assert path.read_bytes() == before


def test_a_hook_returns_while_the_store_is_locked_and_writes_afterwards():
    teach()
    with Store(path_for("."), write=True):
        assert start()
        say(CORRECTION)
    wait_for(lambda: len(known()) == 2)


def test_concurrent_hooks_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: say(CORRECTION, str(n)), range(8)))
    wait_for(lambda: [len(it.evidence) for it in known()] == [8])


def test_nothing_slow_is_imported():
    teach()
    failure = {"tool_name": "Bash", "tool_input": {"command": "python a.py"}, "error": MISSING}

    def imported(*args, data=b""):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *args], input=data, capture_output=True
        )
        return {line.split()[-1] for line in done.stderr.decode().splitlines()}

    slow = {"click", "typing", "dataclasses", "pathlib", "hashlib", "yaml"} - imported("-c", "")
    for event in hook.HANDLERS:
        assert not slow & imported(*COMMAND, data=payload(event, prompt=CORRECTION, **failure))


@pytest.mark.agent
def test_claude_code_is_told_a_correction_from_three_conversations_but_not_from_one(
    empty, isolated, tmp_path_factory
):
    claude = ClaudeCode(isolated, tmp_path_factory.mktemp("bin"))
    assert empty.improve("hooks", "install").code == 0
    for prompt in (CORRECTION, CORRECTION, f"{CORRECTION} Always indent with tabs."):
        assert "Lessons from" not in claude.itself(["Understood"], "-p", prompt).requests[0].text
    plugin = Path(__file__).parents[2] / "plugin"
    told = (
        claude.itself(["Done"], "--plugin-dir", plugin, "-p", "Add a dependency").requests[0].text
    )
    assert (
        told.count("Lessons from earlier work") == 1 and "pnpm" in told and "with tabs" not in told
    )
    assert [len(it.evidence) for it in known()] == [3, 1]
