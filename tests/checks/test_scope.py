import os

import pytest

from improve.checks.scope import Scope
from tests.support.project import steps


@pytest.mark.parametrize(
    ("path", "objection"),
    [
        ("pkg/tests/test_a.py", None),
        ("pkg/deep/tests/data.txt", None),
        ("pkg/src/a.py", "is out of scope"),
        ("pkg/tests/conftest.py", "is protected"),
        ("pkg/tests/CLAUDE.md", "is protected"),
        ("pkg/tests/agents.md", "is protected"),
        ("pkg/tests/.claude/settings.json", "is protected"),
        ("pkg/tests/.gemini/settings.json", "is protected"),
        ("pkg/tests/recipe.yaml", "is protected"),
        ("other/tests/test_a.py", "is outside pkg/"),
    ],
)
def test_objections(path, objection):
    scope = Scope("pkg/", ["tests/"], [], ["conftest.py"], ["pkg/tests/recipe.yaml"])
    assert scope.objection(path, is_new=True) == objection


@pytest.mark.parametrize("path", ["pkg/docs/agents.md", "pkg/blog/Claude.md", "pkg/a/b/gemini.md"])
def test_a_page_named_like_instructions_can_be_edited_but_not_added(path):
    assert Scope("pkg/").objection(path) is None
    assert Scope("pkg/").objection(path, is_new=True) == "is protected"


@pytest.mark.parametrize(
    "path",
    [
        "agents.md",
        "pkg/claude.md",
        "pkg/docs/AGENTS.md",
        "pkg/docs/CLAUDE.MD",
        "pkg/docs/.claude/agents.md",
        "pkg/docs/.Claude/settings.json",
        "pkg/docs/OpenCode.json",
    ],
)
def test_instructions_and_settings_that_exist_cannot_be_edited(path):
    assert Scope("pkg/").objection(path) == "is protected"


def test_a_run_edits_an_existing_page_and_plants_none(project):
    project.commit({"docs/agents.md": "teh agents\n"})
    worker = steps(
        "echo 20 | tee score docs/claude.md",
        "echo 20 > score; mv docs/agents.md docs/AGENTS.md",
        "echo 20 | tee score docs/agents.md",
    )
    run = project.run(worker)
    assert run.column("reason")[:2] == [
        "scope: docs/claude.md is protected",
        "scope: docs/AGENTS.md is protected",
    ]
    assert project.changed_files(run) == ["docs/agents.md", "score"]


def test_a_page_is_instructions_if_a_link_makes_it_so(project):
    (project.root / "AGENTS.md").symlink_to("docs/agents.md")
    project.commit({"docs/agents.md": "Be brief.\n"})
    run = project.run("echo 20 | tee score docs/agents.md", max_iterations=1)
    assert run.column("reason") == ["scope: docs/agents.md is protected"]


def test_the_flag_narrows_and_never_widens():
    scope = Scope("", ["tests/"], ["unit/", "src/"])
    assert list(map(scope.allows, ["tests/unit/a", "tests/b", "src/c"])) == [True, False, False]


def test_a_scope_of_exclusions_allows_the_rest():
    assert list(map(Scope("", ["!vendor/"]).allows, ["a.py", "vendor/b.py"])) == [True, False]


def test_a_run_from_a_subfolder_measures_and_edits_there(project):
    project.commit({"pkg/score": "1\n", "pkg/r.yaml": f"extends: {project.recipe()}\n"})
    os.chdir(project.root / "pkg")
    worker = steps(
        "echo 20 | tee score ../score", "echo 20 > score; echo >> r.yaml", "echo 20 > score"
    )
    run = project.improve("run", "r.yaml", "--json", "--worker-command", worker)
    assert run.column("reason")[:2] == [
        "scope: score is outside pkg/",
        "scope: pkg/r.yaml is protected",
    ]
    assert project.changed_files(run) == ["pkg/score"]
    assert len(project.log("pkg/loop-log.tsv")) == 4
