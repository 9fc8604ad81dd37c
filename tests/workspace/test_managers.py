"""Projects that the real package managers have installed run in a workspace.

These tests use the package registries. IMPROVE_TEST_MANAGERS is a PATH with uv, poetry, hatch,
pnpm, yarn and bun, and IMPROVE_TEST_YARN_BERRY names the program of Yarn 4.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.project import Outcome
from tests.workspace.test_environments import scores_of
from tests.workspace.test_running_there import RAISE, reads
from tests.workspace.test_tools import SUPPLIED, measure

FOR_REGISTRIES = re.compile(
    r"(?i:(pip|uv|npm_config|yarn)_\w+|(https?|all|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)
PYPROJECT = """
[project]
name = "shop"
version = "1"
requires-python = ">=3.10"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
IMPORTS = "python3 -c 'import shop; print(shop.SCORE)'"
VITEST = (
    "vitest run --coverage.enabled --coverage.reporter=text "
    "${IMPROVE_TOOL_VITEST_COVERAGE_V8:+--coverage.provider=custom "
    '"--coverage.customProviderModule=$IMPROVE_INJECTED/node_modules/vitest_provider.mjs"}'
)


@pytest.fixture
def managers(project, isolated, monkeypatch):
    """Puts the managers on the PATH, and returns the folder that holds them."""
    if not (path := isolated.get("IMPROVE_TEST_MANAGERS")):
        pytest.skip("IMPROVE_TEST_MANAGERS is not set")
    programs = project.outside / "programs"
    programs.mkdir()
    for name in ("uv", "poetry", "hatch", "pnpm", "yarn", "bun", "node", "npm"):
        (programs / name).symlink_to(shutil.which(name, path=f"{path}:{isolated['PATH']}"))
    for name in ("python", "python3"):
        (programs / name).symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    for name in filter(FOR_REGISTRIES.fullmatch, isolated):
        monkeypatch.setenv(name, isolated[name])
    monkeypatch.setenv("NO_COLOR", "1")
    return programs


@pytest.fixture
def shop(project, managers):
    project.commit({"src/shop/__init__.py": "SCORE = 10\n", "pyproject.toml": PYPROJECT})
    return project


