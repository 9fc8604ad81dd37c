"""A project can keep a preset in a file, and name it by path."""

import pytest

from tests.support.project import steps

TODO = """\
command: grep -c TODO notes.txt
patterns: {errors: '^(\\d+)$'}
exit_codes: [0, 1]
settings: {files: [todo.ini]}
"""
FOLLOWED = f"""{TODO}
detect: {{language: python, name: todo, call: todo, program: todo}}
recipes:
  lint:
    measure: {{command: 'cat {{{{arguments}}}} | grep -c TODO'}}
"""


def test_a_run_uses_it_and_no_worker_may_change_it_or_its_tools_settings(empty):
    recipe = "goal: errors == 0\nmeasure: ../tools/todo.yaml"
    empty.commit({"recipes/r.yaml": recipe, "tools/todo.yaml": TODO, "notes.txt": "TODO\n"})
    fix = "echo done > notes.txt"
    worker = steps(f"{fix}; echo >> tools/todo.yaml", f"{fix}; touch todo.ini", fix)
    run = empty.improve("run", "recipes/r.yaml", "--json", "--worker-command", worker)
    assert run.column("outcome") == ["rejected", "rejected", "improved"]
    (empty.root / "tools/todo.yaml").unlink()
    assert "ACHIEVED" in empty.improve("report").stdout


def test_it_can_follow_the_projects_call(empty):
    files = {"Makefile": "lint:\n\ttodo a b\n", "a": "TODO\n", "b": "TODO\n", "todo.yaml": FOLLOWED}
    empty.commit(files | {"r.yaml": "extends: lint\nmeasure: {preset: todo.yaml}"})
    measured = empty.improve("measure", "r.yaml", "--json")
    assert measured.json["metrics"] == {"errors": 2}
    assert "Its linter is todo (Makefile)" in measured.stderr


def test_it_can_extend_a_bundled_one(empty):
    preset = "extends: flake8\ncommand: \"echo 'a.py:1:1: X1 odd'; exit 1\""
    empty.commit({"odd.yaml": preset, "r.yaml": "extends: lint\nmeasure: {preset: ./odd.yaml}"})
    assert empty.improve("measure", "r.yaml", "--json").json["metrics"] == {"errors": 1}


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        (None, "r.yaml:2: there is no preset at p.yaml"),
        ("extends: flake", "p.yaml:1: extends: there is no bundled preset 'flake'. Did you mean"),
        (f"{TODO}recipes: {{lint: {{}}}}", "p.yaml:1: detect: this key is required"),
        (FOLLOWED.replace("python", "cobol"), "p.yaml:6: detect.language: expected"),
        (FOLLOWED.replace("call: todo", "call: '('"), "p.yaml:6: detect.call: "),
        (TODO.replace("exit_codes", "exit_code"), "p.yaml:3: "),
        (TODO.replace("(\\d+)", "\\d+"), "p.yaml:2: patterns.errors: the pattern has no group"),
    ],
)
def test_a_mistake_is_named_where_it_stands(empty, preset, message):
    empty.write({"r.yaml": "extends: lint\nmeasure: {preset: p.yaml}"})
    empty.write({"p.yaml": preset} if preset else {})
    refused = empty.improve("measure", "r.yaml")
    assert (refused.code, message in refused.stderr) == (2, True), refused.stderr
