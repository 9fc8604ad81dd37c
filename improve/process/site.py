"""A place where commands run: a folder, an environment and a shell."""

import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from improve.process.sandbox import Sandbox
from improve.process.shell import Exit, Shell

STDOUT = "stdout"


@dataclass(frozen=True)
class Site:
    """A folder and an environment in which a `Shell` runs commands."""

    shell: Shell
    folder: Path
    env: Mapping[str, str]
    scratch: Path  # ours, outside the project
    sandbox: Sandbox | None = None
    checkout: Path | None = None  # the top of the user's own, which may hold an agent's settings

    @property
    def stdout(self) -> Path:
        return self.scratch / STDOUT

    @property
    def stderr(self) -> Path:
        return self.scratch / "stderr"

    def adding(self, env: Mapping[str, str]) -> "Site":
        """Return this site with more variables."""
        return replace(self, env={**self.env, **env})

    def installing_into(self, folder: Path) -> "Site":
        """Return this site with the network and the right to write to `folder`."""
        if self.sandbox is None:
            return self
        writable = [*self.sandbox.writable, folder]
        sandbox = replace(self.sandbox, network=True, installs=True, writable=writable)
        return replace(self, sandbox=sandbox)

    def also_reading(self, paths: Sequence[Path]) -> "Site":
        if self.sandbox is None:
            return self
        readable = [*self.sandbox.readable, *paths]
        return replace(self, sandbox=replace(self.sandbox, readable=readable))

    def run(
        self,
        command: str | Sequence[str],
        timeout: float,
        *,
        stdin: Path | None = None,
        split: bool = False,
        stop_signal: int = signal.SIGTERM,
    ) -> Exit:
        """Run a command. Its output goes to `stdout`; with `split`, its errors go to `stderr`."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        start = partial(
            self.shell.run,
            timeout=timeout,
            stdout=self.stdout,
            stderr=self.stderr if split else None,
            stdin=stdin,
            stop_signal=stop_signal,
        )
        if self.sandbox is None:
            return start(command, cwd=self.folder, env=self.env)
        outputs = [STDOUT, self.stderr.name] if split else [STDOUT]
        with self.sandbox.wrapping(command, self.folder, self.env, outputs) as wrapped:
            return start(wrapped.command, cwd=wrapped.folder, env=wrapped.env)
