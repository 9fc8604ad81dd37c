"""Tells a worker of the planted bugs that the latest kept tests did not catch."""

from improve.measure.reading import A_WRONG_VALUE
from improve.prompt import sections
from improve.record.events import Iteration

_MOST = 12
_MOST_CHARACTERS = 3_000


def missed_by(latest: list[Iteration], prefix: str) -> list[str]:
    """A reverted attempt's are in its output. `prefix` is the run's folder."""
    bugs = [bug for attempt in latest if attempt.is_kept for bug in attempt.missed_bugs]
    if not bugs:
        return []
    listed = "\n".join(str(bug).removeprefix(prefix) for bug in bugs[:_MOST])
    return [
        "## Bugs that the last kept tests miss\n"
        "They were planted in the lines that those tests cover. "
        f"Add assertions that would catch them, along with your own change. {A_WRONG_VALUE}",
        sections.quoted("The bugs, by file and line", listed, _MOST_CHARACTERS),
    ]
