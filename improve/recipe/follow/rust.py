"""Fits Clippy to a Rust project."""

from fnmatch import fnmatchcase

from improve.project.folder import ProjectFolder
from improve.recipe.follow import checkers
from improve.recipe.follow.job import Assignment, Fitted

_LINTS = "-[ADW].*"  # these options are for Clippy, and the others for Cargo


def fit_linter(assignment: Assignment) -> Fitted:
    fitted = checkers.fit(assignment)
    options = assignment.arguments.options()
    targets = str(options.without(_LINTS)) if assignment.call else "--workspace --all-targets"
    fitted.values["targets"] = targets.replace("--all-targets", _targets(assignment.project.folder))
    fitted.values["lints"] = str(options.options(_LINTS))
    return fitted


def _targets(folder: ProjectFolder) -> str:
    """Leave out the benchmarks if they need a nightly compiler."""
    benches = [path for path in folder.paths if fnmatchcase(f"/{path}", "*/benches/*.rs")]
    if not any("#![feature(" in folder.text(path) for path in benches):
        return "--all-targets"
    has_a_library = any(f"/{path}".endswith("/src/lib.rs") for path in folder.paths)
    return "--lib --bins --tests --examples" if has_a_library else "--bins --tests --examples"
