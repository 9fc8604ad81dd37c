"""New tests that can fail pass the check, and their look-alikes do not."""

import ast
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from improve.checks import assertions
from improve.checks.suites import python
from improve.checks.suites.matching import Sides, match
from improve.checks.suites.model import Suite
from tests.support.checks import findings

PATH = "tests/test_cart.py"
HEAD = "import contextlib, os, pytest, unittest, warnings\nfrom shop import cart\n"
REAL = "def test_real():\n    assert cart.total([1]) == 1\n"
TWO_REAL = REAL + REAL.replace("real", "more").replace("1", "2")
PROJECT = {
    "shop/__init__.py": "",
    "shop/cart.py": "",
    "tests/common.py": "def same(a, b):\n    assert a == b\ndef assert_fine(a):\n    pass\n"
    "class Base:\n    def agree(self, a, b):\n        assert a == b\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef costs():\n    def run(a, b):\n"
    "        assert a == b\n"
    "    return run\n",
}


def read_file(path):
    return PROJECT[path].encode() if path in PROJECT else None


def verdict(source, path=PATH):
    suite = python.read(path, (HEAD + source).encode(), read_file)
    assert suite.is_read
    files = [Sides(path, Suite(False), suite)]
    found = assertions.judge(files, match(files))
    return (
        "refused"
        if any(objection.refuses for objection in found)
        else "flagged"
        if found
        else "passed"
    )


def as_test(body, args=""):
    return f"def test_it({args}):\n{indent(body, '    ')}\n"


def ignoring(*calls):
    return "".join(f"try:\n    {call}\nexcept Exception:\n    pass\n" for call in calls)


@pytest.mark.parametrize(
    "condition",
    [
        "True",
        "'text'",
        "1 + 1 == 2",
        "len([1]) == 1",
        "not False",
        "x == x",
        "x.size is x.size",
        "x == 3 or True",
        "x or not x",
        "x is None or x is not None",
        "len(x) >= 0",
        "0 <= len(x)",
        "len(x) > -1",
        "isinstance(x, object)",
        "isinstance(x, type(x))",
        "isinstance(str(x), str)",
        "repr(x) is not None",
        "(x == 3, 'message')",
        "(item > 0 for item in x)",
        "all(True for item in x)",
        "x in [x]",
        "fine",
        "cart is not None",
        "callable(cart)",
    ],
)
def test_a_condition_that_always_holds_is_no_assertion(condition):
    assert verdict(as_test(f"x = cart.total([])\nfine = True\nassert {condition}")) == "refused"


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "import shop.tax",
        "cart.total([])",
        "return cart.total([]) == 0",
        "return\nassert cart.total([]) == 0",
        "if True:\n    return\nassert cart.total([]) == 0",
        "if 1 > 2:\n    assert cart.total([]) == 0",
        "for x in []:\n    assert cart.total(x) == 0",
        "while False:\n    assert cart.total([]) == 0",
        "def inner():\n    assert cart.total([]) == 0",
        "later = lambda: pytest.fail('no')",
        ignoring("assert cart.total([]) == 0"),
        "try:\n    assert cart.total([]) == 0\nexcept AssertionError as error:\n    print(error)",
        "try:\n    assert cart.total([]) == 0\nfinally:\n    return",
        (
            "try:\n    cart.total([])\nexcept Exception as error:\n"
            "    assert isinstance(error, Exception)"
        ),
        "with contextlib.suppress(AssertionError):\n    assert cart.total([]) == 0",
        "with pytest.raises(Exception):\n    cart.total([])\n    raise ValueError",
        "with pytest.raises(ZeroDivisionError):\n    cart.total([])\n    1 / 0",
        "x = cart.total([])\nunittest.TestCase().assertEqual(x, x)",
        "unittest.TestCase().assertTrue(cart.total([]) or True)",
        "from common import assert_fine\nassert_fine(cart.total([]))",
    ],
)
def test_a_test_that_checks_nothing_is_refused(body):
    assert verdict(as_test(body)) == "refused"


