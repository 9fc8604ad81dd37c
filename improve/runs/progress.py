"""Gathers what the rules for stopping need to know, from the journal, the clock and git."""

from dataclasses import replace

from improve.decide import Progress
from improve.git.lines import size_of_change
from improve.git.repository import Repository
from improve.record.journal import Journal


def progress_of(journal: Journal, repository: Repository) -> Progress:
    history = journal.history
    progress = history.progress(journal.elapsed)
    if history.recipe.max_changed_lines is None:
        return progress
    size = size_of_change(repository, history.branch_point, history.head)
    return replace(progress, changed_lines=size)
