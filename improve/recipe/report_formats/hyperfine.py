"""hyperfine's JSON export."""

from pathlib import Path

from improve.recipe.report_formats.base import BadReport, Parsed, read_json


def hyperfine(path: Path) -> Parsed:
    first = read_json(path)["results"][0]
    if any(code != 0 for code in first.get("exit_codes", [])):
        raise BadReport("shows that the timed command failed")
    return Parsed({"seconds": float(first["mean"])})
