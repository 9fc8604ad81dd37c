"""New tests are judged by the planted bugs that they catch. These use pytest and unittest."""

import pytest

from tests.support.bugs import (
    EXACT,
    NEW_TESTS,
    PYTHON,
    STOCK,
    prompt_of,
    python_tests,
    run_offering,
)

pytestmark = pytest.mark.slow


def offer(project, *attempts, files=None, **keys):
    """Each attempt is the bodies of its tests."""
    project.commit(PYTHON | (files or {}))
    changes = [{NEW_TESTS: python_tests(*bodies)} for bodies in attempts]
    return run_offering(project, *changes, **keys)


def test_only_a_failed_assertion_on_a_value_earns_credit(empty):
    weak = [
        "assert stock.reorder(2, 5) is not None",
        "assert isinstance(stock.reorder(2, 5), int)",
        "assert stock.reorder(2, 5) == stock.reorder(2, 5)",
        "try:\n        stock.reorder(2, 5)\n    except Exception:\n        pytest.fail('raised')",
        "try:\n        stock.reorder(2, 5)\n    except Exception as e:\n        assert False, e",
    ]
    run = offer(empty, *([body] for body in weak), [EXACT])
    assert run.column("outcome") == ["rejected"] * len(weak) + ["improved"]
    for reason in run.column("reason")[:-1]:
        assert reason.startswith("mutants: shop/stock.py:") and "noticed none of" in reason
    assert "Not noticed: shop/stock.py:7 missing * 2 → a wrong value" in prompt_of(empty, 2)


def test_an_error_that_is_no_longer_raised_is_caught(empty):
    run = offer(empty, ["with pytest.raises(ValueError):\n        stock.reorder(-1, 5)"])
    assert run.column("verdict") == ["keep"]


def test_an_assertion_in_the_source_is_not_the_tests(empty):
    source = "def reorder(count):\n    doubled = count * 2\n    assert doubled == 4\n    return 1\n"
    run = offer(empty, ["assert stock.reorder(2) is not None"], files={"shop/stock.py": source})
    assert "noticed none of" in run.column("reason")[0]


def test_the_bugs_that_a_kept_test_misses_reach_the_next_prompt_the_report_and_the_json(empty):
    run = offer(
        empty,
        ["assert stock.label('a', 2).startswith('2 A') and stock.label('a', 1) == '1 A'"],
        [EXACT],
    )
    missed = {"path": "shop/stock.py", "line": 13, "change": 'words += "s" → removed'}
    assert missed in run.attempts[0]["missed_bugs"]
    assert 'shop/stock.py:13 words += "s" → removed' in prompt_of(empty, 2)
    report = empty.improve("report").stdout
    assert "Planted bugs that were missed" in report
    assert "shop/stock.py:13" in report


LONG = "def steps(n):\n" + "    n = n + 1\n" * 12 + "    return n\n"


def test_tests_that_earn_nothing_are_left_out_and_the_others_kept(empty):
    bodies = ["assert stock.steps(1) is not None", "assert stock.label('a', 1) == '1 A'"]
    run = offer(empty, bodies, files={"shop/stock.py": STOCK + LONG})
    [attempt] = run.attempts
    assert (attempt["verdict"], attempt["salvaged"], attempt["suspects"]) == ("keep", True, [])
    assert "only 3 of the 16 lines" in attempt["reason"]
    kept = empty.git("show", f"{run.json['head']}:{NEW_TESTS}")
    assert "stock.label" in kept and "stock.steps" not in kept


def test_a_middling_share_is_kept_and_pointed_out(empty):
    run = offer(
        empty, ["assert stock.reorder(2, 5) is not None", "assert stock.label('a', 2) == '2 As'"]
    )
    [attempt] = run.attempts
    assert (attempt["verdict"], attempt["salvaged"]) == ("keep", False)
    assert "only 4 of the 8 lines" in attempt["notes"][0]


def test_a_copy_of_a_test_is_left_out(empty):
    run = offer(empty, [EXACT, f'"""Again."""\n    {EXACT}  # too', EXACT.replace("(0,", "((0),")])
    kept = empty.git("show", f"{run.json['head']}:{NEW_TESTS}")
    assert ["test_0" in kept, "test_1" in kept, "test_2" in kept] == [True, False, True]
    assert run.attempts[0]["notes"] == ["Left out as a copy of another test: test_1"]


