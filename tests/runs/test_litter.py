"""What a worker leaves without meaning to is no part of its attempt."""

import pytest

from improve.errors import ImproveError
from improve.mcp import child
from tests.support.project import SCORE, steps
from tests.support.tasks import answer, judge

modes = pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["workspace", "in-place"])
STATE = (
    "mkdir -p .omx/logs .newtool .claude; echo x > .omx/logs/turns; echo x > .newtool/state; "
    "echo x > .claude/scheduled_tasks.lock; echo x > .aider.chat.history.md"
)
# It deletes a tracked file, rewrites one differently each time, and leaves a new one.
SUITE = 'rm -f sample.bin; echo "ran at $(date +%N) as $$" > last-run.txt; echo x > out.txt'
MESSY = SCORE["measure"] | {"command": f"{SUITE}; cat score"}


@pytest.fixture
def messy(project):
    project.commit({"sample.bin": "data\n", "last-run.txt": "never\n"})
    return project


def prompt_of(project, number):
    return next(project.root.glob(f".improve/runs/*/{number}/prompt.md")).read_text()


@modes
@pytest.mark.parametrize("scope", [[], ["score"]], ids=["no scope", "scope"])
def test_an_agents_state_is_left_out(project, flags, scope):
    project.write({".omx/mine": "the user's\n"})
    run = project.run(f"echo 20 > score; {STATE}", *flags, scope=scope)
    assert (run.code, project.changed_files(run)) == (0, ["score"])
    assert "own state: .aider.chat.history.md, .claude, .omx" in run.stderr
    assert ".newtool" in run.attempts[0]["notes"][0]
    assert project.read(".omx/mine") == "the user's\n"
    assert bool(list(project.root.glob(".improve/runs/*/*/removed/.newtool/state"))) == bool(flags)


def test_state_alone_is_no_change(project):
    run = project.run(STATE, max_iterations=1)
    assert run.column("reason") == ["the worker changed nothing"]


@pytest.mark.parametrize(
    ("path", "action", "keys"),
    [
        (".github/ci.yml", "", {}),
        (".old/new", "", {}),
        ("src/.data/new", "", {}),
        (".editorconfig", "", {}),
        (".mine/new", "Add .mine/new", {}),
        (".mine/new", "", {"scope": ["score", ".mine/"]}),
        (".serena/project.txt", "", {"prompt": "Set up .serena."}),
    ],
)
def test_hidden_files_that_are_meant_are_kept(project, path, action, keys):
    project.commit({".old/file": ""})
    worker = f"echo 20 > score; mkdir -p $(dirname {path}); echo x > {path}; echo {action}"
    assert sorted(project.changed_files(project.run(worker, **keys))) == sorted([path, "score"])


def test_a_task_can_ask_for_a_hidden_folder(project):
    worker = "mkdir .mine .other; echo x > .mine/a; echo x > .other/a"
    flags = ["--check", "test -d .mine", "--worker-command", worker, "--json"]
    flags += ["--judge-command", judge(project, answer("pass"))]
    assert project.changed_files(project.improve("task", "Do it", *flags)) == [".mine/a"]


def test_an_agents_settings_are_still_refused(project):
    worker = "echo 20 > score; mkdir .claude; echo {} > .claude/settings.json"
    [reason] = project.run(worker, max_iterations=1).column("reason")
    assert reason == "scope: .claude/settings.json is protected"


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--jobs", 2]])
def test_what_the_commands_do_themselves_is_left_out_also_after_a_resume(messy, flags):
    worker = f"echo $((18 + IMPROVE_ITERATION)) > score; {SUITE}"
    messy.run(worker, *flags, measure=MESSY, max_iterations=0)
    run = messy.improve("resume", "--max-iterations", 2, "--json")
    assert (run.code, messy.changed_files(run)) == (0, ["score"])
    assert "also rewrite: last-run.txt" in run.attempts[0]["notes"][0]
    assert "themselves: out.txt, sample.bin" in run.stderr


def test_what_a_guard_rewrites_outside_the_scope_costs_no_attempt(messy):
    worker = f"echo 20 > score; {SUITE}; echo more words >> last-run.txt"
    run = messy.run(worker, guards=[{"run": SUITE}], scope=["score"])
    assert (run.code, messy.changed_files(run)) == (0, ["score"])


def test_a_deliberate_edit_of_such_a_file_is_kept(messy):
    worker = "echo 20 > score; echo better data > sample.bin; echo Add a heading > last-run.txt"
    run = messy.run(worker, measure=MESSY)
    assert messy.changed_files(run) == ["last-run.txt", "sample.bin", "score"]


def test_the_next_prompt_says_how_to_insist_and_that_works(messy):
    worker = steps(
        "echo 15 > score; rm sample.bin", "echo 20 > score; rm sample.bin; echo Drop sample.bin"
    )
    run = messy.run(worker, measure=MESSY)
    assert "does the same: sample.bin. If you did mean it, name it" in prompt_of(messy, 2)
    assert messy.changed_files(run) == ["sample.bin", "score"]


def test_the_next_prompt_names_an_ignored_file_and_an_edit_outside_git(project):
    project.write({"old.local": "mine\n"})
    project.run("echo 1 > case.local; echo 2 > old.local", max_iterations=2)
    assert "git ignores it or cannot record it: case.local" in prompt_of(project, 2)
    assert "no commit holds it: old.local" in prompt_of(project, 2)


def test_an_agent_that_drives_the_run_keeps_its_state_and_the_users_files_are_safe(messy):
    child.begin(messy.recipe(measure=MESSY, scope=["score"]))
    messy.write({"score": "20\n", ".omx/log": "x", "out.txt": "x\n", ".mine/work": "x"})
    (messy.root / "sample.bin").unlink()
    with pytest.raises(ImproveError, match=r"touched: \.mine/work is out of scope"):
        child.decide(None, "Go up")

    (messy.root / ".mine/work").unlink()
    assert child.decide(None, "Go up")["verdict"] == "keep"
    assert messy.git("show", "--name-only", "--format=") == "score"
    assert (messy.read(".omx/log"), messy.read("sample.bin")) == ("x", "data\n")
