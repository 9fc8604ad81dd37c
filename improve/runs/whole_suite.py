"""Runs the whole suite on keeps that were measured by their own files, and drops any at fault.

The whole reading gets a row of its own, which is the run's best from then on.
"""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from improve.evaluate import confirm
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evidence import Evidence
from improve.measure.flaky import steadied
from improve.measure.reading import Reading
from improve.record.journal import Journal
from improve.runs import commit_message
from improve.runs.executor import MeasuresCommits
from improve.runs.keep import Keeper
from improve.runs.rows import whole_suite_row
from improve.text import quantities

_SEARCHING = (
    "The whole suite did not pass with the kept work. "
    "It is run several more times, to rule out chance and find the keep at fault."
)
_ROUNDING = 0.02  # of two figures for coverage


class WholeSuite:
    """Settles the keeps since the last commit that was measured whole."""

    def __init__(self, journal: Journal, evaluator: MeasuresCommits, keeper: Keeper) -> None:
        self.journal = journal
        self.history = journal.history
        self.evaluator = evaluator
        self.keeper = keeper
        self.start = Evidence.read(journal, self.history.last_whole.iteration)
        self.keeps = list(self.history.provisional)  # with their commits as they are now
        self.dropped: dict[int, str] = {}  # why, by iteration
        self._seen: dict[str, Confirmation] = {}  # by commit

    def settle(self) -> None:
        began = time.monotonic()
        blamed: set[str] = set()
        while self.keeps:
            found = self._confirm_head()
            if found.base_fails_too:
                self._record(found)
                return
            if found.is_faulty:
                blamed |= self._drop_one_at_fault(found)
            elif not self._drop_one_that_gains_nothing():
                break
        else:
            found = Confirmation(self.start.reading)

        evidence = self._evidence_from(found, blamed)
        seconds = time.monotonic() - began
        row = whole_suite_row(self.history, evidence, self.dropped, blamed, seconds)
        self.keeper.record_whole_suite(row, evidence)
        self._record(found)

    def _record(self, found: Confirmation) -> None:
        self.journal.append(confirm.as_event(found, self.history, is_noisy=False))

    def _drop_one_at_fault(self, found: Confirmation) -> set[str]:
        """Drop the first keep with which the same goes wrong. Return the tests that showed it."""
        assert found.refusal
        symptoms = {*found.failing, *found.reading.failed} - set(self.start.reading.failed)
        symptoms = symptoms or set(found.excused)

        def goes_wrong(index: int) -> bool:
            there = self._measure_at(index)
            return not symptoms.isdisjoint(there.troubled) if symptoms else there.is_faulty

        self._drop(self._first(goes_wrong), found.refusal.reason)
        return symptoms

    def _drop_one_that_gains_nothing(self) -> bool:
        """Look for one only where the shortfall is enough to cancel a keep's gain."""
        goal = self.history.recipe.goal
        smallest_gain = min(abs(keep.delta or 0) for keep in self.keeps)
        start = 0  # the keeps before this one are known to gain

        def value_at(index: int) -> float:
            reading = self._measure_at(index).reading if index >= 0 else self.start.reading
            return reading.metrics.get(goal.metric, 0)

        def falls_short(index: int) -> bool:
            gains = sum(keep.delta or 0 for keep in self.keeps[start : index + 1])
            shortfall = goal.gain(value_at(index), value_at(start - 1) + gains)
            return shortfall > max(smallest_gain - _ROUNDING, smallest_gain / 2)

        while start < len(self.keeps) and falls_short(len(self.keeps) - 1):
            index = self._first(falls_short, start)
            before, after = value_at(index - 1), value_at(index)
            if goal.gain(before, after) <= 0:
                change = " → ".join(quantities(goal.metric, before, after))
                self._drop(index, f"it gains nothing: {goal.metric} {change}")
                return True
            start = index + 1
        return False

    def _first(self, shows_it: Callable[[int], bool], start: int = 0) -> int:
        """Search by halves. The last keep is known to show it, and another must do so twice."""
        last = len(self.keeps) - 1
        while True:
            index = bisect_left(range(last), True, lo=start, key=shows_it)
            if index == last:
                return last
            del self._seen[self._commit_at(index)]
            if shows_it(index):
                return index
            start = index + 1

    def _drop(self, index: int, why: str) -> None:
        """Take a keep out, and put the later ones back on top of what is left."""
        repository = self.keeper.repository
        culprit, *later = self.keeps[index:]
        self.dropped[culprit.iteration] = why
        del self.keeps[index:]
        for keep in later:
            assert keep.commit
            if replayed := repository.replay(keep.commit, self._head):
                message = commit_message.for_replayed(self.history, keep)
                commit = repository.commit(repository.tree_of(replayed), self._head, message)
                commit = repository.signed(commit)
                self.keeps.append(replace(keep, commit=commit))
            else:
                self.dropped[keep.iteration] = f"it builds on iteration {culprit.iteration}"

    def _commit_at(self, index: int) -> str:
        commit = self.keeps[index].commit
        assert commit
        return commit

    @property
    def _head(self) -> str:
        return self._commit_at(-1) if self.keeps else self.start.commit

    def _confirm_head(self) -> Confirmation:
        found = self._measure_at(-1)
        if found.is_faulty:
            self._record(found)  # so that a run which is cut short from here on offers nothing
            self.journal.say(_SEARCHING)
        if found.refusal or found.excused:
            found = self.evaluator.confirm(self._expected_of(self._head), self.start.commit, found)
            self._seen[self._head] = found
        return found

    def _measure_at(self, index: int) -> Confirmation:
        commit = self._commit_at(index)
        if commit not in self._seen:
            expected = self._expected_of(commit)
            self._seen[commit] = self.evaluator.measure_clean(expected, self.start.commit)
        return self._seen[commit]

    def _expected_of(self, commit: str) -> Evidence:
        """Hold a commit to the last whole readings, since a merged one may be a little off."""
        best = self.keeper.best
        tests = {
            command: _still_expected(reading, best.tests.get(command, reading))
            for command, reading in self.start.tests.items()
        }
        reading = _still_expected(self.start.reading, best.reading)
        return replace(best, commit=commit, reading=reading, tests=tests)

    def _evidence_from(self, found: Confirmation, blamed: set[str]) -> Evidence:
        if not self.keeps:
            return self.start
        best = self.keeper.best
        # A test that a dropped keep disturbed may have been taken for a flaky one.
        flaky = {name: times for name, times in found.reading.flaky.items() if name not in blamed}
        return Evidence(
            self._head,
            replace(found.reading, flaky=flaky),
            tests=best.tests | found.tests,
            findings=best.findings | found.findings,
            holdout=self.start.holdout if self.dropped else best.holdout,
            pipe_codes=best.pipe_codes,
            gates_not_run=best.gates_not_run,
        )


def _still_expected(start: Reading, best: Reading) -> Reading:
    """Leave out the tests that a keep has renamed or replaced, and add what is known to vary."""
    start = steadied(start, best)
    return replace(start, passed=dict(Counter(start.passed) & Counter(best.passed)))
