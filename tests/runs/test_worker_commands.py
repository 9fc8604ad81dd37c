"""improve-check, improve-rm and improve-mv, as a worker meets them."""

import os
import re
import signal
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from improve.checks.scope import Scope
from improve.evaluate.evidence import Evidence
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import Shell
from improve.recipe.schema import Recipe
from improve.runs.worker_commands import mailbox
from improve.runs.worker_commands.clients import Clients
from improve.runs.worker_commands.mailbox import ClientAnswer, ClientRequest, RequestRefused
from improve.runs.worker_commands.named_tests import choose_tests
from improve.runs.worker_commands.server import CommandServer
from tests.support.bugs import EXACT, PYTHON, python_tests
from tests.support.project import SCORE, hang, is_alive, steps, wait_for
from tests.support.tasks import answer, asked, judge, prompt


def noting(project, *commands):
    """A worker command that saves what each of these prints, and its exit code."""
    said = project.outside / "said"
    return "\n".join(f'{{ {it}\n}} >> {said} 2>&1; echo "[$?]" >> {said}' for it in commands)


def answers(project):
    """The text and the exit code of each command that `noting` ran."""
    parts = re.split(r"^\[(\d+)\]\n", (project.outside / "said").read_text(), flags=re.MULTILINE)
    return [(text.strip(), int(code)) for text, code in zip(parts[::2], parts[1::2], strict=False)]


def workspaces():
    return os.listdir(f"{os.environ['IMPROVE_CACHE_DIR']}/workspaces")


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_worker_mends_a_refusal_within_one_call(project, flags):
    listing = "git status --porcelain --ignored | grep -v 'improve\\|loop-log'"
    worker = noting(
        project,
        "echo 20 > score; touch bad mine.local; improve-check",
        "improve-rm bad",
        # An agent's sandbox makes such files, and leaves them if it is killed.
        "touch CLAUDE.md; chmod 444 CLAUDE.md; env -i $(command -v improve-check)",
        listing,
    )
    guard = {"run": "touch left; test ! -e mine.local && ! ls bad"}
    outcome = project.run(worker, *flags, guards=[guard], salvage=False, max_iterations=1)
    guarded, deleted, good, files = answers(project)
    assert "would be reverted (rejected): the guard" in guarded[0] and "\n> bad" in guarded[0]
    assert (guarded[1], deleted) == (1, ("Deleted bad.", 0))
    assert good[0].startswith("This change would be kept (improved): score 10 → 20\n")
    assert "cannot record it: mine.local" in good[0] and good[1] == 0
    assert files[0] == "M score\n?? CLAUDE.md\n!! mine.local"
    assert outcome.column("verdict") == ["keep"] and project.changed_files(outcome) == ["score"]
    assert "`improve-check`" in prompt(project, outcome, 1)
    assert "Work in progress" not in project.git("log", "--all", "--format=%s")
    assert not [name for name in workspaces() if name != "spares"]


