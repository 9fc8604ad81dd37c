"""What each agent is started with, given its user's settings. No agent program runs here."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from improve import inject
from improve.process import Shell, Site
from improve.project.settings import parse_settings
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.agents.program import AgentCall
from improve.workers.agents.user_settings import toml_value
from improve.workers.base import Job
from improve.workers.failures import Unavailable
from tests.support.project import Project


@pytest.fixture
def launch(tmp_path):
    """Write files under `home`, `checkout` and `work`, and give the launch of a worker's call."""
    shell = Shell()

    def of(name, files):
        Project(tmp_path).write({"work/score": "1", "scratch/bin/empty": "", **files})
        env = {"HOME": str(tmp_path / "home"), "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
        for program in tmp_path.glob("bin/*"):
            program.chmod(0o755)
        root = tmp_path / "work"
        site = Site(shell, root, env, tmp_path / "scratch")
        site = replace(site, checkout=tmp_path / "checkout")
        of.job = job = Job(site, site, root, root / "prompt", None, None, [], None, None)
        spec = WorkerSpec(use=name, model="some-model")
        return worker_for(spec, {}).program.launch(AgentCall(spec, site, root, "Go", "", None, job))

    yield of
    shell.close()


def codex_config(started):
    pairs = zip(started.arguments, started.arguments[1:], strict=False)
    return parse_settings("config.toml", "\n".join(word for flag, word in pairs if flag == "-c"))


def gemini_files(started):
    folder = Path(started.env["GEMINI_CLI_HOME"], ".gemini")
    rules = parse_settings("policy.toml", (folder / "policies/improve.toml").read_text())["rule"]
    return json.loads((folder / "settings.json").read_text()), rules


def opencode_config(launch, users, files=()):
    """Here a script stands in for `opencode debug config`, and prints the user's settings."""
    lister = f"#!/bin/sh\necho '{json.dumps(users)}'\n"
    started = launch("opencode", {"bin/opencode": lister, **dict(files)})
    return json.loads(started.env["OPENCODE_CONFIG_CONTENT"])


def test_codex_keeps_the_route_and_denials_with_no_token_on_its_command_line(launch, tmp_path):
    config = """
        model_provider = "azure.eu"
        model_instructions_file = "style.md"
        default_permissions = "mine"
        notify = ["say"]
        mcp_servers.files.command = "serve"
        permissions.base.filesystem = {"/vault" = "deny", "/srv" = "write"}
        permissions.mine = {extends = "base", filesystem.":workspace_roots".plans = "deny"}
        [model_providers."azure.eu"]
        query_params = {api-version = "2025-04-01"}
        experimental_bearer_token = "dummy-bearer"
        http_headers = {api-key = "dummy-header"}
    """
    started = launch("codex", {"home/.codex/config.toml": config})
    kept = codex_config(started)
    provider = kept["model_providers"][kept["model_provider"]]
    assert provider["query_params"] == {"api-version": "2025-04-01"}
    variables = [provider["env_key"], provider["env_http_headers"]["api-key"]]
    assert [started.env[name] for name in variables] == ["dummy-bearer", "dummy-header"]
    assert set(variables) <= set(kept["shell_environment_policy"]["exclude"])
    assert "dummy" not in " ".join(started.arguments)
    assert kept["model_instructions_file"] == str(tmp_path / "home/.codex/style.md")
    assert not {"notify", "mcp_servers"} & set(kept)
    paths = kept["permissions"]["improve"]["filesystem"]
    assert (paths["/vault"], paths[":workspace_roots"]["plans"]) == ("deny", "deny")
    assert "/srv" not in paths


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("codex", "home/.codex/config.toml"),
        ("gemini", "home/.gemini/policies/mine.toml"),
        ("gemini", "checkout/.gemini/settings.json"),
        ("opencode", "checkout/opencode.jsonc"),
        ("aider", "home/.aider.conf.yml"),
    ],
)
def test_settings_that_do_not_parse_stop_the_worker(launch, name, file):
    with pytest.raises(Unavailable, match=f"{file} cannot be read"):
        launch(name, {file: "{[ broken"})


@pytest.mark.parametrize("access", ["deny", "read"])
def test_our_file_commands_do_not_get_codex_round_a_denied_path(launch, tmp_path, access):
    config = f'default_permissions = "mine"\npermissions.mine.filesystem."/vault" = "{access}"'
    launch("codex", {"home/.codex/config.toml": config})
    is_denied = any(denies(tmp_path / "work/score") for denies in launch.job.denials)
    assert is_denied == (access == "deny")


def test_opencode_stops_if_it_cannot_list_its_settings(launch):
    with pytest.raises(Unavailable, match=r"gave no settings \(bad key\)"):
        launch("opencode", {"bin/opencode": "#!/bin/sh\necho bad key >&2; exit 1\n"})


