"""Mines transcripts in several processes.

It does without `multiprocessing`: forking is unsafe in a program with threads, and spawning runs
that program's main module again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from improve.memory.transcripts.files import Transcript
from improve.memory.transcripts.mining import Cursor, Partial, mine

Unread = tuple[Transcript, Cursor]  # a transcript, and where its new rows start

BYTES_PER_PROCESS = 16 << 20  # less is read in the time that one takes to start
_MOST_PROCESSES = 8
_SERVE = f"import sys; sys.path += sys.argv[1:]; from {__name__} import serve; serve()"


def mine_all(jobs: list[Unread]) -> Generator[Partial, None, None]:
    """Mine each transcript, and yield the results in the same order."""
    unread = sum(abs(transcript.size - cursor.offset) for transcript, cursor in jobs)
    wanted = min(_cores(), _MOST_PROCESSES, len(jobs), unread // BYTES_PER_PROCESS)
    children = _start(wanted) if wanted > 1 else []
    if not children:
        yield from (mine(*job) for job in jobs)
        return
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    for child in children:
        idle.put(child)
    threads = ThreadPoolExecutor(len(children))
    try:
        partials = threads.map(lambda job: _delegate(job, idle), jobs)
        for job, partial in zip(jobs, partials, strict=True):
            yield partial or mine(*job)
    finally:
        for child in children:
            child.kill()
        threads.shutdown(cancel_futures=True)
        for child in children:
            with suppress(OSError), child:  # closes its pipes, and waits for it
                pass


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start(count: int) -> list["subprocess.Popen[bytes]"]:
    # Isolated, so that no module in the project's folder is imported.
    python = [sys.executable or "", "-I", "-S"]
    # An editable install may find our package through an import hook, and not through the path.
    import_path = [str(Path(__file__).parents[3]), *filter(os.path.isabs, sys.path)]
    command = [*python, "-c", _SERVE, *import_path]
    children = []
    with suppress(OSError):
        for _ in range(count):
            pipe = subprocess.PIPE
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            children.append(child)
    return children


def _delegate(job: Unread, idle: "SimpleQueue[subprocess.Popen[bytes]]") -> Partial | None:
    """Have an idle child mine a transcript.

    Returns None if the child is gone. The caller then mines it, and so meets any error itself.
    """
    child = idle.get()
    assert child.stdin and child.stdout
    try:
        pickle.dump(job, child.stdin)
        child.stdin.flush()
        partial: Partial = pickle.load(child.stdout)
        return partial
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    finally:
        idle.put(child)


def serve() -> None:
    """In a child: mine each transcript that arrives on stdin."""
    with suppress(EOFError):
        while True:
            transcript, cursor = pickle.load(sys.stdin.buffer)
            pickle.dump(mine(transcript, cursor), sys.stdout.buffer)
            sys.stdout.buffer.flush()
