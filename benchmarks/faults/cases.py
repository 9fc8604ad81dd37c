"""The runs that are killed. Between them they take every step of the loop that needs no model.

Each attempt builds on the files that it finds, so one that is applied twice or in half changes the
result.
"""

from dataclasses import dataclass, field

from benchmarks.faults.scene import by_iteration


@dataclass(frozen=True)
class Case:
    name: str
    worker: str
    keys: dict[str, object]  # of the recipe
    verdicts: list[str]  # of the rows after the baseline
    batches: int  # of every ten. A slow case gets fewer
    files: dict[str, str] = field(default_factory=dict)  # that the project has as well
    is_noisy: bool = False


_GAIN = "echo $IMPROVE_ITERATION >> notes.txt; $NAP 0.02; echo $(($(cat score) + 5)) > score"
PLAIN = Case(
    "an exact metric",
    by_iteration(
        [
            f"mkdir new; echo made >> new/file; {_GAIN}",
            "rm -r src/deep; echo junk > junk.local; $NAP 0.02; echo 1 > score",
            f"(setsid $NAP 600 &); git mv plan.txt src/plan.txt; {_GAIN}; git commit -qam Mine",
            "echo more >> src/app.py; $NAP 0.02; echo broken > score",
            f"rm new/file; {_GAIN}",
        ]
    ),
    {"goal": "score >= 25"},
    ["keep", "revert", "keep", "revert", "keep"],
    batches=6,
)

NOISY = Case(
    "a noisy metric",
    by_iteration(
        [
            f"{_GAIN}; echo NOTE: up is good; improve-check",
            f"{_GAIN}; echo 'echo 0' > double.sh",
            f"{_GAIN}; improve-show 2; echo 'echo $((2 * $1))' > double.sh",
            f"{_GAIN}; echo more >> src/app.py",
        ]
    ),
    {
        "goal": "score >= 2400",
        "measure": {
            # The process id stands for a machine's noise.
            "command": "echo $(($(cat score) * 100 + $$ % 7))",
            "patterns": {"score": r"^(\d+)$"},
            "noise": "sample",
        },
        "guards": [{"same_output": "sh examples.sh"}],
        "scope": ["score", "notes.txt", "double.sh", "src/"],
        "profile": "echo x > profile.local; cat score",
    },
    ["keep", "revert", "keep", "keep"],
    batches=3,
    files={"examples.sh": "sh double.sh $IMPROVE_SEED\n", "double.sh": "echo $(($1 + $1))\n"},
    is_noisy=True,
)


def _writing_a_test(name: str, body: str) -> str:
    """The formatter has to add the blank lines."""
    text = f"from shop import prices\ndef test_{name}():\n    {body}"
    return f"echo '{text}' >> tests/test_{name}.py"


_PRICES = """def total(count):
    return count * 3


def refund(price):
    return price - 2
"""
COVERAGE = Case(
    "coverage",
    by_iteration(
        [
            _writing_a_test("refund", "unused = 1\n    assert prices.refund(9) == 7"),
            _writing_a_test("refund", "assert prices.refund(9) == 7"),
        ]
    ),
    {"extends": "coverage", "goal": "coverage >= 100", "measure": None, "incremental": "always"},
    ["revert", "keep", "baseline"],  # the last is the run of the whole suite
    batches=1,
    files={
        "pyproject.toml": '[tool.coverage.run]\nsource = ["shop"]\n\n'
        '[tool.pytest.ini_options]\npythonpath = ["."]\n',
        "Makefile": "lint:\n\truff check .\n\truff format --check .\n",
        "shop/__init__.py": "",
        "shop/prices.py": _PRICES,
        "tests/test_total.py": "from shop import prices\n\n\n"
        "def test_total():\n    assert prices.total(2) == 6\n",
    },
)

CASES = (PLAIN, NOISY, COVERAGE)
