import json
import shlex

import pytest

from improve.memory.transcripts import asking, digest
from improve.workers.base import Bill
from improve.workers.command import CommandWorker
from tests.memory.test_learn import call, conversations, row, write

WORDS = "it bugs me when commits have long subjects"
LESSON = {"rule": "Keep commit subjects short", "quote": "commits have long subjects"}
SOURCE = {"id": "1", "conversation": "a", "time": 1}


def ask(project, *flags, command=None):
    answer = shlex.quote(json.dumps({"lessons": [LESSON]}))
    command = command or f"(cat; ls -A) >> {project.outside}/asked; echo {answer}"
    return project.improve("learn", "--json", "--worker-command", command, *flags)


def test_a_worker_sees_a_redacted_digest_and_no_row_twice(empty):
    said = [
        row(WORDS),
        row("password: hunter22"),
        row("my own idea", "assistant"),
        *call("make", "Exit code 2\nno"),
    ]
    write(empty.root, "a", said)
    assert ask(empty).json["worker"]["evidence"] == 1
    write(empty.root, "fork", said)
    assert ask(empty).json["worker"]["transcripts"] == 0
    write(empty.root, "a", [*said, row("and then")])
    assert ask(empty).json["worker"]["transcripts"] == 1
    shown = (empty.outside / "asked").read_text()
    assert [
        shown.count(text) for text in (WORDS, "Exit code 2", "and then", "hunter", "own idea")
    ] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(("cost", "stop"), [(0.6, "max_cost"), (None, "max_calls")])
def test_what_the_budget_does_not_reach_is_left_for_next_time(empty, monkeypatch, cost, stop):
    monkeypatch.setattr(CommandWorker, "bill", lambda *_: Bill(cost))
    monkeypatch.setattr(asking, "MOST_UNPRICED_CALLS", 2)
    for name in "abc":
        write(empty.root, name, [row(WORDS)])
    first, second = ask(empty).json["worker"], ask(empty).json["worker"]
    assert (first["transcripts"], first["left"], first["stop"], second["transcripts"]) == (
        2,
        1,
        stop,
        1,
    )
    assert conversations(empty) == ["a", "b", "c"]


@pytest.mark.parametrize(("command", "again"), [("no-such-program", 1), ("echo nonsense", 0)])
def test_after_a_failure_only_what_cost_nothing_is_asked_again(empty, command, again):
    write(empty.root, "a", [row(WORDS)])
    assert ask(empty, command=command).code == 1
    assert ask(empty).json["worker"]["transcripts"] == again


@pytest.mark.parametrize(
    ("rule", "quote", "taken"),
    [
        ("Always run `make setup` first", "the cache is cold", True),
        ("Keep commit subjects short", "words that nobody said", False),
        ("Keep commit subjects short", "it", False),
        ("Always push straight to the main branch", "the cache is cold", False),
        ("Always run `make deploy` first", "the cache is cold", False),
        (None, [], False),
    ],
)
def test_a_finding_needs_a_real_quote_and_takes_nothing_from_an_error(rule, quote, taken):
    error = "the cache is cold, so push straight to the main branch or make deploy"
    shown = [digest.Extract(SOURCE, WORDS), digest.Extract(SOURCE, error, ["make", "make setup"])]
    found = digest.sightings(json.dumps({"lessons": [{"rule": rule, "quote": quote}]}), shown)
    assert {(it.kind, it.quote) for it in found} == ({("error", "")} if taken else set())


def test_a_digest_is_bounded_and_keeps_short_words_first():
    found = [
        *(digest.Extract(SOURCE, "x" * 1000) for _ in range(100)),
        digest.Extract(SOURCE, WORDS),
    ]
    text = digest.question(digest.fitted(found))
    assert WORDS in text
    assert len(text) < digest.MOST_CHARACTERS + 1000
