"""Time per iteration with an instant worker and metric, as a multiple of a shell loop's.

Both loops call the same worker, which waits at a gate. They are let through in turn, so both meet
the same load.
"""

import argparse
import contextlib
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

FILES_PER_FOLDER = 20
GATE = 'echo >"$GATE/arrived"; read -r step edit <"$GATE/go"'
WORKER = f'{GATE}; echo "$step" >score; echo "$step" >>"$edit"; echo "Set the score to $step"'
METRIC = 'read -r score <score; echo "score: $score"'
RECIPE = f"""\
goal: score >= 1000000
measure:
  command: '{METRIC}'
  patterns:
    score: 'score: (-?\\d+)'
stall: 100000
"""
SHELL_LOOP = """\
best=0
while :; do
  action=$(sh -c "$1"); reading=$(sh -c "$2"); score=${reading#score: }
  if [ "$score" -gt "$best" ]; then
    best=$score; git add -A; git commit -qm "$action"
  else
    git reset -q --hard; git clean -qfd
  fi
done
"""
CASES = {
    "keep": (1, False),
    "revert": (-1, False),
    "keep, new file": (1, True),
    "revert, new file": (-1, True),
}
WARM_UP = 3  # seconds, after which no file of the checkout is recent enough to be read again


def environment(folder):
    """An environment with no key, agent or setting of the machine's.

    Bytecode is cached, as it is for an installed package.
    """
    (folder / ".gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n"
    )
    return {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "IMPROVE_CACHE_DIR": str(folder / "cache"),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }


def make_project(root, files, env):
    contents = {"score": "0\n", "recipe.yaml": RECIPE}
    for n in range(files - len(contents)):
        folder = n // FILES_PER_FOLDER
        contents[f"part{folder // 50}/folder{folder}/file{n}.txt"] = f"This is file {n}.\n" * 20
    stream = "commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n"
    stream += "".join(
        f"M 644 inline {path}\ndata {len(text)}\n{text}" for path, text in contents.items()
    )
    subprocess.run(["git", "init", "-q", "-b", "main", root], env=env, check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=stream.encode(), cwd=root, env=env, check=True
    )
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, env=env, check=True)


class Gated:
    """A loop in a project of its own, which makes one iteration when asked."""

    def __init__(self, command, folder, files, env):
        self.root, self.steps = folder / "project", 0
        make_project(self.root, files, env)
        for name in ("arrived", "go"):
            os.mkfifo(folder / name)
        self._arrived, self._go = (os.open(folder / name, os.O_RDWR) for name in ("arrived", "go"))
        self._log = folder / "log"
        with self._log.open("w") as log:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = psutil.Popen(
                command, cwd=self.root, env=env | {"GATE": str(folder)}, **quiet
            )

    def wait(self):
        while not select.select([self._arrived], [], [], 1)[0]:
            if self.process.poll() is not None:
                sys.exit(f"The loop ended early:\n{self._log.read_text()}")
        os.read(self._arrived, 1)

    def step(self, sign, adds=False):
        """Wall seconds from one call of the worker to the next."""
        self.steps += 1
        edit = f"part0/folder0/{f'new{self.steps}' if adds else 'file0'}.txt"
        began = time.perf_counter()
        os.write(self._go, f"{sign * self.steps} {edit}\n".encode())
        self.wait()
        return time.perf_counter() - began

    def cpu(self):
        """Seconds so far, with those of all that it has started."""
        return sum(
            sum(each.cpu_times()[:4])
            for each in [self.process, *self.process.children(recursive=True)]
        )

    def verdicts(self):
        return [
            row.split("\t")[7] for row in (self.root / "loop-log.tsv").read_text().splitlines()[2:]
        ]

    def close(self):
        below = self.process.children(recursive=True)
        self.process.terminate()
        self.process.wait()
        for each in below:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        os.close(self._arrived)
        os.close(self._go)


def improve_run(*flags):
    options = ["--worker-command", WORKER, "--max-iterations", "100000", *flags]
    return [sys.executable, "-m", "improve", "run", "recipe.yaml", *options]


@contextlib.contextmanager
def loops(commands, files):
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name).resolve()
        env = environment(folder)
        started = []
        for n, command in enumerate(commands):
            loop = Gated(command, folder / str(n), files, env)
            stack.callback(loop.close)
            started.append(loop)
        for loop in started:
            loop.wait()
        os.sync()  # or writing the new projects out would slow the first iterations
        time.sleep(WARM_UP)
        yield started


def in_turn(pair, moves):
    """For each of two loops, an iteration's median wall time and mean CPU time, in milliseconds."""
    before = [loop.cpu() for loop in pair]
    rounds = [[loop.step(*move) for loop in pair] for move in moves]
    wall = [1000 * statistics.median(column) for column in zip(*rounds, strict=True)]
    used = [loop.cpu() - was for loop, was in zip(pair, before, strict=True)]
    return wall, [1000 * seconds / len(moves) for seconds in used]


def compared(pair, unit="ms"):
    return f"{pair[0] / pair[1]:5.2f}x ({pair[0]:.1f} against {pair[1]:.1f} {unit})"


def against(target, pair):
    return f"target {target}x {'met' if pair[0] <= target * pair[1] else 'MISSED'}"


def default_rounds(files):
    if files < 10_000:
        return 40
    return 15 if files < 100_000 else 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument(
        "--rounds", type=int, help="for each case; by default, fewer for more files"
    )
    parser.add_argument("--in-place", action="store_true")
    options = parser.parse_args()
    flags = ["--in-place"] if options.in_place else []
    commands = [improve_run(*flags), ["sh", "-c", SHELL_LOOP, "sh", WORKER, METRIC]]
    missed = False
    for files in options.files:
        target = 4 if files < 10_000 else 2
        rounds = options.rounds or default_rounds(files)
        with loops(commands, files) as pair:
            in_turn(pair, [(1,), (-1,)])
            for case, move in CASES.items():
                wall, cpu = in_turn(pair, [move] * rounds)
                assert set(pair[0].verdicts()[-rounds:]) == {case.partition(",")[0]}
                line = (
                    f"{files:7,} files  {case:17} wall {compared(wall):36} CPU {compared(cpu):36}"
                )
                print(line, against(target, wall), flush=True)
                missed |= wall[0] > target * wall[1]
    return missed


if __name__ == "__main__":
    sys.exit(main())
