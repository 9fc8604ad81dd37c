"""Which of a JavaScript or TypeScript project's files it ships."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pathspec import GitIgnoreSpec

from improve.project.folder import ProjectFolder
from improve.project.paths import fewest_paths, is_within
from improve.project.settings import texts_in
from improve.project.tests import SCRIPT_SUFFIXES, is_test_code

SOURCE_SUFFIXES = (*SCRIPT_SUFFIXES, ".vue", ".svelte")
_NOT_PRODUCT = re.compile(
    r"^(?:dist|build|out|coverage|docs?|examples?|demos?|scripts|tools|bench\w*|perf|website)[/.]"
    r"|(?:^|/)\.|\.(?:config|conf|setup|stories|bench|min|d)\.\w+$|^(?:gulp|Grunt)file\."
)


def shipped(folder: ProjectFolder) -> list[str]:
    """List the files and folders that hold the package's source. A folder may hold tests too."""
    scripts = [path for path in folder.paths if path.endswith(SOURCE_SUFFIXES)]
    code = [path for path in scripts if not is_test_code(path) and not _NOT_PRODUCT.search(path)]
    published = _published(folder, code)
    is_compiled = bool(folder.setting("package.json", "files")) or "tsconfig.json" in folder
    in_src = [path for path in code if is_within(path, "src") or is_within(path, "source")]
    is_a_library = any(folder.setting("package.json", key) for key in ("main", "exports", "files"))
    if in_src and is_a_library and is_compiled:
        published = [*published, *in_src]
    chosen = set(published or code)
    return fewest_paths(chosen, [*code, *filter(_is_tooling, scripts)])


def _is_tooling(path: str) -> bool:
    return "/" not in path


def _published(folder: ProjectFolder, code: list[str]) -> list[str]:
    """List the code that `files` in package.json lets into the package. Without that, none."""
    patterns = texts_in(folder.setting("package.json", "files"))
    if not patterns:
        return []
    entries = [folder.setting("package.json", key) for key in ("main", "bin", "exports")]
    patterns += [posixpath.normpath(entry) for entry in _texts_below([*entries, "index.js"])]
    anchored = [re.sub(r"^(!?)(?:\./|/)?", r"\1/", pattern) for pattern in patterns]
    return list(GitIgnoreSpec.from_lines(anchored).match_files(code))


def _texts_below(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_below(inner)
