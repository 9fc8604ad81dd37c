"""Fits `go test` to a module."""

from improve.recipe.follow.job import Assignment, Fitted


def fit(assignment: Assignment) -> Fitted:
    """Let any package's tests cover any other, unless the project measures coverage its own way."""
    fitted = Fitted(assignment.values())
    if assignment.call is None or not assignment.call.measures_coverage:
        fitted.values["packages"] = "-coverpkg=./..."
    return fitted
