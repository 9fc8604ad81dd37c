"""A place where commands run: a folder, an environment and a shell."""

import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from improve.process.shell import Exit, Shell

STDOUT = "stdout"


@dataclass(frozen=True)
class Site:
    """A folder and an environment in which a `Shell` runs commands."""

    shell: Shell
    folder: Path
    env: Mapping[str, str]
    scratch: Path  # ours, outside the project

    @property
    def stdout(self) -> Path:
        return self.scratch / STDOUT

    @property
    def stderr(self) -> Path:
        return self.scratch / "stderr"

    def adding(self, env: Mapping[str, str]) -> "Site":
        """Return this site with more variables."""
        return replace(self, env={**self.env, **env})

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
        return self.shell.run(
            command,
            cwd=self.folder,
            env=self.env,
            timeout=timeout,
            stdout=self.stdout,
            stderr=self.stderr if split else None,
            stdin=stdin,
            stop_signal=stop_signal,
        )
