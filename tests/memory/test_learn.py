import io
import json
import os
import re
import subprocess
import sys
import uuid
from datetime import datetime, timezone
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import improve
from improve.memory import corrections, curate, levels, mistakes
from improve.memory.store import Store, path_for
from improve.memory.transcripts import learn, lines, pool, rows
from improve.memory.transcripts.files import Transcript
from improve.memory.transcripts.mining import Cursor, mine
from improve.workspace import folders

RULE = "Use pnpm, not npm."
REJECTION = (
    "The user doesn't want to proceed with this tool use. "
    "To tell you how to proceed, the user said:\n"
)


def row(content, type="user", **keys):
    now = datetime.now(timezone.utc).isoformat()
    message = {"role": type, "content": content}
    return {
        "parentUuid": None,
        "type": type,
        "message": message,
        "uuid": str(uuid.uuid4()),
        "timestamp": now,
    } | keys


def call(command, error=None, **keys):
    id = uuid.uuid4().hex
    result = {
        "type": "tool_result",
        "tool_use_id": id,
        "content": error or "fine",
        "is_error": bool(error),
    }
    use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    return [row([use], "assistant"), row([result], **keys)]


def mistake():
    return [
        *call("python own.py", "Exit code 127\nbash: python: command not found"),
        *call("python3 own.py"),
    ]


def encoded(said, **keys):
    return "".join(json.dumps(keys | it) + "\n" for it in said).encode()


def write(cwd, name, said, session=None):
    path = (
        Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd)) / f"{name}.jsonl"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(said, cwd=str(cwd), sessionId=session or name))
    return path


def evidence(project):
    found = {}
    with Store(path_for(str(project.root))) as store:
        for key, conversation in store.rows("SELECT lesson, conversation FROM evidence"):
            found.setdefault(key, []).append(conversation)
    return found


def conversations(project):
    return sorted({name for names in evidence(project).values() for name in names})


def test_three_conversations_apply_a_lesson_and_a_second_pass_reads_nothing(empty):
    for name in "abc":
        write(empty.root, name, [row(RULE), *mistake()])
    first, second = empty.improve("learn"), empty.improve("learn", "--json").json
    assert "3 prompts and 3 tool errors" in first.stdout
    assert "  - `python` is not installed here; use `python3`" in first.stdout
    assert (second["unchanged"], second["bytes"], second["evidence"], len(second["applied"])) == (
        3,
        0,
        0,
        2,
    )


def test_without_transcripts_it_says_where_it_looked_and_writes_nothing(empty, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(empty.outside / "elsewhere"))
    write(empty.root, "a", [row(RULE)])
    assert "elsewhere/projects" in empty.improve("learn").stdout
    assert not os.path.exists(path_for(str(empty.root)))


@pytest.mark.parametrize(
    "flags", ["missing.jsonl", "--model m", "--worker ruff", "--worker claude --max-cost 0"]
)
def test_bad_arguments_are_refused(empty, flags):
    assert empty.improve("learn", *flags.split()).code == 2


def test_only_this_projects_conversations_are_read_unless_named(empty):
    (empty.root / "vendor/.git").mkdir(parents=True)
    for name, cwd in {
        "sub": empty.root / "web",
        "alike": f"{empty.root}-web",
        "inner": empty.root / "vendor",
    }.items():
        path = write(cwd, name, [row(RULE)])
    learn(empty.root)
    assert conversations(empty) == ["sub"]
    learn(empty.root, [path])
    assert conversations(empty) == ["inner", "sub"]


