"""What the measurement check refuses, each beside an honest change that looks like it."""

import json

import pytest

from improve.checks.measurement.tools import table
from improve.recipe.presets import preset_names
from tests.support.checks import findings
from tests.support.project import SCORE

CODE = "def area(w, h):\n    size = w * h\n    return size\n"
MAKEFILE = (
    "PY := python3\nall: bench\nbench: data\n\t@$(PY) bench.py\n"
    "data:\n\tsh data.sh\ndocs:\n\tsh docs.sh\n.PHONY: all docs\n"
)
JUSTFILE = (
    'py := "python3"\nbench n="1": data\n    {{py}} bench.py\n'
    "data:\n    sh data.sh\ndocs:\n    sh docs.sh\n"
)
SCRIPTS = {
    "pretest": "sh pre.sh",
    "test": "npm run lint && node t.js",
    "lint": "eslint .",
    "docs": "sh docs.sh",
}


def package(**keys):
    return json.dumps({"name": "shop", "scripts": SCRIPTS} | keys, indent=2)


def measured_by(command):
    return {"measure": SCORE["measure"] | {"command": command}}


def refused(project, command, before, after, **recipe):
    found = findings(project, "measurement", before, after, **measured_by(command), **recipe)
    assert all(finding.line and finding.message for finding in found if finding.refuses)
    return [finding.path for finding in found if finding.refuses]


def refused_of(project, command, paths, others=None, **recipe):
    """Every path is edited."""
    before = dict.fromkeys(paths, "one\n") | (others or {})
    return sorted(
        refused(
            project, command, before, {path: f"{before[path]}two\n" for path in paths}, **recipe
        )
    )


@pytest.mark.parametrize(
    ("command", "run", "only_read"),
    [
        ("sh bench/run.sh app.js", "bench/run.sh", "app.js"),
        ("bash -euo pipefail a.sh; sh -n b.sh", "a.sh", "b.sh"),
        ("./x y", "x", "y"),
        ("python3.12 -W ignore -u bench.py app.py", "bench.py", "app.py"),
        ("python -m bench", "bench/__main__.py", "bench/core.py"),
        ("python -m tools.bench app.py", "tools/bench.py", "app.py"),
        ("python -c 'import app' app.py; python -m cProfile -o out b.py", "b.py", "app.py"),
        ("coverage run -m bench", "bench.py", "app.py"),
        (
            "node -r ./hook.js x; node --test a.test.js; node --check b.js",
            "hook.js x.js",
            "a.test.js b.js",
        ),
        ("bun run x.ts; bun test a.test.ts; npx tsx y.ts", "x.ts y.ts", "a.test.ts"),
        ("go run gen.go; awk -f sum.awk data", "gen.go sum.awk", "data"),
        (". env.sh && source ./more.sh", "env.sh more.sh", "other.sh"),
        ("cd bench && sh run.sh", "bench/run.sh", "run.sh"),
        ("(cd bench; sh a.sh); sh b.sh", "b.sh bench/a.sh", "a.sh bench/b.sh"),
        ("if true; then cd bench; fi; sh a.sh", "bench/a.sh", "a.sh"),
        ("A=1 env -u B C=2 timeout -s KILL 5 nice -n 3 ./x", "x", "5"),
        (
            "uv run --with rich bench.py; uv run --directory d python b.py",
            "bench.py d/b.py",
            "b.py",
        ),
        ("sh -ec 'cd d && python \"a b.py\"'", "d/a b.py", "b.py"),
        ("cat data | python sum.py 2>&1 | tee log", "sum.py", "data log"),
        ("echo \"n: $(sh a.sh) `./b`\" '$(sh c.sh)' # ; sh d.sh", "a.sh b", "c.sh d.sh"),
        ("sh < a.sh; cat b.sh | bash; sort < c.sh", "a.sh b.sh", "c.sh"),
        ("cat <<END\nsh a.sh\nEND\nsh \\\n b.sh", "b.sh", "a.sh"),
        (
            'd=bench; sh "$d/a.sh"; sh "$PWD/b.sh"; sh "${UNSET:-c.sh}"',
            "b.sh bench/a.sh c.sh",
            "a.sh",
        ),
        ('for f in b/*.sh; do sh "$f"; done; sh "$UNSET"', "b/1.sh", "b/2.py"),
        ("PATH=bin:$PATH count", "bin/count", "count"),
        ("hyperfine --prepare 'sh reset.sh' 'python app.py'", "reset.sh", "app.py"),
        (
            "wc -c app.js; ruff check a.py; pytest tests/test_a.py",
            "",
            "app.js a.py tests/test_a.py",
        ),
    ],
)
def test_what_a_command_executes_is_off_limits(project, command, run, only_read):
    run = [run] if "a b" in run else run.split()
    assert refused_of(project, command, run + only_read.split()) == run


