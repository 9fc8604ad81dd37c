"""Finds the bundled recipes that suit a project."""

from improve.errors import ImproveError
from improve.project.facts import Project
from improve.recipe.follow import JOBS
from improve.recipe.load import load_bundled

SYNONYMS = {
    "errors": "lint",
    "warnings": "lint",
    "fail": "tests",
    "failures": "tests",
    "type-errors": "types",
}


def suitable(project: Project) -> list[str]:
    """Name the bundled recipes for which the project has a tool, the likeliest first."""
    return [job for job in JOBS if project.languages and _loads(job, project)]


def _loads(job: str, project: Project) -> bool:
    try:
        load_bundled(job, project)
    except ImproveError:
        return False
    return True
