"""A project's own tasks are followed as far as they can be read, and the user hears of the rest."""

import pytest

from tests.support.following import followed, package

SHOP = {"pyproject.toml": "", "shop/__init__.py": "", "tests/test_a.py": "import pytest\n"}


@pytest.mark.parametrize(
    ("job", "makefile", "warning"),
    [
        ("lint", "\tflake8 shop\n\tflake8 --select=F tests", "not run: `flake8 --select=F tests`"),
        ("lint", "\tflake8 $(FILES)", "the files to check are a guess"),
        ("tests", "\tcd tests && pytest -x", "runs `cd tests && pytest -x`, which improve cannot"),
        ("tests", "\tstestr run", "runs `stestr run`, which improve cannot follow"),
    ],
)
def test_what_cannot_be_followed_is_named(empty, job, makefile, warning):
    loaded = followed(empty, job, SHOP | {"Makefile": f"check:\n{makefile}\n"})
    assert warning in loaded.notes[1]


@pytest.mark.parametrize(
    ("call", "option"),
    [
        ("eslint --quiet src", "--quiet"),
        ("eslint --quiet=false src", None),
        ("eslint --quiet --max-warnings 0 src", None),
        ("xo --quiet", "--quiet"),
        ("biome lint --diagnostic-level=error src", "--diagnostic-level=error"),
        ("biome lint --diagnostic-level error src", "--diagnostic-level error"),
        ("biome lint --diagnostic-level=warn src", None),
    ],
)
def test_an_option_that_hides_warnings_is_named(empty, call, option):
    loaded = followed(empty, "lint", {"package.json": package({"lint": call}), "src/a.js": ""})
    said = " ".join(loaded.notes)
    assert ("counts no warnings" in said) == bool(option)
    assert option is None or f"With `{option}`" in said


def test_warnings_that_have_a_limit_are_counted_though_the_project_hides_them(empty):
    files = {
        "package.json": package({"lint": "eslint --quiet --max-warnings 0 src"}),
        "src/a.js": "",
    }
    command = followed(empty, "lint", files).recipe.measure.command
    assert "eslint --max-warnings 0 src " in command


@pytest.mark.parametrize(
    ("file", "name"), [("tsconfig.json", "TypeScript"), ("a.js", "JavaScript")]
)
def test_a_project_with_a_tsconfig_is_called_typescript(empty, file, name):
    loaded = followed(empty, "lint", {"package.json": package({"lint": "eslint ."}), file: "{}"})
    assert loaded.notes[0].startswith(f"Found a {name} project")


def test_a_real_changedir_is_named(empty):
    tox = "[testenv]\nchangedir = tests\n[testenv:test]\ncommands = pytest -c x.ini"
    loaded = followed(empty, "tests", SHOP | {"tox.ini": tox})
    assert "`cd tests && pytest -c x.ini`" in loaded.notes[1]
    assert "x.ini" not in loaded.recipe.measure.command


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Makefile", ".ONESHELL:\ntest:\n\tcd tests\n\tpytest -c x.ini\n"),
        ("justfile", "test:\n  #!/bin/sh\n  cd tests\n  pytest -c x.ini\n"),
        ("tox.ini", "[testenv]\nchangedir = .tox/a\ncommands = pytest -c ../../x.ini"),
        ("Makefile", "ifdef P\nexport A = x.ini\nendif\ntest:\n\tB=$(abspath x.ini) pytest\n"),
        ("Makefile", "export A = a # x.ini\ntest:\n\tpytest\n"),
        ("Taskfile.yml", "tasks: {test: ['pytest {{if .CI}} -c x.ini {{end}}']}"),
        (
            "noxfile.py",
            "def t(session):\n a = []\n session.run('pytest', *a)\n a = ['-c', 'x.ini']",
        ),
    ],
)
def test_what_holds_only_elsewhere_or_sometimes_is_not_taken(empty, file, text):
    assert "x.ini" not in followed(empty, "tests", SHOP | {file: text}).recipe.measure.command


