"""Fits Clippy to a Rust project."""

from fnmatch import fnmatchcase

from improve.project.folder import ProjectFolder
from improve.recipe.follow import checkers
from improve.recipe.follow.job import Assignment, Fitted


def fit_linter(assignment: Assignment) -> Fitted:
    fitted = checkers.fit(assignment)
    fitted.values["targets"] = _targets(assignment.project.folder)
    return fitted


def _targets(folder: ProjectFolder) -> str:
    """Leave out the benchmarks if they need a nightly compiler."""
    benches = [path for path in folder.paths if fnmatchcase(f"/{path}", "*/benches/*.rs")]
    if not any("#![feature(" in folder.text(path) for path in benches):
        return "--all-targets"
    has_a_library = any(f"/{path}".endswith("/src/lib.rs") for path in folder.paths)
    return "--lib --bins --tests --examples" if has_a_library else "--bins --tests --examples"
