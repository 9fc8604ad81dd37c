"""Measures a JavaScript project's coverage as it does: by its runner, or under c8 or nyc."""

import posixpath
import re
import shlex

from improve.project import script_layout
from improve.project.arguments import Arguments, arguments_of, split_arguments
from improve.project.paths import as_pattern, is_within
from improve.project.programs import ISTANBUL_OPTIONS
from improve.project.tools import settings_file
from improve.recipe.follow.job import Assignment, Fitted
from improve.recipe.follow.script_steps import steps_left_out
from improve.recipe.presets import language_data
from improve.text import listing

_EXTENSIONS = "js,jsx,cjs,mjs,ts,tsx,cts,mts"
# The tools that measure any Node program, each with the places of its settings.
WRAPPERS = {
    "c8": (".c8rc", ".c8rc.json", "package.json c8"),
    "nyc": (".nycrc", ".nycrc.*", "nyc.config.*", "package.json nyc"),
}
_NOT_SHIPPED = (
    "*.d.ts",
    "*.bench.*",
    "*.tst.*",
    "*.test-d.*",
    "*.stories.*",
    "benchmark/",
    "benchmarks/",
)  # even in src/
_BUILT_FILES = "A test that loads built files covers these only if the build has source maps."
# Jest would compile each of these that it does not run, and fail on those that test types.
_NOT_FOR_JEST = "--collectCoverageFrom='!**/*.{test,spec,tst,test-d,stories}.*'"
_SUPPLIED_C8 = "c8@10"  # the last that runs on Node 18
_REPORTING = (
    r"-[rot]|--(?:reporter|reports?-dir|temp-dir(?:ectory)?|(?:no-)?check-coverage|100|lines"
    r"|branches|functions|statements|per-file|silent|(?:no-)?clean)"
)
_RUNNER_SETTINGS = ("jest.config.*", "vitest.config.*", "vite.config.*", "bunfig.toml", ".taprc")
_PROVIDER = re.compile(r"""provider["']?(?:[ =]+\w|\s*:(?!\s*undefined))|--config|(?:^| )-c """)
_CHOOSES_FILES = re.compile(
    r"(?i)include|exclude|ignore|extend|CoverageFrom|--config|--nycrc|\ball\b| -[acnx] "
)
_ROOTS = re.compile(r"""\broots["']?\s*:\s*\[([^\]]*)""")
_COVERAGE_SETTING = re.compile(r"""\b(?:collectCoverage\w*|coverage\w*)["']?\s*[:=]""")


def add_coverage(fitted: Fitted, assignment: Assignment, builds_first: bool) -> None:
    if assignment.tool.detection.counts_coverage:
        has_settings = _runner_has_coverage_settings(assignment)
        fitted.values["arguments"] = str(assignment.arguments + _coverage_options(assignment))
        _add_provider(fitted, assignment)
    else:
        has_settings = _add_wrapper(fitted, assignment)
    if left_out := steps_left_out(assignment.project, assignment.call, assignment.tool.detection):
        steps = listing(sorted({f"`{step.line}`" for step in left_out}))
        fitted.notes.append(f"The rest of the test script is not run: {steps}.")

    fitted.not_counted = list(language_data(assignment.language.name)["coverage"]["scope"])
    ships = script_layout.shipped(assignment.project.folder)
    # By the tools' defaults, a new file that no test loads would have no line to count.
    overrules = assignment.is_for_changed_lines and ships and not _chooses_files(fitted, assignment)
    if has_settings and not overrules:
        fitted.notes.append("Its own coverage settings say what counts.")
    elif ships:
        _count_what_it_ships(fitted, assignment, ships, builds_first)


def _chooses_files(fitted: Fitted, assignment: Assignment) -> bool:
    """Say whether the project's options or settings may name the files that are to count."""
    folder = assignment.project.folder
    texts = [fitted.values.get("coverage", ""), fitted.values["arguments"], *_settings(assignment)]
    for wrapper, places in WRAPPERS.items():
        files = [name for place in folder.upward for name in map(place.text, place.named(*places))]
        texts += [*files, str(folder.setting("package.json", wrapper))]
    return any(map(_CHOOSES_FILES.search, texts))


def _add_provider(fitted: Fitted, assignment: Assignment) -> None:
    """Have a provider supplied, or name the one that is installed if the settings name none."""
    detection = assignment.tool.detection
    declared = assignment.project.declarations(assignment.language).dependencies
    installed = [provider for provider in detection.providers if provider in declared]
    if detection.providers and not installed:
        fitted.keys["tools"] = [{"npm": [f"{detection.providers[0]}@${detection.package}"]}]
    is_named = any(map(_PROVIDER.search, [fitted.values["arguments"], *_settings(assignment)]))
    if installed and not is_named:
        fitted.values["provider"] = f"--coverage.provider={installed[0].rpartition('-')[2]}"


