"""A recipe's `tools` are supplied when the project lacks them, by pip from local wheels."""

import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import pip
import pytest

from improve.recipe.tools import NpmPackage
from tests.support.project import steps
from tests.workspace.test_running_there import make_venv, reads

SUPPLIED = "Supplied by improve, outside the project's environment: "


def wheel_files(name, version, code="", requires=()):
    """The files of a package whose module and whose program both print its major version."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    return {
        f"{name}.py": f"{code}\ndef main(): print({version[0]})\nif __name__ == '__main__': main()",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }


@pytest.fixture
def publish(project, monkeypatch):
    """Puts a wheel in the only place where pip looks."""
    index = project.outside / "index"
    index.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))

    def publish(name, version, **details):
        with zipfile.ZipFile(index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in wheel_files(name, version, **details).items():
                wheel.writestr(path, text)

    return publish


@pytest.fixture
def packages(project):
    """The site-packages of the project's environment, with pip."""
    packages = make_venv(project.root / ".venv")
    for path in Path(pip.__file__).parents[1].glob("pip*"):
        (packages / path.name).symlink_to(path)
    return packages


def install(project, packages, name, version):
    project.write({packages / path: text for path, text in wheel_files(name, version).items()})
    script = project.root / ".venv/bin" / name
    script.write_text(f"#!{script.parent}/python\nimport {name}\n{name}.main()\n")
    script.chmod(0o755)


def measure(project, command, *tools, **keys):
    recipe = project.recipe(tools=list(tools), **reads(command), **keys)
    return project.improve("measure", recipe, "--json")


def test_a_pinned_program_replaces_another_version_for_the_measurement_and_the_worker(
    project, packages, publish
):
    install(project, packages, "linter", "1.0")
    publish("linter", "2.0", code="import dependency")  # which only the project has
    publish("linter", "3.0")
    run = project.run(
        steps("linter > score"),
        goal="score == 4",
        tools=[{"pip": "linter==2.0", "program": "linter"}],
        **reads("expr $(linter) + $(cat score)"),
    )
    assert [row["metrics"]["score"] for row in run.json["iterations"]] == [12, 4]
    assert run.stderr.count(f"{SUPPLIED}linter 2.0 (the project has 1.0).") == 1
    assert [path.name for path in packages.glob("linter-*")] == ["linter-1.0.dist-info"]


def test_the_projects_own_tool_is_used_if_it_will_do(project, packages, publish):
    install(project, packages, "linter", "1.0")
    publish("linter", "2.0")
    done = measure(project, "linter", {"pip": "linter>=1", "program": "linter"})
    assert (done.json["metrics"], SUPPLIED in done.stderr) == ({"score": 1}, False)


def test_a_supplied_program_hides_neither_python_nor_its_packages(project, packages, publish):
    install(project, packages, "shared", "1.0")
    publish("shared", "5.0")
    publish("linter", "2.0", requires=["shared>=5"])
    tool = {"pip": "linter", "program": "linter"}
    done = measure(project, "echo $(linter)$(shared)$(python3 -m shared)", tool)
    assert done.json["metrics"] == {"score": 211}


def test_a_library_suits_the_projects_packages_and_hides_none(project, packages, publish):
    install(project, packages, "runner", "1.0")
    publish("runner", "1.0")
    publish("runner", "5.0")
    publish("plugin", "2.0", requires=["runner"])
    publish("plugin", "3.0", requires=["runner>=5"])
    command = "echo $(python3 -m plugin)$(python3 -m runner)"
    done = measure(project, command, {"pip": "plugin"}, env={"PYTHONPATH": "src"})
    assert (done.json["metrics"], f"{SUPPLIED}plugin 2.0." in done.stderr) == ({"score": 21}, True)


def test_a_pinned_library_that_the_project_would_hide_is_refused(project, packages):
    install(project, packages, "plugin", "1.0")
    error = measure(project, "python3 -m plugin", {"pip": "plugin==2.0"}).json["error"]
    assert "own plugin 1.0 would be imported instead" in error
    assert "`pip install plugin==2.0`" in error


def test_an_environment_without_pip_is_supplied_once_and_then_from_the_cache(project, publish):
    make_venv(project.root / ".venv")
    publish("plugin", "2.0")
    assert measure(project, "python3 -m plugin", {"pip": "plugin"}).json["metrics"] == {"score": 2}
    (project.outside / "index/plugin-2.0-py3-none-any.whl").unlink()
    assert measure(project, "python3 -m plugin", {"pip": "plugin"}).json["metrics"] == {"score": 2}


