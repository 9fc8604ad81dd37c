"""What a run changed as a whole. It is stored with the ending, so that the journal alone gives the report."""

from improve.record.events import FileChange, Summary
from improve.record.journal import Journal
from improve.workspace.repository import Repository


def summarize(repository: Repository, journal: Journal) -> Summary:
    history = journal.history
    entries = repository.git.fields("diff-tree", "-r", "-z", "--numstat", history.started.base, history.head)
    rows = (entry.split("\t", 2) for entry in entries)
    return Summary([FileChange(path, *(int(n.replace("-", "0")) for n in lines)) for *lines, path in rows])
