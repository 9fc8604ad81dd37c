"""The executor that works on a cluster. The journal stays here, and a machine's events join it."""

import hashlib
import platform
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from improve.decide import MACHINE_LOST
from improve.errors import ImproveError
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evidence import Evaluation, Evidence
from improve.files import write_whole
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import OutOfTime, Shell, interrupts
from improve.project.guidance import Guidance
from improve.prompt.writer import Prompt
from improve.record.events import Calling, Proposed, Saved, Spent
from improve.record.journal import Journal
from improve.runs.attempt import record_attempt
from improve.runs.cluster import bundles, machine
from improve.runs.cluster.connection import Connection, Lost
from improve.runs.cluster.messages import (
    MachineReply,
    MachineRequest,
    Operation,
    RemoteRepository,
    masked,
)
from improve.runs.executor import Executor, decided_without_measuring
from improve.runs.giving_up import retire_if_all_gave_up
from improve.runs.turns import Turn
from improve.runs.worker_commands.patches import commits_to_show
from improve.text import decode
from improve.workspace.byproducts import Byproducts

_TRIES = 3  # few, so that a command which kills its machine cannot take them all


class ClusterExecutorPool:
    """Opens a run's executors on the machines of one Dask scheduler."""

    def __init__(
        self, repository: Repository, journal: Journal, own: list[str], address: str
    ) -> None:
        self.repository = repository
        self.journal = journal
        self.own = own
        self.address = address
        self.byproducts = Byproducts.of_run(journal.folder)
        self._connection: Connection | None = None

        origin = f"{platform.node()} {repository.common_dir}".encode(errors="replace")
        shallow = repository.common_dir / "shallow"
        self.remote_repository = RemoteRepository(
            id=hashlib.sha256(origin).hexdigest()[:16],
            name=repository.root.name,
            prefix=repository.prefix,
            object_format=repository.object_format,
            shallow=shallow.read_bytes() if shallow.exists() else b"",
        )

    def open(self) -> Executor:
        if self._connection is None:
            self._connection = Connection(self.address)
        return ClusterExecutor(self, _Sender(self, self._connection))

    def close(self, after_an_error: bool = False) -> None:
        if self._connection:
            self._connection.close(self.journal.history.run)


class ClusterExecutor:
    """Sends each operation to a machine, where a `LocalExecutor` carries it out."""

    def __init__(self, cluster: ClusterExecutorPool, sender: "_Sender") -> None:
        self._cluster = cluster
        self._journal = cluster.journal
        self._sender = sender
        self.evaluator = _RemoteEvaluator(sender)
        self.workspace = _RemoteWorkspace()

    def prepare(self) -> Guidance:
        found = self._cluster.repository.uncommitted()
        if {*found.modified, *found.untracked} - set(self._cluster.own):
            self._journal.say(
                "Uncommitted work is left out of this run, as are all files that git ignores."
            )
        self._journal.step("Preparing a workspace on the cluster")
        return cast(Guidance, self._sender.send("prepare", ()))

    def attempt(self, turn: Turn, prompt: Prompt, best: Reading) -> Proposed | None:
        journal = self._journal
        name = journal.history.recipe.worker[turn.worker_index].name
        journal.step(f"{turn.title}: {name} is working on the cluster")
        calling = Calling(turn.worker_index, name, scratch="", attempt=turn.number)
        # For improve-check, since a machine gets the journal without the files beside it.
        evidence = replace(Evidence.read(journal, journal.history.best.iteration), holdout=None)
        # For improve-show.
        earlier = bundles.present(self._cluster.repository, commits_to_show(journal.history))
        try:
            attempt = self._sender.send("attempt", (turn, prompt, evidence), earlier, calling)
            retire_if_all_gave_up(journal, turn)
            return cast(Proposed | None, attempt)
        except Lost:
            return self._lost_attempt(turn, name)
        finally:
            if turn.number in journal.history.calling:  # its cost never arrived
                journal.append(Spent(name, None, attempt=turn.number))

    def evaluate(self, attempt: Proposed, best: Evidence, is_alone: bool = True) -> Evaluation:
        if decided := decided_without_measuring(attempt, self._journal.history):
            return decided
        arguments = attempt, best, is_alone
        return cast(Evaluation, self._sender.measure("evaluate", arguments, [attempt.commit]))

    def _lost_attempt(self, turn: Turn, worker: str) -> Proposed:
        start = self._journal.history.tip
        attempt = Proposed(
            iteration=turn.number,
            rung=turn.worker_index,
            worker=worker,
            action="(lost)",
            start=start,
            commit=start,
            seconds=0,
            failure=f"its machine was lost: {self._sender.machine}",
            cause=MACHINE_LOST,
            parallel=turn.is_parallel,
        )
        self._journal.append(attempt)
        return attempt


