"""What `gates` adds to a recipe, for a project."""

import json

import pytest
import yaml

from improve.errors import UsageError
from improve.evaluate.formatting import files_for
from improve.git.repository import Repository
from improve.prompt.gates import gate_rules
from improve.recipe.load import load, revised
from improve.runs.options import Options
from tests.support.following import followed, package

HOOKS = """
exclude: ^vendor/
repos:
- {repo: https://github.com/psf/black, rev: 24.1.0, hooks: [{id: black, exclude: _pb2}]}
- repo: https://github.com/pycqa/isort
  rev: 5.13.2
  hooks: [{id: isort, args: [--profile, black]}]
- {repo: https://github.com/pycqa/flake8, rev: 7.0.0, hooks: [{id: flake8}]}
- {repo: https://github.com/astral-sh/ruff-pre-commit, rev: v0.6.9, hooks: [{id: ruff}]}
- repo: https://github.com/pre-commit/mirrors-mypy
  rev: v1.8.0
  hooks: [{id: mypy, additional_dependencies: [attrs]}]
- {repo: https://github.com/codespell-project/codespell, rev: v2.4.0, hooks: [{id: codespell}]}
- {repo: https://github.com/adrienverge/yamllint, rev: v1.35.1, hooks: [{id: yamllint}]}
"""
PYTHON = {".pre-commit-config.yaml": HOOKS, "pyproject.toml": "", "a.py": ""}


def gates_of(recipe):
    return [gate.title for gate in [*recipe.format, *recipe.findings_guards]]


def test_each_enforced_tool_is_a_gate_at_its_own_version(empty):
    loaded = followed(empty, "tests", PYTHON)
    formatters = ["isort", "Ruff's import rules", "Black"]
    assert gates_of(loaded.recipe) == [*formatters, "Ruff", "Flake8", "codespell", "mypy"]
    assert loaded.recipe.format[0].command == "isort --filter-files --profile black"
    assert loaded.recipe.other_checks == ["yamllint"]
    pins = {"black==24.1.0", "isort==5.13.2", "flake8==7.0.0", "ruff==0.6.9", "mypy==1.8.0"}
    assert pins <= {name for tool in loaded.recipe.tools for name in tool.pip}
    isolated = [tool.pip for tool in loaded.recipe.tools if tool.isolated]
    assert isolated == [["mypy==1.8.0", "attrs"]]


def test_the_goals_own_tool_is_no_gate_unless_its_command_is_the_recipes(empty):
    assert "Ruff" not in gates_of(followed(empty, "lint", PYTHON).recipe)
    own = empty.recipe(extends="lint", measure={"command": "ruff check --select UP"})
    assert "Ruff" in gates_of(load(own, empty.root).recipe)


def test_a_spelling_checker_is_a_gate_but_never_the_projects_linter(empty):
    files = {"Makefile": "lint:\n\tcodespell -w -L nd docs\n", "pyproject.toml": "", "docs/a": ""}
    recipe = followed(empty, "lint", files | {"a.py": ""}).recipe
    assert (recipe.measure.preset, gates_of(recipe)) == ("ruff", ["codespell"])
    assert str(recipe.findings_guards[0]) == "codespell -L nd docs"


@pytest.mark.parametrize(("named", "gates"), [("mypy", ["mypy"]), ("", ["mypy"]), ("other", [])])
def test_a_manual_hook_is_a_gate_if_a_task_runs_it(empty, named, gates):
    hook = "{id: mypy, stages: [manual]}"
    files = {
        ".pre-commit-config.yaml": f"repos: [{{repo: mirrors-mypy, rev: v1.8.0, hooks: [{hook}]}}]",
        "Makefile": f"check:\n\tpre-commit run --all-files --hook-stage manual {named}\n",
    }
    assert gates_of(followed(empty, "coverage", PYTHON | files).recipe) == gates


def test_a_tool_that_only_has_settings_is_no_gate(empty):
    files = {"pyproject.toml": "[tool.ruff]\n[tool.black]\n[tool.mypy]\n", "a.py": ""}
    assert gates_of(followed(empty, "coverage", files).recipe) == []


def test_loading_the_stored_recipe_again_adds_nothing(empty):
    recipe = followed(empty, "coverage", PYTHON).recipe
    assert revised(recipe, {}) == recipe
    stored = empty.outside / "stored.yaml"
    stored.write_text(yaml.safe_dump(recipe.as_data()))
    assert load(stored, empty.root).recipe == recipe


@pytest.mark.parametrize("keys", [{"gates": True}, {"extends": "lint"}])
def test_hooks_that_do_not_parse_are_named_once(empty, keys):
    empty.commit(PYTHON | {".pre-commit-config.yaml": "repos:\n\t- repo: local\n"})
    notes = " ".join(load(empty.recipe(**keys), empty.root).notes)
    assert notes.count(".pre-commit-config.yaml") == 1


