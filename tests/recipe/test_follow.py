"""The bundled recipes take their tool, its version and its arguments from the project."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.checks.scope import Scope
from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.project.committed import CommittedFolder
from improve.recipe.follow import JOBS
from improve.recipe.load import load
from tests.support.following import followed, package, tools_of

PYTHON = {"pyproject.toml": "", "shop/a.py": ""}
UNITTEST = {"tests/test_a.py": "import unittest\n"}
RUFF_HOOK = """\
exclude: ^docs/
repos:
- repo: https://github.com/astral-sh/ruff-pre-commit
  rev: {}
  hooks:
  - {{id: ruff-format}}
  - {{id: ruff, args: [--fix, --select, 'E,F']}}
"""
FOREIGN_HOOK = "repos: [{repo: https://example.org/all-hooks, rev: v1.4.0, hooks: [{id: flake8}]}]"
GOLANGCI_ACTION = {"uses": "golangci/golangci-lint-action@v8"}
RUFF_ACTION = {"uses": "astral-sh/ruff-action@v3", "with": {"version": "0.5.0", "src": "shop"}}
RUFF_FORMAT_ACTION = {"uses": "astral-sh/ruff-action@v3", "with": {"args": "format --check"}}


def workflow(*steps):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"lint": {"steps": steps}}})}


def scripted(test, *dependencies, **scripts):
    return {"package.json": package({"test": test, **scripts}, dependencies)}


@pytest.mark.parametrize(
    ("job", "files", "preset"),
    [
        ("coverage", PYTHON, "pytest"),
        ("coverage", PYTHON | UNITTEST, "unittest"),
        ("coverage", PYTHON | UNITTEST | {"requirements-dev.txt": "pytest>=8"}, "pytest"),
        ("coverage", UNITTEST | {"manage.py": "", "requirements.txt": "pytest"}, "django"),
        ("coverage", {"manage.py": "", "pytest.ini": "[pytest]"}, "pytest"),
        ("coverage", scripted("mocha", "mocha", "vitest", bench="vitest bench"), "mocha"),
        ("coverage", scripted("xo && c8 ava && tsd"), "ava"),
        ("coverage", scripted("node --import tsx --test"), "node-test"),
        ("coverage", scripted("react-scripts test"), "jest"),
        ("coverage", scripted("bun test"), "bun"),
        ("coverage", scripted("node test.js", "jest"), "test-script"),
        ("coverage", scripted("mocha a && mocha b"), "test-script"),
        ("tests", scripted("jest && node check.js"), "test-script"),
        ("coverage", scripted("jest && node check.js"), "jest"),
        ("tests", scripted("cd server && node t.js"), "test-script"),
        (
            "tests",
            scripted("ava && npm run test:format", **{"test:format": "node f.js"}),
            "test-script",
        ),
        (
            "tests",
            scripted("ava && npm run test:styles", **{"test:styles": "./s.sh"}),
            "test-script",
        ),
        ("tests", scripted("ava && npm run test:types", **{"test:types": "tsc"}), "ava"),
        (
            "lint",
            scripted("x", lint="eslint") | {"requirements.txt": "", "docs/a.py": ""},
            "eslint",
        ),
        ("lint", scripted("x", lint="eslint") | UNITTEST, "ruff"),
        ("coverage", scripted("echo 'Error: no test specified' && exit 1", "jest"), "jest"),
        ("coverage", {"go.mod": "", "a.go": "", "tools/gen.py": ""}, "go"),
        ("coverage", {"Cargo.toml": "", "src/lib.rs": "", "pyproject.toml": ""}, "cargo-llvm-cov"),
        ("tests", {"Cargo.toml": "", "src/lib.rs": ""}, "cargo-test"),
        ("lint", {"go.mod": "", ".golangci.yml": ""}, "golangci-lint"),
        ("lint", {"go.mod": ""} | workflow(GOLANGCI_ACTION), "golangci-lint"),
        ("lint", PYTHON | {".flake8": ""} | workflow(RUFF_ACTION), "ruff"),
        ("lint", PYTHON | {".flake8": ""} | workflow(RUFF_FORMAT_ACTION), "flake8"),
        ("coverage", PYTHON | UNITTEST | {"shop/test_tools.py": "def test_id(): ..."}, "unittest"),
        ("coverage", scripted("kit test", "vitest") | {"vitest.config.js": ""}, "vitest"),
        ("coverage", scripted("kit test", "jest"), "jest"),
        ("coverage", scripted("mocha && karma start"), "mocha"),
        ("coverage", scripted("tape && npm run t:browser", **{"t:browser": "x"}), "tape"),
        ("coverage", scripted("istanbul cover _mocha"), "mocha"),
        ("coverage", PYTHON | {"Makefile": "test:\n\tpython -m shop.tests"}, "unittest"),
        ("coverage", PYTHON | {"runtests.py": ""}, "unittest"),
        ("coverage", PYTHON | {"tests/runtests.py": ""}, "unittest"),
        ("lint", scripted("x", "@biomejs/biome", old="eslint .", lint="biome lint"), "biome"),
        ("coverage", scripted("node a.js && vitest --browser.enabled=false"), "vitest"),
        ("coverage", scripted("node --test", pretest="node a.js"), "node-test"),
        ("coverage", scripted("playwright test") | {"vitest.config.js": ""}, "test-script"),
        ("lint", PYTHON | {"Makefile": "lint:\n\tflake8\nfix:\n\truff check --fix"}, "flake8"),
        ("coverage", scripted("karma start"), "test-script"),
        ("lint", PYTHON, "ruff"),
        ("lint", PYTHON | {".flake8": ""}, "flake8"),
        (
            "lint",
            PYTHON | {"ruff.toml": "", "Makefile": "l:\n\truff format\n\tpylint shop"},
            "pylint",
        ),
        ("lint", PYTHON | {"Makefile": "l:\n\tpip install flake8\n\ttox -e flake8"}, "ruff"),
        ("lint", scripted("jest", "eslint", lint="oxlint"), "oxlint"),
        ("lint", {"package.json": "{}", "biome.json": "{}", "package-lock.json": "{}"}, "biome"),
        ("types", {"package.json": "{}", "tsconfig.json": "{}"}, "tsc"),
        ("types", PYTHON | {"pyrightconfig.json": "{}"}, "pyright"),
    ],
)
def test_the_tool_is_the_one_that_the_project_uses(empty, job, files, preset):
    assert followed(empty, job, files).recipe.measure.preset == preset


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({".pre-commit-config.yaml": RUFF_HOOK.format("v0.6.9")}, "ruff==0.6.9"),
        ({".pre-commit-config.yaml": RUFF_HOOK.format("0123abc  # frozen: v0.7.1")}, "ruff==0.7.1"),
        ({"ruff.toml": "", "uv.lock": 'name = "ruff"\nversion = "0.8.0"'}, "ruff==0.8.0"),
        ({"Makefile": "V ?= 0.9.1\nlint:\n\tuvx ruff@$(V) check ."}, "ruff==0.9.1"),
        ({"Makefile": "lint:\n\tuv run --with 'ruff<0.9' ruff check"}, "ruff<0.9"),
        (workflow(RUFF_ACTION) | {"requirements.txt": "ruff"}, "ruff==0.5.0"),
        (
            workflow({"run": "pip install flake8==6.0.0 flake8-bugbear black"}, {"run": "flake8"}),
            "flake8==6.0.0 flake8-bugbear",
        ),
        ({"requirements.txt": "ruff>=0.9", "Makefile": "a:\n\tpip install ruff==0.1"}, "ruff>=0.9"),
        ({".pre-commit-config.yaml": FOREIGN_HOOK}, "flake8"),
        ({"requirements.txt": "pylint==3.0.0 --hash=sha256:ab"}, "pylint==3.0.0"),
        ({"requirements.txt": "pylint==3.0.0\rrequests\r"}, "pylint==3.0.0"),
        ({"tox.ini": "[testenv]\ndeps = pylint=={env:V}"}, "pylint"),
        ({"requirements-dev.txt": "ruff >= 0.4, < 0.5"}, "ruff>=0.4,<0.5"),
        (
            {"tox.ini": "[testenv]\ndeps =\n flake8==6.0.0\n flake8-bugbear"},
            "flake8==6.0.0 flake8-bugbear",
        ),
    ],
)
def test_the_linter_has_the_projects_version(empty, files, wanted):
    assert tools_of(followed(empty, "lint", PYTHON | files)) == wanted.split()


def test_a_hook_gives_its_options_and_its_files_but_does_not_fix(empty):
    files = PYTHON | {".pre-commit-config.yaml": RUFF_HOOK.format("v0.1.9"), "docs/conf.py": ""}
    loaded = followed(empty, "lint", files)
    last = loaded.recipe.measure.command.splitlines()[-1]
    options = "--force-exclude --select E,F --extend-exclude ./docs"
    assert last == f"ruff check --no-fix --no-fix-only {options}"
    assert "/.pre-commit-config.yaml" in loaded.recipe.protect
    assert "Ruff 0.1.9 (.pre-commit-config.yaml)" in loaded.notes[0]


def test_only_a_project_with_no_linter_gets_ours_and_its_migrations_are_left_alone(empty):
    empty.commit(PYTHON | {"shop/a.py": "import os\n", "shop/migrations/0001_a.py": "import os\n"})
    run = empty.improve("run", "lint", "--worker", "ruff", "--json")
    assert "It names no linter, so Ruff is used" in run.stderr
    assert (run.json["baseline"]["errors"], empty.changed_files(run)) == (1, ["shop/a.py"])


def test_the_guard_of_a_lint_run_is_the_tests_without_the_linter(empty):
    files = scripted(
        "npm run lint && npm run build:types && TZ=UTC mocha -R dot",
        lint="eslint src",
        **{"build:types": "tsc"},
    )
    recipe = followed(empty, "lint", files).recipe
    assert recipe.commands == [
        "DEBUG=eslint:eslint eslint src --format stylish",
        "tsc || { echo 'A step before the tests failed'; exit 1; }\nexport TZ=UTC\n"
        "mocha --reporter tap --no-bail || exit 1",
    ]


@pytest.mark.parametrize(
    ("makefile", "ending"),
    [
        ("test:\n\tpytest a\n\tpytest b\n", "-errors a b"),
        ("test:\n\tpytest a\n\tpytest\n", "-errors"),
        ("test: all e2e\none:\n\tpytest a\nall:\n\tpytest a b\ne2e:\n\tpytest c\n", "-errors a b"),
        ("test:\n\tcd docs && make\n\tpytest a\n", "-errors a"),
        ("test:\n\tpytest -m 'not slow'\n\tpytest --doctest-modules a\n", "-m 'not slow'"),
        ("some:\n\tpytest a/test_a.py\nall:\n\tpytest\n", "-errors"),
    ],
)
def test_no_tests_are_lost_to_a_narrow_call(empty, makefile, ending):
    files = {"Makefile": makefile, "a/test_a.py": "", "b/test_b.py": ""}
    recipe = followed(empty, "tests", files).recipe
    assert recipe.measure.command.endswith(ending) and "/Makefile" in recipe.protect


def test_of_two_hooks_the_one_with_all_rules_counts(empty):
    config = RUFF_HOOK.format("v0.6.9") + "  - {id: ruff}\n"
    recipe = followed(empty, "lint", PYTHON | {".pre-commit-config.yaml": config}).recipe
    assert "--select" not in recipe.measure.command


def test_a_generated_file_hides_no_other_of_its_name(empty):
    files = {
        "version.py": "# Generated. Do not edit.\nimport os\n",
        "shop/version.py": "import os\n",
    }
    empty.commit(PYTHON | files)
    assert empty.improve("measure", "lint", "--json").json["metrics"]["errors"] == 1


def test_files_may_have_spaces_and_accents(empty):
    hook = "repos: [{repo: local, hooks: [{id: a, entry: flake8}]}]"
    files = {".pre-commit-config.yaml": hook, "my app/a.py": "", "é.py": ""}
    command = followed(empty, "lint", files).recipe.measure.command
    script = f'flake8() {{ printf "<%s>" "$@"; }}\n{command}'
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert printed.endswith("<my app/a.py><é.py>")


def test_a_branch_cannot_choose_how_it_is_verified(empty):
    tests = {
        "a/test_a.py": "def test_a():\n    pass\n",
        "b/test_b.py": "def test_b():\n    assert 0\n",
    }
    base = empty.commit(tests | {"pytest.ini": "", "Makefile": "test:\n\tpytest\n"})
    empty.commit({"Makefile": "test:\n\tpytest a\n"})
    flags = ("--recipe", "tests", "--base", base, "--head", "HEAD", "--require", "goal")
    assert "NOT VERIFIED" in empty.improve("verify", *flags).stdout


def test_a_commit_reads_as_its_checkout_does(empty):
    files = {
        ".pre-commit-config.yaml": RUFF_HOOK.format("v0.6.9"),
        "app/tox.ini": "[testenv]\ncommands = pytest checks",
        "app/checks/test_a.py": "",
        "app/parser.py": "# Generated. Do not edit.\n",
    }
    on_disk = followed(empty, "lint", files, "app").recipe
    empty.git("rm", "-qr", "app/checks", "app/tox.ini", ".pre-commit-config.yaml")
    committed = CommittedFolder(Repository(empty.root / "app"), "HEAD")
    assert load("lint", empty.root / "app", folder=committed).recipe == on_disk


@pytest.mark.parametrize(("job", "preset"), [("coverage", "pytest"), ("lint", "ruff")])
def test_an_opaque_command_is_read_as_by_pythons_usual_tool(empty, job, preset):
    files = UNITTEST | {
        ".flake8": "",
        "mine.yaml": f"extends: {job}\nmeasure: {{command: sh t.sh}}",
    }
    assert followed(empty, "mine.yaml", files).recipe.measure.preset == preset


def test_a_command_of_ones_own_for_bun_may_move_its_report(empty):
    mine = "extends: coverage-bun\nmeasure: {command: ./t, report: {path: a.info}}"
    [report] = followed(empty, "mine.yaml", {"mine.yaml": mine}).recipe.measure.report
    assert (report.format, report.path) == ("lcov", "a.info")


@pytest.mark.parametrize(
    ("job", "folder"),
    [("coverage", "shop"), ("coverage", "tests"), ("tests", "shop"), ("lint", "web")],
)
def test_half_of_a_project_is_refused(empty, job, folder):
    with pytest.raises(ImproveError, match=r"only a part of the project in \.\.\. Start improve"):
        followed(empty, job, PYTHON | UNITTEST | {"web/a.js": ""}, folder)


def test_linting_a_part_says_so(empty):
    assert "For the whole project, start in .." in followed(empty, "lint", PYTHON, "shop").notes[1]


def test_a_lint_script_that_cannot_be_read_is_named(empty):
    loaded = followed(empty, "lint", scripted("jest", check="gts lint") | {".eslintrc.json": "{}"})
    assert "Its own task runs `gts lint`" in loaded.notes[1]


def test_djangos_label_and_toxs_variables_are_kept(empty):
    tox = "[testenv]\nsetenv=SQLITE=1\n COVERAGE_FILE=x\ncommands=t/manage.py test {posargs:app}"
    recipe = followed(empty, "tests", {"tox.ini": tox, "t/app/tests.py": ""}).recipe
    assert recipe.measure.command.startswith("export SQLITE=1\npython3 ")
    assert recipe.measure.command.endswith("t/manage.py test --noinput app")


def test_a_shipped_module_that_is_named_like_a_test_may_not_be_edited(empty):
    files = {
        "setup.py": "packages=['shop']",
        "shop/test_tools.py": "",
        "Makefile": "test:\n\tpython -m unittest discover tests",
    }
    scope = Scope("", followed(empty, "coverage", files | UNITTEST).recipe.scope)
    assert (scope.allows("shop/test_tools.py"), scope.allows("tests/test_b.py")) == (False, True)


def test_warnings_count_where_they_fail_the_project(empty):
    files = scripted("jest", lint="eslint . --max-warnings 0")
    assert str(followed(empty, "lint", files).recipe.goal) == "problems == 0"


def test_clippy_passes_over_a_benchmark_that_needs_nightly(empty):
    files = {"Cargo.toml": "", "src/lib.rs": "", "benches/a.rs": ""}
    assert "--all-targets" in followed(empty, "lint", files).recipe.measure.command
    command = followed(empty, "lint", {"benches/a.rs": "#![feature(test)]"}).recipe.measure.command
    assert "--workspace --lib --bins --tests --examples --" in command


def test_clippy_and_go_test_keep_the_reach_of_the_projects_call(empty):
    makefile = "lint:\n\tcargo clippy --tests -- -Dwarnings\ntest:\n\tgo test -cover -tags a ./..."
    files = {"Cargo.toml": "", "go.mod": "", "Makefile": makefile}
    clippy = followed(empty, "lint-rust", files).recipe.measure.command
    assert clippy == "cargo clippy --tests -- --cap-lints warn -Dwarnings"
    assert (
        "-vet=off -tags a -coverprofile" in load("coverage-go", empty.root).recipe.measure.command
    )


def test_a_coverage_script_lends_its_options_to_the_test_script(empty):
    files = scripted("jest --env node", coverage="jest --coverage --collectCoverageFrom=a.js")
    command = followed(empty, "coverage", files).recipe.measure.command
    assert "jest $IMPROVE_TEST_FILES --env node --collectCoverageFrom=a.js --ci" in command


def test_a_runner_that_only_tox_installs_is_supplied(empty):
    tox = "[testenv]\ndeps =\n pytest\n pytest-mock\n requests\ncommands = pytest"
    assert tools_of(followed(empty, "tests", PYTHON | {"tox.ini": tox})) == [
        "pytest",
        "pytest-mock",
    ]
    assert tools_of(followed(empty, "tests", {"requirements.txt": "pytest"})) == []


def test_python_wins_and_the_other_language_is_named(empty):
    files = UNITTEST | scripted("vitest") | {"web/a.test.js": ""}
    loaded = followed(empty, "coverage", files)
    assert loaded.recipe.measure.preset == "unittest"
    assert "JavaScript" in loaded.notes[1] and "`measure: {preset: vitest}`" in loaded.notes[1]
    assert load("coverage-vitest", empty.root).recipe.measure.preset == "vitest"


def test_a_workspace_names_its_packages_and_lends_them_its_linter(empty):
    root = package(
        {"test": "pnpm -r test", "lint": "biome lint packages"}, workspaces=["packages/*"]
    )
    files = {"package.json": root, "packages/a/package.json": package({"test": "vitest"})}
    with pytest.raises(ImproveError, match="Start improve in one of its packages: packages/a"):
        followed(empty, "coverage", files)
    lint = load("lint", empty.root / "packages/a").recipe
    assert lint.measure.command == "biome lint . --max-diagnostics=none"


def test_a_project_with_no_tool_for_the_job_is_told_what_would_do(empty):
    with pytest.raises(
        ImproveError, match=r"No linter was found .* ESLint.*improve init --command"
    ):
        followed(empty, "lint", scripted("jest"))


@pytest.mark.parametrize("reference", ["coverage", "recipes/coverage.yaml", "mine.yaml"])
def test_every_way_to_name_a_recipe_follows(empty, reference):
    files = {"go.mod": "", "mine.yaml": "extends: coverage\ngoal: coverage >= 5"}
    assert followed(empty, reference, files).recipe.scope == ["*_test.go", "testdata/"]


def test_a_recipes_own_command_decides_the_tool_and_writes_no_report_of_ours(empty):
    files = PYTHON | {"mine.yaml": "extends: coverage\nmeasure: {command: npx jest --coverage}"}
    measure = followed(empty, "mine.yaml", files).recipe.measure
    assert (measure.preset, measure.command, measure.report) == ("jest", "npx jest --coverage", [])


def test_a_preset_that_follows_nothing_keeps_its_own_command(empty):
    files = {"mine.yaml": "extends: lint\ngoal: minimize seconds\nmeasure: {preset: hyperfine}"}
    assert followed(empty, "mine.yaml", files).recipe.measure.command.startswith("hyperfine")


def test_a_file_that_does_not_parse_is_named(empty):
    notes = followed(empty, "lint", PYTHON | {".pre-commit-config.yaml": "repos: ["}).notes
    assert "do not parse, so they were not read: .pre-commit-config.yaml" in notes[1]


def test_an_unknown_job_is_refused_with_its_line(empty):
    with pytest.raises(ImproveError, match=r"mine.yaml:2: follows: .*'coverage'"):
        followed(empty, "mine.yaml", {"mine.yaml": "goal: a > 1\nfollows: coverge"})


KEYS = (
    "scripts test files workspaces packages main jest devDependencies "
    "repos hooks id rev args jobs steps run"
)
VALUES = st.recursive(
    st.sampled_from([None, 1, True, "", "jest", "ruff", "../*", "/", "local", "("]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
)


@given(VALUES, st.sampled_from(list(JOBS)))
def test_settings_of_any_shape_give_a_recipe_or_a_message(empty, value, job):
    names = (
        "package.json",
        ".pre-commit-config.yaml",
        ".github/workflows/a.yml",
        "pnpm-workspace.yaml",
    )
    empty.write({"a/package.json": "{}", "a.js": ""} | dict.fromkeys(names, json.dumps(value)))
    try:
        assert load(job, empty.root).recipe.measure.command
    except ImproveError as error:
        assert "was found" in str(error) or "packages" in str(error)
