"""What is waited for, what hands over, and what becomes of paid work when a service fails."""

import json
import os
import socket
import time
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from improve.recipe.backends import BACKENDS
from improve.workers.calling import Caller
from improve.workers.failures import Unavailable, UsageLimit
from tests.support.agent import ClaudeCode
from tests.support.model import Call, Error, Model
from tests.workers.agents.test_claude_program import set_score

HOUR = 3600
NEXT = {"command": "echo 20 > score"}
PASS = '{"verdict": "pass", "reason": "It is tidy"}'
JUDGED = {"guards": [{"judge": "It is tidy"}]}
WEEKLY_LIMIT = {  # as Claude Code 2.1.358 prints it
    "type": "result",
    "is_error": True,
    "terminal_reason": "api_error",
    "total_cost_usd": 0,
    "modelUsage": {},
    "api_error_status": 429,
    "api_error": "usage_limit_reached",
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    taken = []
    monkeypatch.setattr("improve.process.Shell.sleep", lambda _, seconds: taken.append(seconds))
    return taken


@pytest.fixture
def stand_in(project, monkeypatch):
    """Put a shell script in an agent's place. Returns a function that lists its calls."""

    def install(name, script):
        calls = project.outside / "calls"
        program = project.outside / "stand-ins" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(
            f'#!/bin/sh\ncat > /dev/null\nprintf "%s\\0" "$*" >> {calls}\n{script}\n'
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        return lambda: calls.read_text().split("\0")[:-1]

    return install


def prints(*events):
    lines = "\n".join(map(json.dumps, events))
    return f"cat <<'END'\n{lines}\nEND\n"


def codex_says(text):
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    return prints(message, {"type": "turn.completed"})


def codex_fails(message):
    return prints({"type": "turn.failed", "error": {"message": message}}) + "exit 1\n"


def api(model):
    return {"use": "anthropic", "base_url": model.url, "prices": {"input": 10, "output": 100}}


def meet_a_limit(resets_in, time_left=None, attempt=1, times=1):
    """Have a caller meet a usage limit. Returns how long it slept, and its notes."""
    slept, notes = [], []
    deadline = None if time_left is None else time.monotonic() + time_left
    shell = SimpleNamespace(deadline=deadline, sleep=slept.append, run_mark="")
    caller = Caller(SimpleNamespace(name="claude"), "worker", 0, notes.append, str, attempt)
    resets_at = (
        None if resets_in is None else datetime.now(timezone.utc) + timedelta(seconds=resets_in)
    )
    for _ in range(times):
        caller.wait(UsageLimit("no more", resets_at), shell)
    return sum(slept), [note.text for note in notes]


@pytest.mark.parametrize(
    ("resets_in", "time_left"), [(5 * HOUR, None), (HOUR, 2 * HOUR), (48 * HOUR, 72 * HOUR)]
)
def test_a_reset_within_reach_is_waited_for_and_announced(resets_in, time_left):
    slept, [note] = meet_a_limit(resets_in, time_left)
    assert slept == pytest.approx(resets_in, abs=30) and "Waiting until it resets, at 2" in note


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"resets_in": 7 * HOUR}, "It resets at .*, in 7h"),
        ({"resets_in": 2 * HOUR, "time_left": HOUR}, "max_time"),
        ({"resets_in": 100, "time_left": 20}, "max_time"),
        ({"resets_in": 2 * HOUR, "attempt": None}, "It resets at"),  # a planner's
        ({"resets_in": 4 * HOUR, "times": 2}, "It resets at"),
        ({"resets_in": None}, "No time of a reset"),
        ({"resets_in": -10, "times": 100}, "still busy"),
    ],
)
def test_any_other_usage_limit_ends_the_wait(case, message):
    with pytest.raises(Unavailable, match=message):
        meet_a_limit(**case)


def test_a_weekly_limit_hands_over_at_once_and_says_when_it_resets(project, stand_in, waits):
    reset = datetime.now(timezone.utc) + timedelta(days=4)
    text = f"You've hit your weekly limit · resets {reset:%b %d, %I:%M%p} (UTC)"
    litter = "mkdir -p __pycache__ .claude; touch __pycache__/a.pyc .claude/session.log\n"
    calls = stand_in("claude", litter + prints(WEEKLY_LIMIT | {"result": text}) + "exit 1")
    run = project.run(["claude", NEXT], max_time="10m")
    assert (run.code, run.column("worker"), waits) == (0, ["command"], [])
    assert len([call for call in calls() if "--output-format" in call]) == 1
    assert f"It resets at {reset.astimezone():%Y-%m-%d %H:%M}" in " ".join(run.stderr.split())


def test_an_api_worker_sleeps_until_the_reset_and_goes_on(project, waits):
    win = Call("write", path="score", text="20\n")
    with Model([Error(429, retry_after=2 * HOUR), win, "Win"]) as model:
        run = project.run(api(model), max_time="3h")
    assert run.column("verdict") == ["keep"] and waits == [pytest.approx(2 * HOUR, abs=30)]


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_server_that_refuses_the_connection_is_not_waited_for(project, waits, vendor):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        run = project.run([{"use": vendor, "base_url": url}, NEXT])
    assert (run.code, run.column("worker"), waits) == (0, ["command"], [])


