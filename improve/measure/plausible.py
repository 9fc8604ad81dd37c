"""Tells a fair first reading from one that only shows that the tests do not run here."""

import re
from pathlib import Path

from improve.measure.narrow import TOTAL_COVERAGE
from improve.measure.reading import Reading
from improve.project.folder import ProjectFolder
from improve.project.languages import LANGUAGES, ProjectLanguage
from improve.recipe.measure import Measure
from improve.recipe.presets import preset_data, presets_named_in
from improve.recipe.schema import Recipe

# A file that is only named like a test, as Django's empty tests.py is, holds none of these.
_A_TEST = re.compile(
    r"^\s*(?:(?:async )?def test|(?:await )?(?:it|test|describe)\b[(.]|func Test|#\[test\])",
    re.MULTILINE,
)
_ADVICE = (
    "Mend the error below. To go on without working tests, put `allow: [baseline]` in a recipe"
)
_NOTHING_COVERED = (
    "tests pass, yet no line of the source ran. They may run a copy of it, such as a build "
    "without source maps. Mend that, or put `allow: [baseline]` in a recipe"
)
_MANY_TESTS = 5  # fewer may be placeholders, which import nothing


def implausible(recipe: Recipe, measure: Measure, reading: Reading, folder: Path) -> str | None:
    """Say why a test run cannot be a baseline: no test ran or passed, or none covers a line."""
    metrics = reading.metrics
    if reading.error or "baseline" in recipe.allow:
        return None
    coverage = metrics.get(TOTAL_COVERAGE, metrics.get("coverage"))
    if coverage == 0 and _many_passed(measure, reading, folder):
        return _NOTHING_COVERED
    if metrics.get("pass") != 0:
        return None
    if reading.failed and all(name.endswith(".py") for name in reading.failed):
        why = "no test file can be imported, so the tests would show nothing"
        return None if recipe.mends_tests else f"{why}. {_ADVICE}"

    languages = _languages(measure)
    is_a_guard = measure is not recipe.measure
    is_about_tests = is_a_guard or recipe.goal.metric in (
        "coverage",
        "branches",
        "caught",
        "pass",
        "fail",
    )
    if not languages or not is_about_tests:
        return None
    if not metrics.get("fail"):
        example = _file_with_tests(languages, ProjectFolder(folder))
        return example and f"no test ran, although {example} holds some. {_ADVICE}"
    why = "no test passes, so the tests would show nothing"
    return None if recipe.mends_tests else f"{why}. {_ADVICE}"


def _many_passed(measure: Measure, reading: Reading, folder: Path) -> bool:
    """Say whether a real suite passed. One that is read as one test is counted in its files."""
    passed = reading.metrics.get("pass", 0)
    if passed != 1 or reading.passed:
        return passed >= _MANY_TESTS
    project = ProjectFolder(folder)
    paths = [path for language in _languages(measure) for path in language.tests_in(project)]
    return sum(len(_A_TEST.findall(project.text(path))) for path in paths) >= _MANY_TESTS


def _languages(measure: Measure) -> list[ProjectLanguage]:
    """List the languages of the known tools that a measure runs."""
    presets = [measure.preset] if measure.preset else presets_named_in(measure.command)
    names = [preset_data(preset).get("detect", {}).get("language") for preset in presets]
    return [LANGUAGES[name] for name in names if name]


def _file_with_tests(languages: list[ProjectLanguage], folder: ProjectFolder) -> str | None:
    paths = [path for language in languages for path in language.tests_in(folder)]
    return next((path for path in paths if _A_TEST.search(folder.text(path))), None)
