import signal

import pytest

from improve.errors import UsageError
from improve.recipe.load import load
from tests.support.following import followed, package
from tests.support.project import hang, steps

SHOP = """\
def charge(card):
    card.append(1)


def tested(card):
    first = charge(card)
    return 1


def untested(card):
    second = charge(card)
    return 2


def excluded(card):  # pragma: no cover
    third = charge(card)
    return 3
"""
FILES = {
    "shop.py": SHOP,
    "tests/test_shop.py": "import shop\n\n\ndef test_it():\n    assert shop.tested([]) == 1\n",
    "ruff.toml": "[lint]\nselect = ['F', 'SIM201']\n",
    ".gitignore": "__pycache__/\n.*_cache/\n",
}
DELETE_ALL = "sed -i '/ = charge/d' shop.py"
# It needs no linter and no tests, so it is quick.
QUICK = {
    "goal": "minimize unused",
    "measure": {
        "command": "grep -c ' = charge' shop.py || true",
        "patterns": {"unused": r"^(\d+)$"},
        "noise": "none",
    },
    "max_iterations": 1,
}


def lcov(project, lines, before="true"):
    """Give a coverage run that counts its calls, and says that these lines never ran."""
    records = "".join(f"DA:{line},{int(line not in lines)}\\n" for line in range(1, 20))
    write = f"printf 'SF:shop.py\\n{records}end_of_record\\n' > $IMPROVE_REPORTS/lcov"
    return {
        "command": f"echo >> {project.outside}/calls; {before}; {write}",
        "report": {"format": "lcov", "path": "$IMPROVE_REPORTS/lcov"},
    }


def first_screen(project):
    return project.improve("report").stdout.partition("### Iterations")[0]


def test_a_lint_run_points_out_the_untested_edits_by_their_lines_on_the_branch(empty):
    empty.commit(FILES)
    worker = steps("sed -i '/second = /d' shop.py", DELETE_ALL)
    run = empty.run(worker, extends="lint")
    assert run.column("verdict") == ["keep", "keep"]
    assert (
        "2 edits may change what untested code does: shop.py:10 removes a call to charge(); "
        "shop.py:14 removes a call to charge().\n"
    ) in first_screen(empty)


def test_in_a_project_without_tests_no_line_is_tested(empty):
    empty.commit({name: text for name, text in FILES.items() if "test" not in name})
    empty.run(DELETE_ALL, extends="lint")
    assert "3 edits may change what untested code does: shop.py:6 " in first_screen(empty)


def test_coverage_runs_once_and_verify_tells_the_same(empty):
    empty.commit(FILES)
    worker = steps("sed -i '/second = /d' shop.py", DELETE_ALL)
    empty.run(worker, **QUICK | {"max_iterations": 2}, coverage=lcov(empty, [10]))
    remark = "1 edit may change what untested code does: shop.py:10 removes a call to charge()."
    assert remark in first_screen(empty)
    assert (empty.outside / "calls").read_text() == "\n"
    assert remark in empty.improve("verify", "--json").json["notes"]


def test_harmless_edits_cost_no_coverage_run(empty):
    empty.commit(FILES)
    run = empty.run("sed -i 's/[a-z]* = charge/charge/' shop.py", **QUICK, coverage=lcov(empty, []))
    assert run.column("verdict") == ["keep"]
    assert "Worth a look" not in first_screen(empty)
    assert not (empty.outside / "calls").exists()


@pytest.mark.parametrize(
    ("before", "keys", "why"),
    [("exit 3", {}, "the coverage run failed"), ("sleep 60", {"max_time": 4}, "max_time ran out")],
)
def test_without_coverage_the_run_ends_as_it_would_and_gives_every_place(empty, before, keys, why):
    empty.commit({"shop.py": SHOP + SHOP.replace("def ", "def other")})
    keys = QUICK | {"goal": "unused == 0"} | keys
    run = empty.run(DELETE_ALL, **keys, coverage=lcov(empty, [], before))
    assert run.json["result"] == "ACHIEVED"
    top = first_screen(empty).replace("\\_", "_")
    assert "6 edits may change what the code does: shop.py:6 " in top
    assert f"and 3 more. Which lines the tests run is not known: {why}" in top
    assert "| `shop.py:28` | removes a call to charge() |" in empty.improve("report").stdout


def test_an_interrupted_run_gives_every_place_and_a_resume_narrows_them(empty):
    empty.commit(FILES)
    recipe = empty.recipe(DELETE_ALL, **QUICK, coverage=lcov(empty, [10], hang(empty)))
    with empty.hanging("run", recipe) as (process, _):
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert "3 edits may change what the code does" in first_screen(empty)
    empty.improve("resume")
    assert "1 edit may change what untested code does: shop.py:10" in first_screen(empty)


@pytest.mark.parametrize("unsafe", [False, True])
def test_of_a_fixers_safe_fixes_only_dropped_imports_are_pointed_out(empty, unsafe):
    source = "import plugin\n\n\ndef f(a):\n    return a.b.c if a else a.b.c or not not a\n"
    ruff = "[lint]\nselect = ['F401', 'SIM208']\n"
    empty.commit({"m.py": source, "plugin.py": "print('registered')\n", "ruff.toml": ruff})
    empty.run({"use": "ruff", "unsafe": unsafe}, extends="lint", coverage="unknown")
    top = first_screen(empty)
    assert "m.py:1 drops the import of plugin" in top
    assert ("m.py:4 changes a return" in top) == unsafe


def test_a_package_without_a_test_script_has_unknown_coverage(empty):
    files = {"package.json": package({"lint": "eslint ."}, ["eslint"]), "a.js": "go()\n"}
    assert followed(empty, "lint", files).recipe.coverage == "unknown"


def test_a_recipe_may_bring_its_own_measure_or_coverage_or_have_none(empty):
    empty.commit(FILES)

    def coverage(**keys):
        return load(empty.recipe(extends="lint", **keys), empty.root).recipe.coverage

    assert coverage(measure={"command": "ruff check ."}, guards=[{"run": "true"}]) == coverage()
    assert coverage(coverage={"timeout": 7}).command == coverage().command
    assert coverage(coverage=lcov(empty, [])).require == []
    assert coverage(coverage=None) is None
    with pytest.raises(UsageError, match=r"yaml:\d+: coverage\.timeout: "):
        coverage(coverage={"timeout": "soon"})