def test_gates_are_read_from_the_base_commit(empty):
    base = empty.commit(PYTHON)
    empty.commit({".pre-commit-config.yaml": "repos: []\n"})
    assert "Black" in gates_of(Options(base=base).load("coverage", empty.root).recipe)


@pytest.mark.parametrize(
    ("keys", "gates"),
    [
        ({"gates": False}, []),
        ({"format": []}, ["Ruff", "Flake8", "codespell", "mypy"]),
        ({"format": "yapf -i"}, ["yapf -i", "Ruff", "Flake8", "codespell", "mypy"]),
        ({"format": [], "guards": [{"findings": "mypy"}]}, ["mypy", "Ruff", "Flake8", "codespell"]),
    ],
)
def test_a_recipe_overrules_the_project(empty, keys, gates):
    empty.commit(PYTHON)
    assert gates_of(load(empty.recipe(extends="coverage", **keys), empty.root).recipe) == gates


PATHS = ["a.py", "a_pb2.py", "vendor/v.py", "src/s.ts", "src/s.css", "test/t.js", "README.md"]
FOR_MARKDOWN = """repos:
- repo: https://github.com/pre-commit/mirrors-prettier
  rev: v3.1.0
  hooks: [{id: prettier, types_or: [markdown, css]}]
"""


@pytest.mark.parametrize(
    ("files", "formatted"),
    [
        (PYTHON, ["a.py"]),
        ({".pre-commit-config.yaml": FOR_MARKDOWN}, ["src/s.css", "README.md"]),
        ({"package.json": package({"lint": "prettier -c test"})}, ["test/t.js"]),
        ({"package.json": package({"fmt": "prettier -w '**/*.{ts,js}' '!test'"})}, ["src/s.ts"]),
        ({"package.json": package(**{"lint-staged": {"*.css": "prettier -w"}})}, ["src/s.css"]),
        ({"Makefile": "a:\n\tblack vendor\nb:\n\tblack ./a.py\n"}, ["a.py", "vendor/v.py"]),
    ],
)
def test_a_formatter_gets_the_files_that_the_project_gives_it(empty, files, formatted):
    commit = empty.commit(dict.fromkeys(PATHS, "") | files)
    formatter = load(empty.recipe(gates=True), empty.root).recipe.format[-1]
    assert list(files_for(formatter, Repository(empty.root), commit, PATHS)) == formatted


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"Makefile": "a:\n\tblack --check .", "pyproject.toml": "[tool.black]\nexclude='x/'"},
            "black --force-exclude x/",
        ),
        (
            {"Makefile": "a:\n\tcargo +nightly fmt", "Cargo.toml": "[package]\nedition='2021'"},
            "rustfmt +nightly --edition 2021",
        ),
        ({"go.mod": "module m\n"}, "gofmt -w"),
    ],
)
def test_a_formatter_is_called_so_as_to_do_what_the_projects_call_does(empty, files, command):
    empty.commit(files)
    (formatter,) = load(empty.recipe(gates=True), empty.root).recipe.format
    assert formatter.command == command


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"guards": [{"findings": "rufff"}]}, "ruff"),
        (
            {"guards": [{"run": "true", "optional": True}]},
            "only a 'findings' or 'same_output' guard",
        ),
        ({"format": {"command": "x", "exclude": "("}}, "does not compile"),
        ({"format": " "}, "expected a shell command"),
    ],
)
def test_a_mistake_is_explained(empty, keys, says):
    with pytest.raises(UsageError, match=says):
        load(empty.recipe(**keys), empty.root)


@pytest.mark.parametrize("recipe", ["coverage", "types"])
def test_a_call_with_other_settings_is_a_gate_of_its_own(empty, recipe):
    scripts = {
        "typecheck": "tsc --noEmit",
        "lint": "tsc --noEmit -p . && tsc --noEmit -p ./tsconfig.json",
        "test": "vitest run && npm run test-types",
        "test-types": "tsc --noEmit -p tests/tsconfig.json",
    }
    manifest = json.dumps({"scripts": scripts, "devDependencies": {"vitest": "3"}})
    files = {"package.json": manifest, "tsconfig.json": "{}", "tests/tsconfig.json": "{}"}
    loaded = followed(empty, recipe, files | {"a.ts": "", "tests/a.test.ts": ""}).recipe
    commands = [loaded.measure.command, *map(str, loaded.findings_guards)]
    calls = ["-p tests/tsconfig.json" in command for command in commands if "tsc" in command]
    assert sorted(calls) == [False, True]
    assert "TypeScript with tests/tsconfig.json" in gates_of(loaded)
    (rule,) = [it for it in gate_rules(loaded, not_run=[]) if "tests/tsconfig.json" in it]
    assert "set -- --build --force\n" in rule
    assert rule.endswith("exit $code\n)\n````")
