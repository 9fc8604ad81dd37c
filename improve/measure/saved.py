"""Loads a reading from the file that `improve measure --json` printed."""

import json
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from improve.errors import UsageError
from improve.measure.reading import Reading
from improve.recipe.document import read_bounded
from improve.text import one_line

_MOST_MEGABYTES = 100


class _Saved(BaseModel, strict=True):
    metrics: dict[str, FiniteFloat] | None
    error: str | None = None
    passed: dict[str, int] = {}
    failed: dict[str, int] = {}


def load_reading(path: Path) -> Reading:
    remedy = "Write the file with `improve measure RECIPE --json`."
    try:
        saved = _Saved.model_validate(json.loads(read_bounded(path, "reading", _MOST_MEGABYTES)))
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path}:{error.lineno}: this is not JSON ({error.msg}). {remedy}"
        ) from None
    except (ValidationError, RecursionError):
        raise UsageError(
            f"{path}: expected an object whose 'metrics' holds numbers. {remedy}"
        ) from None
    if saved.metrics is None or saved.error:
        return Reading(error=one_line(saved.error or "there is no reading"))
    return Reading(Reading.of(saved.metrics).samples, passed=saved.passed, failed=saved.failed)
