"""Learns a file's name from a path that does not exist and the one that was plainly meant."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from improve.memory.mistakes import Record
    from improve.memory.mistakes.shell import Step

_PATH_FIELDS = {
    "Read": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
    "Grep": "path",
}
_NO_PATH = r"(?:<\w+>|Error: )?(?:File|Path) does not exist"
_SAFE_PATH = r"[\w.][\w./@+-]{0,84}"  # two of them fit in a rule
_HOME = r"/(?:root|(?:home|Users)(?:/[^/]+)?)?"
# What is in these belongs to another checkout or another project.
_FOREIGN_FOLDERS = {"..", "worktrees", ".worktrees", "node_modules", "site-packages"}
# Extensions that one file could have had. Others, such as .c and .h, tell two files apart.
_ALIKE_EXTENSIONS = (
    {".yml", ".yaml"},
    {".json", ".jsonc", ".json5"},
    {".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"},
    {"", ".md", ".mdx", ".rst", ".txt"},
    {".css", ".scss", ".sass", ".less"},
    {".cc", ".cpp", ".cxx"},
    {".h", ".hh", ".hpp"},
)
_STANDS_FOR_ITS_FOLDER = ("index", "__init__", "mod")
# Many folders have a file of their own by such a name.
_COMMON_NAME = (
    r"(?i)\.|.*config|(?:index|__init__|mod|main|lib|app|page|layout|route|types|utils|models"
    r"|conftest|readme|license|claude|agents|skill|settings|package|pyproject|setup|requirements"
    r"|cargo|go|makefile|cmakelists|dockerfile|docker-compose|compose|build|pom|src|tests?)(?:\.|$)"
)


def failure(tool: str, tool_input: Record, error: str, root: str) -> Record | None:
    if tool not in _PATH_FIELDS or not re.match(_NO_PATH, error):
        return None
    guess = in_project(tool_input.get(_PATH_FIELDS[tool]), root)
    return {"cause": "path", "path": guess} if guess else None


def exists_now(failed: Record, tool: str, tool_input: Record, root: str) -> bool:
    """Say whether this successful call created the missing file, or found it after all."""
    field = _PATH_FIELDS.get(tool, "file_path")
    return bool(in_project(tool_input.get(field), root) == failed["path"])


def fix(failed: Record, tool: str, tool_input: Record, root: str) -> str | None:
    if tool not in _PATH_FIELDS:
        return None
    guess = failed["path"]
    found = in_project(tool_input.get(_PATH_FIELDS[tool]), root)
    if not found or found == guess:
        return None
    if _is_respelled(guess, found) or _is_at_another_depth(guess, found):
        return f"`{guess}` does not exist; use `{found}`"
    return None


def in_project(path: object, root: str) -> str | None:
    """Give an absolute path from the project's root, if a lesson may name it."""
    if not isinstance(path, str) or not os.path.isabs(path) or not path.isprintable():
        return None
    if not os.path.isabs(root) or _holds_a_home(root):
        return None
    if not path.startswith(f"{root}/"):
        path = os.path.realpath(path)  # as the root is
    relative = os.path.relpath(path, root)
    if _FOREIGN_FOLDERS.intersection(relative.split("/")):
        return None
    return relative if re.fullmatch(_SAFE_PATH, relative, re.ASCII) else None


def folder_after(steps: list[Step], folder: str, root: str) -> str | None:
    """Give the project's folder that these commands change to, or `folder` if they do not."""
    moves = [words for words, _ in steps if words[0] in ("cd", "pushd")]
    if not moves:
        return folder
    if len(moves) > 1 or len(moves[0]) != 2:
        return None
    target = moves[0][1].strip("'\"")
    return in_project(os.path.join(root, target), root)


def _holds_a_home(folder: str) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    return bool(re.fullmatch(_HOME, folder)) or f"{home}/".startswith(f"{folder}/")


def _is_respelled(guess: str, found: str) -> bool:
    """Say whether the paths name one thing in one folder, as `a.yml` and `a.yaml` do."""
    guess_stem, guess_extension = os.path.splitext(guess)
    found_stem, found_extension = os.path.splitext(found)
    extensions = {guess_extension, found_extension}
    if len(extensions) > 1 and not any(extensions <= alike for alike in _ALIKE_EXTENSIONS):
        return False
    folder, name = os.path.split(found_stem)
    if folder == guess_stem and name in _STANDS_FOR_ITS_FOLDER:
        return True
    guess_folder, guess_name = os.path.split(guess_stem)
    return guess_folder == folder and _plain(guess_name) == _plain(name)


def _plain(name: str) -> str:
    """Drop a name's case, separators and English ending, so that `logging` matches `Logger`."""
    letters = re.sub("[-_]", "", name.lower())
    return re.sub("(?<=....)(?:ing|ers?|s)$", "", letters)


def _is_at_another_depth(guess: str, found: str) -> bool:
    """Say whether one path is the other with folders left out."""
    shorter, longer = sorted((guess.split("/"), found.split("/")), key=len)
    name = shorter[-1]
    if name != longer[-1]:
        return False
    if re.match(_COMMON_NAME, name) and not _share_a_telling_folder(shorter, longer):
        return False
    remaining = iter(longer)
    return all(part in remaining for part in shorter)


def _share_a_telling_folder(one: list[str], other: list[str]) -> bool:
    return len(one) > 1 and one[-2] == other[-2] and not re.match(_COMMON_NAME, one[-2])
