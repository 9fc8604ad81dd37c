"""Finds the project's file for the name that a coverage report gives it."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from improve.text import decode

_NOT_SOURCE = ("node_modules", "__pycache__", "site-packages")
_GO_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)


class SourceFinder:
    """Turns names into paths from `folder`. A name that fits no file there stays as it is."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ambiguous: set[str] = set()  # names that fit several files

    def find(self, name: str, report: Path, roots: Sequence[str] = ()) -> str:
        """`roots` are the folders that the format's names may start from."""
        name = name.removeprefix("file://")
        if os.path.isabs(name):
            return self._from_folder(Path(name))
        # In a repository of several packages, each report names files from its own package.
        packages = [place for place in report.parents if place.is_relative_to(self.folder)]
        for package in packages or [self.folder]:
            for root in (*roots, ""):
                if os.path.isfile(package / root / name):
                    return self._from_folder(package / root / name)
        return self._ending_with(os.path.normpath(name))

    def find_go(self, name: str) -> str:
        """Find a file that is named by its package's import path."""
        modules = [module for module in self._go_modules if name.startswith(f"{module}/")]
        if not modules:
            return self._from_folder(self.folder / name)
        module = max(modules, key=len)
        return self._from_folder(self._go_modules[module] / name.removeprefix(f"{module}/"))

    def _from_folder(self, path: Path) -> str:
        path = Path(os.path.normpath(path))
        if path.is_relative_to(self.folder):
            return path.relative_to(self.folder).as_posix()
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self.folder.resolve()):
            return real.relative_to(self.folder.resolve()).as_posix()
        return path.as_posix()

    def _ending_with(self, name: str) -> str:
        namesakes = self._files.get(os.path.basename(name), [])
        fitting = [path for path in namesakes if path.endswith(f"/{name}")]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            self.ambiguous.add(name)
        return name

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The paths of the project's files, by file name."""
        files: dict[str, list[str]] = {}
        for place, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_SOURCE]
            prefix = Path(place).relative_to(self.folder)
            for name in names:
                files.setdefault(name, []).append((prefix / name).as_posix())
        return files

    @cached_property
    def _go_modules(self) -> dict[str, Path]:
        """Each module's folder, by its name. Of two with one name, the nearer counts."""
        inside = sorted(self._files.get("go.mod", []), key=len)
        manifests = [self.folder / path for path in inside]
        manifests += [place / "go.mod" for place in self.folder.parents]
        modules: dict[str, Path] = {}
        for manifest in filter(os.path.isfile, manifests):
            if declared := _GO_MODULE.search(decode(manifest.read_bytes())):
                modules.setdefault(declared[1], manifest.parent)
        return modules
