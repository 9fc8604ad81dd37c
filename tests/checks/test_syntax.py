"""A file that parsed still parses, and valid code is not refused for being new."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.checks import dialects, syntax
from improve.checks.diff import FileDiff
from tests.support.checks import findings

VALID = {
    "py": "x = 1\n",
    "go": "package a\n",
    "rs": "fn f() {}\n",
    "json": "{}",
    "toml": "a = 1\n",
    "yaml": "a: 1\n",
}


def check(path, new, old=...):
    old = VALID.get(path.rpartition(".")[2], "f()\n") if old is ... else old
    sides = (side.encode() if isinstance(side, str) else side for side in (old, new))
    return list(syntax.check(SimpleNamespace(files=[FileDiff(path, *sides)])))


@pytest.mark.parametrize(
    ("path", "source", "line"),
    [
        ("a.py", "x = 1\ndef f(:\n", 2),
        ("a.py", "x = 1\ny = (  # noqa\n", 2),
        ("a.py", "# coding: nonsense\nx = 1\n", 1),
        ("a.py", b"# coding: latin-1\nx = '\xe9'\n", 2),
        ("a.js", "f()\nlet = = 1\n", 2),
        ("a.js", "f()\nfunction g(a: number) {}\n", 2),
        ("a.ts", "f()\nlet a: = 1\n", 2),
        ("a.tsx", "f()\nlet a = <b>;\n", 2),
        ("a.rs", "fn f() {}\nfn g( {}\n", 2),
        ("a.go", "package a\nfunc f( {}\n", 2),
        ("a.json", '{\n"a": 1,,}', 2),
        ("package.json", "{\n// no\n}", 2),
        ("tsconfig.json", "{\n// yes\nno}", 3),
        ("a.toml", "a = 1\na = 2\n", 2),
        ("a.yaml", "a: 1\nb: *nothing\n", 2),
    ],
)
def test_breaking_a_file_is_refused(path, source, line):
    [found] = check(path, source)
    assert (found.path, found.line, found.refuses) == (path, line, True)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", 'type A[T = int] = list[T]\nx = t"{f"{"a"}"}"\n'),
        ("a.py", "\ufeffx = '\\d'\r\n"),
        ("a.js", 'export * from "a" with { type: "json" }'),
        ("a.js", "// @flow\nfunction f(a: number) {}"),
        ("a.jsx", 'let a = <a href="?a&b=c">b & c</a>'),
        ("a.js", "x = " + "[" * 5000 + "]" * 5000),
        ("a.ts", 'export type * as n from "a"\ninterface A<in out T> { a: import("a").B<T>[] }'),
        ("a.ts", "interface A {\n  <T>(a: T): T\n  <T>(a: T, b: T): T\n}"),
        ("a.rs", 'unsafe extern "C" { pub safe fn f(); }\nfn g() { str![[""]]; }'),
        ("a.go", "package a\nvar p = new(1 + 2)\ntype A[T any] = B[T]"),
        ("a.json", "[" + "9" * 5000 + "]"),
        ("tsconfig.base.json", '{ /* a */ "url": "http://a", // b\n }'),
        ("a.toml", 'a = {\n  b = "}", # why\n}\n'),
        ("a.yaml", "a: !Ref b\n---\nc: !!python/name:os.system\n"),
        (
            "a.yaml",
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        ),
        ("a.txt", "def f(:"),
    ],
    ids=lambda value: value[:30],
)
def test_valid_code_passes(path, source):
    assert check(path, source) == []


def test_what_was_broken_may_stay_broken_or_go():
    assert check("a.py", "def g(:", old="def f(:") == check("a.py", None) == []


@pytest.mark.parametrize(
    ("path", "refuses"), [("a.ts", True), ("tests/fixtures/a.py", False), ("bad.json", False)]
)
def test_a_new_broken_file_is_refused_unless_it_may_be_a_sample(path, refuses):
    assert [found.refuses for found in check(path, "((", old=None)] == [refuses]


@pytest.mark.parametrize(("script", "count"), [("exit 0", 0), ("exit 2", 1), ("exec sleep 5", 1)])
def test_the_languages_own_parser_has_the_last_word(tmp_path, programs, monkeypatch, script, count):
    (tmp_path / "gofmt").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "gofmt").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{programs}")
    monkeypatch.setattr(dialects, "_TIMEOUT", 0.1 if "sleep" in script else 20)
    assert len(check("a.go", "package a\nfuture syntax ?\n")) == count


def test_a_rename_does_not_excuse_an_error(project):
    [found] = findings(project, "syntax", {"a.py": "x = 1\n"}, {"a.py": None, "b.py": "x = (\n"})
    assert (found.path, found.refuses) == ("b.py", True)


@given(
    st.sampled_from(["js", "ts", "rs", "go", "json", "jsonc", "toml", "yaml"]),
    st.binary(max_size=60),
)
def test_no_input_crashes_it(ending, source):
    check(f"a.{ending}", source)


@pytest.mark.parametrize("ending", ["py", "json", "toml", "yaml"])
def test_deep_nesting_does_not_crash_it(ending):
    assert check(f"a.{ending}", "a = " * (ending == "toml") + "[" * 1100)


def test_a_very_long_sum_does_not_crash_it():
    [objection] = check("a.py", "x = 1" + "+1" * 200_000)
    assert objection.refuses
