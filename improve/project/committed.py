"""A folder of a project as one commit has it, whatever is checked out."""

from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from improve.git.repository import Repository
from improve.project.folder import MOST_BYTES, ProjectFolder
from improve.project.paths import with_folders

_FILE_MODES = ("100644", "100755")


class CommittedFolder(ProjectFolder):
    """Answers from git's objects. A link is listed, and has no content."""

    def __init__(self, repository: Repository, commit: str, path: Path | None = None) -> None:
        super().__init__(path or repository.folder)
        self.revision = commit
        self._repository = repository
        prefix = "".join(f"{part}/" for part in self.path.relative_to(repository.root).parts)
        self._files = {
            name.removeprefix(prefix): entry
            for name, entry in repository.files(commit).items()
            if name.startswith(prefix)
        }

    @cached_property
    def upward(self) -> list[ProjectFolder]:
        assert self.revision
        above = [path for path in self.path.parents if path.is_relative_to(self._repository.root)]
        return [self, *(CommittedFolder(self._repository, self.revision, path) for path in above)]

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self._files)

    @cached_property
    def _places(self) -> set[str]:
        return with_folders(self.paths)

    def __contains__(self, name: str) -> bool:
        return str(PurePosixPath(name)) in self._places

    def named(self, *patterns: str) -> list[str]:
        return [
            path
            for pattern in patterns
            for path in self._by_depth.get(pattern.count("/"), [])
            if fnmatchcase(path, pattern)
        ]

    @cached_property
    def _by_depth(self) -> dict[int, list[str]]:
        """The paths by their number of slashes, since a glob's `*` may not match one."""
        found: dict[int, list[str]] = {}
        for path in self.paths:
            found.setdefault(path.count("/"), []).append(path)
        return found

    def read(self, name: str, limit: int = MOST_BYTES) -> bytes | None:
        mode, blob = self._files.get(name, ("", ""))
        return self._repository.blobs([blob])[0][:limit] if mode in _FILE_MODES else None