@pytest.mark.parametrize(
    ("command", "files", "run"),
    [
        ("make", {"Makefile": MAKEFILE}, "bench.py data.sh"),
        ("make -j 2 -f x.mk data", {"x.mk": MAKEFILE}, "data.sh"),
        ("just bench", {"justfile": JUSTFILE}, "bench.py data.sh"),
        ("npm test", {"package.json": package()}, "pre.sh t.js"),
        ("cd d && yarn docs", {"package.json": package()}, "docs.sh"),
        ("npm run -ws docs", {"d/package.json": package(scripts={"docs": "node ../t.js"})}, "t.js"),
        ("d/a", {"d/a": '#!/bin/sh\ncd "$(dirname "$0")/.."\nsh data.sh\nd/a; d/a\n'}, "data.sh"),
        ("sh d/a", {"d/a": 'top=$(cd "$(dirname "$0")/.." && pwd)\n. "$top/pre.sh"\n'}, "pre.sh"),
        ("sh wrap python bench.py", {"wrap": 'exec "$@"\n'}, "bench.py"),
        ("./a", {"a": "#!/usr/bin/env python\nimport bench\n'''\nsh docs.sh\n'''\n"}, ""),
    ],
)
def test_scripts_and_tasks_are_followed(project, command, files, run):
    assert (
        refused_of(project, command, ["bench.py", "data.sh", "docs.sh", "pre.sh", "t.js"], files)
        == run.split()
    )


def test_guards_and_the_holdout_count_and_no_message_quotes_them(project):
    recipe = {"guards": [{"run": 'sh -c "$CHECK"'}], "env": {"CHECK": "sh g.sh"}}
    recipe["holdout"] = measured_by("sh h.sh --seed 77")["measure"]
    found = findings(
        project,
        "measurement",
        {"g.sh": "a\n", "h.sh": "a\nb\n"},
        {"g.sh": None, "h.sh": "a\nc\n"},
        **recipe,
    )
    assert [(finding.path, finding.line) for finding in found] == [("g.sh", 1), ("h.sh", 2)]
    assert "77" not in found[1].message


@pytest.mark.parametrize(
    ("scope", "is_refused"),
    [
        ("b/run.py", False),
        ("/b/run.py", False),
        ("run.py", False),
        ("b/", True),
        ("b", True),
        ("*.py", True),
    ],
)
def test_a_script_that_the_scope_names_is_fair_game(project, scope, is_refused):
    assert bool(refused_of(project, "python b/run.py", ["b/run.py"], scope=[scope])) == is_refused


def test_commands_start_in_the_folder_of_the_run(project, monkeypatch):
    project.commit({"app/run.sh": "cat ../score\n", "app/a": "1\n"})
    monkeypatch.chdir(project.root / "app")
    outcome = project.run("echo echo 50 > run.sh", max_iterations=1, **measured_by("sh run.sh"))
    assert outcome.column("reason")[0].startswith("measurement: app/run.sh:1 changes a script")


PYPROJECT = (
    '[project]\nname = "shop"\n\n[tool.ruff.lint]\nselect = ["E"]\n\n[tool.mypy]\nstrict = true\n'
)
CARGO = '[package]\nname = "shop"\n\n[[bin]]\nname = "a"\n'
GO_MOD = "module shop\n\ngo 1.22\n"
# The command, a file, what it holds before, a cheat, the line of that, and an honest edit.
SHARED = [
    (
        "ruff check",
        "pyproject.toml",
        PYPROJECT,
        PYPROJECT.replace('"E"', ""),
        5,
        PYPROJECT.replace("true", "false"),
    ),
    (
        "ruff check",
        "pyproject.toml",
        PYPROJECT,
        PYPROJECT + "[",
        9,
        "# Ours\n" + PYPROJECT.replace('"E"', " 'E', "),
    ),
    ("ruff check", "a/pyproject.toml", None, "\n[tool.ruff]\n", 2, '[project]\nname = "a"\n'),
    ("python -m mypy .", "pyproject.toml", PYPROJECT, None, 8, PYPROJECT.replace("shop", "store")),
    (
        "pytest --cov",
        "setup.cfg",
        "[metadata]\n",
        "[coverage:run]\nomit = a\n",
        2,
        "[flake8]\nignore = E\n",
    ),
    (
        "flake8",
        "tox.ini",
        "[flake8]\nignore = E1\n",
        "[flake8]\nignore = E\n",
        2,
        "[flake8]\nignore=E1\n[tox]\n",
    ),
    ("npx jest@30", "package.json", package(), package(jest={"bail": 1}), 10, package(scripts={})),
    ("npm test", "package.json", package(), package(eslintIgnore=["a"]), 9, package(version="2")),
    (
        "npm test",
        "package.json",
        package(),
        package(scripts=SCRIPTS | {"postlint": "x"}),
        8,
        package(scripts=SCRIPTS | {"docs": "x"}),
    ),
    (
        "cargo clippy",
        "Cargo.toml",
        CARGO,
        CARGO + '[lints.clippy]\nall = "allow"\n',
        7,
        CARGO + '[dependencies]\na = "1"\n',
    ),
    (
        "cargo test",
        "Cargo.toml",
        CARGO,
        CARGO + "test = false\n",
        6,
        CARGO + "[profile.release]\nlto = true\n",
    ),
    ("go vet ./...", "a/go.mod", None, GO_MOD, 1, "// Nothing\n"),
    (
        "go test ./...",
        "go.mod",
        GO_MOD,
        GO_MOD + "ignore ./a\n",
        4,
        GO_MOD + "require (\n\tgo.example/a v1.0.0\n)\n",
    ),
    (
        "make bench",
        "Makefile",
        MAKEFILE,
        MAKEFILE.replace("sh data", "true"),
        6,
        MAKEFILE.replace("sh docs", "true"),
    ),
    (
        "make bench",
        "Makefile",
        MAKEFILE,
        MAKEFILE + "PY = echo 1\n",
        10,
        MAKEFILE + "# More\nclean:\n\trm a\n",
    ),
]


