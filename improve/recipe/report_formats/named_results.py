"""The file that improve's hooks in a test runner write: `{"passed": [...], "failed": [...]}`."""

from collections import Counter
from pathlib import Path

from improve.recipe.report_formats.base import Parsed, read_json


def named_results(path: Path) -> Parsed:
    results = read_json(path)
    passed = Counter(name.strip() for name in results["passed"])
    failed = Counter(name.strip() for name in results["failed"])
    return Parsed({"pass": passed.total(), "fail": failed.total()}, dict(passed), dict(failed))
