"""The file that carries a run's commits and its report from one CI job to the next.

It is one JSON object. The report in it is for people. The job that imports it writes its own from
the journals, so that no text of the file reaches a forge unescaped.
"""

import base64
import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from improve import secrets
from improve.errors import ImproveError
from improve.files import write_whole
from improve.forge.offer import StoredWork
from improve.git.repository import Repository
from improve.record.journal import Journal
from improve.report.markdown import GITHUB_LIMIT
from improve.tasks import record
from improve.text import decode

VERSION = 1
MOST_BYTES = 20_000_000
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RUN = re.compile(r"[\w.-]{1,100}")
# Whatever a journal may hold, reading it and writing its report can go wrong only in these ways.
_DAMAGE = (ValueError, LookupError, TypeError, AssertionError, ArithmeticError, RecursionError)


class Exported(BaseModel):
    """The content of the file."""

    version: int = VERSION
    report: str
    folder: str
    journals: list[str]
    plans: list[str]
    commits: str  # a pack of git objects, in base64
    checksum: str = ""  # of the rest. It shows damage, and proves nothing of the file's author

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"checksum"}).encode()).hexdigest()

    @property
    def pack(self) -> bytes:
        return base64.b64decode(self.commits, validate=True)

    def work(self, renamed: dict[str, str] | None = None) -> StoredWork:
        """Read the records. `renamed` gives new names for commits, as after signing them."""

        def up_to_date(text: str) -> str:
            return _COMMIT.sub(lambda found: (renamed or {}).get(found[0], found[0]), text)

        journals = [Journal.from_untrusted(up_to_date(text).encode()) for text in self.journals]
        plans = list(map(TypeAdapter(record.PlanRecord).validate_json, map(up_to_date, self.plans)))
        return StoredWork(self.folder, journals, plans)


def write_export(repository: Repository, work: StoredWork, path: Path) -> None:
    offer = work.as_offer()
    pack = b""
    if not offer.why_nothing():
        revisions = f"{offer.head}\n^{offer.published}\n".encode()
        pack = repository.git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=revisions)
    has_a_report = work.plans or work.journals[0].history.iterations
    exported = Exported(
        report=secrets.redact(offer.report(None, GITHUB_LIMIT)) if has_a_report else "",
        folder=work.folder,
        journals=[decode(journal.content()) for journal in work.journals],
        plans=[secrets.redact(json.dumps(asdict(plan))) for plan in work.plans],
        commits=base64.b64encode(pack).decode(),
    )
    exported.checksum = exported.digest()
    text = exported.model_dump_json(indent=1) + "\n"
    if len(text.encode()) > MOST_BYTES:
        raise ImproveError(
            f"The work of {offer.run} needs over 20 MB, which is the limit for an export. "
            "Push it from here with `improve pr`, or give the recipe `max_changed_lines`."
        )
    write_whole(path, text)


def read_export(path: Path) -> Exported:
    """Refuse a file that is too large, newer than this program, or damaged."""
    if not path.is_file():
        raise ImproveError(f"There is no file {path}. `improve pr --export FILE` makes one.")
    if path.stat().st_size > MOST_BYTES:
        raise ImproveError(f"{path} is over 20 MB, which is the limit. Nothing was pushed.")
    try:
        data = json.loads(path.read_bytes())
        if data["version"] > VERSION:
            raise ImproveError(f"{path} was written by a newer improve. Upgrade to import it.")
        exported = Exported.model_validate(data)
        if exported.checksum != exported.digest():
            raise ValueError
        _try_out(exported)
    except _DAMAGE:
        raise ImproveError(
            f"{path} is damaged, or `improve pr --export` did not write it. "
            "Nothing was pushed. Export the run again."
        ) from None
    return exported


def _try_out(exported: Exported) -> None:
    """Raise if the records make no sense, or name something other than a commit for git."""
    try:
        offer = exported.work().as_offer()
    except ImproveError:  # whose advice is for a run's own folder
        raise ValueError from None
    commits = [offer.published, offer.head, *offer.commits]
    if offer.rebuild:
        commits.append(offer.rebuild.old_tip)
    if not all(map(_COMMIT.fullmatch, commits)) or not _RUN.fullmatch(offer.run):
        raise ValueError
    if not offer.why_nothing():
        offer.share()
        offer.report(None, GITHUB_LIMIT)
        if not exported.pack:
            raise ValueError
