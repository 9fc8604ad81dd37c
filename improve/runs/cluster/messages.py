"""What the runner and a machine send each other. Both run the same version, so none of this is a stored format."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from improve import secrets
from improve.record.events import Event


def masked(value: Any) -> Any:
    """Without this side's keys, which the other side does not know and so could not keep out of its files."""
    if isinstance(value, str):
        return secrets.redact(value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{it.name: masked(getattr(value, it.name)) for it in fields(value) if it.init}
        )
    if type(value) is dict:
        return {key: masked(item) for key, item in value.items()}
    return type(value)(map(masked, value)) if type(value) in (list, tuple) else value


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
    files: dict[
        str, bytes
    ]  # of the run's folder: the journal, with its keys masked, and what a prompt quotes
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
