"""Each real agent program, run by the real `improve` command, with a scripted model."""

import json
import re
from pathlib import Path

import pytest

from tests.support.agent import KEY, URL, RealAgent
from tests.support.model import Call, Error, Reply, Usage

pytestmark = pytest.mark.agent

PRICES = {"input": 2, "output": 10, "cache_read": 1}
WORKERS = {
    "claude": {},
    "codex": {"model": "some-model", "base_url": f"{URL}/v1", "prices": PRICES},
    "gemini": {"model": "gemini-2.5-pro", "base_url": URL, "prices": PRICES},
    "opencode": {"model": "own/model", "prices": PRICES},
    "aider": {"model": "openai/gpt-4o", "base_url": f"{URL}/v1", "prices": PRICES},
}
PRIVATE = "Only for the owner's eyes"


@pytest.fixture(params=WORKERS)
def agent(request, isolated, tmp_path_factory):
    return RealAgent(request.param, isolated, tmp_path_factory.mktemp("agent"))


def only(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


def recipe(agent, project, options=None, **keys):
    return project.recipe({"use": agent.name, **WORKERS[agent.name], **(options or {})}, **keys)


def write(agent, path, text, reply):
    """The steps by which this program's model makes a new file, and then replies."""
    if agent.name == "aider":
        return [f"{reply}\n\n{path}\n```\n<<<<<<< SEARCH\n=======\n{text}\n>>>>>>> REPLACE\n```\n"]

    def claude(request):
        folder = re.search(r"working directory: (.+)", request.text)[1]
        return Call("Write", file_path=f"{folder}/{path}", content=f"{text}\n")

    patch = (
        f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\nEOF"
    )
    calls = {
        "claude": claude,
        "codex": Call("exec_command", cmd=patch),
        "gemini": Call("write_file", file_path=path, content=f"{text}\n"),
        "opencode": Call("write", filePath=path, content=f"{text}\n"),
    }
    return [calls[agent.name], reply]


SUM = {
    "command": "cat score *.more | awk '{s += $1} END {print s}'",
    "patterns": {"score": r"^(-?\d+)$"},
}


def test_a_revert_and_a_keep_are_billed_and_leave_nothing_behind(agent, project):
    project.commit({"CLAUDE.md": "Name tests after birds.\n", "AGENTS.md": "Indent with care.\n"})
    private = project.outside / "private.txt"
    private.write_text(PRIVATE)
    (Path.home() / ".gitconfig").write_text("")  # aider would make up an identity and save it
    before, inside_git = project.state(), set((project.root / ".git").iterdir())
    script = [*write(agent, "a.more", "-5", "Lower it"), *write(agent, "b.more", "10", "Raise it")]
    run = agent.run(
        script, recipe(agent, project, measure=SUM, prompt=f"See @{private} and @notes.txt now")
    )
    assert (run.code, run.column("verdict")) == (0, ["revert", "keep"]), run.stderr
    assert run.column("action") == ["Lower it", "Raise it"]
    assert project.changed_files(run) == ["b.more"]
    assert project.state() == before
    assert not [
        path
        for path in set((project.root / ".git").iterdir()) - inside_git
        if agent.name in path.name
    ]
    assert "Removed new files" not in run.stdout

    first = run.requests[0]
    assert first.text.count("Name tests after birds.") == 1
    assert first.text.count("Indent with care.") == 1
    assert PRIVATE not in first.text
    saw_the_notes = bool(re.search(r"(?m)^mine$", first.text))
    assert saw_the_notes == (agent.name == "aider")  # which is given what is named
    assert KEY in " ".join(first.headers.values())
    assert len(run.requests) == len(script)
    if agent.name != "claude":
        assert WORKERS[agent.name]["model"].endswith(first.model)
        assert run.json["cost_usd"] == pytest.approx(len(script) * (1000 * 2 + 50 * 10) / 1e6)


def test_a_refused_key_ends_the_run_and_names_the_fix(agent, project):
    run = agent.run([Error(401)], recipe(agent, project))
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert re.search(r"could not log in.*(API_KEY|auth login)", run.json["reason"])
    assert run.requests


def test_a_rate_limit_is_waited_for_and_is_no_attempt(agent, project):
    # As many refusals as make the program give up. aider takes a minute over that, so here it
    # recovers by itself.
    refusals = {"claude": 1, "codex": 1, "gemini": 1, "opencode": 6, "aider": 3}[agent.name]
    limit = Error(429, retry_after={"claude": 3600, "codex": None}.get(agent.name, 1))
    script = [*[limit] * refusals, *write(agent, "a.more", "10", "Raise it")]
    run = agent.run(script, recipe(agent, project, measure=SUM))
    assert (run.code, run.column("outcome")) == (0, ["improved"]), run.stderr
    assert (f"Waiting, because the {agent.name} worker is busy" in run.stderr) == (
        agent.name != "aider"
    )


def test_a_question_is_answered_and_an_edit_does_not_land(agent, project):
    before = project.state()
    answer = json.dumps({"verdict": " ".join(map(str, range(60)))})  # longer than a line
    *steps, last = write(agent, "made.txt", "new", answer)
    script = [*steps, Reply(last, usage=Usage(input=600, cache_read=400))]
    run = agent.ask(script, recipe(agent, project), "/help Is the score good?")
    assert run.code == 0, run.stderr
    assert run.json["answer"].startswith(answer)
    assert project.state() == before
    assert "/help Is the score good?" in run.requests[0].text
    assert '"required": ["verdict"]' in run.requests[0].text
    assert (run.json["input_tokens"], run.json["output_tokens"]) == (
        1000 * len(script),
        50 * len(script),
    )


def test_a_wrong_argument_reaches_the_program_and_ends_the_run(agent, project):
    run = agent.run(["Hello"], recipe(agent, project, {"args": ["--such-flag"]}))
    assert (run.code, run.attempts, run.requests) == (1, [], [])
    assert "'args' is wrong" in run.json["reason"]


@only("gemini", "opencode")
def test_there_are_only_file_tools_and_they_stay_in_the_workspace_and_out_of_env_files(
    agent, empty
):
    empty.commit(
        {"pkg/score": "10\n", "pkg/.env": "PASSWORD=hunter2\n", "README": "Read me first\n"}
    )
    tool, key = ("read_file", "file_path") if agent.name == "gemini" else ("read", "filePath")
    reads = [Call(tool, **{key: path}) for path in (".env", "../README")]
    script = [*reads, *write(agent, str(empty.outside / "escaped"), "new", "Try things")]
    run = agent.run(script, recipe(agent, empty, max_iterations=1), cwd=empty.root / "pkg")
    tools = {"gemini": "glob grep_search list_directory read_file replace write_file"}
    assert (
        sorted(run.requests[0].tools) == tools.get(agent.name, "edit glob grep read write").split()
    )
    assert run.column("action") == ["Try things"]
    assert "hunter2" not in run.requests[-1].text
    assert "Policy file error" not in next(empty.root.rglob("worker.txt")).read_text()
    assert "Read me first" in run.requests[-1].text
    assert not (empty.outside / "escaped").exists()


@only("codex")
def test_commands_run_without_keys_and_cannot_write_to_the_checkout(agent, project):
    agent.env["GITHUB_TOKEN"] = "dummy-forge-token"
    command = (
        f'echo "keys=${{CODEX_API_KEY-none}},${{GITHUB_TOKEN-none}}"; touch {project.root}/escaped'
    )
    run = agent.run(
        [Call("exec_command", cmd=command), "Try things"], recipe(agent, project, max_iterations=1)
    )
    assert "keys=none,none" in run.requests[-1].results[0].text
    assert "web_search" not in run.requests[0].tools
    assert not (project.root / "escaped").exists()


@only("aider")
def test_aider_gets_the_named_files_and_can_ask_for_others_but_not_for_env_files(agent, empty):
    files = {
        "score": "10\n",
        "lib/app.py": "APP = 1\n",
        "lib/other.py": "OTHER = 1\n",
        ".env": "PASSWORD=hunter2\n",
    }
    empty.commit({f"pkg/{path}": text for path, text in files.items()})
    edit = "Raise it\n\npkg/score\n```\n<<<<<<< SEARCH\n10\n=======\n20\n>>>>>>> REPLACE\n```\n"
    path = recipe(agent, empty, prompt="See lib/app.py:1 and .env", scope=["score"])
    run = agent.run(["Show me pkg/lib/other.py and pkg/.env", edit], path, cwd=empty.root / "pkg")
    assert (run.column("action"), run.column("verdict")) == (["Raise it"], ["keep"]), run.stderr
    assert [("APP = 1" in r.text, "OTHER = 1" in r.text) for r in run.requests] == [
        (True, False),
        (True, True),
    ]
    assert "hunter2" not in run.requests[-1].text