def _count_what_it_ships(
    fitted: Fitted, assignment: Assignment, ships: list[str], builds_first: bool
) -> None:
    detection = assignment.tool.detection
    folder = assignment.project.folder
    options = _jest_options(ships, assignment) if assignment.tool.preset == "jest" else []
    if options is None or (detection.counts_coverage and not detection.include):
        fitted.notes.append("The files that its tests import count.")
        if "dist" not in ships:
            fitted.not_counted.append("/dist/")
        return

    fitted.notes.append(f"What it ships counts: {listing(ships)}.")
    if builds_first or script_layout.tests_import_by_name(folder):
        fitted.notes.append(_BUILT_FILES)
    fitted.values["ships"] = " ".join([_including(ships, detection.include), *options])
    only_these = ["*", *(f"!{as_pattern(path)}" for path in ships)]
    fitted.not_counted = [*only_these, *_NOT_SHIPPED, *fitted.not_counted]
    if not detection.counts_coverage:  # c8 would count each of their lines as missed
        fitted.not_counted += map(as_pattern, script_layout.only_types(folder))


def _jest_options(ships: list[str], assignment: Assignment) -> list[str] | None:
    """Give what Jest needs to count unimported files, which it finds only within its `roots`.

    None means that widening those would change which tests run.
    """
    lists = [found[1] for text in _settings(assignment) for found in _ROOTS.finditer(text)]
    if not lists:
        return [_NOT_FOR_JEST]
    roots = re.findall(r"""["']([^"']+)["']""", lists[0])
    places = [posixpath.normpath(root.replace("<rootDir>", ".")) for root in roots]
    outside = [path for path in ships if not any(is_within(path, place) for place in places)]
    tests = assignment.project.declarations(assignment.language).tests
    has_tests = any(is_within(test, path) for test in tests for path in outside)
    has_loose_files = any(path.endswith(script_layout.SOURCE_SUFFIXES) for path in outside)
    if has_tests or has_loose_files or not roots:
        return None
    widened = [*roots, *outside] if outside else []
    return [_NOT_FOR_JEST, *(shlex.quote(f"--roots={root}") for root in widened)]


def _including(ships: list[str], runners_option: str | None) -> str:
    """Write the options that make a tool count these files, imported or not."""
    option = runners_option or "--include"
    options = [] if runners_option else ["--all", "--exclude-after-remap"]
    for path in ships:
        is_file = path.endswith(script_layout.SOURCE_SUFFIXES)
        glob = path if is_file else f"{path}/**/*.{{{_EXTENSIONS}}}"
        options.append(f"{option}={shlex.quote(glob)}")
    return " ".join(options)


def _coverage_options(assignment: Assignment) -> Arguments:
    """Give the options for coverage that another script, such as `coverage`, gives the runner."""
    measuring = [call for call in assignment.tool.calls if call.measures_coverage]
    if not measuring or (assignment.call and assignment.call.measures_coverage):
        return Arguments()
    arguments = arguments_of(measuring[0], assignment.tool.detection, assignment.project.folder)
    return arguments.options("--(?:coverage|collectCoverage).+")


def _runner_has_coverage_settings(assignment: Assignment) -> bool:
    """Say whether the project has Jest, Vitest or Bun measure its coverage."""
    is_asked_for = any(call.measures_coverage for call in assignment.tool.calls)
    return is_asked_for or any(map(_COVERAGE_SETTING.search, _settings(assignment)))


def _settings(assignment: Assignment) -> list[str]:
    """Give the text of the runner's settings. Most are programs, so they can only be searched."""
    folder = assignment.project.folder
    texts = [folder.text(name) for name in folder.named(*_RUNNER_SETTINGS)]
    return [*texts, str(folder.setting("package.json", "jest"))]


def _add_wrapper(fitted: Fitted, assignment: Assignment) -> bool:
    """Choose c8 or nyc, with the project's options. True if the project has set one up."""
    project = assignment.project
    declared = project.declarations(assignment.language).dependencies
    called = [
        (name, call.launchers[name])
        for call in [*project.test_script, *project.calls]
        for name in WRAPPERS
        if name in call.launchers and call.words[0] not in ("report", "check-coverage")
    ]
    configured = [
        name for name, places in WRAPPERS.items() if settings_file(project.folder, places)
    ]
    installed = [name for name in WRAPPERS if name in declared]
    # c8 reads nyc's settings too.
    wrapper, typed = called[0] if called else ([*installed, "c8"][0], [])
    if wrapper not in installed:
        package = _SUPPLIED_C8 if wrapper == "c8" else wrapper
        fitted.keys["tools"] = [{"npm": [package], "program": wrapper}]
    own = split_arguments(typed, "|".join(ISTANBUL_OPTIONS.split())).without(_REPORTING)
    template = language_data(assignment.language.name)["wrappers"][wrapper]
    fitted.values["coverage"] = " ".join(filter(None, [wrapper, str(own), template]))
    return bool(called or configured)
