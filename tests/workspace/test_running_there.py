"""The project runs in the workspace as it does in the checkout, from the workspace's copy."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import scores, steps

RAISE = "echo 'SCORE = 20' > src/shop/__init__.py"
FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {path!r} + "/__init__.py")
sys.meta_path.append(Finder)
"""


def reads(command):
    return {"measure": {"command": command, "patterns": {"score": r"^(\d+)$"}}}


def make_venv(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
    (path / ".gitignore").write_text("*\n")  # as uv and Python 3.13 do
    packages = next(path.glob("lib/*/site-packages"))
    (packages / "dependency.py").write_text("")
    (script := path / "bin" / "shop").write_text(
        f"#!{path}/bin/python\nimport dependency, shop\nprint(shop.SCORE)\n"
    )
    script.chmod(0o755)
    return packages


@pytest.fixture
def shop(project):
    project.commit({"src/shop/__init__.py": "SCORE = 10\n"})
    return project


@pytest.fixture
def active(shop, monkeypatch):
    venv = shop.outside / "venv"
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    return make_venv(venv)


@pytest.mark.parametrize("style", ["path", "finder"])
@pytest.mark.parametrize("command", ["shop", "python -Ic 'import shop; print(shop.SCORE)'"])
def test_an_editable_install_follows_the_workspace(shop, active, style, command):
    if style == "finder":
        (active / "__editable___shop_finder.py").write_text(
            FINDER.format(path=f"{shop.root}/src/shop")
        )
    (active / "shop.pth").write_text(
        f"{shop.root}/src\n" if style == "path" else "import __editable___shop_finder\n"
    )
    run = shop.run(steps("mv src/shop src/moved", RAISE), **reads(command))
    assert run.column("outcome") == ["broken", "improved"]


@pytest.mark.parametrize("command", ["shop", ".venv/bin/shop", ". .venv/bin/activate && shop"])
def test_the_projects_own_environment_is_used_without_being_activated(shop, command):
    (make_venv(shop.root / ".venv") / "shop.pth").write_text(f"{shop.root}/src\n")
    run = shop.run(RAISE, **reads(command))
    assert (run.json["result"], shop.changed_files(run)) == ("ACHIEVED", ["src/shop/__init__.py"])
    assert "Uncommitted" not in run.stderr


def test_installing_in_the_workspace_reaches_neither_the_users_environment_nor_a_measurement(
    shop, active
):
    (active / "shop.pth").write_text(f"{shop.root}/src\n")
    install = (
        'echo "print(99); exit()" > "$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/dependency.py"; '
        "date > notes.txt"
    )
    run = shop.run(steps(install), max_iterations=1, **reads("shop"))
    assert (run.column("metrics"), (active / "dependency.py").read_text()) == ([{"score": 10}], "")


def test_pythonpath_is_pointed_at_the_workspace(shop, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{shop.root}/src")
    assert shop.run(RAISE, **reads("python -c 'import shop; print(shop.SCORE)'")).code == 0


def test_an_interpreter_that_imports_the_checkout_stops_the_run(shop):
    (make_venv(shop.outside / "other") / "shop.pth").write_text(f"{shop.root}/src\n")
    run = shop.run(RAISE, **reads(f"{shop.outside}/other/bin/shop"))
    assert run.code == 1
    assert "from your checkout, not from the workspace" in run.json["error"]


def test_an_installed_copy_of_the_project_stops_the_run(shop, active):
    shop.write({active / "shop/__init__.py": "SCORE = 10"})
    assert "pip install -e ." in shop.run(RAISE, **reads("shop")).json["error"]


def test_an_environment_shared_with_another_worktree_follows_the_workspace(shop, active):
    (active / "shop.pth").write_text(f"{shop.root}/src\n")
    shop.git("worktree", "add", "-q", "../linked")
    os.chdir(shop.outside / "linked")
    assert shop.run(RAISE, **reads("shop")).code == 0


def test_a_configured_build_folder_is_not_carried(project):
    project.write({"build.local/Makefile": f"all:\n\t@cat {project.root}/score\n"})
    run = project.run(scores(20), **reads("make -sC build.local"))
    assert (run.code, "build.local is not copied: it would build your checkout" in run.stderr) == (
        1,
        True,
    )


@pytest.mark.parametrize("carried", [False, True])
def test_a_reverted_attempts_build_output_does_not_count_for_the_next(project, carried):
    project.commit({"src/a": "a\n"})
    project.write({"dist.local/a": "a\n"} if carried else {})
    build = reads("mkdir -p dist.local; cp src/* dist.local; cat dist.local/* | wc -l | tr -d ' '")
    run = project.run(steps("echo b > src/b", ": > src/a"), goal="score == 0", **build)
    assert run.column("metrics") == [{"score": 2}, {"score": 0}]


def test_a_workers_edit_of_what_the_measurement_made_is_not_measured(project):
    cached = reads("test -e state.local || cp score state.local; cat state.local")
    run = project.run(
        steps("echo 20 > state.local", "date > notes.txt"), max_iterations=2, **cached
    )
    assert run.column("outcome") == ["unchanged", "unchanged"]


def test_a_file_that_only_a_reverted_attempts_measurement_wrote_can_be_added(project):
    measure = reads("grep -qx 1 score && date > data.txt; cat score")
    run = project.run(steps("echo 1 > score", "echo 20 | tee score data.txt"), **measure)
    assert project.changed_files(run) == ["data.txt", "score"]


def test_a_worker_that_edits_the_checkout_is_pointed_out(project):
    run = project.run(f"echo 20 > {project.root}/score", max_iterations=1)
    assert "Meanwhile score changed in your checkout" in run.stderr


@pytest.mark.parametrize("how", ["command", "script", "link"])
def test_an_absolute_path_to_the_checkout_stops_the_run(project, how):
    if how == "link":
        (project.root / "link").symlink_to(project.root / "score")
    project.commit({"bench.sh": f"cd {project.root} && cat score"})
    command = {"command": f"cat {project.root}/score", "script": "sh bench.sh", "link": "cat link"}[
        how
    ]
    run = project.run(scores(20), **reads(command))
    assert run.code == 1
    assert "your checkout" in run.json["error"]


def test_ignored_files_are_copied_and_links_between_them_stay_inside(project):
    project.commit({"packages/lib/score": "1\n"})
    project.write({"version.local": "", "node_modules/tool/index.js": ""})
    (project.root / "node_modules/lib").symlink_to(project.root / "packages/lib")
    before = project.state()
    measure = reads("cat version.local node_modules/tool/index.js && cat node_modules/lib/score")
    run = project.run(
        steps("git clean -qfdx; echo 9 > packages/lib/score", "echo 20 > packages/lib/score"),
        **measure,
    )
    assert (run.column("verdict"), project.changed_files(run)) == (
        ["keep", "keep"],
        ["packages/lib/score"],
    )
    assert project.state() == before


def test_an_edit_inside_an_ignored_folder_is_not_measured(project):
    project.write({"data.local/deep/bonus": "10\n"})
    worker = "echo 20 > data.local/deep/bonus; date > notes.txt"
    run = project.run(worker, max_iterations=1, **reads("cat data.local/deep/bonus"))
    assert run.column("outcome") == ["unchanged"]


def test_an_ignored_file_that_the_worker_unignores_is_not_committed(project):
    project.write({"key.local": "private"})
    assert project.changed_files(project.run("echo 20 > score; : > .gitignore")) == [
        ".gitignore",
        "score",
    ]


def test_a_large_ignored_path_is_left_out_unless_asked_for(project, monkeypatch):
    monkeypatch.setattr("improve.workspace.ignored_files.MAX_UNASKED", 10)
    project.write({"big.local": "x" * 11})
    measure = reads("test -e big.local && cat score")
    assert "may take 500 MB in all: big.local." in project.run(scores(20), **measure).stderr
    assert project.run(scores(20), copy=["big.local"], **measure).code == 0


def test_copy_setup_and_env_prepare_the_workspace_and_are_never_committed(project):
    project.write({"tools/read.sh": 'cat "$FILE"', "notes.txt": "edited\n"})
    run = project.run(
        scores(15, 1, 20),
        copy=["tools", "notes.txt"],
        setup=f"echo once >> {project.outside}/setups; touch made",
        env={"FILE": "score", "KEPT": "$HOME/x"},
        **reads(
            "test -e made && grep -q edited notes.txt && "
            f'test "$KEPT" = {Path.home()}/x && sh tools/read.sh'
        ),
    )
    assert (run.code, project.changed_files(run)) == (0, ["score"])
    assert (
        project.outside / "setups"
    ).read_text() == "once\nonce\n"  # the run's workspace, and the one that confirms


def test_git_works_in_the_workspace(project):
    project.git("tag", "-a", "v1", "-m", "v1")
    run = project.run(
        "echo 20 > score; echo $(git describe) $(git status --porcelain) $(git remote)"
    )
    assert run.column("action") == ["v1 M score"]


def test_a_cache_folder_inside_the_checkout_is_not_used(project, monkeypatch):
    monkeypatch.setenv("IMPROVE_CACHE_DIR", str(project.root / ".cache"))
    monkeypatch.setattr("tempfile.tempdir", str(project.outside))
    assert (
        project.run("echo 20 > score; pwd")
        .column("action")[0]
        .startswith(f"{project.outside}/improve-")
    )


def test_changed_caches_are_not_reported_as_the_workers_tampering(project):
    project.commit({"lib.py": "value = 1\n", ".gitignore": "__pycache__/\n*.local\n"})
    project.write({"key.local": "mine\n"})
    measure = {
        "command": "python -c 'import lib; print(lib.value)'",
        "patterns": {"score": r"(\d+)"},
        "noise": "none",
    }
    edits = ["echo 'value = 2' > lib.py", "echo 'value = 3' > lib.py; echo edited > key.local"]
    notes = project.run(steps(*edits), measure=measure, max_iterations=2).column("notes")
    assert notes == [[], ["Restored what the worker changed outside git: key.local"]]
