import pytest

from improve.workers.fixers.ruff import ruff_call

SETTINGS = (
    'fix = true\n[lint]\nselect = ["F401", "F541", "E711", "B905"]\nextend-fixable = ["F541"]\n'
)


def lint(project, *flags, **keys):
    return project.run(keys.pop("worker", {"use": "ruff"}), *flags, extends="lint", **keys)


def test_one_rule_per_attempt_biggest_first_and_safe_fixes_only(empty):
    empty.commit(
        {"ruff.toml": SETTINGS, "a.py": "import os\nimport re\n\nx = f'a'\ny = x == None\n"}
    )
    run = lint(empty)
    assert [action.split()[1] for action in run.column("action")] == ["F401", "F541"]
    assert run.column("metrics") == [{"errors": 2, "files": 1}, {"errors": 1, "files": 1}]
    assert (run.code, run.json["stop"], run.json["cost_usd"]) == (3, "exhausted", 0)
    assert "`unsafe: true` on the worker would try 1" in run.json["reason"]
    assert "protects nothing" in run.stderr
    assert lint(empty, worker={"use": "ruff", "unsafe": True}).json["result"] == "ACHIEVED"


def test_a_fix_that_breaks_a_test_is_reverted_while_an_old_failure_blocks_nothing(empty):
    tests = (
        "import a\n\ndef test_exported():\n    assert a.sep\n\ndef test_old():\n    assert not a\n"
    )
    empty.commit(
        {"ruff.toml": SETTINGS, "a.py": "from os import sep\n\nx = f'a'\n", "test_a.py": tests}
    )
    run = lint(empty, stall=1)
    assert run.column("verdict") == ["revert", "keep"]
    assert run.column("reason")[0] == "1 test no longer passes: test_a.py::test_exported"


def test_a_fix_that_only_trades_one_finding_for_another_gets_a_second_chance(empty):
    code = 'a = 1\nb = "%s!" % (a,)\nc = "%s?" % (a,)\nd = "{}.".format(a)\n'
    empty.commit({"ruff.toml": '[lint]\nselect = ["UP031", "UP032"]\n', "a.py": code})
    run = lint(empty, worker={"use": "ruff", "unsafe": True}, gates=False)
    assert (run.column("outcome"), run.json["result"]) == (
        ["unchanged", "improved", "improved"],
        "ACHIEVED",
    )


def test_an_import_that_a_fix_leaves_unused_goes_with_it(empty):
    settings = 'target-version = "py311"\n[lint]\nselect = ["F401", "UP045"]\n'
    empty.commit(
        {"ruff.toml": settings, "a.py": "from typing import Optional\n\nx: Optional[int] = None\n"}
    )
    assert lint(empty).column("metrics") == [{"errors": 0, "files": 1}]


def test_a_project_with_no_tests_needs_no_test_runner(empty):
    empty.commit(
        {
            "ruff.toml": SETTINGS,
            "a.py": "import os\n",
            "pytest.py": "raise SystemExit('not here')\n",
        }
    )
    assert lint(empty).code == 0
    empty.commit({"test_a.py": ""})
    assert "the tests did not run" in lint(empty).json["error"]


def test_fixes_stay_within_the_scope(empty):
    empty.commit(
        {"ruff.toml": SETTINGS}
        | dict.fromkeys(["app/a.py", "app/old.py", "vendor/b.py"], "import os\n")
    )
    run = lint(empty, "--scope", "app/", protect=["old.py"], guards=None)
    assert (empty.changed_files(run), run.json["best"]) == (["app/a.py"], {"errors": 2, "files": 3})


def test_the_fixer_follows_a_cd_in_the_measure_command(empty):
    files = dict.fromkeys(["pkg/src/a.py", "src/b.py"], "import os\n")
    empty.commit(files | {"ruff.toml": SETTINGS})
    command = "cd pkg && ruff check --no-fix --output-format concise src"
    run = lint(empty, measure={"command": command, "preset": "ruff"}, guards=None)
    assert (run.json["result"], empty.changed_files(run)) == ("ACHIEVED", ["pkg/src/a.py"])


def test_no_fix_needs_a_newer_python_than_the_project_supports(empty):
    files = {
        "ruff.toml": SETTINGS,
        "a.py": "x = zip([1], [2])\n",
        "setup.py": "dict(python_requires='>=3.8')\n",
    }
    empty.commit(files)
    run = lint(empty, worker={"use": "ruff", "unsafe": True})
    assert (run.json["baseline"], run.attempts) == ({"errors": 1, "files": 2}, [])


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("ruff check --no-fix --output-format concise", "ruff check"),
        (
            "uv run ruff check --select 'E,F' src 2>&1 | tail -1",
            "uv run ruff check --select 'E,F' src",
        ),
        (
            "make gen && python -m ruff check -q --output-format=json -o r.json .; true",
            "python -m ruff check .",
        ),
        (".venv/bin/ruff check \\\n --isolated # all", ".venv/bin/ruff check --isolated"),
        ("bash -c 'set -o pipefail; ruff check src | tail'", "ruff check src"),
        ("make lint", "ruff check"),
    ],
)
def test_the_fixer_uses_the_measurements_own_rules_and_paths(command, call):
    assert str(ruff_call(command)) == call


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("cd a && (cd b && ruff check)", ["a", "b"]),
        ("(cd web && make); ruff check", []),
        ("sh -c 'cd web && make'; here=$(cd web; pwd); ruff check", []),
    ],
)
def test_a_cd_ends_with_its_subshell(command, folders):
    assert ruff_call(command).folders == folders
