"""Which findings are new, as real Ruff reports them in two commits."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.evaluate.baseline_files import lists_less
from improve.evaluate.new_findings import new_findings
from improve.git.repository import Repository
from improve.recipe.load import load_bundled
from improve.recipe.report_formats import ReportedFinding, read_reports
from improve.workspace.environment import our_ruff

F = "def f(x):\n    return x == None\n"
G = "def g(y):\n    return y\n"
REDEFINES = "import os\nimport os\n\nos.x\n"
CASES = {
    "moved down": ({"a.py": F}, {"a.py": G + F}, []),
    "line edited": ({"a.py": F}, {"a.py": F.replace("x", "z")}, []),
    "function renamed and edited": (
        {"a.py": F},
        {"a.py": F.replace("f(x", "h(z").replace("x", "z")},
        [],
    ),
    "file renamed and wrapped": ({"a.py": F}, {"b.py": F.replace("x == None", "(x\n== None)")}, []),
    "moved to another file": ({"a.py": F, "b.py": G}, {"a.py": "", "b.py": G + F}, []),
    "a line number in the message": ({"a.py": REDEFINES}, {"a.py": "\n" + REDEFINES}, []),
    "traded between functions": (
        {"a.py": F + G},
        {"a.py": F.replace("==", "is") + G.replace("return y", "return y == None")},
        [("a.py", 4)],
    ),
    "a copy above": ({"a.py": F}, {"a.py": F.replace("f(", "e(") + F}, [("a.py", 2)]),
    "a copy in a new file": ({"a.py": F}, {"a.py": F, "b.py": F}, [("b.py", 2)]),
    "another name": ({"a.py": "print(one)\n"}, {"a.py": "print(two)\n"}, [("a.py", 1)]),
    "caused from afar": ({"a.py": "import os\nos.x\n"}, {"a.py": "os.x\n"}, [("a.py", 1)]),
}


def findings_after(project, files):
    for old in project.root.glob("*.py"):
        old.unlink()
    commit = project.commit(files)
    report = project.outside / "ruff.json"
    options = ["--isolated", "-n", "--select=F,E711", "--output-format=json", "-o", report]
    subprocess.run([our_ruff(), "check", *options], check=False)
    found = read_reports("ruff-json", [report], project.root).findings
    return commit, [
        ReportedFinding(it.path.rpartition("/")[2], it.line, it.rule, it.message) for it in found
    ]


def diff_of(project, old, new):
    return Diff(Repository(project.root), load_bundled("lint").recipe, Scope(""), old, new)


@pytest.mark.parametrize(("old", "new", "places"), CASES.values(), ids=CASES)
def test_a_finding_is_new_only_if_no_old_one_accounts_for_it(empty, old, new, places):
    best, before = findings_after(empty, old)
    attempt, after = findings_after(empty, new)
    assert after
    found = new_findings(before, after, diff_of(empty, best, attempt))
    assert [(finding.path, finding.line) for finding in found] == places


def test_functions_tell_findings_apart_in_typescript_too(empty):
    best = empty.commit({"a.ts": "function f() {\n  a == 1;\n}\nfunction g() {\n  b;\n}\n"})
    attempt = empty.commit({"a.ts": "function f() {\n  a == 2;\n}\nfunction g() {\n  b == 1;\n}\n"})
    in_f, in_g = (ReportedFinding("a.ts", line, "eqeqeq", "Expected '==='") for line in (2, 5))
    assert new_findings([in_f], [in_g, in_f], diff_of(empty, best, attempt)) == [in_g]


COUNTS = st.dictionaries(st.sampled_from("abc"), st.integers(1, 3))


@given(COUNTS, COUNTS)
def test_a_baseline_file_lists_less_only_if_no_count_rises(old, new):
    files = (json.dumps({"a.js": counts}).encode() for counts in (old, new))
    none_rises = all(count <= old.get(rule, 0) for rule, count in new.items())
    assert lists_less(*files) == (none_rises and old != new)


@given(st.binary(max_size=20))
def test_any_bytes_can_be_compared_as_a_baseline_file(content):
    assert not lists_less(b"{}", content)
