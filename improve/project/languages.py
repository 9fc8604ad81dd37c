"""Which languages a folder holds a project in, and which packages a workspace has."""

import posixpath
import re
from dataclasses import dataclass

from improve.project.dependencies import Registry
from improve.project.folder import ProjectFolder
from improve.project.paths import glob_matcher
from improve.project.settings import texts_in
from improve.project.tests import SCRIPT_SUFFIXES, is_test_file

_MAY_BE_A_TEST = re.compile("test|spec|e2e")
_NOT_THE_PROJECTS = {"fixtures", "testdata", "vendor", "third_party", "node_modules", "examples"}


@dataclass(frozen=True)
class ProjectLanguage:
    """A language, and the signs of a project in it."""

    name: str
    title: str
    manifests: tuple[str, ...]
    suffixes: tuple[str, ...]
    registry: Registry | None = None

    def is_declared_in(self, folder: ProjectFolder) -> bool:
        return any(name in folder for name in self.manifests)

    def files_in(self, folder: ProjectFolder) -> list[str]:
        return [path for path in folder.paths if path.endswith(self.suffixes)]

    def tests_in(self, folder: ProjectFolder) -> list[str]:
        """List the files whose paths say that they hold tests."""
        return [
            path
            for path in self.files_in(folder)
            if _MAY_BE_A_TEST.search(path)  # which is much quicker than what follows
            and (is_test_file(path) or path == "test.py")
            and _NOT_THE_PROJECTS.isdisjoint(path.split("/"))
        ]

    def has_tests_in(self, folder: ProjectFolder) -> bool:
        """Rust keeps tests in its source files, so any of those may hold some."""
        return bool(self.files_in(folder) if self.name == "rust" else self.tests_in(folder))


PYTHON = ProjectLanguage(
    "python",
    "Python",
    ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "tox.ini"),
    (".py",),
    "pip",
)
RUST = ProjectLanguage("rust", "Rust", ("Cargo.toml",), (".rs",))
GO = ProjectLanguage("go", "Go", ("go.mod",), (".go",))
JAVASCRIPT = ProjectLanguage(
    "javascript", "JavaScript", ("package.json", "bunfig.toml"), SCRIPT_SUFFIXES, "npm"
)
LANGUAGES = {language.name: language for language in (PYTHON, RUST, GO, JAVASCRIPT)}


def languages_of(folder: ProjectFolder) -> list[ProjectLanguage]:
    """List a folder's languages: those with tests first, and Python first among equals.

    Python needs no manifest if it has tests, or if nothing else has one.
    """
    found = [language for language in LANGUAGES.values() if language.is_declared_in(folder)]
    needs_no_manifest = PYTHON.tests_in(folder) or (not found and PYTHON.files_in(folder))
    if PYTHON not in found and needs_no_manifest:
        found.insert(0, PYTHON)

    def rank(language: ProjectLanguage) -> tuple[bool, bool]:
        return not language.has_tests_in(folder), not language.files_in(folder)

    return sorted(found, key=rank)


def workspace_packages(folder: ProjectFolder) -> list[str]:
    """List the folders of the packages that a workspace of npm, pnpm, Yarn, Bun or uv declares."""
    declared = [
        (folder.setting("pnpm-workspace.yaml", "packages"), "package.json"),
        (folder.setting("package.json", "workspaces"), "package.json"),
        (folder.setting("package.json", "workspaces", "packages"), "package.json"),
        (folder.setting("pyproject.toml", "tool", "uv", "workspace", "members"), "pyproject.toml"),
    ]
    packages: set[str] = set()
    for globs, manifest in declared:
        manifests = [path for path in folder.paths if path.endswith(f"/{manifest}")]
        for glob in texts_in(globs):
            pattern = posixpath.normpath(posixpath.join(glob.removeprefix("!"), manifest))
            matching = filter(glob_matcher([f"/{pattern}"]), manifests)
            found = set(map(posixpath.dirname, matching))
            packages = packages - found if glob.startswith("!") else packages | found
    return sorted(packages)


def projects_below(folder: ProjectFolder) -> list[str]:
    """List the folders, one or two levels down, that have a manifest of their own."""
    manifests = {name for language in LANGUAGES.values() for name in language.manifests}
    found = [path for path in folder.paths if posixpath.basename(path) in manifests]
    near = [path for path in found if path.count("/") in (1, 2)]
    return sorted(set(map(posixpath.dirname, near)))
