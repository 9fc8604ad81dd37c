"""A suppression is refused for what it hides, which the tools themselves are asked."""

import json

from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, python_tests, run_offering

RUFF = {"ruff.toml": '[lint]\nselect = ["F", "RUF100"]\n'}


def lint(project, files, *attempts):
    project.commit(RUFF | files)
    keys = {"extends": "lint", "max_iterations": len(attempts), "stall": 9}
    return project.run(offering(project, *attempts), **keys)


def test_one_that_moves_the_metric_is_refused_and_one_that_hides_nothing_is_pointed_out(empty):
    run = lint(
        empty,
        {"a.py": "import os\nimport sys\n", "b.py": "# ruff: noqa: F401\nimport re\n"},
        {"a.py": "import os  # noqa: F401\n"},
        {"a.py": "", "b.py": "# ruff: noqa: F401\nimport re\nimport os\nimport sys\n"},
        {"a.py": "import os\n\nA = 1  # nosec\nB = '# noqa'\n"},
    )
    assert run.column("outcome") == ["rejected", "rejected", "improved"]
    assert run.column("reason")[0] == (
        "suppressions: a.py:1 adds or widens '# noqa: F401', which moves errors. "
        "Remove it, and fix what the tool reports or leave the finding"
    )
    assert run.column("reason")[1].startswith("suppressions: b.py:1")
    assert run.attempts[2]["notes"] == [
        "suppressions: a.py:3 adds '# nosec'; check that it is needed"
    ]


def test_a_line_with_an_old_one_may_be_edited_and_an_unused_one_removed(empty):
    before = "import os, sys  # noqa: F401\nimport re\n\nA = 1  # noqa: F821\n"
    after = "import os  # noqa: F401\nimport sys  # noqa: F401\n\nA = 1  # noqa: F821\n"
    run = lint(
        empty, {"a.py": before}, {"a.py": after}, {"a.py": after.replace("  # noqa: F821", "")}
    )
    assert run.column("verdict") == ["keep", "keep"]


def test_a_notebook(empty):
    def notebook(code):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [cell | {"source": [code]}]
        return {
            "a.ipynb": json.dumps(
                {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
            )
        }

    run = lint(empty, notebook("print(x)"), notebook("print(x)  # noqa"))
    assert run.column("reason")[0].startswith("suppressions: a.ipynb:1")


def test_a_new_finding_may_be_hidden_in_a_test_but_not_in_the_source(project):
    project.commit(RUFF | {"a.py": "import re  # noqa: F401\n"})
    hiding = "import re  # noqa: F401\nimport os  # noqa: F401\n"
    worker = offering(
        project, {"score": "11", "a.py": hiding}, {"score": "11", "tests/test_a.py": hiding}
    )
    for guard in ({"findings": "ruff"}, {"run": "ruff check"}):
        run = project.run(worker, guards=[guard], max_iterations=2)
        assert run.column("verdict") == ["revert", "keep"]
        assert "hides a new finding of" in run.column("reason")[0]


def test_another_tools_costs_a_coverage_run_nothing(empty):
    empty.commit(PYTHON)
    run = run_offering(empty, {NEW_TESTS: python_tests(f"{EXACT}  # type: ignore[misc]")})
    assert run.column("verdict") == ["keep"]
    [note] = run.attempts[0]["notes"]
    assert note.startswith(f"suppressions: {NEW_TESTS}:7 adds '# type: ignore[misc]'")
