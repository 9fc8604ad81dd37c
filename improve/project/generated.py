"""Finds the source files that a program wrote, or that were copied from another project."""

import re

from pathspec import GitIgnoreSpec

from improve.errors import ImproveError
from improve.git.command import Git
from improve.project.folder import ProjectFolder
from improve.project.paths import fewest_paths

_BY_NAME = (
    *("vendor/", "_vendor/", "vendored/", "_vendored/", "third_party/", "node_modules/"),
    *("versioneer.py", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.pb.go", "*.min.js"),
    *("**/migrations/[0-9][0-9][0-9][0-9]_*.py", "**/migrations/versions/", "**/alembic/versions/"),
)
_SOURCE = ("*.py", "*.pyi", "*.[jt]s", "*.[cm][jt]s", "*.[jt]sx", "*.go", "*.rs")
_ATTRIBUTE = re.compile(r"^([^\s#]\S*) .*(?<![-!])linguist-(?:generated|vendored)(?!=false)", re.M)
# A comment that says so, in the first lines of a file.
_MARK = (
    r"^[[:space:]]*(#|//|/?\*|\"\"\").*"
    r"(@generated|generated.*do not (edit|modify)|file (is|was) (auto-?|automatically )?generated)"
)
_MARKED_LINES = 10


def generated_paths(folder: ProjectFolder) -> list[str]:
    """List the generated and vendored source, by folder where a folder holds no other."""
    is_source = GitIgnoreSpec.from_lines(_SOURCE).match_file
    source = [path for path in folder.paths if is_source(path)]
    if not source:
        return []
    patterns = [*_BY_NAME, *_ATTRIBUTE.findall(folder.text(".gitattributes"))]
    generated = set(GitIgnoreSpec.from_lines(patterns).match_files(source)) | _marked(folder)
    written = [path for path in source if not path.endswith("migrations/__init__.py")]
    return fewest_paths(generated, written)


def _marked(folder: ProjectFolder) -> set[str]:
    try:
        git = Git(folder.path, {"GIT_LITERAL_PATHSPECS": "0"})
        found = git("grep", "-zniIE", "--no-color", "-e", _MARK, "--", *_SOURCE)
    except ImproveError:  # nothing matches, or this is no repository
        return set()
    places = re.findall(r"^([^\0\n]+)\0(\d+)\0", found, re.MULTILINE)
    return {path for path, line in places if int(line) <= _MARKED_LINES}
