"""Bytecode that Python keeps outside the tree never stands in for an edited source."""

import pytest

from tests.support.project import steps

APPLES = '"$HOME/Library/Caches/com.apple.python"'


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
@pytest.mark.parametrize(
    "python",
    [
        'python3 -X pycache_prefix="$HOME/bytecode"',
        f"PYTHONPATH= python3 -X pycache_prefix={APPLES}",
    ],
)
def test_edits_of_one_size_and_second_are_each_measured(project, python, flags):
    project.commit({"value.py": "N = 10\n"})
    command = f"touch -t 202001010000 value.py; {python} -c 'import value; print(value.N)'"
    measure = {"command": command, "patterns": {"score": r"(\d+)"}, "noise": "none"}
    worker = steps("echo 'N = 15' > value.py", "echo 'N = 11' > value.py", "date > notes.txt")
    run = project.run(worker, *flags, measure=measure, max_iterations=3)
    assert [attempt["metrics"]["score"] for attempt in run.attempts] == [15, 11, 15]
