"""Has the best commit profiled once, when a prompt is about to need it."""

from improve.evaluate.evidence import Evidence
from improve.prompt.profile import store_profile, stored_profile
from improve.record.journal import Journal
from improve.runs.executor import MeasuresCommits
from improve.text import last_line


def profile_best(
    journal: Journal, evaluator: MeasuresCommits, best: Evidence, worker_index: int
) -> None:
    """A profile only helps, so a run goes on without one that fails."""
    recipe = journal.history.recipe
    is_wanted = recipe.profile and not recipe.worker[worker_index].is_fixer
    if not is_wanted or stored_profile(journal) is not None:
        return
    reading = evaluator.profile(best)
    if reading.error:
        said = last_line(reading.output) or "it printed nothing"
        journal.say_once(f"The prompt has no profile, since its command {reading.error}: {said}")
    elif not reading.output.strip():
        journal.say_once("The prompt has no profile, since its command printed nothing.")
    store_profile(journal, "" if reading.error else reading.output)
