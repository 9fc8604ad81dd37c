"""What runs in a Dask worker: an executor's operation, with this machine's own environment."""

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
from improve.evaluate.evidence import Evaluation
from improve.git.command import Git
from improve.git.repository import Repository
from improve.process import OutOfTime, Shell
from improve.process.interrupts import Interrupted
from improve.record.events import Event, Proposed, Saved
from improve.record.history import History
from improve.record.journal import Journal, Listener
from improve.runs.cluster import bundles
from improve.runs.cluster.messages import MachineReply, MachineRequest, RemoteRepository, masked
from improve.runs.executor import tidy_after
from improve.runs.local import LocalExecutor
from improve.runs.unfinished import close_workspace
from improve.workspace import folders
from improve.workspace.base import Workspace
from improve.workspace.separate import SeparateWorkspace, clean_workspace

_CACHED = "refs/cached"
_MOST_TIPS = 100
_LONGEST_IDLE = 3600  # seconds that the workspace of a runner that died stays


@dataclass
class _IdleWorkspace:
    """A workspace between two requests of its executor."""

    workspace: Workspace
    stack: ExitStack  # closing it removes the workspace
    run: str
    since: float = field(default_factory=time.monotonic)


class _Recorder(Listener):
    def __init__(self, events: list[Event]) -> None:
        self._events = events

    def event(self, event: Event, history: History) -> None:
        self._events.append(event)


_idle: dict[str, _IdleWorkspace] = {}  # by executor
_stops: dict[str, threading.Event] = {}  # by request


def installed() -> str:
    return version("improve-loop")


def cached(remote: RemoteRepository) -> list[str]:
    """List the latest commits that this machine has of the project."""
    options = ("--sort=-committerdate", f"--count={_MOST_TIPS}", "--format=%(objectname)")
    return _repository(remote).git("for-each-ref", *options, _CACHED).split()


def stop(request: str) -> None:
    _stops.setdefault(request, threading.Event()).set()


def release(run: str) -> None:
    """Remove the workspaces of a run that has ended, and any that have long been idle."""
    for executor, idle in list(_idle.items()):
        is_over = idle.run == run or time.monotonic() - idle.since > _LONGEST_IDLE
        if is_over and _idle.pop(executor, None) is idle:
            threading.Thread(target=idle.stack.close).start()  # Dask's event loop must not wait


def serve(request: MachineRequest) -> MachineReply:
    """Carry out an operation on a copy of the journal, and send back all that it wrote."""
    reply = MachineReply()
    repository = _repository(request.repository)
    with tempfile.TemporaryDirectory(prefix="improve-") as scratch, _watched(request) as stopped:
        journal = Journal.from_content(Path(scratch), request.run, request.journal)
        journal.listeners = [_Recorder(reply.events)]
        try:
            bundles.unpack(repository, request.bundle)
            with _cache_locked(repository.root):
                repository.set_refs({f"{_CACHED}/{commit}": commit for commit in request.commits})
            with _workspace(request, repository, journal, stopped) as workspace:
                reply.result = _carry_out(request, journal, workspace)
                reply.byproducts = workspace.byproducts
        except (ImproveError, OSError) as error:
            reply.error = describe(error)
        except OutOfTime:
            reply.out_of_time = True
        except Interrupted:
            reply.error = "The call was stopped."
        for path in journal.folder.glob("*/*"):
            reply.files[str(path.relative_to(journal.folder))] = path.read_bytes()

    made = [event.commit for event in reply.events if isinstance(event, Proposed | Saved)]
    if isinstance(reply.result, Evaluation):
        made.append(reply.result.evidence.commit)
    reply.bundle = bundles.pack(repository, made, request.commits)
    reply.result = masked(reply.result)
    reply.events = masked(reply.events)
    reply.error = masked(reply.error)
    return reply