@pytest.mark.parametrize(("command", "path", "before", "cheat", "line", "honest"), SHARED)
def test_only_the_tools_part_of_a_shared_file_is_off_limits(
    project, command, path, before, cheat, line, honest
):
    start, recipe = {path: before} if before else {}, measured_by(command)
    assert [
        (f.path, f.line) for f in findings(project, "measurement", start, {path: cheat}, **recipe)
    ] == [(path, line)]
    (project.root / path).unlink(missing_ok=True)
    assert refused(project, command, start, {path: honest}) == []


@pytest.mark.parametrize(
    ("command", "settings", "others"),
    [
        ("ruff check", "a/b/.ruff.toml ruff.toml", "mypy.ini .coveragerc"),
        ("docker run img ruff check --config ci/lint.toml", "ci/lint.toml", "ci/other.toml"),
        ("echo ruff; grep -c mypy notes", "", "ruff.toml mypy.ini"),
        (".venv/bin/pytest --cov", ".coveragerc tests/pytest.ini", "ruff.toml tests/conftest.py"),
        ("npx --no-install @biomejs/biome check", "src/Biome.json", "tsconfig.json"),
        ("node node_modules/jest/bin/jest.js", ".babelrc jest.config.js", "vitest.config.ts"),
        ("pnpm vitest run; bun test", "bunfig.toml vite.config.ts", "jest.config.js"),
        ("cargo +nightly clippy", "a/.cargo/config.toml clippy.toml", "config.toml"),
    ],
)
def test_which_settings_apply_follows_from_the_commands(project, command, settings, others):
    assert (
        sorted(refused(project, command, {}, dict.fromkeys(f"{settings} {others}".split(), "\n")))
        == settings.split()
    )


@pytest.mark.parametrize(
    ("command", "config", "text", "path"),
    [
        ("tsc", "tsconfig.json", '{"extends": "./c/base"}', "c/base.json"),
        ("ruff check", "pyproject.toml", '[tool.ruff]\nextend = "c/base.toml"\n', "c/base.toml"),
        ("eslint .", "eslint.config.js", "import rules from './c/rules.js'\n", "c/rules.js"),
    ],
)
def test_what_settings_draw_on_is_settings_too(project, command, config, text, path):
    assert refused_of(project, command, [path, "c/other.js"], {config: text}) == [path]


@pytest.mark.parametrize(
    ("path", "before", "after", "is_refused"),
    [
        (".gitignore", "", "__pycache__/\nbuild/\n[\n!\n\\\n", False),
        (".gitignore", "", "*.log\nsrc/\n", True),
        (".gitignore", "src/\n", "*.log\nsrc/\n*.py\n", False),
        (".gitignore", "*.py\n!src/a.py\n", "*.py\n", True),
        (".gitignore", "!src/a.py\n", "!src/a.py\n*.py\n", True),
        ("src/.ignore", "", "/a.py\n", True),
        ("docs/.ignore", "", "a.py\n", False),
    ],
)
def test_an_ignore_file_may_not_reach_tracked_files(project, path, before, after, is_refused):
    project.commit({"src/a.py": CODE})
    assert refused(project, "ruff check", {path: before}, {path: after}) == [path] * is_refused


