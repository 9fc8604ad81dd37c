"""`init --command` on output that is a table."""

import pytest

from improve.init.offers import offered_numbers

NAMES = [first + second for first in "abcde" for second in "abcdefgh"]
ISTANBUL = """\
File      | % Stmts | % Branch | % Lines | Uncovered Line #s
----------|---------|----------|---------|------------------
All files |   97.59 |    86.62 |   99.12 |
""" + "".join(f" {name}.js    |   95.91 |    84.21 |    96.5 | 32\n" for name in NAMES)
COVERAGE_PY = """\
Name      Stmts   Miss  Cover
-----------------------------
cart.py      10      2    80%
TOTAL        10      2    80%
3 passed in 0.5s
"""


@pytest.mark.parametrize(
    ("output", "first"),
    [
        (ISTANBUL, [("stmts", 97.59), ("branch", 86.62), ("lines", 99.12)]),
        (COVERAGE_PY, [("stmts", 10), ("miss", 2), ("cover", 80)]),
        ("  12 a.js\n  30 b.js\n  42 total\n", [("total", 42), ("js", 12)]),
        ("totality 1\nsize: 2\n", [("totality", 1), ("size", 2)]),
    ],
)
def test_a_total_comes_first_and_is_named_for_its_column(output, first):
    offered = offered_numbers(output)
    assert [(printed.name, printed.value) for printed in offered[: len(first)]] == first
    assert len(offered) <= 30


def test_the_recipe_reads_the_total_of_a_long_table(project):
    project.write({"table": ISTANBUL})
    project.improve("init", "--command", "cat table", "--metric", "lines", "--target", 100)
    project.write({"table": ISTANBUL.replace("99.12", "100")})
    measured = project.improve("measure", "recipes/lines.yaml", "--json")
    assert measured.json["metrics"] == {"lines": 100}
