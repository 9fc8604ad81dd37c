import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from improve.memory.mistakes import failure, fix, is_withdrawn

NO_PYTHON = "/bin/bash: line 1: python: command not found"
NO_PYTEST = "(eval):1: command not found: pytest"
NO_MODULE = "ModuleNotFoundError: No module named 'shop'"
PYTHON3 = "`python` is not installed here; use `python3`"
SOURCE = {"id": "1", "conversation": "a", "time": 1}


def lesson(failed, error, worked):
    root = "/home/ann/shop"
    record = failure("Bash", {"command": failed}, f"Exit code 1\n{error}", root)
    stored = json.loads(json.dumps(record))
    return stored and fix(stored, "Bash", {"command": worked}, root, **SOURCE)


@pytest.mark.parametrize(
    ("failed", "error", "worked", "rule"),
    [
        ("python a.py", NO_PYTHON, "python3 a.py 2>&1", PYTHON3),
        (
            "cd /x && A=1 python -c 'a; b'",
            "sh: 1: python: not found",
            "python3 -c 'a; b' && echo ok",
            PYTHON3,
        ),
        ("python - <<'E'\nf()\nE", NO_PYTHON, "python3 - <<'E'\nf()\nE", PYTHON3),
        ("python - <<E\nf()\nE", NO_PYTHON, "python3 - <<E && echo done\nf()\nE\n", PYTHON3),
        ("python a.py", NO_PYTHON, "python3 a.py\n# again", PYTHON3),
        ("python a.py", NO_PYTHON, "python3 a.py;", PYTHON3),
        (
            "docker-compose up",
            "bash: docker-compose: command not found",
            "docker compose up",
            "`docker-compose` is not installed here; use `docker compose`",
        ),
        ("pytest -q", NO_PYTEST, "uv run pytest -x", "Run `pytest` as `uv run pytest`"),
        (
            "pytest t",
            NO_MODULE,
            "/home/me/p/.venv/bin/pytest t",
            "Run `pytest` as `.venv/bin/pytest`",
        ),
        (
            "pytest",
            NO_PYTEST,
            "source .venv/bin/activate && pytest",
            "Activate `.venv` before running `pytest`",
        ),
        (
            "npm test",
            "npm error ENOENT: open 'package.json'",
            "cd /home/ann/shop/apps/web && npm test",
            "Run `npm` in the folder `apps/web/`",
        ),
        (
            "grep -P a b",
            "grep: invalid option -- P",
            "grep -E a b",
            "`grep` does not take `-P` here",
        ),
    ],
)
def test_a_fix_becomes_a_rule(failed, error, worked, rule):
    assert lesson(failed, error, worked).text == rule


@pytest.mark.parametrize(
    "worked",
    [
        "ls a.py",
        "python a.py",
        "python3 --version",
        "echo python3 a.py",
        "python3 a.py || true",
        "python3 a.py | head",
        "python3 a.py &",
        "python3 a.py; A=1",
        "python3 a.py <<E\ninput\nE\necho over",
        "if false; then python3 a.py; fi",
        "apt install python3 && python3 a.py",
        "cat > run <<E\npython3 a.py",
    ],
)
def test_an_unrelated_or_unproven_success_is_no_fix(worked):
    assert not lesson("python a.py", NO_PYTHON, worked)


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("pytest", "Exit code 1\nFAILED test_a.py::test_b"),
        ("pytest", f"Exit code 1\nE  AssertionError: {NO_PYTHON}"),
        ("ruff check", "Exit code 1\nFound 3 errors."),
        ("grep a b", "Exit code 1"),
        ("./build", f"Exit code 127\n{NO_PYTHON}"),
        ("python", "The user doesn't want to proceed with this tool use."),
        ("python", "[Request interrupted by user for tool use]"),
    ],
)
def test_most_failures_teach_nothing(command, error):
    assert failure("Bash", {"command": command}, error, "") is None


