import json
import sqlite3
import time

import pytest
import yaml

from improve.memory import corrections, lessons, levels
from improve.memory.sighting import PREFERENCE, Sighting
from improve.memory.store import Store, path_for
from tests.support.project import steps
from tests.support.tasks import prompt

DAY = 86_400


def say(text, *conversations, ago=0):
    with Store(path_for("."), write=True) as store:
        for name in conversations:
            when = time.time() - ago * DAY
            assert store.add(
                corrections.preferences(text, id=f"{name}{text}", conversation=name, time=when)
            )


def listed(project):
    return {
        item["text"].rstrip("."): item
        for item in project.improve("memory", "list", "--json").json["lessons"]
    }


def applied(days_on=0):
    with Store(path_for(".")) as store:
        return lessons.applied(store, time.time() + days_on * DAY)


def test_three_conversations_apply_a_lesson_and_time_silences_it(project):
    say("Use pnpm, not npm", "a", "b")
    assert not applied()
    say("No, use pnpm, not npm!", "c")
    (lesson,) = listed(project).values()
    assert (lesson["status"], lesson["frequency"], lesson["effectiveness"], lesson["feedback"]) == (
        "applied",
        0.6,
        0.5,
        0.5,
    )
    assert (
        lesson["confidence"] == pytest.approx(0.35 * 0.6 + 0.40 * 0.5 + 0.25 * 0.5)
        and len(lesson["evidence"]) == 3
    )
    assert applied(60) and not applied(70)
    assert "No, use pnpm" in project.improve("memory", "show", lesson["id"][:4]).stdout
    assert "L0" in project.improve("memory").stdout


def test_a_reversal_supersedes_even_an_approved_rule_and_starts_the_count_again(project):
    say("Use pnpm, not npm", "a", "b", "c", ago=2)
    (old,) = listed(project).values()
    project.improve("memory", "approve", old["id"])
    say("Use npm, not pnpm", "d")
    assert not applied() and listed(project)[old["text"].rstrip(".")]["status"] == "superseded"
    say("Use pnpm, not npm", "e")
    assert not applied()


def test_approval_applies_at_once_rejection_lasts_and_forgetting_erases(project):
    say("Never commit to main", "a")
    (lesson,) = listed(project).values()
    project.improve("memory", "approve", lesson["id"])
    assert applied(1000)
    project.improve("memory", "reject", lesson["id"])
    say("Never commit to main", *"bcdefg")
    assert not applied()
    project.improve("memory", "forget", lesson["id"])
    assert listed(project) == {} and project.improve("memory", "approve", lesson["id"]).code == 1


def test_a_rejection_outlasts_a_change_of_the_key(project):
    rule = "Use node for scripts"
    with Store(path_for("."), write=True) as store:
        source = {"id": "old", "conversation": "old", "time": time.time()}
        store.add([Sighting(kind=PREFERENCE, key="do:nod script", text=rule, **source)])
    project.improve("memory", "reject", listed(project)[rule]["id"])
    say("From now on, use node for scripts", *"abcd")
    assert not applied()


def test_effectiveness_is_earned_by_each_lesson(project):
    say("Use pnpm, not npm", *"abc", ago=3)
    say("Never commit to main", *"abc", ago=3)
    with Store(path_for("."), write=True) as store:
        for name in "de":
            store.note_use(
                [it.key for it in lessons.applied(store, time.time())], name, time.time() - DAY
            )
    say("Never commit to main", *"de")
    scores = {"pnpm" in text: item["effectiveness"] for text, item in listed(project).items()}
    assert scores[True] > 0.5 > scores[False]


def test_lessons_group_lose_no_rule_export_and_dissolve(project):
    rules = [
        "use vitest",
        "tests go in tests/",
        "run tests after changes",
        "Never commit to main",
        "Squash commits before merging",
    ]
    for rule in rules:
        project.improve("memory", "add", rule)
    groups = {item["id"]: item for item in listed(project).values() if item["level"]}
    assert {name: item["level"] for name, item in groups.items()} == {
        "workflow": 2,
        "testing": 1,
        "git": 1,
    }
    text, keys = levels.for_prompt(applied())
    assert (
        all(text.count(rule) == 1 for rule in rules) and len(keys) == 5 and text.count("\n- ") == 1
    )

    assert project.improve("memory", "export").code == 0
    _, front, body = project.read(".claude/skills/project-workflow/SKILL.md").split("---\n")
    assert yaml.safe_load(front)["name"] == "project-workflow" and all(
        rule in body for rule in rules
    )
    assert project.improve("memory", "show", "workflow", "--json").json["level"] == 3
    project.improve("memory", "reject", groups["git"]["members"][0])
    assert [item["id"] for item in listed(project).values() if item["level"]] == ["testing"]
    project.write({".claude/skills/project-testing/SKILL.md": "mine"})
    assert "--force" in project.improve("memory", "export").stderr


def test_a_prompt_has_whole_lessons_within_its_limit_or_nothing(project):
    with Store(path_for("."), write=True) as store:
        texts = [f"Rule {n} " + "word " * 30 + "end" for n in range(40)]
        store.add(
            Sighting(id=c, kind=PREFERENCE, key=t, text=t, conversation=c, time=time.time())
            for t in texts
            for c in "abc"
        )
    text, keys = levels.for_prompt(applied())
    assert (
        1800 < len(text) <= 2000
        and all(key in text for key in keys)
        and levels.for_prompt([]) == ("", [])
    )


def test_reverts_with_one_cause_become_a_lesson_that_kept_attempts_confirm(project):
    bad, good = "echo 15 > score; echo 'def secret_source(' > x.py", "echo 15 > score"
    for _ in range(3):
        assert "## Lessons" not in prompt(project, project.run(bad, max_iterations=1), 1)
    project.improve("memory", "add", "Never commit to main")
    told = prompt(project, project.run(steps(good), name="another", max_iterations=1), 1)
    assert "syntax errors" in told and "commit to main" not in told and "earlier runs" not in told
    (lesson,) = (item for item in listed(project).values() if item["kind"] == "revert")
    assert (
        lesson["effectiveness"] > 0.5
        and b"secret_source" not in (project.root / ".improve/memory.db").read_bytes()
    )


def test_stores_are_separate_for_each_agent_and_hold_no_secret(project, monkeypatch):
    project.improve("memory", "add", "Use tabs")
    assert project.improve("memory", "add", "Always log in with password=hunter22").code == 2
    monkeypatch.setenv("IMPROVE_AGENT", "../Reviewer")
    assert listed(project) == {}
    project.improve("memory", "add", "Be brief")
    assert len(list(project.root.glob(".improve/memory*.db"))) == 2


@pytest.mark.parametrize(
    ("damage", "message"), [(None, "is left as it is"), ("user_version = 9", "newer improve")]
)
def test_a_store_that_cannot_be_read_is_reported_kept_and_stops_no_run(project, damage, message):
    project.improve("memory", "add", "Use tabs")
    path = project.root / ".improve/memory.db"
    if damage:
        sqlite3.connect(path).execute(f"PRAGMA {damage}").connection.close()
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    assert message in json.loads(project.improve("memory", "list", "--json").stdout)["error"]
    assert project.improve("memory", "add", "Be brief").code == 1
    run = project.run("echo 25 > score")
    assert run.code == 0 and message in run.stderr and path.read_bytes() == before
