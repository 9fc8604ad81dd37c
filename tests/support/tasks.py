"""Judges and plans for tests."""

import json
import shlex


def answer(verdict, reason="Because", **met):
    criteria = [
        {"criterion": name, "met": value, "evidence": f"about {name}"}
        for name, value in met.items()
    ]
    return json.dumps(
        {"verdict": verdict, "reason": reason} | ({"criteria": criteria} if criteria else {})
    )


def judge(project, *replies):
    """A judge command that gives these replies in turn, and keeps each question for `asked`."""
    folder = project.outside / "judge"
    folder.mkdir(exist_ok=True)
    cases = "".join(f"{n}) printf %s {shlex.quote(reply)};; " for n, reply in enumerate(replies))
    keep_question = f"n=$(ls {folder} | wc -l); {{ cat; git log; env; }} > {folder}/$((n))"
    return f"{keep_question}; case $((n)) in {cases}esac"


def asked(project):
    return [path.read_text() for path in sorted((project.outside / "judge").iterdir())]


def prompt(project, outcome, number):
    return project.read(f".improve/runs/{outcome.json['run']}/{number}/prompt.md")


def task(name, **fields):
    """Done when the file of its name exists."""
    return {"id": name, "title": f"Make {name}", "checks": [f"test -e {name}"]} | fields


def write_plan(project, *tasks, **fields):
    project.write(
        {
            "tasks.json": json.dumps(
                {"version": 1, "branch": "plan", "tasks": list(tasks)} | fields, indent=2
            )
        }
    )


def statuses(project):
    return {
        item["id"]: item.get("status") for item in json.loads(project.read("tasks.json"))["tasks"]
    }
