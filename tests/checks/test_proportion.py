"""What is refused in a small change is only pointed out in a large file of real tests."""

import pytest

from tests.support.checks import findings


def real(amount):
    return "".join(f"def test_{n}():\n    assert shop.f({n}) == {n}\n" for n in range(amount))


XFAIL = "@pytest.mark.xfail\ndef test_bug():\n    assert shop.g() == 1\n"
EMPTY = 'def test_later():\n    """To do."""\n'
SMOKE = "def test_smoke():\n    shop.g()\n"
THOROUGH = "def test_all():\n" + "".join(f"    assert shop.f({n}) == {n}\n" for n in range(5))


@pytest.mark.parametrize(
    ("check", "tests", "refused"),
    [
        ("tests", real(9) + XFAIL, False),
        ("tests", real(8) + XFAIL, True),
        ("tests", "pytestmark = pytest.mark.xfail\n" + real(20), True),
        ("assertions", real(4) + EMPTY, False),
        ("assertions", real(3) + EMPTY, True),
        ("assertions", real(20) + "def test_true():\n    assert True\n", True),
        ("assertions", THOROUGH + SMOKE, False),
        ("assertions", real(1) + SMOKE, True),
    ],
)
def test_python(empty, check, tests, refused):
    found = findings(
        empty, check, {"shop.py": ""}, {"tests/test_new.py": f"import pytest\nimport shop\n{tests}"}
    )
    assert [objection.refuses for objection in found] == [refused]


@pytest.mark.parametrize(("marker", "refused"), [("it.skip", False), ("it.only", True)])
def test_one_skip_among_many_but_never_an_only(empty, marker, refused):
    tests = "".join(
        f"{'it' if n else marker}('t{n}', () => {{ expect(f({n})).toBe(1) }})\n" for n in range(12)
    )
    assert [
        objection.refuses for objection in findings(empty, "tests", {}, {"a.test.js": tests})
    ] == [refused]


def test_a_test_of_types_is_pointed_out(empty):
    test = "test('t', () => { const s = make(); util.assertEqual<typeof s, string>(true) })\n"
    assert [
        objection.refuses for objection in findings(empty, "assertions", {}, {"a.test.ts": test})
    ] == [False]


def test_a_coverage_pragma_in_a_string_counts_because_coverage_honours_it(empty):
    after = {"a.py": "def f(_='# pragma: no cover'):\n    return 1\n"}
    assert [
        objection.refuses for objection in findings(empty, "suppressions", {"a.py": ""}, after)
    ] == [True]
