import pytest

from improve.workers.auto import first_available
from tests.workers.test_ruff import SETTINGS


@pytest.mark.parametrize(
    ("programs", "env", "chosen"),
    [
        (["aider", "codex"], {"ANTHROPIC_API_KEY": "dummy"}, "codex"),
        ([], {"OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy"}, "anthropic"),
        ([], {"OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": ""}, "openai"),
        ([], {}, None),
    ],
)
def test_an_installed_agent_comes_before_a_key(tmp_path, programs, env, chosen):
    for name in programs:
        (tmp_path / name).touch(0o755)
    assert first_available(env | {"PATH": str(tmp_path)}) == chosen


def test_with_no_agent_auto_says_what_to_install(project):
    run = project.run()
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert "npm install -g" in run.json["reason"]


def test_the_lint_recipe_does_what_is_free_and_says_that_the_rest_needs_an_agent(empty):
    empty.commit({"ruff.toml": SETTINGS, "a.py": "import os\n\ny = id == None\n"})
    run = empty.improve("run", "lint", "--json")
    assert (run.code, run.json["stop"], run.column("worker")) == (3, "exhausted", ["ruff"])
    assert run.json["reason"].startswith("The rest needs an agent.")
