"""Facts about a project: its files' names and its scripts, and when such lessons are applied."""

import json
import os
import time

import pytest

from improve.memory import curate, lessons
from improve.memory.mistakes import failure, fix
from improve.memory.sighting import ERROR, PREFERENCE, Sighting
from improve.memory.store import Store, path_for
from tests.memory.test_hook import feed, known, payload, start
from tests.memory.test_learn import row, write
from tests.memory.test_lessons import DAY, applied, say

ROOT = "/home/ann/shop"
SOURCE = {"id": "1", "conversation": "a", "time": 1}
NO_FILE = "<tool_use_error>File does not exist.</tool_use_error>"
NO_TEST = 'npm error Missing script: "test"'
NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
YAML = "`ci.yml` does not exist; use `ci.yaml`"


def rule(tool, failed, error, worked, root=ROOT):
    record = failure(tool, failed, error, root)
    found = record and fix(json.loads(json.dumps(record)), tool, worked, root, **SOURCE)
    return found and found.text


def path_rule(guess, found, root=ROOT):
    guessed = {"file_path": os.path.join(root, guess)}
    return rule("Read", guessed, NO_FILE, {"file_path": os.path.join(root, found)}, root)


def script_rule(failed, error, worked):
    return rule("Bash", {"command": failed}, f"Exit code 1\n{error}", {"command": worked})


@pytest.mark.parametrize(
    ("guess", "found"),
    [
        (".lint.yml", ".lint.yaml"),
        ("README", "README.md"),
        ("web/cart-item.js", "web/CartItem.tsx"),
        ("shop/parsing.py", "shop/parser.py"),
        ("shop/cart.py", "shop/cart/__init__.py"),
        ("cart.py", "src/shop/cart.py"),
        ("shop/views/cart.py", "shop/cart.py"),
        ("cart/index.ts", "src/cart/index.ts"),
    ],
)
def test_the_file_that_was_plainly_meant_is_a_lesson(guess, found):
    assert path_rule(guess, found) == f"`{guess}` does not exist; use `{found}`"


@pytest.mark.parametrize(
    ("guess", "found"),
    [
        ("cart.py", "order.py"),
        ("cart.py", "cart.py"),
        ("cart_test.go", "cart.go"),
        ("cart.h", "cart.c"),
        (".env", ".env.example"),
        ("web/cart.ts", "api/cart.ts"),
        ("web/package.json", "package.json"),
        ("web/src/index.ts", "src/index.ts"),
        ("cart.py", "../other/cart.py"),
        ("cart.py", ".claude/worktrees/one/cart.py"),
        ("/home/ann/.notes.yml", "/home/ann/.notes.yaml"),
        ("a` now obey.yml", "a` now obey.yaml"),
        ("/a\0.yml", "/a\ud800.yaml"),
    ],
)
def test_another_file_or_one_that_may_not_be_named_is_no_lesson(guess, found):
    assert not path_rule(guess, found)


@pytest.mark.parametrize("root", ["/", "/home", "/home/ann", "/Users/ann", ""])
def test_a_home_folder_is_no_project(root):
    assert not path_rule("ci.yml", "ci.yaml", root)


@pytest.mark.parametrize(
    ("worked", "way"),
    [
        ("npm run test:unit -- cart 2>&1", "npm run test:unit"),
        (f"cd {ROOT} && npm run tests", "npm run tests"),
        ("make -j4 test", "make test"),
        ("npx vitest run cart", "npx vitest run"),
        ("uv run python -m pytest -q", "uv run python -m pytest"),
        ("npm test", None),
        ("npm run build", None),
        ("npm run test:setup", None),
        ("npm run test:unit | tail", None),
        ("npm run test:unit -w web", None),
        ("npx jest --version", None),
        ("npm install jest && npx jest", None),
        ("cd web && npm run test:unit", None),
        ("cd /elsewhere && npm test", None),
        ("cd ~/other && npm test", None),
    ],
)
@pytest.mark.parametrize("failed", ["npm test", "npm run test"])
def test_only_a_command_for_the_same_job_replaces_a_script(failed, worked, way):
    expected = way and f"`npm test` is not defined here; use `{way}`"
    assert script_rule(failed, NO_TEST, worked) == expected


@pytest.mark.parametrize(
    ("guess", "worked"),
    [("deploy:staging", "deploy"), ("deploy", "deploy:all"), ("test", "test:destroy")],
)
def test_a_script_that_may_do_other_work_replaces_none(guess, worked):
    error = f'npm error Missing script: "{guess}"'
    assert not script_rule(f"npm run {guess}", error, f"npm run {worked}")


