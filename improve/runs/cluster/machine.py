"""What runs in a Dask worker: a station's call, on a copy of the journal, with this machine's own environment."""

import fcntl
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

from distributed import get_worker

from improve.errors import ImproveError, describe
from improve.evaluate import Evaluation
from improve.git.command import Git
from improve.git.repository import Repository
from improve.process import OutOfTime, Shell
from improve.process.interrupts import Interrupted
from improve.record.events import Event, Proposed, Saved
from improve.record.history import History
from improve.record.journal import STATE, Journal, Listener
from improve.runs.cluster import bundles
from improve.runs.cluster.messages import Call, Project, Reply, masked
from improve.runs.executor import LocalStation, tidy_after
from improve.workspace import folders
from improve.workspace.base import Workspace
from improve.workspace.separate import SeparateWorkspace, fresh_workspace

_CACHED = "refs/cached"
_MOST_TIPS = 100
_LONGEST_IDLE = 3600  # seconds that the workspace of a runner that died stays


@dataclass
class _Place:
    workspace: Workspace
    stack: ExitStack
    run: str
    idle_since: float = field(default_factory=time.monotonic)


_idle: dict[str, _Place] = {}  # by station. One that is in use is in no list
_stops: dict[str, threading.Event] = {}  # by call


def installed() -> str:
    return version("improve-loop")


def cached(project: Project) -> list[str]:
    """The latest commits that the machine has of the project."""
    options = ("--sort=-committerdate", f"--count={_MOST_TIPS}", "--format=%(objectname)")
    return _repository(project).git("for-each-ref", *options, _CACHED).split()


def stop(call: str) -> None:
    _stops.setdefault(call, threading.Event()).set()


def release(run: str) -> None:
    for name, place in list(_idle.items()):
        is_over = place.run == run or time.monotonic() - place.idle_since > _LONGEST_IDLE
        if is_over and _idle.pop(name, None) is place:
            threading.Thread(
                target=place.stack.close
            ).start()  # the worker's event loop must not wait


def serve(call: Call) -> Reply:
    reply, repository = Reply(), _repository(call.project)
    with tempfile.TemporaryDirectory(prefix="improve-") as scratch, _watched(call) as stopped:
        journal = _copy_of_journal(call, Path(scratch), reply)
        try:
            bundles.unpack(repository, call.bundle)
            with _alone(repository.root):
                repository.set_refs({f"{_CACHED}/{commit}": commit for commit in call.commits})
            with _workspace(call, repository, journal, stopped) as workspace:
                reply.result, reply.byproducts = (
                    _carry_out(call, journal, workspace),
                    workspace.byproducts,
                )
        except (ImproveError, OSError) as error:
            reply.error = describe(error)
        except OutOfTime:
            reply.out_of_time = True
        except Interrupted:
            reply.error = "The call was stopped."
        found = {str(path.relative_to(journal.folder)): path for path in journal.folder.glob("*/*")}
        reply.files = {
            name: path.read_bytes() for name, path in found.items() if name not in call.files
        }
    made = [event.commit for event in reply.events if isinstance(event, Proposed | Saved)]
    made += [reply.result.evidence.commit] if isinstance(reply.result, Evaluation) else []
    reply.bundle = bundles.pack(repository, made, call.commits)
    reply.result, reply.events, reply.error = masked((reply.result, reply.events, reply.error))
    return reply


@contextmanager
def _alone(root: Path) -> Iterator[None]:
    with open(root.parent / "lock", "w") as lock:  # workers on one machine share the cache
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _repository(project: Project) -> Repository:
    root = folders.cache_folder() / "cluster" / project.id / project.name
    (folder := root / project.prefix).mkdir(parents=True, exist_ok=True)
    with _alone(root):
        if not (root / ".git/HEAD").exists():
            Git(root)("init", "-q", f"--object-format={project.object_format}")
        shallow = root / ".git/shallow"
        known = set(shallow.read_bytes().split()) if shallow.exists() else set()
        if not known.issuperset(project.shallow.split()):
            shallow.write_bytes(b"\n".join([*sorted(known.union(project.shallow.split())), b""]))
    return Repository(folder)


@contextmanager
def _watched(call: Call) -> Iterator[threading.Event]:
    """Dask cannot end a task whose runner or scheduler has gone, so the task must look for itself."""
    stopped, worker = _stops.setdefault(call.id, threading.Event()), get_worker()

    def watch() -> None:
        while not stopped.wait(0.25):
            task = worker.state.tasks.get(call.id)
            if (
                task is None
                or task.state == "cancelled"
                or worker.status.name in ("closing", "closed", "failed")
            ):
                stopped.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stopped
    finally:
        _stops.pop(call.id).set()


def _copy_of_journal(call: Call, scratch: Path, reply: Reply) -> Journal:
    class Recorder(Listener):
        def event(self, event: Event, history: History) -> None:
            reply.events.append(event)

    folder = scratch / STATE / "runs" / call.run
    for name, content in call.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    journal = Journal.read(folder)
    journal.listeners = [Recorder()]
    return journal


@contextmanager
def _workspace(
    call: Call, repository: Repository, journal: Journal, stopped: threading.Event
) -> Iterator[Workspace]:
    """It is kept for the station's next call, unless this one goes wrong."""
    history, place = journal.history, _idle.pop(call.station, None)
    with place.stack if place else ExitStack() as stack:
        if place:
            workspace = place.workspace
        else:
            home, shell = (
                stack.enter_context(folders.locked_folder(call.run, repository.root)),
                stack.enter_context(Shell()),
            )
            workspace = SeparateWorkspace(repository, history.recipe, home, shell, call.own)
        workspace.shell.deadline = call.seconds_left and time.monotonic() + call.seconds_left
        workspace.shell.stopped, workspace.byproducts = stopped, call.byproducts
        if not place:
            workspace.open(history.head, journal.say if call.method == "vet" else lambda _: None)
        try:
            yield workspace
        except BaseException:
            with suppress(ImproveError, OSError):
                if saved := workspace.close(history.head, f"{history.refs}/unfinished"):
                    journal.append(Saved(len(history.iterations), saved, "the run ended during it"))
            raise
        _idle[call.station] = _Place(workspace, stack.pop_all(), call.run)


def _carry_out(call: Call, journal: Journal, workspace: Workspace) -> object:
    def shell() -> Shell:
        return Shell(workspace.shell.deadline, stopped=workspace.shell.stopped)

    history = journal.history
    fresh = partial(
        fresh_workspace, workspace.repository, history.recipe, call.run, call.own, shell=shell
    )
    station = LocalStation(journal, workspace, fresh)
    with closing(station.evaluator):
        result = getattr(station, call.method)(*call.arguments)
    if isinstance(result, Evaluation):
        tidy_after(station, result, history.head)
    elif call.method in ("baseline", "measure_whole"):
        station.keep(history.head)
    return result