@pytest.mark.parametrize(
    ("file", "text", "value"),
    [
        ("Makefile", "test:\n\tA='`touch ran`' pytest", "`touch ran`"),
        ("tox.ini", "[testenv]\nsetenv = A=`touch ran`\ncommands = pytest", "`touch ran`"),
        ("noxfile.py", "def t(session):\n session.run('pytest', env={'A': '`a`'})", "`a`"),
        ("hatch.toml", "[envs.a]\nenv-vars.A = './a\"b'\nscripts.test = 'pytest'", '/a"b'),
    ],
)
def test_a_value_that_is_text_stays_text(empty, file, text, value):
    test = f"import os\n\ndef test_a():\n    assert os.environ['A'].endswith({value!r})\n"
    empty.commit(SHOP | {file: text, "tests/test_a.py": test})
    assert empty.improve("measure", "tests", "--json").json["metrics"]["pass"] == 1


def test_a_plain_call_gets_no_warning(empty):
    files = SHOP | {"Makefile": "lint:\n\tflake8 shop\n\tflake8 tests $(MORE)\n"}
    loaded = followed(empty, "lint", files)
    assert len(loaded.notes) == 1 and loaded.recipe.measure.command.endswith(" shop tests")


def test_settings_in_a_config_folder_are_passed_on(empty):
    files = {
        "config/ruff.toml": "",
        "config/pytest.ini": "[pytest]\naddopts = --cov --cov-config config/coverage.ini\n",
        "config/coverage.ini": "[coverage:run]\nsource = shop\n",
    }
    coverage = followed(empty, "coverage", SHOP | files)
    assert "-c config/pytest.ini --rootdir . --cov-report=" in coverage.recipe.measure.command
    assert "Its own coverage settings" in coverage.notes[0]
    lint = followed(empty, "lint", {"a.py": ""})
    assert lint.recipe.measure.command.endswith("--config config/ruff.toml")


def test_a_variable_may_come_from_a_command_or_a_makefiles_export(empty):
    test = (
        "import os\n\ndef test_a():\n"
        "    assert (os.environ['A'], os.environ['B']) == ('a b', os.getcwd() + '/c')\n"
        "    assert 'C' not in os.environ\n"
    )
    makefile = "export A = a b\ntest:\n\tB=`pwd`/c C=$(UNSET) pytest\n"
    empty.commit(SHOP | {"Makefile": makefile, "tests/test_a.py": test})
    assert empty.improve("measure", "tests", "--json").json["metrics"]["pass"] == 1


def test_a_hook_gets_python_scripts_without_a_suffix(empty):
    files = {
        ".pre-commit-config.yaml": "repos: [{repo: flake8, hooks: [{id: flake8}]}]",
        "bin/make": "#!/usr/bin/env python3\n",
        "bin/clean": "#!/bin/sh\n",
    }
    command = followed(empty, "lint", SHOP | files).recipe.measure.command
    assert command.endswith("ls-files -- '*.py' bin/make)")


def test_a_package_that_the_build_leaves_out_does_not_count(empty):
    settings = '[build-system]\nrequires = []\n[tool.setuptools.packages.find]\nexclude = ["*.b"]'
    files = {"pyproject.toml": settings, "shop/b/__init__.py": ""}
    assert "--omit 'shop/b/*'" in followed(empty, "coverage", SHOP | files).recipe.measure.command


def test_an_omit_pattern_that_matches_the_workspace_does_not_hide_every_file(empty, monkeypatch):
    monkeypatch.setenv("IMPROVE_CACHE_DIR", str(empty.root.parent / ".hidden"))
    files = {
        ".coveragerc": "[report]\nomit = */.*/*\n",
        "shop/__init__.py": "A = 1\n",
        "tests/test_a.py": "import shop\n\ndef test_a():\n    assert shop.A\n",
    }
    empty.commit(SHOP | files)
    run = empty.improve("run", "coverage", "--worker-command", "true", "--json")
    assert run.json["baseline"]["coverage"] == 100


def test_pytest_enabler_means_that_pytest_cov_measures(empty):
    files = SHOP | {"requirements.txt": "pytest-cov\npytest-enabler\n"}
    assert "coverage run" not in followed(empty, "coverage", files).recipe.measure.command


@pytest.mark.parametrize(
    ("script", "start"),
    [
        ("TZ=UTC jest zone --coverage=false && jest --coverage", "jest --ci"),
        (
            "node node_modules/vitest/dist/cli.js && vitest --typecheck.only",
            "vitest run --reporter",
        ),
    ],
)
def test_of_several_calls_of_a_runner_the_widest_is_measured(empty, script, start):
    loaded = followed(empty, "coverage", {"package.json": package({"test": script})})
    _, command = loaded.recipe.measure.command.splitlines()
    command = command.replace(" $IMPROVE_TEST_FILES", "")
    assert command.startswith(start) and "The rest of the test script" in loaded.notes[0]


