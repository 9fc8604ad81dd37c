"""Corrects the paths that pnpm and Yarn write into files, which a copy would leave wrong."""

import os
import re
from pathlib import Path

_PLUG_N_PLAY_FILES = (".pnp.cjs", ".pnp.data.json")
_LOCATION = re.compile(r'(?<="packageLocation": ")[^"]+(?=/")')
# Yarn's name for what lies `depth` folders above `start`, and then at `rest`.
_VIRTUAL = re.compile(r"(?P<start>.*)/__virtual__/(?P<instance>[^/]+)/(?P<depth>\d+)/(?P<rest>.*)")


def correct_copy(source: Path, target: Path, checkout: Path, root: Path) -> bool:
    """Correct `target`, the workspace's copy of a file. Say whether it now depends on `root`."""
    if source.name in _PLUG_N_PLAY_FILES:
        text = os.fsdecode(target.read_bytes())
        mover = _LocationMover(source.parent, target.parent, checkout)
        target.write_bytes(os.fsencode(_LOCATION.sub(lambda found: mover.move(found[0]), text)))
        return True
    is_a_launcher = source.parts[-3:-1] == ("node_modules", ".bin")
    return is_a_launcher and _correct_launcher(target, checkout, root)


def _correct_launcher(launcher: Path, checkout: Path, root: Path) -> bool:
    """pnpm's scripts set NODE_PATH to folders that link to the checkout's own packages."""
    content = launcher.read_bytes()
    if not content.startswith(b"#!/bin/sh\n"):
        return False
    in_checkout = rb'(?<=[":])' + re.escape(os.fsencode(f"{checkout}/"))
    launcher.write_bytes(re.sub(in_checkout, lambda _: os.fsencode(f"{root}/"), content))
    return True


class _LocationMover:
    """Rewrites the relative paths by which Plug'n'Play reaches its cache outside the checkout."""

    def __init__(self, old_folder: Path, new_folder: Path, checkout: Path) -> None:
        self._old_folder = old_folder
        self._new_folder = new_folder
        self._checkout = checkout

    def move(self, location: str) -> str:
        virtual = _VIRTUAL.fullmatch(location)
        if virtual is None:
            return self._moved(".", location) or location
        start = virtual["start"]
        moved = self._moved(start, "../" * int(virtual["depth"]) + virtual["rest"])
        if moved is None:
            return location
        parts = moved.split("/")
        depth = parts.count("..")
        return "/".join([start, "__virtual__", virtual["instance"], str(depth), *parts[depth:]])

    def _moved(self, start: str, path: str) -> str | None:
        """Give the new way from `start` to `path`. None if it is in the checkout, and so copied."""
        package = Path(os.path.normpath(self._old_folder / start / path))
        if package.is_relative_to(self._checkout):
            return None
        return os.path.relpath(package, self._new_folder / start)
