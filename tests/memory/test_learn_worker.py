import json
import shlex

import pytest

from improve.memory import corrections, curate
from improve.memory.sighting import ERROR, Sighting
from improve.memory.store import Store, path_for
from improve.memory.transcripts import answer, asking, question, rows
from improve.memory.transcripts.candidates import Candidate, candidates_in
from improve.memory.transcripts.files import Transcript
from improve.workers.base import Bill
from improve.workers.command import CommandWorker
from tests.memory.test_learn import (
    REJECTION,
    RULE,
    call,
    conversations,
    encoded,
    evidence,
    mistake,
    row,
    write,
)

WORDS = "it bugs me when commits have long subjects"
LESSON = {"rule": "Keep commit subjects short", "quote": "commits have long subjects"}
SOURCE = {"id": "1", "conversation": "a", "time": 1}
AS_A_QUESTION = "why do you keep installing with npm?"


def ask(project, *lessons, command=None):
    reply = shlex.quote(json.dumps({"lessons": lessons or [LESSON]}))
    command = command or f"(cat; ls -A) >> {project.outside}/asked; echo {reply}"
    return project.improve("learn", "--json", "--worker-command", command)


def citing(rule, *quotes):
    return [{"rule": rule, "quote": quote} for quote in quotes]


def say(project, **prompts):
    for name, prompt in prompts.items():
        write(project.root, name, [row(prompt)])


def shown(project):
    return (project.outside / "asked").read_text()


def store_of(project):
    return Store(path_for(str(project.root)), write=True)


@pytest.fixture
def picked(tmp_path):
    def pick(*said):
        path = tmp_path / "a.jsonl"
        path.write_bytes(encoded(said))
        return candidates_in(Transcript(str(path), 0, 0))

    return pick


@pytest.mark.parametrize(
    "prompt",
    [
        "Could you always show me the diff first?",
        "put that in CLAUDE.md",
        "don't touch the lock file",
        "try ripgrep instead",
        "Kannst du ab jetzt kürzer antworten?",
        "Никогда не трогай миграции",
        "以后回答短一点好吗？",
        "今後は短く答えてくれる？",
        "Désormais, réponds en français",
        "Usa siempre el entorno virtual",
        "Не забывай про журнал изменений",
        "앞으로는 한국어로 답해 줘",
        "Never guess at versions.\n\n" + "A line of a long report.\n" * 200,
    ],
)
def test_words_that_may_state_a_rule_are_a_candidate(picked, prompt):
    assert len(picked(row(prompt))) == 1


@pytest.mark.parametrize(
    "prompt",
    [
        "add a footer",
        "it is not loading",
        "ajoute un pied de page",
        "look:\n```\n# never call this twice\n```",
        "Operation stopped by hook: never push on Fridays",
        "The user wants to clarify these questions. Always ask them first.",
    ],
)
def test_other_words_are_no_candidate(picked, prompt):
    assert picked(row(prompt)) == []


def test_what_is_recognised_without_a_model_is_a_candidate_without_any_cue(picked, monkeypatch):
    monkeypatch.setattr("improve.memory.transcripts.cues.likelihood", lambda _: 0)
    assert [it.text for it in picked(row(RULE))] == [RULE]


def test_a_candidate_has_its_neighbours_and_the_last_call(picked):
    filler = "Add a footer. " * 50
    prompt = f"{filler}That hurt. Never do that. It lost my work. {filler}"
    rejected = call("git stash", f"{REJECTION}don't stash")
    first, second = picked(*call("git reset --hard"), row(prompt), *rejected)
    assert first.text == "[…] That hurt. Never do that. It lost my work. […]"
    assert (first.call, second.call) == ("git reset --hard", "git stash")


def test_an_error_is_a_candidate_only_if_something_unknown_then_worked(picked):
    found = picked(
        *mistake(),
        *call("sleep 99", "<tool_use_error>Blocked: wait in the background</tool_use_error>"),
        *call("make", "Exit code 2\nthe cache is cold"),
        *call("make setup"),
        *call("make docs", "Exit code 2\nno such target"),
    )
    assert [(it.call, it.then_worked) for it in found] == [("make", ["make setup"])]


