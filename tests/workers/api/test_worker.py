"""The real SDKs, through `improve run`, against the scripted server."""

import signal
import sys

import pytest

from improve.process import Shell, Site
from improve.recipe.worker import WorkerSpec
from improve.workers.api import create, requests
from improve.workers.base import Answerer, Bill, Question
from improve.workers.failures import NoAnswer, Unavailable
from tests.support.model import HANG, Call, Error, Model, Reply, Usage
from tests.support.project import wait_for

KEY = "sk-q7Zx2VwkR9tJm4Hb"
PRICES = {"input": 10, "output": 100, "cache_read": 1}
REPLY_COST = 0.015  # of 1000 tokens in and 50 out
WIN = Call("write", path="score", text="20\n")


@pytest.fixture(params=["anthropic", "openai"])
def vendor(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    monkeypatch.setattr(requests, "WAITS", (0, 0, 0))
    monkeypatch.setattr("improve.workers.calling.FIRST_WAIT", 0.01)
    return request.param


def spec(vendor, model, /, **options):
    url = model.url + ("/v1" if vendor == "openai" else "")
    return {"use": vendor, "base_url": url, "prices": PRICES} | options


@pytest.fixture
def run(project, vendor):
    def run(*script, options=None, **keys):
        with Model(script) as model:
            outcome = project.run(
                spec(vendor, model, **options or {}), **{"max_iterations": 1} | keys
            )
        return outcome, model.requests

    return run


def test_a_model_leaves_a_note_reads_a_reverted_patch_and_gives_up(run):
    long = "".join(f"{number}\n" for number in range(600))
    worse = Reply("NOTE: low is bad", Call("write", path="long", text=long))
    wavering = Reply("GIVE UP: perhaps\nNo, I will look again.", Call("list"))
    read = [Call("show", attempt=1), Call("show", attempt=1, start=501), Call("show", attempt=9)]
    script = [
        worse,
        "Add it",
        wavering,
        "Nothing yet",
        *read,
        "**GIVE UP:** it is as high as it goes",
    ]
    outcome, sent = run(*script, max_iterations=5)
    assert outcome.json["stop"] == "exhausted" and "as high as it goes" in outcome.json["reason"]
    assert outcome.column("cost_usd") == pytest.approx([n * REPLY_COST for n in (2, 2, 4)])
    assert "Attempt 1 (reverted): low is bad" in sent[2].text
    start, rest, missing = (result.text for result in sent[-1].results)
    assert "\n+0\n" in start and "read on with start" in start and rest.endswith("\n+599")
    assert "no earlier attempt 9" in missing


def test_a_revert_and_a_keep(project, run):
    project.commit({"AGENTS.md": "Prefer even numbers."})
    edit = Call("edit", path="score", old="10", new="20")
    worse = Call("write", path="score", text="5\n")
    outcome, sent = run(
        worse, "Lower it", edit, Call("check"), "**Raise it**\n- BUG: It leaks", max_iterations=2
    )
    assert outcome.code == 0
    assert outcome.column("verdict") == ["revert", "keep"]
    assert outcome.column("action") == ["Lower it", "Raise it"]
    assert outcome.column("bugs") == [[], ["It leaks"]]
    assert outcome.column("cost_usd") == pytest.approx([2 * REPLY_COST, 3 * REPLY_COST])
    assert "Prefer even numbers." in sent[0].text and "score >= 20" in sent[0].text
    assert sent[-1].results[-1].text == "This change would be kept (improved): score 10 → 20"
    assert KEY in str(sent[0].headers)


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        (Error(401, message=f"bad key {KEY}"), "_API_KEY to a key"),
        (Error(404), "Check --model"),
        (Error(429, code="insufficient_quota"), "Add credit"),
        (Error(400, message="Your credit balance is too low"), "Add credit"),
        (Error(400, message="prompt is too long"), "larger context"),
        (Error(200), "able to call tools"),
    ],
)
def test_a_lasting_failure_is_no_attempt_and_names_the_fix(run, error, fix):
    outcome, sent = run(error)
    assert outcome.attempts == [] and len(sent) == len({request.path for request in sent})
    assert fix in outcome.stdout and KEY not in outcome.stdout + outcome.stderr


def test_a_busy_server_costs_no_attempt_and_no_paid_turn(run):
    outcome, sent = run(
        Error(429), Error(429), WIN, Error(429, retry_after=0), Error(529), Error(500), "Win"
    )
    assert "is busy" in outcome.stderr
    assert outcome.column("verdict") == ["keep"] and len(sent) == 7
    assert outcome.column("cost_usd") == [2 * REPLY_COST]


