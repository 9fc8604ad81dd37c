"""The events that a journal holds. Each is stored under its class's name, in lower case.

A field may be added with a default. Any other change needs a new version.
"""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

from improve.decide import Cause, Outcome, Stop, Verdict
from improve.measure.paired_change import PairedChange
from improve.measure.reading import PlantedBug
from improve.workspace.removed import Removed

VERSION = 3
Role = Literal["worker", "judge", "planner"]
Grade = Literal["pass", "partial", "fail"]


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def folder_of(attempt: int, parallel: bool) -> str:
    """Name an attempt's folder. A parallel one learns its row's number only with its verdict."""
    return f"waiting-{attempt}" if parallel else str(attempt)


class _OfAWorker:
    """An event about one of the recipe's workers."""

    rung: int | None  # the name under which `worker_index` is stored, and public in `Iteration`

    @property
    def worker_index(self) -> int:
        """The worker's place in the recipe's list."""
        return self.rung or 0


@dataclass(frozen=True)
class OfferedChange:
    """A commit that a pull request has offered. checks/declined.py says what its marks are."""

    commit: str
    action: str
    target: str | None
    time: float  # since the epoch
    paths: list[str]
    added: list[str]
    removed: list[str]
    stands: bool = True  # no later commit of ours has replaced it

    @property
    def marks(self) -> set[str]:
        return {*self.added, *self.removed}


@dataclass(frozen=True)
class Rebuild:
    """How a run rebuilds a pull request. Its own base is `onto`, with any commits of a person's."""

    old_tip: str
    onto: str
    to_replay: list[str]  # our commits, each of which is to be an attempt
    targets: dict[str, str | None] = field(default_factory=dict)  # that they aimed at, by commit


@dataclass(frozen=True)
class FromPullRequest:
    """What `--continue-pr` has found on the remote."""

    branch_point: str | None = None  # where the open pull request leaves its base
    rebuild: Rebuild | None = None
    declined: list[OfferedChange] = field(default_factory=list)


@dataclass(frozen=True)
class RecipeSource:
    """The file and the flags that a run's recipe was made from."""

    path: str  # from the run's folder, unless absolute
    digests: dict[str, str]  # of what the user's own files say, by key
    flags: dict[str, Any]  # that replace its keys, by their names in `Options`


@dataclass(frozen=True)
class Started:
    """The first event of a run, with all that it needs in order to be resumed."""

    run: str
    recipe: dict[str, Any]  # whole, so that the run does not need the file
    base: str
    base_branch: str | None
    log: str  # from the run's folder, unless absolute
    narrowed: list[str] = field(default_factory=list)  # --scope
    recipe_files: list[str] = field(default_factory=list)  # from the repository's root
    source: RecipeSource | None = None  # if a resume is to look for edits
    in_place: bool = False
    time: float = 0  # since the epoch; it orders runs
    version: int = VERSION
    plan: str | None = None  # the id of the `improve work` that this is a part of
    task: str | None = None  # its task's id
    offer: str | None = None  # a commit whose files are the first attempt, instead of a worker's
    recalled: list[str] = field(default_factory=list)  # what went wrong in earlier runs
    jobs: int = 1
    cluster: str | None = None
    lessons: str = ""  # from memory, for every prompt
    lesson_keys: list[str] = field(default_factory=list)
    pull_request: FromPullRequest = field(default_factory=FromPullRequest)
    worker_notes: list[str] = field(default_factory=list)  # from the recipe's earlier runs
    # Those of them that were left under a recipe that measured or allowed otherwise.
    outdated_notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Note:
    """Something that the user should know about the run."""

    text: str


@dataclass(frozen=True)
class Steered:
    """An instruction that a person gave while the run was going."""

    text: str


@dataclass(frozen=True)
class Calling(_OfAWorker):
    """A worker call begins. If no `Spent` follows, the runner died during it."""

    rung: int
    worker: str  # as `auto` was resolved
    scratch: str  # empty if it is on another machine
    role: Role = "worker"
    attempt: int | None = None
    fallback: bool = False  # the judge has the worker's model, as its default one was refused