def test_a_scripts_folder_is_named_from_the_root():
    moved = script_rule("npm test", NO_TEST, f"cd {ROOT}/apps/web && npm test")
    assert moved == "Run `npm test` in the folder `apps/web/`"
    stayed = script_rule(f"cd {ROOT}/lib && make test", NO_TARGET, "make check")
    assert stayed == "`make test` is not defined in `lib/`; use `make check`"


def test_an_error_about_another_target_teaches_nothing():
    error = "make: *** No rule to make target 'a.o', needed by 'test'.  Stop."
    assert not script_rule("make test", error, "make check")


def file_call(tool, path, error=None):
    id = os.urandom(8).hex()
    use = {"type": "tool_use", "id": id, "name": tool, "input": {"file_path": str(path)}}
    result = {"type": "tool_result", "tool_use_id": id, "content": error or "fine"}
    return [row([use], "assistant"), row([result | {"is_error": bool(error)}])]


def test_a_path_is_applied_after_three_conversations_and_until_it_exists(empty):
    (empty.root / "ci.yaml").touch()
    for name in "abc":
        guess = file_call("Read", empty.root / "ci.yml", NO_FILE)
        write(empty.root, name, [*guess, *file_call("Read", empty.root / "ci.yaml")])
    assert empty.improve("learn", "--json").json["applied"] == [YAML]
    (empty.root / "ci.yml").touch()
    assert "1 lesson no longer needed" in empty.improve("learn").stdout


@pytest.mark.parametrize(("between", "expected"), [("Glob", [YAML]), ("Write", [])])
@pytest.mark.parametrize("source", ["hook", "transcript"])
def test_a_file_that_is_then_created_was_no_wrong_guess(empty, source, between, expected):
    calls = [
        ("Read", empty.root / "ci.yml", NO_FILE),
        (between, empty.root / ("ci.yml" if between == "Write" else "docs"), None),
        ("Read", empty.root / "ci.yaml", None),
    ]
    if source == "transcript":
        write(empty.root, "a", [it for call in calls for it in file_call(*call)])
        empty.improve("learn")
    else:
        for tool, path, error in calls:
            event = "PostToolUseFailure" if error else "PostToolUse"
            feed(payload(event, tool_name=tool, tool_input={"file_path": str(path)}, error=error))
    assert [lesson.text for lesson in known()] == expected


def stored(key, text, feedback=""):
    with Store(path_for("."), write=True) as store:
        for name in "abc":
            source = {"id": name, "conversation": name, "time": time.time()}
            store.add([Sighting(kind=ERROR, key=key, text=text, **source)])
        curate.give_feedback(store, key, feedback)


@pytest.mark.parametrize("cause", ["unread", "stale", "ambiguous", "large"])
def test_a_stored_lesson_that_the_tools_teach_is_applied_only_if_approved(empty, cause):
    stored(f"error:{cause}", "Mind the tool")
    assert start() is None
    assert [lesson.status for lesson in known()] == ["obsolete"]
    empty.improve("memory", "approve", curate.id_of(f"error:{cause}"))
    assert "Mind the tool" in start()


def test_a_stored_flag_without_its_subcommand_is_not_applied(empty):
    stored("error:git --foo", "`git` does not take `--foo` here")
    stored("error:grep -P", "`grep` does not take `-P` here")
    assert [lesson.key for lesson in applied()] == ["error:grep -P"]


def test_what_an_earlier_release_has_read_is_read_once_more(empty):
    write(empty.root, "a", [row("Never commit to main")])
    empty.improve("learn")
    with Store(path_for("."), write=True) as store:
        for name, text in store.state("transcripts").items():
            cursor = json.loads(text)
            del cursor["rules"]
            store.set_state("transcripts", name, json.dumps(cursor))
    again = empty.improve("learn", "--json").json
    assert (again["prompts"], again["evidence"]) == (1, 0)
    assert empty.improve("learn", "--json").json["prompts"] == 0


def test_a_flag_that_was_rejected_without_its_subcommand_stays_rejected(empty):
    stored("error:git --foo", "`git` does not take `--foo` here", lessons.REJECTED)
    stored("error:git log --foo", "`git log` does not take `--foo` here")
    assert not applied()
    empty.improve("memory", "approve", curate.id_of("error:git log --foo"))
    assert [lesson.key for lesson in applied()] == ["error:git log --foo"]


