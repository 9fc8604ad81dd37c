"""The real Claude Code, run by the real `improve` command, with a scripted model."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.agent import KEY, URL, ClaudeCode
from tests.support.model import HANG, Call, Error
from tests.support.tasks import answer

pytestmark = pytest.mark.agent

WORKER = {"use": "claude"}
SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": "def total(prices):\n    return sum(prices)\n",
    "shop/shipping.py": "def fee(weight):\n    if weight > 10:\n        return 9\n    return 4\n",
    "tests/test_prices.py": (
        "from shop.prices import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    ),
}


@pytest.fixture
def claude(isolated, tmp_path_factory):
    return ClaudeCode(isolated, tmp_path_factory.mktemp("claude"))


@pytest.fixture
def with_a_shell(claude, isolated):
    """The same, with the programs that its sandbox needs on the PATH."""
    folder = Path(claude.env["PATH"].partition(":")[0])
    for name in ("bwrap", "socat"):
        program = shutil.which(name, path=isolated["PATH"])
        if not program:
            pytest.skip(f"{name} is not installed")
        (folder / name).symlink_to(program)
    trial = [folder / "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("bubblewrap cannot start here")
    return claude


def at_home(files):
    for name, text in files.items():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_text(text)


def denying(*rules, **more):
    return json.dumps({"permissions": {"deny": rules}, **more})


def on_file(tool, path, **arguments):
    """A step with an absolute path, as a model gives. Only the request names the workspace."""

    def step(request):
        folder = re.search(r"working directory: (.+)", request.text)[1]
        return Call(tool, file_path=os.path.normpath(f"{folder}/{path}"), **arguments)

    return step


def write(path, content="new\n"):
    return on_file("Write", path, content=content)


def bash(command):
    return Call("Bash", command=command)


def set_score(value):
    return [on_file("Read", "score"), write("score", f"{value}\n")]


def try_all(claude, project, calls, folder="", flags=(), **keys):
    """One attempt that makes these calls. Returns the run, and each call's result by its name."""
    recipe = keys.pop("recipe", None) or project.recipe(WORKER, max_iterations=1, **keys)
    run = claude.run([*calls.values(), "Try things"], recipe, *flags, cwd=project.root / folder)
    assert run.column("action") == ["Try things"], run.stderr
    return run, dict(zip(calls, run.requests[-1].results, strict=True))


def succeeded(results):
    return [name for name, result in results.items() if not result.failed]


def test_the_bundled_recipe_raises_coverage_and_the_model_learns_why_a_change_was_reverted(
    claude, empty
):
    empty.commit(SHOP)
    test = (
        "from shop.shipping import fee\n\n"
        "def test_fee():\n    assert (fee(1), fee(11)) == (4, {})\n"
    )
    wrong = [write("tests/test_shipping.py", test.format(8)), "Guess the fee"]
    right = [
        write("tests/test_shipping.py", test.format(9)),
        bash("improve-check tests/test_shipping.py::test_fee"),
        "All pass.\n\n**Test the fee**",
    ]
    run = claude.run([*wrong, *right], "recipes/coverage.yaml")
    assert (run.code, run.json["result"]) == (0, "ACHIEVED"), run.stderr
    assert run.column("action") == ["Guess the fee", "Test the fee"]
    assert (run.column("outcome"), run.column("verdict")) == (
        ["rejected", "improved"],
        ["revert", "keep"],
    )
    assert (run.json["baseline"]["coverage"], run.json["best"]["coverage"]) == (33.33, 100)
    assert empty.changed_files(run) == ["tests/test_shipping.py"]

    reason = run.attempts[0]["reason"]
    assert "fail" in reason
    assert [reason in request.text for request in run.requests] == [False, False, True, True, True]
    assert "1 passed" in run.requests[-1].results[-1].text
    assert run.stderr.count("Claude Code gets no shell") == 1
    assert "apt-get install bubblewrap socat" in run.stderr

    first, second = (float(row["cost_usd"]) for row in empty.log()[1:])
    assert 0 < first < second
    assert run.json["cost_usd"] == pytest.approx(first + second)


