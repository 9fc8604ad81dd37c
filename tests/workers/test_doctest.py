import pytest

from improve.workers.fixers.examples import documented

PROJECT = {
    ".gitignore": "__pycache__/\n.coverage\n",
    "shop/__init__.py": "",
    "tests/__init__.py": "",
    "tests/test_shop.py": "import shop\n\n\ndef test_name():\n    assert shop.__name__ == 'shop'\n",
}


def function(name, *example, body="return x + 1"):
    return (
        f'def {name}(x):\n    """\n'
        + "".join(f"    {line}\n" for line in example)
        + f'    """\n    {body}\n\n\n'
    )


GOOD = function("good", ">>> good(1)", "2")


def cover(project, *flags, **keys):
    keys = {"extends": "coverage", "goal": "coverage >= 100", "mutants": False} | keys
    return project.run({"use": "doctest", "timeout": keys.pop("timeout", "5m")}, *flags, **keys)


def written(project, run, path):
    return project.git("show", f"{run.json['head']}:{path}")


def test_one_module_per_attempt_by_what_its_examples_reach_and_every_check_agrees(empty):
    large = GOOD + "def untested(x):\n" + "    x += 1\n" * 9
    small = GOOD + function("other", ">>> other(2)", "3")
    taken = {"tests/test_small_doctests.py": "# mine\n"}
    empty.commit(PROJECT | taken | {"shop/large.py": large, "shop/small.py": small})
    run = cover(empty, mutants=True)
    assert run.column("action") == [
        "Test the existing examples in 2 docstrings of shop.small",
        "Test the existing examples in 1 docstring of shop.large",
    ]
    assert (run.column("verdict"), run.json["stop"], run.json["cost_usd"]) == (
        ["keep", "keep"],
        "exhausted",
        0,
    )
    assert empty.changed_files(run) == [
        "tests/test_large_doctests.py",
        "tests/test_small_doctests2.py",
    ]
    assert "already existed in the docstrings of shop/small.py" in run.stdout
    assert ".pytest_cache" not in run.stdout


def test_examples_that_fail_hang_vary_or_leave_something_behind_are_left_out(empty):
    source = [
        function("wrong", ">>> wrong(1)", "3"),
        function("hangs", ">>> hangs(1)", "2", body="while x: pass"),
        function("varies", ">>> import os; os.environ['PYTHONHASHSEED'] != '3'", "True"),
        function("litters", ">>> open('tests/litter.txt', 'w').write('a')", "1"),
        function("silent", ">>> _ = silent(1)"),
        function("skipped", ">>> skipped(1)  # doctest: +SKIP", "2"),
        function(
            "tidy", ">>> import tempfile", ">>> with tempfile.TemporaryDirectory(): tidy(1)", "2"
        ),
        GOOD,
    ]
    empty.commit(PROJECT | {"shop/a.py": "".join(source)})
    run = cover(empty, timeout="20s")
    assert empty.changed_files(run) == ["tests/test_a_doctests.py"]
    assert '[\n    "shop.a.tidy",\n    "shop.a.good",\n]' in written(
        empty, run, "tests/test_a_doctests.py"
    )
    assert "shop.a.wrong, shop.a.hangs, shop.a.varies and 1 more" in run.stdout


def test_the_projects_pytest_settings_are_honoured(empty):
    settings = (
        "[pytest]\ndoctest_optionflags = NORMALIZE_WHITESPACE ALLOW_UNICODE\n"
        "filterwarnings = error\n"
        "python_files = check_*.py\ntestpaths = test\npythonpath = src\naddopts = -x\n"
    )
    source = [
        function("warns", ">>> import warnings; warnings.warn('old'); 1", "1"),
        function("spaced", ">>> [spaced(1), 0]  # doctest: +NUMBER", "[2,    0]"),
        function("prefixed", ">>> str(prefixed(1))", "u'2'"),
        function("asserts", ">>> assert asserts(1) == 2"),
        function("elided", ">>> [elided(1), 0]", "[2, ...]"),
    ]
    tests = {"test/check_shop.py": PROJECT["tests/test_shop.py"]}
    empty.commit(
        tests
        | {"pytest.ini": settings, "src/shop/__init__.py": "", "src/shop/a.py": "".join(source)}
    )
    run = cover(empty)
    assert '[\n    "shop.a.spaced",\n    "shop.a.prefixed",\n    "shop.a.asserts",\n]' in written(
        empty, run, "test/check_a_doctests.py"
    )


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"shop/a.py": "x = 1\n"}, "have no examples"),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, "already run"),
        (
            {
                "tests/test_a.py": "import doctest\nfrom shop import a\n\n"
                "def test_a():\n    assert not doctest.testmod(a).failed\n"
            },
            "already run",
        ),
    ],
)
def test_with_nothing_to_add_it_is_exhausted_without_starting_pytest(
    empty, monkeypatch, files, reason
):
    monkeypatch.delattr("improve.workers.fixers.doctest.ExampleTrial")
    empty.commit(PROJECT | {"shop/a.py": GOOD, "shop/b.py": "def b():\n    return 1\n"} | files)
    run = cover(empty)
    assert (run.attempts, run.json["stop"]) == ([], "exhausted")
    assert reason in run.json["reason"]


def test_a_scope_without_room_for_a_test_is_explained(empty):
    empty.commit(PROJECT | {"shop/a.py": GOOD})
    assert (
        "no place for a new test file"
        in cover(empty, "--scope", "tests/test_shop.py").json["reason"]
    )


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("a.py", "a"),
        ("src/space/a.py", "space.a"),
        ("python/pkg/__init__.py", "pkg"),
        ("pkg/__main__.py", None),
    ],
)
def test_modules_are_named_as_they_are_imported(empty, path, name):
    empty.write({path: GOOD})
    found = documented(empty.root, path)
    assert (found and found.docstrings) == (name and [f"{name}.good"])
