"""improve-check, improve-rm and improve-mv, as a worker meets them."""

import re

import pytest


def noting(project, *commands):
    """A worker command that saves what each of these prints, and its exit code."""
    said = project.outside / "said"
    return "\n".join(f'{{ {it}\n}} >> {said} 2>&1; echo "[$?]" >> {said}' for it in commands)


def answers(project):
    """The text and the exit code of each command that `noting` ran."""
    parts = re.split(r"^\[(\d+)\]\n", (project.outside / "said").read_text(), flags=re.MULTILINE)
    return [(text.strip(), int(code)) for text, code in zip(parts[::2], parts[1::2], strict=False)]


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_worker_mends_a_refusal_within_one_call(project, flags):
    worker = noting(
        project,
        "improve-check",
        "echo 5 > score; improve-check",
        "echo 20 > score; touch bad; improve-check",
        "improve-rm bad",
        "env -i $(command -v improve-check)",
    )
    guard = {"run": "test ! -e bad || { echo bad is there; exit 1; }"}
    outcome = project.run(worker, *flags, guards=[guard], salvage=False, max_iterations=1)
    nothing, worse, guarded, deleted, good = answers(project)
    assert "changed nothing" in nothing[0] and nothing[1] == 1
    assert "would be reverted (regressed)" in worse[0] and worse[1] == 1
    assert "> bad is there" in guarded[0] and guarded[1] == 1
    assert deleted == ("Deleted bad.", 0)
    assert good == (f"This change would be kept (improved): {outcome.attempts[0]['reason']}", 0)
    assert outcome.column("verdict") == ["keep"]