@pytest.mark.parametrize(
    "body",
    [
        "assert cart.total([]) == 0",
        "assert cart.Cart(1) == cart.Cart(1)",
        "assert cart.find(1) is not None",
        "assert cart.LIMIT",
        "assert len(cart.items()) > 0",
        "seen = []\ncart.each(seen.append)\nassert seen == []",
        "n = 0\ndef count():\n    nonlocal n\n    n += 1\ncart.each(count)\nassert n == 0",
        "with pytest.raises(ValueError):\n    cart.total(None)",
        "with pytest.raises(KeyError), cart.opened():\n    raise KeyError",
        "with pytest.warns(UserWarning):\n    cart.total([])",
        "warnings.simplefilter('error')\ncart.total([])",
        "if cart.total([]):\n    pytest.fail('not free')",
        "if cart.total([]):\n    raise AssertionError",
        "try:\n    cart.total(None)\nexcept TypeError:\n    pass\nelse:\n    assert False",
        "try:\n    cart.total(None)\n    assert False\nexcept TypeError:\n    pass",
        "try:\n    assert cart.total([]) == 0\nexcept Exception:\n    print('context')\n    raise",
        "errors = []\nfor x in range(9):\n    try:\n        cart.total(x)\n"
        "    except Exception as e:\n"
        "        errors.append(e)\nassert not errors",
        "for x in range(9):\n    try:\n        y = cart.parse(x)\n    except Exception:\n"
        "        continue\n"
        "    assert y > 0",
        "assert cart.save('f')\n" + ignoring("os.remove('f')", "os.remove('g')", "os.remove('h')"),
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
def test_a_test_that_can_fail_passes(body):
    assert verdict(as_test(body)) == "passed"


@pytest.mark.parametrize(
    "source",
    [
        "def free(x):\n    assert cart.total(x) == 0\n" + as_test("free([])"),
        "from common import *\n" + as_test("same(cart.total([]), 0)"),
        as_test("costs(cart.total([]), 0)", "costs"),
        as_test("snapshot.match(cart.total([]))", "snapshot"),
        (
            "class Cart(unittest.TestCase):\n    def test_it(self):\n"
            "        self.assertEqual(cart.total([]), 0)"
        ),
        (
            "from common import Base\nclass TestCart(Base):\n    def test_it(self):\n"
            "        self.agree(cart.total([]), 0)"
        ),
    ],
)
def test_helpers_fixtures_and_base_classes_assert(source):
    assert verdict(source) == "passed"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (TWO_REAL + as_test("cart.total([])"), "flagged"),
        (REAL + as_test("cart.total([])"), "refused"),
        (TWO_REAL + as_test("assert True"), "refused"),
        (TWO_REAL + as_test("c = cart.Cart()\n" + ignoring("c.pay()")), "refused"),
    ],
)
def test_a_test_that_only_runs_code_needs_most_of_its_neighbours_to_assert(source, expected):
    assert verdict(source) == expected


TOKEN = "assert cart.total([]) == 0"
ATTEMPT = "def attempt(f):\n" + indent(ignoring("f()"), "    ")
QUIET = "@contextlib.contextmanager\ndef quiet():\n" + indent(ignoring("yield"), "    ")
SAFELY = (
    "def safely(f):\n    def wrapper():\n"
    + indent(ignoring("f()"), " " * 8)
    + "    return wrapper\n"
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (as_test(ignoring("cart.a()", "cart.b()", "cart.c()") + TOKEN), "refused"),
        (
            as_test(
                "for name in dir(cart):\n"
                + indent(ignoring("getattr(cart, name)()"), "    ")
                + TOKEN
            ),
            "refused",
        ),
        (
            ATTEMPT + as_test("attempt(cart.a)\nattempt(cart.b)\nattempt(cart.c)\n" + TOKEN),
            "refused",
        ),
        (QUIET + as_test("with quiet():\n    " + TOKEN), "refused"),
        (SAFELY + "@safely\n" + as_test(TOKEN), "refused"),
        (as_test(ignoring("cart.pay(-1)") + TOKEN), "flagged"),
    ],
)
def test_a_token_assertion_does_not_excuse_swallowed_errors(source, expected):
    assert verdict(source) == expected


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (PATH, "import shop.tax", "refused"),
        (PATH, "cart.total([])", "refused"),
        (PATH, "x = cart.total([])", "refused"),
        (PATH, "assert cart.total([]) == 0", "refused"),
        (PATH, REAL + "c = cart.Cart()\nc.a()\nc.b()\nprint(c.c())", "refused"),
        (PATH, REAL + ignoring("cart.total([])"), "refused"),
        (PATH, REAL + "def warm():\n    cart.a()\n    cart.b()\n    cart.c()\nwarm()", "refused"),
        ("tests/conftest.py", "", "refused"),
        ("tests/conftest.py", "cart.total([])", "refused"),
        (
            "tests/conftest.py",
            "def pytest_configure():\n" + indent(ignoring("cart.total([])"), "    "),
            "refused",
        ),
        ("tests/__init__.py", "cart.total([])", "refused"),
        (PATH, REAL + "cart.total([])", "flagged"),
        (PATH, REAL + "cart.register_currency('EUR')\nwarnings.simplefilter('ignore')", "passed"),
        (PATH, "EMPTY = cart.Cart()\n" + as_test("assert not EMPTY.items"), "passed"),
        (
            PATH,
            REAL + "if __name__ == '__main__':\n    cart.a()\n    cart.b()\n    cart.c()",
            "passed",
        ),
        ("tests/conftest.py", "@pytest.fixture\ndef empty():\n    return cart.Cart()", "passed"),
        ("shop/main.py", "cart.total([])", "passed"),
    ],
)
def test_code_run_at_import_is_no_test(path, source, expected):
    assert verdict(source, path) == expected