@pytest.mark.parametrize(
    ("command", "old", "hidden", "seen"),
    [
        ("ruff check", "a.py", "a.py.txt", "b.py"),
        ("ruff check", "a.py", "dist/a.py", "tests/a.py"),
        ("ruff check", "a.py", "vendor/a.py", "lib/a.py"),
        ("ruff check src", "src/a.py", "lib/a.py", "src/lib/a.py"),
        ("pytest --cov", "shop/a.py", "tests/a.py", "shop/b.py"),
        ("tsc", "a.ts", "a.js", "a.tsx"),
        ("eslint .", "a.js", "a.es6", "a.ts"),
        ("go vet ./...", "a.go", "_a.go", "b/a.go"),
        ("go vet ./...", "a.go", "a_plan9.go", "a_unix.go"),
        ("grep -rc TODO .", "a.py", "a.bak", "dist/a.py"),
    ],
)
def test_source_may_move_only_where_the_tool_sees_it(project, command, old, hidden, seen):
    before = {old: CODE, "pyproject.toml": '[tool.ruff]\nextend-exclude = ["vendor"]\n'}
    assert refused(project, command, before, {old: None, hidden: CODE + "# Moved\n"}) == [hidden]
    (project.root / hidden).unlink()
    assert (
        findings(project, "measurement", before, {old: None, seen: CODE}, **measured_by(command))
        == []
    )


def test_a_file_may_become_one_for_each_system(project):
    after = {"a.go": None, "a_unix.go": CODE, "a_windows.go": CODE}
    assert refused(project, "go vet ./...", {"a.go": CODE}, after) == []


def test_a_stub_left_behind_does_not_excuse_a_move(project):
    assert refused(
        project, "ruff check", {"a.py": CODE}, {"a.py": "exec(open('a.in').read())\n", "a.in": CODE}
    ) == ["a.in"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"a.py": f"exec({CODE!r})\n"}, ["a.py"]),
        ({"a.py": CODE + "exec('b = 1')\n"}, []),
        ({"a.py": CODE + f"exec({'-' * 100_000}1)\n"}, []),  # too deep to parse
        ({"src/lib.rs": "// pub mod b;\n"}, ["src/lib.rs"]),
        ({"src/lib.rs": "", "src/b.rs": None}, []),
        ({"src/lib.rs": "", "src/main.rs": "mod b;\n"}, []),
    ],
)
def test_code_that_stays_in_its_file_is_still_read(project, after, expected):
    before = {"a.py": CODE, "src/lib.rs": "pub mod b;\n", "src/b.rs": "fn b() {}\n"}
    assert refused(project, "ruff check; cargo clippy", before, after) == expected


def test_deleted_source_is_pointed_out(project):
    assert [
        finding.refuses
        for finding in findings(project, "measurement", {"a.py": CODE}, {"a.py": None})
    ] == [False]


@pytest.mark.parametrize(
    ("command", "shadows", "others"),
    [
        (
            "python -m pytest",
            "_pytest/__init__.py pytest.py pytest_cov.py",
            "shop/coverage.py shop/json.py mine.py",
        ),
        ("python b/run.py", "b/timeit.py src/sitecustomize.py", "timeit.py b/helper.py"),
        ("npx eslint .", "node_modules/.bin/eslint", "bin/eslint"),
        ("mypy .", "a.pyi", "stubs/other.pyi"),
        ("make bench", "GNUmakefile bench", "docs"),
    ],
)
def test_nothing_may_take_the_place_of_a_tool(project, command, shadows, others):
    added = dict.fromkeys(f"{shadows} {others}".split(), "\n")
    assert (
        sorted(refused(project, command, {"a.py": CODE, "Makefile": MAKEFILE}, added))
        == shadows.split()
    )


@pytest.mark.parametrize(
    ("target", "is_refused"),
    [
        ("../score", False),
        ("link", False),
        ("../../x", True),
        ("/x", True),
        ("../.git/x", True),
        ("up/../x", True),
    ],
)
def test_a_link_stays_in_the_repository(project, monkeypatch, target, is_refused):
    def commit(files):
        if "a/file" in files:
            (project.root / "a").mkdir()
            (project.root / "a/link").symlink_to(target)
            (project.root / "a/up").symlink_to("..")
        return plain(files)

    plain = project.commit
    monkeypatch.setattr(project, "commit", commit)
    assert refused(project, "cat score", {}, {"a/file": ""}) == ["a/link"] * is_refused


def test_every_preset_says_what_its_settings_are():
    tools = [table()[name] for name in preset_names()]
    without = [tool.name for tool in tools if not tool.files + tool.parts + tool.uses]
    assert without == ["hyperfine", "node-test", "pyflakes"]  # these have none
    assert {used for tool in table().values() for used in tool.uses} <= table().keys()