@dataclass(frozen=True)
class Spent:
    """What a call cost. It is written as soon as it is known, whatever becomes of the call."""

    worker: str
    cost_usd: float | None
    input_tokens: int | None = None
    output_tokens: int | None = None
    role: Role = "worker"
    attempt: int | None = None


@dataclass(frozen=True)
class Proposed(_OfAWorker):
    """An attempt that is saved and paid for, but not yet evaluated."""

    iteration: int
    rung: int
    worker: str
    action: str
    start: str  # the commit that the worker began from: best, or a held attempt
    commit: str
    seconds: float
    cost_usd: float | None = None
    target: str | None = None
    tree: str | None = None  # of a change that is to be measured
    failure: str | None = None  # how the worker's call went wrong
    refusal: str | None = None  # why git cannot hold the whole change
    notes: list[str] = field(default_factory=list)
    parallel: bool = False  # it was one of several at once
    divisible: bool = True  # salvage may try its files apart
    cause: Cause | None = None  # of its failure
    removed: list[Removed] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)  # that the worker says it has found
    mends: int | None = None  # the near miss that it was asked to mend
    replays: str | None = None  # the pull request's commit that it repeats, with no worker's call
    worker_notes: list[str] = field(default_factory=list)  # that it leaves for later attempts
    gave_up: str | None = None  # the worker's reason

    @property
    def folder(self) -> str:
        return folder_of(self.iteration, self.parallel)

    @property
    def changed(self) -> bool:
        return self.commit != self.start


@dataclass(frozen=True)
class Saved:
    """Work that became no attempt, and was cleared away."""

    iteration: int
    commit: str
    why: str


@dataclass(frozen=True)
class Suspect:
    """A new test that failed. It is wrong, or it has found a bug."""

    test: str
    patch: str


@dataclass(frozen=True)
class Criterion:
    """What a judge says of one criterion."""

    criterion: str
    met: bool
    evidence: str = ""


@dataclass(frozen=True)
class Judgment:
    """A judge's answer."""

    verdict: Grade
    reason: str
    criteria: list[Criterion] = field(default_factory=list)


@dataclass(frozen=True)
class Iteration(_OfAWorker):
    """One row of the log: an attempt and what became of it, or a baseline.

    After the first, a baseline is a run of the whole suite on keeps whose readings were merged.
    """

    iteration: int
    action: str
    verdict: Verdict
    outcome: Outcome | None = None
    reason: str = ""
    metrics: dict[str, float] | None = None
    commit: str | None = None  # None when the worker changed nothing
    delta: float | None = None  # of the goal's metric, against best
    worker: str | None = None
    seconds: float = 0
    cost_usd: float | None = None
    timestamp: str = field(default_factory=now)
    notes: list[str] = field(default_factory=list)  # what deserves a reviewer's look
    interval: tuple[float, float] | None = None  # 95%, for a noisy goal metric
    holdout: float | None = None
    mutants: tuple[int, int] | None = None  # caught, and planted
    missed_bugs: list[PlantedBug] = field(default_factory=list)  # in the lines that it newly covers
    overruled: Verdict | None = None  # the suggested verdict, where a person chose another
    salvaged: bool = False  # only a part of the change was kept
    suspects: list[Suspect] = field(default_factory=list)
    tree: str | None = None  # of the whole change
    rung: int | None = None
    target: str | None = None  # what the worker aimed at, such as a lint rule
    tip: str | None = None  # the held commit that the next attempt builds on, if not best
    judgment: Judgment | None = None
    launched: int | None = None  # its IMPROVE_ITERATION, if it was one of several at once
    overtaken: bool = False  # another attempt was kept while this one was under way
    cause: Cause | None = None  # what `reason` says, for code to act on
    flaky: list[str] = field(default_factory=list)  # tests and guards first seen to flip here
    corrected_best: dict[str, float] | None = None  # best's metrics, after a second look
    removed: list[Removed] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)  # that the worker says it has found
    mends: int | None = None  # the near miss that it was asked to mend
    gates_not_run: list[str] = field(default_factory=list)  # in the baseline's row, by title
    suite_seconds: float = 0  # likewise
    is_incremental: bool = False  # likewise
    merged: bool = False  # only the changed test files were run
    drops: dict[int, str] = field(default_factory=dict)  # keeps that are taken back, and why
    dropped_by: int | None = None  # the row that has taken this keep back
    not_flaky: list[str] = field(default_factory=list)  # what a dropped keep had made fail
    replays: str | None = None  # the pull request's commit that it repeats, with no worker's call
    worker_notes: list[str] = field(default_factory=list)  # that it leaves for later attempts
    # By metric, where the attempt was measured in turn with best.
    paired: dict[str, PairedChange] = field(default_factory=dict)

    @property
    def is_kept(self) -> bool:
        return self.verdict == "keep" and not self.dropped_by

    @property
    def is_lost(self) -> bool:
        return self.verdict == "revert" or bool(self.dropped_by)

    @property
    def fate(self) -> str:
        """Its verdict, as people are told it now."""
        return "dropped" if self.dropped_by else self.verdict