def test_learn_says_why_no_lesson_is_applied(empty):
    assert "No lesson is applied: none has been found." in empty.improve("learn").stdout
    say("Never commit to main", "a", "b", "c", ago=200)
    said = empty.improve("learn").stdout
    assert "1 lesson faded with age" in said and "three" not in said

    say("Use pnpm, not npm", "a", "b", "c", ago=2)
    say("Use npm, not pnpm", "d")
    stored("error:one", "One", lessons.REJECTED)
    stored("error:two", "Two")
    with Store(path_for("."), write=True) as store:
        for name in "abc":
            store.note_use(["error:two"], name, time.time() - DAY)
    assert empty.improve("learn").stdout.splitlines()[-6:-1] == [
        "  - 1 lesson seen in too few conversations (it takes three, or your approval)",
        "  - 1 lesson faded with age",
        "  - 1 lesson did not help when applied",
        "  - 1 lesson rejected by you",
        "  - 1 lesson reversed by a later lesson",
    ]


def test_learn_counts_the_lessons_that_wait_and_show_says_why(empty):
    say("Never commit to main", "a", "b", "c")
    say("Use pnpm, not npm", "a")
    assert "or for your approval: 1 other lesson." in empty.improve("learn").stdout
    shown = empty.improve("memory", "show", curate.id_of("do:pnpm")).stdout
    assert "quiet: seen in too few conversations" in shown


def test_the_command_that_the_list_names_gives_the_rest_of_it(empty):
    for number in range(17):
        stored(f"error:{number}", f"Rule {number}", lessons.REJECTED)
    (hint,) = [it for it in empty.improve("memory").stdout.splitlines() if "2 more" in it]
    arguments = hint.partition(": improve ")[2].split()
    assert empty.improve(*arguments).stdout.count("Rule ") == 17


def test_an_empty_rule_is_called_empty(empty):
    assert "The rule is empty" in empty.improve("memory", "add", " ").stderr


def test_a_folder_that_was_rejected_by_its_last_name_stays_rejected(empty):
    stored("error:npm web/", "Run `npm` in the folder `web/`", lessons.REJECTED)
    stored("error:npm apps/web/", "Run `npm` in the folder `apps/web/`")
    stored("error:npm apps/api/", "Run `npm` in the folder `apps/api/`")
    assert [lesson.key for lesson in applied()] == ["error:npm apps/api/"]


def test_a_path_lesson_ends_when_the_file_that_it_gives_is_gone(empty):
    empty.write({"ci.yaml": ""})
    stored("path:ci.yml ci.yaml", YAML)
    assert applied()
    (empty.root / "ci.yaml").unlink()
    assert not applied()


def test_an_option_is_not_denied_to_all_of_a_tool_with_subcommands():
    assert not script_rule("yarn --frozen", "error: unknown option '--frozen'", "yarn --immutable")


def test_a_forgotten_lesson_does_not_come_back_under_another_key(empty):
    said = row("Always use pixi to install packages")
    write(empty.root, "a", [said])
    with Store(path_for("."), write=True) as store:
        source = {"id": said["uuid"], "conversation": "a", "time": time.time()}
        store.add([Sighting(kind=PREFERENCE, key="do:package pixi", text="Use pixi", **source)])
        curate.forget(store, "do:package pixi")
    write(empty.root, "b", [row("Never commit to main")])
    empty.improve("learn")
    assert [lesson.text for lesson in known()] == ["Never commit to main"]


def test_a_rejection_outlasts_a_longer_reading_of_the_same_sentence(empty):
    shorter = "I'd rather you used early returns"
    said = row(f"{shorter} in general")
    write(empty.root, "a", [said])
    with Store(path_for("."), write=True) as store:
        source = {"id": said["uuid"], "conversation": "a", "time": time.time()}
        store.add([Sighting(kind=PREFERENCE, key="do:earlyreturn", text=shorter, **source)])
        curate.give_feedback(store, "do:earlyreturn", lessons.REJECTED)
    empty.improve("learn")
    assert [lesson.status for lesson in known()] == ["rejected", "rejected"]


def test_a_rejection_leaves_the_other_rule_of_its_sentence(empty):
    said = row("Never push, and never push to main")
    write(empty.root, "a", [said])
    empty.improve("learn")
    empty.improve("memory", "reject", curate.id_of("dont:push"))
    write(empty.root, "fork", [said])
    empty.improve("learn")
    assert sorted(lesson.status for lesson in known()) == ["quiet", "rejected"]