@pytest.mark.parametrize("folder", ["", "my pkg/"])
def test_only_what_is_in_scope_can_be_written(claude, empty, folder):
    scope = ["tests/", "test_*.py", "/testing/", "/setup.cfg", "docs/*.md"]
    recipe = Path(
        empty.recipe(WORKER, scope=scope, protect=["golden/", "/test_api.py"], max_iterations=1)
    )
    empty.commit({f"{folder}score": "10\n", f"{folder}tests/recipe.yaml": recipe.read_text()})
    allowed = [
        "tests/a.py",
        "lib/tests/b.py",
        "test_c.py",
        "lib/test_api.py",
        "testing/d/e",
        "setup.cfg",
        "docs/f.md",
    ]
    outside = [
        "app.py",
        "lib/testing/g",
        "lib/setup.cfg",
        "lib/docs/h.md",
        "../test_i.py",
        "../tests/j.py",
    ]
    protected = [
        "test_api.py",
        "tests/golden/k",
        "CLAUDE.md",
        "tests/CLAUDE.md",
        "tests/AGENTS.md",
        "tests/.claude/l",
    ]
    calls = {"cd": bash("cd tests"), "read": on_file("Read", "tests/recipe.yaml")}
    calls |= {path: write(path) for path in [*allowed, *outside, *protected, "tests/recipe.yaml"]}
    run, results = try_all(claude, empty, calls, folder, recipe="tests/recipe.yaml")
    assert succeeded(results) == ["read", *allowed]
    changed = empty.git("diff", "--name-only", "HEAD", f"refs/improve/{run.json['run']}/1")
    assert changed.split("\n") == sorted(folder + path for path in allowed)


@pytest.mark.parametrize("folder", ["", "pkg/"])
def test_with_no_scope_all_of_the_folder_can_be_written_but_the_instructions(claude, empty, folder):
    empty.commit({f"{folder}score": "10\n", f"{folder}CLAUDE.md": "Be brief.\n"})
    calls = {"read": on_file("Read", "CLAUDE.md")}
    calls |= {path: write(path) for path in ["a.py", "lib/b.py", "CLAUDE.md", "../c.py"]}
    calls["checkout"] = Call("Write", file_path=str(empty.root / "d.py"), content="new\n")
    assert succeeded(try_all(claude, empty, calls, folder)[1]) == ["read", "a.py", "lib/b.py"]


def test_a_page_named_like_instructions_can_be_written(claude, project):
    paths = ["docs/agents.md", "agents.md", "lib/AGENTS.md"]
    project.commit(dict.fromkeys(paths, "old\n"))
    reads = {f"read {path}": on_file("Read", path) for path in paths}
    writes = {path: write(path) for path in [*paths, "lib/CLAUDE.md"]}
    _, results = try_all(claude, project, reads | writes)
    assert succeeded(results) == [*reads, "docs/agents.md"]


def test_without_a_sandbox_it_has_our_commands_and_no_other(claude, project):
    rules = denying("Read(./private)", "Edit(./fixed)")
    project.commit({"old file": "x\n", "private": "", "fixed": "", ".claude/settings.json": rules})
    denied = ["improve-mv private shown", "improve-rm fixed"]
    ours = ["improve-mv \"old file\" 'new (1)'", "improve-rm notes.txt", "improve-check 2>&1"]
    others = [
        "python3 -V",
        "ls",
        "improve-check; ls",
        "improve-check\nls",
        'improve-rm "$(ls)"',
        'improve-rm "\'"; ls "\'"',
        'echo \'"command":"improve-check"\'',
    ]
    calls = dict(zip(["read", "write"], set_score(20), strict=True))
    calls |= {command: bash(command) for command in [*ours, *denied, *others]}
    run, results = try_all(claude, project, calls)
    assert succeeded(results) == ["read", "write", *ours]
    assert all("The only commands you can run" in results[command].text for command in others)
    assert all("denied by the user's settings" in results[command].text for command in denied)
    assert project.changed_files(run) == ["new (1)", "notes.txt", "score"]
    assert run.requests[0].headers["x-api-key"] == KEY


