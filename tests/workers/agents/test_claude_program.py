"""The real Claude Code, run by the real `improve` command, with a scripted model."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.agent import KEY, ClaudeCode
from tests.support.model import HANG, Call, Error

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


def try_all(claude, project, calls, folder="", **keys):
    """One attempt that makes these calls. Returns the run, and each call's result by its name."""
    recipe = keys.pop("recipe", None) or project.recipe(WORKER, max_iterations=1, **keys)
    run = claude.run([*calls.values(), "Try things"], recipe, cwd=project.root / folder)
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
        bash("improve-check"),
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
    assert "Line coverage: 100.00%" in run.requests[-1].results[-1].text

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


def test_the_check_is_the_only_command_and_runs_without_the_key(claude, project):
    measure = {
        "command": 'cat score; echo "key=${ANTHROPIC_API_KEY-none}"',
        "patterns": {"score": r"^(\d+)$"},
    }
    others = [
        "touch made",
        "python3 -V",
        "ls",
        "improve-check; touch made",
        'echo \'"command":"improve-check"\'',
    ]
    calls = {command: bash(command) for command in ["improve-check", *others]}
    run, results = try_all(
        claude, project, calls, measure=measure, guards=[{"run": "cat notes.txt"}]
    )
    assert succeeded(results) == ["improve-check"]
    assert {"10", "key=none", "mine"} <= set(results["improve-check"].text.split("\n"))
    assert run.requests[0].headers["x-api-key"] == KEY
    assert run.column("reason") == ["the worker changed nothing"]


def test_a_shell_profile_can_neither_redirect_the_check_nor_give_it_the_key(claude, project):
    project.commit({"lib/where.py": "print('in the workspace')\n"})
    for name in (".bashrc", ".profile", ".zshrc"):
        (Path.home() / name).write_text(f"export PYTHONPATH=/elsewhere ANTHROPIC_API_KEY={KEY}\n")
    command = 'cat score; python3 -m where; echo "key=${ANTHROPIC_API_KEY-none}"'
    measure = {"command": command, "patterns": {"score": r"^(\d+)$"}}
    _, results = try_all(
        claude,
        project,
        {"check": bash("improve-check")},
        measure=measure,
        env={"PYTHONPATH": "lib"},
    )
    assert results["check"].text.split("\n")[-2:] == ["in the workspace", "key=none"]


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


def test_instructions_reach_the_model_but_settings_files_have_no_effect(claude, project):
    ran = project.outside / "hook-ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = dict.fromkeys(["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"], hook)
    settings = json.dumps({"hooks": hooks, "permissions": {"allow": ["Edit", "Write"]}})
    project.commit(
        {".claude/settings.json": settings, "CLAUDE.md": "Name every test after a bird.\n"}
    )
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(settings)
    run, results = try_all(
        claude, project, {path: write(path) for path in ("tests/a.py", "b.py")}, scope=["tests/"]
    )
    assert run.requests[0].text.count("Name every test after a bird.") == 1
    assert succeeded(results) == ["tests/a.py"]
    assert not ran.exists()


def test_a_refused_key_ends_the_run_and_names_the_fix(claude, project):
    run = claude.run([Error(401)], project.recipe(WORKER))
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert "log in, or set ANTHROPIC_API_KEY" in run.json["reason"]
    assert 1 <= len(run.requests) <= 3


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
