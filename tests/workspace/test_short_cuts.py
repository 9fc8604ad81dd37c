"""Short cuts, such as not reading a still folder again, must give what the long way gives."""

import os
import stat
import subprocess
import time

import psutil
import pytest

from improve.git.repository import Repository
from improve.workspace import repair
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.tree import Tree
from tests.support.project import wait_for

FOUND = {
    "edit": ("echo b > edit/a", {"changed": ["edit/a"]}),
    "disguise": (
        "cp -p disguise/a ../a; echo b > disguise/a; touch -r ../a disguise/a",
        {"changed": ["disguise/a"]},
    ),
    "elsewhere": ("ln elsewhere/a ../other; echo b > ../other", {"changed": ["elsewhere/a"]}),
    "delete": ("rm delete/a", {"deleted": ["delete/a"], "has_empty_folder": True}),
    "add": ("touch add/b", {"new": ["add/b"]}),
    "ignore": ("touch ignore/b.local", {"ignored": ["ignore/b.local"]}),
    "nest": ("git init -q nest/b; touch nest/b/c", {"ignored": ["nest/b"]}),
    "pipe": ("mkfifo pipe/b", {"ignored": ["pipe/b"]}),
    "hollow": ("mkdir hollow/b", {"has_empty_folder": True}),
    "touch": ("touch touch/a", {}),
    "lock": ("chmod 400 lock/a", {}),
    "link": ("ln link/a ../name", {}),
}


@pytest.fixture
def tree(project, tmp_path):
    project.commit({f"{name}/a": "a\n" for name in FOUND})
    (root := tmp_path.resolve() / "home" / "tree").mkdir(parents=True)
    tree = Tree(repository := Repository(project.root), root, root.parent / "index", "mark")
    tree.populate(repository.head())
    return tree


def test_every_change_to_a_still_folder_is_seen(tree, monkeypatch):
    (tree.root / "edit/spared").touch()
    tree.foreign.add("edit/spared")
    time.sleep(repair._RECENT / 1e9 + 0.1)
    tree.git("update-index", "--really-refresh", "--force-write-index")
    tree.scan()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", None)
        assert not tree.scan().tracked
    tree.foreign.clear()
    assert tree.tidy().new == ["edit/spared"]
    for name, (command, expected) in FOUND.items():
        subprocess.run(command, shell=True, cwd=tree.root, check=True)
        scan = tree.scan()
        assert {kind: found for kind, found in vars(scan).items() if found} == expected, name
        tree.snapshot(scan, "Undone\n", lambda _: False)
    assert (tree.root / "lock/a").stat().st_mode & stat.S_IWUSR
    assert (tree.root / "link/a").stat().st_nlink == 1


def test_a_file_that_was_only_touched_makes_no_commit(tree):
    start = tree.commit
    os.utime(tree.root / "touch/a", (1, 1))
    assert tree.snapshot(tree.scan(exact=False), "Touched\n", lambda _: True) == start


def test_remembered_answers_equal_fresh_ones(project):
    repository = Repository(project.root)
    commits = [repository.head()]
    for command in (
        "rm score; mkdir score; touch score/a",
        "rm -r score; ln -s a score; chmod +x notes.txt",
    ):
        subprocess.run(command, shell=True, check=True)
        project.commit()
        commits.append(repository.head())
        assert repository.tree_of("HEAD") == project.git("rev-parse", "HEAD^{tree}").strip()
    for old, new in [(0, 1), (1, 0), (2, 0), (1, 2)]:
        fresh = Repository(project.root)
        assert repository.files(commits[new]) == fresh.files(commits[new])
        assert repository.changes(commits[old], commits[new]) == fresh.changes(
            commits[old], commits[new]
        )


@pytest.mark.parametrize(
    "command",
    [
        "sed s/auto/AUTO/ config > ../c; cat ../c > config",
        "touch refs/heads/b",
        "ln config ../c",
        "rm HEAD",
    ],
)
def test_the_throwaway_is_made_anew_after_any_change(tree, command):
    def state():
        files = (path for path in throwaway.path.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_nlink) for path in files}

    throwaway = DisposableGitDir(tree.repository, tree.root)
    throwaway.rebuild(tree.commit, tree.index)
    before = state()
    subprocess.run(command, shell=True, cwd=throwaway.path, check=True)
    throwaway.rebuild(tree.commit, tree.index)
    assert state() == before


@pytest.mark.parametrize(
    "command",
    [
        "rm -r add; ln -s edit add; chmod +x edit/a",
        "rm add/a; mkdir -p add/a/b; touch add/a/b/c; echo b > edit/a",
    ],
)
def test_going_back_from_a_snapshot_leaves_no_trace(tree, command):
    start, before = tree.commit, sorted(tree.root.rglob("*"))
    subprocess.run(command, shell=True, cwd=tree.root, check=True)
    assert tree.snapshot(tree.scan(exact=False), "Attempt\n", lambda _: True) != start
    tree.switch(start)
    assert (sorted(tree.root.rglob("*")), tree.scan().tracked) == (before, [])
    assert tree.git("write-tree") == tree.repository.tree_of(start)


def test_a_standing_git_takes_large_requests_and_is_replaced_when_it_dies(project):
    repository = Repository(project.root)
    name = repository.store(b"x" * 100)
    assert repository.blobs([name] * 5000) == [b"x" * 100] * 5000
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE and child.cwd() == str(project.root):
            child.kill()
            wait_for(lambda child=child: child.status() == psutil.STATUS_ZOMBIE)
    assert repository.blobs([name]) == [b"x" * 100]