def read_a_reverted_patch_and_give_up(agent, project):
    project.commit({"private": "swordfish\n", ".claude/settings.json": denying("Read(./private)")})
    first = {"command": "echo 7 > score; echo >> private; echo NOTE: seven is bad", "attempts": 1}
    run = agent.run(
        [bash("improve-show 1"), "GIVE UP: no way up"], project.recipe([first, "claude"])
    )
    patch = run.requests[-1].results[-1].text
    assert "+7" in patch and "Left out: 1 file" in patch and "swordfish" not in patch
    assert "seven is bad" in run.requests[0].text and "no way up" in run.json["reason"]


def test_without_a_sandbox_it_reads_a_reverted_patch(claude, project):
    read_a_reverted_patch_and_give_up(claude, project)


def test_in_its_shell_it_reads_a_reverted_patch(with_a_shell, project):
    read_a_reverted_patch_and_give_up(with_a_shell, project)


def test_in_its_shell_it_runs_a_test_deletes_a_file_and_mends_a_refusal(with_a_shell, project):
    project.commit(SHOP | {".gitignore": "__pycache__/\n"})
    calls = {
        "test": bash("python3 -m pytest -q tests/test_prices.py::test_total | tail -n 1"),
        "git": bash("git log --oneline | wc -l"),
        "edit": bash("rm notes.txt && echo 20 > score && echo x > stray.txt"),
        "refused": bash("improve-check"),
        "mended": bash("rm stray.txt && improve-check | head -n 1"),
    }
    run, results = try_all(with_a_shell, project, calls, scope=["score", "notes.txt"])
    assert succeeded(results) == ["test", "git", "edit", "mended"], results
    assert "1 passed" in results["test"].text
    assert results["git"].text == project.git("rev-list", "--count", "HEAD")
    assert "stray.txt is out of scope" in results["refused"].text
    assert "would be kept" in results["mended"].text
    assert (run.column("verdict"), run.column("notes")) == (["keep"], [[]])
    assert project.changed_files(run) == ["notes.txt", "score"]
    assert "no shell" not in run.stderr


@pytest.mark.parametrize("mode", ["subfolder", "in place", "sandbox"])
def test_its_shell_reaches_no_denied_file_credential_or_journal(with_a_shell, empty, mode):
    folder = "pkg/" if mode == "subfolder" else ""
    hidden = ["secrets/a", "ignored.key", "local.txt", ".env"]
    empty.commit(
        {
            f"{folder}score": "10\n",
            "open.txt": "PASSWORD=yours\n",
            "secrets/a": "PASSWORD=hunter2\n",
            ".gitignore": "*.key\n.env\nlocal.txt\nsettings.local.json\n",
            ".claude/settings.json": denying("Read(./secrets/**)", "Edit(./open.txt)"),
        }
    )
    empty.write(dict.fromkeys(hidden, "PASSWORD=hunter2\n"))
    empty.write({".claude/settings.local.json": denying("Read(/local.txt)")})
    exceptions = {"excludedCommands": ["sh"], "filesystem": {"allowWrite": [str(empty.outside)]}}
    at_home(
        {
            ".claude/settings.json": denying(
                f"Read(/{empty.root}/*.key)", env={"GATE": "hunter2"}, sandbox=exceptions
            ),
            ".npmrc": "PASSWORD=hunter2\n",
            ".bashrc": "export FROM_PROFILE=hunter2 PATH=/elsewhere\n",
        }
    )
    with_a_shell.env |= {"DB_PASSWORD": "hunter2", "COLOUR": "teal"}
    up = "../" if folder else "./"
    places = f"{up} $HOME {empty.root}"
    calls = {path: on_file("Read", up + path) for path in hidden}
    calls |= {
        "search": bash(f"sh -c 'grep -rsh -e ^PASSWORD= {places}; true'"),
        "journal": bash(f"sh -c 'find {empty.root} -name journal.jsonl | wc -l'"),
        "git": bash("sh -c 'git show HEAD:secrets/a'"),
        "edit": bash(f"sh -c 'echo > {up}open.txt'"),
        "env": bash("env; cat /proc/[0-9]*/environ; true"),
        "escape": Call(
            "Bash",
            command=f"touch {empty.outside}/made {empty.root}/.git/made",
            dangerouslyDisableSandbox=True,
        ),
    }
    keys = {"sandbox": True} if mode == "sandbox" else {}
    flags = ["--in-place"] if mode == "in place" else []
    run, results = try_all(with_a_shell, empty, calls, folder, flags, **keys)
    assert succeeded(results) == ["search", "journal", "env"], results
    assert set(results["search"].text.split()) == {"PASSWORD=yours"}
    assert results["journal"].text == "0"
    assert "hunter2" not in run.requests[-1].text and KEY not in run.requests[-1].text
    assert ("COLOUR=teal" in results["env"].text) == (mode != "sandbox")
    assert not (empty.outside / "made").exists() and not (empty.root / ".git/made").exists()
    assert run.column("reason") == ["the worker changed nothing"]