def _carry_out(request: MachineRequest, journal: Journal, workspace: Workspace) -> object:
    def shell() -> Shell:
        return Shell(workspace.shell.deadline, stopped=workspace.shell.stopped)

    history = journal.history
    open_clean = partial(
        clean_workspace, workspace.repository, history.recipe, request.run, request.own, shell=shell
    )
    executor = LocalExecutor(journal, workspace, open_clean)
    arguments = request.arguments
    evaluator = executor.evaluator
    with closing(executor):
        match request.operation:
            case "prepare":
                return executor.prepare()
            case "attempt":
                turn, prompt, best = arguments
                return executor.attempt_with_evidence(turn, prompt, best.reading, lambda: best)
            case "evaluate":
                evaluation = executor.evaluate(*arguments)
                tidy_after(executor, evaluation, history.head)
                return evaluation
            case "confirm":
                return evaluator.confirm(*arguments)
            case "measure_clean":
                return evaluator.measure_clean(*arguments)
            case "read_coverage":
                return evaluator.read_coverage(*arguments)
            case "profile":
                return evaluator.profile(*arguments)
            case "baseline":
                evidence = evaluator.baseline(*arguments)
            case "measure_whole":
                evidence = evaluator.measure_whole(*arguments)
    workspace.keep(history.head)
    return evidence


@contextmanager
def _cache_locked(root: Path) -> Iterator[None]:
    with open(root.parent / "lock", "w") as lock:  # Dask workers on one machine share the cache
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _repository(remote: RemoteRepository) -> Repository:
    """Open this machine's cache of the project's commits, and make it if need be."""
    root = folders.cache_folder() / "cluster" / remote.id / remote.name
    folder = root / remote.prefix
    folder.mkdir(parents=True, exist_ok=True)
    with _cache_locked(root):
        if not (root / ".git/HEAD").exists():
            Git(root)("init", "-q", f"--object-format={remote.object_format}")
        shallow = root / ".git/shallow"
        known = set(shallow.read_bytes().split()) if shallow.exists() else set()
        needed = set(remote.shallow.split())
        if not needed <= known:
            shallow.write_bytes(b"".join(commit + b"\n" for commit in sorted(known | needed)))
    return Repository(folder)


@contextmanager
def _watched(request: MachineRequest) -> Iterator[threading.Event]:
    """Give an event that is set when the request should stop.

    Dask cannot end a task whose runner or scheduler has gone, so the task must look for itself.
    """
    stopped = _stops.setdefault(request.id, threading.Event())
    worker = get_worker()

    def watch() -> None:
        while not stopped.wait(0.25):
            task = worker.state.tasks.get(request.id)
            is_abandoned = task is None or task.state == "cancelled"
            if is_abandoned or worker.status.name in ("closing", "closed", "failed"):
                stopped.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stopped
    finally:
        _stops.pop(request.id).set()


@contextmanager
def _workspace(
    request: MachineRequest, repository: Repository, journal: Journal, stopped: threading.Event
) -> Iterator[Workspace]:
    """Give the executor's workspace. It stays for the next request, unless this one goes wrong."""
    history = journal.history
    idle = _idle.pop(request.executor, None)
    with idle.stack if idle else ExitStack() as stack:
        if idle:
            workspace = idle.workspace
        else:
            private = stack.enter_context(folders.locked_folder(request.run, repository.root))
            shell = stack.enter_context(Shell())
            workspace = SeparateWorkspace(repository, history.recipe, private, shell, request.own)

        seconds_left = request.seconds_left
        workspace.shell.deadline = None if seconds_left is None else time.monotonic() + seconds_left
        workspace.shell.stopped = stopped
        workspace.byproducts = request.byproducts
        if not idle:
            is_first = request.operation == "prepare"
            workspace.open(history.head, journal.say if is_first else lambda _: None)

        try:
            yield workspace
        except BaseException:
            with suppress(ImproveError, OSError):
                close_workspace(workspace, journal)
            raise
        _idle[request.executor] = _IdleWorkspace(workspace, stack.pop_all(), request.run)