def test_a_call_that_stays_busy_is_still_billed(run):
    outcome, _ = run(Call("list"), *[Error(503)] * 4, WIN, "Win")
    assert outcome.column("cost_usd") == [3 * REPLY_COST]


def test_the_check_runs_guards_without_the_key_and_never_the_holdout(run, vendor):
    holdout = {"command": "cat score # unseen", "patterns": {"score": r"(\d+)"}, "noise": "none"}
    guard = {"run": f"echo key=${{{vendor.upper()}_API_KEY:-absent}}; grep -q 10 score"}
    _, sent = run(WIN, Call("check"), "Win", max_iterations=1, guards=[guard], holdout=holdout)
    assert "> key=absent" in sent[-1].text and "unseen" not in sent[-1].text


def test_tools_stay_in_the_workspace_and_edits_in_scope(project, run):
    outside = project.outside / "theirs"
    outside.write_text("not for the model")
    project.write({".env": "not for the model", "src/key.txt": KEY})
    for name, target in {
        "out": outside,
        "up": project.outside,
        "notes": "../notes.txt",
        "env": "../.env",
    }.items():
        (project.root / "src" / name).symlink_to(target)
    project.commit()
    unreadable = [
        "../x",
        str(outside),
        "src/out",
        "src/up/theirs",
        "src/env",
        ".env",
        ".git",
        ".git/config",
    ]
    calls = [Call("read", path=path) for path in unreadable] + [Call("list", path="src/up")]
    for path in [
        *unreadable,
        "notes.txt",
        "src/notes",
        "src/../notes.txt",
        "src/up/new",
        "src/CLAUDE.md",
    ]:
        calls += [Call("write", path=path, text="x"), Call("delete", path=path)]
    outcome, sent = run(
        Reply(*calls, Call("search", pattern="."), WIN), "Win", scope=["score", "src/"]
    )
    *refused, found, _ = [result.text for result in sent[-1].results]
    reasons = (
        "outside the workspace",
        "is private",
        "out of scope",
        "symbolic link",
        "is protected",
    )
    assert [text for text in refused if not any(reason in text for reason in reasons)] == []
    assert (
        "_API_KEY]" in found
        and KEY not in sent[-1].text
        and "not for the model" not in sent[-1].text
    )
    assert project.changed_files(outcome) == ["score"]
    assert outside.read_text() == "not for the model" and not (project.outside / "new").exists()


def test_a_truncated_reply_is_paid_for_and_not_run(project, run):
    outcome, sent = run(Reply(Call("write", path="half", text="de"), stop="length"), WIN, "Win")
    assert "cut off" in sent[1].text
    assert project.changed_files(outcome) == ["score"]
    assert outcome.column("cost_usd") == [3 * REPLY_COST]


def test_malformed_calls_are_explained(run):
    outcome, sent = run(
        Reply(Call.raw("read", '{"path": "sc'), Call("bash"), Call("read", file="x")), WIN, "Win"
    )
    broken, unknown, wrong = (result.text for result in sent[1].results)
    assert (
        "not a JSON object" in broken
        and "no tool named bash" in unknown
        and "path: Field required" in wrong
    )
    assert '"sc' not in str(sent[1].body)
    assert outcome.column("verdict") == ["keep"]


@pytest.mark.parametrize(
    ("step", "options", "requests_sent", "reason"),
    [
        (Call("bash"), {}, 3, "3 replies in a row"),
        (Reply("Well", stop="length"), {}, 3, "3 replies in a row"),
        (Reply(WIN, stop="refusal"), {}, 1, "refused"),
        (Call("list"), {"max_turns": 2}, 2, "max_turns"),
    ],
)
def test_a_model_that_gets_nowhere_fails_the_attempt(run, step, options, requests_sent, reason):
    outcome, sent = run(step, options=options)
    assert outcome.column("outcome") == ["failed"] and reason in outcome.attempts[0]["reason"]
    assert len(sent) == requests_sent


def test_a_full_context_is_cleared_and_the_edits_stay(run):
    outcome, sent = run(
        WIN, Error(400, message="This model's maximum context length is 9 tokens"), "Win"
    )
    assert sent[2].results == [] and "write score" in sent[2].text
    assert outcome.column("verdict") == ["keep"]


def test_the_budget_stops_the_call_and_its_edits_are_judged(run):
    outcome, sent = run(WIN, Call("list"), max_cost=0.02)
    assert len(sent) == 2 and outcome.column("verdict") == ["keep"]


