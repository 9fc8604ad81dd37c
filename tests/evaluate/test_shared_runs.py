"""No test run is made twice for one commit."""

from tests.support.bugs import PYTHON
from tests.support.project import scores


def test_a_guard_with_the_measures_command_shares_its_run_and_still_refuses(project):
    tally = project.outside / "tally"
    command = f'echo >> {tally}; cat score; test "$(cat score)" != 15'
    measure = {"command": command, "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
    keys = {"measure": measure | {"exit_codes": [0, 1]}, "guards": [{"run": command}]}
    assert project.run(scores(12, 20), **keys).column("verdict") == ["keep", "keep"]
    assert len(tally.read_text()) == 4  # with the baseline and the confirmation
    assert project.run(scores(15, 20), **keys).column("verdict") == ["revert", "keep"]


def test_the_run_that_finds_untested_edits_stands_for_the_last_one_of_the_guard(empty):
    tally = empty.outside / "tally"
    counter = f"def test_counted():\n    assert open('{tally}', 'a').write('x')\n"
    unused = "def pay(card):\n    receipt = card.charge()\n    return 1\n"
    empty.commit(PYTHON | {"shop/pay.py": unused, "tests/test_z.py": counter})
    worker = "printf 'def pay(card):\\n    card.close()\\n    return 1\\n' > shop/pay.py"
    run = empty.run(worker, extends="lint", goal="minimize errors", max_iterations=1)
    assert run.column("verdict") == ["keep"]
    assert "shop/pay.py:2" in empty.improve("report").stdout
    assert tally.read_text() == "xxx"  # the baseline, the attempt and the end
