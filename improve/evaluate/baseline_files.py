"""Tells the pruning of a linter's baseline file from any other change of it."""

import json
import posixpath
from typing import Any

from improve.checks.diff import Diff
from improve.git.repository import ABSENT, Change
from improve.recipe.measure import Measure


def path_of(measure: Measure, prefix: str) -> str:
    """Give the path of a measure's baseline file, from the repository's root."""
    assert measure.baseline_file
    return posixpath.normpath(prefix + measure.baseline_file.path)


def without_pruning(diff: Diff) -> Diff:
    """Take the runner's own changes out of a diff, so that no check objects to them."""
    paths = {path_of(measure, diff.scope.prefix) for measure in diff.recipe.with_baseline_files}

    def is_pruning(change: Change) -> bool:
        if change.path not in paths or change.old_mode != change.new_mode:
            return False
        assert change.old_mode != ABSENT
        return lists_less(*diff.repository.blobs([change.old_blob, change.new_blob]))

    if paths:
        diff.changes = [change for change in diff.changes if not is_pruning(change)]
    return diff


def lists_less(old: bytes, new: bytes) -> bool:
    """Say whether a baseline file has lost entries or lowered counts, and gained nothing."""
    try:
        before = json.loads(old)
        after = json.loads(new)
        return bool(before != after) and _is_within(after, before)
    except (ValueError, RecursionError):
        return False


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        rest = iter(whole)
        return all(item in rest for item in part)
    if isinstance(part, int) and isinstance(whole, int):
        return part <= whole
    return bool(part == whole)
