import shutil
import subprocess
import sys

import click
import pytest
from click.shell_completion import get_completion_class

from improve.cli import cli
from improve.cli.completion import attach
from tests.conftest import MACHINE_PATH
from tests.support.project import scores

FILES = "(the shell's own files)"


def offered(line, group=cli):
    *args, typed = line.split(" ")
    items = get_completion_class("zsh")(group, {}, "improve", "").get_completions(args, typed)
    return [FILES if item.type == "file" else item.value for item in items]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("resu", ["resume"]),
        ("run --worker-", ["--worker-command"]),
        ("run lint --worker co", ["codex"]),
        ("run lint --worker=ru", ["--worker=ruff"]),
        ("run lint --worker = ru", ["ruff"]),
        ("run lint --log ", [FILES]),
        ("run types", ["types", "types-typescript"]),
        ("verify --recipe ben", ["benchmark"]),
        ("measure rec", ["recipes/size.yaml"]),
        ("measure own", ["own.yml"]),
        ("run elsewh", [FILES]),
        ("run recipes/", [FILES]),
        ("resume ", []),
        ("show ", []),
    ],
)
def test_what_is_offered_before_any_run(empty, line, expected):
    empty.write(
        dict.fromkeys(
            ["recipes/size.yaml", "recipes/notes.txt", "own.yml", "own;ls.yml", "own x.yml"], ""
        )
    )
    assert offered(line) == expected


def test_runs_are_offered_newest_first_and_show_offers_their_iterations(project):
    old, new = (project.run(worker).json["run"] for worker in (scores(15, 20), scores(20)))
    assert offered("resume ") == offered("verify recipe-") == [new, old]
    assert offered("show ") == ["0", "1", new, old]
    assert offered(f"show {old} ") == ["0", "1", "2"]
    assert offered("show 1 ") == offered(f"show {old} 1 ") == offered("show unknown ") == []

    project.write({f".improve/runs/{new}/journal.jsonl": "damaged\n"})
    assert offered("show ") == [new, old]


def test_a_nested_command_gets_completers_by_name_and_keeps_its_own_types():
    params = [click.Option(["--worker"]), click.Option(["--run"], type=click.Choice(["once"]))]
    group = click.Group(commands=[click.Group("outer", [click.Command("inner", params=params)])])
    attach(group)
    assert offered("outer inner --worker ge", group) == ["gemini"]
    assert offered("outer inner --run ", group) == ["once"]


ASK = {
    "bash": 'eval "$(improve completion bash)"; COMP_WORDS=(improve run ben); COMP_CWORD=2; '
    "$(complete -p improve | awk '{print $(NF-1)}') improve; echo \"${COMPREPLY[@]}\"",
    "fish": "improve completion fish | source; complete --do-complete 'improve run ben'",
}


@pytest.mark.parametrize("shell", ASK)
def test_a_real_shell_completes_with_the_script(empty, programs, monkeypatch, shell):
    program = shutil.which(shell, path=MACHINE_PATH)
    if program is None or (shell, sys.platform) == ("bash", "darwin"):
        pytest.skip(f"needs a recent {shell}")
    empty.write({"bin/improve": '#!/bin/sh\nexec python -m improve "$@"\n'})
    (empty.root / "bin/improve").chmod(0o755)
    monkeypatch.setenv("PATH", f"{empty.root}/bin:{programs}")
    done = subprocess.run([program, "-c", ASK[shell]], capture_output=True, text=True)
    assert done.stdout.split()[:1] == ["benchmark"], done.stderr
