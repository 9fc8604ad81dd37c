import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.prompt.excerpt import MOST_CHARACTERS, around_uncovered


def numbers_in(excerpt):
    return [int(number) for number in re.findall(r"(?m)^ *(\d+)[! ] ", excerpt.text)]


@pytest.mark.parametrize(
    ("path", "source", "shown"),
    [
        ("a.py", "class A:\n def f(s):\n  a\n @x\n def g(s):\n  MISS\n  b\nc", [1, 4, 5, 6, 7]),
        ("a.ts", "class A {\n f() {}\n g(): void {\n  MISS\n  b\n }\n}", [1, 3, 4, 5, 6]),
        ("a.js", "a\nconst f = () => {\n b\n c(() => {\n  MISS\n })\n}\nd", [2, 3, 4, 5, 6, 7]),
        ("a.go", "package a\nfunc f() {\n a()\n b()\n c()\n MISS()\n}", [2, 3, 4, 5, 6, 7]),
        ("a.rs", "impl A {\n fn f() {}\n fn g() {\n  MISS();\n }\n}", [1, 3, 4, 5]),
        ("a.py", "def f():\n a\nMISS\nb\nc\nd", [3, 4, 5]),
        ("a.py", "a\nb\nc\ndef (\nMISS", [3, 4, 5]),
        ("a.c", "a\nb\nc\nMISS\nd\ne\nf", [2, 3, 4, 5, 6]),
    ],
)
def test_the_whole_function_is_shown_under_its_class(path, source, shown):
    line = source[: source.index("MISS")].count("\n") + 1
    excerpt = around_uncovered(path, source, [line])
    assert (numbers_in(excerpt), excerpt.left_out) == (shown, "")
    assert re.findall(r"(\d+)! ", excerpt.text) == [str(line)]


@given(st.lists(st.integers(1, 250), min_size=1, max_size=6))
def test_a_function_is_shown_whole_or_named_as_left_out(lengths):
    rows = []
    functions = {}
    for number, length in enumerate(lengths):
        functions[f"f{number}"] = set(range(len(rows) + 1, len(rows) + length + 2))
        rows += [f"def f{number}():", *["    call_something(with_an_argument)"] * length]
    excerpt = around_uncovered("a.py", "\n".join(rows), [max(it) for it in functions.values()])
    shown = set(numbers_in(excerpt))
    assert len(excerpt.text) <= MOST_CHARACTERS + 100
    for name, lines in functions.items():
        assert lines & shown == (set() if f"{name} (" in excerpt.left_out else lines)


@given(st.sampled_from(["a.py", "a.ts", "a.c"]), st.text(), st.lists(st.integers(-1, 9)))
def test_any_text_and_any_lines_can_be_shown(path, source, lines):
    total = source.removesuffix("\n").count("\n") + 1
    excerpt = around_uncovered(path, source, lines)
    assert {line for line in lines if 0 < line <= total} <= set(numbers_in(excerpt))
