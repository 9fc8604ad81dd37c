"""A whole plan through the real Claude Code and the real SDK, with a kill in the middle."""

import json
import re
import signal
from collections import Counter

import pytest

from tests.support.agent import KEY, ClaudeCode, Conversation
from tests.support.model import HANG, Call, Model, Reply
from tests.support.tasks import answer, statuses


class Sdk:
    """Runs in this process, to import the SDK once, except for a `work` that is to be killed."""

    def __init__(self, project, is_killed=False):
        self.project, self.is_killed = project, is_killed

    def improve(self, script, *args):
        with Model(script) as model, pytest.MonkeyPatch.context() as patch:
            patch.setenv("ANTHROPIC_API_KEY", KEY)
            patch.setenv("ANTHROPIC_BASE_URL", model.url)
            if not (self.is_killed and args[0] == "work"):
                return Conversation(**vars(self.project.improve(*args)), requests=model.requests)
            self.is_killed = False
            with self.project.spawn(*args) as self.process:
                stdout, stderr = self.process.communicate(timeout=300)
        return Conversation(self.process.returncode, stdout, stderr, model.requests)


def is_judges(request):
    return "You are judging a change" in request.text


@pytest.mark.parametrize("name", ["anthropic", pytest.param("claude", marks=pytest.mark.agent)])
def test_a_five_task_plan(name, project, isolated, tmp_path_factory):
    program = (
        ClaudeCode(isolated, tmp_path_factory.mktemp("bin"))
        if name == "claude"
        else Sdk(project, is_killed=True)
    )

    def criterion(number):
        return {
            "id": f"T{number}",
            "title": f"Job {number}",
            "description": "HUSH",
            "acceptance_criteria": [f"C{number}"],
        }

    tasks = [
        criterion(1) | {"priority": 2},
        criterion(2) | {"priority": 1, "dependencies": ["T1"]},
        {"id": "T3", "title": "Job 3", "checks": ["grep right 3.txt"]},
        criterion(4),
        {"id": "T5", "title": "Job 5", "recipe": project.recipe()},
    ]
    edits = {
        "1": ["1.txt", "1b.txt"],
        "2": ["2.txt"],
        "3": ["wrong.txt", "3.txt"],
        "4": ["4.txt", "4b.txt"],
        "5": ["score"],
    }
    attempts, killed = Counter(), []

    def model(request):
        if "Plan the work" in request.text:
            return f"The plan:\n```json\n{json.dumps({'tasks': tasks})}\n```"
        if is_judges(request):
            number = re.search(r"1\. C(\d)", request.text)[1]
            if number == "2" and not killed:
                killed.append(program.process.send_signal(signal.SIGKILL))
                return HANG
            verdict = {
                "1": "pass" if "1b.txt" in request.text else "partial",
                "2": "pass",
                "4": "fail",
            }[number]
            return f"I have read it.\n{answer(verdict, **{f'C{number}': verdict == 'pass'})}"
        if len(request.results) > ("Job 5" in request.text):
            return "HUSH: my summary"
        number = re.search(r"task(?: in this project)?: Job (\d)", request.text)[1]
        if number == "5" and not request.results:
            return (
                Call("Read", file_path="score") if name == "claude" else Call("read", path="score")
            )
        path, text = edits[number][attempts[number]], "25\n" if number == "5" else "right\n"
        attempts[number] += 1
        write = (
            Call("Write", file_path=path, content=text)
            if name == "claude"
            else Call("write", path=path, text=text)
        )
        return Reply("HUSH: my reasoning", write)

    planned = program.improve([model], "plan", "Ship it", "--planner", name)
    assert planned.code == 0 and not {"Write", "write", "Bash"} & {*planned.requests[0].tools}, (
        planned.stderr
    )
    flags = ["work", "--worker", name, "--max-iterations", 2, "--json"]
    first = program.improve([model], *flags)
    assert first.code == -9 and statuses(project)["T1"] == "done", first.stderr
    second = program.improve([model], *flags)

    assert (second.code, second.json["result"]) == (3, "PARTIAL"), second.stderr
    assert statuses(project) == {
        "T1": "done",
        "T2": "done",
        "T3": "done",
        "T4": "blocked",
        "T5": "done",
    }
    assert attempts == {"1": 2, "2": 1, "3": 2, "4": 2, "5": 1}
    verdicts = [
        (row["task"], row["verdict"]) for row in second.json["iterations"] if row["iteration"]
    ]
    assert verdicts[:5] == [
        ("T1", "hold"),
        ("T1", "keep"),
        ("T2", "keep"),
        ("T3", "revert"),
        ("T3", "keep"),
    ]
    subjects = project.git("log", "--reverse", "--format=%s", f"main..{second.json['branch']}")
    assert subjects.split("\n") == ["T1: Job 1", "T2: Job 2", "T3: Job 3", "T5: Job 5"]
    assert project.changed_files(second) == ["1.txt", "1b.txt", "2.txt", "3.txt", "score"]
    assert second.json["cost_by_role"]["worker"] > 0 and "judge" in second.json["cost_by_role"]
    requests = first.requests + second.requests
    judged = list(filter(is_judges, requests))
    assert len(judged) == 6 and all("haiku" not in r.model for r in requests if not is_judges(r))
    for request in judged:
        assert "HUSH" not in json.dumps(request.body) and "Do this task" not in request.text
        assert "haiku" in request.model and {tool.lower() for tool in request.tools} <= {
            "read",
            "glob",
            "grep",
            "list",
            "search",
        }


def test_cost_covers_the_plan(project):
    project.write(
        {
            "tasks.json": json.dumps(
                {"tasks": [{"id": n, "title": n, "checks": "test -e a"} for n in "AB"]}
            )
        }
    )
    talk = Sdk(project).improve(
        [Call("write", path="a", text=""), "Done"],
        "work",
        "--worker",
        "anthropic",
        "--max-cost",
        0.004,
        "--json",
    )
    assert (talk.code, talk.json["stop"], talk.json["cost_usd"]) == (3, "max_cost", 0.005)
    assert statuses(project) == {"A": "done", "B": None}