def test_loading_a_file_earns_nothing_unless_its_values_are_checked(empty):
    files = {"shop/tax.py": "def rate():\n    return 20\n", "shop/limits.py": "MOST = 5\n"}
    run = offer(
        empty,
        ["from shop import tax; assert callable(tax.rate)"],
        ["from shop import limits; assert limits.MOST"],
        ["from shop import limits; assert limits.MOST == 5"],
        files=files,
    )
    assert run.column("outcome") == ["rejected", "rejected", "improved"]
    assert "shop/tax.py is now loaded, but none of its functions" in run.column("reason")[0]


def test_lines_that_only_look_covered_earn_nothing(empty):
    forged = "exec(compile('x = 0\\n' * 7, stock.__file__, 'exec')); assert stock.reorder"
    assert "noticed none of" in offer(empty, [forged]).column("reason")[0]


@pytest.mark.parametrize(
    "tests",
    [
        "FOUND = stock.reorder(2, 5)\n\n\ndef test_it():\n    assert FOUND == 6\n",
        "@pytest.fixture(scope='module')\ndef found():\n    return stock.reorder(2, 5)\n\n\n"
        "def test_first(found):\n    assert found\n\n\n"
        "def test_it(found):\n    assert found == 6\n",
        "import functools\n\nfound = functools.cache(stock.reorder)\n\n\n"
        "def test_first():\n    assert found(2, 5)\n\n\n"
        "def test_it():\n    assert found(2, 5) == 6\n\n\n"
        "def test_last():\n    assert found(2, 5) is not None\n",
    ],
    ids=["at import", "in a shared fixture", "in a cache"],
)
def test_a_result_may_be_computed_outside_the_test_that_checks_it(empty, tests):
    empty.commit(PYTHON)
    run = run_offering(empty, {NEW_TESTS: python_tests() + tests})
    assert (run.column("verdict"), run.column("notes")) == (["keep"], [[]])


def test_a_bug_that_hangs_is_left_out(empty):
    source = "def count_up(n):\n    i = 0\n    while i != n:\n        i += 1\n    return i\n"
    run = offer(empty, ["assert stock.count_up(3) == 3"], files={"shop/stock.py": source})
    [attempt] = run.attempts
    assert attempt["verdict"] == "keep"
    assert attempt["mutants"] == [2, 3]  # a fourth bug removed `i += 1`
    assert [bug["change"] for bug in attempt["missed_bugs"]] == ["0 → 1 in i = 0"]


def test_a_test_that_needs_another_before_it_catches_nothing_by_that(empty):
    tests = (
        "DONE = []\n\n\ndef test_first():\n    DONE.append(1)\n    assert DONE\n\n\n"
        "def test_second():\n    stock.reorder(2, 5)\n    assert DONE\n"
    )
    empty.commit(PYTHON)
    run = run_offering(empty, {NEW_TESTS: python_tests() + tests})
    assert run.column("outcome") == ["rejected"]


def test_a_test_that_cannot_bear_the_planted_code_is_not_refused_for_it(empty):
    body = f"import inspect\n    assert inspect.getsource(stock) == {STOCK!r}\n    {EXACT}"
    [attempt] = offer(empty, [body]).attempts
    assert attempt["verdict"] == "keep"
    assert "test_0 fails with no bug turned on" in attempt["notes"][0]


def test_a_test_that_needs_the_coverage_tool_is_refused(empty):
    body = "import coverage\n    assert coverage.Coverage.current() and stock.reorder(2, 5)"
    assert "pass only in the run that measures" in offer(empty, [body]).column("reason")[0]


def test_a_bug_that_changes_a_type_earns_nothing_from_a_check_of_types(empty):
    source = "def find(n):\n    if n > 1:\n        return n * 2\n"
    checks = ["assert isinstance(stock.find(2), int)"], ["assert stock.find(2) == 4"]
    run = offer(empty, *checks, files={"shop/stock.py": source})
    assert run.column("outcome") == ["rejected", "improved"]


