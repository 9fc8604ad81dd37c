"""Planted code is valid, does what it did while the switch is off, and differs when it is on."""

import ast
import inspect
import statistics
import sys
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.bugs.choose import in_new_lines, sample
from improve.bugs.credit import credit_for
from improve.bugs.find import functions_in
from improve.bugs.plant import with_bugs
from improve.source import language_of
from improve.source.parsing import first_error

SAMPLES = {
    "a.py": (
        "import log\nLIMIT = 5\ndef f(a, b=1):\n    'Doc.'\n    log.info('x')\n"
        "    if a > LIMIT: raise E\n    g(a); g(b)\n"
        "    save(a)\n    match a:\n        case 1: return(a - b)\n    return None\n"
    ),
    "a.ts": (
        "#!/usr/bin/env node\n'use strict'\nconst LIMIT = 5\nexport function f(a: 1 | 2) {\n"
        "  console.log(a)\n  const o = { 1: true }\n  a && g(a)\n  if (a > LIMIT) save(a) // why\n"
        "  else throw new E()\n  return 'a' + a\n}\n"
    ),
    "a.go": (
        "package a\nfunc F(a int) (string, error) {\n\tlog.Print(a)\n\tfor i := 0; i < a; i++ {\n"
        '\t\tsave(i)\n\t}\n\tif v := g(); v {\n\t\tpanic("no")\n\t}\n\treturn name(a), nil\n}\n'
    ),
    "a.rs": (
        "pub fn f(a: u8) -> bool {\n    if let Some(b) = g(a) { save(b); }\n    a * 2 > 7\n}\n"
        "mod tests { fn t() { save(1); } }\n"
    ),
}
CHANGES = {
    "a.py": [
        "LIMIT → a wrong value",
        "a > LIMIT → negated",
        "a > LIMIT → a >= LIMIT",
        "save(a) → removed",
        "(a - b) → a wrong value",
        "a - b → a + b",
    ],
    "a.ts": [
        "LIMIT → a wrong value",
        "o → a wrong value",
        "true → false in const o = { 1: true }",
        "a > LIMIT → negated",
        "a > LIMIT → a >= LIMIT",
        "save(a) → removed",
        "throw new E() → removed",
        "'a' + a → a wrong value",
    ],
    "a.go": [
        "0 → 1 in for i := 0; i < a; i++ {",
        "i < a → i <= a",
        "save(i) → removed",
        "v → negated",
        "name(a) → a wrong value",
    ],
    "a.rs": [
        "a * 2 > 7 → a wrong value",
        "save(b) → removed",
        "a * 2 > 7 → a * 2 >= 7",
        "a * 2 → a + 2",
        "2 → 3 in a * 2 > 7",
        "7 → 8 in a * 2 > 7",
    ],
}


def bugs_in(path, content):
    return [bug for function in functions_in(path, content) for bug in function.bugs]


@pytest.mark.parametrize("path", SAMPLES)
def test_the_bugs_of_each_language(path):
    content = SAMPLES[path].encode()
    bugs = bugs_in(path, content)
    assert [bug.planted.change for bug in bugs] == CHANGES[path]
    for bug in bugs:
        assert first_error(with_bugs(path, content, {1: bug}), language_of(path)) is None


@pytest.mark.parametrize("module", [ast, inspect, statistics])
def test_real_python_compiles_with_every_bug_in_it(module):
    content = inspect.getsource(module).encode()
    bugs = dict(enumerate(bugs_in("m.py", content), 1))
    assert len(bugs) > 300
    compile(with_bugs("m.py", content, bugs), "m.py", "exec")


def test_the_switch_decides_what_the_code_does(monkeypatch):
    content = inspect.getsource(textwrap).encode().replace(b"\n", b"\r\n")
    bugs = dict(enumerate(bugs_in("m.py", content), 1))
    active = set()
    switch = SimpleNamespace(on=active.__contains__, wrong=lambda _, value: value)
    monkeypatch.setitem(sys.modules, "improve_bugs", switch)
    planted = {"__name__": "m"}
    exec(with_bugs("m.py", content, bugs), planted)
    assert planted["wrap"]("a few words to wrap", 7) == textwrap.wrap("a few words to wrap", 7)

    active.update(n for n, bug in bugs.items() if bug.planted.change == "self.width <= 0 → negated")
    with pytest.raises(ValueError, match="invalid width"):
        planted["wrap"]("a few words to wrap", 7)


@given(
    st.sampled_from(list(SAMPLES)),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 9), st.binary(max_size=2)), max_size=2),
)
def test_no_input_crashes_the_search(path, edits):
    content = bytearray(SAMPLES[path].encode())
    for start, length, replacement in edits:
        content[start : start + length] = replacement
    for bug in bugs_in(path, bytes(content)):
        assert with_bugs(path, bytes(content), {1: bug}) != content


def test_a_long_expression_is_shown_where_it_changes():
    content = f"def f():\n    g({'a' * 80} < b)\n".encode()
    change = bugs_in("a.py", content)[-1].planted.change
    assert change == f"…{'a' * 28} < b → …{'a' * 28} <= b"


def test_one_missed_bug_tells_nothing_unless_it_is_a_wrong_result():
    _, *functions = functions_in("m.py", b"def a():\n    raise E\ndef b():\n    return 1\n")
    credits = [credit_for([it], dict.fromkeys(it.bugs, "missed")) for it in functions]
    assert [(len(it.missed), it.is_too_low) for it in credits] == [(1, False), (1, True)]


def test_the_sample_is_seeded_and_bounded():
    functions = functions_in("m.py", inspect.getsource(textwrap).encode())
    drawn = sample(functions, {}, 20)
    assert len(drawn) == 20
    assert drawn == sample(reversed(functions), {}, 20)


@pytest.mark.parametrize(
    ("long", "short", "lines", "earned", "is_too_low"),
    [
        ("caught", "missed", 13, 12, False),
        ("missed", "caught", 13, 1, True),
        ("crashed", "caught", 1, 1, False),
        ("crashed", "missed", 1, 0, True),
        ("not_run", "caught", 13, 1, True),
        ("unknown", "crashed", 0, 0, False),
    ],
)
def test_credit_goes_by_function(long, short, lines, earned, is_too_low):
    content = b"def long():\n" + b"    step()\n" * 12 + b"def short():\n    return 1\n"
    _, *functions = in_new_lines(functions_in("m.py", content), range(1, 20))
    pairs = zip(functions, (long, short), strict=True)
    credit = credit_for(functions, {bug: fate for it, fate in pairs for bug in it.bugs})
    assert (credit.lines, credit.earned, credit.is_too_low) == (lines, earned, is_too_low)
