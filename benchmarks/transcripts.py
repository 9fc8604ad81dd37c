"""Time and memory of `improve learn` on made-up transcripts.

python -m benchmarks.transcripts [MEGABYTES]
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from datetime import datetime, timezone
from pathlib import Path

from improve.memory.store import Store, path_for

MOST_SECONDS = 60
MOST_MEGABYTES = 200
MOST_SECONDS_AGAIN = 2
REJECTION = (
    "The user doesn't want to proceed with this tool use. "
    "To tell you how to proceed, the user said:\n"
)
CODE = 3000 * (
    "def total(items):\n"
    '    """Größe × price, for the user."""\n'
    "    return sum(it.price for it in items)\n"
)
REQUESTS = (
    "Add a discount field to the invoice and show it in the export.",
    "Why does the nightly job take so long?",
    "Should we use yarn, not npm?",
    "The login test fails on CI but passes here. Find out why, and fix it.",
    f"Here is what it prints:\n```\n{CODE[:1500]}\n```\nWhat is wrong?",
)
MISTAKES = {
    "python3": (
        "python report.py",
        "Exit code 127\nbash: line 1: python: command not found",
        "python3 report.py",
    ),
    "uv run": (
        "pytest -q",
        "Exit code 2\nModuleNotFoundError: No module named 'shop'",
        "uv run pytest -q",
    ),
}
PLANTED = ("pnpm", "vitest", *MISTAKES)


class Conversation:
    def __init__(self, rng, project):
        self.rng = rng
        self.lines = []
        self.size = 0
        self.id = self.new_id()
        self.has_origin = rng.random() < 0.7
        self.planted = set()
        self.common = {
            "cwd": str(project),
            "sessionId": self.id,
            "version": "2.1.358",
            "gitBranch": "main",
        }

    def new_id(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128)))

    def code(self, mean):
        return CODE[: int(self.rng.expovariate(1 / mean))]

    def add(self, kind, **keys):
        stamps = {"uuid": self.new_id(), "timestamp": datetime.now(timezone.utc).isoformat()}
        row = {
            "parentUuid": self.id,
            "isSidechain": False,
            "type": kind,
            **keys,
            **stamps,
            **self.common,
        }
        self.lines.append(json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n")
        self.size += len(self.lines[-1])

    def prompt(self, text):
        self.add("queue-operation", content=text)
        origin = {"origin": {"kind": "human"}, "promptSource": "typed"} if self.has_origin else {}
        self.add("user", message={"role": "user", "content": text}, **origin)

    def call(self, command, error=None):
        id, output = self.new_id(), error or self.code(1200)
        use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        for block in ({"type": "text", "text": "Always use tabs, never spaces."}, use):
            self.add(
                "assistant",
                message={"role": "assistant", "content": [block], "usage": {"input_tokens": 1000}},
            )
        result = {
            "type": "tool_result",
            "tool_use_id": id,
            "content": output,
            "is_error": bool(error),
        }
        self.add(
            "user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output}
        )
        for _ in range(4):  # which makes other rows 90% of the bytes
            self.add("attachment", attachment={"type": "prompt_snapshot", "text": self.code(4000)})
            self.add("api-request-blob", message={"role": "user", "content": self.code(4000)})

    def turn(self):
        self.prompt(self.rng.choice(REQUESTS))
        for _ in range(11):  # which makes prompts 8% of the user rows
            self.call(
                "make test",
                "Exit code 1\nFAILED test_cart.py" if self.rng.random() < 0.05 else None,
            )
        if self.rng.random() < 0.05:
            self.lines[-1] = self.lines[-1][:200] + "\n"
        if self.rng.random() < 0.1:
            self.plant(self.rng.choice(PLANTED))

    def plant(self, word):
        self.planted.add(word)
        if word == "pnpm":
            self.prompt("Use pnpm, not npm.")
        elif word == "vitest":
            self.call("npx jest", f"{REJECTION}Use vitest, not jest.")
        else:
            failed, error, worked = MISTAKES[word]
            self.call(failed, error)
            self.call(worked)


def generate(folder, project, size):
    """Returns the conversations in which each lesson was planted."""
    rng, planted, written = random.Random(0), defaultdict(set), 0
    while written < size:
        first = not written  # a very long conversation, with a line of 30 MB
        talk = Conversation(rng, project)
        wanted = size // 10 if first else min(rng.lognormvariate(13, 1), size / 20)
        path = folder / f"{talk.id}.jsonl"
        with path.open("w", encoding="utf-8") as file:
            if first:
                file.write('{"type":"user","message":{"content":"')
                file.writelines("a long line " * 1000 for _ in range(2500))
                file.write('"}}\n')
            while talk.size < wanted:
                talk.turn()
                file.writelines(talk.lines)
                talk.lines.clear()
        written += path.stat().st_size
        if path.stat().st_size < 2e6 and rng.random() < 0.05:
            fork = talk.new_id()
            written += (folder / f"{fork}.jsonl").write_bytes(
                path.read_bytes().replace(talk.id.encode(), fork.encode())
            )
        for word in talk.planted:
            planted[word].add(talk.id)
    return planted


def measure(project, home):
    """The JSON, the seconds, and the megabytes of the largest process."""
    env, start = {"HOME": str(home), "PATH": os.environ["PATH"]}, time.monotonic()
    command = [sys.executable, "-m", "improve", "learn", "--json"]
    with subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(output), time.monotonic() - start, peak / 1e6


def recovered(project):
    found = defaultdict(set)
    with Store(str(Path(path_for(str(project))).with_name("memory.db"))) as store:
        for text, conversation in store.rows(
            "SELECT text, conversation FROM evidence JOIN lessons ON key = lesson"
        ):
            found[next((word for word in PLANTED if word in text), text)].add(conversation)
    return found


def message_share(folder):
    sizes = Counter()
    for path in sorted(folder.iterdir(), key=os.path.getsize)[:100]:
        for line in path.read_bytes().splitlines():
            sizes[bool(re.search(rb'"type":"(user|assistant)"', line[:120]))] += len(line)
    return sizes[True] / sizes.total()


def main(megabytes=1000):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        project = home / "shop"
        (project / ".git").mkdir(parents=True)
        folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
        folder.mkdir(parents=True)
        planted = generate(folder, project, int(megabytes) * 10**6)
        first, seconds, peak = measure(project, home)
        second, again, _ = measure(project, home)
        exact = recovered(project) == planted
        share = message_share(folder)
    print(
        f"{first['bytes'] / 1e6:,.0f} MB in {first['transcripts']} files, "
        f"{share:.0%} of it in message rows"
    )
    print(
        f"First pass: {seconds:.1f} s (target {MOST_SECONDS}), "
        f"{peak:.0f} MB per process (target {MOST_MEGABYTES})"
    )
    print(f"Second pass: {again:.2f} s (target {MOST_SECONDS_AGAIN}), {second['bytes']} bytes read")
    pieces = sum(map(len, planted.values()))
    print(f"Evidence: {pieces} planted, {first['evidence']} found, the same: {exact}")
    quick = seconds < MOST_SECONDS and peak < MOST_MEGABYTES and again < MOST_SECONDS_AGAIN
    return 0 if quick and exact and not second["evidence"] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
