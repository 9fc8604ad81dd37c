"""Store what a release writes, for later ones to read.

    python -m tests.released.capture PROGRAM tests/released/VERSION-COMMIT

PROGRAM is the release's `improve`, in a virtual environment that also has pytest. Each scenario
below gets a folder, which holds:

    repository.fast-import    the repository, with all its refs
    origin.fast-import        its remote, if it has one
    state/                    .improve/
    loop-log.tsv, tasks.json  from the checkout
    printed/                  what the release printed with --json

The files are the release's own, except that the names of this machine's folders are replaced.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.forge import Origin
from tests.support.project import SCORE, Project, scores, steps, wait_for
from tests.support.tasks import answer, task, write_plan

# A command that hangs while a run is being captured, and passes when a test resumes that run.
HANG = 'if test -n "$CAPTURING"; then echo >> "$HOME/hanging"; sleep 100; fi'
PLAN_WORKER = (
    f"if test $IMPROVE_TASK = second; then {HANG}; fi; "
    "echo made > $IMPROVE_TASK; echo Make $IMPROVE_TASK"
)


class Capture:
    """One scenario's project, the release that works on it, and the folder that it is saved to."""

    def __init__(self, program: Path, home: Path, target: Path) -> None:
        self.program = program
        self.home = home
        self.target = target
        self.project = Project.create(home / "project", "--initial-branch=main")
        (target / "printed").mkdir(parents=True)

    def commit_recipes(self, files=None, **recipes):
        """Commits the files, a score of 10, and a recipe that aims for 20 under each name."""
        written = {f"{name}.yaml": yaml.safe_dump(SCORE | keys) for name, keys in recipes.items()}
        self.project.commit({"score": "10\n", **written, **(files or {})})

    def improve(self, *args, code=0, input=None):
        command = [self.program, *args]
        done = subprocess.run(
            command, cwd=self.project.root, input=input, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def keep_json(self, name, *args, code=0):
        printed = self.improve(*args, code=code)
        (self.target / "printed" / f"{name}.json").write_text(printed)
        return json.loads(printed)

    def cut_off(self, *args, hanging=1):
        """Kills the release once this many commands have reached HANG."""
        flags = self.home / "hanging"
        flags.touch()
        with subprocess.Popen([self.program, *args], cwd=self.project.root) as process:
            try:
                wait_for(lambda: len(flags.read_text()) == hanging)
            finally:
                process.kill()

    def tool_call(self, name, **arguments):
        """Starts the process in which the release's MCP server would make this call."""
        python = self.program.with_name("python")
        command = [python, "-c", "from improve.mcp.child import main; main()", name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, cwd=self.project.root, **pipes)
        print(json.dumps(arguments), file=process.stdin, flush=True)
        return process

    def export(self, repository, name):
        with (self.target / f"{name}.fast-import").open("wb") as stream:
            command = ["git", "fast-export", "--all"]
            subprocess.run(command, cwd=repository.root, stdout=stream, check=True)

    def save(self):
        root = self.project.root
        self.export(self.project, "repository")
        for name in ("loop-log.tsv", "tasks.json"):
            if (root / name).exists():
                shutil.copy(root / name, self.target)
        # Its .gitignore would hide the copy from our own repository.
        ignore = shutil.ignore_patterns(".gitignore")
        shutil.copytree(root / ".improve", self.target / "state", ignore=ignore)
        for path in filter(Path.is_file, self.target.rglob("*")):
            self._replace_folders(path)

    def _replace_folders(self, path):
        original = content = path.read_bytes()
        for folder in (self.home, self.program.parents[1], Path(sys.base_prefix, "lib")):
            content = content.replace(bytes(folder), b"/elsewhere")
        if content != original:
            assert path.suffix not in (".db", ".fast-import"), f"an edit would damage {path}"
            path.write_bytes(content)


def serial(capture):
    """A finished run, and one stopped at a limit, whose third step only a resume reaches."""
    guards = [{"run": "test ! -e broken"}]
    finishing = steps(
        "echo 14 > score; echo Set the score to 14",
        "echo 12 > score; echo Set the score to 12",
        "echo 30 > score; touch broken; echo Break the guard",
        "echo 21 > score; echo Set the score to 21",
    )
    capture.commit_recipes(
        finished={"guards": guards, "worker": {"command": finishing}},
        stopped={"guards": guards, "worker": {"command": scores(15, 11, 22)}},
    )
    capture.keep_json("finished", "run", "finished.yaml", "--json")
    capture.keep_json("stopped", "run", "stopped.yaml", "--json", "--max-iterations=2", code=3)


def waiting(capture):
    """A run that was killed while it measured its second attempt."""
    measure = SCORE["measure"] | {"command": f"if grep -q 17 score; then {HANG}; fi; cat score"}
    worker = f'echo $IMPROVE_ITERATION >> "$HOME/calls"; {scores(14, 17, 20)}'
    capture.commit_recipes(waiting={"measure": measure, "worker": {"command": worker}})
    capture.cut_off("run", "waiting.yaml")
    capture.keep_json("report", "report", "--format=json")


def parallel(capture):
    """A run that was killed while it measured three attempts, which add 2, 5 and 3."""
    total = "cat score part* | awk '{ sum += $1 } END { print sum }'"
    measure = SCORE["measure"] | {"command": f"if ls | grep -q 'part.'; then {HANG}; fi; {total}"}
    parts = steps(*(f"echo {gain} > part{gain}; echo Add {gain}" for gain in (2, 5, 3)))
    worker = f'echo $IMPROVE_ITERATION >> "$HOME/calls"; {parts}'
    capture.commit_recipes(
        {"part": "0\n"}, parallel={"measure": measure, "worker": {"command": worker}}
    )
    capture.cut_off("run", "parallel.yaml", "--jobs=3", hanging=3)
    capture.keep_json("report", "report", "--format=json")


def two_workers(capture):
    """The first worker has stalled, and the second has made one attempt."""
    workers = [
        {"command": steps("echo 12 > score", "echo 1 > score", "echo 2 > score") + "; echo First"},
        {"command": "echo $(($(cat score) + 4)) > score; echo Second"},
    ]
    capture.commit_recipes(relay={"worker": workers, "stall": 2})
    capture.keep_json("report", "run", "relay.yaml", "--json", "--max-iterations=4", code=3)


def judged_task(capture):
    """The judge failed one attempt and found the next partial, so that one is held."""
    worker = steps(
        "echo Goodbye > greeting; echo Say goodbye",
        "echo Hello > greeting; echo Say hello",
        "echo Ada >> greeting; echo Add the name",
    )
    judge = (
        "case $(cat) in "
        f"*+Ada*) echo '{answer('pass', 'Both are there', greets=True, names=True)}';; "
        f"*+Hello*) echo '{answer('partial', 'It has no name', greets=True, names=False)}';; "
        f"*) echo '{answer('fail', 'That is no greeting', greets=False, names=False)}';; esac"
    )
    capture.commit_recipes()
    arguments = [
        *("task", "Write a greeting", "--criterion=greets", "--criterion=names"),
        *("--check=test -s greeting", f"--worker-command={worker}", f"--judge-command={judge}"),
    ]
    capture.keep_json("report", *arguments, "--max-iterations=2", "--json", code=4)


def plan(capture):
    """Killed while the worker was at the second of three tasks."""
    capture.commit_recipes()
    write_plan(
        capture.project,
        task("first"),
        task("second", dependencies=["first"]),
        task("third", dependencies=["second"]),
    )
    capture.cut_off("work", f"--worker-command={PLAN_WORKER}")
    capture.keep_json("report", "report", "--format=json")


def memory(capture):
    """Lessons of each status, and a run that was told some of them and stopped at a limit."""
    capture.commit_recipes(told={"worker": {"command": scores(15, 20)}})
    conversations = {
        "Always use pathlib instead of os.path": 3,
        "Never use tabs": 1,
        "Never add docstrings": 3,
        "Always use single quotes": 1,
    }
    for rule, count in conversations.items():
        for number in range(count):
            event = {
                "hook_event_name": "UserPromptSubmit",
                "session_id": f"conversation-{number}",
                "cwd": str(capture.project.root),
                "prompt": rule,
            }
            capture.improve("hook", input=json.dumps(event))
    lessons = json.loads(capture.improve("memory", "list", "--json"))["lessons"]
    ids = {lesson["text"]: lesson["id"] for lesson in lessons}
    capture.improve("memory", "approve", ids["Never use tabs"])
    capture.improve("memory", "reject", ids["Never add docstrings"])
    capture.keep_json("report", "run", "told.yaml", "--json", "--max-iterations=1", code=3)
    capture.keep_json("lessons", "memory", "list", "--json")


def pull_request(capture):
    """A run whose merge request is open, with its receipt on the remote."""
    worker = "echo $(($(cat score) + 4)) > score; echo Add 4"
    capture.commit_recipes(nightly={"worker": {"command": worker}, "max_iterations": 1})
    origin = Origin.of(capture.project)
    capture.keep_json("report", "run", "nightly.yaml", "--json", code=3)
    capture.keep_json("pr", "pr", "--forge=gitlab", "--json")
    capture.export(origin, "origin")


def reverts(capture):
    """A revert of each cause that teaches a lesson, then two timeouts, which teach none."""
    changes = {
        "Edit a file out of scope": "echo mine > notes.txt",
        "Break a test": "echo 'PRICE = 4' > shop.py",
        "Add a failing test": (
            "printf 'import shop\\n\\n\\ndef test_free():\\n    assert shop.PRICE == 0\\n'"
            " > test_free.py"
        ),
        "Fail the guard": "touch broken",
        "Hang the measurement": "touch slow-measure",
        "Hang the guard": "touch slow-guard",
    }
    worker = steps(*(f"echo 15 > score; {edit}; echo {action}" for action, edit in changes.items()))
    command = "test ! -e slow-measure || sleep 100; cat score"
    recipe = {
        "measure": SCORE["measure"] | {"command": command, "timeout": 20},
        "guards": [
            {"tests": "pytest"},
            {"run": "test ! -e broken"},
            {"run": "test ! -e slow-guard || sleep 100"},
        ],
        "scope": ["score", "*.py", "broken", "slow-*"],
        "worker": {"command": worker},
        "stall": len(changes),
        "max_iterations": len(changes),
    }
    files = {
        ".gitignore": "__pycache__/\n",
        "shop.py": "PRICE = 3\n",
        "test_shop.py": "import shop\n\n\ndef test_price():\n    assert shop.PRICE == 3\n",
    }
    capture.commit_recipes(files, reverts=recipe)
    capture.keep_json("report", "run", "reverts.yaml", "--json", code=4)
    store = capture.project.root / ".improve" / "memory.db"
    store.unlink()  # so that the lessons can only come from the journal, then and now
    capture.keep_json("learn", "learn", "--json")
    capture.keep_json("lessons", "memory", "list", "--json")
    store.unlink()


def agent(capture):
    """A run that an agent drove. It made a keep, and its second decision was cancelled."""
    measure = SCORE["measure"] | {"command": f"if grep -q 17 score; then {HANG}; fi; cat score"}
    capture.commit_recipes(driven={"measure": measure})
    with capture.tool_call("begin", recipe="driven.yaml") as call:
        assert any("next" in line for line in call.stdout)
    capture.project.write({"score": "14\n"})
    with capture.tool_call("decide", run=None, action="Set the score to 14") as call:
        assert any("keep" in line for line in call.stdout)
    capture.project.write({"score": "17\n"})
    with capture.tool_call("decide", run=None, action="Set the score to 17") as call:
        wait_for((capture.home / "hanging").exists)
        call.stdin.close()
        assert any("No decision" in line for line in call.stdout)
    capture.keep_json("report", "report", "--format=json")


SCENARIOS = (
    agent,
    serial,
    waiting,
    parallel,
    two_workers,
    judged_task,
    plan,
    memory,
    pull_request,
    reverts,
)


def isolate(program: Path, home: Path) -> None:
    """Replaces this process's variables, so that nothing of the user's reaches a fixture."""
    os.environ.clear()
    os.environ.update(
        CAPTURING="1",
        GIT_CONFIG_NOSYSTEM="1",
        HOME=str(home),
        IMPROVE_CACHE_DIR=str(home / "cache"),
        LANG="C.UTF-8",
        PATH=f"{program.parent}:{os.defpath}",
        PYTHONDONTWRITEBYTECODE="1",
    )
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")


def main(program: Path, target: Path) -> None:
    """Captures each scenario that `target` does not have yet."""
    for scenario in SCENARIOS:
        if (target / scenario.__name__).exists():
            continue
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder).resolve()
            isolate(program, home)
            capture = Capture(program, home, target / scenario.__name__)
            scenario(capture)
            capture.save()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
