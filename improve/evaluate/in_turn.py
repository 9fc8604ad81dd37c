"""Measures two commits in turn, for as many pairs as a noisy metric needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from improve.decide import Decision, broken_guard
from improve.evaluate.sampler import Sampler, new_seed
from improve.measure.comparison import Comparison, Side
from improve.measure.flaky import steadied_together
from improve.measure.noise import BASELINE_SAMPLES
from improve.measure.paired_change import PairedChange
from improve.measure.pairs import GuardTest, Pairs, Repeat, SteadyValues
from improve.measure.reading import Reading
from improve.recipe.goal import MetricGuard
from improve.workspace.base import Workspace


@dataclass(frozen=True)
class Place:
    """A commit, and the workspace in which it is measured."""

    workspace: Workspace
    commit: str


@dataclass(frozen=True)
class Compared:
    """The readings of two commits that were measured in turn, and what they show."""

    after: Reading  # with the error, if a measurement failed
    before: Reading
    comparison: Comparison | None = None  # of the goal's metric, if that is noisy
    changes: dict[str, PairedChange] = field(default_factory=dict)  # of the noisy metrics
    refusal: Decision | None = None  # by a guard on a noisy metric
    earlier_commit_failed: bool = False  # the error is its own


class _NoReading(Exception):
    def __init__(self, reading: Reading, side: Side) -> None:
        self.reading = reading
        self.side = side


@dataclass
class InTurn:
    """Compares a commit with an earlier one.

    The earlier one is measured afresh each time, so a lucky sample is never the score to beat.
    """

    sampler: Sampler
    after: Place
    before: Place
    known: Reading  # of best, on record
    _guards: list[MetricGuard] = field(init=False)

    def __post_init__(self) -> None:
        if self.known.noise and self.sampler.refined_noise:
            self.known = replace(self.known, noise=self.sampler.refined_noise)
        self._guards = [it for it in self.sampler.guards if it.metric in self.known.guard_noise]

    def for_a_gain(self, first: Reading) -> Compared:
        """Go on until a gain is shown or hopeless, and each guard too. `first` is the attempt's."""

        def is_settled(pairs: Pairs) -> bool:
            guards = self._of_guards(pairs).values()
            if any(guard.is_broken for guard in guards):
                return True
            goal = self._of_goal(pairs)
            if goal and not goal.is_gain:
                return goal.is_settled
            return all(guard.is_settled for guard in guards)

        return self._against_best(first, is_settled)

    def for_a_loss(self, first: Reading) -> tuple[Compared, bool]:
        """Go on until a loss is shown or hopeless. Also say whether it is, or a reading failed."""

        def is_settled(pairs: Pairs) -> bool:
            return pairs.of_goal(self.sampler.goal).reversed().is_settled

        compared = self._against_best(first, is_settled)
        if compared.comparison is None:
            return compared, True
        return compared, replace(compared.comparison, resolution=0).reversed().is_gain

    def against_the_baseline(self) -> Compared:
        """Measure best and the commit that the run started from, for the figure that it reports."""
        assert self.known.noise

        def is_settled(pairs: Pairs) -> bool:
            goal = self._of_goal(pairs)
            return len(pairs.after) >= BASELINE_SAMPLES and goal is not None and goal.is_settled

        # The work may have changed how much the metric varies, so only these pairs tell.
        noise = replace(self.known.noise, freedom=1)
        self.known = replace(self.known, noise=noise, baseline_metrics={})
        # Guards against best have had their say, at each keep.
        self._guards = [guard for guard in self._guards if guard.against != "best"]
        if noise.warms_up:
            for place in (self.after, self.before):
                self.sampler.build(place.workspace, place.commit, self.known)
        try:
            pairs = self._take_pairs([], is_settled, "the starting commit")
        except _NoReading as failure:
            return self._failed(failure, "the starting commit")
        _, bests = steadied_together([self.known], list(pairs.after))
        return self._compared(replace(pairs, after=bests))

    def _against_best(self, first: Reading, is_settled: Callable[[Pairs], bool]) -> Compared:
        sampler = self.sampler
        warms_up = any(noise.warms_up for noise in sampler.noises(self.known).values())
        if warms_up:
            sampler.build(self.before.workspace, self.before.commit, self.known)
        try:
            pairs = self._take_pairs([] if warms_up else [first], is_settled, "the best commit")
        except _NoReading as failure:
            return self._failed(failure, "the best commit")
        (_, *bests), attempts = steadied_together([self.known, *pairs.before], list(pairs.after))
        compared = self._compared(replace(pairs, before=bests, after=attempts))
        sampler.refined_noise = compared.after.noise
        return compared

    def _take_pairs(
        self, taken: list[Reading], is_settled: Callable[[Pairs], bool], other: str
    ) -> Pairs:
        """An attempt's reading that is `taken` already serves for the first pair."""
        readings: dict[Side, list[Reading]] = {"after": list(taken), "before": []}
        repeats: dict[Repeat, Reading] = {}
        pairs = Pairs(self.known, readings["before"], readings["after"], repeats)
        while not pairs.before or not is_settled(pairs):
            index = len(pairs.before)
            self.sampler.step(f"Measuring in turn with {other}, pair {index + 1}")
            seed = pairs.after[index].seed if len(pairs.after) > index else self._new_seed()
            sides = list(readings)
            if index % 2:
                sides.reverse()  # the order AB BA cancels a steady drift
            for side in sides:
                if len(readings[side]) == index:
                    readings[side].append(self._read(side, seed))
            for side, doubted in self._standing_out(pairs):
                if (side, doubted) not in repeats:
                    repeats[side, doubted] = self._read(side, pairs.after[doubted].seed)
        # Where both share a workspace, the guards must not find the other commit's build.
        self.sampler.build(self.after.workspace, self.after.commit, self.known)
        return pairs

    def _standing_out(self, pairs: Pairs) -> list[Repeat]:
        goal = self._of_goal(pairs)
        found = [(side, index) for index, side in goal.spikes.items()] if goal else []
        for guard in self._of_guards(pairs).values():
            found += [("after", index) for index in guard.far_beyond]
        return found

    def _new_seed(self) -> int | None:
        return new_seed() if self.known.noise else None

    def _read(self, side: Side, seed: int | None) -> Reading:
        place = self.after if side == "after" else self.before
        reading = self.sampler.read(place.workspace, place.commit, self.known, seed=seed)
        if reading.error:
            raise _NoReading(reading, side)
        return reading

    def _failed(self, failure: _NoReading, other: str) -> Compared:
        reading = failure.reading
        if failure.side == "after":
            return Compared(reading, self.known)
        reading = replace(reading, error=f"{other} could not be measured again: {reading.error}")
        return Compared(reading, self.known, earlier_commit_failed=True)

    def _of_goal(self, pairs: Pairs) -> Comparison | None:
        if not self.known.noise:
            return None
        return pairs.of_goal(self.sampler.goal, self.sampler.measure.resolution)

    def _of_guards(self, pairs: Pairs) -> dict[MetricGuard, GuardTest]:
        noises = self.sampler.noises(self.known)
        return {guard: pairs.of_guard(guard, noises[guard.metric]) for guard in self._guards}

    def _compared(self, pairs: Pairs) -> Compared:
        sampler = self.sampler
        by_metric = {
            metric: pairs.of_metric(metric, noise, sampler.more_is_worse(metric))
            for metric, noise in sampler.noises(self.known).items()
        }
        changes = {metric: values.change for metric, values in by_metric.items()}
        before, after = self._merged(pairs, by_metric)
        comparison = self._of_goal(pairs)
        if comparison:
            after = replace(after, noise=comparison.pooled)
        compared = Compared(after, before, comparison, changes)
        return replace(compared, refusal=self._refusal(pairs, compared))

    def _refusal(self, pairs: Pairs, compared: Compared) -> Decision | None:
        for guard, test in self._of_guards(pairs).items():
            if test.far_beyond_twice:  # which a mean may hide
                index = test.far_beyond_twice[0]
                return broken_guard(guard, pairs.before[index], pairs.after[index], {})
            if test.is_broken:
                return broken_guard(guard, compared.before, compared.after, compared.changes)
        return None

    def _merged(self, pairs: Pairs, by_metric: dict[str, SteadyValues]) -> tuple[Reading, Reading]:
        """Join each side's readings, without the spikes, and with the baseline as it is now."""
        merged = self.sampler.merged
        before = merged(pairs.before, {metric: it.before for metric, it in by_metric.items()})
        after = merged(pairs.after, {metric: it.after for metric, it in by_metric.items()})
        baseline = self.known.at_the_baseline | {
            metric: pairs.baseline_beside(metric, before.metrics[metric]) for metric in by_metric
        }
        before = replace(before, baseline_metrics=baseline)
        return before, replace(after, baseline_metrics=baseline, guard_noise=self.known.guard_noise)
