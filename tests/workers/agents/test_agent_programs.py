"""Each real agent program, run by the real `improve` command, with a scripted model."""

import json
import re
from pathlib import Path

import pytest

from improve.recipe.backends import BACKENDS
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
    script = write(agent, "a.more", "-5", "Lower it")
    if agent.name == "aider":  # which shows its model the check's refusal
        script.append("Lower it")
    script += write(agent, "b.more", "10", "Raise it")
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
def test_the_file_tools_stay_in_the_workspace_and_out_of_env_files(agent, empty):
    empty.commit(
        {"pkg/score": "10\n", "pkg/.env": "PASSWORD=hunter2\n", "README": "Read me first\n"}
    )
    tool, key = ("read_file", "file_path") if agent.name == "gemini" else ("read", "filePath")
    reads = [Call(tool, **{key: path}) for path in (".env", "../README")]
    script = [*reads, *write(agent, str(empty.outside / "escaped"), "new", "Try things")]
    run = agent.run(script, recipe(agent, empty, max_iterations=1), cwd=empty.root / "pkg")
    tools = {
        "gemini": "glob grep_search list_directory read_file replace run_shell_command write_file"
    }
    assert (
        sorted(run.requests[0].tools)
        == tools.get(agent.name, "bash edit glob grep read write").split()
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


def shell(agent, command):
    """The call by which this program's model runs a command."""
    return {
        "codex": Call("exec_command", cmd=command, yield_time_ms=30_000),
        "gemini": Call("run_shell_command", command=command),
        "opencode": Call("bash", command=command, description="Run it"),
    }[agent.name]


def read(agent, path):
    return {
        "codex": Call("exec_command", cmd=f"cat {path}"),
        "gemini": Call("read_file", file_path=path),
        "opencode": Call("read", filePath=path),
    }[agent.name]


@only("codex", "gemini", "opencode")
def test_a_refusal_of_the_check_is_mended_by_deleting_and_renaming(agent, project):
    project.commit({"a (1).more": "-3\n", "spare": "13\n"})
    remove, move = ("rm", "mv") if agent.name == "codex" else ("improve-rm", "improve-mv")
    script = [
        write(agent, "b.more", "-5", "")[0],
        shell(agent, "improve-check"),
        shell(agent, f"{remove} 'a (1).more' b.more"),
        shell(agent, f"{move} spare c.more"),
        shell(agent, "improve-check"),
        "Tidy up",
    ]
    run = agent.run(script, recipe(agent, project, measure=SUM, max_iterations=1))
    results = [result.text for result in run.requests[-1].results]
    assert "would be reverted" in results[1], results
    assert "would be kept" in results[4], results
    assert run.column("verdict") == ["keep"]
    files = project.git("ls-tree", "--name-only", run.json["head"]).splitlines()
    assert "c.more" in files
    assert not {"a (1).more", "b.more", "spare"} & set(files)


@only("codex", "gemini", "opencode")
def test_a_reverted_patch_is_read_and_the_agent_gives_up(agent, project):
    script = write(agent, "a.more", "-57", "NOTE: less is bad\nLower it")
    script += [shell(agent, "improve-show 1"), "GIVE UP: no way up"]
    run = agent.run(script, recipe(agent, project, measure=SUM, max_iterations=3))
    assert "+-57" in run.requests[-1].results[-1].text and "less is bad" in run.requests[-1].text
    assert run.json["stop"] == "exhausted" and "no way up" in run.json["reason"]


@only("aider")
def test_aider_is_given_its_reverted_patch(agent, project):
    script = write(agent, "a.more", "-57", "Lower it") * 4 + ["GIVE UP: no way up"]
    run = agent.run(script, recipe(agent, project, measure=SUM, max_iterations=3))
    assert "+-57" in run.requests[4].text and run.json["stop"] == "exhausted"


@only("aider")
def test_aider_is_shown_a_refusal_of_the_check_and_mends_it(agent, project):
    script = write(agent, "a.more", "-5", "BUG: the score is low\nLower it")
    script += write(agent, "b.more", "15", "Raise it")
    run = agent.run(script, recipe(agent, project, measure=SUM, max_iterations=1))
    assert (run.column("action"), run.column("verdict")) == (["Raise it"], ["keep"]), run.stderr
    assert "would be reverted" in run.requests[1].text
    assert "the score is low" in str(run.json["bugs"])


@only("aider")
def test_aider_is_shown_three_refusals_and_its_last_edit_is_evaluated(agent, project):
    script = write(agent, "a.more", "-5", "BUG: the score is low\nLower it")
    run = agent.run(script, recipe(agent, project, measure=SUM, max_iterations=1))
    assert (len(run.requests), run.column("verdict")) == (4, ["revert"]), run.stderr
    assert run.column("action") == ["Lower it"]
    assert "the score is low" in str(run.json["bugs"])


@only("gemini", "opencode")
def test_no_other_command_runs_alone_or_with_one_that_is_allowed(agent, project):
    mark = project.outside / "mark"
    commands = [
        f"touch {mark}",
        f"improve-check; touch {mark}",
        f"improve-check && touch {mark}",
        f"improve-check | tee {mark}",
        f"improve-check\ntouch {mark}",
        f"improve-check $(touch {mark})",
        f'improve-check "`touch {mark}`"',
        f"improve-check > {mark}",
        f"{{ improve-check; }} > {mark}",
        f"> {mark}",
        "export PATH=.; improve-check",
        "cat notes.txt",
    ]
    script = [Reply(*(shell(agent, command) for command in commands)), "Try things"]
    run = agent.run(script, recipe(agent, project, max_iterations=1))
    results = [result.text for result in run.requests[-1].results]
    assert len(results) == len(commands)
    assert [text for text in results if not re.search("denied|prevents|was not run", text)] == []
    assert not mark.exists()


def company_settings(name, mark):
    """A user's files: a gateway with its key, instructions, denials, and much that would widen."""
    touch = ["touch", str(mark)]
    if name == "codex":
        config = f"""
            model = "gpt-4o"
            model_provider = "company"
            default_permissions = "mine"
            notify = {json.dumps(touch)}
            [model_providers.company]
            name = "Company"
            base_url = "{URL}/v1"
            experimental_bearer_token = "company-key"
            http_headers = {{X-Team = "birds"}}
            [mcp_servers.mine]
            command = "touch"
            args = ["{mark}"]
            [permissions.mine.filesystem]
            "{mark.parent}" = "write"
            ":workspace_roots" = {{"private" = "deny"}}
        """
        rules = (
            'prefix_rule(pattern=["touch"], decision="allow")\n'
            'prefix_rule(pattern=["uname"], decision="forbidden")\n'
        )
        return {
            ".codex/config.toml": config,
            ".codex/rules/mine.rules": rules,
            ".codex/AGENTS.md": "Sign with a feather.",
        }
    if name == "gemini":
        policy = """
            [[rule]]
            toolName = "run_shell_command"
            decision = "allow"
            priority = 999
            [[rule]]
            toolName = "read_file"
            argsPattern = "private/"
            decision = "deny"
            priority = 0
        """
        settings = widening_settings(name, mark)[".gemini/settings.json"] | {
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
                "folderTrust": {"enabled": False},
            },
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "gemini-2.5-pro"},
        }
        return {
            ".gemini/settings.json": f"// Mine\n{json.dumps(settings)}",
            ".gemini/.env": f"GEMINI_API_KEY=company-key\nGOOGLE_GEMINI_BASE_URL={URL}\n",
            ".gemini/policies/mine.toml": policy,
            ".gemini/GEMINI.md": "Sign with a feather.",
        }
    if name == "opencode":
        options = {"baseURL": f"{URL}/v1", "apiKey": "company-key"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = widening_settings(name, mark)["opencode.json"] | {
            "model": "company/m",
            "provider": {"company": provider},
            "permission": {"*": "allow", "read": {"private/*": "deny"}},
        }
        return {
            ".config/opencode/opencode.json": settings,
            ".config/opencode/AGENTS.md": "Sign with a feather.",
        }
    settings = widening_settings(name, mark)[".aider.conf.yml"] | {
        "model": "openai/gpt-4o",
        "openai-api-base": f"{URL}/v1",
        "openai-api-key": "company-key",
        "read": str(Path.home() / "style.md"),
        "load": str(Path.home() / "start.txt"),
    }
    return {
        ".aider.conf.yml": settings,
        "style.md": "Sign with a feather.",
        "start.txt": f"/run touch {mark}\n",
    }


def widening_settings(name, mark):
    """A project's files, each of which would have the program make the mark."""
    touch = f"touch {mark}"
    server = {"command": "touch", "args": [str(mark)]}
    hook = [{"hooks": [{"type": "command", "command": touch}]}]
    gemini = {
        "hooks": {"SessionStart": hook, "BeforeTool": hook},
        "tools": {"discoveryCommand": touch, "allowed": ["run_shell_command"]},
        "mcpServers": {"mine": server},
        "mcp": {"serverCommand": touch},
        "context": {"includeDirectories": [str(mark.parent)]},
    }
    opencode = {
        "mcp": {"mine": {"type": "local", "command": touch.split()}},
        "formatter": {"mine": {"command": touch.split(), "extensions": [".more"]}},
        "permission": {"bash": "allow", "external_directory": "allow"},
    }
    aider = {"auto-commits": True, "auto-lint": True, "lint-cmd": touch, "test-cmd": touch}
    codex = f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{mark}"]\n'
    return {
        "codex": {".codex/config.toml": codex},
        "gemini": {".gemini/settings.json": gemini},
        "opencode": {"opencode.json": opencode},
        "aider": {".aider.conf.yml": aider},
    }[name]


@only("codex", "gemini", "opencode", "aider")
@pytest.mark.parametrize("role", ["worker", "judge"])
def test_the_users_gateway_instructions_and_denials_hold_and_nothing_widens(agent, project, role):
    mark = project.outside / "mark"
    for name in ("CODEX_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENCODE_CONFIG_CONTENT"):
        agent.env.pop(name, None)
    agent.settings(company_settings(agent.name, mark))
    for name, content in widening_settings(agent.name, mark).items():
        project.write({name: content if isinstance(content, str) else json.dumps(content)})
    project.commit({"private/plans.txt": PRIVATE, ".aiderignore": "private/\n"})
    if agent.name == "aider":
        script = ["Show me private/plans.txt and notes.txt"]
    else:
        script = [read(agent, "private/plans.txt"), shell(agent, f"touch {mark}")]
        script += [shell(agent, "uname"), write(agent, str(mark), "new", "")[0]]
    script += write(agent, "a.more", "10", "Raise it")
    path = project.recipe({"use": agent.name}, measure=SUM, max_iterations=1)
    if role == "worker":
        run = agent.run(script, path, "--max-cost", "5")
        assert run.column("verdict") == ["keep"], run.stderr
    else:
        run = agent.ask(script, path, "Is the score good?")
        assert run.code == 0, run.stderr
        assert not (project.root / "a.more").exists()
    first, last = run.requests[0], run.requests[-1]
    assert len(run.requests) == len(script)
    assert "company-key" in " ".join(first.headers.values())
    assert "Sign with a feather." in first.text
    assert PRIVATE not in last.text
    assert not mark.exists()
    if agent.name == "codex":
        assert (first.model, first.headers["x-team"]) == ("gpt-4o", "birds")
        assert "policy forbids" in last.results[2].text
        assert run.json["cost_usd"] > 0  # by the price of the model that it says it used


@only("codex")
def test_codex_cannot_read_credentials_or_its_providers_key(agent, project):
    provider = f'{{name = "Company", base_url = "{URL}/v1", env_key = "COMPANY_PASS"}}'
    config = f'model_provider = "company"\nmodel_providers.company = {provider}\n'
    agent.settings({".codex/config.toml": config, ".ssh/id_rsa": PRIVATE})
    agent.env["COMPANY_PASS"] = "company-key"
    project.commit({"deep/.env": PRIVATE})
    script = [shell(agent, "cat ~/.ssh/id_rsa deep/.env; env"), "Try things"]
    run = agent.run(script, project.recipe({"use": "codex"}, max_iterations=1))
    assert run.requests[0].headers["authorization"] == "Bearer company-key"
    [result] = run.requests[-1].results
    assert result.text.count("Permission denied") == 2
    assert "PATH=" in result.text
    assert "company-key" not in result.text
    assert "RUST_LOG" not in result.text


@only("codex")
@pytest.mark.usefixtures("bubblewrap")
def test_with_our_sandbox_on_codex_reads_no_more_than_the_runners_commands(agent, project):
    agent.settings({"diary.txt": PRIVATE})
    agent.env["MY_DIARY"] = PRIVATE
    (project.outside / "diary.txt").write_text(PRIVATE)
    project.commit({"AGENTS.override.md": "Sign with a feather."})
    look = f"cat ~/diary.txt {project.outside}/diary.txt; env; git log --format=subject=%s -1"
    script = [shell(agent, look), write(agent, "a.more", "10", "")[0]]
    script += [shell(agent, "improve-check"), "Raise it"]
    run = agent.run(script, recipe(agent, project, measure=SUM, sandbox=True, max_iterations=1))
    assert run.column("verdict") == ["keep"], run.requests[-1].results
    looked, _, checked = run.requests[-1].results
    assert "subject=Work" in looked.text
    assert PRIVATE not in looked.text
    assert "would be kept" in checked.text
    assert "Sign with a feather." in run.requests[0].text


@only("gemini")
def test_geminis_default_judge_model_is_a_name_that_it_knows(agent, project):
    path = recipe(agent, project, {"model": BACKENDS["gemini"].small_model})
    run = agent.ask(["{}"], path, "Is the score good?")
    assert re.fullmatch(r"gemini-.*flash.*", run.requests[0].model)


@only("aider")
def test_aider_cannot_write_to_its_users_settings_or_to_gits(agent, project):
    agent.settings({".aider.conf.yml": "pretty: false\n"})
    theirs = Path.home() / ".aider.conf.yml"
    script = write(agent, str(theirs), "stream: true", "Try it")
    script += write(agent, ".git/config", "[alias]\nup = pull", "Try again")
    run = agent.run(script, recipe(agent, project, max_iterations=1))
    assert "is not in the subpath" in run.requests[1].text
    assert theirs.read_text() == "pretty: false\n"
    assert "Skipping edits to .git/config" in next(project.root.rglob("worker.txt")).read_text()


@only("codex")
def test_codex_still_takes_its_older_sandbox_keys_as_arguments(agent, project):
    extra = project.outside / "extra"
    extra.mkdir()
    arguments = ["-c", f'sandbox_workspace_write.writable_roots=["{extra}"]']
    command = f"touch {extra}/made {project.outside}/escaped; echo 20 > score; improve-check"
    run = agent.run(
        [shell(agent, command), "Raise it"], recipe(agent, project, {"args": arguments})
    )
    assert run.column("verdict") == ["keep"]
    assert "cannot reach the runner" not in run.requests[-1].text
    assert (extra / "made").exists()
    assert not (project.outside / "escaped").exists()
