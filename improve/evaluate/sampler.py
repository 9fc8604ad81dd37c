"""Readings of commits: one for an exact metric, and as many as it takes for a noisy one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from secrets import randbelow
from typing import TYPE_CHECKING

from improve.evaluate.rewritten import rewritten_source
from improve.git.lines import changed_in_folder
from improve.measure import merge
from improve.measure.command import take_reading
from improve.measure.flaky import steadied, steadied_together
from improve.measure.names import is_time
from improve.measure.narrow import narrowed_to
from improve.measure.noise import BASELINE_SAMPLES, BASELINE_SEEDS, Noise, calibrate
from improve.measure.reading import Reading
from improve.recipe.goal import Goal, MetricGuard
from improve.recipe.measure import FILES_VARIABLE, SEED_VARIABLE, USUAL_SEED, Measure
from improve.recipe.schema import Recipe
from improve.workspace.base import OpenClean, Workspace

if TYPE_CHECKING:
    from improve.evaluate.caught import CaughtBugs

# So many equal readings at the baseline show that a metric is exact.
_EQUAL_READINGS = 3
_EQUAL_TIMES = 5  # a coarsely rounded time can repeat itself by chance


def new_seed() -> int:
    """Draw a seed that no worker can foresee, and that fits any language's signed 32 bits."""
    return USUAL_SEED + 1 + randbelow(2**31 - USUAL_SEED - 1)


@dataclass(frozen=True)
class Increment:
    """The test files that a change touches, with best's readings of the suite and of those."""

    files: list[str]  # from the run's folder
    whole: Reading
    before: Reading

    def merged_with(self, part: Reading) -> Reading | None:
        return part if part.error else merge.merged(self.whole, self.before, part)


