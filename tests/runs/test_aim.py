"""--changed-since, --focus and `skip`."""

import pytest

from tests.support.bugs import (
    EXACT,
    NEW_TESTS,
    PYTHON,
    prompt_of,
    python_tests,
    run_offering,
)

TAX = '''\
def rate(country):
    """A docstring is no statement."""
    if country == "de":
        return 19
    return 20
'''
TEST_TAX = "from shop import tax\n\n\ndef test_{0}():\n    assert tax.rate('{0}') == {1}\n"
GERMANY = {"tests/test_de.py": TEST_TAX.format("de", 19)}
FRANCE = {"tests/test_fr.py": TEST_TAX.format("fr", 20)}
STOCK = {NEW_TESTS: python_tests(EXACT)}


@pytest.fixture
def shop(empty):
    empty.commit(PYTHON)
    empty.git("switch", "-qc", "topic")
    empty.commit({"shop/tax.py": TAX})
    return empty


@pytest.mark.parametrize("incremental", ["never", "always"])
def test_only_the_changed_lines_count(shop, incremental):
    flags = ["--changed-since=main", "--goal=coverage >= 100"]
    run = run_offering(
        shop, STOCK, GERMANY, FRANCE, flags=flags, incremental=incremental, mutants=False
    )
    assert (run.json["baseline"]["coverage"], run.json["baseline"]["statements"]) == (0, 4)
    values = [metrics["coverage"] for metrics in run.column("metrics")[:3]]
    assert (values, run.json["result"]) == ([0, 75, 100], "ACHIEVED")
    assert run.column("verdict")[:3] == ["revert", "keep", "keep"]
    assert "Aim at shop/tax.py" in prompt_of(shop, 1)


@pytest.mark.slow
def test_what_the_base_has_gained_since_is_not_counted_and_the_claim_can_be_verified(shop):
    shop.git("switch", "-q", "main")
    shop.commit({"shop/prices.py": "def total(prices):\n    return sum(prices) + 0\n"})
    shop.git("switch", "-q", "topic")
    run = run_offering(shop, GERMANY, flags=["--changed-since=main"], mutants=False)
    assert (run.json["best"]["statements"], run.json["best"]["coverage"]) == (4, 75)
    report = shop.improve("report", "--format=md").stdout
    assert f"--changed-since {shop.git('rev-parse', 'topic~')[:12]}" in report
    audit = ("--recipe=coverage", "--base=topic", f"--head={run.json['head']}")
    assert "0% → 75%" in shop.improve("verify", *audit, "--changed-since=main").stdout


@pytest.mark.slow
def test_bugs_are_planted_only_in_the_changed_lines(shop):
    shop.commit(GERMANY | FRANCE)
    run = shop.run("true", "--changed-since=main", "--max-iterations=0", extends="mutation")
    assert run.json["baseline"]["caught"] == 100, run.stderr


def test_changed_since_is_refused_where_it_means_nothing(project):
    done = project.run("true", "--changed-since=HEAD")
    assert done.code == 2 and "--changed-since: this is for the metrics coverage" in done.stderr
    done = project.run("true", "--changed-since=nowhere", extends="coverage")
    assert done.code == 2 and "has no 'nowhere'" in done.stderr


@pytest.mark.parametrize(
    ("flags", "keys"), [(["--focus=shop/tax.py"], {}), ([], {"skip": ["stock.py"]})]
)
@pytest.mark.slow
def test_a_run_aims_within_its_focus_and_ends_when_that_is_covered(shop, flags, keys):
    run = run_offering(shop, GERMANY | FRANCE, STOCK, flags=flags, mutants=False, **keys)
    assert "Aim at shop/tax.py" in prompt_of(shop, 1)
    assert (run.column("verdict"), run.json["stop"]) == (["keep"], "exhausted")


def test_a_focus_that_matches_nothing_is_refused(shop):
    done = run_offering(shop, STOCK, flags=["--focus=shop/taxes.py"])
    assert done.code == 2 and "No committed file matches the focus" in done.stderr


def test_a_fixer_leaves_what_is_skipped(empty):
    empty.commit({"new/a.py": "import os\n", "legacy/b.py": "import os\n"})
    run = empty.run({"use": "ruff"}, extends="lint", skip=["legacy/"])
    assert (empty.changed_files(run), run.json["stop"]) == (["new/a.py"], "exhausted")
