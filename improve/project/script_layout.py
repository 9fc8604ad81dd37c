"""Which of a JavaScript or TypeScript project's files it ships."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from improve.project.folder import ProjectFolder
from improve.project.paths import fewest_paths, glob_matcher, is_within, with_folders
from improve.project.tasks import package_scripts
from improve.project.tests import SCRIPT_SUFFIXES, is_test_code, is_test_file

SOURCE_SUFFIXES = (*SCRIPT_SUFFIXES, ".vue", ".svelte")
_PUBLISHING = ("main", "bin", "exports", "files")
_BUILT = {"dist", "build", "lib", "out", "esm", "cjs", "es", "umd", "distribution"}
_IMPORT = re.compile(r"""(?:from|require\(|import\()\s*["']([^"'\n]+)["']""")
_NAMES_NO_INPUT = re.compile(r"(?i)--.*(?:ignore|exclude|output|directory)[^=]*$")
_BUILDING = re.compile("build|compile|generate|prepare|publish|release|version|bench")
_TESTS_READ = 50
_COMMENT = re.compile(r"^/\*.*?\*/", re.MULTILINE | re.DOTALL)
# A line that starts a statement, of any kind that is left in the compiled file.
_VALUE = re.compile(
    r"^(?!import |(?:export )?(?:declare |(?:default )?interface |type ))[\w$(@]", re.MULTILINE
)
_NOT_PRODUCT = re.compile(
    r"^(?:dist|build|out|coverage|docs?|examples?|demos?|scripts|tools|bench\w*|perf|website|test-d)[/.]"
    r"|(?:^|/)\.|\.(?:config|conf|setup|stories|bench|min|d|flow|tst|test-d)\.\w+$|^(?:gulp|Grunt)file\."
)


def shipped(folder: ProjectFolder) -> list[str]:
    """List the files and folders that hold the package's source. A folder may hold tests too."""
    scripts = [path for path in folder.paths if path.endswith(SOURCE_SUFFIXES)]
    code = [path for path in scripts if not is_test_code(path) and not _NOT_PRODUCT.search(path)]
    chosen = _published(folder, code)
    if not chosen or _publishes_a_build(folder, code):
        chosen += _source_of_the_package(folder, code)
    at_the_top = [path for path in scripts if "/" not in path]
    for_flow = [path for path in scripts if path.endswith(".flow.js")]  # no runner can parse them
    return fewest_paths(set(chosen), [*code, *at_the_top, *for_flow])


def _source_of_the_package(folder: ProjectFolder, code: list[str]) -> list[str]:
    """Choose the code from which a package is built, or which it publishes without listing it."""
    is_built = _publishes_a_build(folder, code)
    in_src = [path for path in code if path.startswith(("src/", "source/"))]
    is_a_library = any(folder.setting("package.json", key) for key in _PUBLISHING)
    build_scripts = _build_scripts(folder)
    own = [path for path in code if path not in build_scripts]
    is_ignored = glob_matcher(folder.text(".npmignore").splitlines())
    if in_src and is_a_library and (is_built or "tsconfig.json" in folder):
        beside = [] if folder.setting("package.json", "files") else own
        return [*in_src, *(it for it in beside if _hands_on_the_build(it, folder))]
    published = [path for path in own if not is_ignored(path)]
    return published if published and not is_built else own


def _build_scripts(folder: ProjectFolder) -> set[str]:
    """Name the files that scripts such as `build` and `release` run."""
    scripts = package_scripts(folder)
    text = " ".join(text for name, text in scripts.items() if _BUILDING.search(name))
    return set(map(posixpath.normpath, re.findall(r"\b(?:node|tsx|bun) ([\w./-]+)", text)))


def _hands_on_the_build(path: str, folder: ProjectFolder) -> bool:
    """Say whether a file at the top is a further entry point, such as `register.js`."""
    imported = _IMPORT.findall(folder.text(path)) if "/" not in path else []
    return any(name.startswith("./") and name.split("/")[1] in _BUILT for name in imported)


def _entries(folder: ProjectFolder) -> list[str]:
    """List the paths and globs by which package.json names what it publishes."""
    values = [folder.setting("package.json", key) for key in _PUBLISHING]
    return [entry.removeprefix("./").removeprefix("/") for entry in _texts_below(values)]


def _publishes_a_build(folder: ProjectFolder, code: list[str]) -> bool:
    """Say whether the package is made of files that are not its source."""
    tops = {entry.split("/")[0] for entry in _entries(folder)} & _BUILT
    return any(not any(is_within(path, top) for path in code) for top in tops)


def _published(folder: ProjectFolder, code: list[str]) -> list[str]:
    """List the code that `files` in package.json lets into the package. Without that, none."""
    if not folder.setting("package.json", "files"):
        return []
    patterns = [re.sub(r"^(!?)", r"\1/", entry) for entry in ["index.js", *_entries(folder)]]
    return list(filter(glob_matcher(patterns), code))


def _texts_below(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_below(inner)


def tests_need_a_build(folder: ProjectFolder, arguments: list[str]) -> bool:
    """Say whether a runner with these arguments, or a test, loads a file that a build makes."""
    tracked = with_folders(folder.paths) | {path.partition(".")[0] for path in folder.paths}
    main = posixpath.normpath(str(folder.setting("package.json", "main") or "index.js"))
    loaded = [
        posixpath.normpath(word)
        for option, word in pairwise(["", *arguments])
        if not _NAMES_NO_INPUT.match(option)
    ]
    for path, name in _imports_of_tests(folder):
        if name.startswith("."):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            loaded.append(main if imported == "." else imported)
    tops = {path.split("/")[0] for path in loaded}
    is_a_built_test = any(is_test_file(it) and "*" not in it for it in tops - tracked)
    return is_a_built_test or bool((tops & _BUILT) - tracked)


def tests_import_by_name(folder: ProjectFolder) -> bool:
    """Say whether a test imports the package as its users do, and so gets what is built."""
    imported = [name for _, name in _imports_of_tests(folder)]
    is_built = _publishes_a_build(folder, folder.paths)
    return is_built and folder.setting("package.json", "name") in imported


def _imports_of_tests(folder: ProjectFolder) -> Iterator[tuple[str, str]]:
    scripts = [path for path in folder.paths if path.endswith(SCRIPT_SUFFIXES)]
    tests = [path for path in scripts if is_test_file(path) and not _NOT_PRODUCT.search(path)]
    for path in tests[:_TESTS_READ]:
        for name in _IMPORT.findall(folder.text(path)):
            yield path, name


def only_types(folder: ProjectFolder) -> list[str]:
    """List the TypeScript files that declare types and nothing else, so no test can run them."""
    typescript = [path for path in folder.paths if path.endswith((".ts", ".mts", ".cts"))]
    code = [path for path in typescript if not is_test_code(path) and not _NOT_PRODUCT.search(path)]
    return [path for path in code if not _VALUE.search(_COMMENT.sub("", folder.text(path)))]
