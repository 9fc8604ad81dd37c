"""The coverage recipe on Python projects of several kinds, with the real runners."""

import pytest

from tests.support.project import steps

SHOP = {
    "setup.py": "setup(packages=['shop'])",
    "shop/__init__.py": "",
    "shop/tax.py": "def rate(food):\n    if food:\n        return 0\n    return 20\n",
    "tools/unused.py": "x = 1\n",
}
CASE = """\
import unittest

from shop.tax import rate


class Rate(unittest.TestCase):
    def test_{name}(self):
        {body}
"""
FOOD = CASE.format(name="food", body="self.assertEqual(rate(True), 0)")
PLAIN = "from shop.tax import rate\n\ndef test_food():\n    assert rate(True) == 0\n"
DJANGO = {
    "manage.py": (
        "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
        "from django.core.management import execute_from_command_line\n"
        "execute_from_command_line(sys.argv)\n"
    ),
    "settings.py": "INSTALLED_APPS = ['shop']\n",
}


def measured(empty, files):
    empty.commit(SHOP | files)
    before = empty.state()
    outcome = empty.improve("measure", "coverage", "--json")
    assert {path for path in empty.state()[0] if "cache" not in path} == {
        path for path in before[0] if "cache" not in path
    }
    return outcome


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"tests/test_tax.py": FOOD}, "tests/test_tax.py::Rate::test_food"),
        ({"checks/tax_test.py": FOOD}, "checks/tax_test.py::Rate::test_food"),
        (
            {"test.py": f"{FOOD}\nunittest.main()\n", "Makefile": "test:\n\tpython test.py\n"},
            "test.py::Rate::test_food",
        ),
        (DJANGO | {"shop/tests.py": FOOD}, "shop/tests.py::Rate::test_food"),
        ({"test.py": PLAIN, "pytest.ini": "[pytest]\ntestpaths = test.py"}, "test.py::test_food"),
        (
            {
                "test_tax.py": PLAIN,
                "pytest.ini": "[pytest]\naddopts = --cov shop --cov-fail-under=99",
            },
            "test_tax.py::test_food",
        ),
        (
            {"tests/test_tax.py": PLAIN, "Makefile": "test:\n\tPYTHONPATH=. pytest\n"},
            "tests/test_tax.py::test_food",
        ),
        ({"test_tax.py": PLAIN, ".coveragerc": "[run]\nsource = other"}, "test_tax.py::test_food"),
    ],
)
def test_each_runner_names_its_tests_and_counts_what_is_shipped(empty, files, test):
    reading = measured(empty, files).json
    assert (reading["metrics"]["coverage"], reading["passed"]) == (75, {test: 1})


def test_the_projects_source_and_branch_settings_apply(empty):
    settings = "[run]\nsource = shop, tools\nbranch = true\nparallel = true\n"
    metrics = measured(empty, {"test_tax.py": PLAIN, ".coveragerc": settings}).json["metrics"]
    assert (metrics["statements"], metrics["coverage"], metrics["branches"]) == (5, 60, 50)


def test_a_file_that_coverage_cannot_read_gives_no_reading(empty):
    error = measured(empty, {"test_tax.py": PLAIN, "shop/old.py": "print 1\n"}).json["error"]
    assert "could not report on the source" in error and "old.py" in error


def test_a_coverage_py_that_is_too_old_is_named(empty):
    as_if_old = "import coverage\n\ncoverage.version_info = (4, 5, 4)\n"
    files = {"test_tax.py": PLAIN, "old/sitecustomize.py": as_if_old}
    files["Makefile"] = "test:\n\tPYTHONPATH=old pytest\n"
    assert "coverage.py 5 or later is needed" in measured(empty, files).json["error"]


def test_new_unittest_tests_must_notice_a_planted_bug(empty):
    empty.commit(SHOP | {"tests/test_tax.py": FOOD})
    for name, body in {
        "weak": "self.assertIsNot(rate(False), rate)",
        "good": "self.assertEqual(rate(False), 20)",
    }.items():
        (empty.outside / name).write_text(CASE.format(name="other", body=body))
    worker = steps(*(f"cp {empty.outside / name} tests/test_more.py" for name in ("weak", "good")))
    run = empty.run(worker, extends="coverage")
    assert run.column("outcome") == ["rejected", "improved"]
    assert "noticed none" in run.column("reason")[0]


BROKEN = CASE.format(name="food", body="raise OSError('no database')")
SKIPPED = CASE.format(name="food", body="self.skipTest('slow')")


