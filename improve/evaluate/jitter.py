"""A second look at a guarded metric that seemed exact, and is now a hair beyond its bound."""

from dataclasses import replace

from improve.decide import Decision
from improve.evaluate.trial import Trial
from improve.measure.noise import Noise
from improve.measure.reading import Reading

_HAIR = 0.05  # of best's value
_LOOKS = 2


def proves_to_vary(trial: Trial, first: Reading, decision: Decision) -> bool:
    """Measure the attempt again. If the metric moves, the trial's best holds it to be noisy."""
    metric = _in_doubt(trial, first, decision)
    if metric is None:
        return False
    best = trial.best.reading
    for _ in range(_LOOKS):
        trial.step(f"{metric} may vary by chance: taking a second look")
        again = trial.samplers.main.read(trial.workspace, trial.commit, best, seed=first.seed)
        if again.error:
            return False
        if step := again.metrics[metric] - first.metrics[metric]:
            noise = Noise(variance=step**2 / 2, freedom=1, relative=False)
            corrected = replace(best, guard_noise=best.guard_noise | {metric: noise})
            trial.best = replace(trial.best, reading=corrected)
            return True
    return False


def _in_doubt(trial: Trial, first: Reading, decision: Decision) -> str | None:
    recipe = trial.recipe
    cause = decision.cause
    if cause is None or cause.kind != "metric_guard" or recipe.measure.noise == "none":
        return None
    metric = cause.subject
    if metric not in (guard.metric for guard in recipe.guards_that_allow_for_noise):
        return None
    before = trial.best.reading.metrics[metric]
    return metric if abs(first.metrics[metric] - before) < _HAIR * abs(before) else None