def test_the_key_ignores_arguments_and_the_record_holds_none():
    assert (
        len(
            {
                lesson(f"python {name}", NO_PYTHON, f"python3 {name}").key
                for name in ("a.py", "-m b")
            }
        )
        == 1
    )
    assert "hunter" not in str(
        failure("Bash", {"command": "K=hunter python hunter"}, f"Exit code 127\n{NO_PYTHON}", "")
    )


def test_the_parser_is_not_loaded_for_calls_that_do_not_need_it():
    code = f"""
import sys
from improve.memory.mistakes import failure, fix
failure("Bash", {{"command": "cd a && pytest"}}, "Exit code 1\\n1 failed", "")
record = failure("Bash", {{"command": "python a.py"}}, "Exit code 127\\n{NO_PYTHON}", "")
assert not fix(record, "Bash", {{"command": "ls | head"}}, "", **{SOURCE})
assert fix(record, "Bash", {{"command": "python3 a.py"}}, "", **{SOURCE})
assert "improve.project.commands" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_what_the_agents_tools_teach_is_no_lesson():
    error = "<tool_use_error>File has not been read yet.</tool_use_error>"
    assert failure("Edit", {"file_path": "/p/a"}, error, "/p") is None


@pytest.mark.parametrize(
    "saved",
    [
        *({"cause": cause, "file": 97} for cause in ("unread", "stale", "ambiguous", "large")),
        {"cause": "option", "option": "--foo", "program": "git", "operands": []},
    ],
)
@pytest.mark.parametrize("tool", ["Bash", "Edit", "Read"])
def test_a_failure_that_an_earlier_release_saved_teaches_nothing(saved, tool):
    call = (tool, {"command": "git", "file_path": "/p/a"}, "/p")
    assert not is_withdrawn(saved, *call)
    assert not fix(saved, *call, **SOURCE)


@pytest.mark.parametrize(
    ("command", "error", "name"),
    [
        ("git log main", "fatal: unrecognized argument: --foo", "git log"),
        ("git -C /x stash list", "error: unknown option '--foo'", "git stash list"),
        ("git", "unknown option: --foo", None),
        ("uv sync", "error: unexpected argument '--foo' found", "uv sync"),
        ("uv run pytest tests", "error: unrecognized arguments: --foo", "uv run pytest"),
        ("ls && gh pr diff 7", "unknown flag: --foo\n\nUsage:  gh pr diff [<n>]", "gh pr diff"),
        ("shop cart put pear", "unknown flag: --foo\nUsage:\n  shop cart put X", "shop cart put"),
        ("grep pattern", "grep: unrecognized option '--foo'", "grep"),
        ("shop pear", "unknown flag: --foo", None),
        ("docker compose exec web pytest", "pytest: error: unrecognized arguments: --foo", None),
        ("go run ./cmd", "unknown flag: --foo", None),
        ("python tool.py", "tool.py: error: unrecognized arguments: --foo", None),
        ("cargo run --", "error: unexpected argument '--foo' found", None),
    ],
)
def test_a_lesson_about_a_flag_names_subcommands_and_no_operand(command, error, name):
    found = lesson(f"{command} --foo", error, command)
    assert (found and found.text) == (name and f"`{name}` does not take `--foo` here")


COMMANDS = st.lists(
    st.sampled_from(["python ", "python3 ", "uv run ", "a", *"'\"\\;&|\n<(= \ud800"])
).map("".join)


@settings(max_examples=100)
@given(COMMANDS, COMMANDS, st.text(max_size=30))
def test_no_command_or_error_puts_other_words_into_a_rule(failed, worked, noise):
    found = lesson(f"python {failed}", f"{NO_PYTHON}\n{noise}", worked)
    assert not found or found.text in (
        PYTHON3,
        "Run `python` as `uv run python`",
        "Run `python` as `uv run python3`",
    )


def test_the_parser_does_without_dataclasses():
    code = "import sys, improve.project.commands; assert 'dataclasses' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
