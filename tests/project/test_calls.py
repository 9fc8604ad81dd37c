"""What a project's tasks call, whichever file declares them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.project.arguments import split_arguments
from improve.project.calls import calls_in, script_steps
from improve.project.facts import Project
from improve.project.paths import fewest_paths, is_within
from improve.project.tasks import DeclaredTask
from improve.project.tox import without_placeholders

WORKFLOW = """\
jobs:
  test:
    steps:
      - uses: actions/checkout@v4
      - {run: pytest elsewhere, working-directory: docs}
      - run: uv run --python ${{ matrix.python }} pytest tests -q
"""
NOX_DEFAULT = 'def test(session):\n    a = {}\n    session.run("pytest", *a, "-q")\n'


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("tox.ini", "[testenv]\ncommands =\n  py3: {envpython} -m pytest \\\n {posargs:tests} -q"),
        (
            "tox.ini",
            "[testenv]\nchangedir={envtmpdir}\ncommands = - pytest {envsitepackagesdir}/tests -q",
        ),
        ("tox.toml", '[env_run_base]\ncommands = [["pytest", {default = ["tests"]}, "-q"]]'),
        ("pyproject.toml", '[tool.tox]\nlegacy_tox_ini = "[testenv]\\ncommands = pytest tests -q"'),
        ("pyproject.toml", '[tool.hatch.envs.test.scripts]\nrun = "pytest {args:tests} -q"'),
        ("pyproject.toml", '[tool.pdm.scripts]\ntest = {cmd = ["pytest", "tests", "-q"]}'),
        ("pyproject.toml", '[tool.poe.tasks]\ntest = "coverage run --rcfile x -m pytest tests -q"'),
        ("Makefile", "WHERE = tests\ntest:\n\t@$(RUN) python3 -W error -m pytest $(WHERE) -q\n"),
        ("justfile", "where := 'tests'\ntest:\n    poetry run pytest {{where}} -q\n"),
        ("justfile", "a := 'te' + \"sts\"\nb := if x\ntest:\n    {{ b }}pytest {{a}} -q\n"),
        ("Taskfile.yml", "vars: {A: tests}\ntasks: {t: {cmds: ['{{.PY}} -m pytest {{.A}} -q']}}"),
        (
            "noxfile.py",
            'def t(session):\n  session.run(f"python{v}", "-Im", "pytest", "tests", "-q")',
        ),
        ("noxfile.py", 'def test(session):\n    session.run("pytest", "tests", "-q")\n'),
        ("noxfile.py", 'A = ["tests", "-q"]\ndef test(session):\n    session.run("pytest", *A)\n'),
        ("noxfile.py", NOX_DEFAULT.format('session.posargs or ["tests"]')),
        ("noxfile.py", NOX_DEFAULT.format('session.posargs if session.posargs else ["tests"]')),
        ("pyproject.toml", '[tool.poe.tasks]\ntest.sequence = [{cmd = "pytest tests -q"}]'),
        ("Makefile", "test:\n\tuv run --group test -m pytest tests -q\n"),
        ("Makefile", "ARGS := tests\nARGS += -q\ntest:\n\tpytest $(ARGS)\n"),
        ("Makefile", "test:\n\tpython -m coverage run `which pytest` tests -q\n"),
        ("scripts/test", 'coverage run "$(command -v pytest)" tests -q\n'),
        ("scripts/test", 'cd "$(dirname "$0")/.."\npytest tests -q\n'),
        ("test.sh", 'cd $(dirname "${BASH_SOURCE[0]}") && pytest tests -q\n'),
        ("scripts/test", "coverage run --debug config -m pytest tests -q\n"),
        ("tasks.py", 'A = "tests"\nB = f"{A} -q"\ndef test(c):\n    c.run(f"pytest {B}")\n'),
        ("scripts/test", '#!/bin/sh\nexport WHERE="tests"\n${PREFIX}pytest $WHERE -q\n'),
        (".github/workflows/ci.yml", WORKFLOW),
        (".gitlab-ci.yml", "test:\n  script:\n    - TZ=UTC .venv/bin/pytest tests -q\n"),
    ],
)
def test_a_call_is_found_behind_its_launchers(empty, file, text):
    empty.write({file: text})
    assert [call.line for call in Project(empty.root).calls] == ["pytest tests -q"]


@pytest.mark.parametrize(
    "body",
    [
        'a = ["tests"]; a += ["-q"]; session.run("pytest", *a); a = []',
        'a = ["pytest"]; a.extend(["tests"]); a.append("-q"); session.run(*a)',
        'a = ["tests"]\n if ON_CI: a = ["all"]\n session.run("pytest", *(a + ["-q"]))',
        'if not session.posargs: a = "tests"\n else: a = "all"\n run("pytest " + a + " -q")',
        'a = "-q" if slow is False else ""\n with x: run(f"pytest {where} {a}")',
        'if slow: run("pytest all")\n run(f"pytest {where} -q")',
    ],
)
def test_a_python_task_is_read_as_if_called_without_arguments(empty, body):
    empty.write({"noxfile.py": f'def test(session, where="tests", slow=False):\n {body}\n'})
    assert [call.line for call in Project(empty.root).calls] == ["pytest tests -q"]


@pytest.mark.parametrize("launcher", ["uv run", "uv run --frozen", "uv run python"])
def test_a_script_that_uv_runs_is_the_program(launcher):
    [call] = calls_in(DeclaredTask("Makefile", "test", f"{launcher} tests/runtests.py -v"), {})
    assert call.words == ["tests/runtests.py", "-v"]


def test_a_value_that_keeps_doubling_stays_small(empty):
    empty.write({"tasks.py": 'def test():\n a = "x"\n' + " a += a\n" * 200 + " run(a)\n"})
    [call] = Project(empty.root).calls
    assert len(call.line) == 20_000


def test_a_script_is_followed_through_other_scripts_with_their_arguments():
    scripts = {
        "pretest": "yarn tsc",
        "test": "cross-env TZ=UTC nyc --reporter lcov npm run unit -- --grep 'a b' | tap-spec",
        "unit": "node --trace-warnings node_modules/.bin/mocha 'test/*.js'",
    }
    build, tests, layout = script_steps("test", scripts)
    assert (build.line, build.task.name, layout.is_piped_into) == ("tsc", "pretest", True)
    assert tests.typed[1:] == ["'test/*.js'", "--grep", "'a b'"]
    assert tests.variables == {"TZ": "UTC"}
    assert tests.launchers["nyc"] == ["--reporter", "lcov"]
    assert tests.launchers["node"] == ["--trace-warnings"]


@pytest.mark.parametrize("script", ["run-s 'test:*'", 'pnpm run "/^test:/"'])
def test_scripts_can_be_asked_for_by_a_pattern(script):
    steps = script_steps("test", {"test": script, "test:a": "one", "test:b": "two", "c": "three"})
    assert [step.line for step in steps] == ["one", "two"]


def test_a_script_that_calls_itself_ends():
    assert [step.line for step in script_steps("test", {"test": "npm test"})] == ["npm test"]


def test_what_only_the_task_knows_is_left_out_with_its_option():
    typed = ["-m", "$MARK", "-k", "slow", "--cov", "--out=${X}", "tests", "$@", "$(git ls-files)"]
    assert str(split_arguments(typed, "-[mk]|--cov")) == "-k slow --cov tests $(git ls-files)"


WORDS = "npm run test yarn bun node python -m -- c8 uv coverage cd export A=1 $X ${Y}z '' | && ; {"


@given(st.lists(st.sampled_from([*WORDS.split(), "\n", '"', "a.js"]), max_size=10).map(" ".join))
def test_any_text_gives_calls_whose_words_and_typed_words_go_together(text):
    task = DeclaredTask("package.json", "test", without_placeholders(text))
    for call in calls_in(task, {"test": text}):
        assert len(call.words) == len(call.typed) > 0


PATHS = st.lists(st.sampled_from("abc"), min_size=0, max_size=3).map(
    lambda it: "/".join([*it, "f"])
)


@given(st.sets(PATHS), st.sets(PATHS))
def test_the_fewest_paths_name_the_chosen_files_and_no_other(chosen, others):
    names = fewest_paths(chosen, chosen | others)
    assert {path for path in chosen | others if any(is_within(path, it) for it in names)} == chosen


@pytest.mark.parametrize("call", ["./ci/all", "bash -e ci/all"])
def test_a_shell_script_that_a_task_runs_is_read_too(empty, call):
    empty.write({"Makefile": f"lint:\n\t{call}\n", "ci/all": "#!/usr/bin/env bash\npylint shop\n"})
    last = Project(empty.root).calls[-1]
    assert (last.line, last.task.file) == ("pylint shop", "ci/all")
