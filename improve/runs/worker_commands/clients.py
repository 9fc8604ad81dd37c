"""Puts the commands in a workspace's scratch folder, and puts them back if a worker harms them."""

import os
import shlex
from pathlib import Path

from improve.files import remove
from improve.workers.base import MAILBOX, PROGRAMS, USAGE_BY_COMMAND

# It runs inside an agent's sandbox, which may hide our Python and forbid sockets. So it needs only
# sh and the basic programs, reads no variable, and writes only to the mailbox. See mailbox.py.
_CLIENT = r"""#!/bin/sh
PATH=/usr/bin:/bin:$PATH
mailbox={mailbox}
mkdir -p "$mailbox" && stem=$(mktemp "$mailbox/XXXXXXXXXX") || {{
    echo "{name} cannot reach the runner, because it may not write to $mailbox."
    exit 1
}}
trap 'rm -f "$stem" "$stem".*' EXIT
trap 'exit 1' HUP INT TERM
exec 3>>"$stem"
printf '%s\0' {name} "$(pwd -P)" "$@" >&3
mv "$stem" "$stem.request"
while [ -e "$stem.request" ]; do
    sleep 0.1
    printf . >&3
done
[ -e "$stem.0" ] && cat "$stem.0" && exit 0
[ -e "$stem.1" ] && cat "$stem.1" && exit 1
echo "{name} got no answer from the runner. Try it again."
exit 1
"""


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
        mailbox = shlex.quote(str(self.mailbox))
        for name in USAGE_BY_COMMAND:
            script = self.programs / name
            script.write_bytes(os.fsencode(_CLIENT.format(mailbox=mailbox, name=name)))
            script.chmod(0o755)

    def _state(self) -> list[object] | None:
        """An added program counts too: being first on the PATH, it could pose as the agent."""
        try:
            state: list[object] = [os.lstat(it).st_mode for it in (self.programs, self.mailbox)]
            state += os.listdir(self.mailbox)  # an earlier call's request must not be carried out
            with os.scandir(self.programs) as entries:
                for entry in entries:
                    details = entry.stat(follow_symlinks=False)
                    state.append((entry.name, details.st_mode, details.st_size, details.st_ctime))
        except OSError:
            return None
        return state
