"""`improve mcp` with the official client, and the plugin with the real Claude Code."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from improve.mcp.calls import ChildProcess
from tests.support.agent import ClaudeCode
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


def test_an_abandoned_decision_ends_its_command_and_can_be_asked_for_again(project):
    from improve.mcp import child

    measure = SCORE["measure"] | {"command": f"grep -q 10 score || {hang(project)}; cat score"}
    child.begin(project.recipe(measure=measure))
    project.write({"score": "15\n"})

    async def abandon():
        call = await ChildProcess.start("decide", project.root, run=None, action="Go up")
        await asyncio.to_thread(wait_for, (project.outside / "hung").exists)
        call.interrupt()
        assert await call.wait(60)

    asyncio.run(abandon())
    assert not is_alive(int((project.outside / "hung").read_text()))
    assert (
        child.decide(None, "Again")["verdict"] == "keep"
        and project.git("show", "HEAD:score") == "15"
    )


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
