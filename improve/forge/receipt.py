"""What improve has pushed to a branch. It is kept on the remote, so a fresh clone can read it.

A commit's author and trailers survive an amendment, so only a record of the exact commit tells ours from a person's.
"""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from improve.forge.names import PREFIX
from improve.git.repository import Repository
from improve.record.history import History
from improve.record.result import run_of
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
    version: int = Field(default=1, le=1)
    base: str  # the branch to merge into
    tip: Commit
    only_ours: bool  # of the commits up to `tip`
    shares: list[Share] = Field(min_length=1)


def share_of(history: History) -> Share:
    run, metric = run_of(history), history.recipe.goal.metric
    notes = [
        note
        for it in history.keeps
        for note in [it.reason] * bool(it.overruled or it.salvaged) + it.notes
    ]
    notes += [
        f"Suspected bug: {s.test} failed, and was left out."
        for it in history.attempts
        for s in it.suspects
    ]
    notes = list(dict.fromkeys(map(one_line, notes)))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more are in the report of {run.run}."]
    return Share(
        run=run.run,
        base=run.base,
        head=run.head,
        before=run.baseline[metric],
        after=run.best[metric],
        kept=len(history.keeps),
        attempts=len(history.attempts),
        cost_usd=run.cost_usd,
        notes=notes,
    )


def ref(branch: str) -> str:
    return f"refs/improve/pr/{branch.removeprefix(PREFIX)}"


def read(repository: Repository, commit: str) -> Receipt | None:
    """Without a receipt that can be read, every commit on the branch counts as a person's."""
    try:
        return Receipt.model_validate_json(
            repository.git.raw("cat-file", "blob", f"{commit}:{_FILE}", ok=(0, 128))
        )
    except ValidationError:
        return None


def refspec(repository: Repository, branch: str, receipt: Receipt) -> str:
    blob = repository.store(receipt.model_dump_json(indent=1).encode())
    tree = repository.git("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    commit = repository.commit(tree, None, "Record what improve pushed\n")
    return f"+{commit}:{ref(branch)}"
