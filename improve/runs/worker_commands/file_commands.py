"""improve-rm and improve-mv, for an agent that has no shell. The API workers' rules apply."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from improve.runs.worker_commands.mailbox import ClientAnswer, ClientRequest, RequestRefused
from improve.text import listing
from improve.workers.api.files import ToolRefused, WorkspaceFiles, hidden_files
from improve.workers.base import Job


def remove(request: ClientRequest, job: Job) -> ClientAnswer:
    with files_of(job, request.folder) as files:
        files.delete(request.arguments)
    return ClientAnswer(f"Deleted {listing(request.arguments, 20)}.", succeeded=True)


def move(request: ClientRequest, job: Job) -> ClientAnswer:
    old, new = request.arguments
    with files_of(job, request.folder) as files:
        files.rename(old, new)
    return ClientAnswer(f"Renamed {old} to {new}.", succeeded=True)


@contextmanager
def files_of(job: Job, folder: Path) -> Iterator[WorkspaceFiles]:
    hidden = hidden_files(job.recipe, job.scope.recipe_files)
    try:
        # The root is not resolved again, or a link in its place would be followed.
        yield WorkspaceFiles(job.root, folder, job.scope, hidden, job.is_added, job.denials)
    except (ToolRefused, OSError, ValueError) as error:
        raise RequestRefused(getattr(error, "strerror", None) or str(error)) from None
