"""`BUG:` lines, from a worker's reply to the report."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.mcp import child
from improve.process import Exit
from improve.recipe.worker import WorkerSpec
from improve.record.events import Iteration
from improve.report.content.attention import all_bugs, first_screen
from improve.workers.agents import claude
from improve.workers.agents.program import AgentOutput
from improve.workers.final_reply import FinalReply, read_reply
from tests.report.histories import history_of
from tests.support.project import steps
from tests.support.tasks import task, write_plan

CLAIM = "`f()` drops *args"


@pytest.mark.parametrize(
    "form",
    [
        "BUG: {}",
        "- **BUG:** {}",
        "  * **BUG**: {}",
        "1. __Bug:__ {}",
        "**BUG: {}**",
        "`BUG:` {}",
        "### BUG 2: {}",
        "> 🐛 BUG #1: {}\r",
        "\x1b[31mBUG:\x1b[0m {}",
    ],
)
def test_a_bug_is_read_through_its_decoration_and_is_never_the_action(form):
    line = form.format(CLAIM)
    assert read_reply(f"{line}\n**Add tests**\n\n{line}\n") == FinalReply("Add tests", [CLAIM])


@pytest.mark.parametrize(
    "line", ["DEBUG: on", "Bug: fix it", "# BUG: a comment", "Say BUG: so", "BUGS: two"]
)
def test_other_lines_are_no_claims(line):
    assert read_reply(line) == FinalReply(line, [])


@pytest.mark.parametrize("text", ["", "none", "None found.", "N/A", "**"])
def test_a_claim_of_nothing_is_dropped(text):
    assert read_reply(f"Add tests\nBUG: {text}") == FinalReply("Add tests", [])


@given(st.lists(st.tuples(st.sampled_from(["", "BUG: ", "- **BUG:** "]), st.text()), max_size=30))
def test_any_reply_gives_a_few_printable_lines(lines):
    bugs = read_reply("\n".join(start + text * 40 for start, text in lines)).bugs
    assert len(bugs) == len(set(bugs)) <= 10
    assert all(0 < len(bug) <= 400 and not {"\n", "\r", "\x1b"} & set(bug) for bug in bugs)


def test_an_agent_program_passes_on_its_claims():
    output = AgentOutput(text=f"Add tests\nBUG: {CLAIM}")
    work = claude.create(WorkerSpec(use="claude")).interpret(output, Exit(0, seconds=1), "")
    assert (work.action, work.reply.bugs) == ("Add tests", [CLAIM])


def test_claims_reach_every_report_whatever_the_verdict(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-very-secret-key-123")
    worker = steps(
        "cat; echo 'BUG: <b>one</b> @you'",  # it echoes the prompt, and changes nothing
        "echo 5 > score; echo Go down; echo BUG: two $ANTHROPIC_API_KEY",
        "echo 20 > score; echo 'BUG: <b>One</b> @you.'",
    )
    run = project.run(worker)
    first, second = run.json["bugs"]
    assert first == "<b>one</b> @you" and second.startswith("two") and "very-secret" not in second
    assert run.column("action")[1:] == ["Go down", "Change score"]
    top = project.improve("report").stdout.partition("### Iterations")[0]
    assert "claims a bug (unverified): &lt;b>one&lt;/b> @\u2060you" in top
    assert "&lt;b&gt;one" in project.improve("report", "--format", "html").stdout


def test_a_plan_reports_the_claims_of_a_task_that_failed(project):
    write_plan(project, task("a", checks=["false"]))
    worker = "echo BUG: the check cannot pass"
    done = project.improve("work", "--worker-command", worker)
    assert "a: The worker claims a bug (unverified): the check cannot pass" in done.stdout
    record = json.loads(project.improve("report", "--format", "json").stdout)
    assert record["bugs"] == ["the check cannot pass"]


def test_an_agent_that_drives_the_run_can_claim_a_bug_without_a_change(project):
    child.begin(project.recipe())
    assert child.decide(None, f"BUG: {CLAIM}\nLook around")["outcome"] == "unchanged"
    assert project.improve("report", "--format", "json").json["bugs"] == [CLAIM]


def test_the_first_screen_never_cuts_a_claim_a_flaky_test_or_the_lack_of_confirmation():
    history = history_of([1, 2, 3])
    history.recipe = history.recipe.model_copy(update={"allow": ["tests"]})
    bugs = [f"bug {number}" for number in range(6)]
    history.apply(Iteration(3, "", "keep", overruled="revert", flaky=["dice"], bugs=bugs))
    unconfirmed, claim, flaky, *others = first_screen(history)
    assert "unconfirmed" in unconfirmed and "dice" in flaky and len(others) == 3
    assert claim.endswith("bug 0 (and 5 more)")
    assert all_bugs(history).blocks[0].rows == bugs
