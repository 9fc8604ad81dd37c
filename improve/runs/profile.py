"""Has the best commit profiled once, when a prompt is about to need it."""

from improve.evaluate.evidence import Evidence
from improve.measure.reading import Reading
from improve.prompt.profile import has_given_nothing_before, store_profile, stored_profile
from improve.record.journal import Journal
from improve.runs.executor import MeasuresCommits
from improve.text import last_line, one_line


def profile_best(
    journal: Journal, evaluator: MeasuresCommits, best: Evidence, worker_index: int
) -> None:
    """A profile only helps, so a run goes on without one that fails."""
    recipe = journal.history.recipe
    is_wanted = recipe.profile and not recipe.worker[worker_index].is_fixer
    if not is_wanted or stored_profile(journal) is not None:
        return
    reading = evaluator.profile(best)
    problem = _problem(reading)
    if problem and not has_given_nothing_before(journal):
        journal.say_once(f"The prompt has no profile, since its command {problem}")
    store_profile(journal, "" if problem else reading.output)


def _problem(reading: Reading) -> str | None:
    said = one_line(last_line(reading.output), 200)
    if reading.error:
        return f"{reading.error}: {said or 'it printed nothing'}"
    return None if said else "printed nothing."
