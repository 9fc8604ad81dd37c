"""Records what improve has pushed to a branch, on the remote, where a fresh clone can read it.

A commit's author and trailers survive an amendment, so only a record of the exact commit tells
ours from a person's.
"""

import json
import math
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from improve.errors import ImproveError
from improve.forge.names import PREFIX
from improve.git.repository import Repository
from improve.measure.reading import PlantedBug
from improve.record.events import OfferedChange

VERSION = 1  # a field may be added with a default
_FILE = "receipt.json"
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
    bugs: list[str] | None = None  # that a worker claims. None where they are among the notes
    missed_bugs: list[PlantedBug] = []
    changes: list[OfferedChange] = []
    dropped: list[str] = []  # a sentence on each commit that its rebuild left out
    summary: str = ""  # of work that the numbers do not describe


class Inherited(BaseModel):
    """What is still known of the runs whose shares a rebuild has replaced."""

    bugs: list[str] = []
    dropped: list[str] = []
    cost_usd: FiniteFloat | None = 0
    # These are of the commits that it carried over, since those were not evaluated again.
    notes: list[str] = []
    missed_bugs: list[PlantedBug] = []
    changes: list[OfferedChange] = []


class Receipt(BaseModel):
    """What improve last pushed to a branch, with each run's part in it."""

    version: int = VERSION
    base: str  # the branch to merge into
    tip: Commit
    only_ours: bool  # of the commits up to `tip`
    shares: list[Share] = Field(min_length=1)
    in_fork: bool = False  # the request was asked for in this repository, and not upstream
    carried: list[Commit] = []  # ours, although they come before the first share
    declined: list[OfferedChange] = []  # also in this branch's earlier pull requests
    inherited: Inherited = Inherited()
    labels: list[str] = []  # that were asked for, as were the next
    reviewers: list[str] = []

    @property
    def parts(self) -> list[Share | Inherited]:
        """All that describes the branch's work, the oldest first."""
        return [self.inherited, *self.shares]

    @property
    def changes(self) -> list[OfferedChange]:
        return [change for part in self.parts for change in part.changes]

    @property
    def cost_usd(self) -> float:
        """As far as it is known."""
        return math.fsum(part.cost_usd or 0 for part in self.parts)


def ref(branch: str) -> str:
    """Name the ref that holds a branch's receipt."""
    return f"refs/improve/pr/{branch.removeprefix(PREFIX)}"


def read(repository: Repository, commit: str) -> Receipt | None:
    """Read a receipt, if it is valid. Without one, all commits on a branch count as a person's."""
    stored = repository.git.raw("cat-file", "blob", f"{commit}:{_FILE}", ok=(0, 128))
    with suppress(ValueError, TypeError, AttributeError):
        data = json.loads(stored)
        if data.get("version", VERSION) > VERSION:
            raise ImproveError(
                "A newer improve last pushed to this pull request's branch. Upgrade to go on."
            )
        return Receipt.model_validate(data)
    return None


def refspec(repository: Repository, branch: str, receipt: Receipt) -> str:
    """Store a receipt as a commit, and return the refspec that pushes it."""
    blob = repository.store(json.dumps(receipt.model_dump()).encode())
    tree = repository.git("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    commit = repository.commit(tree, None, "Record what improve pushed\n")
    return f"+{commit}:{ref(branch)}"
