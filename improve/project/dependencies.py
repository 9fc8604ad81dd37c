"""The packages that a project declares, and the versions that it pins."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from improve.project.documentation import serves_docs_or_examples
from improve.project.folder import ProjectFolder
from improve.project.settings import table_in, texts_in

Registry = Literal["pip", "npm"]

_REQUIREMENT = re.compile(
    r"\s*(?:[\w{},!-]+:\s+)?"  # tox's condition, as in `lint: ruff`
    r"(?P<name>[A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?P<versions>[<>=!~][^;#\\]*)?(?:[;#\\@]|$)"
)
_REQUIREMENT_FILES = ("*requirements*.txt", "requirements*/*.txt", "*/requirements*.txt")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
_NPM_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")


@dataclass(frozen=True)
class Dependency:
    """A package that a project asks for."""

    name: str
    versions: str  # such as `==1.2` or `>=1,<2`; empty for any
    file: str  # where it says so

    @property
    def pinned(self) -> str | None:
        exact = re.fullmatch(r"==(\d[\w.]*)", self.versions)
        return exact[1] if exact else None

    def allows(self, other: "Dependency") -> bool:
        """Say whether the version that another wish pins, if any, is among these."""
        from packaging.specifiers import SpecifierSet

        return other.pinned is None or any(SpecifierSet(self.versions).filter([other.pinned]))


def canonical(name: str) -> str:
    """Spell a Python package's name as PyPI does."""
    return re.sub(r"[-_.]+", "-", name).lower()


def requirement(text: str, file: str) -> Dependency | None:
    """Read a line such as `ruff>=0.4`. Options, paths and comments give None."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow, and many runs need none

    found = _REQUIREMENT.match(text.partition(" --")[0])  # as in ` --hash=...`
    if not found:
        return None
    versions = "".join((found["versions"] or "").split())
    try:
        SpecifierSet(versions)
    except InvalidSpecifier:  # such as tox's `=={env:VERSION}`
        versions = ""
    return Dependency(canonical(found["name"]), versions, file)


def declared(folder: ProjectFolder, registry: Registry) -> dict[str, Dependency]:
    """Give the packages that a folder, or a workspace above it, asks for. An exact pin wins."""
    read = _python_dependencies if registry == "pip" else _npm_dependencies
    return by_name(dependency for place in folder.upward for dependency in read(place))


def by_name(dependencies: Iterable[Dependency]) -> dict[str, Dependency]:
    """Keep one wish for each package: the first exact pin, or else the first of all."""
    found: dict[str, Dependency] = {}
    for dependency in dependencies:
        known = found.get(dependency.name)
        if known is None or (dependency.pinned and not known.pinned):
            found[dependency.name] = dependency
    return found


def locked(folder: ProjectFolder, name: str) -> Dependency | None:
    """Give a Python package's version in the lock file. With several, the last is the newest."""
    for place in folder.upward:
        for file in _LOCK_FILES:
            # Searched, since parsing a large lock file takes most of a second.
            entry = rf'^name = "{re.escape(name)}"\nversion = "([^"]+)"'
            if versions := re.findall(entry, place.text(file), re.MULTILINE):
                return Dependency(name, f"=={versions[-1]}", file)
    return None


def _npm_dependencies(folder: ProjectFolder) -> Iterator[Dependency]:
    for section in _NPM_SECTIONS:
        for name in folder.table("package.json", section):
            yield Dependency(name, "", "package.json")


def _python_dependencies(folder: ProjectFolder) -> Iterator[Dependency]:
    for file, lines in _requirement_lines(folder):
        for line in lines:
            if dependency := requirement(line, file):
                yield dependency
    yield from _versions_by_name(folder)


def _requirement_lines(folder: ProjectFolder) -> Iterator[tuple[str, list[str]]]:
    for listed in _pyproject_lists(folder):
        yield "pyproject.toml", texts_in(listed)
    for file in folder.named(*_REQUIREMENT_FILES):
        if not serves_docs_or_examples(file):
            yield file, folder.text(file).split("\n")
    for section in folder.table("tox.ini").values():
        yield "tox.ini", (section.get("deps") or "").split("\n")
    for extra in folder.table("setup.cfg", "options.extras_require").values():
        yield "setup.cfg", (extra or "").split("\n")
    yield "setup.py", re.findall(r"""["']([^"'\n]+)["']""", folder.text("setup.py"))


def _pyproject_lists(folder: ProjectFolder) -> Iterator[Any]:
    def table(*keys: str) -> dict[str, Any]:
        return folder.table("pyproject.toml", *keys)

    yield table("project").get("dependencies")
    yield from table("project", "optional-dependencies").values()
    yield from table("dependency-groups").values()
    yield table("tool", "uv").get("dev-dependencies")
    yield from table("tool", "pdm", "dev-dependencies").values()
    hatch = [*table("tool", "hatch", "envs").values(), *folder.table("hatch.toml", "envs").values()]
    for environment in map(table_in, hatch):
        yield environment.get("dependencies")
        yield environment.get("extra-dependencies")


def _versions_by_name(folder: ProjectFolder) -> Iterator[Dependency]:
    """Read Poetry's tables, in which a bare version is an exact pin."""
    poetry = folder.table("pyproject.toml", "tool", "poetry")
    groups = [table_in(group) for group in table_in(poetry.get("group")).values()]
    tables = [poetry.get("dependencies"), poetry.get("dev-dependencies")]
    tables += [group.get("dependencies") for group in groups]
    for packages in map(table_in, tables):
        for name, version in packages.items():
            is_exact = isinstance(version, str) and re.fullmatch(r"\d[\d.]*", version)
            yield Dependency(canonical(name), f"=={version}" if is_exact else "", "pyproject.toml")
