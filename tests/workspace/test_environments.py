"""The project's Python environment is found from its files, however improve was started."""

import json

import pytest

from improve.workspace.activation import project_variables
from tests.workspace.test_running_there import RAISE, make_venv, reads

IMPORTS = "python3 -c 'import dependency, shop; print(shop.SCORE)'"


@pytest.fixture
def shop(project):
    project.commit({"src/shop/__init__.py": "SCORE = 10\n"})
    return project


def install_shop(shop, venv):
    packages = make_venv(venv)
    (packages / "shop.pth").write_text(f"{shop.root}/src\n")
    return packages


def scores_of(run):
    return [row["metrics"]["score"] for row in run.json["iterations"]]


@pytest.mark.parametrize("place", ["build/environment", "{outside}/environment"])
def test_uvs_variable_names_the_environment(shop, monkeypatch, place):
    place = place.format(outside=shop.outside)
    shop.commit({"uv.lock": ""})
    make_venv(shop.root / ".venv")
    install_shop(shop, shop.root / place)
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", place)
    assert scores_of(shop.run(RAISE, **reads(IMPORTS))) == [10, 20]


def test_a_package_uses_the_environment_of_the_workspace_that_it_is_in(project, monkeypatch):
    project.commit({"python/uv.lock": "", "python/shop/src/shop/__init__.py": "SCORE = 10\n"})
    packages = make_venv(project.root / "python/.venv")
    (packages / "shop.pth").write_text(f"{project.root}/python/shop/src\n")
    monkeypatch.chdir("python/shop")
    run = project.run(RAISE, **reads(IMPORTS))
    assert (scores_of(run), "the project's ../.venv is used" in run.stderr) == ([10, 20], True)


def test_pdms_file_names_the_environment(shop):
    install_shop(shop, shop.outside / "elsewhere")
    shop.write({".pdm-python": f"{shop.outside}/elsewhere/bin/python"})
    assert scores_of(shop.run(RAISE, **reads(IMPORTS))) == [10, 20]


def test_an_environment_of_any_name_is_used_if_it_is_the_only_one(shop):
    install_shop(shop, shop.root / ".py311")
    recipe = shop.recipe(**reads(IMPORTS))
    assert shop.improve("measure", recipe, "--json").json["metrics"] == {"score": 10}
    make_venv(shop.root / ".py312")
    assert "No module named" in shop.improve("measure", recipe, "--json").json["error"]


@pytest.mark.parametrize("sign", ["uv-receipt.toml", "pipx_metadata.json"])
def test_an_installed_tools_environment_is_not_taken_for_the_projects(shop, monkeypatch, sign):
    install_shop(shop, shop.root / ".venv")
    make_venv(shop.outside / "tool")
    (shop.outside / "tool" / sign).touch()
    monkeypatch.setenv("PATH", f"{shop.outside}/tool/bin", prepend=":")
    assert scores_of(shop.run(RAISE, **reads(IMPORTS))) == [10, 20]


@pytest.mark.parametrize(
    ("with_pytest", "is_activated", "chosen"),
    [
        ([".venv"], False, ".venv"),
        ([".venv"], True, "ours"),
        ([".venv", "ours"], False, "ours"),
        ([], False, "ours"),
    ],
)
def test_our_own_environment_gives_way_only_where_it_cannot_run_the_tests(
    shop, monkeypatch, with_pytest, is_activated, chosen
):
    for name in (".venv", "ours"):
        make_venv(shop.root / name)
    shop.write({f"{name}/bin/pytest": "" for name in with_pytest})
    monkeypatch.setattr("sys.prefix", f"{shop.root}/ours")
    monkeypatch.setenv("PATH", f"{shop.root}/ours/bin", prepend=":")
    if is_activated:
        monkeypatch.setenv("VIRTUAL_ENV", f"{shop.root}/ours")
    assert project_variables(shop.root, print)["PATH"].startswith(f"{shop.root}/{chosen}/bin:")


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"uv.lock": ""}, "No Python environment of this project was found. Run `uv sync"),
        ({"poetry.lock": ""}, "Run `poetry install"),
        ({"pdm.lock": ""}, "Run `pdm install"),
        ({"hatch.toml": "[envs.test]\n"}, "Run `hatch env create`"),
        ({"yarn.lock": ""}, "There is no node_modules. Run `yarn install`."),
        ({"bun.lock": ""}, "Run `bun install`"),
        ({"package.json": '{"packageManager": "pnpm@9", "dependencies": {"a": "1"}}'}, "`pnpm i"),
    ],
)
def test_what_was_never_installed_is_named_with_the_projects_manager(project, files, advice):
    project.commit({"package.json": '{"devDependencies": {"a": "1"}}'} | files)
    assert advice in project.improve("measure", project.recipe()).stderr


def test_each_workspace_has_its_own_cache_for_golangci_lint(empty, monkeypatch):
    monkeypatch.setenv("GOLANGCI_LINT_CACHE", "/shared")
    command = 'echo "$GOLANGCI_LINT_CACHE" | grep -c "/workspaces/"'
    recipe = {"goal": "n >= 1", "measure": {"command": command, "patterns": {"n": "(.)"}}}
    empty.commit({"r.yaml": json.dumps(recipe)})
    run = empty.improve("run", "r.yaml", "--worker-command", "true", "--json")
    assert run.json["baseline"] == {"n": 1}
