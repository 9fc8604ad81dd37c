"""Runs the whole suite on keeps that were measured by their own files, and drops any at fault.

The whole reading gets a row of its own, which is the run's best from then on.
"""

import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from improve.checks.diff import Diff
from improve.checks.scope import scope_of
from improve.evaluate import confirm
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evidence import Evidence
from improve.evaluate.renamed import with_renamed_tests
from improve.measure.flaky import steadied
from improve.record.journal import Journal
from improve.runs.executor import MeasuresCommits
from improve.runs.keep import Keeper
from improve.runs.rows import whole_suite_row
from improve.text import quantity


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
        found = self._confirm_head()
        if found.base_fails_too:
            self._record(found)
            return

        blamed: set[str] = set()
        if not found.is_faulty and self._drop_one_that_gains_nothing():
            found = self._confirm_head()
        while found.is_faulty and self.keeps:
            self._record(found)  # so that a run which is cut short here offers nothing
            blamed |= self._drop_one_at_fault(found)
            found = self._confirm_head()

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
        symptoms = found.troubled - set(self.start.reading.failed)

        def goes_wrong(index: int) -> bool:
            there = self._measure_at(index)
            return not symptoms.isdisjoint(there.troubled) if symptoms else there.is_faulty

        self._drop(self._first(goes_wrong), found.refusal.reason)
        return symptoms

    def _drop_one_that_gains_nothing(self) -> bool:
        """A shortfall that is less than every keep's gain cannot have cancelled any."""
        goal = self.history.recipe.goal
        smallest_gain = min(abs(keep.delta or 0) for keep in self.keeps)

        def value_at(index: int) -> float:
            reading = self._measure_at(index).reading if index >= 0 else self.start.reading
            return reading.metrics.get(goal.metric, 0)

        def falls_short(index: int) -> bool:
            claimed = self.history.value(self.keeps[index]) or 0
            return round(goal.gain(value_at(index), claimed), 6) >= smallest_gain

        if not falls_short(len(self.keeps) - 1):
            return False
        index = self._first(falls_short)
        before, after = value_at(index - 1), value_at(index)
        if goal.gain(before, after) > 0:
            return False
        change = " → ".join(quantity(goal.metric, value) for value in (before, after))
        self._drop(index, f"it gains nothing: {goal.metric} {change}")
        return True

    def _first(self, shows_it: Callable[[int], bool]) -> int:
        """Search by halves. The last keep is known to show it."""
        return bisect_left(range(len(self.keeps) - 1), True, key=shows_it)

    def _drop(self, index: int, why: str) -> None:
        """Take a keep out, and put the later ones back on top of what is left."""
        culprit, *later = self.keeps[index:]
        self.dropped[culprit.iteration] = why
        del self.keeps[index:]
        for keep in later:
            assert keep.commit
            if commit := self.keeper.repository.replay(keep.commit, self._head):
                self.keeps.append(replace(keep, commit=commit))
            else:
                self.dropped[keep.iteration] = f"it builds on iteration {culprit.iteration}"

    @property
    def _head(self) -> str:
        return (self.keeps[-1].commit if self.keeps else None) or self.start.commit

    def _confirm_head(self) -> Confirmation:
        head = self._head
        if not self.keeps:
            return Confirmation(self.start.reading)
        seen = self._seen.get(head)
        if seen is None or seen.refusal or seen.excused:
            self._seen[head] = self.evaluator.confirm(self._expected_of(head), self.start.commit)
        return self._seen[head]

    def _measure_at(self, index: int) -> Confirmation:
        commit = self.keeps[index].commit
        assert commit
        if commit not in self._seen:
            self._seen[commit] = self.evaluator.measure_clean(self._expected_of(commit))
        return self._seen[commit]

    def _expected_of(self, commit: str) -> Evidence:
        """Hold a commit to the last whole reading, since a merged one may be a little off."""
        best = self.keeper.best
        recipe = self.history.recipe
        repository = self.keeper.repository
        reading = steadied(self.start.reading, best.reading)
        expected = replace(self.start, commit=commit, reading=reading, findings=best.findings)
        scope = scope_of(repository.prefix, recipe, self.history.started)
        diff = Diff(repository, recipe, scope, self.start.commit, commit)
        return with_renamed_tests(expected, diff)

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
            holdout=best.holdout,
            pipe_codes=best.pipe_codes,
            gates_not_run=best.gates_not_run,
        )
