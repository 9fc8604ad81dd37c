"""Starting `child.py` for a tool call, and reading its answers."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from improve.errors import ImproveError

# Python puts the working folder first on its path, where a project's own `improve` or `click`
# would shadow ours.
_PROGRAM = (
    "import sys; sys.path[:] = filter(None, sys.path); from improve.mcp.child import main; main()"
)
_LONGEST_ANSWER = 2**24
_NO_ANSWER = "improve ended without an answer. See the MCP log."


class ChildProcess:
    """The process in which one tool call runs."""

    def __init__(self, process: "asyncio.subprocess.Process") -> None:
        self._process = process

    @classmethod
    async def start(cls, name: str, folder: Path, **arguments: Any) -> "ChildProcess":
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-c",
            _PROGRAM,
            name,
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            limit=_LONGEST_ANSWER,
            # If a client kills our process group, the child still has to tidy the checkout.
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(json.dumps(arguments).encode() + b"\n")
        return cls(process)

    async def answer(self) -> dict[str, Any]:
        assert self._process.stdout
        try:
            line = await self._process.stdout.readline()
        except BaseException:
            self.interrupt()
            raise
        answer: dict[str, Any] = json.loads(line) if line else {"error": _NO_ANSWER}
        if "error" in answer:
            await self.wait(None)
            raise ImproveError(answer["error"])
        return answer

    def interrupt(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    async def wait(self, seconds: float | None) -> bool:
        """Wait at most so long for the process to end, and tell whether it has."""
        if self._process.returncode is None:
            await asyncio.wait([asyncio.ensure_future(self._process.wait())], timeout=seconds)
        return self._process.returncode is not None


async def call(name: str, folder: Path, **arguments: Any) -> dict[str, Any]:
    """Run a call that gives one answer, to its end."""
    child = await ChildProcess.start(name, folder, **arguments)
    answer = await child.answer()
    await child.wait(None)
    return answer
