"""Tells which files a forge runs as jobs, with the repository's secrets."""

from improve.project.paths import is_within

_PLACES = (
    ".github/workflows",
    ".github/actions",
    ".gitlab-ci.yml",
    ".gitlab",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".circleci",
)


def is_a_workflow_file(path: str) -> bool:
    """A link in place of a folder above them counts too."""
    path = path.casefold()
    return any(is_within(path, place) or is_within(place, path) for place in _PLACES)
