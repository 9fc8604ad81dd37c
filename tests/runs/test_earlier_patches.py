"""improve-show, as a worker meets it."""

import asyncio

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from improve.mcp import child, server
from improve.runs.worker_commands import patches
from tests.runs.test_worker_commands import answers, noting
from tests.support.project import steps
from tests.support.tasks import prompt


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_reverted_patch_can_be_applied_again_byte_for_byte(project, flags):
    odd = r"printf 'caf\351\r\n\f\r\n' > odd; printf '\0\1' > binary; seq 9000 > long"
    same = f"git hash-object odd binary long >> {project.outside}/sums"
    worker = steps(f"{odd}; {same}", f"improve-show 1 | git apply && {same} && echo 20 > score")
    run = project.run(worker, *flags, max_iterations=2)
    assert run.column("verdict") == ["revert", "keep"]
    sums = (project.outside / "sums").read_text().splitlines()
    assert sums[:3] == sums[3:] and "`improve-show N`" in prompt(project, run, 2)


def test_paths_choose_a_part_and_private_files_are_left_out(project, monkeypatch):
    project.commit({"app/score": "10\n", "app/src/a": "", "app/.env": "WORD=swordfish\n"})
    monkeypatch.chdir(project.root / "app")
    reading = noting(
        project, "improve-show 1", "improve-show 1 src", "cd src; improve-show 1 ../.env"
    )
    project.run(steps("echo 5 > score; echo one > src/a; echo >> .env", reading), max_iterations=2)
    whole, part, private = answers(project)
    assert "+5" in whole[0] and "+one" in whole[0] and "swordfish" not in whole[0]
    assert whole[0].startswith("Left out: 1 file that you may not read.")
    assert part[0].startswith("diff --git a/app/src/a") and "+5" not in part[0]
    assert private[1] == 1 and "none that you may read" in private[0]


def test_what_is_not_shown(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-very-secret-key-123")
    monkeypatch.setattr(patches, "LONGEST_PATCH", 1000)
    leak = "echo $ANTHROPIC_API_KEY > key"
    reading = noting(project, *(f"improve-show {it}" for it in (1, 2, 3, 4, 0, "--all", "")))
    worker = steps(leak, f"{leak}; kill -9 $$", "true", "seq 999 > long", reading)
    project.run(worker, stall=9)
    refused, masked, nothing, long, baseline, option, usage = answers(project)
    assert refused[1] == 1 and "holds a secret" in refused[0] and "diff" not in refused[0]
    assert masked[0].endswith("+[ANTHROPIC_API_KEY]")
    assert "changed nothing" in nothing[0] and "Name some of its files: long" in long[0]
    assert "These have a patch: 4, 2, 1" in baseline[0] and option[1] == 1
    assert usage[0].startswith("Usage: improve-show ATTEMPT")


def test_a_keep_in_part_is_shown_whole(project):
    worker = steps("echo 15 > score; echo x > bad", noting(project, "improve-show 1"))
    run = project.run(worker, guards=[{"run": "test ! -e bad"}], salvage=True, max_iterations=2)
    [(patch, _)] = answers(project)
    assert run.column("salvaged")[0] and "+15" in patch and "+x" in patch


def test_an_agent_that_drives_the_run_has_a_tool_for_it(project):
    child.begin(project.recipe())
    project.write({"score": "5\n", "new": "one\n"})
    child.decide(None, "Go down")

    def shown(**arguments):
        return str(asyncio.run(server.server.call_tool("show", arguments)))

    assert "+5" in shown(attempt=1) and "+5" not in shown(attempt=1, paths=["new"])
    with pytest.raises(ToolError, match="no earlier attempt 2"):
        shown(attempt=2)