@pytest.mark.parametrize("job", ["coverage", "lint"])
@pytest.mark.parametrize(
    ("test", "why"),
    [(BROKEN, "no test passes"), (SKIPPED, "no test ran, although tests/test_tax.py holds some")],
)
def test_no_worker_is_paid_when_tests_exist_and_none_passes(empty, job, test, why):
    empty.commit(SHOP | {"tests/test_tax.py": test, "shop/b.py": "import os\n"})
    worker = f"touch {empty.outside}/paid"
    error = empty.run(worker, extends=job).json["error"]
    assert why in error and (test is SKIPPED or "OSError: no database" in error)
    assert not (empty.outside / "paid").exists()
    assert empty.run(worker, extends=job, allow="baseline", max_iterations=1).attempts


def test_failing_tests_are_a_fair_start_for_mending_them_but_skipped_ones_are_not(empty):
    empty.commit(SHOP | {"tests/test_tax.py": BROKEN})
    assert empty.improve("measure", "tests", "--json").json["metrics"]["fail"] == 1
    empty.commit({"tests/test_tax.py": SKIPPED})
    assert "no test ran" in empty.improve("measure", "tests", "--json").json["error"]


def test_djangos_empty_tests_file_is_no_test(empty):
    files = DJANGO | {"shop/tests.py": "# Create your tests here.\n"}
    assert measured(empty, files).json["metrics"]["coverage"] == 0


def test_init_offers_what_works_and_prefers_what_has_room(empty):
    whole = f"{PLAIN}    assert rate(False) == 20\n"
    empty.commit(
        SHOP
        | {"setup.py": "packages = ['shop']\nimport os\n", "test_tax.py": whole, "mypy.ini": "["}
    )
    said = empty.improve("init").stderr
    assert "types does not work here" in said
    assert "coverage (coverage is 100%, nothing to do)" in said
    assert "extends: lint" in empty.read("recipes/lint.yaml")


def test_a_script_that_runs_the_tests_is_not_source(empty):
    runner = "import unittest\nunittest.main('test_tax')\n"
    files = {"setup.py": "", "runtests.py": runner, "test_tax.py": FOOD}
    reading = measured(empty, files | {"Makefile": "test:\n\tpython runtests.py\n"}).json
    assert reading["metrics"]["coverage"] == 75


def test_a_missing_pytest_is_for_the_projects_own_manager_to_install(empty, monkeypatch):
    (empty.outside / "sitecustomize.py").write_text("import sys\nsys.modules['pytest'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(empty.outside))
    error = measured(empty, {"test_tax.py": PLAIN, "uv.lock": ""}).json["error"]
    assert "pytest is not installed. Run `uv add --dev pytest`" in error


def test_a_test_named_test_case_is_not_taken_for_a_subtest(empty):
    more = "\n    def test_case(self):\n        self.skipTest('later')\n"
    metrics = measured(empty, {"tests/test_tax.py": FOOD + more}).json["metrics"]
    assert (metrics["pass"], metrics["skipped"]) == (1, 1)


@pytest.mark.parametrize("options", ["-n 2", "--cov=shop"])
def test_options_from_the_environment_do_not_hide_what_ran(empty, options):
    empty.commit(SHOP | {"test_tax.py": PLAIN})
    recipe = empty.recipe(extends="coverage", env={"PYTEST_ADDOPTS": options})
    assert empty.improve("measure", recipe, "--json").json["metrics"]["coverage"] == 75


def test_a_metric_of_ones_own_named_pass_may_start_at_zero(project):
    measure = {"command": "echo 0 2", "patterns": {"pass": "^(.)", "fail": "(.)$", "score": "(0)"}}
    assert (
        project.improve("measure", project.recipe(measure=measure), "--json").json["error"] is None
    )


def test_a_shipped_module_that_holds_no_test_counts_whatever_its_name(empty):
    files = {"tests/test_tax.py": PLAIN, "shop/test_cases.py": "CASES = []\n"}
    assert measured(empty, files).json["metrics"]["statements"] == 5
    assert measured(empty, {"shop/test_rate.py": PLAIN}).json["metrics"]["statements"] == 4


def test_a_project_that_measures_only_what_it_imports_gets_that_number(empty):
    files = {"tests/test_tax.py": PLAIN, "shop/unused.py": "x = 1\n"}
    assert measured(empty, files).json["metrics"]["coverage"] == 60
    own = {"Makefile": "test:\n\tcoverage run -m pytest\n"}
    assert measured(empty, own).json["metrics"]["coverage"] == 75


@pytest.mark.parametrize("option", ["--include='shop/tax*'", "--omit 'shop/more*,setup.py'"])
def test_the_options_of_its_own_report_apply(empty, option):
    makefile = f"test:\n\tcoverage run -m pytest\n\tcoverage report {option}\n"
    files = {
        "Makefile": makefile,
        "shop/more.py": "x = 1\n",
        "test_a.py": f"import shop.more\n{PLAIN}",
    }
    assert measured(empty, files).json["metrics"]["statements"] == 4