@pytest.mark.parametrize("status", [500, 401])
def test_edits_before_a_failed_request_are_evaluated_and_paid_for_once(project, status):
    with Model([Call("write", path="score", text="20\n"), Error(status)]) as model:
        run = project.run(api(model))
    [attempt] = run.attempts
    assert (attempt["verdict"], attempt["action"]) == ("keep", "Change score")
    assert attempt["cost_usd"] == run.json["cost_usd"] == pytest.approx(0.015)
    assert "broke off" in attempt["notes"][0]
    [transcript] = project.root.glob(".improve/runs/*/1/worker.txt")
    assert "write score" in transcript.read_text()


def test_an_agent_that_loses_its_login_has_its_edits_evaluated_and_then_hands_over(
    project, stand_in
):
    edit = prints({"type": "item.completed", "item": {"type": "file_change"}})
    first_time = f"if grep -q 10 score; then echo 15 > score\n{edit}fi\n"
    stand_in("codex", first_time + codex_fails("unexpected status 401"))
    run = project.run(["codex", NEXT])
    assert (run.column("worker"), run.column("verdict")) == (["codex", "command"], ["keep"] * 2)
    assert run.attempts[0]["cost_usd"] is None  # Codex does not say what a failed turn used


def test_a_refused_default_judge_gives_way_to_the_workers_model_once(project, stand_in):
    small = BACKENDS["codex"].small_model
    refusal = codex_fails(f"The {small} model is not supported when using Codex with ChatGPT.")
    work = f"echo $(($(cat score) + 5)) > score\n{codex_says('Raise it')}"
    script = (
        f'case "$*" in *{small}*) {refusal};; *read-only*) {codex_says(PASS)};; *) {work};; esac'
    )
    calls = stand_in("codex", script)
    run = project.run({"use": "codex", "model": "gpt-9"}, **JUDGED)
    assert run.column("verdict") == ["keep", "keep"]
    judge_calls = [call for call in calls() if "read-only" in call]
    assert ["gpt-9" in call for call in judge_calls] == [False, True, True]
    assert any(f"{small}, was refused, so it uses gpt-9" in note for note in run.json["notes"])


@pytest.mark.parametrize(
    "failure", [codex_fails("Nobody has seen this before"), "exit 1"], ids=["error", "crash"]
)
def test_a_task_waits_for_a_judge_that_fails_and_is_not_paid_for_twice(project, stand_in, failure):
    mended = project.outside / "mended"
    judge = f"if test -e {mended}; then {codex_says(PASS)}else {failure}\nfi"
    work = f"touch made\n{codex_says('Make it')}"
    calls = stand_in("codex", f'case "$*" in *read-only*) {judge};; *) {work};; esac')
    first = project.improve("task", "Make a file", "--worker", "codex", "--json")
    assert (first.code, first.attempts) == (1, []) and "waits" in first.json["reason"]
    mended.touch()
    resumed = project.improve("resume", "--json")
    assert resumed.column("verdict") == ["keep"]
    assert len([call for call in calls() if 'default_permissions="improve"' in call]) == 1
    assert BACKENDS["codex"].small_model in calls()[-1]  # which was not at fault


def test_a_judge_that_the_user_chose_is_never_replaced(project):
    with Model([Call("list"), Error(400)]) as model:
        run = project.run(NEXT, judge=api(model) | {"model": "chosen"}, **JUDGED)
    assert (run.code, run.attempts) == (1, []) and "waits" in run.json["reason"]
    assert [request.model for request in model.requests] == ["chosen"] * 2


def test_a_judge_that_is_reached_and_uses_up_its_turns_passes_nothing(project, stand_in):
    result = {"type": "result", "is_error": True, "errors": ["Reached maximum number of turns"]}
    stand_in("claude", prints(result))
    run = project.run(NEXT, judge="claude", max_iterations=1, **JUDGED)
    assert run.column("outcome") == ["broken"]


@pytest.fixture
def claude(isolated, tmp_path_factory):
    return ClaudeCode(isolated, tmp_path_factory.mktemp("claude"))


def test_the_real_claude_code_edits_and_then_meets_a_weekly_limit(claude, project):
    claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.env.pop("ANTHROPIC_API_KEY")
    reset = datetime.now(timezone.utc) + timedelta(days=4)
    fields = {
        "status": "rejected",
        "representative-claim": "seven_day",
        "reset": str(int(reset.timestamp())),
    }
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
    script = [*set_score(15), Error(429, headers=headers)]
    run = claude.run(script, project.recipe(["claude", NEXT]))
    assert (run.column("worker"), run.column("verdict")) == (["claude", "command"], ["keep"] * 2)
    assert run.attempts[0]["cost_usd"] > 0
    assert f"It resets at {reset.astimezone():%Y-%m-%d %H:%M}" in " ".join(run.stderr.split())
