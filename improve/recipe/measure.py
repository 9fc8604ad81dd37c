"""The `measure` section: a command, and how to read what it prints or writes."""

from typing import Any, Literal

import regex
from pydantic import Field, field_validator, model_validator

from improve.errors import suggest
from improve.recipe.fields import (
    Command,
    Count,
    Duration,
    Glob,
    Many,
    MetricName,
    MinDeltaField,
    Mistake,
    Number,
    Pattern,
    Section,
)
from improve.recipe.report_formats import FORMATS, CoverageFormat

REPORTS_VARIABLE = "IMPROVE_REPORTS"
# In that folder: an empty baseline file, with which a linter reports the listed findings too.
NOTHING_LISTED = "nothing-listed.json"
# The metrics that count findings. Each of the first two includes the others.
FINDING_COUNTS = ("problems", "messages", "errors", "warnings")
FILES_VARIABLE = "IMPROVE_TEST_FILES"  # paths that begin with ./, with spaces between them
SEED_VARIABLE = "IMPROVE_SEED"  # from which a command may make its inputs
USUAL_SEED = 1  # always the same, so that an exact metric can be compared between runs
CAUGHT = "caught"  # the metric that `bugs` gives
_IN_SCRATCH = (f"${REPORTS_VARIABLE}/", f"${{{REPORTS_VARIABLE}}}/")


class Capture(Section):
    """A pattern that reads a metric from the output."""

    pattern: Pattern = Field(
        description="Group 1 is the number. Groups named `add` are summed instead."
    )
    pick: Literal["last", "first", "sum", "min", "max", "count"] | None = Field(
        None, description="Which of several matches counts. Default: `last`."
    )
    default: Number | None = Field(None, description="The value when nothing matches.")
    scale: Number = Field(1, description="A factor for the captured number.")

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"pattern": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_group(self) -> "Capture":
        if self.pick != "count" and not regex.compile(self.pattern).groups:
            raise ValueError(
                r"the pattern has no group. Put brackets round the number, as in '(\d+) passed', "
                "or count the matches with 'pick: count'"
            )
        return self


class Report(Section):
    """A file that the command writes, to read metrics from."""

    format: str = Field(
        description="What kind of file it is.", json_schema_extra={"enum": list(FORMATS)}
    )
    path: str = Field(
        min_length=1,
        description="The file that the command writes, from its folder or from "
        "`$IMPROVE_REPORTS/`. All the files that a glob matches are merged.",
    )
    exclude: Many[Glob] = Field(
        [], description="Source files to leave out of a coverage report, written like `scope`."
    )
    optional: bool = Field(
        False,
        description="Whether the report may be missing or empty, until it has once been written. "
        "The patterns then count.",
    )

    @property
    def path_in_scratch(self) -> str | None:
        """The rest of a path that begins with $IMPROVE_REPORTS."""
        if not self.path.startswith(_IN_SCRATCH):
            return None
        return self.path.partition("/")[2].lstrip("/")

    @field_validator("path")
    @classmethod
    def _names_files(cls, path: str) -> str:
        parts = path.split("/")
        if parts[-1] in ("", ".", "**") or "\0" in path:
            raise ValueError("expected a file, or a glob for files such as 'reports/*.xml'")
        if any("**" in part and part != "**" for part in parts):
            raise ValueError("** stands for folders, so put it between slashes: 'a/**/*.xml'")
        return path

    @model_validator(mode="after")
    def _excludes_from_coverage(self) -> "Report":
        if self.exclude and not isinstance(FORMATS[self.format], CoverageFormat):
            raise Mistake(
                f"only a coverage report can leave files out, and {self.format} is not one. "
                "Use the tool's own settings",
                "exclude",
            )
        return self

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str) -> str:
        if name not in FORMATS:
            raise ValueError(f"unknown report format '{name}'. {suggest(name, FORMATS)}")
        return name


class Sign(Section):
    """A pattern that shows whether the tool really ran."""

    pattern: Pattern = Field(description="Searched for in the output.")
    means: str | None = Field(
        None, description="What to tell the user when this sign spoils a reading."
    )
    missing: dict[Literal["pip", "npm"], str] = Field(
        {},
        description="The package whose absence this sign shows, as in `{npm: jest}`. "
        "The user is told how the project's package manager installs it.",
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"pattern": value} if isinstance(value, str) else value


class OldestVersion(Section):
    """The oldest version of the tool that works."""

    version: str = Field(description="Numbers and dots, in quotes: `'1.20'`.")
    command: Command = Field(description="Prints the version that is installed.")

    @field_validator("version")
    @classmethod
    def _is_numbers(cls, version: str) -> str:
        if not regex.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})*", version):
            raise ValueError(f"'{version}' is no version. Write numbers and dots, as in '1.20'")
        return version


