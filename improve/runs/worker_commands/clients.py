"""Puts the commands in a workspace's scratch folder, and puts them back if a worker harms them."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from improve import inject
from improve.files import remove
from improve.workers.base import CHECK_COMMAND, MAILBOX, MOVE_COMMAND, PROGRAMS, REMOVE_COMMAND

_CLIENT = "worker_client.py"


class Clients:
    """The folder of programs and the mailbox of one workspace."""

    def __init__(self, scratch: Path) -> None:
        self.programs = scratch / PROGRAMS
        self.mailbox = scratch / MAILBOX
        self._as_written: list[object] | None = None

    def ensure(self) -> None:
        """Write them, unless they are as they were written. That takes only a look."""
        state = self._state()
        if state is None or state != self._as_written:
            self._write()
            self._as_written = self._state()

    def _write(self) -> None:
        for folder in (self.programs, self.mailbox):
            remove(folder)
            folder.mkdir(parents=True)
        client = shutil.copy(Path(inject.__file__).with_name(_CLIENT), self.programs)
        python = [os.path.realpath(sys.executable), "-I", "-S", "-Xutf8"]
        for name in (CHECK_COMMAND, REMOVE_COMMAND, MOVE_COMMAND):
            command = shlex.join([*python, str(client), str(self.mailbox), name])
            script = self.programs / name
            script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
            script.chmod(0o755)

    def _state(self) -> list[object] | None:
        """An added program counts too: being first on the PATH, it could pose as the agent."""
        try:
            state: list[object] = [os.lstat(it).st_mode for it in (self.programs, self.mailbox)]
            with os.scandir(self.programs) as entries:
                for entry in entries:
                    details = entry.stat(follow_symlinks=False)
                    state.append((entry.name, details.st_mode, details.st_size, details.st_ctime))
        except OSError:
            return None
        return state
