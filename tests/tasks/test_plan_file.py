import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.errors import UsageError
from improve.tasks import order, plan_file
from tests.support.tasks import task


def plan(*tasks, **fields):
    return json.dumps({"tasks": list(tasks)} | fields, indent=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (plan(task("A"), task("A", title="Twin")), "2 tasks have the id A: 'Make A' and 'Twin'"),
        (
            plan(task("A", dependencies=["B"])),
            "tasks.json:4: A depends on B, and there is no such task",
        ),
        (
            plan(task("A", dependencies=["B"]), task("B", dependencies=["A"]), task("C")),
            "cycle: A → B → A",
        ),
        (plan(task("A", dependencies=["A"])), "cycle: A → A"),
        (plan(task("A", checks=[])), "task A: nothing says when it is done"),
        (
            plan(task("A", status="finished")),
            "task A: status: expected 'pending', 'done' or 'blocked'",
        ),
        (plan(task("A", priority="high")), "task A: priority: 'high' is not a number"),
        (plan(task("a b")), "id: use up to 60"),
        (plan({"title": "x"}), "task 1: id: this key is required"),
        (plan("x"), "task 1: expected an object"),
        (plan(), "there are no tasks"),
        (plan(task("A"), version=2), "has version 2"),
        ("[]", "expected an object"),
        ("", "It is empty"),
        (
            '{\n"tasks": [\n// first\n]}',
            "tasks.json:3: this is not valid JSON. Expecting value. JSON has no comments",
        ),
        ('{"goal": "x"\n"tasks": []}', "tasks.json:2: this is not valid JSON"),
        ('{"tasks": [{"id": 1}, {"id": 2,\n"id": 3}]}', "tasks.json:2: 'id' is given twice"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_plan_is_refused_with_place_and_cause(text, message):
    with pytest.raises(UsageError) as refused:
        plan_file.parse(text, "tasks.json")
    assert message in str(refused.value)


def test_writing_back_keeps_all_that_is_the_users(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "tasks.json"
    text = '{\n\t"owner": "Zoë",\n\t"tasks": ['
    text += '{"id": 7, "title": "a, ]", "checks": "true", "notes": "mine", "x": [1,],},],\n}'
    real.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    real.chmod(0o600)
    link.symlink_to(real)
    plan_file.set_statuses(link, {"7": ("blocked", "first")})
    plan_file.set_statuses(link, {"7": ("done", "second")})
    kept = {
        "id": 7,
        "title": "a, ]",
        "checks": "true",
        "notes": "mine\nimprove: second",
        "x": [1],
        "status": "done",
    }
    assert json.loads(real.read_bytes()) == {"owner": "Zoë", "tasks": [kept]}
    assert real.read_bytes().startswith('\ufeff{\r\n\t"owner": "Zoë"'.encode())
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["", ",", " ,\n"]))
def test_a_trailing_comma_never_changes_a_text(title, comma):
    fields = f'"id": "A", "description": {json.dumps(title)}, "title": "t", "checks": "x"'
    text = f'{{"tasks": [{{{fields}{comma}}}{comma}]}}'
    assert plan_file.parse(text, "tasks.json").tasks[0].description == title


@given(st.data())
def test_a_damaged_plan_is_read_or_refused(data):
    text = plan(task("A", priority=1), task("B", dependencies=["A"]))
    at, junk = (
        data.draw(st.integers(0, len(text))),
        data.draw(st.text('{}[]",:\\ 1null', max_size=4)),
    )
    try:
        assert plan_file.parse(
            text[:at] + junk + text[at + data.draw(st.integers(0, 9)) :], "tasks.json"
        ).tasks
    except UsageError as refused:
        assert str(refused).startswith("tasks.json")


def test_ready_tasks_go_by_priority_and_then_by_place():
    tasks = (
        task("A"),
        task("B", priority=2),
        task("C", priority="1", dependencies=["A"]),
        task("D", priority=2),
    )
    assert [ready.id for ready in order.ready(plan_file.parse(plan(*tasks), "x"))] == [
        "B",
        "D",
        "A",
    ]
