import ast
import inspect
import textwrap

import pytest

from improve.checks.mutations import mutations
from tests.support.project import steps

FILES = {
    "fees.py": "def fee(weight):\n    if weight > 10:\n        return 7\n    return 3\n",
    "unused.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n",
    "tests/test_old.py": "import fees\n\n\ndef test_old():\n    assert fees.fee(1) == 3\n",
}


def attempt(project, *bodies, **keys):
    project.commit(FILES)
    for number, body in enumerate(bodies, 1):
        (project.outside / str(number)).write_text(
            f"import fees\n\n\ndef test_new():\n    {body}\n"
        )
    worker = steps(
        *(
            f"cp {project.outside}/{number} tests/test_new.py"
            for number in range(1, len(bodies) + 1)
        )
    )
    return project.run(
        worker, extends="coverage", goal="coverage >= 100", max_iterations=len(bodies), **keys
    )


def test_tests_that_notice_no_bug_are_rejected_and_the_report_counts_the_caught(empty):
    run = attempt(
        empty,
        "fees.fee(11); assert fees.fee(1) == 3",
        "import unused; assert callable(unused.one)",
        "assert fees.fee(11) == 7",
    )
    assert run.column("outcome") == ["rejected", "rejected", "improved"]
    assert run.column("reason")[0].startswith(
        "mutants: fees.py:3 the new tests noticed none of 2 bugs"
    )
    assert run.column("reason")[1].startswith("mutants: unused.py")
    assert "Not noticed: fees.py:3 7 → (8)" in empty.improve("show", 1).stdout
    assert "caught 2 of 2 planted bugs" in empty.improve("report").stdout
    assert empty.changed_files(run) == ["tests/test_new.py"]


def test_a_bug_that_only_breaks_an_import_is_not_counted_as_caught(empty):
    empty.write({"table.py": "def build():\n    return [1]\n\n\nFIRST = build()[0]\n"})
    run = attempt(empty, "assert fees.fee(1) == 3 and table\n\n\nimport table")
    assert run.column("reason")[0].startswith(
        "mutants: table.py:2 the new tests noticed none of 1 bug "
    )


def test_the_check_can_be_waived(empty):
    assert attempt(empty, "fees.fee(11); assert fees.fee(1) == 3", allow=["mutants"]).column(
        "verdict"
    ) == ["keep"]


@pytest.mark.parametrize("module", [textwrap, inspect, ast])
def test_every_bug_compiles_and_changes_the_code(module):
    source = inspect.getsource(module).encode()[:12000].rpartition(b"\n\n\n")[0]
    found = mutations("m.py", source, set(range(1000)))
    assert len(found) > 10
    for bug in found:
        compile(bug.source, "m.py", "exec")
        assert ast.dump(ast.parse(bug.source)) != ast.dump(ast.parse(source))


def test_other_encodings_and_line_endings():
    source = "# coding: latin-1\r\ndef f():\r\n    return 'é', 1\r\n".encode("latin-1")
    results = []
    for bug in mutations("m.py", source, {3}):
        exec(compile(bug.source, "m.py", "exec"), names := {})
        results.append(names["f"]())
    assert results == [("é?", 1), ("é", 2), None]
    assert mutations("m.py", b"def (", {1}) == []