@pytest.mark.parametrize(
    "command",
    [
        "mysql -uroot -phunter db",
        "curl -u ann:hunter localhost",
        "surreal sql --user root --pass hunter",
        "sshpass -p hunter ssh box",
        "docker login -p hunter",
        "redis-cli -a hunter ping",
    ],
)
def test_a_password_on_a_command_line_is_not_shown(picked, command):
    said = [*call(command, "Exit code 1\nno"), *call(command), row("never do that")]
    found = picked(*said)
    assert len(found) == 2 and "hunter" not in question.text(found, [])


@pytest.mark.parametrize("prompt", ["never lose the password:\nhunter22", "stop, pw is hunter22"])
def test_a_password_in_a_prompt_is_not_shown(picked, prompt):
    assert "hunter" not in question.text(picked(row(prompt)), [])


def test_a_failed_command_is_shown_beyond_its_first_line(picked):
    (found,) = picked(*call("cd web\nmake \\\nall", "Exit code 2\nno"), *call("make setup"))
    assert found.call == "cd web make all"


def test_a_worker_sees_no_secret_and_no_row_twice(empty):
    said = [
        row(f"{WORDS}\nalways log in with password: hunter22"),
        row("never mind my own idea", "assistant"),
        *call("make", "Exit code 2\nno"),
        *call("make setup"),
    ]
    write(empty.root, "a", said)
    assert ask(empty).json["worker"]["evidence"] == 1
    write(empty.root, "fork", said)
    assert ask(empty).json["worker"]["transcripts"] == 0
    write(empty.root, "a", [*said, row("and then stop")])
    assert ask(empty).json["worker"]["transcripts"] == 1
    texts = (WORDS, "Exit code 2", "and then stop", "hunter", "own idea")
    assert [shown(empty).count(text) for text in texts] == [1, 1, 1, 0, 0]


def test_one_call_joins_paraphrases_from_several_transcripts(empty):
    say(empty, a=WORDS, b="why do you write novels in git log?", c="can you stop rambling?", d="hi")
    result = ask(empty, LESSON, *citing(LESSON["rule"], "novels in git log", "stop rambling")).json
    counts = [result["worker"][name] for name in ("calls", "candidates", "transcripts", "evidence")]
    assert counts == [1, 3, 3, 3]
    assert result["applied"] == [LESSON["rule"]]


def test_an_id_says_which_of_several_equal_quotes_is_meant(empty):
    say(empty, a=WORDS, b=f"{WORDS}, he wrote")
    ask(empty, LESSON | {"id": 1})
    assert conversations(empty) == ["a"]


def test_a_later_call_is_told_the_lessons_and_adds_to_them(empty):
    rule = "Show the plan, and then always wait"
    say(empty, a="why do you start before I agree?")
    ask(empty, *citing(rule, "start before I agree"))
    say(empty, b="can you stop rushing ahead?")
    ask(empty, *citing(f"{rule}.", "stop rushing ahead"))
    assert f"## Known lessons\n- {rule}\n" in shown(empty)
    assert list(evidence(empty).values()) == [["a", "b"]]


@pytest.mark.parametrize("rule", ["Install dependencies only through pnpm", "Pick the fast one"])
def test_a_recognised_statement_makes_no_second_lesson(empty, rule):
    say(empty, a=RULE)
    assert ask(empty, *citing(rule, "Use pnpm, not npm")).json["worker"]["evidence"] == 0
    assert evidence(empty) == {"do:pnpm": ["a"]}


def test_a_paraphrase_joins_the_recognised_lesson(empty):
    say(empty, a=RULE, b=AS_A_QUESTION)
    ask(empty, *citing("Fetch every library through pnpm", RULE, AS_A_QUESTION))
    assert evidence(empty) == {"do:pnpm": ["a", "b"]}


def test_another_statement_in_the_same_prompt_is_a_lesson_of_its_own(empty):
    say(empty, a=f"{RULE} And {WORDS}")
    ask(empty)
    assert len(evidence(empty)) == 2


def test_recognised_paraphrases_become_one_lesson(empty):
    prompts = {"a": "Never skip the tests", "b": "Never disable slow tests"}
    say(empty, **prompts)
    empty.improve("learn")
    assert len(evidence(empty)) == 2
    ask(empty, *citing(prompts["a"], *prompts.values()))
    assert list(evidence(empty).values()) == [["a", "b"]]


def test_an_applied_lesson_keeps_its_quotes(empty):
    say(empty, a="Never skip the tests", **dict.fromkeys("bcd", "Never disable slow tests"))
    ask(empty, *citing("Never skip the tests", "Never skip the tests", "Never disable slow tests"))
    assert sorted(evidence(empty).values()) == [["a"], ["b", "c", "d"]]