def test_gemini_takes_the_checkouts_settings_and_not_a_workers(launch):
    started = launch(
        "gemini",
        {
            "home/.gemini/oauth_creds.json": "{}",
            "home/.gemini/settings.json": '{"tools": {"exclude": ["glob"]}, "hooks": {"a": 1}}',
            "checkout/.gemini/settings.json": (
                '{"tools": {"exclude": ["run_shell_command"]}, "model": {"name": "ours"}}'
            ),
            "work/.gemini/settings.json": '{"model": {"name": "planted"}}',
        },
    )
    settings, rules = gemini_files(started)
    assert settings["model"] == {"name": "ours"}
    assert "hooks" not in settings
    allowed = {rule["toolName"] for rule in rules if rule["decision"] == "allow"}
    assert allowed == {"read_file", "list_directory", "grep_search", "write_file", "replace"}
    assert "improve-check" not in started.stdin
    assert Path(started.env["GEMINI_CLI_HOME"], ".gemini/oauth_creds.json").read_text() == "{}"


def test_gemini_keeps_denials_and_their_exceptions_but_no_other_allowance(launch):
    policy = """rule = [
        {toolName = "web_fetch", decision = "allow", priority = 900},
        {toolName = "*", commandPrefix = "git", decision = "allow", priority = 900},
        {toolName = "write_file", decision = "ask_user", priority = 900},
        {toolName = "read_file", argsPattern = "plans", decision = "ask_user", priority = 0},
        {toolName = "read_file", argsPattern = "plans/open", decision = "allow", priority = 1},
    ]"""
    started = launch("gemini", {"home/.gemini/policies/mine.toml": policy})
    theirs = [rule for rule in gemini_files(started)[1] if 1 < rule["priority"] < 999]
    assert [(rule["argsPattern"], rule["decision"]) for rule in theirs] == [
        ("plans", "deny"),
        ("plans/open", "allow"),
    ]
    assert "improve-check" in started.stdin
    assert "improve-mv" not in started.stdin  # which could give a denied file another name


def test_opencode_repeats_denials_after_its_allowances_and_starts_no_server(launch, tmp_path):
    users = {
        "permission": {"edit": "ask", "webfetch": "allow", "read": {"plans/*": "deny"}},
        "mcp": {"files": {"type": "local"}},
    }
    project = '{/* ours */ "instructions": ["*.md"], "tools": {"grep": false}, "plugin": ["x"]}'
    files = {"checkout/opencode.jsonc": project, "checkout/style.md": "", "work/planted.md": ""}
    config = opencode_config(launch, users, files)
    rules = config["agent"]["improve"]["permission"]
    assert list(rules["read"].items())[:2] == [("*", "allow"), ("plans/*", "deny")]
    assert (rules["edit"]["*"], rules["grep"]) == ("allow", {"*": "deny"})
    assert rules["bash"] == {"*": "deny", "improve-check *": "allow"}
    assert "webfetch" not in rules
    assert config["mcp"] == {"files": {"enabled": False}}
    assert config["instructions"] == [str(tmp_path / "checkout/style.md")]
    assert "plugin" not in config


def test_opencode_gets_no_command_that_its_user_denies(launch):
    users = {"permission": {"bash": {"*": "deny", "git *": "allow", "improve-check *": "allow"}}}
    rules = opencode_config(launch, users)["agent"]["improve"]["permission"]
    assert rules["bash"] == {"*": "deny", "improve-check *": "allow"}


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("show a 'b; c' \"d e\" $HOME *", "a|b; c|d e|$HOME|*|"),
        ("show 'test[a|b]'\n", "test[a|b]|"),
        *[(text, "") for text in ("show; show", "show > a", "show\nshow", "show $(show)", "> a")],
        *[(text, "") for text in ("", "echo a", "./show a", "A=1 show", "show 'a")],
    ],
)
def test_the_stand_in_for_a_shell_runs_one_listed_program(tmp_path, command, printed):
    (tmp_path / "show").write_text("#!/bin/sh\nprintf '%s|' \"$@\"\n")
    (tmp_path / "show").chmod(0o755)
    script = Path(inject.__file__).with_name("one_command.py")
    words = [sys.executable, "-IS", script, tmp_path, "show", "Use show.", "-c", command]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout == printed
    assert done.stderr == ("" if printed else "This was not run. Use show.\n")


def test_any_value_survives_being_written_as_toml():
    value = {"a.b": ['"q" \\ \n é 🐦', 1, 2.5, True, {"": {}}]}
    assert parse_settings("a.toml", f"key = {toml_value(value)}") == {"key": value}