@dataclass(frozen=True)
class UntestedEdit:
    """A kept edit that may change what the code does, and that no test is known to try."""

    path: str  # from the repository's root
    line: int  # at the best commit
    what: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line} {self.what}"


@dataclass(frozen=True)
class Confirmed:
    """The best commit, measured again in a clean workspace."""

    holds: bool
    value: float | None
    interval: tuple[float, float] | None = None
    problem: str = ""  # how it differed from what the run had measured
    work_fails: bool = False  # so it is not offered for merging
    flaky: list[str] = field(default_factory=list)
    untested: list[UntestedEdit] = field(default_factory=list)
    coverage_problem: str = ""  # why `untested` may hold edits that tests do run
    # By metric, where best was measured in turn with the starting commit.
    paired: dict[str, PairedChange] = field(default_factory=dict)


@dataclass(frozen=True)
class Retired(_OfAWorker):
    """A worker has nothing more to try, or cannot be used."""

    rung: int
    stop: Stop
    reason: str


@dataclass(frozen=True)
class Resumed:
    """The run goes on in a new process."""

    limits: dict[str, Any] = field(default_factory=dict)  # recipe keys, replaced from here on
    log: str | None = None
    version: int = VERSION  # of what follows
    # Keys of the edited recipe, replaced from here on. None is a key's default.
    edits: dict[str, Any] = field(default_factory=dict)
    source: RecipeSource | None = None
    recipe_files: list[str] = field(default_factory=list)  # more that no worker may edit


@dataclass(frozen=True)
class FileChange:
    """The lines that a run added to a file, and removed from it."""

    path: str
    added: int
    removed: int


@dataclass(frozen=True)
class Gap:
    """A file's uncovered lines or a rule's findings, counted at the baseline and at best."""

    name: str
    before: int | None  # None when the baseline's output did not list them all
    after: int
    where: str = ""  # of those that remain


@dataclass(frozen=True)
class Summary:
    """What a run changed as a whole.

    Each list holds its largest few entries, and `left_out` counts the rest by the list's name.
    """

    files: list[FileChange] = field(default_factory=list)
    added: int = 0  # lines, in all files
    removed: int = 0
    unit: Literal["uncovered line", "finding"] = "finding"  # what a gap counts
    moved: list[Gap] = field(default_factory=list)
    remaining: list[Gap] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)  # tests, at best
    left_out: dict[str, int] = field(default_factory=dict)
    folder: str = ""  # the run's, from the repository's root
    recipe: str | None = None  # what loads the recipe from that folder of a clone, if anything
    variables: dict[str, str] = field(default_factory=dict)  # that this needs
    unchecked: list[UntestedEdit] = field(default_factory=list)  # of work that is unconfirmed
    missed_bugs: list[PlantedBug] = field(default_factory=list)  # of `measure.bugs`, at best
    recipe_digests: dict[str, str] | None = None  # as an in-place run has left the files


@dataclass(frozen=True)
class Ended:
    """The run has stopped. Unless its stop is final, it may yet be resumed."""

    stop: Stop
    reason: str
    branch: str | None = None
    signal: int | None = None
    summary: Summary | None = None


Event = (
    Started
    | Note
    | Steered
    | Calling
    | Spent
    | Proposed
    | Saved
    | Iteration
    | Confirmed
    | Retired
    | Resumed
    | Ended
)
