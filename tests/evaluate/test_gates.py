"""Formatters and `findings` guards, in real runs with Ruff and ESLint."""

import json

import pytest

from tests.support.following import package
from tests.support.project import steps

RUFF = {
    "Makefile": "lint:\n\truff check .\n\truff format --check .\n",
    "ruff.toml": '[lint]\nselect = ["F"]\n',
    ".gitignore": ".ruff_cache\n",
    "a.py": "x = 1\n",
}
GAIN = "echo 11 > score"


def kept(project, outcome, path):
    return project.git("show", f"{outcome.json['head']}:{path}") + "\n"


def attached(project, outcome, iteration, name):
    return project.read(f".improve/runs/{outcome.json['run']}/{iteration}/{name}")


@pytest.mark.parametrize("flags", [(), ("--in-place",), ("--jobs", 2)])
def test_touched_files_are_formatted_unless_they_were_unformatted_before(project, flags):
    project.commit(RUFF | {"ugly.py": "x=1\n", "untouched.py": "x=1\n"})
    worker = f"{GAIN}; for f in a.py ugly.py './-new one.py'; do echo y=2 >> \"$f\"; done"
    outcome = project.run(worker, *flags, gates=True, max_iterations=2 if "--jobs" in flags else 1)
    assert outcome.column("verdict")[0] == "keep"
    assert kept(project, outcome, "a.py") == "x = 1\ny = 2\n"
    assert kept(project, outcome, "-new one.py") == "y = 2\n"
    assert kept(project, outcome, "ugly.py") == "x=1\ny=2\n"
    assert "untouched.py" not in project.changed_files(outcome)


def test_a_file_that_was_formatted_is_not_taken_for_a_byproduct(project):
    project.commit(RUFF)
    formats_at_best = f"{GAIN}; echo y=2 >> ugly.py"
    project.commit({"ugly.py": "x=1\ny=2\n"})
    worker = steps(formats_at_best, "echo 12 > score; printf 'x = 1\\ny = 2\\n' > ugly.py")
    outcome = project.run(worker, gates=True, max_iterations=2)
    assert kept(project, outcome, "ugly.py") == "x = 1\ny = 2\n"


def test_a_change_that_formatting_undoes_is_unchanged(project):
    project.commit(RUFF)
    outcome = project.run("echo x=1 > a.py", gates=True, max_iterations=1)
    assert outcome.column("outcome") == ["unchanged"]
    assert outcome.column("metrics") == [None]


def test_held_work_is_formatted_with_the_attempt_that_is_kept(project):
    project.commit(RUFF)
    outcome = project.run(steps("echo y=2 > b.py", GAIN), gates=True, tolerate=1, max_iterations=2)
    assert outcome.column("verdict") == ["hold", "keep"]
    assert kept(project, outcome, "b.py") == "y = 2\n"


def test_a_new_finding_is_refused_and_the_next_prompt_lists_only_that(project):
    project.commit(RUFF | {"a.py": "import os\nimport re\nimport sys\n"})
    worker = steps(f"{GAIN}; printf 'import sys\\nprint( nope )\\n' > a.py", GAIN)
    outcome = project.run(worker, gates=True, max_iterations=2)
    assert outcome.column("verdict") == ["revert", "keep"]
    assert outcome.attempts[0]["reason"].startswith("Ruff has 1 new finding: a.py:3: F821")
    assert "F401" not in attached(project, outcome, 1, "output.txt")
    prompt = attached(project, outcome, 2, "prompt.md")
    assert "    print(nope)" in prompt
    assert "Ruff must show no new finding" in prompt
    assert "with Ruff's import rules, ruff format" in prompt
    assert "Ruff must show no new finding: ruff check --no-fix" in prompt


def test_salvage_leaves_out_the_files_with_new_findings_and_formats_the_rest(project):
    project.commit(RUFF)
    worker = f"{GAIN}; echo y=2 >> a.py; echo import os > b.py; echo import os > z.py"
    outcome = project.run(worker, gates=True, salvage=True, max_iterations=1)
    assert project.changed_files(outcome) == ["a.py", "score"]
    assert kept(project, outcome, "a.py") == "x = 1\ny = 2\n"


@pytest.mark.parametrize(("gates", "verdict"), [(True, "revert"), (False, "keep")])
def test_the_goals_own_linter_may_not_trade_two_findings_for_one(project, gates, verdict):
    project.commit(RUFF | {"a.py": "import json\nimport os\nimport sys\n\njson.dumps(1)\n"})
    keys = {"goal": "errors == 0", "measure": "ruff", "gates": gates, "max_iterations": 1}
    assert project.run("sed -i 1,4d a.py", **keys).column("verdict") == [verdict]


