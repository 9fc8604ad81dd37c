"""Short cuts, such as not reading a still folder again, must give what the long way gives."""

import os
import stat
import subprocess
import time

import pytest

from improve.git.repository import Repository
from improve.workspace import repair
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.tree import Tree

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
    (root := tmp_path.resolve() / "workspace" / "tree").mkdir(parents=True)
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
    scan = tree.scan(files_too=False)
    assert scan.new == ["edit/spared"]
    tree.tidy(scan)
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


@pytest.mark.parametrize(
    "command",
    [
        "sed s/auto/AUTO/ config > ../c; cat ../c > config",
        "touch refs/heads/b",
        "ln config ../c",
        "rm HEAD",
    ],
)
def test_the_disposable_git_dir_is_made_anew_after_any_change(tree, command):
    def state():
        files = (path for path in git_dir.path.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_nlink) for path in files}

    git_dir = DisposableGitDir(tree.repository, tree.root)
    git_dir.rebuild(tree.commit, tree.index)
    before = state()
    subprocess.run(command, shell=True, cwd=git_dir.path, check=True)
    git_dir.rebuild(tree.commit, tree.index)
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
