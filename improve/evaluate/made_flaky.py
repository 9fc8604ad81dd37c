"""Tells a test that was always flaky from one that a change has made so."""

import time

from improve.evaluate.some_tests import SomeTests
from improve.evaluate.trial import Trial
from improve.measure.reading import Reading
from improve.recipe.measure import Measure
from improve.workspace.base import Workspace

_RUNS = 10  # on each side
# An old test that fails one run in ten does so this often, and never at best, once in 200 times.
_FAILURES = 4
_MOST_SECONDS = 60


def made_flaky(trial: Trial, measure: Measure, whole: Reading, names: list[str]) -> list[str]:
    """Of tests that have flipped only with the change, name those that keep doing so only there."""
    if not measure.only or not names:
        return []
    deadline = time.monotonic() + _MOST_SECONDS

    def failures(tests: list[str], workspace: Workspace, commit: str) -> dict[str, int] | None:
        """Count each test's failures. None if the time or a reading was lacking."""
        counts = dict.fromkeys(tests, 0)
        for _ in range(_RUNS):
            trial.step("Finding out whether this change has made a test flaky")
            with workspace.measuring(commit) as (site, _):
                reading = SomeTests(measure, whole, tests, files=[]).run(site)
            if reading.error or time.monotonic() > deadline:
                return None
            for name in counts.keys() & reading.failed:
                counts[name] += 1
        return counts

    here = failures(names, trial.workspace, trial.commit) or {}
    often = [name for name, times in here.items() if times >= _FAILURES]
    if not often:
        return []
    best = trial.best.commit
    at_best = failures(often, trial.samplers.workspace_for(best), best) or {}
    return [name for name, times in at_best.items() if times == 0]
