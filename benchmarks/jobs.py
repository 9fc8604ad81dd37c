"""The whole command with --jobs 4 against --jobs 1.

It makes eight independent gains, with a worker that waits 2 s.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GAINS = 8
JOBS = 4
ROUNDS = 3
TARGET = 3  # times as fast
RECIPE = {
    "goal": f"parts >= {GAINS}",
    "measure": {"command": "ls parts | wc -l", "patterns": {"parts": r"(\d+)"}},
    "worker": {"command": "sleep 2; touch parts/$IMPROVE_ITERATION; echo Add a part"},
    "max_iterations": GAINS,
}


def timed_run(scratch: Path, jobs: int) -> tuple[float, int]:
    """Seconds, and the attempts that were kept."""
    project = Path(tempfile.mkdtemp(dir=scratch))
    (project / "parts").mkdir()
    for name in ("parts/.keep", *(f"file{number}.txt" for number in range(100))):
        (project / name).write_text(name)
    (project / "recipe.yaml").write_text(json.dumps(RECIPE))
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    identity = "-c user.name=Bench -c user.email=bench@localhost"
    commit = f"git init -q && git add -A && git {identity} commit -qm Start"
    subprocess.run(commit, shell=True, cwd=project, env=env, check=True, capture_output=True)
    command = [sys.executable, "-m", "improve", "run", "recipe.yaml", "--json", "--jobs", str(jobs)]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=project, env=env, check=True, capture_output=True)
    seconds = time.perf_counter() - began
    return seconds, sum(row["verdict"] == "keep" for row in json.loads(done.stdout)["iterations"])


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [[timed_run(Path(scratch), jobs) for jobs in (1, JOBS)] for _ in range(ROUNDS)]
    serial, parallel = (
        statistics.median(seconds for seconds, _ in side) for side in zip(*rounds, strict=True)
    )
    kept = min(count for pair in rounds for _, count in pair)
    print(f"--jobs 1: {serial:.2f} s   --jobs {JOBS}: {parallel:.2f} s   (medians of {ROUNDS})")
    print(
        f"{serial / parallel:.2f}× faster (target: {TARGET}×), "
        f"and at least {kept} of {GAINS} kept in every run"
    )
    return 0 if serial / parallel >= TARGET and kept == GAINS else 1


if __name__ == "__main__":
    sys.exit(main())
