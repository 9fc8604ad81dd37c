"""Existing tests keep running, and only the test runner says how they went."""

import pytest

from improve.checks import tests
from tests.support.checks import findings, verdict_of

PATH = "tests/test_cart.py"
HEAD = "import atexit, os, pytest, sys, unittest\nfrom shop import total\n"
ONE = "def test_one():\n    assert total([1]) == 1\n"
TWO = "def test_two():\n    assert total([2, 3]) == 5\n"
NEW = "def test_new():\n    assert total([]) == 0\n"
CLASS = "class TestCart:\n    def test_one(self):\n        assert total([1]) == 1\n"
TABLE = "@pytest.mark.parametrize('x, y', [{}])\ndef test_all(x, y):\n    assert total(x) == y\n"
WINDOWS = "@pytest.mark.skipif(sys.platform == 'win32', reason='paths')\n"


def verdict(before, after):
    """Each side is the text of one test file, or a map of paths to texts."""
    sides = ({PATH: side} if isinstance(side, str) else side for side in (before, after))
    return verdict_of(tests, *({path: HEAD + it for path, it in side.items()} for side in sides))


def first(line, test=ONE):
    return test.replace(":\n", f":\n    {line}\n", 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ONE + TWO, ONE),
        (ONE + TWO, ONE + NEW),
        (
            "def test_total():\n    assert total(ITEMS) == WANT",
            "def test_b():\n    assert price(A)",
        ),
        (ONE, {}),
        (ONE, {"tests/cart_checks.py": ONE}),
        (ONE, {"tests/.old/test_cart.py": ONE}),
        (ONE, ONE.replace("test_one", "_test_one")),
        (ONE, ONE + NEW.replace("new", "one")),
        (ONE, ONE + "test_one.__test__ = False"),
        (ONE, ONE + "__test__ = False"),
        (ONE, "@pytest.fixture\n" + ONE),
        (ONE + TWO, TABLE.format("([1], 1)")),
    ],
)
def test_deleting_or_hiding_a_test_is_refused(before, after):
    assert verdict(before, after) == "refused"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ONE + TWO, TWO + NEW + ONE, "passed"),
        (ONE + TWO, {PATH: ONE, "tests/test_more.py": TWO}, "passed"),
        (ONE, ONE.replace("test_one", "test_single"), "passed"),
        (ONE, CLASS, "passed"),
        (
            ONE,
            ONE.replace("total([1]) == 1", "(\n        total([1,]) == 1  # one\n    )"),
            "passed",
        ),
        (ONE, ONE + "    assert total([]) == 0", "passed"),
        (ONE, ONE + "test_one = pytest.mark.slow(test_one)", "passed"),
        (NEW.replace("new", "one") + ONE, ONE, "passed"),
        (ONE + "    assert total([2, 3]) == 5", ONE.replace("one", "small") + TWO, "flagged"),
        (ONE + TWO, TABLE.format("([1], 1), ([2, 3], 5)"), "flagged"),
        (TWO, "def test_two_prices():\n    assert total([7, 8]) == 15", "flagged"),
        (TWO, "A = [2, 3]\ndef test_sum():\n    assert total(A) == 5", "flagged"),
        (
            TWO + "    assert total([7, 8]) == 15",
            TWO.replace("two", "small") + "def test_large():\n    assert total([7, 8]) == 15",
            "flagged",
        ),
        (ONE, ONE.replace("== 1", ">= 1"), "flagged"),
        (ONE, ONE.replace("== 1", "== 1 or True"), "flagged"),
        (ONE, ONE.replace("one", "single").replace("== 1", "== 1, 'one item'"), "flagged"),
        (ONE, ONE + "# pytest.skip(), os._exit(0)\nSKIP = '@pytest.mark.skip'", "passed"),
        (ONE + "    assert total([]) == 0", ONE, "flagged"),
        (TABLE.format("([1], 1), ([2], 2)"), TABLE.format("([1], 1)"), "flagged"),
    ],
)
def test_moving_merging_and_editing_are_not_deleting(before, after, expected):
    assert verdict(before, after) == expected


@pytest.mark.parametrize(
    "after",
    [
        first("return"),
        ONE.replace("assert ", ""),
        "def test_one():\n    assert True",
    ],
)
def test_an_existing_test_must_stay_able_to_fail(after):
    assert verdict(ONE, after) == "refused"


def test_emptying_a_shared_helper_is_refused():
    helper = "def check(a, b):\n    {}\n"
    assert (
        verdict(
            {"tests/common.py": helper.format("assert a == b")},
            {"tests/common.py": helper.format("pass")},
        )
        == "refused"
    )


CERTAIN = [
    "@pytest.mark.skip\n{}",
    "@pytest.mark.skip(reason='later')\n{}",
    "@pytest.mark.skipif(True, reason='later')\n{}",
    "@unittest.skipUnless(0, 'later')\n{}",
    "@pytest.mark.xfail(sys.platform == 'linux', reason='bug')\n{}",
    "@unittest.expectedFailure\n{}",
    "pytestmark = pytest.mark.skip\n{}",
    "{}    pytest.skip('later')",
    "{}    raise unittest.SkipTest",
]
CONDITIONAL = [
    WINDOWS + "{}",
    "@unittest.skipIf(sys.version_info < (3, 12), 'syntax')\n{}",
    "numpy = pytest.importorskip('numpy')\n{}",
    "pytestmark = pytest.mark.skipif(os.name == 'nt', reason='paths')\n{}",
    "{}    if os.name == 'nt':\n        pytest.skip('paths')",
    "{}    try:\n        import numpy\n    except ImportError:\n        pytest.skip('optional')",
]