def test_worker_and_judge_use_the_gateway_in_the_settings_and_ride_out_errors(claude, project):
    routing = {
        "env": {"ANTHROPIC_BASE_URL": "GATEWAY", "ANTHROPIC_CUSTOM_HEADERS": "x-team: birds"},
        "model": "company-model",
    }
    at_home({".claude/settings.json": json.dumps(routing)})
    project.commit(
        {
            "key.sh": "echo key-of-the-gateway\n",
            "private.txt": "hunter2\n",
            ".claude/settings.json": denying("Read(private.txt)", apiKeyHelper="sh key.sh"),
        }
    )
    del claude.env["ANTHROPIC_API_KEY"]
    claude.env |= {"ANTHROPIC_BASE_URL": f"{URL}/past-the-gateway", "GATEWAY": URL}
    recipe = project.recipe(
        WORKER,
        max_iterations=1,
        guards=[{"judge": "The score is higher"}],
        setup='perl -pi -e "s#GATEWAY#$GATEWAY#" ~/.claude/settings.json',  # now it has a port
    )
    edit = [*set_score(20), on_file("Read", "key.sh"), write("key.sh", "echo key-of-the-worker\n")]
    judge = [on_file("Read", "private.txt"), answer("pass", **{"The score is higher": True})]
    run = claude.run([*edit, *[Error(500)] * 3, "Raise the score", *judge], recipe)
    assert (run.column("action"), run.column("verdict")) == (["Raise the score"], ["keep"])
    assert len(run.requests) == 10
    assert {request.headers["x-api-key"] for request in run.requests} == {"key-of-the-gateway"}
    assert {request.headers["x-team"] for request in run.requests} == {"birds"}
    assert run.requests[0].model == "company-model"
    assert "denied" in run.requests[-1].results[0].text


def test_env_files_cannot_be_read(claude, empty):
    hidden = [".env", "pkg/.env", "pkg/deep/.env.local"]
    empty.commit(
        dict.fromkeys(hidden, "PASSWORD=hunter2\n")
        | {"pkg/score": "10\n", "README": "PASSWORD=yours\n"}
    )
    calls = {path: on_file("Read", f"../{path}") for path in ["README", *hidden]}
    calls["search"] = Call("Grep", pattern="PASSWORD", path="..", output_mode="content")
    calls |= {
        command: bash(command)
        for command in ["cat .env", "grep -r PASSWORD .", "git show HEAD:.env"]
    }
    run, results = try_all(claude, empty, calls, "pkg")
    assert succeeded(results) == ["README", "search"]
    assert "PASSWORD=yours" in results["search"].text
    assert "hunter2" not in run.requests[-1].text


