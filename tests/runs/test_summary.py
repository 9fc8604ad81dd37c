"""What a run stores with its ending, and the report that a real run gives."""

import errno
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict

from improve.git.repository import Repository
from improve.record.journal import Journal
from improve.record.run_folders import find_run
from improve.runs import summary
from tests.support.project import Project, scores

FINDINGS = """goal: errors == 0
measure: {command: cat found, patterns: {errors: {pattern: '^\\S+:\\d', pick: count}}, noise: none}
"""


def latest(project):
    return Journal.read(find_run(project.root, None))


def test_a_reviewer_with_only_the_branch_can_verify_the_claim(project, monkeypatch):
    found = "a.py:1:1: F401 x\nb.py:1:1: F401 x\nb.py:2:1: E501 x\n"
    project.commit({"sub dir/found": found, "sub dir/recipes/r.yaml": FINDINGS})
    monkeypatch.chdir(project.root / "sub dir")
    worker = "grep E501 found > rest; mv rest found"
    text = project.improve(
        "run", "recipes/r.yaml", "--goal", "errors <= 1", "--worker-command", worker
    ).stdout
    assert "| `F401` | 2 | 0 | -2 |" in text and "| `sub dir/found` | +0 | −2 |" in text
    assert "1 finding in 1 rule" in text and "| `E501` | 1 | `b.py` |" in text
    project.git("clone", "-q", "--no-local", ".", "../clone")
    command = re.search("```sh\n(.*)", text)[1].replace("improve", f"{sys.executable} -m improve")
    audit = subprocess.run(command, shell=True, cwd=project.outside / "clone", capture_output=True)
    assert audit.stdout.decode().startswith("VERIFIED  errors 3 → 1"), audit.stderr
    project.write({"sub dir/recipes/r.yaml": FINDINGS + "# not committed\n"})
    assert (
        summary.summarize(
            Repository(project.root / "sub dir"), latest(Project(project.root / "sub dir"))
        ).recipe
        is None
    )


def test_the_summary_is_bounded_and_survives_damage(project, monkeypatch):
    odd = r"seq 9 > $(printf 'odd\377')" if sys.platform == "linux" else "seq 9 > odd\ufffd"
    project.run(f"echo 20 > score; {odd}; for n in $(seq 150); do echo > {'é' * 100}$n; done")
    journal, repository = latest(project), Repository(project.root)
    stored = journal.history.ended.summary
    assert (stored.files[0].path, len(stored.files) + stored.left_out["files"]) == (
        "odd\ufffd",
        152,
    )
    assert len(json.dumps(asdict(stored))) <= 32_000 and stored.recipe is None

    path = journal.folder / "1" / "evidence.json"
    evidence = json.loads(path.read_text())
    evidence["reading"] |= {"failed": {"test_a": 1}, "output": "trace.py:3: not a finding"}
    path.write_text(json.dumps(evidence))
    again = summary.summarize(repository, journal)
    assert (again.failing, again.remaining) == (["test_a"], [])
    path.write_text("[" * 100_000)
    assert summary.summarize(repository, journal) == stored

    def full(folder):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(summary, "raise_if_full", full)
    assert summary.summarize(repository, journal) is None


def test_in_actions_the_report_is_the_step_summary_and_a_worker_commands_nothing(
    project, monkeypatch
):
    for name in ("STEP_SUMMARY", "OUTPUT", "ENV", "PATH", "STATE"):
        monkeypatch.setenv(f"GITHUB_{name}", str(project.outside / name))
    (page := project.outside / "STEP_SUMMARY").write_text("earlier")
    spy = f"env | grep ^GITHUB_ >> {project.outside}/seen"
    worker = f"{spy}; echo 20 > score; echo '::error::a ##[error]b'"
    run = project.improve("run", project.recipe(worker, guards=[{"run": f"{spy}; true"}]))
    assert page.read_text() == f"earlier\n{run.stdout}\n"
    assert (project.outside / "seen").read_text() == ""
    as_json = project.improve("report", "--format", "json")
    assert as_json.column("action") == ["::error::a ##[error]b"]
    assert not re.search(r"^\s*::|##\[", run.stdout + run.stderr + as_json.stdout, re.M)

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.outside))
    again = project.improve("resume")
    assert again.code == 0 and "The step summary could not be written" in again.stderr


def test_a_terminal_gets_text_without_markup(project):
    project.run(scores(12, 1, 20))
    ours, theirs = pty.openpty()
    with project.spawn("report", stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"Set the score to 12" in shown and b"Reverted attempts" in shown
    assert not re.search(b"<details>|mermaid|###", shown)