def test_an_unknown_price_is_not_zero(run):
    outcome, sent = run(WIN, "Win", options={"model": "homemade", "prices": None}, max_cost=1)
    assert sent[0].model == "homemade"
    assert outcome.column("cost_usd") == [None] and "cannot be held" in outcome.stderr


def test_the_prompt_is_cached_and_billed_as_such(run, vendor):
    cached = Reply("Win", usage=Usage(input=0, output=0, cache_read=5000))
    outcome, sent = run(WIN, Call("list"), cached, options={"model": "homemade"})
    assert outcome.column("cost_usd") == pytest.approx([2 * REPLY_COST + 0.005])
    if vendor == "anthropic":
        assert "cache_control" in sent[2].body["system"][0]
        marked = ["cache_control" in message["content"][-1] for message in sent[2].messages]
        assert marked == [False, False, True, False, True]
    else:
        assert sent[2].messages[:3] == sent[1].messages and "prompt_cache_key" not in sent[2].body


def test_a_silent_server_is_left_at_the_timeout(run):
    outcome, _ = run(HANG, options={"timeout": 1})
    assert outcome.column("outcome") == ["failed"] and "timed out" in outcome.attempts[0]["reason"]


def test_a_silent_server_is_left_at_the_runs_deadline(run):
    outcome, _ = run(HANG, max_time=2)
    assert outcome.attempts == [] and "time" in str(outcome.json["stop"])


@pytest.mark.parametrize(
    ("vendor", "signum"), [("anthropic", signal.SIGINT), ("openai", signal.SIGKILL)]
)
def test_the_bill_survives_an_interrupt_or_a_kill(project, vendor, signum):
    with Model([Call("check"), HANG, WIN, "Win"]) as model:
        with project.spawn("run", project.recipe(spec(vendor, model))) as process:
            try:
                wait_for(lambda: len(model.requests) == 2 or process.poll() is not None)
                process.send_signal(signum)
                process.communicate(timeout=30)
            finally:
                process.kill()
        outcome = project.improve("resume", "--json")
    assert outcome.code == 0 and outcome.json["cost_usd"] == pytest.approx(3 * REPLY_COST)


def test_a_question_is_answered_with_tools_that_only_read(project, vendor):
    with (
        Model([Reply(Call("read", path="score"), WIN), '{"pass": true}']) as model,
        Shell() as shell,
    ):
        worker = create(WorkerSpec(**spec(vendor, model)))
        site = Site(shell, project.root, {}, project.outside / "s")
        assert isinstance(worker, Answerer)
        assert (
            worker.ask(Question(site, project.root, "Is it ten?", {"required": ["pass"]}))
            == '{"pass": true}'
        )
        assert worker.bill(site.scratch) == Bill(2 * REPLY_COST, 2000, 100)
        with pytest.raises(NoAnswer, match="budget"):
            worker.ask(Question(site, project.root, "And now?", {}, budget=0))
        assert worker.bill(site.scratch) == Bill(0, 0, 0)
    first, second = model.requests
    assert first.tools == ["list", "search", "read"] and '"required"' in first.text
    assert second.results[0].text == "1\t10" and project.read("score") == "10\n"
    assert KEY not in str(first.headers)  # the site has no key, and with a base_url it needs none


def test_the_default_is_the_vendors_endpoint_and_a_model_with_a_price(vendor):
    worker, env = create(WorkerSpec(use=vendor)), {f"{vendor.upper()}_API_KEY": KEY}

    def connect(env):
        return worker.connect(env, "", [], "worker")

    chat = connect(env)
    assert chat.client.base_url.host == f"api.{vendor}.com" and worker.reports_cost
    adapter = chat._api if vendor == "openai" else chat
    assert ("prompt_cache_key" in adapter.request([])) == (vendor == "openai")
    variable = f"{vendor.upper()}_BASE_URL"
    assert connect({variable: "http://127.0.0.1"}).client.base_url.host == "127.0.0.1"
    with pytest.raises(Unavailable, match="has no key"):
        connect({})
    with pytest.raises(Unavailable, match="must be a URL"):
        connect({variable: "localhost:8000"})


def test_a_missing_sdk_names_the_fix(run, vendor, monkeypatch):
    monkeypatch.setitem(sys.modules, vendor, None)
    monkeypatch.delitem(sys.modules, f"improve.workers.api.{vendor}_chat", raising=False)
    outcome, _ = run("unused")
    assert f"pipx inject improve-loop {vendor}" in outcome.stdout