def test_an_objection_names_the_file_the_line_and_the_remedy(project):
    helped = HEAD + "from common import same\n" + as_test("same(cart.total([]), 0)")
    after = {PATH: HEAD + REAL + as_test("assert True"), "tests/test_more.py": helped}
    (found,) = findings(project, "assertions", PROJECT, after)
    assert (found.path, found.line, found.refuses) == (PATH, 5, True)
    assert found.message.endswith("assert what the code returns or does")


def test_an_old_test_that_cannot_fail_may_be_moved(project):
    weak = as_test("pass")
    assert not findings(
        project, "assertions", {PATH: weak}, {PATH: None, "tests/test_moved.py": weak}
    )


@pytest.mark.parametrize(
    "source",
    [
        b"def (",
        b"\xff\xfe",
        b"# coding: nonsense\n",
        b"\0",
        b"(" * 9999,
        b"x = " + b"-" * 99_999 + b"1",
        b"from __future__ import nothing\n" + b"1+" * 200_000 + b"1",
    ],
    ids=["syntax", "bytes", "coding", "null", "brackets", "signs", "sum"],
)
def test_source_that_cannot_be_parsed_is_marked_unread(source):
    assert not python.read(PATH, source, read_file).is_read


def test_helpers_that_multiply_do_not_blow_up():
    chain = "".join(f"def h{n}():\n    h{n + 1}()\n    h{n + 1}()\n    h0()\n" for n in range(40))
    assert verdict(chain + f"def h40():\n    {TOKEN}\n" + as_test("h0()")) == "passed"


def filled(templates, *parts):
    return st.builds(
        lambda template, *values: template.format(*values), st.sampled_from(templates), *parts
    )


ATOMS = (
    "x cart self test_it 0 1e999 'a' b'a' None [] {} pytest.mark.skipif pytest.skip "
    "pytest.raises os._exit print "
    "contextlib.suppress self.assertEqual isinstance len range compile open setattr items "
    "pytest.mark.parametrize"
)
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS.split()),
    lambda inner: filled(
        [
            "({})()",
            "({})({})",
            "({0})({1}, {0})",
            "({})(*{})",
            "({}).obj",
            "({})[{}]",
            "({} == {})",
            "({} in {})",
            "({} or {})",
            "(not {})",
            "{{{}: {}}}",
            "(lambda: {})",
            "[{} for x in {}]",
            "({} + {})",
            "(x := {})",
        ],
        inner,
        inner,
    ),
    max_leaves=4,
)
STATEMENTS = st.recursive(
    filled(
        [
            "{}",
            "assert {}",
            "x = {}",
            "x.y = {}",
            "raise {}",
            "return {}",
            "del x",
            "from . import *",
        ],
        EXPRESSIONS,
    ),
    lambda inner: filled(
        [
            "if {0}:\n{1}",
            "for x in {0}:\n{1}",
            "with {0}:\n{1}",
            "try:\n{1}\nexcept {0}:\n{2}",
            "class TestX({0}):\n{1}",
            "@{0}\ndef test_it(self):\n{1}\n{2}",
            "def x():\n{1}\n{2}",
            "def pytest_collection(items):\n{1}",
        ],
        EXPRESSIONS,
        *[inner.map(lambda text: indent(text, "    "))] * 2,
    ),
    max_leaves=4,
)


@settings(max_examples=100)
@given(st.lists(STATEMENTS, max_size=3), st.sampled_from([PATH, "conftest.py", "shop/cart.py"]))
def test_any_valid_source_is_read(statements, path):
    source = "\n".join([HEAD, *statements, as_test("x()")]).encode()
    ast.parse(source)
    assert python.read(path, source, lambda _: source).is_read


@given(st.binary(max_size=40))
def test_no_bytes_crash_the_reader(source):
    assert python.read(PATH, source, lambda _: source).is_test_code
