"""On transcripts that the real Claude Code writes, against a scripted model."""

import json
from pathlib import Path

import pytest

from improve.memory.transcripts import learn
from tests.memory.test_learn import evidence
from tests.support.agent import ClaudeCode
from tests.support.model import Call

pytestmark = pytest.mark.agent


@pytest.fixture
def claude(isolated, tmp_path_factory, project):
    return ClaudeCode(isolated, tmp_path_factory.mktemp("claude"))


def test_a_correction_and_a_fix_count_once_for_the_original_of_a_fork(claude, project):
    def converse(script, *args):
        ended = claude.itself(
            script, "-p", *args, "--output-format", "json", "--allowedTools", "Bash"
        )
        return ended.json["session_id"]

    script = [
        Call("Bash", command="gmake --version"),
        Call("Bash", command="make --version"),
        "Done.",
    ]
    original = converse(script, "Use pnpm, not npm.")
    fork = converse(
        ["Done."], "Why do you keep using yarn?", "--resume", original, "--fork-session"
    )
    next(Path.home().glob(f".claude/projects/*/{original}.jsonl")).touch()

    assert fork != original
    assert learn(project.root).transcripts == 2
    assert list(evidence(project).values()) == [[original], [original]]

    answer = json.dumps({"lessons": [{"rule": "Never use yarn", "quote": "keep using yarn"}]})
    asked = claude.improve([answer], "learn", "--worker", "claude", "--json").json["worker"]
    assert (asked["transcripts"], asked["evidence"]) == (2, 1)
    assert asked["cost_usd"] > 0
    assert learn(project.root).transcripts == 0