def test_a_gate_that_cannot_run_is_named_and_not_counted(project):
    project.commit({"Makefile": "lint:\n\tpyright\n\trustfmt --check a.rs\n\tyamllint .\n"})
    project.commit({"a.py": "", "a.rs": ""})
    outcome = project.run(GAIN, gates=True, max_iterations=1)
    assert outcome.column("verdict") == ["keep"]
    assert any(note.startswith("Pyright cannot run here") for note in outcome.json["notes"])
    report = project.improve("report", "--format", "md").stdout
    assert "Not run, because it failed at the baseline: rustfmt, Pyright." in report
    assert "which were not run: yamllint." in report
    assert "8 passed, 2 not run" in report
    assert "Pyright" not in attached(project, outcome, 1, "prompt.md")


def test_another_version_does_not_stand_in_for_one_that_cannot_be_supplied(project):
    project.commit(RUFF | {"requirements.txt": "ruff==0.0.0\n"})
    keys = {"gates": True, "max_iterations": 1, "env": {"PIP_NO_INDEX": "1"}}
    outcome = project.run(f"{GAIN}; echo 'import  os' > b.py", **keys)
    assert kept(project, outcome, "b.py") == "import  os\n"
    assert sum("could not be supplied" in note for note in outcome.json["notes"]) == 3


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"guards": [{"findings": "pyright"}]}, "Pyright is not installed"),
        ({"format": "no-such-formatter"}, "the formatter exited with 127"),
    ],
)
def test_what_the_user_wrote_must_run_at_the_baseline(project, keys, says):
    outcome = project.run(GAIN, **keys)
    assert says in outcome.json["error"]


def test_a_gate_with_no_reading_refuses_and_one_with_no_items_is_counted(project):
    project.commit({"count": "2\n"})
    findings = {"command": "cat count", "patterns": {"todos": r"^(\d+)$"}}
    worker = steps(*(f"{GAIN}; echo {value} > count" for value in ("none", 3, 2)))
    outcome = project.run(worker, guards=[{"findings": findings}], max_iterations=3)
    assert outcome.column("verdict") == ["revert", "revert", "keep"]
    assert "gave no reading" in outcome.attempts[0]["reason"]
    assert "went from 2 to 3" in outcome.attempts[1]["reason"]


def test_a_finding_that_best_has_too_at_a_second_look_is_not_new(project):
    flag = project.outside / "built"
    command = f"test ! -e {flag} || echo 'a.py:1:1: X100 needs the build'"
    findings = {"command": command, "patterns": {"errors": {"pattern": "X100", "pick": "count"}}}
    outcome = project.run(
        f"{GAIN}; touch {flag}", guards=[{"findings": findings}], goal="score > 10"
    )
    assert outcome.json["result"] == "ACHIEVED"


def test_a_formatter_that_fails_on_a_file_refuses_the_attempt_with_its_words(project):
    command = 'if grep -l bad "$@"; then echo cannot parse; exit 2; fi'
    project.commit({"old.txt": "bad\n"})
    worker = steps(f"{GAIN}; echo bad > new.txt", f"{GAIN}; echo more >> old.txt")
    outcome = project.run(worker, format=command, max_iterations=2)
    assert outcome.column("verdict") == ["revert", "keep"]
    assert outcome.attempts[0]["reason"].startswith("on new.txt, ")
    assert outcome.attempts[0]["reason"].endswith("exited with 2: cannot parse")


def test_a_recipes_formatter_gets_only_the_files_of_its_language(project):
    project.commit({"a.py": "x = 1\n"})
    worker = f"""{GAIN}; echo '{{"a":1}}' > b.json; echo y=2 > b.py"""
    outcome = project.run(worker, format="ruff format -n", max_iterations=1)
    assert kept(project, outcome, "b.json") == '{"a":1}\n'
    assert kept(project, outcome, "b.py") == "y = 2\n"


def test_a_fix_takes_along_what_it_exposes_of_a_waiting_rule_in_its_own_files(project):
    typed = "from typing import List\n\nx: List[int] = []\ny: List[int] = []\n"
    settings = 'target-version = "py310"\n[lint]\nselect = ["F401", "UP006"]\n'
    project.commit(RUFF | {"ruff.toml": settings, "a.py": typed, "b.py": "import os\n"})
    keys = {"goal": "errors == 0", "measure": "ruff", "gates": True, "max_iterations": 1}
    outcome = project.run({"use": "ruff"}, **keys)
    assert project.changed_files(outcome) == ["a.py"]
    assert kept(project, outcome, "a.py") == "x: list[int] = []\ny: list[int] = []\n"