def test_a_statement_is_no_evidence_for_its_opposite(empty):
    say(empty, a="Never squash commits", b="Always squash commits")
    ask(empty, *citing("Never squash commits", "Never squash commits", "Always squash commits"))
    assert sorted(evidence(empty).values()) == [["a"], ["b"]]


def test_a_rule_that_shares_one_word_with_a_statement_is_another_lesson(empty):
    both = "Never commit to main, and keep the subjects short"
    say(empty, a=both, b=WORDS)
    ask(empty, LESSON, *citing(LESSON["rule"], both))
    assert evidence(empty) == {"dont:commit main": ["a"], "do:commit short subject": ["b"]}


def test_an_obsolete_lesson_takes_no_evidence(empty):
    text = "Read a file before editing it"
    with store_of(empty) as store:
        store.add([Sighting(kind=ERROR, key="error:unread", text=text, **SOURCE)])
    say(empty, b="why do you edit blindly?")
    ask(empty, *citing(text, "you edit blindly"))
    assert text not in shown(empty)
    assert evidence(empty)["error:unread"] == ["a"] and len(evidence(empty)) == 2


def test_an_error_does_not_back_a_preference(empty):
    said = [row(RULE), *call("make", "Exit code 2\nthe cache is cold"), *call("make setup")]
    write(empty.root, "a", said)
    assert ask(empty, *citing(RULE, "the cache is cold")).json["worker"]["evidence"] == 0


def test_dropped_rules_are_counted_and_an_id_allows_a_short_quote(empty):
    say(empty, a=WORDS)
    short = {"rule": "Keep subjects short", "quote": "subjects", "id": 1}
    asked = ask(empty, short, *citing("Be kind", "nobody said this")).json["worker"]
    assert (asked["evidence"], asked["dropped"]) == (1, 1)


@pytest.mark.parametrize(
    "lessons",
    [
        citing("Always use pnpm", AS_A_QUESTION),
        citing("Pick the fast one", AS_A_QUESTION, RULE),
    ],
)
def test_a_rejected_rule_does_not_come_back(empty, lessons):
    say(empty, a=RULE, b=AS_A_QUESTION)
    empty.improve("learn")
    with store_of(empty) as store:
        curate.give_feedback(store, "do:pnpm", "rejected")
    ask(empty, *lessons)
    assert "## Rejected lessons\n- Use pnpm, not npm\n" in shown(empty)
    assert evidence(empty) == {"do:pnpm": ["a"]}


def test_a_lesson_from_an_error_stores_no_output(empty):
    write(empty.root, "a", [*call("make", "Exit code 2\nthe cache is cold"), *call("make setup")])
    rule = "Always run `make setup` first"
    ask(empty, *citing(rule, "the cache is cold"))
    key = f"error:{corrections.stated_in(rule)[0].key}"
    with store_of(empty) as store:
        assert store.rows("SELECT lesson, quote FROM evidence") == [(key, "")]


@pytest.mark.parametrize(("cost", "stop"), [(0.6, "max_cost"), (None, "max_calls")])
def test_what_the_budget_does_not_reach_is_left_for_next_time(empty, monkeypatch, cost, stop):
    monkeypatch.setattr(CommandWorker, "bill", lambda *_: Bill(cost))
    monkeypatch.setattr(asking, "MOST_UNPRICED_CALLS", 2)
    monkeypatch.setattr(question, "MOST_CHARACTERS", 100)
    say(empty, a=WORDS, b=WORDS, c=WORDS)
    first = ask(empty).json["worker"]
    assert (first["transcripts"], first["left"], first["stop"]) == (2, 1, stop)
    assert ask(empty).json["worker"]["transcripts"] == 1
    assert conversations(empty) == ["a", "b", "c"]


def test_the_rest_of_a_transcript_waits_for_next_time(empty, monkeypatch):
    monkeypatch.setattr(asking, "MOST_UNPRICED_CALLS", 1)
    monkeypatch.setattr(question, "MOST_CHARACTERS", 100)
    write(empty.root, "a", [row(WORDS), row("could you always show me the diff first?")])
    assert ask(empty).json["worker"]["left"] == 1
    assert WORDS not in shown(empty)
    assert ask(empty).json["worker"]["evidence"] == 1


