"""The program behind improve-check, improve-rm and improve-mv: it asks the runner, and waits.

It runs inside an agent's sandbox, so it uses no socket and no variable, and writes only to the
mailbox. It keeps its request locked, which tells the runner that somebody still wants the answer.
"""

from __future__ import annotations

import fcntl
import json
import os
import signal
import sys
import time

_POLL = 0.03  # seconds


def ask(mailbox: str, command: str, arguments: list[str]) -> tuple[int, str]:
    """Return the exit code, and the text to print."""
    os.makedirs(mailbox, exist_ok=True)
    stem = os.path.join(mailbox, os.urandom(16).hex())
    with open(f"{stem}.draft", "x", encoding="ascii") as request:
        fcntl.flock(request, fcntl.LOCK_EX)
        json.dump({"command": command, "arguments": arguments, "folder": os.getcwd()}, request)
        request.flush()
        os.rename(f"{stem}.draft", f"{stem}.request")
        while os.path.exists(f"{stem}.request"):  # the runner deletes it once it has answered
            time.sleep(_POLL)
    with open(f"{stem}.answer", encoding="ascii") as file:
        answer = json.load(file)
    os.unlink(f"{stem}.answer")
    return answer["code"], answer["text"]


def main() -> int:
    for signum in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(signum, signal.SIG_DFL)
    mailbox, command, *arguments = sys.argv[1:]
    try:
        code, text = ask(mailbox, command, arguments)
    except (OSError, ValueError) as error:
        code = 1
        text = f"{command} got no answer from the runner ({error}). It must write to {mailbox}."
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    return code


if __name__ == "__main__":
    sys.exit(main())
