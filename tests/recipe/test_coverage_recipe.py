import pytest

from improve.inject.improve_coverage.source import Layout, source_files
from tests.support.project import steps

FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\naddopts = "-x -qq"\n',
    "setup.py": "print('tooling')\n",
    "src/shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "src/shop/tax.py": "def rate(food):\n    if food:\n        return 0\n    return 20\n",
    "tests/test_cart.py": (
        "from shop.cart import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    ),
}
TAX = (
    r"printf 'from shop.tax import rate\ndef test_food():\n    assert rate(True) == 0\n' "
    r"> tests/test_tax.py"
)


def cover(project, worker):
    return project.improve("run", "recipes/coverage.yaml", "--json", "--worker-command", worker)


def test_unimported_modules_count_and_tests_do_not(empty):
    empty.commit(FILES)
    run = cover(
        empty,
        steps("cp tests/test_cart.py tests/test_again.py", f"{TAX}; echo >> src/shop/tax.py", TAX),
    )
    assert "the bundled coverage recipe is used" in run.stderr
    assert run.json["baseline"] == {"coverage": 33.33, "statements": 6, "pass": 1, "fail": 0}
    assert run.column("outcome") == ["unchanged", "rejected", "improved"]
    assert (run.json["best"]["coverage"], empty.changed_files(run)) == (
        83.33,
        ["tests/test_tax.py"],
    )


@pytest.mark.slow
def test_an_old_failure_blocks_nothing_but_a_new_one_or_a_swap_does(empty):
    broken = "def test_old():\n    assert open('tests/flag').read()\n"
    empty.commit(
        FILES | {"tests/test_a_old.py": broken, "tests/test_b_import.py": "import missing\n"}
    )
    swap = f"{TAX}; echo x > tests/flag; sed -i.local s/3/4/ tests/test_cart.py; rm tests/*.local"
    run = empty.run(
        steps(swap, TAX.replace("== 0", "== 1"), TAX),
        extends="coverage",
        salvage=False,
        mutants=False,
    )
    assert run.json["baseline"]["fail"] == 2
    assert run.column("outcome") == ["rejected", "rejected", "improved"]
    assert "tests/test_cart.py::test_total" in run.column("reason")[0]


def test_the_projects_own_settings_apply_but_coverage_still_means_lines(empty):
    settings = (
        "[run]\nbranch = True\nomit = */legacy.py\n[report]\nfail_under = 99\n"
        "exclude_also = return 20\n"
    )
    empty.commit(FILES | {".coveragerc": settings, "src/shop/legacy.py": "x = 1\n"})
    assert empty.improve("measure", "coverage", "--json").json["metrics"]["coverage"] == 40


def test_no_worker_is_paid_when_no_test_can_import_the_project(empty):
    empty.commit(FILES | {"pyproject.toml": ""})
    assert "no test file can be imported" in cover(empty, TAX).json["error"]


def test_a_project_with_no_tests_starts_at_zero(empty):
    empty.commit({"tool.py": "x = 1\n"})
    assert empty.improve("measure", "coverage", "--json").json["metrics"]["coverage"] == 0


@pytest.mark.parametrize(
    ("tracked", "named", "source"),
    [
        (
            "a.py p/b.py p/tests/c.py p/d_test.py docs/conf.py scripts/e.py .github/f.py",
            "",
            "a.py p/b.py",
        ),
        ("scripts/e.py conftest.py", "", "scripts/e.py"),
        (
            "a.py tools/__init__.py p/testing/g.py testing/h.py",
            "",
            "a.py tools/__init__.py p/testing/g.py",
        ),
        ("a.py src/p/b.py src/q/c.py", "p", "src/p/b.py"),
    ],
)
def test_what_counts_as_source(tracked, named, source):
    assert source_files(tracked.split(), Layout(named.split())) == source.split()