class BaselineFile(Section):
    """A JSON file in which a linter lists the findings that it lets pass."""

    path: str = Field(min_length=1, description="The file, from the command's folder.")
    prune: Command = Field(
        description="Takes the findings that are gone out of the file, and exits with 0 or 1."
    )


class Measure(Section):
    """A command, and how to read metrics from what it prints or writes."""

    preset: str | None = Field(
        None,
        description="A way to read a tool: a bundled preset's name, or the path of a file. "
        "Keys beside it win.",
    )
    command: Command = Field(
        description="Run by `sh`, from the folder that matches the one improve was started in. "
        "A preset supplies one."
    )
    only: Command | None = Field(
        None,
        description="A command that runs only some tests, and is read in the same way. It gets "
        'their files as `"$@"` and their names as `$IMPROVE_TEST_PATTERN`. Default: the whole '
        "command runs.",
    )
    by_file: bool = Field(
        False,
        description="Whether the command runs only the test files in `$IMPROVE_TEST_FILES`, "
        "where that is set. `incremental` needs it.",
    )
    patterns: dict[MetricName, Many[Capture]] = Field(
        {}, description="A pattern for each metric. Of a list, the first that matches counts."
    )
    report: Many[Report] = Field([], description="Report files that the command writes.")
    passed: Pattern | None = Field(
        None,
        description="Group 1 names a test that passed. "
        "One that passes at the best commit must go on passing.",
    )
    failed: Pattern | None = Field(
        None,
        description="Group 1 names a test that failed. "
        "Under `fail == 0` or `fail <= best`, no new name may appear.",
    )
    require: Many[Sign] = Field([], description="Must match, or the tool did not finish.")
    reject: Many[Sign] | None = Field(
        None,
        description="Must not match. "
        "Default: those of the preset for any tool that the command names.",
    )
    exit_codes: Many[Count] | None = Field(
        None,
        description="The codes of a real run. A signal is never valid. "
        "Default: at the baseline any code below 126; afterwards 0 up to that code.",
    )
    findings: Many[MetricName] = Field(
        [],
        description="Metrics that explain a non-zero exit. "
        "If all are 0 on such an exit, the tool failed.",
    )
    extent: Many[MetricName] = Field(
        [],
        description="Metrics that say how much was measured, such as `files`. "
        "Where read, they may not fall.",
    )
    noise: Literal["auto", "none", "sample"] = Field(
        "auto",
        description="Whether the goal's metric varies between runs. "
        "`auto` finds out at the baseline.",
    )
    resolution: MinDeltaField | None = Field(
        None,
        description="The smallest gain worth finding in a noisy metric: a number, or a percentage "
        "of best. A finer one takes more measurements. Default: about twice the spread.",
    )
    oldest: OldestVersion | None = Field(
        None, description="The version that the tool needs. It is checked if the baseline fails."
    )
    baseline_file: BaselineFile | None = Field(
        None, description="A linter's list of known findings. Only the runner changes it."
    )
    bugs: Count | None = Field(
        None,
        ge=1,
        le=10_000,
        description="How many bugs to plant in the files that coverage counts. "
        "The metric `caught` is the percentage that make a test fail.",
    )
    timeout: Duration = Field(1800, description="The time limit of one measurement.")

    @property
    def metrics(self) -> list[str]:
        from_reports = [name for report in self.report for name in FORMATS[report.format].metrics]
        from_bugs = [CAUGHT] if self.bugs else []
        return list(dict.fromkeys([*self.patterns, *from_reports, *from_bugs]))

    @property
    def finding_metrics(self) -> list[str]:
        """The metrics that add up to the number of findings, if this reads a linter."""
        usual = [name for name in FINDING_COUNTS if name in self.metrics]
        if usual and usual[0] in ("problems", "messages"):
            return usual[:1]
        return usual or self.findings or [name for name in self.metrics if name not in self.extent]

    @model_validator(mode="after")
    def _readable(self) -> "Measure":
        if not self.metrics:
            raise ValueError(
                "nothing says how to read the command. Add 'patterns', 'preset' or 'report'"
            )
        for key, pattern in (("passed", self.passed), ("failed", self.failed)):
            if pattern and not regex.compile(pattern).groups:
                raise Mistake("the pattern has no group. Put brackets round the test's name", key)
        if self.resolution and not self.resolution.amount:
            raise Mistake("expected a gain above zero, such as 2%", "resolution")
        codes = self.exit_codes
        if codes == [] or any(not 0 <= code < 256 for code in codes or []):
            raise Mistake("expected exit codes from 0 to 255", "exit_codes")
        return self
