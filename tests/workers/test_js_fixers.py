"""The ESLint and Biome workers.

Tests that use `js` need Node, and IMPROVE_TEST_JS naming a node_modules folder with both tools.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from improve.workers.fixers.eslint import ESLint, edited
from improve.workers.fixers.invocation import find_invocation
from improve.workers.fixers.node import never_downloading
from improve.workers.fixers.rules import TextEdit

RULES = {
    "no-var": "error",
    "prefer-const": "error",
    "semi": "error",
    "eqeqeq": "error",
    "quotes": "warn",
}
CONFIG = f'export default [{{ ignores: ["*.mjs"] }}, {{ rules: {json.dumps(RULES)} }}];\n'
ESLINT = {"eslint.config.mjs": CONFIG}
LET = "let a = 1;\nlet b = 2;\nexport const c = a + b;\n"


@pytest.fixture
def js(empty, isolated, monkeypatch):
    if not (packages := isolated.get("IMPROVE_TEST_JS")):
        pytest.skip("IMPROVE_TEST_JS is not set")
    (programs := empty.outside / "node").mkdir()
    for name in ("node", "npm", "npx"):
        (programs / name).symlink_to(shutil.which(name, path=isolated["PATH"]))
    monkeypatch.setenv(
        "PATH", os.pathsep.join([os.environ["PATH"], str(programs), str(Path(packages, ".bin"))])
    )
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    return empty


def lint(project, tool, command, *flags, **options):
    worker = {"use": tool} | options
    return project.run(
        worker,
        *flags,
        goal="errors == 0",
        measure={"preset": tool, "command": command, "extent": []},
    )


def rules(run):
    return [action.split()[1].rpartition("/")[2] for action in run.column("action")]


def final(project, run, path):
    return project.git("show", f"{run.json['head']}:{path}") + "\n"


def biome_settings(**more):
    on = {
        "style": {"useConst": "error"},
        "suspicious": {"noDoubleEquals": "error"},
        "complexity": {"noUselessRename": "warn"},
    }
    return json.dumps({"linter": {"rules": {"recommended": False, **on}}} | more)


def test_eslint_fixes_the_biggest_rule_first_with_what_that_exposes_and_leaves_warnings(js):
    js.commit(ESLINT | {"a.js": "\ufeffvar a = '😀'\nvar b = 2\nexport const c = a == b\n"})
    run = lint(js, "eslint", "eslint . -f stylish")
    assert (rules(run), run.column("verdict"), run.json["stop"]) == (
        ["semi", "no-var"],
        ["keep"] * 2,
        "exhausted",
    )
    assert (
        final(js, run, "a.js") == "\ufeffconst a = '😀';\nconst b = 2;\nexport const c = a == b;\n"
    )


def test_eslint_fixes_a_batch_of_rules_in_one_attempt(js):
    js.commit(ESLINT | {"a.js": "var a = 'x'\nexport const c = a\n"})
    assert lint(js, "eslint", "eslint .", batch=True).column("action") == [
        "Fix 2 rules (semi, no-var) in 1 file"
    ]


def test_biome_halves_a_batch_until_the_bad_rule_stands_alone(js):
    js.commit({"src/a.js": LET, "src/c.js": "f( 1 )\n", "biome.json": biome_settings()})
    measure = {"preset": "biome", "command": "biome check src", "extent": []}
    guards = [{"run": "grep -q let src/a.js"}]
    run = js.run(
        {"use": "biome", "batch": True}, goal="errors == 0", measure=measure, guards=guards
    )
    assert (run.column("verdict"), js.changed_files(run)) == (
        ["revert", "revert", "keep"],
        ["src/c.js"],
    )
    assert "Reverted: lint/style/useConst (improve show 2). " in run.json["reason"]


def test_eslint_keeps_to_the_scope_and_to_a_scripts_own_paths_and_rules(js):
    scripts = {"scripts": {"lint": "cd web && eslint src --rule 'semi: off'"}}
    files = dict.fromkeys(["web/src/a.js", "web/src/old.js", "web/other.js"], LET.replace(";", ""))
    js.commit(
        files
        | {
            "web/eslint.config.mjs": ESLINT["eslint.config.mjs"],
            "package.json": json.dumps(scripts),
        }
    )
    run = lint(js, "eslint", "npm run -s lint", "--scope", "!old.js")
    assert (rules(run), js.changed_files(run)) == (["prefer-const"], ["web/src/a.js"])


def test_biome_takes_formatting_and_import_sorting_as_rules_and_unsafe_fixes_on_request(js):
    files = {
        "src/a.js": LET,
        "src/my b.js": 'import { z } from "z";\nimport { y } from "y";\n\nz(y);\n',
    }
    files |= {"src/c.js": "f( 1 )\n", "src/d.js": 'import { a as a } from "a";\n\nf(a == 1);\n'}
    js.commit(files | {"biome.json": biome_settings()})
    run = lint(js, "biome", "biome check src")
    assert (rules(run)[0], sorted(rules(run)[1:])) == ("useConst", ["format", "organizeImports"])
    assert [metrics["errors"] for metrics in run.column("metrics")] == [3, 2, 1]
    assert "`unsafe: true` on the worker would try 1" in run.json["reason"]
    run = lint(js, "biome", "biome ci src", unsafe=True)
    assert run.json["result"] == "ACHIEVED"
    assert "Biome marks 1 of these fixes as unsafe" in run.stdout


def test_biome_formats_what_a_fix_leaves_too_long_in_the_measurements_style(js):
    js.commit({"biome.json": biome_settings(), "a.js": "let a = [1111, 2222];\nf(a);\n"})
    run = lint(js, "biome", "biome check --line-width 21 --indent-style=space a.js")
    assert (rules(run), run.json["result"]) == (["useConst"], "ACHIEVED")
    assert final(js, run, "a.js") == "const a = [\n  1111, 2222,\n];\nf(a);\n"


def test_biome_leaves_what_the_measurement_or_the_scope_leaves(js):
    js.commit(
        {"biome.json": biome_settings(), "a.js": "let a=1;f(a)\n", "b.js": LET, "old.js": LET}
    )
    run = lint(js, "biome", "biome lint a.js old.js", "--scope", "!old.js")
    assert (js.changed_files(run), final(js, run, "a.js")) == (["a.js"], "const a=1;f(a)\n")


@pytest.mark.parametrize(("tool", "package"), [("eslint", "eslint"), ("biome", "@biomejs/biome")])
def test_a_missing_tool_is_named_with_its_fix(project, tool, package):
    assert f"npm install -D {package}" in project.run({"use": tool}).stdout


def test_npx_is_not_allowed_to_fetch_a_missing_tool(js):
    js.commit({"score": "1\n"})
    measure = {
        "command": "cat score || npx -y @biomejs/biome@0.0.0 check",
        "patterns": {"score": r"^(\d+)$"},
    }
    assert "Biome is not installed" in js.run({"use": "biome"}, measure=measure).stdout


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("DEBUG=eslint:eslint npx --no-install eslint .", "npx --no-install eslint"),
        ("make gen && npx -y eslint@9 src | tail", "npx --no-install eslint@9"),
        ("bun x eslint", "bun x --no-install eslint"),
        ("pnpx eslint@9 .", "pnpm exec eslint"),
        ("if A='b c' eslint .; then echo eslint passed; fi", "A='b c' eslint"),
        ("bunx eslint", "bunx --no-install eslint"),
        ("pnpm dlx eslint@9 .", "pnpm exec eslint"),
        (
            "node node_modules/eslint/bin/eslint.js -c eslint.config.js",
            "node node_modules/eslint/bin/eslint.js",
        ),
    ],
)
def test_the_measurements_launcher_is_kept_but_may_not_download(command, program):
    assert never_downloading(find_invocation(command, ESLint.pattern).program, "eslint") == program


def test_edits_that_touch_wait_and_a_byte_order_mark_can_go():
    assert edited("abcd", [TextEdit(2, 3, "y"), TextEdit(0, 2, "x")]) == "xcd"
    assert edited("\ufeff😀\r\nb", [TextEdit(-1, 0, ""), TextEdit(4, 5, "c")]) == "😀\r\nc"