def test_a_check_follows_best_and_leaves_the_real_evaluation_as_it_is(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-key-of-the-worker")
    log = project.outside / "ran"
    measure = SCORE["measure"] | {"command": f"echo main$ANTHROPIC_API_KEY >> {log}; cat score"}
    holdout = SCORE["measure"] | {"command": f"echo holdout >> {log}; cat score"}
    worker = steps(
        noting(project, "echo 15 > score; improve-check", "rm -r $(dirname $(which improve-rm))"),
        noting(project, "echo 12 > score; improve-check"),
        noting(project, "improve-check", "echo 12 > score; improve-check", "improve-check score"),
    )
    outcome = project.run(worker, measure=measure, holdout=holdout, max_iterations=3)
    kept, _, worse, nothing, again, no_tests = answers(project)
    assert kept == ("This change would be kept (improved): score 10 → 15", 0)
    assert worse[0].startswith("This change would be reverted (regressed): score 15 → 12")
    assert "changed nothing" in nothing[0] and "the same change as attempt 2" in again[0]
    assert "has no test runner" in no_tests[0]
    assert [worse[1], nothing[1], again[1], no_tests[1]] == [1, 1, 1, 1]
    assert outcome.column("verdict") == ["keep", "revert", "revert"]
    baseline, first, second = ["main", "holdout"], ["main", "main", "holdout"], ["main", "main"]
    assert log.read_text().split()[:7] == baseline + first + second


def test_a_task_is_checked_without_its_judge(project):
    worker = noting(project, "touch half; improve-check", "improve-mv half whole && improve-check")
    judging = judge(project, answer("pass"))
    flags = ["--worker-command", worker, "--judge-command", judging, "--check", "ls whole"]
    outcome = project.improve("task", "Make it whole", "--json", *flags)
    unfinished, done = answers(project)
    assert "'ls whole' exited" in unfinished[0] and unfinished[1] == 1
    assert "The judge was not asked" in done[0] and done[1] == 0
    assert outcome.code == 0 and len(asked(project)) == 1


def test_each_of_several_attempts_gets_its_own_verdict(project):
    said = f"{project.outside}/said$IMPROVE_ITERATION"
    worker = f"echo $((IMPROVE_ITERATION * 8)) > score; improve-check > {said}"
    project.run(worker, "--jobs", 2, max_iterations=2)
    assert "reverted (regressed): score 10 → 8" in (project.outside / "said1").read_text()
    assert "kept (improved): score 10 → 16" in (project.outside / "said2").read_text()


def test_one_test_is_run_and_planted_bugs_decide(empty):
    empty.commit(PYTHON)
    weak = python_tests(
        "assert stock.reorder(2, 5) is not None and stock.reorder(6, 5) is not None"
    )
    (empty.outside / "weak").write_text(weak)
    (empty.outside / "exact").write_text(python_tests(EXACT, "assert stock.reorder(2, 5) == 7"))
    worker = noting(
        empty,
        f"cp {empty.outside}/weak tests/test_new.py; improve-check",
        f"cp {empty.outside}/exact tests/test_new.py; improve-check tests/test_new.py",
        "improve-check test_0",
        "improve-rm tests/test_new.py",
    )
    keys = {"goal": "maximize coverage", "allow": ["stability"], "gates": False}
    empty.run(worker, extends="coverage", max_iterations=1, **keys)
    unnoticed, whole_file, one, _ = answers(empty)
    assert "(rejected): mutants:" in unnoticed[0] and "> Not noticed:" in unnoticed[0]
    assert "1 test passed, and 1 failed" in whole_file[0] and whole_file[1] == 1
    assert one[0].endswith("1 test passed, and 0 failed.") and one[1] == 0


def test_a_test_whose_clean_up_fails_too_is_counted_once(empty):
    empty.commit(PYTHON)
    test = "def test_new(request):\n    request.addfinalizer(lambda: 1 / 0)\n    assert 1 == 2\n"
    (empty.outside / "new").write_text(test)
    worker = noting(empty, f"cp {empty.outside}/new test_new.py; improve-check test_new.py")
    empty.run(
        worker,
        goal="score >= 20",
        guards=[{"tests": "pytest"}],
        max_iterations=1,
        setup="echo 1 > score",
    )
    assert "passed, and 1 failed." in answers(empty)[0][0]


def hanging_check(project, worker="improve-check", **keys):
    """A recipe whose measurement hangs in the worker's check."""
    measure = SCORE["measure"] | {"command": f"grep -q 10 score || {hang(project)}; cat score"}
    return project.recipe(f"echo 20 > score; {worker}", measure=measure, **keys)


def test_a_check_ends_with_the_call_or_when_its_client_is_ended(project):
    hung = project.outside / "hung"
    started = f"improve-check & until test -e {hung}; do sleep 0.02; done"
    ended = f"kill $!; while kill -0 $(cat {hung}); do sleep 0.02; done; rm {hung}"
    recipe = hanging_check(project, f"{started}; {ended}; {started}", max_time=60)
    outcome = project.improve("run", recipe, "--json")
    assert outcome.column("verdict") == ["keep"] and not is_alive(int(hung.read_text()))


def test_an_interrupt_ends_a_check(project):
    with project.hanging("run", hanging_check(project)) as (process, shell):
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not is_alive(shell)


@pytest.fixture
def typed(project):
    """Runs a shell command beside a server, with no run around it."""
    project.commit({"src/a": "a", "src/b": "b", "src/.env": "", "golden": ""})
    (project.root / "src/out").symlink_to(project.outside)
    scratch = project.outside / "scratch"
    job = SimpleNamespace(
        root=project.root,
        scope=Scope("", ["src/"]),
        recipe=SimpleNamespace(holdout=None),
        is_added=lambda _: False,
        denials=[],
    )
    Clients(scratch).ensure()

    def run(command):
        env = {"PATH": f"{scratch}/bin:{os.environ['PATH']}", "MAILBOX": f"{scratch}/mailbox"}
        done = subprocess.run(["sh", "-c", command], env=env, capture_output=True, timeout=60)
        return done.stdout.decode().strip(), done.returncode

    server = CommandServer(SimpleNamespace(scratch=scratch, shell=Shell()))
    with closing(server), server.serving(SimpleNamespace(job=job)):
        yield run


def test_files_are_renamed_and_deleted_from_where_the_command_is_typed(project, typed):
    assert typed("cd src; improve-mv a 'new/$(x) y'") == ("Renamed a to new/$(x) y.", 0)
    assert project.read("src/new/$(x) y") == "a"
    assert typed("rm -r $MAILBOX; improve-rm src/b src/new/*")[1] == 0
    assert not (project.root / "src/b").exists() and not os.listdir(project.root / "src/new")


def test_a_refused_file_command_changes_nothing(project, typed):
    before = project.state()
    for command, why in {
        "improve-rm src/a golden": "golden is out of scope",
        "improve-rm src/.env": "is private",
        "improve-rm src/none": "does not exist",
        "improve-mv src/a src/b": "exists already",
        "improve-mv src/a src/": "whole new name",
        "improve-mv src/a src/out/a": "outside the workspace",
        "improve-mv src/a src/CLAUDE.md": "is protected",
        "improve-mv src/a": "Usage: improve-mv OLD NEW",
        "improve-rm $(seq 30000)": "Give fewer",
    }.items():
        text, code = typed(command)
        assert why in text and code == 1
    assert project.state() == before


def test_odd_things_in_the_mailbox_are_neither_followed_nor_waited_for(project):
    folder, target = project.outside / "mailbox", project.outside / "target"
    folder.mkdir()
    target.write_text("improve-rm\0/\0a\0")
    os.mkfifo(folder / "pipe.request")
    (folder / "folder.request").mkdir()
    (folder / "link.request").symlink_to(target)
    (folder / "junk.request").write_bytes(b"\xff")
    (folder / "junk.1").symlink_to(target)
    (project.outside / "linked").symlink_to(folder)
    assert list(mailbox.waiting_requests(project.outside / "linked")) == []

    seen = 0
    for request in mailbox.waiting_requests(folder):
        seen += 1
        with pytest.raises(RequestRefused, match="damaged"):
            request.read()
        request.answer(ClientAnswer("No"))
    assert seen == 1 and target.read_text() == "improve-rm\0/\0a\0"


def test_a_request_is_abandoned_once_its_client_is_killed(tmp_path, monkeypatch):
    Clients(tmp_path).ensure()
    with subprocess.Popen([tmp_path / "bin/improve-check"]) as client:
        wait_for(lambda: list(tmp_path.glob("mailbox/*.request")))
        for request in mailbox.waiting_requests(tmp_path / "mailbox"):
            was_abandoned = request.is_abandoned()
            client.kill()
            monkeypatch.setattr(mailbox, "LONGEST_SILENCE", 0.05)
            wait_for(request.is_abandoned)
    assert not was_abandoned


def test_what_a_worker_did_to_the_commands_is_undone_before_the_next_call(tmp_path):
    clients = Clients(tmp_path)
    clients.ensure()
    script = tmp_path / "bin/improve-check"
    written = script.read_text()
    for path in (script, tmp_path / "bin/claude", tmp_path / "mailbox/old.request"):
        path.write_text("mine")
        clients.ensure()
        assert script.read_text() == written and (path == script or not path.exists())


@pytest.fixture
def choose(empty):
    """Gives the tests that some arguments name, in a project that lies in a subfolder."""
    classes = "class TestFees:\n    def test_a(self): pass\n    def test_b(self): pass\n"
    commit = empty.commit(
        {
            "app/tests/test_x.py": f"{classes}def test_a(): pass\n",
            "app/web/cart.test.js": "describe('cart', () => { it('takes [] too', () => {}) })",
            "app/go/sum_test.go": "package sum\nfunc TestSum(t *testing.T) {}\n",
        }
    )
    measure = {"command": "run", "only": "run", "patterns": {"fail": r"(\d+)"}}
    recipe = Recipe.model_validate({"name": "fails", "goal": "fail == 0", "measure": measure})
    workspace = SimpleNamespace(
        recipe=recipe, repository=Repository(empty.root / "app"), tree=empty
    )
    best = Evidence(commit, Reading(passed={"tests/test_x.py::TestMore::test_a[1]": 1}))

    def tests(*arguments, folder="app"):
        request = ClientRequest("improve-check", list(arguments), empty.root / folder)
        return choose_tests(request, workspace, commit, best)

    return tests


def test_tests_are_named_by_title_group_file_or_folder(choose):
    in_class = ["tests/test_x.py::TestFees::test_a", "tests/test_x.py::TestFees::test_b"]
    assert choose("TestFees").names == in_class
    assert choose("test_x.py::TestFees::test_a[2]", folder="app/tests").names == in_class[:1]
    assert choose("test_a").names == [
        in_class[0],
        "tests/test_x.py::test_a",
        "tests/test_x.py::TestMore::test_a",
    ]
    script = choose("cart > takes [] too")
    assert (script.names, script.files) == (["takes [] too"], ["./web/cart.test.js"])
    assert (choose("tests").files, choose("tests").is_by_file) == (["./tests/test_x.py"], True)
    assert (choose("./go/").names, choose("./go/").is_by_file) == (["TestSum"], False)


def test_an_argument_that_names_no_test_is_refused(choose):
    for argument in ("", "-k", "$(touch x)", "../..", "/etc", "tests/test_x.py::test_c", "::"):
        with pytest.raises(RequestRefused, match="no test or test file is called"):
            choose("test_b", argument)


def test_a_worker_can_remove_its_own_stray_file_and_no_other_out_of_scope(project):
    project.write({"mine.local": ""})
    refused = "! improve-rm notes.txt && ! improve-rm mine.local && ! improve-rm ."
    worker = f"echo > stray; {refused} && improve-rm stray && echo 20 > score"
    assert project.run(worker, scope=["score"]).column("verdict") == ["keep"]


def test_mocha_takes_a_name_as_it_prints_it_and_says_when_other_tests_ran(node_project):
    package = '{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "*"}}'
    old = "it('is old', () => {})\nit('fails', () => { throw Error() })\n"
    node_project.commit({"package.json": package, ".gitignore": "node_modules", "test/a.js": old})
    new = "describe('a group', () => { it('is new', () => {}); it(String(1), () => {}) })"
    (node_project.outside / "b.js").write_text(new)
    outside = node_project.outside
    worker = f"cp {outside}/b.js test; improve-check 'a group is new' > {outside}/one"
    worker += f"; improve-check test/b.js > {outside}/file"
    node_project.run(worker, extends="tests", max_iterations=1, gates=False)
    assert node_project.read("../one").endswith("1 test passed, and 0 failed.\n")
    assert "Other tests ran too" not in node_project.read("../one")
    assert "Other tests ran too" in node_project.read("../file")
