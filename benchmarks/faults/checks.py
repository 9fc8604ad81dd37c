"""What must hold after any run.

Each check yields a sentence for every breach, and reads only what a user could.
"""

import os
import stat
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faults.scene import Scene

LOG = "loop-log.tsv"
_CACHES = {"__pycache__", ".pytest_cache", ".ruff_cache"}


@dataclass(frozen=True)
class Belongings:
    head: str
    files: dict[str, tuple[int, bytes]]
    views: dict[str, object]

    @classmethod
    def of(cls, scene: Scene) -> "Belongings":
        refs = scene.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        may_move = ("refs/improve/", "refs/heads/improve/")
        if scene.in_place:
            may_move += ("refs/heads/main ",)
        views = {
            "branches or tags": [line for line in refs if not line.startswith(may_move)],
            "current branch": scene.git("rev-parse", "--symbolic-full-name", "HEAD"),
            "stash": scene.git("stash", "list", "--format=%H %gs"),
            "config": (scene.root / ".git/config").read_bytes(),
            "hooks": _files(scene.root / ".git/hooks"),
            "index": _staged(scene) if scene.in_place else (scene.root / ".git/index").read_bytes(),
        }
        files = _files(scene.root)
        if scene.in_place:  # where the project's tools write their caches, as they always do
            files = {name: it for name, it in files.items() if _CACHES.isdisjoint(name.split("/"))}
        return cls(scene.git("rev-parse", "HEAD"), files, views)


def _staged(scene: Scene) -> list[str]:
    """How the index differs from HEAD and the files, and the entries that git is told to skip."""
    marked = [
        line for line in scene.git("ls-files", "-v").splitlines() if not line.startswith("H ")
    ]
    return marked + scene.git("status", "--porcelain", "-uno").splitlines()


def _files(root: Path, below: str = "") -> dict[str, tuple[int, bytes]]:
    found = {}
    for name in {below + name for name in os.listdir(root / below)} - {".git", ".improve", LOG}:
        path = root / name
        mode = path.lstat().st_mode
        target = os.fsencode(os.readlink(path)) if stat.S_ISLNK(mode) else b""
        found[name] = (mode, path.read_bytes() if stat.S_ISREG(mode) else target)
        if stat.S_ISDIR(mode):
            found |= _files(root, f"{name}/")
    return found


def log_of(scene: Scene) -> str:
    return (scene.root / LOG).read_text() if (scene.root / LOG).exists() else ""


def breaches(scene: Scene, before: Belongings, result: dict) -> list[str]:
    found = [f"a process survived: {process}" for process in scene.processes()]
    if stopped := result.get("error") or (result["stop"] == "error" and result["reason"]):
        found.append(f"the run failed: {stopped}")
    try:
        found += _untouched(scene, before)
        if "iterations" in result:
            found += [*_keeps(scene, before, result), *_rows(scene, result)]
        scene.git("fsck", "--connectivity-only")
    except (OSError, subprocess.CalledProcessError) as error:
        found.append(f"the repository is damaged: {error}")
    return found


def _untouched(scene: Scene, before: Belongings) -> Iterator[str]:
    after = Belongings.of(scene)
    names = scene.git("diff", "-z", "--name-only", "--no-renames", before.head, after.head)
    kept = names.split("\0")[:-1] if scene.in_place else []
    excused = {str(place) for path in kept for place in (path, *Path(path).parents)}
    tracked = scene.git("ls-tree", "-rtz", "--name-only", before.head).split("\0")
    excused -= before.files.keys() - set(tracked)
    for path in sorted({*before.files, *after.files} - excused):
        if before.files.get(path) != after.files.get(path):
            yield f"the user's file {path!a} changed"
    yield from (
        f"the user's {name} changed"
        for name, view in before.views.items()
        if after.views[name] != view
    )
    yield from (
        f"a lock was left: {path.relative_to(scene.root)}"
        for path in (scene.root / ".git").rglob("*.lock")
    )


def _keeps(scene: Scene, before: Belongings, result: dict) -> Iterator[str]:
    keeps = [row["commit"] for row in result["iterations"] if row["verdict"] == "keep"]
    on_branch = scene.git(
        "rev-list", "--reverse", f"{before.head}..{result['branch'] or 'HEAD'}"
    ).split()
    if on_branch != keeps:
        counts = f"it has {len(on_branch)} commits for {len(keeps)}"
        yield f"the branch does not hold exactly the keeps: {counts}"


def _rows(scene: Scene, result: dict) -> Iterator[str]:
    header, *lines = [line.split("\t") for line in log_of(scene).splitlines()] or [[]]
    rows = [dict(zip(header, line, strict=False)) for line in lines]
    logged = [(row.get("iteration"), row.get("verdict"), row.get("commit")) for row in rows]
    wanted = [
        (str(n), row["verdict"], row["commit"] or "") for n, row in enumerate(result["iterations"])
    ]
    if logged != wanted or any(len(line) != len(header) for line in lines):
        yield f"the log has lost, doubled or torn a row: it has {[row[0] for row in logged]}"
    if not (scene.root / ".improve/runs" / result["run"] / "report.md").exists():
        yield "there is no report"