@pytest.fixture
def with_debt(node_project):
    listed = {"a.js": {"no-var": {"count": 2}}, "b.js": {"no-debugger": {"count": 1}}}
    node_project.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package({"lint": "eslint ."}, ["eslint"], type="module"),
            "eslint.config.js": 'export default [{rules: {"no-var": 2, "no-debugger": 2}}];\n',
            "eslint-suppressions.json": json.dumps(listed),
            "a.js": "export function f() {\n  var a = 1;\n  var b = 2;\n  return a + b;\n}\n",
            "b.js": "debugger;\n",
            "score": "10\n",
        }
    )
    return node_project


def test_listed_debt_is_worked_on_and_the_file_is_pruned(with_debt):
    outcome = with_debt.improve("run", "lint", "--worker", "eslint", "--json")
    assert (outcome.json["baseline"]["errors"], outcome.json["best"]["errors"]) == (3, 1)
    left = json.loads(kept(with_debt, outcome, "eslint-suppressions.json"))
    assert left == {"b.js": {"no-debugger": {"count": 1}}}
    assert with_debt.improve("verify").code == 0


def test_as_a_gate_the_file_is_the_runners_and_its_entries_stay_with_their_files(with_debt):
    changes = ("echo {} > eslint-suppressions.json", "mv b.js c.js", "echo > b.js")
    worker = steps(*(f"{GAIN}; {change}" for change in changes))
    outcome = with_debt.run(worker, gates=True, max_iterations=3)
    assert outcome.column("verdict") == ["revert", "revert", "keep"]
    assert "eslint-suppressions.json is protected" in outcome.attempts[0]["reason"]
    assert "c.js:1: no-debugger" in outcome.attempts[1]["reason"]
    assert list(json.loads(kept(with_debt, outcome, "eslint-suppressions.json"))) == ["a.js"]


def test_biome_lays_out_a_new_file_and_sorts_its_imports(node_project):
    files = {"package.json": package({"lint": "biome ci"}, ["@biomejs/biome"]), "score": "10\n"}
    node_project.commit(files | {".gitignore": "node_modules\n"})
    source = "import b from 'b'\\nimport a from 'a'\\na(b)\\n"
    outcome = node_project.run(f'{GAIN}; printf "{source}" > n.js', gates=True, max_iterations=1)
    assert kept(node_project, outcome, "n.js").startswith('import a from "a";\nimport b from "b";')


def test_imports_are_sorted_where_the_project_has_that_rule(project):
    project.commit(RUFF | {"ruff.toml": '[lint]\nselect = ["I"]\n'})
    worker = f"{GAIN}; printf 'import sys\\nimport os\\n' > new.py"
    outcome = project.run(worker, gates=True, max_iterations=1)
    assert kept(project, outcome, "new.py") == "import os\nimport sys\n"


def test_two_formatters_that_undo_each_other_refuse_the_attempt(project):
    formatters = [{"command": f"sed -i s/{a}/{b}/", "files": "*.md"} for a, b in ("xy", "yx")]
    outcome = project.run(f"{GAIN}; echo x > a.md", format=formatters, max_iterations=1)
    assert "undo each other in a.md" in outcome.attempts[0]["reason"]
    assert "-y\n+x" in attached(project, outcome, 1, "output.txt")


def test_a_later_formatters_work_is_shown_to_an_earlier_one(project):
    formatters = [{"command": f"sed -i s/{a}/{b}/", "files": "*.md"} for a, b in ("yz", "xy")]
    outcome = project.run(f"{GAIN}; echo x > a.md", format=formatters, max_iterations=1)
    assert kept(project, outcome, "a.md") == "z\n"


def test_a_failing_test_and_a_finding_are_told_together(empty):
    empty.commit(RUFF | {"fees.py": "def fee():\n    return 7\n"})
    tests = "".join(f"\n\ndef test_{n}():\n    assert fees.fee() == {n}\n" for n in (7, 8))
    (empty.outside / "new").write_text(f"import os\n\nimport fees\n{tests}")
    outcome = empty.run(
        f"cp {empty.outside}/new test_fees.py", extends="coverage", max_iterations=1
    )
    assert "test_8; and without those, Ruff has 1 new finding" in outcome.attempts[0]["reason"]
    assert "F401" in attached(empty, outcome, 1, "output.txt")