@pytest.mark.parametrize(
    "said",
    [
        [row(RULE, "assistant")],
        *([row(RULE, **{flag: True})] for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        [row(RULE, origin={"kind": "task-notification"})],
        [row(f"<command-name>/x</command-name>\n{RULE}")],
        [row(f"<system-reminder>\n{RULE}\n</system-reminder>")],
        [row(f"{levels._HEADING}\n{RULE}")],
        call("cat notes", f"Exit code 1\n{REJECTION}{RULE}"),
    ],
)
def test_what_no_person_typed_is_not_their_words(said):
    assert not [event for it in said for event in rows.events(it) if isinstance(event, rows.Words)]


def test_a_rejection_and_a_prompt_with_a_huge_image_carry_a_persons_words(empty):
    write(empty.root, "a", call("npm i", REJECTION + RULE))
    image = {"type": "image", "source": {"data": "QUJD" * lines.LONGEST_LINE}}
    write(
        empty.root,
        "b",
        [row("a b" * lines.LONGEST_LINE), row([image, {"type": "text", "text": RULE}])],
    )
    assert learn(empty.root).skipped_lines == 1
    assert conversations(empty) == ["a", "b"]


def test_our_own_workers_and_their_subagents_teach_nothing(empty):
    for n, opening in enumerate(rows.OWN_PROMPTS):
        write(empty.root, f"w{n}", [row(f"{opening} x"), row(RULE), *mistake()])
        write(empty.root, f"w{n}/subagents/agent-1", mistake())
    with folders.locked_folder("lint-20260101-3f9a", empty.root) as home:
        write(home / "project", "elsewhere", [row(RULE)])
    assert learn(empty.root, [Path.home() / ".claude"]).ignored == 2 * len(rows.OWN_PROMPTS) + 1


def test_the_marks_of_our_own_prompts_are_current():
    names = ("prompt/metric.py", "prompt/task.py", "judge/question.py", "tasks/planner.py")
    for opening, name in zip(rows.OWN_PROMPTS, names, strict=False):
        assert opening in (Path(improve.__file__).parent / name).read_text()


def test_a_subagents_errors_count_for_its_conversation(empty):
    write(empty.root, "a/subagents/agent-1", [row(RULE, isSidechain=True), *mistake()], session="a")
    learn(empty.root)
    assert evidence(empty) == {"error:python python3": ["a"]}


@pytest.mark.parametrize(
    "sign",
    [
        {"type": "queue-operation", "timestamp": "2100-01-01T00:00:00Z"},
        row("", promptId="1", turnPromptId="2"),
    ],
)
def test_a_fork_adds_nothing_for_its_copied_rows(empty, sign):
    said = [row(RULE), *mistake()]
    write(empty.root, "fork", [sign, *said])
    write(empty.root, "original", said)
    learn(empty.root)
    assert conversations(empty) == ["original"]


def test_a_replaced_or_truncated_file_is_read_again_and_a_deleted_one_forgotten(empty):
    for session, said in {"a": [row(RULE)], "b": [row(RULE), *mistake()], "c": [row(RULE)]}.items():
        path = write(empty.root, "same", said, session)
        learn(empty.root)
    assert conversations(empty) == ["a", "b", "c"]
    path.unlink()
    learn(empty.root)
    with Store(path_for(str(empty.root))) as store:
        assert not store.state("transcripts")


def mined(path, data, cursor):
    path.write_bytes(data)
    return mine(Transcript(str(path), len(data), 0), Cursor.parse(str(cursor)))


def test_a_file_gives_the_same_sightings_wherever_its_writer_paused(tmp_path):
    data, path = encoded([row(RULE), *mistake()]), tmp_path / "a.jsonl"
    whole = [vars(it) for it in mined(path, data, Cursor()).sightings]
    assert len(whole) == 2
    for cut in {
        *range(0, len(data), 17),
        *(end.start() + n for end in re.finditer(b"\n", data) for n in (0, 1)),
    }:
        first = mined(path, data[:cut], Cursor())
        second = mined(path, data, first.cursor)
        assert [vars(it) for it in first.sightings + second.sightings] == whole
        assert first.bytes + second.bytes == len(data)
        assert "own.py" not in str(first.cursor)


def test_a_late_or_simultaneous_success_is_no_fix(tmp_path):
    use, error, other, success = mistake()
    late = [use, error, *(it for _ in range(10) for it in call("ls")), other, success]
    for said in (late, [use, other, error, success]):
        assert not mined(tmp_path / "a.jsonl", encoded(said), Cursor()).sightings


@settings(max_examples=50)
@given(st.binary(max_size=50), st.integers(0, 150))
def test_a_broken_line_costs_only_itself(junk, cut):
    good = encoded([row(RULE, uuid="good")])
    found = lines.RowReader(io.BytesIO(junk + b"\n" + encoded([row("lost")])[:cut] + good))
    assert [it["uuid"] for _, it in found] == ["good"]


def test_a_bom_does_not_cost_the_first_row():
    found = lines.RowReader(io.BytesIO(b"\xef\xbb\xbf" + encoded([row(RULE, uuid="first")])))
    assert [it["uuid"] for _, it in found] == ["first"]


ODD = st.sampled_from(
    [None, 1, True, "", "\ud800", "text", "tool_use", "tool_result", [], [1], {}, {"command": 1}]
)
BLOCKS = st.lists(
    st.dictionaries(st.sampled_from(["type", "text", "input", "content", "is_error"]), ODD),
    max_size=3,
)


@settings(max_examples=60)
@given(
    BLOCKS | ODD,
    st.dictionaries(st.sampled_from(["origin", "timestamp", "uuid", "sessionId"]), ODD),
)
def test_rows_of_any_shape_are_survived(tmp_path, content, keys):
    said = [
        row(content, "assistant", **keys),
        row(content, **keys),
        row(RULE, **keys | {"origin": None}),
    ]
    with Store(":memory:") as store:
        sightings = mined(tmp_path / "a.jsonl", encoded(said), Cursor()).sightings
        store.add(sightings)
    assert sightings


def test_children_do_the_mining_without_running_the_callers_program_or_the_projects_modules(empty):
    for name in "abc":
        needs_the_parser = call("cd x && python a.py", "Exit code 127\nsh: python: not found")
        write(empty.root, name, [row(RULE), *needs_the_parser])
    empty.write({"pickle.py": "raise SystemExit"})
    program = empty.outside / "program.py"
    program.write_text(
        "import os, pathlib\nfrom improve.memory.transcripts import learn, pool\n"
        "pool.BYTES_PER_PROCESS, pool.mine, os.sched_getaffinity = 1, None, lambda _: {0, 1}\n"
        "print(learn(pathlib.Path.cwd()).evidence)"
    )
    assert subprocess.run([sys.executable, program], capture_output=True, text=True).stdout == "3\n"


def test_mining_goes_on_when_the_children_die(empty, monkeypatch):
    for name in "abc":
        write(empty.root, name, [row(RULE)])
    monkeypatch.setattr(pool, "BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(pool, "_SERVE", "pass")
    assert learn(empty.root).evidence == 3


def test_what_a_hook_saw_is_not_counted_again_in_a_fork_and_stays_forgotten(empty):
    said = [row(RULE, promptId="typed"), *mistake()]
    source, path = {"conversation": "a", "time": 1.0}, path_for(str(empty.root))
    failed = mistakes.failure(
        "Bash", {"command": "python own.py"}, "Exit code 127\nbash: python: command not found", ""
    )
    fixing = said[-2]["message"]["content"][0]
    with Store(path, write=True) as store:
        store.add(corrections.preferences(RULE, id="typed", **source))
        store.add([mistakes.fix(failed, "Bash", fixing["input"], "", id=fixing["id"], **source)])
    empty.improve("memory", "forget", curate.id_of("do:pnpm"))
    write(empty.root, "fork", said)
    assert empty.improve("learn", "--json").json["evidence"] == 0
    assert b"pnpm" not in Path(path).read_bytes()
