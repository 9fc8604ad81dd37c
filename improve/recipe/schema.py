"""The keys of a recipe."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from improve.errors import suggest
from improve.recipe.fields import (
    Command,
    Count,
    Duration,
    Glob,
    GoalField,
    Many,
    MinDeltaField,
    Mistake,
    Number,
    Section,
    VariableName,
    from_text,
)
from improve.recipe.formatter import Formatter
from improve.recipe.goal import MetricGuard, MinDelta
from improve.recipe.measure import CAUGHT, FINDING_COUNTS, Measure
from improve.recipe.presets import tool_name, with_preset
from improve.recipe.sandbox import SandboxSpec
from improve.recipe.tools import ToolEntry
from improve.recipe.worker import WorkerSpec
from improve.text import one_line

MeasureField = Annotated[Measure, BeforeValidator(with_preset)]
_MetricGuardField = Annotated[
    MetricGuard,
    PlainValidator(from_text(MetricGuard.parse)),
    PlainSerializer(str),
    WithJsonSchema({"type": "string"}),
]
Kind = Literal["metric", "task"]
Check = Literal[
    "measurement",
    "suppressions",
    "tests",
    "assertions",
    "syntax",
    "stability",
    "mutants",
    "baseline",
]

# Keys that are often put at the top.
_PLACES = {"resolution": "measure", "noise": "measure", "same_output": "guards"}
SLOW_SUITE = 15  # seconds
# The metrics of a test run. Where they vary, a flaky test is the cause, and not noise.
OF_TEST_RUNS = {"coverage", "statements", "pass", "fail", "skipped", "caught"}


class Guard(Section):
    """A condition that every kept change meets."""

    metric: _MetricGuardField | None = Field(
        None,
        description="A comparison with a number, or with the value at `best` or at the "
        "`baseline`: `fail == 0`, `pass >= best`, `rss <= baseline + 5%`.",
    )
    run: Command | None = Field(None, description="A command that must exit 0.")
    tests: MeasureField | None = Field(
        None,
        description="A test run that reads `fail`. No test that passed may stop passing, "
        "and no more may fail.",
    )
    findings: MeasureField | None = Field(
        None, description="A linter's or a type checker's run. It may show no new finding."
    )
    same_output: Command | None = Field(
        None,
        description="A command that must print the same at the best commit and at the attempt. "
        "Both get the same new `IMPROVE_SEED`.",
    )
    judge: str | None = Field(
        None,
        min_length=1,
        description="A criterion in words, which a fresh, read-only judge must find to be met.",
    )
    timeout: Duration | None = Field(
        None, description="The time limit of `run` or `same_output`. Default: the measure's."
    )
    name: str | None = Field(
        None,
        min_length=1,
        description="What prompts and reports call `findings`. Default: the tool's name.",
    )
    optional: bool | None = Field(
        None,
        description="Whether the run goes on without `findings` or `same_output` if that does "
        "not work at the baseline. Default: false.",
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"metric": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> "Guard":
        kinds = (self.metric, self.run, self.tests, self.findings, self.same_output, self.judge)
        if sum(kind is not None for kind in kinds) != 1:
            raise ValueError(
                "a guard is one of: a comparison such as 'fail == 0', 'run: COMMAND', "
                "'tests: PRESET', 'findings: PRESET', 'same_output: COMMAND', 'judge: TEXT'"
            )
        if self.optional and not (self.findings or self.same_output):
            raise Mistake("only a 'findings' or 'same_output' guard can be optional", "optional")
        if self.name and not self.findings:
            raise Mistake("only a 'findings' guard takes a name", "name")
        if self.timeout and not (self.run or self.same_output):
            raise Mistake("only a 'run' or 'same_output' guard takes a timeout here", "timeout")
        if self.tests and "fail" not in self.tests.metrics:
            raise Mistake(
                "this must read a metric named 'fail'. Use a test runner's preset", "tests"
            )
        return self

    @property
    def command(self) -> str | None:
        measure = self.tests or self.findings
        return measure.command if measure else self.run or self.same_output

    @property
    def title(self) -> str:
        """What prompts and reports call a `findings` or `same_output` guard."""
        name = tool_name(self.findings.preset) if self.findings else None
        return one_line(self.name or name or str(self), 80)

    def __str__(self) -> str:
        return self.command or self.judge or str(self.metric)


class Recipe(Section):
    """What to measure, what to aim for, and who does the work."""

    kind: ClassVar[Kind] = "metric"  # the key of each table that treats tasks differently
    guard_noun: ClassVar[str] = "guard"
    is_one_off: ClassVar[bool] = False  # whether nothing is left to do once the goal has held
    guards_hold_at_baseline: ClassVar[bool] = True

    name: str = Field(
        "run", min_length=1, description="It starts the run's id. Default: the file's stem."
    )
    description: str = Field("", description="What the recipe is for, in a line.")
    goal: GoalField = Field(
        description="`METRIC >= N` (or `>`, `<=`, `<`, `==`), "
        "`minimize METRIC` or `maximize METRIC`."
    )
    measure: MeasureField = Field(
        description="The command, and how to read it. A preset's name alone will do."
    )
    guards: Many[Guard] = Field([], description="Conditions that every kept change meets.")
    gates: bool = Field(
        False,
        description="Format each change with the project's formatter, and refuse a new finding of "
        "its linters, its type checkers or the measure command.",
    )
    format: Many[Formatter] = Field(
        [],
        description="Formats the touched files before a change is judged. "
        "Default: with `gates`, the project's formatters.",
    )
    other_checks: Many[str] = Field(
        [],
        description="The project's checks that the report names as not run. "
        "Default: with `gates`, its other hooks and checking tools.",
    )
    scope: Many[Glob] = Field(
        [], description="What may be edited, in gitignore syntax. Default: everything."
    )
    protect: Many[Glob] = Field([], description="What may not be edited, even within the scope.")
    focus: Many[Glob] = Field(
        [], description="The source to aim at, in gitignore syntax. Default: all of it."
    )
    skip: Many[Glob] = Field([], description="Source never to aim at, even within the focus.")
    changed_since: str | None = Field(
        None,
        min_length=1,
        description="A branch or commit. Only the lines that were changed since count as coverage.",
    )
    prompt: str = Field("", description="Instructions for the worker.")
    profile: Command | None = Field(
        None, description="A profiler's command. Its output at the best commit is in the prompt."
    )
    worker: Many[WorkerSpec] = Field(
        [WorkerSpec(use="auto")],
        description="Who makes the changes. A list is tried in order. Default: `auto`.",
    )
    judge: Many[WorkerSpec] | None = Field(
        None,
        description="Who judges, in the same forms as `worker`. Default: the worker's agent, "
        "with a small model.",
    )
    holdout: MeasureField | None = Field(
        None,
        description="A second measure of the goal's metric. It may not get worse, "
        "and no prompt shows it.",
    )
    coverage: MeasureField | Literal["unknown"] | None = Field(
        None,
        description="A test run that gives uncovered lines. With it, the report points out kept "
        "edits that may change what untested code does. With `unknown`, it points out every "
        "edit that may change behaviour.",
    )
    allow: Many[Check] = Field([], description="Checks to waive.")
    salvage: bool = Field(False, description="Keep the part of a change that passes the guards.")
    mutants: bool = Field(
        False, description="Plant bugs in newly covered lines, which the new tests must catch."
    )
    incremental: Literal["auto", "always", "never"] = Field(
        "auto",
        description="Whether a change of test files is measured by running only those. "
        "`auto` does so if the suite takes 15 seconds or more.",
    )
    tools: Many[ToolEntry] = Field(
        [], description="Measuring tools that improve supplies if the project lacks them."
    )
    setup: Command | None = Field(None, description="A command run once in each workspace.")
    copy_paths: Many[str] = Field(
        [],
        alias="copy",
        description="Uncommitted or ignored paths to copy into the workspace. Globs work.",
    )
    env: dict[VariableName, str] = Field(
        {},
        description="Variables for all commands. "
        "`$NAME` and `${NAME}` are expanded; `$$` is a dollar sign.",
    )
    sandbox: SandboxSpec | None = Field(
        None,
        description="`true` confines the commands that run the project's code. Default: `false`.",
    )
    min_delta: MinDeltaField = Field(
        MinDelta(),
        description="The least gain worth keeping: a number, or a percentage of best. Default: "
        "any gain.",
    )
    max_iterations: Count | None = Field(
        None,
        ge=0,
        description="The most attempts. Default: 5, not counting those of built-in fixers.",
    )
    stall: Count = Field(
        3, ge=1, description="Reverts in a row that end a worker's turn. A fixer's do not count."
    )
    tolerate: Count = Field(
        0, ge=0, description="Regressed or unchanged attempts in a row that may be built on."
    )
    max_cost: Number | None = Field(None, gt=0, description="A budget in US dollars.")
    max_time: Duration | None = Field(None, description="A budget for the whole run.")
    max_changed_lines: Count | None = Field(
        None,
        ge=1,
        description="No attempt starts once the branch adds and removes this many lines. "
        "With `--continue-pr`, the whole pull request counts.",
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("sandbox", True) is None:
            # Commenting out its last key must not turn it off.
            raise Mistake("this is empty. Write `true` or `false`", "sandbox")
        for key in value if isinstance(value, dict) else ():
            if key in _PLACES:
                raise Mistake(f"this key belongs under '{_PLACES[key]}'", key)
        return value

    @field_validator("worker")
    @classmethod
    def _some_worker(cls, workers: list[WorkerSpec]) -> list[WorkerSpec]:
        if not workers:
            raise ValueError("name at least one worker")
        return workers

    @field_validator("coverage", mode="before")
    @classmethod
    def _a_measure_unless_unknown(cls, value: Any) -> Any:
        """Report a mistake as the measure's, and not once for each member of the union."""
        if value is None or value == "unknown" or isinstance(value, Measure):
            return value
        return Measure.model_validate(with_preset(value))

    @field_validator("sandbox", mode="before")
    @classmethod
    def _a_section_unless_off(cls, value: Any) -> Any:
        if isinstance(value, dict | SandboxSpec) or value is None:
            return value
        return {} if TypeAdapter(bool).validate_python(value) else None

    @field_validator("judge")
    @classmethod
    def _can_judge(cls, judges: list[WorkerSpec]) -> list[WorkerSpec]:
        if any(judge.is_fixer for judge in judges):
            raise ValueError("a fixer cannot judge. Name an agent, an API worker or a command")
        return judges

    @model_validator(mode="after")
    def _metrics_exist(self) -> "Recipe":
        known = self.measure.metrics
        wanted: list[tuple[str, tuple[str | int, ...]]] = [(self.goal.metric, ("goal",))]
        for index, guard in enumerate(self.guards):
            if guard.metric:
                wanted.append((guard.metric.metric, ("guards", index)))
        for metric, where in wanted:
            if metric not in known:
                raise Mistake(
                    f"'measure' reads no metric named '{metric}'. {suggest(metric, known)}", *where
                )
        if self.holdout and self.goal.metric not in self.holdout.metrics:
            raise Mistake(f"this must read the goal's metric, '{self.goal.metric}'", "holdout")
        if self.changed_since and self.goal.metric not in ("coverage", CAUGHT):
            raise Mistake(
                f"this is for the metrics coverage and {CAUGHT}, and the goal's is "
                f"{self.goal.metric}. To aim at some files, use --focus",
                "changed_since",
            )
        return self

    @property
    def objective(self) -> str:
        """What a run is to achieve, in a line."""
        return str(self.goal)

    @property
    def subject(self) -> str:
        """What a run works on. It stays the same when the target is raised."""
        return self.goal.metric

    @property
    def label(self) -> str:
        """What tells this recipe's branches from those of others."""
        return self.name

    def success(self, attempts: int) -> str:
        """The sentence with which a run ends once its goal holds."""
        return "The goal holds." if attempts else "The goal already holds at the baseline."

    @property
    def plants_bugs(self) -> bool:
        return self.mutants and "mutants" not in self.allow

    @property
    def can_be_incremental(self) -> bool:
        """Whether each metric that decides can be worked out from runs of some test files."""
        deciding = [*self.needed, *self.measure.extent]
        return self.measure.by_file and OF_TEST_RUNS.issuperset(deciding)

    def is_incremental(self, suite_seconds: float) -> bool:
        is_worth_it = self.incremental == "auto" and suite_seconds >= SLOW_SUITE
        return self.can_be_incremental and (is_worth_it or self.incremental == "always")

    @property
    def mends_tests(self) -> bool:
        """Whether failing tests are what a run is to change, so that all may fail at its start."""
        return self.is_one_off or self.goal.metric in ("pass", "fail")

    @property
    def metric_guards(self) -> list[MetricGuard]:
        return [guard.metric for guard in self.guards if guard.metric]

    @property
    def guards_that_allow_for_noise(self) -> list[MetricGuard]:
        bounds = [guard for guard in self.metric_guards if guard.sign not in ("==", "!=")]
        return [guard for guard in bounds if guard.metric not in OF_TEST_RUNS]

    @property
    def guarded_metrics(self) -> list[str]:
        """Those that are worth showing beside the goal's."""
        return [name for name in self.needed[1:] if name not in OF_TEST_RUNS]

    @property
    def findings_guards(self) -> list[Guard]:
        return [guard for guard in self.guards if guard.findings]

    @property
    def gates_its_measure(self) -> bool:
        """Whether the measure command is a linter that may show no new finding."""
        return self.gates and any(name in FINDING_COUNTS for name in self.measure.metrics)

    @property
    def with_baseline_files(self) -> list[Measure]:
        measures = [self.measure, *(guard.findings for guard in self.guards)]
        return [measure for measure in measures if measure and measure.baseline_file]

    @property
    def criteria(self) -> list[str]:
        return [guard.judge for guard in self.guards if guard.judge]

    @property
    def needed(self) -> list[str]:
        """The metrics without which there is no reading."""
        return list(
            dict.fromkeys([self.goal.metric, *(guard.metric for guard in self.metric_guards)])
        )

    @property
    def commands(self) -> list[str]:
        """The measure and guard commands."""
        return [self.measure.command, *(guard.command for guard in self.guards if guard.command)]

    @property
    def all_commands(self) -> list[str]:
        """With the holdout's, which a worker must not see."""
        return [*self.commands, *([self.holdout.command] if self.holdout else [])]

    def as_data(self) -> dict[str, Any]:
        """Plain data that validates to an equal recipe."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