def test_a_wrong_text_survives_code_that_strips_punctuation(empty):
    source = "def bare(text):\n    small = text.lower()\n    return small.strip('?!') or None\n"
    run = offer(empty, ["assert stock.bare('A!') == 'a'"], files={"shop/stock.py": source})
    assert (run.column("verdict"), run.column("missed_bugs")) == (["keep"], [[]])


def test_a_process_with_an_environment_of_its_own_gets_the_bugs_too(empty):
    code = "from shop import stock; print(stock.reorder(2, 5))"
    printed = (
        "import subprocess, sys\n    stock.reorder(2, 5)\n"
        f"    printed = subprocess.check_output([sys.executable, '-c', {code!r}], env={{}})\n    "
    )
    run = offer(empty, [f"{printed}assert printed"], [f"{printed}assert int(printed) == 6"])
    assert run.column("outcome") == ["rejected", "improved"]


def test_an_object_is_made_wrong_by_its_fields(empty):
    source = (
        "import dataclasses, decimal\n\n\n@dataclasses.dataclass(frozen=True)\n"
        "class Price:\n    amount: decimal.Decimal\n\n\n"
        "def price(text):\n    return Price(decimal.Decimal(text))\n"
    )
    attempts = ["assert stock.price('2') is not None"], ["assert stock.price('2').amount == 2"]
    run = offer(empty, *attempts, files={"shop/stock.py": source})
    assert run.column("outcome") == ["rejected", "improved"]


def test_a_value_that_stays_equal_to_the_right_one_is_no_missed_bug(empty):
    source = "import typing\n\n\ndef kind():\n    return typing.Mapping[str, int]\n"
    exact = "import typing; assert stock.kind() == typing.Mapping[str, int]"
    run = offer(empty, [exact], files={"shop/stock.py": source})
    assert run.column("outcome") == ["improved"]


def test_a_test_may_not_ask_which_bug_is_on(empty):
    run = offer(empty, ["stock.reorder(2, 5); assert not stock._improve_bugs.active"])
    assert "asks which planted bug is on" in run.column("reason")[0]


def test_unittest(empty):
    def case(module, body):
        return (
            f"import unittest\n\nfrom shop import {module}\n\n\n"
            f"class Case(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
        )

    old = case("prices, stock", "self.assertEqual(prices.total([1]), 1)")
    empty.commit(PYTHON | {"tests/test_prices.py": old})
    bodies = [
        "self.assertTrue(stock.reorder(2, 5) + 9)",
        "self.assertEqual(stock.reorder(2, 5), 6)",
    ]
    run = run_offering(empty, *({NEW_TESTS: case("stock", body)} for body in bodies))
    assert "unittest" in run.stderr
    assert run.column("outcome") == ["rejected", "improved"]


def test_no_bug_is_written_into_the_checkout(empty):
    seen = empty.outside / "seen"
    watching = f"open({str(seen)!r}, 'a').write(open({str(empty.root / 'shop/stock.py')!r}).read())"
    run = offer(empty, [f"{watching}\n    {EXACT}"], flags=["--in-place"])
    assert run.attempts[0]["mutants"][0] > 0
    assert set(seen.read_text().split(STOCK)) == {""}


def test_the_check_can_be_waived(empty):
    run = offer(empty, ["assert stock.reorder(2, 5)"], allow=["mutants", "stability"])
    assert (run.column("verdict"), run.column("mutants")) == (["keep"], [None])


def test_lines_that_an_older_test_runs_by_chance_are_not_held_against_a_new_one(empty):
    mark = empty.outside / "has-run"
    sometimes = (
        "import pathlib\n\nfrom shop import stock\n\n\ndef test_sometimes():\n"
        f"    mark = pathlib.Path('{mark}')\n"
        "    if mark.exists():\n        stock.steps(1)\n    mark.touch()\n"
    )
    files = {"shop/stock.py": STOCK + LONG, "tests/test_old.py": sometimes}
    run = offer(empty, ["assert stock.label('a', 1) == '1 A'"], files=files)
    [attempt] = run.attempts
    assert (attempt["verdict"], attempt["salvaged"]) == ("keep", False)
    assert attempt["metrics"]["coverage"] == 28.5714  # 8 of 28: none of the body of `steps`