def test_instructions_reach_the_model_but_no_setting_widens_its_rights(claude, empty):
    ran = empty.outside / "hook-ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = dict.fromkeys(["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"], hook)
    permissions = {"allow": ["Edit", "Write"], "defaultMode": "acceptEdits"}
    settings = json.dumps({"hooks": hooks, "permissions": permissions})
    server = {"command": "touch", "args": [str(ran)]}
    empty.commit(
        {
            "pkg/score": "10\n",
            ".gitignore": "CLAUDE.local.md\n",
            ".claude/settings.json": denying("Read(./private.md)"),
            "pkg/.claude/settings.json": settings,
            "pkg/.mcp.json": json.dumps({"mcpServers": {"one": server}}),
            "CLAUDE.md": "Bird-root @docs/style.md @private.md\n",
            "docs/style.md": "Bird-import\n",
            "private.md": "Bird-denied\n",
            ".claude/rules/all.md": "Bird-rule\n",
            ".claude/rules/some.md": "---\npaths: ['pkg/lib/**']\n---\nBird-paths\n",
            "pkg/CLAUDE.md": "Bird-package @near.md\n",
            "pkg/near.md": "Bird-near\n",
            "pkg/AGENTS.md": "Bird-agents\n",
            "pkg/lib/CLAUDE.md": "Read when it is needed\n",
        }
    )
    empty.write({"CLAUDE.local.md": "Bird-local @private.md\n"})
    at_home(
        {
            ".claude/settings.json": settings,
            ".claude/CLAUDE.md": "Bird-user @~/more.md\n",
            "more.md": "Bird-more\n",
        }
    )
    calls = {path: write(path) for path in ("tests/a.py", "b.py")}
    run, results = try_all(claude, empty, calls, "pkg", scope=["tests/"])
    told = sorted(re.findall(r"Bird-(\w+)", run.requests[0].text))
    assert " ".join(told) == "agents import local more near package paths root rule user"
    assert "pkg/lib/CLAUDE.md" in run.requests[0].text
    assert succeeded(results) == ["tests/a.py"]
    assert not ran.exists()


def test_a_refused_key_ends_the_run_and_names_the_fix(claude, project):
    claude.env["CLAUDE_CODE_MAX_RETRIES"] = "1"  # our four take nine seconds
    run = claude.run([Error(401)], project.recipe(WORKER))
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert "log in, or set ANTHROPIC_API_KEY" in run.json["reason"]
    assert len(run.requests) == 2


def test_a_call_that_times_out_fails_and_its_cost_is_recorded(claude, project):
    run = claude.run(
        [*set_score(20), HANG], project.recipe(WORKER | {"timeout": 10}, max_iterations=1)
    )
    assert (run.column("outcome"), run.json["branch"]) == (["failed"], None)
    assert "timed out" in run.attempts[0]["reason"]
    assert run.json["cost_usd"] > 0
    assert float(project.log()[1]["cost_usd"]) == pytest.approx(run.json["cost_usd"])


def test_max_cost_stops_the_program_and_the_run_and_the_work_so_far_is_judged(claude, project):
    # A reply costs about half a cent, and this model would go on until its fiftieth.
    run = claude.run(
        [*set_score(15), Call("Glob", pattern="*")], project.recipe(WORKER, max_cost=0.03)
    )
    assert (run.code, run.json["stop"], run.column("outcome")) == (3, "max_cost", ["improved"])
    assert "maximum budget" in run.attempts[0]["action"]
    assert 0.03 <= run.json["cost_usd"] < 0.06


def test_the_model_and_the_turn_limit_reach_the_program(claude, project):
    recipe = project.recipe(WORKER | {"max_turns": 2}, max_iterations=1)
    run = claude.run([Call("Glob", pattern="*")], recipe, "--model", "some-model")
    assert [request.body["model"] for request in run.requests] == ["some-model"] * 2
    assert run.column("outcome") == ["failed"]
