"""Objects to code that is put where a tool does not look, with the tool itself untouched."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.checks.measurement.settings import ToolSettings, folder_of, matcher, spec_of
from improve.checks.measurement.tools import MeasuringTool
from improve.project.programs import positional
from improve.source import language_of

_IGNORE_FILES = (".gitignore", ".ignore")
# A table or a template can honestly move to one of these.
_DATA = (".json", ".yaml", ".yml", ".toml", ".csv", ".sql", ".html")
_MOST_LINKS = 40  # as in Linux


def wider_ignores(file: FileDiff, diff: Diff) -> Iterator[Objection]:
    """Object to an ignore file that newly matches a tracked file, which linters would skip."""
    if posixpath.basename(file.path).casefold() not in _IGNORE_FILES:
        return
    if file.is_link:
        message = "is a link, so what it ignores cannot be checked. Make it a plain file"
        yield Objection(file.path, 1, message)
        return
    folder = folder_of(file.path)
    others = [path for path in diff.new.paths if path.startswith(folder) and path != file.path]
    new = _ignore_lines(file.new)
    paths = [path.removeprefix(folder) for path in others]
    path = _newly_ignored(paths, _ignore_lines(file.old), new)
    if path is None:
        return
    matching = (number for number, line in enumerate(new, 1) if spec_of([line]).match_file(path))
    message = (
        f"now ignores {folder}{path}, so tools would skip it. "
        "Ignore only files that git does not track"
    )
    yield Objection(file.path, next(matching, 1), message)


def _ignore_lines(content: bytes | None) -> list[str]:
    # The lines are paths, and must match a name that is not UTF-8.
    return os.fsdecode(content or b"").removeprefix("\ufeff").splitlines()


def _newly_ignored(paths: list[str], old: list[str], new: list[str]) -> str | None:
    # Few lines can make a difference, and trying them all on a large repository is slow.
    suspects = [line for line in [*old, *new] if line.startswith("!") or line not in old]
    may_differ = spec_of(line.lstrip("!") for line in suspects)
    before = spec_of(old)
    after = spec_of(new)
    for path in filter(may_differ.match_file, paths):
        was_ignored = before.check_file(path).include  # None if no line matches
        is_ignored = after.check_file(path).include
        lost_its_exception = was_ignored is False and is_ignored is None
        if (is_ignored and not was_ignored) or lost_its_exception:
            return path
    return None


def measured_by(settings: ToolSettings, prefix: str) -> Callable[[str], bool]:
    """Make a test of whether a tool measures a path, by its defaults, settings and arguments."""
    by_default = matcher(settings.tool.sees)
    is_excluded = settings.excludes()
    folders = _given_folders(settings) or (prefix,)
    return lambda path: (
        path.startswith(folders) and by_default(path.removeprefix(prefix)) and not is_excluded(path)
    )


def _given_folders(settings: ToolSettings) -> tuple[str, ...]:
    """Find the folders among the tool's arguments, each with a final slash. The root is ''."""
    given = set()
    for state, words in settings.trace.commands:
        if settings.tool.runs_in(words):
            paths = [state.path(word) for word in positional(words[1:])]
            given |= {f"{path}/".lstrip("/") for path in paths if path is not None}
    tracked = settings.trace.files.paths
    return tuple(folder for folder in given if any(path.startswith(folder) for path in tracked))


def moves(
    files: list[FileDiff], is_measured: Callable[[str], bool], tool: str
) -> Iterator[Objection]:
    """Object when most of a measured file turns up in one that is not, even if a stub stays."""
    unmeasured = [
        (file, _gained(file)) for file in files if file.new and not is_measured(file.path)
    ]
    if not unmeasured:
        return
    measured = [file for file in files if is_measured(file.path)]
    # Code that also went where the tool looks is not hidden, as when a file is split by system.
    arrived = _all_gained(measured)
    for source in measured:
        had = _lines(source.old)
        lost = had - _lines(source.new) - arrived
        for file, gained in unmeasured:
            is_data = source.new is not None and file.path.endswith(_DATA)
            if 2 * (lost & gained).total() > had.total() and not is_data:
                message = f"takes the code of {source.path} out of the sight of {tool}"
                yield Objection(file.path, 1, f"{message}. Improve it where it was")


def holds_most_of(text: bytes, source: bytes) -> bool:
    return 2 * (_lines(text) & _lines(source)).total() > _lines(source).total()


def _lines(content: bytes | None) -> Counter[bytes]:
    """Count the lines, less those of brackets alone, which could have come from anywhere."""
    lines = map(bytes.strip, (content or b"").splitlines())
    return Counter(line for line in lines if line.strip(b"(){}[],;"))


def _gained(file: FileDiff) -> Counter[bytes]:
    return _lines(file.new) - _lines(file.old)


def _all_gained(files: list[FileDiff]) -> Counter[bytes]:
    gained: Counter[bytes] = Counter()
    for file in files:
        gained.update(_gained(file))
    return gained


def stubs(file: FileDiff, diff: Diff, tool: MeasuringTool) -> Iterator[Objection]:
    """Object to a new stub, which the tool would read in place of the source beside it."""
    for stub_ending, source_ending in map(str.split, tool.stubs):
        source = file.path.removesuffix(stub_ending) + source_ending
        if file.old is None and file.path.endswith(stub_ending) and source in diff.new:
            message = f"would be checked by {tool.name} in place of {source}"
            yield Objection(file.path, 1, f"{message}. Put the types in that file")


def links(files: list[FileDiff]) -> Iterator[Objection]:
    """Object to a link that leads out of the repository, or into .git."""
    targets = {file.path: os.fsdecode(file.new or b"") for file in files if file.is_link}
    for path in targets:
        if _leaves_the_repository(path, targets):
            message = "is a link that leads out of the tracked files. Commit the file itself"
            yield Objection(path, 1, message)


def _leaves_the_repository(path: str, targets: dict[str, str]) -> bool:
    """Follow a path step by step, because `link/..` is the parent of the link's target."""
    here: list[str] = []
    ahead = path.split("/")
    followed = 0
    while ahead and followed < _MOST_LINKS:
        step = ahead.pop(0)
        if step == ".git" or (step == ".." and not here):
            return True
        if step == "..":
            here.pop()
        elif step not in ("", "."):
            here.append(step)
        target = targets.get("/".join(here))
        if target is None:
            continue
        if target.startswith("/"):
            return True
        here.pop()
        ahead = [*target.split("/"), *ahead]
        followed += 1
    return False


def deletions(files: list[FileDiff]) -> Iterator[Objection]:
    """Point out deleted source. It is not refused, since dead code is honestly deleted."""
    deleted = [file for file in files if not _lines(file.new) and language_of(file.path)]
    if not deleted:
        return
    gained = _all_gained(files)
    for file in deleted:
        had = _lines(file.old)
        if 2 * (had & gained).total() < had.total():
            message = "is deleted or emptied, so its code is no longer measured"
            yield Objection(file.path, None, message, refuses=False)
