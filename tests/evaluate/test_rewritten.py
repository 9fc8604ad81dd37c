"""A measure command that fixes the source gives no reading. One that writes its results does."""

import pytest

from tests.support.project import steps

FIXES = {"a.py": "x = 1\n", "ruff.toml": 'fix = true\nlint.select = ["F"]\n'}
RUFF = {"goal": "errors == 0", "measure": {"preset": "ruff", "command": "ruff check ."}}


@pytest.mark.parametrize("scope", [[], ["a.py"]])
def test_a_baseline_that_the_linter_mends_is_refused(project, scope):
    project.commit(FIXES | {"b.py": "import os\n"})
    run = project.run("true", scope=scope, **RUFF)
    assert run.code == 1
    assert "the command rewrote b.py" in run.stderr
    assert project.read("b.py") == "import os\n"


def test_an_attempt_that_the_linter_mends_is_not_kept(project):
    project.commit(FIXES | {"a.py": "print(x)\n"})
    worker = steps("printf 'import os\\nprint(1)\\n' > a.py", "echo 'print(1)' > a.py")
    run = project.run(worker, **RUFF)
    assert run.column("outcome") == ["broken", "improved"]
    assert "the command rewrote a.py" in run.attempts[0]["reason"]


@pytest.mark.parametrize(
    ("output", "old", "keys"),
    [
        ("results.json", "stale", {}),
        ("dist/app.js", "stale", {}),
        ("version.py", "stale", {"protect": "version.py"}),
        ("bundle.js", "10\n", {"scope": "score"}),
    ],
)
def test_a_tracked_output_may_be_written(project, output, old, keys):
    project.commit({output: old})
    measure = {"command": f"cp score {output}; cat score", "patterns": {"score": r"(\d+)"}}
    run = project.run("echo 20 > score", measure=measure, **keys)
    assert (run.json["result"], project.changed_files(run)) == ("ACHIEVED", ["score"])
