"""A small shop that is measured as a slow one would be."""

from tests.support.bugs import EXACT, PYTHON, python_tests, run_offering

LABEL = "assert stock.label('a', 2) == '2 As'"
TAX = "from shop import tax\n\n\ndef test_rate():\n    assert tax.rate() == 20\n"
DISTURBS = python_tests(f"{EXACT}\n    from shop import prices\n    prices.total = len")
KEYS = {"extends": "coverage", "goal": "maximize coverage", "gates": False, "mutants": False}
KEYS |= {"allow": ["stability"], "incremental": "always"}


def make_shop(empty):
    """Its last test file notes each time that it is run."""
    counter = (
        f"def test_counted():\n    assert open('{empty.outside}/whole-runs', 'a').write('x')\n"
    )
    tax = "def rate():\n    return 20\n"
    empty.commit(PYTHON | {"shop/tax.py": tax, "tests/test_z.py": counter})
    return empty


def whole_runs(project):
    return len((project.outside / "whole-runs").read_text())


def run(project, *attempts, **keys):
    return run_offering(project, *attempts, **{"mutants": False, "incremental": "always"} | keys)


def rows(result, *names):
    return [tuple(row[name] for name in names) for row in result.json["iterations"][1:]]
