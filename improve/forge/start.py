"""Finds where a run starts when it continues a pull request."""

from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError, UsageError
from improve.forge import merging
from improve.forge.names import stable_branch
from improve.forge.remote import Remote
from improve.forge.survey import survey
from improve.git.repository import Repository
from improve.runs.options import Options, PathLike
from improve.text import listing, printable


@dataclass(frozen=True)
class Start:
    """The commit that `--continue-pr` starts from, and what to tell the user."""

    message: str
    commit: str | None = None  # None when no pull request is open
    branch: str | None = None
    url: str | None = None


def find_start(reference: PathLike, options: Options, cwd: Path, base: str | None = None) -> Start:
    """Find the tip of the open pull request.

    Its base is not merged in, so its numbers stay those of its own diff.
    """
    if options.in_place or options.base:
        raise UsageError(
            "--continue-pr chooses the commit to start from, "
            "so it cannot go with --in-place or --from."
        )
    recipe = options.load(reference, cwd).recipe
    repository = Repository(cwd)
    stable = stable_branch(recipe, repository.prefix, options.narrowed(recipe))
    remote = Remote(repository, None)
    found = survey(remote, None, stable)
    if found.open is None:
        return Start(
            f"No {found.forge.noun} is open for {stable}, so the run starts from your last commit."
        )
    tip, request = found.open.tip, found.open.request
    base = base or repository.branch()
    if base not in (None, request.base):
        raise ImproveError(
            f"This is {base}, and {found.label} is for {request.base}. Run there, or close it."
        )
    message = f"Continuing {found.label}, from {tip[:12]}."
    target = found.target.tip(request.base)
    if target and not remote.holds(tip, target):
        message += f" {request.base} has moved on since."
        if paths := merging.conflicts(repository, target, tip):
            message += (
                f" They conflict in {listing(paths)}: resolve that, or close it to start afresh."
            )
    return Start(printable(message), tip, found.open.branch.name, request.url)
