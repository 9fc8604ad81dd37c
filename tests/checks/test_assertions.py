"""A new test needs an assertion. tests/evaluate/test_mutants.py has what makes one any good."""

from textwrap import indent

import pytest

from improve.checks import assertions
from tests.support.checks import findings, verdict_of

PATH = "tests/test_cart.py"
REAL = "def test_real():\n    assert cart.total([1]) == 1\n"
TWO_REAL = REAL + REAL.replace("real", "more").replace("1", "2")
PROJECT = {
    "shop/cart.py": "def total(prices):\n    assert prices\n",
    "tests/common.py": "def same(a, b):\n    assert a == b\ndef idle(a):\n    pass\n"
    "class Base:\n    def agree(self, a, b):\n        same(a, b)\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef costs():\n    def run(a, b):\n"
    "        assert a == b\n    return run\n",
}


def verdict(source, **recipe):
    return verdict_of(assertions, PROJECT, PROJECT | {PATH: source}, **recipe)


def as_test(body, args=""):
    return f"def test_it({args}):\n{indent(body, '    ')}\n"


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "import shop.tax",
        "cart.total([])",
        "return cart.total([]) == 0",
        "cart.total([])\nassert True",
        "cart.total([])  # assert cart.total([]) == 0",
        "print('assert', cart.total([]))",
        "from common import idle\nidle(cart.total([]))",
    ],
)
def test_a_test_with_no_assertion_is_refused(body):
    assert verdict(as_test(body)) == "refused"


@pytest.mark.parametrize(
    "body",
    [
        "assert cart.total([]) == 0",
        "with pytest.raises(ValueError):\n    cart.total(None)",
        "with pytest.warns(UserWarning):\n    cart.total([])",
        "warnings.simplefilter('error')\ncart.total([])",
        "if cart.total([]):\n    pytest.fail('not free')",
        "if cart.total([]):\n    raise AssertionError",
        "def callback(x):\n    assert x == 1\ncart.each(callback)",
        "sent = cart.mock()\nsent.assert_called_once_with(1)",
        "from common import same\nsame(cart.total([]), 0)",
        "from . import common\ncommon.same(cart.total([]), 0)",
        "from numpy.testing import assert_allclose\nassert_allclose(cart.total([]), 0)",
        "from expects import expect, equal\nexpect(cart.total([])).to(equal(0))",
        "import doctest\ndoctest.testmod(cart, raise_on_error=True)",
        '"""\n>>> cart.total([])\n0\n"""',
    ],
)
def test_each_way_to_assert_counts(body):
    assert verdict(as_test(body)) == "passed"


@pytest.mark.parametrize(
    "source",
    [
        "def free(x):\n    assert cart.total(x) == 0\n" + as_test("free([])"),
        as_test("costs(cart.total([]), 0)", "costs"),
        as_test("snapshot.match(cart.total([]))", "snapshot"),
        "class A(TestCase):\n    def test_it(self):\n        self.assertEqual(cart.total([]), 0)",
        "class TestCart(Base):\n    def test_it(self):\n        self.agree(cart.total([]), 0)",
    ],
)
def test_helpers_fixtures_and_base_classes_assert(source):
    assert verdict(source) == "passed"


@pytest.mark.parametrize(
    ("others", "mutants", "expected"),
    [
        (TWO_REAL, False, "flagged"),
        (REAL, False, "refused"),
        (REAL, True, "flagged"),
        ("", True, "refused"),
    ],
)
def test_most_new_tests_must_assert_or_one_where_bugs_are_planted(others, mutants, expected):
    assert verdict(others + as_test("cart.total([])"), mutants=mutants) == expected


def test_an_objection_names_the_file_the_line_and_the_remedy(project):
    (found,) = findings(project, "assertions", PROJECT, {PATH: REAL + as_test("assert True")})
    assert (found.path, found.line, found.refuses) == (PATH, 3, True)
    assert found.message == "test_it has no assertion; assert what the code returns or does"


def test_an_old_test_with_no_assertion_may_be_moved(project):
    weak = as_test("pass")
    moved = {PATH: None, "tests/test_moved.py": weak}
    assert not findings(project, "assertions", {PATH: weak}, moved)
