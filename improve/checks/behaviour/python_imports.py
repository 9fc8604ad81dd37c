"""Finds the dropped imports of a Python file that may have had an effect."""

import ast
import builtins
import posixpath
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from improve.checks.behaviour.compare import Edit
from improve.checks.behaviour.python_expressions import last_name
from improve.checks.behaviour.python_statements import is_for_type_checkers
from improve.checks.diff import Version
from improve.project.python_syntax import Function, parse

_WITHOUT_EFFECT = {*sys.stdlib_module_names, "typing_extensions"} - {"readline", "rlcompleter"}
_PACKAGE_FILE = "__init__.py"


@dataclass(frozen=True)
class _Import:
    """One name of an import statement."""

    module: str  # with its leading dots
    member: str | None  # of `from module import member`
    alias: str | None
    line: int

    @property
    def target(self) -> str:
        if self.member is None:
            return self.module
        return f"{self.module}{'' if self.module.endswith('.') else '.'}{self.member}"

    @property
    def bound_name(self) -> str:
        return self.alias or self.member or self.module.partition(".")[0]

    @property
    def is_standard(self) -> bool:
        return self.module.partition(".")[0] in _WITHOUT_EFFECT


class OwnModules:
    """The Python modules of one commit. Each is read when it is first needed."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._trees: dict[str, ast.Module] = {}

    def tree(self, path: str) -> ast.Module:
        if path not in self._trees:
            self._trees[path] = parse(self._version.read(path) or b"")
        return self._trees[path]

    def path_of(self, dotted: str, importer: str) -> str | None:
        """Find the file of a module. Of several by that name, take the importer's nearest."""
        name = dotted.lstrip(".")
        if dots := len(dotted) - len(name):
            stem = posixpath.normpath(posixpath.join(importer, *[".."] * dots, *name.split(".")))
            paths = [posixpath.normpath(f"{stem}/{_PACKAGE_FILE}"), f"{stem}.py"]
            return next((path for path in paths if path in self._version), None)
        if name.partition(".")[0] in sys.stdlib_module_names:
            return None
        paths = self._by_name.get(name, [])
        return max(
            paths, key=lambda path: len(posixpath.commonpath([path, importer])), default=None
        )

    def files_of(self, imported: _Import, importer: str) -> list[str]:
        paths = [self.path_of(name, importer) for name in (imported.module, imported.target)]
        return [path for path in paths if path]

    def loaded_by(self, paths: Iterable[str]) -> set[str]:
        """Give these files, with all of the project's that importing them runs."""
        loaded = set()
        waiting = list(paths)
        while waiting:
            path = waiting.pop()
            if path in loaded:
                continue
            loaded.add(path)
            for imported in _imports(_run_on_import(self.tree(path).body)):
                waiting += self.files_of(imported, path)
            package = self.path_of(".." if _is_package(path) else ".", path)
            if package:
                waiting.append(package)
        return loaded

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Any folder that is no package may be on the path."""
        found: dict[str, list[str]] = {}
        for path in self._version.paths:
            if not path.endswith(".py"):
                continue
            parts = path.removesuffix(f"/{_PACKAGE_FILE}").removesuffix(".py").split("/")
            for start in range(len(parts)):
                if posixpath.join(*parts[:start], _PACKAGE_FILE) not in self._version or not start:
                    found.setdefault(".".join(parts[start:]), []).append(path)
        return found


def dropped(path: str, before: OwnModules, after: OwnModules) -> Iterator[Edit]:
    remaining = _imports(_ever_run(after.tree(path).body))
    targets = {it.target for it in remaining}
    gone = [it for it in _imports(_ever_run(before.tree(path).body)) if it.target not in targets]
    gone = [it for it in gone if not it.is_standard]
    if not gone:
        return
    names_read = {it.id for it in ast.walk(before.tree(path)) if isinstance(it, ast.Name)}
    last_line = max((it.end_lineno or 1 for it in after.tree(path).body), default=1)
    still_imported = [file for it in remaining for file in after.files_of(it, path)]

    for imported in gone:
        is_unused = imported.bound_name not in names_read
        files = before.files_of(imported, path)
        if not files:
            is_bare = imported.member is None and imported.alias is None
            is_loaded = any(f"{it}.".startswith(f"{imported.module}.") for it in targets)
            matters = is_bare and is_unused and not is_loaded
        elif _is_package(path) and is_unused and imported.member:
            # A package's users import the name from here.
            matters = all(it.bound_name != imported.bound_name for it in remaining)
        else:
            lost = before.loaded_by(files) - after.loaded_by([path, *still_imported])
            is_only_loaded = is_unused and before.path_of(imported.target, path) is not None
            matters = any(_has_effect(before.tree(it), is_only_loaded) for it in lost)
        if matters:
            yield Edit(min(imported.line, last_line), f"drops the import of {imported.target}")


def _is_package(path: str) -> bool:
    return posixpath.basename(path) == _PACKAGE_FILE


def _imports(statements: Iterable[ast.AST]) -> list[_Import]:
    found = []
    for node in statements:
        if isinstance(node, ast.Import):
            found += [_Import(it.name, None, it.asname, it.lineno) for it in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            found += [_Import(module, it.name, it.asname, it.lineno) for it in node.names]
    return found


def _run_on_import(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        if not isinstance(node, Function) and not _is_main_block(node):
            yield from _run_on_import(_inner_statements(node))


def _ever_run(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        yield from _ever_run(_inner_statements(node))


def _inner_statements(node: ast.AST) -> Sequence[ast.AST]:
    if isinstance(node, ast.If) and is_for_type_checkers(node.test):
        return node.orelse
    children = ast.iter_child_nodes(node)
    return [it for it in children if isinstance(it, ast.stmt | ast.ExceptHandler | ast.match_case)]


def _is_main_block(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _has_effect(module: ast.Module, subclasses_count: bool) -> bool:
    """Say whether importing a module may do more than define its own names.

    A base class can register its subclasses. That is rare, so it counts only for a module that
    was imported whole and never used.
    """
    statements = list(_run_on_import(module.body))
    imports = _imports(statements)
    imported = {it.bound_name for it in imports}
    foreign = {it.bound_name for it in imports if not it.is_standard}
    standard = {*dir(builtins), *imported} - foreign
    for node in statements:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return True
        if isinstance(node, Function | ast.ClassDef):
            if not all(_only_wraps(it, standard) for it in node.decorator_list):
                return True
            bases = getattr(node, "bases", []) if subclasses_count else []
            if any(_root(base) in foreign for base in bases):
                return True
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(not isinstance(it, ast.Name) and _root(it) in imported for it in targets):
                return True
            if isinstance(node.value, ast.Call) and _root(node.value) in foreign:
                return True
    return False


def _only_wraps(decorator: ast.expr, standard: set[str]) -> bool:
    name = last_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
    if name in ("setter", "getter", "deleter"):
        return True
    return _root(decorator) in standard and name != "register"


def _root(node: ast.expr) -> str:
    """Give `app` for `app.routes["/"].add(view)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_name(node)
