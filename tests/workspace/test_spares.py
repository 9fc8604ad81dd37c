"""A workspace's copy of a large ignored folder is used again, but only as it was made."""

import os
import shutil
import time

import pytest

from improve.workspace import folders, spares
from improve.workspace.copies import Copier
from tests.support.project import scores

LIBRARY = "node_modules/lib/index.js"


@pytest.fixture
def packages(project, monkeypatch):
    monkeypatch.setattr(spares, "LEAST_FILES", 2)
    project.commit({".gitignore": "node_modules/\n"})
    project.write({LIBRARY: "one\n", "node_modules/lib/other.js": "", "node_modules/.cache/a": "a"})
    project.write({"node_modules/twin/index.js": "1\n", "node_modules/twin/other.js": ""})
    return project


@pytest.fixture
def copied(monkeypatch):
    """The paths that were really copied."""
    paths = []
    copy_anew = Copier.copy_anew
    monkeypatch.setattr(
        Copier, "copy_anew", lambda self, path: paths.append(path) or copy_anew(self, path)
    )
    return paths


def stored():
    return sorted((folders.cache_folder() / "workspaces" / folders.SPARES).glob("*"))


def seen_by_a_run(project, then="true"):
    """Give the names and the content of what a worker finds in node_modules."""
    seen = project.outside / "seen"
    look = f"{{ find node_modules | sort; find node_modules -type f | sort | xargs cat; }} > {seen}"
    project.run(f"{look}; {then}", max_iterations=1)
    return seen.read_text()


def test_a_second_run_copies_only_the_caches(packages, copied):
    first = seen_by_a_run(packages)
    assert copied == ["node_modules"]
    assert seen_by_a_run(packages) == first
    assert copied == ["node_modules", "node_modules/.cache"]
    assert len(stored()) == 1


@pytest.mark.parametrize(
    "edit",
    [
        f"echo two > {LIBRARY}",
        f"cp -p {LIBRARY} was; echo two > {LIBRARY}; touch -r was {LIBRARY}; rm was",
        "mv node_modules/lib node_modules/renamed",
        "mkdir node_modules/empty",
        "cd node_modules; mv lib was; mv twin lib; mv was twin; cd ..",
        "echo b > node_modules/.cache/a",
        "mkdir node_modules/lib/__pycache__; echo b > node_modules/lib/__pycache__/b",
        "touch node_modules/lib/CACHEDIR.TAG",
        "rm -r node_modules; ln -s {root}/node_modules node_modules",
    ],
)
@pytest.mark.parametrize("by", ["worker", "measurement"])
def test_no_edit_reaches_the_checkout_or_a_later_run(packages, edit, by):
    edit = edit.replace("{root}", str(packages.root))
    first = seen_by_a_run(packages)
    if by == "worker":
        packages.run(f"{edit}; echo 20 > score")
    else:
        measure = {"command": f"{edit}; cat score", "patterns": {"score": r"^(\d+)$"}}
        packages.run(scores(), measure=measure | {"noise": "none"}, max_iterations=0)
    assert (packages.root / LIBRARY).read_text() == "one\n"
    assert seen_by_a_run(packages) == first


def test_a_change_in_the_checkout_outdates_the_spare(packages):
    seen_by_a_run(packages)
    packages.write({LIBRARY: "two\n"})
    assert seen_by_a_run(packages).endswith("two\n1\n")
    assert len(stored()) == 1


def test_a_spare_that_has_lost_a_file_is_not_used(packages):
    first = seen_by_a_run(packages)
    (stored()[0] / "content/lib/other.js").unlink()
    assert seen_by_a_run(packages) == first


def test_a_launcher_names_the_workspace_that_it_is_in(packages):
    launcher = f'#!/bin/sh\necho "{packages.root}/node_modules"\n'
    packages.write({"node_modules/.bin/where": launcher})
    answers = packages.outside / "answers"
    check = f'[ "$(sh node_modules/.bin/where)" = "$PWD/node_modules" ] && echo yes >> {answers}'
    for _ in range(3):
        packages.run(check, max_iterations=1)
    assert answers.read_text() == "yes\n" * 3


def test_spares_are_bounded_by_age_and_size_and_clean_removes_them(packages, monkeypatch):
    seen_by_a_run(packages)
    [spare] = stored()
    old = shutil.copytree(spare, spare.with_name("of-another-project"))
    long_ago = time.time() - (spares.MOST_DAYS + 1) * 86_400
    os.utime(old, (long_ago, long_ago))
    seen_by_a_run(packages)
    assert len(stored()) == 1 and not old.exists()

    assert "Removed the spare copies of 1 folder." in packages.improve("clean").stdout
    assert stored() == []
    monkeypatch.setattr(spares, "MOST_BYTES", 3)
    seen_by_a_run(packages)
    assert stored() == []


def test_ignored_files_have_a_limit_in_all_and_the_largest_are_left_out(project, monkeypatch):
    monkeypatch.setattr("improve.workspace.ignored_files.MAX_UNASKED", 10)
    project.commit({".gitignore": "*.data\n"})
    project.write({"a.data/.cache/a": "7 bytes", "b.data": "four", "c.data": "five!"})
    run = project.run(f"ls -d *.data > {project.outside}/seen", max_iterations=1)
    assert (project.outside / "seen").read_text().split() == ["b.data", "c.data"]
    assert "may take 500 MB in all: a.data. List any that is needed" in run.stderr


def test_a_missing_test_runner_is_found_before_anything_is_copied(packages, copied):
    package = '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}'
    packages.commit({"package.json": package, "a.test.js": 'test("a", () => {})\n'})
    run = packages.improve("run", "coverage", "--worker-command", "true")
    assert "Jest is not installed. Run `npm install`." in run.stderr
    assert copied == []
