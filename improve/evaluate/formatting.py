"""Runs a formatter on some files of a commit, and finds what it makes of them."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from improve.git.repository import Repository
from improve.process import Exit, Site, read_tail
from improve.project.paths import glob_matcher
from improve.project.pre_commit import is_chosen
from improve.recipe.formatter import Formatter
from improve.workspace.base import Workspace

_FILE_MODES = ("100644", "100755")
_BATCH = 200  # files in one call; Linux allows a shell command 128 KB
_MOST_FAILURES = 10  # after so many, the other files of a failed call are not tried apart
_TRIED_AT_THE_BASELINE = 3


@dataclass(frozen=True)
class FormatterFailure:
    """How a formatter ended on a file."""

    ended: Exit
    output: str


@dataclass
class FormatterRun:
    """What a formatter made of some files. Paths are from the repository's root."""

    changed: dict[str, str] = field(default_factory=dict)  # the blob of each rewritten file
    failed: dict[str, FormatterFailure] = field(default_factory=dict)


def files_for(
    formatter: Formatter, repository: Repository, commit: str, paths: Iterable[str]
) -> Iterable[str]:
    """Yield those of these paths that are text files of the commit, and the formatter's concern."""
    entries = repository.files(commit)
    matches = glob_matcher(formatter.files or ["*"])
    for path in paths:
        mode, blob = entries.get(path, ("", ""))
        if mode not in _FILE_MODES or not path.startswith(repository.prefix):
            continue
        if not matches(path.removeprefix(repository.prefix)):
            continue
        if is_chosen(path, formatter.include, formatter.exclude):
            (content,) = repository.blobs([blob])
            if b"\0" not in content:
                yield path


def run_formatter(
    formatter: Formatter, workspace: Workspace, commit: str, paths: list[str]
) -> FormatterRun:
    """The workspace is left as the commit has it."""
    run = FormatterRun()
    with workspace.measuring(commit, rewrites=True) as (site, _):
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            before = [_content(workspace.tree.root / path) for path in batch]
            _format(formatter, workspace, site, batch, run.failed)
            rewritten = [
                path
                for path, content in zip(batch, before, strict=True)
                if path not in run.failed
                and _content(workspace.tree.root / path) not in (content, None)
            ]
            run.changed |= stored(workspace, rewritten)
    entries = workspace.repository.files(commit)
    # Git may undo a change as it stores a file, such as one of line endings.
    run.changed = {path: blob for path, blob in run.changed.items() if blob != entries[path][1]}
    return run


def failure_on_any_file(
    formatter: Formatter, workspace: Workspace, commit: str
) -> FormatterFailure | None:
    """Try a few files, and give the last failure if the formatter gets through none."""
    repository = workspace.repository
    candidates = files_for(formatter, repository, commit, sorted(repository.files(commit)))
    failure = None
    for path in islice(candidates, _TRIED_AT_THE_BASELINE):
        failure = run_formatter(formatter, workspace, commit, [path]).failed.get(path)
        if failure is None or failure.ended.abnormal:
            break
    return failure


def stored(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    """Store files of the workspace as git would commit them, and give their blobs."""
    if not paths:
        return {}
    blobs = workspace.tree.git("hash-object", "-w", "--", *paths).split("\n")
    return dict(zip(paths, blobs, strict=True))


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _format(
    formatter: Formatter,
    workspace: Workspace,
    site: Site,
    paths: list[str],
    failed: dict[str, FormatterFailure],
) -> None:
    """Format files where they are, and add those at fault to `failed`."""
    names = shlex.join(f"./{path.removeprefix(workspace.repository.prefix)}" for path in paths)
    command = formatter.command if "$@" in formatter.command else f'{formatter.command} "$@"'
    script = f"set -- {names}\n{command}"
    ended = site.run(script, workspace.recipe.measure.timeout)
    if ended.code == 1 and not ended.abnormal:  # as a hook does when it has changed a file
        ended = site.run(script, workspace.recipe.measure.timeout)
    if not ended.code and not ended.abnormal:
        return

    if len(paths) == 1 or ended.abnormal or len(failed) >= _MOST_FAILURES:
        output = read_tail(site.stdout).replace(f"{site.folder}/", "")
        failed.update(dict.fromkeys(paths, FormatterFailure(ended, output)))
        return
    middle = len(paths) // 2
    _format(formatter, workspace, site, paths[:middle], failed)
    _format(formatter, workspace, site, paths[middle:], failed)