def sh(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


def test_poetrys_environment_is_found_in_its_cache(shop):
    sh("poetry install")
    shop.commit()
    assert scores_of(shop.run(RAISE, **reads(IMPORTS))) == [10, 20]


def test_of_hatchs_environments_the_one_with_pytest_is_used(shop):
    settings = '[envs.default]\ninstaller = "uv"\n[envs.test]\ndependencies = ["pytest"]\n'
    shop.commit({"hatch.toml": settings})
    sh("hatch env create && hatch env create test")
    assert scores_of(shop.run(RAISE, **reads(f"pytest --version && {IMPORTS}"))) == [10, 20]


def test_under_uv_run_with_the_project_keeps_its_environment_and_gains_the_package(shop):
    sh("uv sync")
    shop.commit()
    recipe = shop.recipe(RAISE, **reads(f"python3 -m six && {IMPORTS}"))
    run = sh(f"uv run --with six {sys.executable} -m improve run {recipe} --json")
    assert scores_of(run) == [10, 20]


def test_uv_supplies_a_library_to_an_environment_without_pip(shop):
    sh("uv sync")
    command = (
        "python3 -m coverage run src/shop/__init__.py; python3 -m coverage report --format=total"
    )
    done = measure(shop, command, {"pip": "coverage"})
    assert (done.json["metrics"], SUPPLIED in done.stderr) == ({"score": 100}, True)


def test_an_older_coverage_counts_neither_dependencies_nor_supplied_packages(shop):
    sh("uv add --dev pytest coverage==7.4.4")
    shop.commit({"test_shop.py": "def test_shop():\n    import shop\n"})
    command = "python3 -m pytest --cov | awk '/^TOTAL/ { print $2 }'"
    run = shop.run("true", tools=[{"pip": "pytest-cov"}], max_iterations=0, **reads(command))
    assert scores_of(run) == [3]


@pytest.mark.parametrize(
    ("manager", "linker"),
    [
        ("npm", ""),
        ("pnpm", ""),
        ("yarn", ""),
        ("bun", ""),
        ("yarn", "node-modules"),
        ("yarn", "pnp"),
    ],
)
def test_a_package_runs_with_its_sibling_and_its_dependencies(
    project, managers, isolated, monkeypatch, manager, linker
):
    if linker:
        (managers / "yarn").unlink()
        (managers / "yarn").symlink_to(isolated["IMPROVE_TEST_YARN_BERRY"])
        monkeypatch.delenv("YARN_REGISTRY", raising=False)
        settings = f"nodeLinker: {linker}\nnpmRegistryServer: {sh('npm get registry').stdout}"
        project.write({".yarnrc.yml": settings, "yarn.lock": ""})
    sibling = "workspace:*" if manager == "pnpm" else "*"
    # The second has a peer dependency, which Plug'n'Play gives a virtual path.
    needs = {"react": "18.3.1", "use-sync-external-store": "1.2.2", "shown": sibling}
    app = {"name": "app", "scripts": {"score": "node check.js && show"}, "dependencies": needs}
    project.write(
        {
            ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
            "package.json": '{"private": true, "workspaces": ["app", "shown"]}',
            "pnpm-workspace.yaml": "packages: [app, shown]\n",
            "app/package.json": json.dumps(app | {"version": "1.0.0"}),
            "app/check.js": 'require("use-sync-external-store/shim");\n',
            "app/score.js": 'module.exports = "10";\n',
            "shown/package.json": '{"name": "shown", "version": "1.0.0", "bin": {"show": "a.js"}}',
            # Under pnpm, only the NODE_PATH of the program's launcher leads to `app`.
            "shown/a.js": "#!/usr/bin/env node\nconsole.log(require("
            f"'{'' if manager == 'pnpm' else '../'}app/score.js'));\n",
        }
    )
    (project.root / "shown/a.js").chmod(0o755)
    sh(f"{manager} install")
    project.commit()
    monkeypatch.chdir("app")
    command = "yarn score" if linker == "pnp" else "node check.js && show"
    run = project.run("sed -i.old s/10/20/ score.js; rm score.js.old", **reads(command))
    assert scores_of(run) == [10, 20]


@pytest.mark.parametrize("environment", ["node", "happy-dom"])
def test_vitest_uses_a_supplied_coverage_provider(project, managers, environment):
    project.commit(
        {
            "package.json": '{"type": "module"}',
            "half.js": "export function half(x) {\n  if (x) return 1;\n  return 2;\n}\n",
            "half.test.js": 'import { test } from "vitest";\nimport { half } from "./half.js";\n'
            'test("half", () => half(1));\n',
        }
    )
    sh("npm install vitest@2.1.9 happy-dom@16.7.2")
    command = f"{VITEST} --environment {environment} | awk '/^All files/ {{ print $4 }}'"
    done = measure(project, command, {"npm": "@vitest/coverage-v8@$vitest"})
    assert done.json["metrics"] == {"score": 50}
    assert f"{SUPPLIED}@vitest/coverage-v8 2.1.9." in done.stderr


def test_the_biome_fixer_uses_the_supplied_version_without_bun(project, managers):
    (managers / "bun").unlink()
    project.commit({"a.js": "let a = 1;\nexport const b = a;\n"})
    run = project.run(
        {"use": "biome"},
        goal="errors == 0",
        measure={"preset": "biome", "command": "biome lint a.js"},
        tools=[{"npm": "@biomejs/biome@1.9.4", "program": "biome"}],
    )
    assert (run.json["result"], project.changed_files(run)) == ("ACHIEVED", ["a.js"])
    assert f"{SUPPLIED}@biomejs/biome 1.9.4." in run.stderr