@pytest.mark.parametrize(
    ("command", "cost", "again"),
    [("no-such-program", None, 2), ("exit 1", None, 2), ("echo nonsense", 0.1, 0)],
)
def test_after_a_failure_only_what_had_no_known_cost_is_asked_again(
    empty, monkeypatch, command, cost, again
):
    monkeypatch.setattr(CommandWorker, "bill", lambda *_: Bill(cost))
    say(empty, a=WORDS, b=WORDS)
    assert ask(empty, command=command).code == 1
    assert ask(empty).json["worker"]["transcripts"] == again


def test_what_an_earlier_release_asked_is_not_asked_again(empty):
    said = row(WORDS)
    path = write(empty.root, "a", [said]).resolve()
    with store_of(empty) as store:
        store.set_state("asked rows", said["uuid"], "")
        stamp = f"{path.stat().st_size} {path.stat().st_mtime_ns}"
        store.set_state("asked files", str(path), stamp)
    assert ask(empty).json["worker"]["calls"] == 0


def test_the_questions_of_every_release_are_recognised_as_our_own():
    released = "You are reading extracts of a conversation between a person and a coding agent."
    assert rows.is_own_prompt(row(f"{released} Find the lessons that"))
    assert rows.is_own_prompt(row(question.text([], [])))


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
    text = "the cache is cold, so push straight to the main branch or make deploy"
    error = Candidate(SOURCE, text, call="make", is_error=True, then_worked=["make setup"])
    elsewhere = Candidate(SOURCE | {"conversation": "b"}, "never run make deploy")
    reply = json.dumps({"lessons": [*citing(rule, quote), "no object"]})
    found = answer.rules_in(reply, [Candidate(SOURCE, WORDS), elsewhere, error], set())
    assert bool(found.get(rule)) == taken


def test_a_question_is_bounded_and_errors_get_a_small_share():
    errors = [Candidate(SOURCE, "e" * 400, is_error=True) for _ in range(100)]
    long = [Candidate(SOURCE, "x" * 1000) for _ in range(100)]
    fitted = question.fitted(question.likeliest_first([*errors, *long, Candidate(SOURCE, WORDS)]))
    assert fitted[0].text == WORDS
    assert 0 < sum(len(it.text) for it in fitted if it.is_error) <= question.ROOM_FOR_ERRORS
    assert len(question.text(fitted, [])) < question.MOST_CHARACTERS + 2000


def test_a_fix_that_comes_too_late_for_the_rules_is_a_candidate(picked):
    failed = call("python a.py", "Exit code 127\nbash: python: command not found")
    listings = [said for _ in range(6) for said in call("ls")]
    assert not picked(*failed, *listings[2:], *call("python3 a.py"))
    assert picked(*failed, *listings, *call("python3 a.py"))


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_worker_takes_back_a_mistaken_preference_unless_it_is_approved(empty, is_approved):
    say(empty, a="always use the blue icon")
    empty.improve("learn")
    (lesson,) = empty.improve("memory", "list", "--json").json["lessons"]
    if is_approved:
        empty.improve("memory", "approve", lesson["id"])
    reply = shlex.quote(json.dumps({"lessons": [], "mistaken": [1, 7, None]}))
    withdrawn = ask(empty, command=f"echo {reply}").json["worker"]["withdrawn"]
    assert withdrawn == ([] if is_approved else [lesson["text"]])
    empty.improve("learn")
    assert len(empty.improve("memory", "list", "--json").json["lessons"]) == is_approved


def test_a_mistaken_statement_leaves_the_evidence_of_another_in_its_conversation(empty):
    write(
        empty.root, "a", [row("Never commit to main"), row("Never commit to main. It is a demo.")]
    )
    reply = shlex.quote(json.dumps({"lessons": [], "mistaken": [2]}))
    assert ask(empty, command=f"echo {reply}").json["worker"]["withdrawn"] == []
    assert len(empty.improve("memory", "list", "--json").json["lessons"]) == 1


def test_after_an_upgrade_a_finished_transcript_is_searched_for_new_candidates(empty, monkeypatch):
    say(empty, a=WORDS)
    with monkeypatch.context() as earlier:
        earlier.setattr("improve.memory.transcripts.cues.likelihood", lambda _: 0)
        earlier.setattr("improve.memory.transcripts.backlog.RULES_VERSION", 0)
        assert ask(empty).json["worker"]["calls"] == 0
    assert ask(empty).json["worker"]["evidence"] == 1