@pytest.mark.parametrize(
    ("script", "imported", "builds"),
    [
        ("mocha", "../src/a.js", False),
        ("mocha", "../dist/a.js", True),
        ("mocha", "..", True),
        ("mocha 'out/**/*.spec.js'", "../src/a.js", True),
        ("node index.test.js", "../src/a.js", True),
        ("jest --testPathIgnorePatterns dist", "../src/a.js", False),
        ("mocha", "../lib", False),
        ("tsc && mocha", "../dist/a.js", False),
    ],
)
def test_the_build_runs_first_if_the_tests_load_it(empty, script, imported, builds):
    files = {
        "package.json": package({"test": script, "build": "tsc"}, main="dist/a.js"),
        "src/a.js": "",
        "lib.js": "",
        "test/a.js": f"import a from '{imported}';\n",
    }
    command = followed(empty, "tests", files).recipe.measure.command
    assert command.startswith("npm run build") == builds


@pytest.mark.parametrize(("tests", "is_refused"), [(4, False), (5, True)])
def test_a_suite_that_runs_no_line_of_the_source_is_no_baseline(empty, tests, is_refused):
    suite = "".join(f"def test_{number}():\n    assert True\n" for number in range(tests))
    empty.commit(SHOP | {"shop/__init__.py": "A = 1\n", "tests/test_a.py": suite})
    run = empty.improve("run", "coverage", "--worker-command", "true", "--max-iterations", "0")
    assert ("no line of the source ran" in run.stderr) == is_refused
    assert (run.code == 1) == is_refused


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("tox.ini", "[testenv]\nsetenv = A={toxinidir}/a\n[testenv:test]\ncommands = pytest"),
        ("Makefile", "export A = $(shell pwd)/a\ntest:\n\tpytest\n"),
        ("hatch.toml", '[envs.default]\nenv-vars.A = "{root}/a"\nscripts.test = "pytest"'),
    ],
)
def test_a_path_in_a_variable_starts_at_the_projects_root(empty, file, text):
    command = followed(empty, "tests", SHOP | {file: text}).recipe.measure.command
    assert command.startswith('export A="$PWD"/a\n')


def test_a_crates_features_are_those_of_its_coverage_task_and_others_are_named(empty):
    files = {"Cargo.toml": "", "src/lib.rs": "", "Makefile": "test:\n\tcargo test --all-features"}
    assert "`cargo test --all-features`" in followed(empty, "coverage", files).notes[1]
    loaded = followed(empty, "coverage", {"justfile": "cov:\n  cargo llvm-cov --features a --html"})
    assert "--workspace --features a --ignore" in loaded.recipe.measure.command
    assert len(loaded.notes) == 1


def test_tests_that_import_the_built_package_get_a_warning(empty):
    manifest = package({"test": "vitest"}, exports="./dist/a.js")
    files = {"package.json": manifest, "src/a.ts": "", "test/a.ts": "import a from 'p'"}
    assert "source maps" in followed(empty, "coverage", files).notes[0]


@pytest.mark.parametrize(
    ("roots", "more", "ending"),
    [
        ("'<rootDir>/test'", {}, " '--roots=<rootDir>/test' --roots=src"),
        ("'test', './src/'", {}, "stories}.*'"),
        ("'test'", {"src/old.test.js": ""}, '--coverageDirectory="$IMPROVE_REPORTS"'),
    ],
)
def test_jests_roots_are_widened_to_the_source_unless_that_adds_tests(empty, roots, more, ending):
    files = {
        "package.json": package({"test": "jest"}),
        "jest.config.js": f"module.exports = {{roots: [{roots}]}}",
        "src/a.js": "",
    }
    loaded = followed(empty, "coverage", files | more)
    assert loaded.recipe.measure.command.endswith(ending)
    assert ("What it ships counts" in loaded.notes[0]) == (not more)


@pytest.mark.parametrize(("setting", "is_passed"), [("undefined", True), ("'custom'", False)])
def test_vitest_is_told_its_provider_unless_its_settings_name_one(empty, setting, is_passed):
    files = {
        "package.json": package({"test": "vitest"}, ["@vitest/coverage-istanbul"]),
        "vitest.config.js": f"export default {{test: {{coverage: {{provider: {setting}}}}}}}",
    }
    command = followed(empty, "coverage", files).recipe.measure.command
    assert ("--coverage.provider=istanbul" in command) == is_passed
