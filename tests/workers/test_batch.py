import math
import random

import pytest
from pydantic import ValidationError

from improve.recipe.worker import WorkerSpec
from improve.record.events import Iteration
from improve.workers.fixers.batch import next_batch, target_of

SETTINGS = '[lint]\nselect = ["F401", "F541", "E711", "W292"]\n'


def play(rules, fails, unsafe=(), returning=()):
    """Give the batches tried, and the rules left. Fixing never clears a `returning` rule."""
    left, earlier, batches = list(rules), [], []
    while batch := next_batch(left, unsafe, earlier, 3):
        verdict = "revert" if fails(set(rules) - set(left) | set(batch)) else "keep"
        earlier.append(Iteration(len(earlier) + 1, "", verdict, target=target_of(batch)))
        left = [
            rule for rule in left if verdict == "revert" or rule not in batch or rule in returning
        ]
        batches.append(batch)
        assert len(batches) < 1000
    return batches, set(left)


def test_any_set_of_bad_rules_is_isolated_and_all_others_are_kept():
    for seed in range(200):
        dice = random.Random(seed)
        rules = [f"R{number}" for number in range(dice.randint(1, 30))]
        bad = set(
            dice.sample(rules, min(len(rules), dice.choice([0, 1, 2, dice.randint(0, len(rules))])))
        )
        batches, left = play(
            rules, bad.intersection, dice.sample(rules, dice.randint(0, len(rules)))
        )
        assert left == bad, seed
        assert all(batches.count([rule]) == 1 for rule in bad), seed
        assert len(batches) <= min(1 + len(bad) * (math.log2(len(rules)) + 5), 3 * len(rules)), seed


def test_it_ends_whatever_the_verdicts_even_if_findings_keep_returning():
    for seed in range(50):
        dice = random.Random(seed)
        assert (
            len(play("abcdefgh", lambda _, dice=dice: dice.random() < 0.5, "gh", "abcdefgh")[0])
            < 100
        )


def test_safe_fixes_go_first_and_a_half_that_must_fail_is_not_tried_whole():
    batches, _ = play("abcdef", {"c"}.intersection, unsafe="abcd")
    assert list(map("".join, batches)) == ["efabcd", "ef", "ab", "c", "d"]


def test_of_two_rules_that_fail_only_together_one_is_kept():
    assert play("abcd", {"a", "d"}.issubset)[1] == {"d"}


def test_a_rule_that_was_salvaged_joins_no_batch():
    assert next_batch("abc", (), [Iteration(1, "", "keep", target="a", salvaged=True)], 3) == [
        "b",
        "c",
    ]


@pytest.mark.parametrize("name", ["doctest", "claude"])
def test_other_workers_refuse_the_option(name):
    with pytest.raises(ValidationError, match=f"the {name} worker has no such option"):
        WorkerSpec(use=name, batch=True)


def test_all_rules_are_one_attempt_whose_note_names_the_unsafe_ones(empty):
    empty.commit(
        {"ruff.toml": SETTINGS, "a.py": "import os\nimport re\n\nx = f'a'\ny = x == None\n"}
    )
    run = empty.run({"use": "ruff", "batch": True, "unsafe": True}, extends="lint", guards=None)
    assert (run.column("action"), run.json["result"]) == (
        ["Fix 3 rules (F401, F541, E711) in 1 file"],
        "ACHIEVED",
    )
    assert (
        "Ruff marks 1 of these fixes as unsafe (E711): they may change behaviour."
        in run.column("notes")[0]
    )


def test_a_resumed_run_goes_on_halving_and_only_a_single_rule_is_salvaged(empty):
    files = {"a.py": "from os import sep\n\nx = f'a'\n", "b.py": "import os\n\nx = 1"}
    empty.commit(files | {"ruff.toml": SETTINGS})
    worker, guards = {"use": "ruff", "batch": True}, [{"run": "grep -q sep a.py"}]
    assert empty.run(worker, "--max-iterations", 1, extends="lint", guards=guards).column(
        "verdict"
    ) == ["revert"]
    run = empty.improve("resume", "--json", "--max-iterations", 9)
    assert run.column("action")[1:3] == [
        "Fix F401 (unused-import) in 2 files (in part)",
        "Fix 2 rules (F541, W292) in 2 files",
    ]
    assert (run.json["best"]["errors"], run.json["stop"]) == (1, "exhausted")
    assert "Reverted: F401 (improve show 4). " in run.json["reason"]


def test_a_rule_that_adds_a_finding_is_left_out_of_its_file_and_the_batch_is_kept(empty):
    settings = 'line-length = 20\n[lint]\nselect = ["F401", "E501", "E711"]\n'
    full_row = "full_row = x != None"  # `is not` makes it too long
    files = {"a.py": f"import os\n\nx = 1\n{full_row}\n", "b.py": "x = 1\ny = x != None\n"}
    empty.commit(files | {"ruff.toml": settings})
    run = empty.run({"use": "ruff", "batch": True, "unsafe": True}, extends="lint", guards=None)
    assert run.column("verdict") == ["keep", "revert"]
    assert run.column("action")[0] == "Fix 2 rules (F401, E711) in 2 files"
    assert run.column("action")[1] == "Fix E711 (none-comparison) in 1 file"
    assert run.json["best"]["errors"] == 1


@pytest.mark.parametrize(("options", "attempts"), [({}, 1), ({"batch": False}, 2)])
def test_a_slow_suite_brings_batches_unless_they_are_turned_off(
    empty, monkeypatch, options, attempts
):
    monkeypatch.setattr("improve.record.history.SLOW_SUITE", 0.2)
    empty.commit({"ruff.toml": SETTINGS, "a.py": "import os\n\nx = f'a'\n"})
    run = empty.run({"use": "ruff"} | options, extends="lint", guards=[{"run": "sleep 0.2"}])
    assert run.column("verdict") == ["keep"] * attempts
