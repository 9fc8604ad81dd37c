"""Measures two commits in turn, for as many pairs as a noisy metric needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from improve.decide import Decision, broken_guard
from improve.evaluate.sampler import Sampler, new_seed
from improve.measure.comparison import Comparison
from improve.measure.flaky import steadied_together
from improve.measure.noise import BASELINE_SAMPLES
from improve.measure.paired import PairedChange
from improve.measure.pairs import MetricPairs, Pairs
from improve.measure.reading import Reading
from improve.recipe.goal import MetricGuard
from improve.workspace.base import Workspace


@dataclass(frozen=True)
class Place:
    """A commit, and the workspace in which it is measured."""

    workspace: Workspace
    commit: str


@dataclass(frozen=True)
class Paired:
    """The readings of two commits that were measured in turn, and what they show."""

    after: Reading  # with the error, if a measurement failed
    before: Reading
    comparison: Comparison | None = None  # of the goal's metric, if that is noisy
    changes: dict[str, PairedChange] = field(default_factory=dict)  # of the noisy metrics
    refusal: Decision | None = None  # by a guard on a noisy metric


@dataclass
class InTurn:
    """Compares a commit with an earlier one.

    The earlier one is measured afresh each time, so a lucky sample is never the score to beat.
    """

    sampler: Sampler
    after: Place
    before: Place
    known: Reading  # of best, on record

    def __post_init__(self) -> None:
        if self.known.noise and self.sampler.refined_noise:
            self.known = replace(self.known, noise=self.sampler.refined_noise)

    def for_a_gain(self, first: Reading) -> Paired:
        """Go on until a gain is shown or hopeless, and each guard too. `first` is the attempt's."""

        def is_settled(pairs: Pairs) -> bool:
            goal = self._of_goal(pairs)
            if goal and not goal.is_gain:
                return goal.is_settled
            return all(it.is_settled for it in self._of_guards(pairs).values())

        return self._against_best(first, is_settled)

    def for_a_loss(self, first: Reading) -> Paired:
        """Go on until a loss is shown or hopeless. In this comparison, `is_gain` means a loss."""

        def is_settled(pairs: Pairs) -> bool:
            return pairs.of_goal(self.sampler.goal).reversed().is_settled

        paired = self._against_best(first, is_settled)
        if paired.comparison is None:
            return paired
        return replace(paired, comparison=replace(paired.comparison.reversed(), resolution=0))

    def against_the_baseline(self) -> Paired:
        """Measure best and the commit that the run started from, for the figure that it reports."""
        assert self.known.noise

        def is_settled(pairs: Pairs) -> bool:
            goal = self._of_goal(pairs)
            return len(pairs.after) >= BASELINE_SAMPLES and goal is not None and goal.is_settled

        # The work may have changed how much the metric varies, so only these pairs tell.
        noise = replace(self.known.noise, freedom=1)
        self.known = replace(self.known, noise=noise, baseline_metrics={})
        if noise.warms_up:
            for place in (self.after, self.before):
                self.sampler.build(place.workspace, place.commit, self.known)
        pairs = self._take_pairs([], is_settled, "the starting commit")
        if isinstance(pairs, Reading):
            return Paired(pairs, self.known)
        _, bests = steadied_together([self.known], list(pairs.after))
        pairs = replace(pairs, after=bests)
        # Guards against best have had their say, at each keep.
        guards = {it: found for it, found in self._of_guards(pairs).items() if it.against != "best"}
        return self._paired(pairs, guards)

    def _against_best(self, first: Reading, is_settled: Callable[[Pairs], bool]) -> Paired:
        sampler = self.sampler
        warms_up = any(noise.warms_up for noise in sampler.noises(self.known).values())
        if warms_up:
            sampler.build(self.before.workspace, self.before.commit, self.known)
        pairs = self._take_pairs([] if warms_up else [first], is_settled, "the best commit")
        if isinstance(pairs, Reading):
            return Paired(pairs, self.known)
        (_, *bests), attempts = steadied_together([self.known, *pairs.before], list(pairs.after))
        pairs = replace(pairs, before=bests, after=attempts)
        paired = self._paired(pairs, self._of_guards(pairs))
        sampler.refined_noise = paired.after.noise
        return paired

    def _take_pairs(
        self, taken: list[Reading], is_settled: Callable[[Pairs], bool], other: str
    ) -> Pairs | Reading:
        """Give the pairs, or the reading that failed. One that is `taken` serves for the first."""
        before: list[Reading] = []
        after = list(taken)
        pairs = Pairs(self.known, before, after)
        while not before or not is_settled(pairs):
            index = len(before)
            self.sampler.step(f"Measuring in turn with {other}, pair {index + 1}")
            seed = after[index].seed if len(after) > index else self._seed()
            sides = [(after, self.after), (before, self.before)]
            if index % 2:
                sides.reverse()  # the order AB BA cancels a steady drift
            for readings, place in sides:
                if len(readings) > index:
                    continue
                reading = self.sampler.read(place.workspace, place.commit, self.known, seed=seed)
                if reading.error and place is self.before:
                    error = f"{other} could not be measured again: {reading.error}"
                    return replace(reading, error=error)
                if reading.error:
                    return reading
                readings.append(reading)
        # Where both share a workspace, the guards must not find the other commit's build.
        self.sampler.build(self.after.workspace, self.after.commit, self.known)
        return pairs

    def _seed(self) -> int | None:
        return new_seed() if self.known.noise else None

    def _of_goal(self, pairs: Pairs) -> Comparison | None:
        if not self.known.noise:
            return None
        return pairs.of_goal(self.sampler.goal, self.sampler.measure.resolution)

    def _of_guards(self, pairs: Pairs) -> dict[MetricGuard, Comparison]:
        noises = self.sampler.noises(self.known)
        guards = [it for it in self.sampler.guards if it.metric in self.known.guard_noise]
        return {guard: pairs.breaks(guard, noises[guard.metric]) for guard in guards}

    def _paired(self, pairs: Pairs, guards: dict[MetricGuard, Comparison]) -> Paired:
        sampler = self.sampler
        by_metric = {
            metric: pairs.of_metric(metric, noise, sampler.more_is_worse(metric))
            for metric, noise in sampler.noises(self.known).items()
        }
        changes = {metric: it.change for metric, it in by_metric.items()}
        before, after = self._merged(pairs, by_metric)
        comparison = self._of_goal(pairs)
        if comparison:
            after = replace(after, noise=comparison.pooled)
        broken = [guard for guard, found in guards.items() if found.is_gain]
        refusal = broken_guard(broken[0], before, after, changes) if broken else None
        return Paired(after, before, comparison, changes, refusal)

    def _merged(self, pairs: Pairs, by_metric: dict[str, MetricPairs]) -> tuple[Reading, Reading]:
        """Join each side's readings, without the spikes, and with the baseline as it is now."""
        merged = self.sampler.merged
        before = merged(pairs.before, {metric: it.before for metric, it in by_metric.items()})
        after = merged(pairs.after, {metric: it.after for metric, it in by_metric.items()})
        baseline = self.known.at_the_baseline | {
            metric: pairs.baseline_beside(metric, before.metrics[metric]) for metric in by_metric
        }
        return replace(before, baseline_metrics=baseline), replace(after, baseline_metrics=baseline)
