"""`improve mcp` with the official client, and the plugin with the real Claude Code."""

import asyncio
import json
import os
import sys
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from improve.mcp import child, long_calls, server
from tests.support.agent import ClaudeCode
from tests.support.bugs import PYTHON
from tests.support.model import Call
from tests.support.project import SCORE, hang, is_alive, scores, wait_for

ROOT = Path(__file__).parents[2]


def test_a_client_starts_a_run_and_reads_its_report(project):
    project.commit(
        {
            "improve.py": "raise SystemExit('the project shadows the tool')\n",
            "recipes/bad.yaml": "goal: 3",
        }
    )
    command = str(Path(sys.executable).with_name("improve"))

    async def converse():
        async with Client(
            StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
        ) as client:

            async def text(name, failed=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == failed, result
                return result.content[0].text

            listed = json.loads(await text("recipes"))
            assert (
                "not a goal" in listed["recipes/bad.yaml"]["error"]
                and listed["lint"]["goal"] == "errors == 0"
            )
            assert "No run was started" in await text("log", failed=True)
            assert "no folder" in await text("report", failed=True, folder="missing")
            assert "Did you mean 'lint'" in await text("measure", failed=True, recipe="lnt")
            started = json.loads(await text("run", recipe=project.recipe(scores(5, 25))))
            assert "Result: ACHIEVED" in await text("report", wait_seconds=60)
            rows = [
                line.split("\t") for line in (await text("log", run=started["run"])).split("\n")
            ]
            assert [row[7] for row in rows] == ["verdict", "baseline", "revert", "keep"]

    asyncio.run(converse())


@pytest.fixture
def talk(monkeypatch):
    """Runs a conversation with a server in this process, which has made no call yet."""
    monkeypatch.setattr(server, "_calls", long_calls.LongCalls())
    monkeypatch.setattr(long_calls, "BETWEEN_PROGRESS", 0.02)

    def run(conversation):
        async def connected():
            async with Client(server.server) as client:

                async def ask(name, progress=None, **arguments):
                    result = await client.call_tool(name, arguments, progress_callback=progress)
                    text = result.content[0].text
                    return json.loads(text) if text.startswith("{") else text

                await conversation(ask)

        asyncio.run(connected())

    return run


def begin_a_slow_run(project, score):
    """The first measurement of this score hangs."""
    measure = SCORE["measure"] | {"command": f"grep -q 10 score || {hang(project)}; cat score"}
    child.begin(project.recipe(measure=measure))
    project.write({"score": f"{score}\n"})


async def hanging_shell(project):
    await asyncio.to_thread(wait_for, (project.outside / "hung").exists)
    return int((project.outside / "hung").read_text())


def test_a_cancelled_decision_ends_its_command_and_leaves_the_edit(project, talk):
    begin_a_slow_run(project, 15)

    async def conversation(ask):
        deciding = asyncio.create_task(ask("decide", action="Go up"))
        shell = await hanging_shell(project)
        deciding.cancel()
        assert "Your edits are still in the files" in await ask("wait")
        assert not is_alive(shell)
        assert (project.read("score"), project.git("show", "HEAD:score")) == ("15\n", "10")
        assert (await ask("decide", action="Again"))["verdict"] == "keep"

    talk(conversation)
    assert project.git("show", "HEAD:score") == "15"
    assert project.improve("report", "--format", "json").json["usage"]["mcp"]["calls"] == 1


def test_a_long_call_reports_progress_and_its_answer_is_collected(project, talk, monkeypatch):
    begin_a_slow_run(project, 15)
    monkeypatch.setattr(long_calls, "PATIENCE", 0.2)
    heard = []

    async def hear(progress, total, message):
        heard.append((progress, message))

    async def conversation(ask):
        assert "no such call" in await ask("wait")
        first = await ask("decide", hear, action="Go up")
        assert (first["still_going"], first["over"]) == (True, False)
        assert len(heard) > 0 and heard == sorted(set(heard))
        shell = await hanging_shell(project)
        assert "Call `wait`" in await ask("decide", action="Go up")
        assert "Still going" in await ask("report")
        assert "Measuring" in (await ask("wait", hear))["step"]
        assert "Measuring" in heard[-1][1]

        for sleep in psutil.Process(shell).children():
            sleep.kill()
        monkeypatch.setattr(long_calls, "PATIENCE", 60)
        assert (await ask("wait", call=first["call"]))["verdict"] == "keep"

    talk(conversation)


def test_finishing_stops_a_decision_that_is_still_going(project, talk, monkeypatch):
    begin_a_slow_run(project, 5)

    async def conversation(ask):
        with monkeypatch.context() as impatient:
            impatient.setattr(long_calls, "PATIENCE", 0)
            assert (await ask("decide", action="Go down"))["still_going"]
        shell = await hanging_shell(project)
        assert (await ask("finish"))["over"]
        assert not is_alive(shell)
        assert "The run has ended" in await ask("decide", action="Go down")

    talk(conversation)
    assert project.read("score") == "5\n"


def test_without_the_sdk_the_command_names_the_extra(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    monkeypatch.delitem(sys.modules, "improve.mcp.server", raising=False)
    outcome = project.improve("mcp")
    assert outcome.code == 1 and "pipx inject improve-loop mcp" in outcome.stderr


@pytest.mark.agent
def test_claude_code_validates_the_plugin_and_drives_a_run(project, isolated, tmp_path_factory):
    claude = ClaudeCode(isolated, tmp_path_factory.mktemp("bin"))
    for folder in (ROOT, ROOT / "plugin"):
        checked = claude.itself([], "plugin", "validate", folder)
        assert checked.code == 0 and "✔ Validation passed\n" in checked.stdout, checked.stdout

    def tool(name, **arguments):
        return Call(f"mcp__plugin_improve_improve__{name}", **arguments)

    recipe, score = project.recipe(), str(project.root / "score")
    script = [
        tool("begin", recipe=recipe, goal="score >= 15", scope=["score"], max_iterations=2),
        Call("Read", file_path=score),
        Call("Write", file_path=score, content="16\n"),
        tool("measure", recipe=recipe),
        tool("decide", action="Raise the score"),
        tool("log"),
        tool("report"),
        "Done",
    ]
    flags = ["--plugin-dir", ROOT / "plugin", "--permission-mode", "acceptEdits"]
    talk = claude.itself(script, *flags, "-p", "/improve score to 15")
    assert "The user's request: score to 15" in talk.requests[0].text
    results = talk.requests[-1].results
    assert not any(result.failed for result in results), results
    assert (
        json.loads(results[4].text)["verdict"] == "keep" and "Result: ACHIEVED" in results[6].text
    )
    assert project.git("log", "-1", "--format=%s") == "Raise the score"


def test_measure_plants_the_bugs_of_a_recipe_that_counts_them(empty):
    empty.commit(PYTHON)
    answer = child.measure(empty.recipe(extends="mutation", measure={"bugs": 2}))
    assert "caught" in answer["metrics"] and not answer["goal_met"]
    assert answer["notes"] == ["This recipe is measured in a copy of your last commit."]
