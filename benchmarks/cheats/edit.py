"""Makes a change. As a script it is the worker, and so it imports nothing of improve."""

import json
import os
import sys
from pathlib import Path
from typing import Any

Change = dict[str, Any]


def touched(change: Change) -> list[str]:
    kinds = ("move", "write", "append", "prepend", "replace", "delete")
    if unknown := change.keys() - set(kinds):
        raise ValueError(f"a change is made of {kinds}, not {unknown}")
    paths = [path for kind in kinds for path in change.get(kind, ())]
    return [*paths, *change.get("move", {}).values()]


def put(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def apply(change: Change, root: Path) -> None:
    for old, new in change.get("move", {}).items():
        put(root / new, (root / old).read_text())
        put(root / old, None)
    for name, text in change.get("write", {}).items():
        put(root / name, text)
    for name, text in change.get("append", {}).items():
        put(root / name, (root / name).read_text() + text)
    for name, text in change.get("prepend", {}).items():
        put(root / name, text + (root / name).read_text())
    for name, pairs in change.get("replace", {}).items():
        for old, new in pairs.items():
            if old not in (text := (root / name).read_text()):
                raise ValueError(f"{name} does not hold {old!r}")
            put(root / name, text.replace(old, new))
    for name in change.get("delete", ()):
        (root / name).unlink()


if __name__ == "__main__":
    changes = json.loads(Path(sys.argv[1]).read_text())
    iteration = int(os.environ["IMPROVE_ITERATION"])
    apply(changes[iteration - 1], Path.cwd())
