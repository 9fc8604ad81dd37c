"""Has a linter report the findings that its baseline file lists, and prune that file."""

import posixpath
import re

from improve.project.paths import as_pattern
from improve.recipe.follow.command import EMPTY_BASELINE, written_out
from improve.recipe.follow.job import Assignment, Fitted
from improve.recipe.merge import merge


def fit_baseline_file(assignment: Assignment, fitted: Fitted, usual: dict[str, str]) -> None:
    """`usual` is the preset's `baseline_file`, whose command has placeholders."""
    option = assignment.tool.detection.baseline_option
    named = assignment.arguments.values(re.escape(option)) if option else []
    path = posixpath.normpath(named[-1] if named else usual["path"])
    if path.startswith(("/", "..")) or path not in assignment.project.folder.paths:
        fitted.keys = merge(fitted.keys, {"measure": {"baseline_file": None}})
        return

    file = {"path": path, "prune": written_out(usual["prune"], fitted)}
    keys = {"measure": {"baseline_file": file}, "protect": [as_pattern(path)]}
    fitted.keys = merge(fitted.keys, keys)
    if option:
        fitted.values["arguments"] += f" {option} {EMPTY_BASELINE}"  # of two, the later one wins
        fitted.notes.append(f"The findings that {path} lists count too, and each keep prunes it.")
