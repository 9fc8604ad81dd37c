"""Mines the transcripts that have changed, and merges what they teach into the store.

Each transcript has its own transaction, so that hooks get their turn in between.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from improve.memory.store import Store, path_for, project_root
from improve.memory.transcripts import files
from improve.memory.transcripts.mining import Cursor, Partial
from improve.memory.transcripts.pool import mine_all
from improve.memory.transcripts.rereading import add_as_decided

_CURSORS = "transcripts"


@dataclass
class Mined:
    """Totals of what was read and learned. `improve learn --json` prints its fields."""

    transcripts: int = 0  # that had something new
    unchanged: int = 0
    ignored: int = 0  # other projects' and our own workers'
    bytes: int = 0
    prompts: int = 0  # with the rejections that carry a person's words
    tool_errors: int = 0
    skipped_lines: int = 0  # cut off, or too long
    evidence: int = 0  # new pieces
    unreadable: list[str] = field(default_factory=list)


def learn(folder: Path, paths: Sequence[Path] = ()) -> Mined:
    """Mine the transcripts at `paths`, or else the project's own, into the project's store."""
    root = project_root(str(folder))
    store_path = path_for(str(folder))
    found = files.find(root, paths)
    with Store(store_path) as store:
        saved = store.state(_CURSORS)
    cursors = {it: Cursor.parse(saved.get(it.name)) for it in found}
    changed = [it for it in found if it.stamp != cursors[it].stamp]
    wanted, unreadable = files.worth_reading(changed, None if paths else root)
    ignored = len(changed) - len(wanted) - len(unreadable)
    mined = Mined(unchanged=len(found) - len(changed), ignored=ignored, unreadable=unreadable)
    with closing(mine_all([(it, cursors[it]) for it in wanted])) as partials:
        for partial in partials:
            _merge(partial, store_path, mined)
    not_found = saved.keys() - {it.name for it in found}
    gone = [name for name in not_found if not os.path.exists(name)]
    if gone:
        with Store(store_path, write=True) as store:
            for name in gone:
                store.set_state(_CURSORS, name, None)
    return mined


def _merge(partial: Partial, store_path: str, mined: Mined) -> None:
    if partial.cursor is None:
        mined.unreadable.append(partial.transcript.name)
        return
    with Store(store_path, write=True) as store:
        mined.evidence += add_as_decided(store, partial.sightings)
        store.set_state(_CURSORS, partial.transcript.name, str(partial.cursor))
    mined.transcripts += 1
    mined.bytes += partial.bytes
    mined.prompts += partial.prompts
    mined.tool_errors += partial.tool_errors
    mined.skipped_lines += partial.skipped_lines