@dataclass
class Sampler:
    """Takes readings with one measure: the recipe's own, or its holdout."""

    measure: Measure
    goal: Goal
    needed: Sequence[str]
    step: Callable[[str], None]
    caught_bugs: "CaughtBugs | None" = None  # for a measure that plants bugs
    lists_covered: bool = False
    edited: list[str] = field(default_factory=list)  # tracked files that the last reading changed
    guards: Sequence[MetricGuard] = ()  # those that can allow for noise
    refined_noise: Noise | None = None  # of the goal's metric, by the comparisons so far
    _last_measured: dict[Workspace, str] = field(default_factory=dict)  # the commit in each

    def read(
        self,
        workspace: Workspace,
        commit: str,
        earlier: Reading | None,
        increment: Increment | None = None,
        seed: int | None = None,
    ) -> Reading:
        """Take one reading: from some test files where an increment can, or else whole.

        Unless a seed is given, a noisy metric gets a new one.
        """
        if seed is None and earlier and earlier.noise:
            seed = new_seed()
        reading = None
        if increment:
            reading = increment.merged_with(self.run(workspace, commit, earlier, increment.files))
        reading = reading or self.run(workspace, commit, earlier, seed=seed)
        self._last_measured[workspace] = commit
        return self.completed(replace(reading, seed=seed), commit, earlier)

    def build(self, workspace: Workspace, commit: str, earlier: Reading) -> None:
        """Measure a commit unless it was the last here, for what the command builds and warms."""
        if self._last_measured.get(workspace) != commit:
            self.read(workspace, commit, earlier)

    def run(
        self,
        workspace: Workspace,
        commit: str,
        earlier: Reading | None,
        files: Sequence[str] = (),
        seed: int | None = None,
    ) -> Reading:
        """Run the command once. With `files`, it runs only their tests."""
        is_the_holdout = self.measure is workspace.recipe.holdout
        since = None if is_the_holdout else workspace.recipe.changed_since
        with workspace.measuring(commit) as (site, side_effects):
            if files:
                site = site.adding({FILES_VARIABLE: " ".join(f"./{path}" for path in files)})
            if seed:
                site = site.adding({SEED_VARIABLE: str(seed)})
            sandbox = workspace.recipe.sandbox
            if sandbox and is_the_holdout:
                site = site.also_reading(sandbox.paths("holdout"))
            itemise = workspace.recipe.gates_its_measure
            list_covered = self.lists_covered or bool(since)
            reading = take_reading(
                self.measure, site, self.needed, earlier, itemise=itemise, list_covered=list_covered
            )
        self.edited = side_effects.edited
        if side_effects.wrong_copy:
            return Reading(error=side_effects.wrong_copy, output=reading.output)
        prefix = workspace.repository.prefix
        rewrote = rewritten_source(workspace.recipe, prefix, self.edited, earlier is None)
        if rewrote and not reading.error:
            return Reading(error=rewrote, output=reading.output)
        if since:
            return narrowed_to(reading, changed_in_folder(workspace.repository, since, commit))
        return reading

    def completed(self, reading: Reading, commit: str, earlier: Reading | None) -> Reading:
        """Take out what is known to vary, and add the metric that the command does not give."""
        reading = steadied(reading, earlier)
        if earlier:
            baseline = earlier.at_the_baseline
            reading = replace(reading, baseline_metrics=baseline, guard_noise=earlier.guard_noise)
        if self.caught_bugs and not reading.error:
            return self.caught_bugs.added_to(reading, commit, earlier.bugs if earlier else None)
        return reading

    def baseline(self, workspace: Workspace, commit: str) -> Reading:
        """Measure until the metrics that decide prove exact, or until their noise is known."""
        readings = [self.read(workspace, commit, None, seed=self._baseline_seed([]))]
        while not readings[-1].error:
            readings, _ = steadied_together(readings)
            in_doubt = [name for name in self._watched if not self._proves_exact(name, readings)]
            if not in_doubt:
                return readings[0]
            if len(readings) >= BASELINE_SAMPLES:
                return self._calibrated(readings, in_doubt)
            purpose = f"to learn how much {in_doubt[0]} varies"
            self.step(f"Measuring the baseline again, {purpose} ({len(readings) + 1})")
            seed = self._baseline_seed(readings)
            readings.append(self.read(workspace, commit, readings[0], seed=seed))
        return readings[-1]

    def repeated(self, workspace: Workspace, commit: str, earlier: Reading) -> Reading:
        """Take a reading that stands by itself, with no best beside it."""
        wanted = BASELINE_SAMPLES if earlier.noise else 1
        if earlier.bugs:  # the same bugs, with nothing known of them
            earlier = replace(earlier, bugs=replace(earlier.bugs, tree=""))
        readings = []
        for _ in range(wanted):
            reading = self.read(workspace, commit, earlier)
            if reading.error:
                return reading
            readings.append(reading)
        _, readings = steadied_together([earlier], readings)
        has_warm_up = earlier.noise is not None and earlier.noise.warms_up
        return Reading.merged(readings[1:] if has_warm_up else readings)

    def merged(self, readings: Sequence[Reading], counted: Mapping[str, list[float]]) -> Reading:
        """Join one commit's readings. `counted` has the samples of each noisy metric."""
        reading = Reading.merged(readings)
        exact_goal = {self.goal.metric: readings[0].samples[self.goal.metric]}
        return replace(reading, samples={**reading.samples, **exact_goal, **counted})

    def noises(self, reading: Reading) -> dict[str, Noise]:
        """Give the noise of each metric that has some."""
        of_goal = {self.goal.metric: reading.noise} if reading.noise else {}
        return reading.guard_noise | of_goal

    def more_is_worse(self, metric: str) -> bool:
        rules: list[Goal | MetricGuard] = [self.goal, *self.guards]
        return next(rule.more_is_worse for rule in rules if rule.metric == metric)

    @property
    def _watched(self) -> list[str]:
        return list(dict.fromkeys([self.goal.metric, *(guard.metric for guard in self.guards)]))

    def _baseline_seed(self, readings: list[Reading]) -> int | None:
        """A metric keeps the usual seed for as long as it may be exact."""
        if len(readings) >= BASELINE_SEEDS:
            return readings[-BASELINE_SEEDS].seed
        varies = len({reading.metrics[self.goal.metric] for reading in readings}) > 1
        return new_seed() if varies or self.measure.noise == "sample" else None

    def _proves_exact(self, metric: str, readings: list[Reading]) -> bool:
        is_the_goal = metric == self.goal.metric
        if is_the_goal and self.measure.noise != "auto":
            return self.measure.noise == "none"
        if self.measure.noise == "none" and not is_time(metric):
            return True
        enough = _EQUAL_TIMES if is_time(metric) else _EQUAL_READINGS
        return len(readings) >= enough and len({it.metrics[metric] for it in readings}) == 1

    def _calibrated(self, readings: list[Reading], noisy: list[str]) -> Reading:
        noises = {}
        counted = {}
        for metric in noisy:
            samples = [reading.metrics[metric] for reading in readings]
            noises[metric], counted[metric] = calibrate(samples, self.more_is_worse(metric))
        warms_up = any(noise.warms_up for noise in noises.values())
        return replace(
            self.merged(readings[1:] if warms_up else readings, counted),
            noise=noises.get(self.goal.metric),
            guard_noise={it.metric: noises[it.metric] for it in self.guards if it.metric in noises},
            baseline_metrics={},
        )


class Samplers:
    """A recipe's samplers, and the workspace in which they measure best beside an attempt."""

    def __init__(
        self,
        recipe: Recipe,
        workspace: Workspace,
        open_clean: OpenClean,
        step: Callable[[str], None],
    ) -> None:
        self.main = Sampler(recipe.measure, recipe.goal, recipe.needed, step)
        self.main.guards = recipe.guards_that_allow_for_noise
        if recipe.measure.bugs:
            from improve.evaluate.caught import CaughtBugs

            repository = workspace.repository
            self.main.caught_bugs = CaughtBugs(recipe.measure, repository, self.scratch_copy, step)
        self.holdout: Sampler | None = None
        if recipe.holdout:
            self.holdout = Sampler(recipe.holdout, recipe.goal, [recipe.goal.metric], step)
        self._workspace = workspace
        self._open_clean = open_clean
        self._second: Workspace | None = None
        self._scratch: Workspace | None = None
        self._stack = ExitStack()

    def workspace_for(self, best: str) -> Workspace:
        """Open the second workspace on first use. It stays until `close`."""
        if self._second is None:
            second = self._workspace.second_workspace(best, self._open_clean)
            self._second = self._stack.enter_context(second)
        return self._second

    def scratch_copy(self, commit: str) -> Workspace:
        """Give a workspace in which bugs may be planted, which the user's checkout never is."""
        if not self._workspace.is_checkout:
            return self.workspace_for(commit)
        if self._scratch is None:
            self._scratch = self._stack.enter_context(self._open_clean(commit))
        return self._scratch

    def close(self) -> None:
        self._stack.close()
