"""Mining in several processes.

Not with `multiprocessing`: forking is unsafe in a program with threads, and spawning runs its main module again.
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

Job = tuple[Transcript, Cursor]

BYTES_PER_PROCESS = 16 << 20  # less is read in the time that one takes to start
_MOST_PROCESSES = 8
_SERVE = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"


def mine_all(jobs: list[Job]) -> Generator[Partial, None, None]:
    """In the order of the jobs."""
    unread = sum(abs(transcript.size - cursor.offset) for transcript, cursor in jobs)
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    wanted = min(cores, _MOST_PROCESSES, len(jobs), unread // BYTES_PER_PROCESS)
    if wanted < 2 or not (children := _start(wanted)):
        yield from (mine(*job) for job in jobs)
        return
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    for child in children:
        idle.put(child)
    threads = ThreadPoolExecutor(len(children))
    try:
        for job, partial in zip(
            jobs, threads.map(lambda job: _delegate(job, idle), jobs), strict=True
        ):
            yield partial or mine(*job)
    finally:
        for child in children:
            child.kill()
        threads.shutdown(cancel_futures=True)
        for child in children:
            with suppress(OSError), child:
                pass


def _start(count: int) -> list["subprocess.Popen[bytes]"]:
    # Isolated, so that no module in the project's folder is imported.
    command = [sys.executable or "", "-I", "-S", "-c", _SERVE, str(Path(__file__).parents[3])]
    children = []
    with suppress(OSError):
        for _ in range(count):
            pipe = subprocess.PIPE
            children.append(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            )
    return children


def _delegate(job: Job, idle: "SimpleQueue[subprocess.Popen[bytes]]") -> Partial | None:
    """None if the child is gone. The caller then does the job itself, and so meets any error at first hand."""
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
    with suppress(EOFError):
        while True:
            pickle.dump(mine(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
