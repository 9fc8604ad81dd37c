import os

import pytest

from improve.process import Shell, Site
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.base import Question
from improve.workers.calling import Caller
from improve.workers.failures import NoAnswer, Unavailable


@pytest.fixture
def ask(tmp_path):
    """Put a question to a worker in some role, on a machine with no agent and no key."""

    def ask(role, **spec):
        programs = os.environ["PATH"] if "command" in spec else str(tmp_path)
        with Shell() as shell:
            site = Site(shell, tmp_path, {"PATH": programs}, tmp_path / "scratch")
            worker = worker_for(WorkerSpec(**spec), site.env)
            caller = Caller(worker, role, 0, record=lambda _: None, step=lambda _: None)
            return caller.ask(Question(site, tmp_path, "Is it good?", {}))

    return ask


@pytest.mark.parametrize("role", ["worker", "judge", "planner"])
@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ({"use": "auto"}, "or pass --{role}-command."),
        ({"use": "codex"}, "choose another {role} with --{role} or --{role}-command."),
        ({"use": "openai"}, "The openai {role} has no key."),
        ({"command": "./missing"}, "The {role} command could not be run"),
    ],
)
def test_advice_names_the_role_and_its_flags(ask, role, spec, advice):
    with pytest.raises(Unavailable) as raised:
        ask(role, **spec)
    assert advice.format(role=role) in str(raised.value)


def test_what_a_program_printed_is_quoted_unchanged(ask):
    with pytest.raises(Unavailable, match=r"The judge command .*\./worker\.sh"):
        ask("judge", command="./worker.sh")
    with pytest.raises(NoAnswer, match="the command exited with 1: the worker is away"):
        ask("judge", command="echo the worker is away; exit 1")
