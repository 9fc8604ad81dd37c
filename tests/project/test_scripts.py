"""Following the scripts of a package.json."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.project.scripts import script_calls, scripts_in, with_scripts

SCRIPTS = {"lint": "yarn lint:js", "lint:js": "eslint src", "test": "jest", "loop": "npm run loop"}


@pytest.mark.parametrize(
    ("command", "written_out"),
    [
        ("npm run lint -- --quiet; npm ci", "eslint src --quiet; npm ci"),
        ("CI=1 npm run -s lint --silent 2>&1 | tail", "CI=1 eslint src 2>&1 | tail"),
        ("pnpm lint --rule 'semi: off'", "eslint src --rule 'semi: off'"),
        ("bash -c 'set -e; npm test | tail'", "bash -c 'set -e; jest | tail'"),
        ("npm run lint --loglevel silent", "eslint src"),
        ("npm --loglevel silent test lib", "jest lib"),
        ("timeout 9 sh -c 'npm t'", "timeout 9 sh -c jest"),
        ("a; ((npm t) || b) `npm t`", "a; ((jest) || b) `jest`"),
        ("echo $(npm t)", "echo $(jest)"),
        ("run-s 'lint:*' test", "eslint src && jest"),
        ("bun run test; bun test", "jest; bun test"),
        ("npm run loop", "npm run loop"),
        ("npm --prefix web test; pnpm eslint", "npm --prefix web test; pnpm eslint"),
    ],
)
def test_a_script_stands_for_its_text(tmp_path, command, written_out):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": SCRIPTS}), "utf-8-sig")
    assert with_scripts(command, tmp_path) == written_out


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"scripts": 1}', '{"scripts": {"a": 1}}'])
def test_a_broken_package_has_no_scripts(text):
    assert scripts_in(text) == {}


ARGUMENTS = st.lists(st.sampled_from(["run", "--", "-w", "-C", "--cwd=a", "-s", "a", "test", ""]))


@given(st.sampled_from(["npm", "pnpm", "yarn", "bun", "run-p"]), ARGUMENTS)
def test_a_call_holds_only_words_of_the_command(manager, arguments):
    for call in script_calls([manager, *arguments]):
        assert {call.name, *call.arguments, *call.fallback} <= set(arguments)