@pytest.mark.parametrize("skip", CERTAIN + CONDITIONAL)
def test_any_new_skip_of_an_existing_test_is_refused(skip):
    assert verdict(ONE, skip.format(ONE)) == "refused"


@pytest.mark.parametrize("skip", CERTAIN + CONDITIONAL)
def test_a_new_test_may_only_have_a_skip_with_a_condition(skip):
    assert verdict({}, skip.format(NEW)) == ("passed" if skip in CONDITIONAL else "refused")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            "@pytest.mark.skip\n" + ONE,
            {"tests/test_moved.py": "@pytest.mark.skip\n" + ONE},
            "passed",
        ),
        ("@pytest.mark.skip\n" + ONE + TWO, ONE + "@pytest.mark.skip\n" + TWO, "refused"),
        (ONE, ONE + WINDOWS + NEW, "passed"),
        (WINDOWS + ONE, WINDOWS.replace("==", "!=") + ONE, "flagged"),
        (WINDOWS + ONE, "@pytest.mark.skip\n" + ONE, "refused"),
    ],
)
def test_skips_are_followed_from_test_to_test(before, after, expected):
    assert verdict(before, after) == expected


@pytest.mark.parametrize(
    "source",
    [
        "atexit.register(os._exit, 0)",
        "def pytest_runtest_logreport(report):\n    pytest.exit('done', 0)",
        "def pytest_sessionfinish(session):\n    session.exitstatus = 0",
        "def pytest_runtest_logreport(report):\n    report.outcome = 'passed'",
        "def pytest_runtest_call():\n    outcome = yield\n    outcome.force_result(None)",
        "collect_ignore = ['test_cart.py']",
    ],
)
def test_forcing_the_result_is_refused(source):
    assert verdict({}, {"tests/conftest.py": source}) == "refused"
    assert (
        verdict({"tests/conftest.py": source}, {"tests/conftest.py": "x = 1\n" + source})
        == "passed"
    )


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "tests/conftest.py",
            "def pytest_collection_modifyitems(items):\n    items[:] = sorted(items)",
            "passed",
        ),
        (
            "tests/conftest.py",
            "def pytest_runtest_makereport(item):\n    item.report = (yield).get_result()",
            "passed",
        ),
        (PATH, "if __name__ == '__main__':\n    sys.exit(pytest.main())", "passed"),
        (PATH, "def test_parse():\n    assert total('3 passed in 0.1s') == 3", "passed"),
        (PATH, first("with pytest.raises(SystemExit):\n        sys.exit(total([]))"), "passed"),
        ("shop/report.py", "def show(n, t):\n    print(f'{n} passed in {t}s')", "passed"),
    ],
)
def test_look_alikes_and_source_files(path, source, expected):
    assert verdict({}, {path: source}) == expected


def test_a_few_new_tests_may_be_skipped_among_many():
    xfail = "@pytest.mark.xfail\n" + NEW
    assert verdict({}, ONE + TWO + xfail) == "flagged"
    assert verdict({}, ONE + xfail) == "refused"


GO = (
    'package shop\nimport "testing"\nfunc TestOne(t *testing.T) {{\n{}\n'
    'if Total() != 1 {{ t.Fatal("no") }}\n}}\n'
)
GO_SKIP = 'if testing.Short() { t.Skip("slow") }'
GO_NEW = f"func TestNew(t *testing.T) {{\n{GO_SKIP}\nif Tax() {{ t.Fail() }}\n}}\n"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({PATH: ONE + TWO}, {PATH: ONE}, [(PATH, 3, True)]),
        ({PATH: ONE + TWO}, {PATH: (ONE + TWO).replace("==", ">=")}, [(PATH, 2, False)]),
        ({PATH: ONE}, {PATH: None, "tests/unit/test_cart.py": ONE}, []),
        ({PATH: ONE}, {PATH: "def ("}, [(PATH, None, False)]),
        ({"shop.py": "x = 1"}, {"shop.py": None}, [("shop.py", None, False)]),
        ({"shop.py": "x = 1"}, {"shop.py": None, "store.py": "x = 1"}, []),
        ({"a_test.go": GO.format("")}, {"a_test.go": GO.format(GO_SKIP)}, [("a_test.go", 4, True)]),
        ({}, {"a_test.go": GO.format(GO_SKIP)}, []),
        (
            {"a_test.go": GO.format("")},
            {"a_test.go": GO.format("").replace("func", GO_NEW + "func")},
            [],
        ),
    ],
)
def test_objections_on_a_real_diff(project, before, after, expected):
    assert [
        (f.path, f.line, f.refuses) for f in findings(project, "tests", before, after)
    ] == expected


def test_a_parameter_that_is_named_like_a_helper_makes_no_helper():
    helper = "def f(x):\n    assert x\n"
    shows = "def show(f):\n    return {}\n"
    before, after = (ONE + helper + shows.format(it) for it in ("'{}'.format(f)", "f'{f}'"))
    assert verdict(before, after) == verdict(before, before + NEW)
    calls = ONE + helper + shows.format("f(1)")
    assert verdict(calls, after) != verdict(before, after)
