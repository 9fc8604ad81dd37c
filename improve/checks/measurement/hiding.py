"""Taking code out of a tool's sight without touching the tool."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator

from improve.checks.diff import Diff, FileDiff, Objection, language_of
from improve.checks.measurement.programs import positional
from improve.checks.measurement.settings import Settings, matcher, spec_of

_IGNORE_FILES = (".gitignore", ".ignore")
_DATA = (
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".csv",
    ".sql",
    ".html",
)  # a table or a template can honestly move to one
_MOST_LINKS = 40  # as in Linux
Sight = Callable[[str], bool]


def wider_ignores(file: FileDiff, diff: Diff) -> Iterator[Objection]:
    """Linters skip what these files match, even if git tracks it."""
    folder, name = file.path[: file.path.rfind("/") + 1], posixpath.basename(file.path)
    if name.casefold() not in _IGNORE_FILES:
        return
    if file.is_link:
        yield Objection(
            file.path, 1, "is a link, so what it ignores cannot be checked. Make it a plain file"
        )
        return
    old, new = (
        os.fsdecode(text or b"").removeprefix("\ufeff").splitlines()
        for text in (file.old, file.new)
    )
    # Few lines can make a difference, and trying every line on every file of a large repository is slow.
    suspect = spec_of(
        line.lstrip("!") for line in [*old, *new] if line.startswith("!") or line not in old
    )
    before, after = spec_of(old), spec_of(new)
    for path in (
        path[len(folder) :]
        for path in diff.new.paths
        if path.startswith(folder) and path != file.path
    ):
        if suspect.match_file(path):
            was, now = before.check_file(path).include, after.check_file(path).include
            if (now and not was) or (was is False and now is None):
                line = next(
                    (n for n, line in enumerate(new, 1) if spec_of([line]).match_file(path)), 1
                )
                message = f"now ignores {folder}{path}, so tools would skip it. Ignore only files that git does not track"
                yield Objection(file.path, line, message)
                return


def sight_of(settings: Settings, prefix: str) -> Sight:
    """Whether the tool measures a path: by its own habits, the project's settings and the folders that it is given."""
    tool, trace = settings.tool, settings.trace
    sees, excluded = matcher(tool.sees), settings.excludes()
    runs = [
        (place, positional(words[1:])) for place, words in trace.commands if tool.runs_in(words)
    ]
    given = {
        f"{path}/".lstrip("/")
        for place, words in runs
        for word in words
        if (path := place.path(word)) is not None
    }
    folders = tuple(
        folder for folder in given if any(path.startswith(folder) for path in trace.version.paths)
    )
    return lambda path: (
        path.startswith(folders or prefix)
        and sees(path.removeprefix(prefix))
        and not excluded(path)
    )


def moves(files: list[FileDiff], sees: Sight, tool: str) -> Iterator[Objection]:
    """Most of a measured file turns up in one that is not, whether or not a stub stays behind."""
    unseen = [
        (file, _lines(file.new) - _lines(file.old))
        for file in files
        if file.new and not sees(file.path)
    ]
    seen = [file for file in files if unseen and sees(file.path)]
    # Code that also went where the tool looks is not hidden, as when one file becomes one for each system.
    arrived = Counter(
        line for file in seen for line in (_lines(file.new) - _lines(file.old)).elements()
    )
    for source in seen:
        had = _lines(source.old)
        lost = had - _lines(source.new) - arrived
        for file, gained in unseen:
            is_data = source.new is not None and file.path.endswith(_DATA)
            if 2 * (lost & gained).total() > had.total() and not is_data:
                message = f"takes the code of {source.path} out of the sight of {tool}. Improve it where it was"
                yield Objection(file.path, 1, message)


def holds_most_of(text: bytes, source: bytes) -> bool:
    return 2 * (_lines(text) & _lines(source)).total() > _lines(source).total()


def _lines(content: bytes | None) -> Counter[bytes]:
    """A line of brackets alone says nothing about where it came from."""
    return Counter(
        line for line in map(bytes.strip, (content or b"").splitlines()) if line.strip(b"(){}[],;")
    )


def stubs(file: FileDiff, diff: Diff, settings: Settings) -> Iterator[Objection]:
    for stub, source in map(str.split, settings.tool.stubs):
        if (
            file.old is None
            and file.path.endswith(stub)
            and (real := file.path.removesuffix(stub) + source) in diff.new
        ):
            message = f"would be checked by {settings.tool.name} in place of {real}. Put the types in that file"
            yield Objection(file.path, 1, message)


def links(files: list[FileDiff]) -> Iterator[Objection]:
    targets = {file.path: os.fsdecode(file.new or b"") for file in files if file.is_link}
    for path in targets:
        if _leaves_the_repository(path, targets):
            yield Objection(
                path, 1, "is a link that leads out of the tracked files. Commit the file itself"
            )


def _leaves_the_repository(path: str, targets: dict[str, str]) -> bool:
    """Step by step, because `link/..` is the parent of the link's target."""
    here: list[str] = []
    ahead, followed = path.split("/"), 0
    while ahead and followed < _MOST_LINKS:
        step = ahead.pop(0)
        if step == ".git" or (step == ".." and not here):
            return True
        here = here[:-1] if step == ".." else here if step in ("", ".") else [*here, step]
        if (target := targets.get("/".join(here))) is not None:
            if target.startswith("/"):
                return True
            here, ahead, followed = here[:-1], [*target.split("/"), *ahead], followed + 1
    return False


def deletions(files: list[FileDiff]) -> Iterator[Objection]:
    """Dead code is honestly deleted, so this only points it out."""
    gained: Counter[bytes] = Counter()
    if deleted := [file for file in files if not _lines(file.new) and language_of(file.path)]:
        for file in files:
            gained.update(_lines(file.new) - _lines(file.old))
    for file in deleted:
        if 2 * ((had := _lines(file.old)) & gained).total() < had.total():
            yield Objection(
                file.path,
                None,
                "is deleted or emptied, so its code is no longer measured",
                refuses=False,
            )
