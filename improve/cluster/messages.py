"""What the runner and a machine send each other. Both run the same version, so none of this is a stored format."""

from dataclasses import dataclass, field
from typing import Any

from improve.record.events import Event


@dataclass(frozen=True)
class Project:
    id: str  # names the machine's cache of its commits
    name: str
    prefix: str
    object_format: str
    shallow: bytes  # git's list of the commits whose parents a shallow clone lacks


@dataclass(frozen=True)
class Call:
    id: str
    project: Project
    station: str  # names the workspace, which lasts from call to call
    run: str
    method: str  # of a station
    arguments: tuple[Any, ...]
    commits: list[str]  # that the call needs
    bundle: bytes
    files: dict[str, bytes]  # of the run's folder: the journal, with its keys masked, and what a prompt quotes
    own: list[str]
    byproducts: set[str]
    seconds_left: float | None


@dataclass
class Reply:
    result: Any = None
    error: str | None = None
    out_of_time: bool = False
    events: list[Event] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # new in the run's folder
    bundle: bytes = b""
    byproducts: set[str] = field(default_factory=set)
