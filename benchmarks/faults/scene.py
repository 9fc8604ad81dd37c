"""A user's repository with a home of its own, in which to run improve as a person would."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

import improve
from improve.files import remove

PATIENCE = 180  # seconds, after which a process counts as hung
COMMITTED = {
    "score": "10\n",
    "notes.txt": "notes\n",
    "plan.txt": "plan\n",
    "src/app.py": "APP = 1\n",
    "src/deep/data.txt": "data\n",
    ".gitignore": ".env\n*.local\n__pycache__/\n",
}
UNTRACKED = {"draft.txt": "draft\n", "sketches/one.txt": "one\n"}
IGNORED = {".env": "KEY=1\n", "src/settings.local": "settings\n", "store.local/deep/blob": "blob\n"}
_PROGRAMS = (
    "cat chmod dirname env find git grep head ln mkdir mkfifo mv rm setsid sh sleep touch true yes"
)
# A session's leader takes the first terminal that it opens.
_ON_A_TERMINAL = ["/bin/sh", "-c", ': <> "$0"; exec "$@"']


def _bound_by_permissions() -> list[str]:
    """`chmod 000` means nothing to root, unless it gives up the right to ignore it."""
    setpriv = shutil.which("setpriv", path=os.defpath)
    if not setpriv or os.geteuid() != 0:
        return []
    command = [setpriv, "--bounding-set=-dac_override,-dac_read_search"]
    works = subprocess.run([*command, "true"], capture_output=True).returncode == 0
    return command if works else []


class Scene:
    def __init__(self, folder: Path, in_place: bool) -> None:
        self.folder, self.in_place, self.root = folder, in_place, folder / "project"
        for name in ("project", "home", "tmp", "bin"):
            (folder / name).mkdir()
        for name in _PROGRAMS.split():
            if found := shutil.which(name):
                (folder / "bin" / name).symlink_to(found)
        self.env = {
            "PATH": f"{folder / 'bin'}:{Path(sys.executable).parent}",  # for pytest and Ruff
            "LANG": "C.UTF-8",
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "IMPROVE_CACHE_DIR": str(folder / "cache"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONPATH": str(Path(improve.__file__).parent.parent),
            "SCENE": str(folder),
            # Its path shows whose it is, even with no environment.
            "NAP": str(folder / "bin/sleep"),
        }
        self.keyboard, self._terminal = os.openpty()
        self._prefix = [*_ON_A_TERMINAL, os.ttyname(self._terminal), *_bound_by_permissions()]

    def git(self, *args: str) -> str:
        command = ["git", "--no-optional-locks", *args]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, check=True)
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def furnish(self, more_files: int, files: dict[str, str]) -> None:
        self.git("init", "-q", "--initial-branch=main")
        settings = {
            "user.name": "A User",
            "user.email": "user@example.com",
            "alias.st": "status",
            "gc.auto": "0",
        }
        for setting in settings.items():
            self.git("config", *setting)
        bulk = {f"bulk/{n // 100}/{n}.txt": f"{n % 100}\n" for n in range(more_files)}
        self.write(COMMITTED | files | bulk)
        self.git("add", "-A")
        self.git("commit", "-qm", "Begin")
        self.git("tag", "-am", "A release", "v1")
        self.git(
            "branch",
            "feature",
            self.git("commit-tree", "-p", "HEAD", "-m", "Unmerged", "HEAD^{tree}"),
        )
        self.git("branch", "old")
        self.write({"notes.txt": "stashed\n"})
        self.git("stash", "-q")
        self.write(UNTRACKED | IGNORED)
        if not self.in_place:
            self.write({"notes.txt": "staged\n", "added.txt": "added\n"})
            self.git("add", "notes.txt", "added.txt")
            self.write({"notes.txt": "staged, then edited\n", "plan.txt": "unstaged\n"})
            self.write({"src/__pycache__/app.cpython-311.pyc": "compiled\n"})

    def recipe(self, script: str, timeout: float = 60, **keys: object) -> list[str]:
        """The arguments that start a run with this worker."""
        measure = {"command": "cat score", "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
        data = {
            "goal": "maximize score",
            "measure": measure,
            "worker": {"command": script, "timeout": timeout},
        }
        path = self.folder / "faults.yaml"
        given = {key: value for key, value in (data | keys).items() if value is not None}
        path.write_text(json.dumps(given))
        flags = ["--in-place"] if self.in_place else []
        return ["run", str(path), *flags]

    def start(self, *args: str, **env: str) -> "subprocess.Popen[bytes]":
        command = [*self._prefix, sys.executable, "-m", "improve", *args, "--json"]
        with (
            (self.folder / "stdout").open("wb") as stdout,
            (self.folder / "stderr").open("wb") as stderr,
        ):
            streams = {"stdin": self._terminal, "stdout": stdout, "stderr": stderr}
            return subprocess.Popen(
                command, cwd=self.root, env=self.env | env, start_new_session=True, **streams
            )

    def finish(self, process: "subprocess.Popen[bytes]") -> dict:
        """What the process printed as its result, or else an `error`."""
        try:
            process.wait(PATIENCE)
            return json.loads((self.folder / "stdout").read_bytes())
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            return {"error": "it hung"}
        except ValueError:
            return {
                "error": f"exit {process.returncode}: {(self.folder / 'stderr').read_text()[-300:]}"
            }

    def processes(self) -> list[psutil.Process]:
        """All that is alive and was started from this scene, found without improve's own marks."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                is_nap = process.cmdline()[:1] == [self.env["NAP"]]
                if is_nap or process.environ().get("SCENE") == str(self.folder):
                    found.append(process)
        return found

    def close(self) -> None:
        kill(self.processes())
        os.close(self.keyboard)
        os.close(self._terminal)
        remove(self.folder)


@contextlib.contextmanager
def staged(
    in_place: bool, more_files: int = 0, files: dict[str, str] | None = None
) -> Iterator[Scene]:
    scene = Scene(Path(tempfile.mkdtemp(prefix="improve-faults-")).resolve(), in_place)
    with contextlib.closing(scene):
        scene.furnish(more_files, files or {})
        yield scene


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def reaches(
    process: "subprocess.Popen[bytes]", condition: Callable[[], object], seconds: float = PATIENCE
) -> bool:
    """Whether the condition comes true while the process lives."""
    give_up = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < give_up:
        if condition():
            return True
        time.sleep(0.003)
    return False


def by_iteration(commands: list[str]) -> str:
    cases = "".join(f"{number}) {command}\n;; " for number, command in enumerate(commands, 1))
    return f"case $IMPROVE_ITERATION in {cases}esac"
