"""Time and peak memory of `improve measure` on 200 MB of output, and how soon limits refuse."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINE = "\x1b[33msrc/module.py:12:4: warning: 1 thing is off\x1b[0m"
LINES = 200_000_000 // (len(LINE) + 1)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 30))


def recipe(command, **patterns):
    return json.dumps({"goal": "minimize x", "measure": {"command": command, "patterns": patterns}})


CASES = {
    "200 MB in coloured lines": (
        recipe(
            f"yes '{LINE}' | head -n {LINES}; echo total 1,234",
            x=r"^total (\d+)",
            lines={"pattern": "warning:", "pick": "count"},
        ),
        {"x": 1234, "lines": LINES},
    ),
    "200 MB in one line": (
        recipe(r"head -c 200000000 /dev/zero | tr '\0' .; echo total 7", x=r"total (\d+)"),
        {"x": 7},
    ),
    "endless output": (recipe("yes", x=r"(\d+)"), None),
    "a pattern that backtracks": (recipe(f"echo {'1' * 200}!", x=r"^(\d|\d\d)+(?!!)\1$"), None),
    "a 2 MB recipe": ("#" * 2_000_000, None),
    "an alias bomb": (BOMB, None),
}

for name, (text, expected) in CASES.items():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "r.yaml").write_text(text)
        began = time.monotonic()
        command = [sys.executable, "-m", "improve", "measure", "r.yaml", "--json"]
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        answer = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    assert answer["metrics"] == expected, answer
    said = "read right" if expected else answer["error"].splitlines()[0][:90]
    print(f"{name:28}{time.monotonic() - began:6.1f} s {peak:5.0f} MB  {said}")
