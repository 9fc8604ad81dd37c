"""Finds the source files that a program wrote, or that were copied from another project."""

import re

from improve.errors import ImproveError
from improve.git.command import Git
from improve.project.folder import ProjectFolder
from improve.project.languages import ProjectLanguage
from improve.project.paths import fewest_paths, glob_matcher
from improve.project.tests import is_test_code

_BY_NAME = (
    *("vendor/", "_vendor/", "vendored/", "_vendored/", "third_party/", "node_modules/"),
    *("versioneer.py", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.pb.go", "*.min.js"),
    *("**/migrations/[0-9][0-9][0-9][0-9]_*.py", "**/migrations/versions/", "**/alembic/versions/"),
)
_ATTRIBUTE = re.compile(r"^([^\s#]\S*) .*(?<![-!])linguist-(?:generated|vendored)(?!=false)", re.M)
# A comment that says so, in the first lines of a file.
_MARK = (
    r"^[[:space:]]*(#|//|/?\*|\"\"\").*"
    r"(@generated|generated.*do not (edit|modify)|file (is|was) (auto-?|automatically )?generated)"
)
_MARKED_LINES = 10


def generated_paths(folder: ProjectFolder, language: ProjectLanguage) -> list[str]:
    """List a language's generated and vendored files, by folder where a folder holds no other."""
    source = language.files_in(folder)
    if not source:
        return []
    generated = {*filter(glob_matcher(_BY_NAME), source), *_marked(folder, language)}
    # Projects also mark their tests so, only to keep them out of GitHub's statistics.
    has_attribute = glob_matcher(_ATTRIBUTE.findall(folder.text(".gitattributes")))
    generated.update(path for path in source if has_attribute(path) and not is_test_code(path))
    written = [path for path in source if not path.endswith("migrations/__init__.py")]
    return fewest_paths(generated, written)


def _marked(folder: ProjectFolder, language: ProjectLanguage) -> set[str]:
    globs = [f"*{suffix}" for suffix in language.suffixes]
    revision = [folder.revision] if folder.revision else []
    try:
        git = Git(folder.path, {"GIT_LITERAL_PATHSPECS": "0"})
        found = git(
            "grep", "-zniIE", "--no-color", "--no-full-name", "-e", _MARK, *revision, "--", *globs
        )
    except ImproveError:  # nothing matches, or this is no repository
        return set()
    places = re.findall(r"^([^\0\n]+)\0(\d+)\0", found, re.MULTILINE)
    marked = [path for path, line in places if int(line) <= _MARKED_LINES]
    return {path.removeprefix(f"{folder.revision}:") for path in marked}
