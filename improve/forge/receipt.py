"""Records what improve has pushed to a branch, on the remote, where a fresh clone can read it.

A commit's author and trailers survive an amendment, so only a record of the exact commit tells
ours from a person's.
"""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from improve.forge.names import PREFIX
from improve.git.repository import Repository
from improve.record.history import History
from improve.record.result import run_of
from improve.report.content.attention import about_bugs
from improve.text import one_line

_FILE = "receipt.json"
_MOST_NOTES = 20
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class Share(BaseModel):
    """One run's part in a pull request."""

    run: str
    base: Commit
    head: Commit
    before: FiniteFloat
    after: FiniteFloat
    kept: int
    attempts: int
    cost_usd: FiniteFloat | None
    notes: list[str]  # what deserves a look, which must outlast that run's report


class Receipt(BaseModel):
    """What improve last pushed to a branch, with each run's part in it."""

    version: int = Field(default=1, le=1)
    base: str  # the branch to merge into
    tip: Commit
    only_ours: bool  # of the commits up to `tip`
    shares: list[Share] = Field(min_length=1)
    in_fork: bool = False  # the request was asked for in this repository, and not upstream


def share_of(history: History) -> Share:
    run = run_of(history)
    metric = history.recipe.goal.metric
    return Share(
        run=run.run,
        base=run.base,
        head=run.head,
        before=run.baseline[metric],
        after=run.best[metric],
        kept=len(history.keeps),
        attempts=len(history.attempts),
        cost_usd=run.cost_usd,
        notes=_notes(history),
    )


def _notes(history: History) -> list[str]:
    notes = about_bugs(history)
    for kept in history.keeps:
        if kept.overruled or kept.salvaged:
            notes.append(kept.reason)
        notes += kept.notes
    for attempt in history.attempts:
        for suspect in attempt.suspects:
            notes.append(f"Suspected bug: {suspect.test} failed, and was left out.")
    notes = list(dict.fromkeys(map(one_line, notes)))
    left_out = len(notes) - _MOST_NOTES
    if left_out > 0:
        notes[_MOST_NOTES:] = [f"{left_out} more are in the report of {history.run}."]
    return notes


def ref(branch: str) -> str:
    """Name the ref that holds a branch's receipt."""
    return f"refs/improve/pr/{branch.removeprefix(PREFIX)}"


def read(repository: Repository, commit: str) -> Receipt | None:
    """Read a receipt, if it is valid. Without one, all commits on a branch count as a person's."""
    stored = repository.git.raw("cat-file", "blob", f"{commit}:{_FILE}", ok=(0, 128))
    try:
        return Receipt.model_validate_json(stored)
    except ValidationError:
        return None


def refspec(repository: Repository, branch: str, receipt: Receipt) -> str:
    """Store a receipt as a commit, and return the refspec that pushes it."""
    blob = repository.store(receipt.model_dump_json(indent=1).encode())
    tree = repository.git("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    commit = repository.commit(tree, None, "Record what improve pushed\n")
    return f"+{commit}:{ref(branch)}"
