"""Planted bugs in a language that is built for each of them."""

import os
from pathlib import Path

import pytest

from tests.support.bugs import run_offering

STOCK = """\
package shop

func One() int { return 1 }

func Reorder(count, minimum int) int {
	missing := minimum - count
	return missing * 2
}
"""
CHECK = """\
package shop

import "io"

func Check(count int) error {
	return io.EOF
}

func Close() error {
	return io.NopCloser(nil).Close()
}

func Bytes() []byte {
	return []byte("a")
}
"""


def go_test(name, failure):
    body = f'if {failure} {{\n\t\tt.Error("wrong")\n\t}}'
    return f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n'


def test_go(empty, isolated, monkeypatch):
    if not (go := isolated.get("IMPROVE_TEST_GO")):
        pytest.skip("IMPROVE_TEST_GO is not set")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(go).resolve().parent}")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    module = "module shop\n\ngo 1.20\n"
    empty.commit({"go.mod": module, "stock.go": STOCK, "one_test.go": go_test("One", "One() != 1")})
    run = run_offering(
        empty,
        {"new_test.go": go_test("New", "Reorder(2, 5) < 0")},
        {"new_test.go": go_test("New", "Reorder(2, 5) != 6")},
    )
    assert run.column("outcome") == ["rejected", "improved"]
    missed = [bug["change"] for bug in run.attempts[0]["missed_bugs"]]
    assert "missing * 2 → a wrong value" in missed

    weak = "Check(1) != Check(1)"
    exact = 'Check(1) == nil || Close() != nil || string(Bytes()) != "a"'
    empty.commit({"check.go": CHECK})
    attempts = [{"new_test.go": go_test("New", failure)} for failure in (weak, exact)]
    run = run_offering(empty, *attempts)
    assert (run.column("outcome"), run.attempts[1]["mutants"]) == (["rejected", "improved"], [3, 3])