def test_several_runs_may_install_the_same_tool_at_once(project, packages, publish):
    publish("linter", "2.0")
    recipe = project.recipe(tools=[{"pip": "linter", "program": "linter"}], **reads("linter"))
    command = [sys.executable, "-m", "improve", "measure", recipe, "--json"]
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(subprocess.check_output, [command] * 3))
    assert [json.loads(output)["metrics"] for output in outputs] == [{"score": 2}] * 3
    assert len(list((Path.home() / "cache/tools").iterdir())) == 1


def test_a_failed_install_names_the_projects_own_manager(project, packages, publish):
    project.commit({"uv.lock": ""})
    install(project, packages, "ruff", "0.1")
    done = measure(project, "ruff", {"pip": "ruff==0.6.9", "program": "ruff"})
    assert (done.code, "run `uv add --dev ruff==0.6.9`" in done.json["error"]) == (1, True)


@pytest.mark.parametrize("pin", ["", f"=={metadata.version('ruff')}"])
def test_the_ruff_that_ships_with_improve_needs_no_download(project, packages, publish, pin):
    done = measure(project, "ruff --version && echo 1", {"pip": f"ruff{pin}", "program": "ruff"})
    assert (done.code, f"{SUPPLIED}ruff {metadata.version('ruff')}." in done.stderr) == (0, True)


def test_a_program_that_the_packages_lack_is_named(project, packages, publish):
    publish("linter", "2.0")
    error = measure(project, "lint", {"pip": "linter", "program": "lint"}).json["error"]
    assert "there is no program 'lint' in linter" in error


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        ({"program": "c8"}, "either 'pip' or 'npm'"),
        ({"pip": "a", "npm": "b"}, "either 'pip' or 'npm'"),
        ({"pip": "--index-url=x"}, "is no Python requirement"),
        ({"npm": "c8@latest"}, "is no npm package"),
        ({"pip": "a", "program": "../a"}, "cannot name a program"),
    ],
)
def test_a_bad_entry_is_refused(project, tool, message):
    done = measure(project, "true", tool)
    assert (done.code, message in done.json["error"]) == (2, True)


@pytest.mark.parametrize(
    ("versions", "accepted", "refused"),
    [
        ("10", "10.1.3", "1.0.0"),
        ("1.9", "1.9.4", "1.10.0"),
        ("1.9.4", "1.9.4", "1.9.40"),
        ("^1.2.3", "1.10.0", "1.2.2"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("2.0.0-beta.1", "2.0.0-beta.1", "2.0.0"),
        ("2", "2.0.0", "2.0.0-beta.1"),
    ],
)
def test_npm_versions_are_compared_as_npm_does(versions, accepted, refused):
    package = NpmPackage.parse(f"@scope/tool@{versions}")
    assert (package.accepts(accepted), package.accepts(refused)) == (True, False)


def test_the_programs_of_a_package_and_of_its_workspace_are_on_the_path(project, monkeypatch):
    project.commit({"app/package.json": "{}", "app/score": "10\n", ".gitignore": "node_modules\n"})
    programs = {
        "node_modules/.bin/passes": "true",
        "node_modules/.bin/count": "echo 0",
        "app/node_modules/.bin/count": "cat score",
    }
    for path, command in programs.items():
        project.write({path: f"#!/bin/sh\n{command}\n"})
        (project.root / path).chmod(0o755)
    project.write({"node_modules/count/package.json": '{"version": "1.2.0"}'})
    monkeypatch.chdir("app")
    tools = [{"npm": "count@1", "program": "count"}]
    run = project.run("echo 20 > score", guards=[{"run": "passes"}], tools=tools, **reads("count"))
    assert (run.json["result"], SUPPLIED in run.stderr) == ("ACHIEVED", False)


def test_a_program_of_the_projects_does_not_hide_an_agent_from_the_worker(project, monkeypatch):
    programs = {project.outside / "bin/codex": 20, project.root / "node_modules/.bin/codex": 0}
    for path, score in programs.items():
        project.write({path: f"#!/bin/sh\necho {score} > score\n"})
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(project.outside / "bin"), prepend=":")
    assert project.run("codex").column("metrics") == [{"score": 20}]


def test_the_version_of_a_package_that_is_not_installed_is_asked_for(project):
    project.commit({"pnpm-lock.yaml": "", "package.json": '{"devDependencies": {"vitest": "3"}}'})
    error = measure(project, "true", {"npm": "@vitest/coverage-v8@$vitest"}).json["error"]
    assert error == "vitest is not installed in the project. Run `pnpm install`."


def test_npm_tools_are_refused_under_plug_n_play(project):
    project.commit({"package.json": "{}", ".pnp.cjs": ""})
    error = measure(project, "c8", {"npm": "c8", "program": "c8"}).json["error"]
    assert "`yarn config set nodeLinker node-modules && yarn install`" in error
