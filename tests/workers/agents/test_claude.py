"""Reading Claude Code's output. The samples are from version 2.1.358 and a scripted model."""

import json
from pathlib import Path

import pytest

from improve.process import Exit
from improve.recipe.worker import WorkerSpec
from improve.workers.agents.claude import create
from improve.workers.agents.claude_output import parse_result
from improve.workers.failures import Busy, OutOfReach, Unavailable, UsageLimit


def sample(name):
    path = Path(__file__).parent / "samples" / "claude" / f"{name}.json"
    return path.read_text(encoding="utf-8")


def interpret(result, ended, stderr):
    claude = create(WorkerSpec(use="claude"))
    return claude.interpret(claude.program.read(json.dumps(result), stderr), ended, stderr)


def work(name, code=1, **changes):
    return interpret(parse_result(sample(name)) | changes, Exit(code, 1), "")


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "a warning\n{}\nanother\n",
        '[{{"type": "system"}}, {}]',
        '{{"type": "system"}}\n{}\n3\n',
    ],
)
def test_the_result_is_found_among_other_output(form):
    assert parse_result(form.format(sample("success").strip()))["total_cost_usd"] == 0.015


@pytest.mark.parametrize(
    "stdout", ["", "null", "[1]", '{"type": "system"}', sample("success")[:200]]
)
def test_output_with_no_result_gives_none(stdout):
    assert parse_result(stdout) == {}


def test_a_unicode_line_separator_in_the_reply_does_not_split_the_result():
    result = {"type": "result", "result": "one\u2028two"}
    assert parse_result(json.dumps(result, ensure_ascii=False)) == result


def test_the_replys_last_line_is_the_action():
    done = work("success", 0)
    assert (done.action, done.crash, done.complaint) == ("Set x to 2.", None, None)
    assert (
        work("success", 0, result="I looked around.\n\n**Test the parser**\n").action
        == "Test the parser"
    )


def test_refused_calls_are_named_in_the_output():
    assert "Refused tool calls: Edit" in work("default-mode", 0).output
    assert "Refused" not in work("success", 0).output


@pytest.mark.parametrize(
    ("name", "why"),
    [("max-turns", "maximum number of turns"), ("budget", "maximum budget"), ("err-400", "400")],
)
def test_an_early_stop_is_a_complaint_so_its_edits_are_still_judged(name, why):
    stopped = work(name)
    assert stopped.crash is None
    assert why in stopped.complaint


@pytest.mark.parametrize(
    ("name", "changes", "fix"),
    [
        ("err-401", {}, "log in, or set ANTHROPIC_API_KEY"),
        ("no-key", {}, "log in, or set ANTHROPIC_API_KEY"),
        ("credit", {}, "Add credit"),
        ("refused", {}, "Check the network and base_url"),
        ("err-400", {"api_error_status": 404}, "Check --model"),
        ("err-400", {"result": "400 Invalid model name"}, "Check --model"),
        ("err-400", {"result": "You have reached your API usage limits"}, "Add credit"),
    ],
)
def test_what_waiting_cannot_mend_names_the_fix(name, changes, fix):
    with pytest.raises(Unavailable, match=fix):
        work(name, **changes)


@pytest.mark.parametrize("status", ["429", "529"])
def test_a_rate_limit_or_an_overload_is_busy(status):
    with pytest.raises(Busy, match=status):
        work(f"err-{status}")


@pytest.mark.parametrize(
    ("name", "text", "error", "fix"),
    [
        (None, "Could not load AWS credentials", OutOfReach, "its cloud provider"),
        ("tls_untrusted_ca", "Unable to connect to API", OutOfReach, "NODE_EXTRA_CA_CERTS"),
        ("never_seen_before", "It went wrong", OutOfReach, "It went wrong"),
        ("connection_failed", "Connection dropped (ECONNRESET).", Busy, "dropped"),
        (None, "Request timed out.", Busy, "timed out"),
    ],
)
def test_without_a_status_only_a_broken_connection_is_waited_for(name, text, error, fix):
    with pytest.raises(error, match=fix):
        work("refused", api_error=name, result=f"API Error: {text}")


def test_the_field_for_a_reset_counts_before_the_text():
    info = {"status": "rejected", "resetsAt": 4102444800}
    result = parse_result(sample("err-429")) | {
        "api_error": "usage_limit_reached",
        "result": "You've hit your 5-hour limit · resets 9:24am (UTC)",
    }
    with pytest.raises(UsageLimit) as by_text:
        interpret(result, Exit(1, 1), "")
    with pytest.raises(UsageLimit) as by_field:
        interpret([{"type": "rate_limit_event", "rate_limit_info": info}, result], Exit(1, 1), "")
    assert f"{by_text.value.resets_at:%H:%M}" == "09:24"
    assert by_field.value.resets_at.timestamp() == info["resetsAt"]


def test_a_timeout_is_a_crash_although_the_program_exits_zero():
    ended = Exit(0, 60, cut="timed out after 1m")
    assert interpret(parse_result(sample("SIGINT")), ended, "").crash == "claude timed out after 1m"


def test_without_a_result_standard_error_says_why():
    assert interpret({}, Exit(1, 1), "noise\nout of memory\n").complaint.endswith(
        "gave no result: out of memory"
    )
    with pytest.raises(Unavailable, match="claude update"):
        interpret({}, Exit(1, 1), "error: unknown option '--restricted'\n")


@pytest.mark.parametrize("worker", ["claude", "auto"])
def test_a_missing_program_exits_one_with_the_install_command(project, worker):
    run = project.run({"use": worker})
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert "npm install -g @anthropic-ai/claude-code" in run.stderr