@dataclass(frozen=True)
class _RemoteEvaluator:
    sender: "_Sender"

    def baseline(self, commit: str) -> Evidence:
        return cast(Evidence, self.sender.measure("baseline", (commit,), [commit]))

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        return cast(Evidence, self.sender.measure("measure_whole", (commit, best), [commit]))

    def confirm(
        self,
        best: Evidence,
        base: str,
        first: Confirmation | None = None,
        coverage: Reading | None = None,
    ) -> Confirmation:
        arguments = best, base, first, coverage
        return cast(Confirmation, self.sender.measure("confirm", arguments, [best.commit]))

    def measure_clean(self, best: Evidence, base: str) -> Confirmation:
        return cast(Confirmation, self.sender.measure("measure_clean", (best, base), [best.commit]))

    def read_coverage(self, commit: str) -> Reading:
        return cast(Reading, self.sender.measure("read_coverage", (commit,), [commit]))

    def profile(self, best: Evidence) -> Reading:
        return cast(Reading, self.sender.measure("profile", (best,), [best.commit]))


class _RemoteWorkspace:
    """A verdict has nothing to do here: a machine tidies its workspace after each operation."""

    def check_undisturbed(self) -> None:
        pass

    def keep(self, commit: str) -> None:
        pass

    def revert(self, commit: str) -> None:
        pass


class _Sender:
    """Sends one executor's operations, if it can to the machine that has its workspace."""

    def __init__(self, cluster: ClusterExecutorPool, connection: Connection) -> None:
        self._cluster = cluster
        self._connection = connection
        self._journal = cluster.journal
        self._id = uuid.uuid4().hex
        self.machine = ""  # the address of the latest

    def measure(self, operation: Operation, arguments: tuple[Any, ...], commits: list[str]) -> Any:
        self._journal.step("Measuring on the cluster")
        return self.send(operation, arguments, commits)

    def send(
        self,
        operation: Operation,
        arguments: tuple[Any, ...],
        commits: Sequence[str] = (),
        calling: Calling | None = None,
    ) -> Any:
        """Carry out an operation, on another machine if one is lost.

        A worker's call is recorded as `calling` when it is sent, and from then on is not repeated.
        """
        for _ in range(_TRIES):
            try:
                reply = self._exchange(operation, masked(arguments), commits, calling)
                return self._result(reply, calling)
            except Lost:
                if self._is_under_way(calling):
                    raise
            self._journal.say(f"The machine {self.machine} was lost, so another takes over.")
        raise ImproveError(
            f"{_TRIES} machines in a row were lost. Look at their memory, and resume."
        )

    def _is_under_way(self, calling: Calling | None) -> bool:
        return calling is not None and calling.attempt in self._journal.history.calling

    def _exchange(
        self,
        operation: Operation,
        arguments: tuple[Any, ...],
        commits: Sequence[str],
        calling: Calling | None,
    ) -> MachineReply:
        connection = self._connection
        with connection.machine(self.machine, Shell(self._journal.deadline).sleep) as where:
            self.machine = where
            connection.vet(where)
            asking = connection.submit(where, machine.cached, self._cluster.remote_repository)
            request = self._request(operation, arguments, commits, connection.result(asking, where))
            if calling:
                self._journal.append(calling)
            future = connection.submit(where, machine.serve, request, request.id)
            try:
                reply: MachineReply = connection.result(future, where)
            except interrupts.Interrupted:
                self._store(connection.stop(future, where) or MachineReply())
                raise
        self._store(reply)
        return reply

    def _result(self, reply: MachineReply, calling: Calling | None) -> Any:
        if calling and self._is_under_way(calling):  # the machine never came to call the worker
            self._journal.append(Spent(calling.worker, 0, attempt=calling.attempt))
        if reply.error:
            raise ImproveError(f"{reply.error}\nThis was on the machine {self.machine}.")
        if reply.out_of_time:
            raise OutOfTime
        return reply.result

    def _seconds_left(self) -> float | None:
        seconds = self._journal.seconds_left
        if seconds is not None and seconds <= 0:
            raise OutOfTime
        return seconds

    def _request(
        self,
        operation: Operation,
        arguments: tuple[Any, ...],
        commits: Sequence[str],
        cached: Sequence[str],
    ) -> MachineRequest:
        cluster = self._cluster
        history = self._journal.history
        needed = [history.head, history.tip, *commits]
        return MachineRequest(
            id=uuid.uuid4().hex,
            repository=cluster.remote_repository,
            executor=self._id,
            run=history.run,
            operation=operation,
            arguments=arguments,
            commits=needed,
            bundle=bundles.pack(cluster.repository, needed, cached),
            journal=self._journal.content(),
            own=cluster.own,
            byproducts=cluster.byproducts.for_another_machine(),
            seconds_left=self._seconds_left(),
        )

    def _store(self, reply: MachineReply) -> None:
        """Write here the commits, files and events that the machine made."""
        journal = self._journal
        repository = self._cluster.repository
        with interrupts.deferred():
            bundles.unpack(repository, reply.bundle)
            self._cluster.byproducts.add(reply.byproducts)
            for name, content in reply.files.items():
                write_whole(journal.folder / name, decode(content))
            for event in reply.events:
                if isinstance(event, Proposed):
                    record_attempt(event, journal, repository)
                    continue
                if isinstance(event, Saved):
                    repository.pin(journal.history.unfinished_refs, event.commit)
                journal.append(event)
