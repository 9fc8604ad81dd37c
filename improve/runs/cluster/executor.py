"""Stations whose calls run on a cluster. The journal stays here: a machine's events are appended when they arrive."""

import hashlib
import platform
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from improve.decide import MACHINE_LOST
from improve.errors import ImproveError
from improve.evaluate import Evaluation, Evidence
from improve.files import write_whole
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import OutOfTime, Shell, interrupts
from improve.record.events import Calling, Proposed, Saved, Spent
from improve.record.journal import Journal
from improve.runs.cluster import bundles, machine
from improve.runs.cluster.connection import Connection, Lost
from improve.runs.cluster.messages import Call, Project, Reply, masked
from improve.runs.executor import Station, foregone
from improve.runs.turns import Turn

_TRIES = 3  # of a call that costs no worker's time, so that one that kills its machine cannot take them all


@dataclass
class ClusterStations:
    repository: Repository
    journal: Journal
    own: list[str]
    address: str
    byproducts: set[str] = field(default_factory=set)
    _connection: Connection | None = None

    def __post_init__(self) -> None:
        repository, shallow = self.repository, self.repository.common_dir / "shallow"
        self.project = Project(
            id=hashlib.sha256(
                f"{platform.node()} {repository.common_dir}".encode(errors="replace")
            ).hexdigest()[:16],
            name=repository.root.name,
            prefix=repository.prefix,
            object_format=repository.git("rev-parse", "--show-object-format"),
            shallow=shallow.read_bytes() if shallow.exists() else b"",
        )

    def open(self) -> Station:
        self._connection = self._connection or Connection(self.address)
        return RemoteStation(self, self._connection)

    def close(self, in_a_hurry: bool = False) -> None:
        if self._connection:
            self._connection.close(self.journal.history.run)


class RemoteStation:
    def __init__(self, cluster: ClusterStations, connection: Connection) -> None:
        self._cluster, self._connection, self._journal = cluster, connection, cluster.journal
        self._id, self._machine = uuid.uuid4().hex, ""

    def vet(self) -> None:
        found = self._cluster.repository.uncommitted()
        if {*found.modified, *found.untracked} - {*self._cluster.own}:
            self._journal.say(
                "Uncommitted work is left out of this run, as are all files that git ignores."
            )
        self._retried("vet", [])

    def baseline(self, commit: str) -> Evidence:
        evidence: Evidence = self._retried("baseline", [commit], commit)
        return evidence

    def propose(self, turn: Turn, best: Reading) -> Proposed | None:
        journal, history = self._journal, self._journal.history
        name = history.recipe.worker[turn.rung].name
        journal.step(f"Attempt {turn.number}: {name} is working on the cluster")
        if history.started.offer and not history.attempts:  # no worker is called
            offered: Proposed = self._retried("propose", [history.started.offer], turn, best)
            return offered
        try:
            calling = Calling(turn.rung, name, "", attempt=turn.number)
            proposed: Proposed | None = self._retried("propose", [], turn, best, calling=calling)
        except Lost:
            why, tip = MACHINE_LOST + self._machine, history.tip
            proposed = Proposed(
                turn.number,
                turn.rung,
                name,
                "(lost)",
                tip,
                tip,
                0,
                failure=why,
                parallel=turn.of > 1,
            )
            journal.append(proposed)
        finally:
            if turn.number in history.calling:
                journal.append(Spent(name, None, attempt=turn.number))
        return proposed

    def assess(self, attempt: Proposed, best: Evidence) -> Evaluation:
        if decision := foregone(attempt, self._journal.history):
            return Evaluation(decision, Evidence(attempt.commit))
        evaluation: Evaluation = self._retried("assess", [attempt.commit], attempt, best)
        return evaluation

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        evidence: Evidence = self._retried("measure_whole", [commit], commit, best)
        return evidence

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]:
        reading, why = self._retried("confirm", [], best, base)
        return reading, why

    def keep(self, commit: str) -> None:
        pass  # a machine tidies its workspace at the end of each call

    def revert(self, commit: str) -> None:
        pass

    def check_undisturbed(self) -> None:
        pass

    def _retried(
        self, method: str, commits: list[str], *arguments: object, calling: Calling | None = None
    ) -> Any:
        """A worker's call is recorded as `calling` when it is sent, and from then on is not repeated."""
        if not calling:
            self._journal.step(
                "Measuring on the cluster" if arguments else "Preparing a workspace on the cluster"
            )
        for _ in range(_TRIES):
            try:
                return self._call(method, commits, masked(arguments), calling)
            except Lost:
                if calling and calling.attempt in self._journal.history.calling:
                    raise
            self._journal.say(f"The machine {self._machine} was lost, so another takes over.")
        raise ImproveError(
            f"{_TRIES} machines in a row were lost. Look at their memory, and resume."
        )

    def _call(
        self,
        method: str,
        commits: list[str],
        arguments: tuple[object, ...],
        calling: Calling | None,
    ) -> Any:
        connection, left = self._connection, self._seconds_left()
        with connection.machine(
            self._machine, Shell(left and time.monotonic() + left).sleep
        ) as where:
            self._machine = where
            connection.vet(where)
            known = connection.result(
                connection.submit(where, machine.cached, self._cluster.project), where
            )
            call = self._message(method, commits, arguments, known)
            if calling:
                self._journal.append(calling)
            future = connection.submit(where, machine.serve, call, call.id)
            try:
                reply: Reply = connection.result(future, where)
            except interrupts.Interrupted:
                self._take(connection.stop(future, where) or Reply())
                raise
        self._take(reply)
        if (
            calling and calling.attempt in self._journal.history.calling
        ):  # it never came to the worker
            self._journal.append(Spent(calling.worker, 0, attempt=calling.attempt))
        if reply.error:
            raise ImproveError(f"{reply.error}\nThis was on the machine {where}.")
        if reply.out_of_time:
            raise OutOfTime
        return reply.result

    def _seconds_left(self) -> float | None:
        if (
            max_time := self._journal.history.recipe.max_time
        ) and max_time <= self._journal.elapsed:
            raise OutOfTime
        return max_time and max_time - self._journal.elapsed

    def _message(
        self, method: str, commits: list[str], arguments: tuple[object, ...], known: Sequence[str]
    ) -> Call:
        cluster, history = self._cluster, self._journal.history
        last = history.iterations[-1:]
        commits = [history.head, history.tip, *commits, *(it.commit for it in last if it.commit)]
        quoted = {0, *(it.iteration for it in [*last, *history.keeps[-1:]])}
        quoted |= {*[it.iteration for it in history.attempts if it.verdict == "hold"][-1:]}
        files = self._journal.copy_with([f"{number}/output.txt" for number in quoted])
        bundle = bundles.pack(cluster.repository, commits, known)
        where = (uuid.uuid4().hex, cluster.project, self._id, history.run)
        return Call(
            *where,
            method,
            arguments,
            commits,
            bundle,
            files,
            cluster.own,
            {*cluster.byproducts},
            self._seconds_left(),
        )

    def _take(self, reply: Reply) -> None:
        journal, repository = self._journal, self._cluster.repository
        with interrupts.deferred():
            bundles.unpack(repository, reply.bundle)
            self._cluster.byproducts |= reply.byproducts
            for name, content in reply.files.items():
                write_whole(journal.folder / name, content.decode(errors="replace"))
            for event in reply.events:
                if isinstance(event, Proposed):
                    repository.set_refs({journal.history.ref_of(event): event.commit})
                elif isinstance(event, Saved):
                    repository.pin(f"{journal.history.refs}/unfinished", event.commit)
                journal.append(event)
