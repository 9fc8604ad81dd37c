"""What the runner and a machine send each other. Both have the same version of improve."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Literal

from improve import secrets
from improve.record.events import Event
from improve.workspace.byproducts import Byproducts

# The methods of an executor and of its evaluator.
Operation = Literal[
    "prepare",
    "attempt",
    "evaluate",
    "baseline",
    "measure_whole",
    "confirm",
    "measure_clean",
    "read_coverage",
    "profile",
]


@dataclass(frozen=True)
class RemoteRepository:
    """What a machine needs to make its own repository for the project's commits."""

    id: str  # names the machine's cache of them
    name: str
    prefix: str
    object_format: str
    shallow: bytes  # git's list of the commits whose parents a shallow clone lacks


@dataclass(frozen=True)
class MachineRequest:
    """One operation for a machine, with all that it needs."""

    id: str
    repository: RemoteRepository
    executor: str  # names the workspace, which lasts from one request to the next
    run: str
    operation: Operation
    arguments: tuple[Any, ...]
    commits: list[str]  # that the operation needs
    bundle: bytes
    journal: bytes  # with its keys masked
    own: list[str]
    byproducts: Byproducts
    seconds_left: float | None


@dataclass
class MachineReply:
    """What an operation returned or raised, and all that it would have written here."""

    result: Any = None
    error: str | None = None
    out_of_time: bool = False
    events: list[Event] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # new in the run's folder
    bundle: bytes = b""
    byproducts: Byproducts = field(default_factory=Byproducts)


def masked(value: Any) -> Any:
    """Mask this side's keys, which the other side does not know and so could not mask."""
    if isinstance(value, str):
        return secrets.redact(value)
    if is_dataclass(value) and not isinstance(value, type):
        names = [it.name for it in fields(value) if it.init]
        return replace(value, **{name: masked(getattr(value, name)) for name in names})
    if type(value) is dict:
        return {key: masked(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(masked(item) for item in value)
    return value
