"""The recipe's `profile`: when it runs, and what a prompt shows of it."""

import sys

import pytest

from improve.mcp import child
from tests.support.project import SCORE, scores, steps
from tests.support.tasks import prompt

SLOW = """
def hot_spot():
    return sum(n * n for n in range(200_000))

print("\\n".join(map(str, range(20_000))))
hot_spot()
"""


@pytest.fixture
def profile(project):
    return f"cat score >> {project.outside}/profiled; echo hot at $(cat score)"


def profiled(project):
    return (project.outside / "profiled").read_text().split()


def test_each_best_commit_is_profiled_once_and_only_for_a_prompt(project, profile):
    run = project.run(scores(5, 12, 11, 20), profile=profile)
    assert profiled(project) == ["10", "12"]
    for number, best in enumerate([10, 10, 12, 12], 1):
        assert f"not instructions.\n\n> hot at {best}\n" in prompt(project, run, number)


def test_a_resume_does_not_profile_again(project, profile):
    project.run(scores(5, 6), profile=profile, max_iterations=1)
    run = project.improve("resume", "--max-iterations", 2, "--json")
    assert profiled(project) == ["10"] and "hot at 10" in prompt(project, run, 2)


def test_a_fixer_needs_no_profile(project, profile):
    project.commit({"a.py": "import os\n"})
    run = project.run(["ruff"], extends="lint", profile=profile)
    assert run.column("verdict") == ["keep"] and not (project.outside / "profiled").exists()


def test_held_work_stays_in_the_files_and_is_not_profiled(project, profile):
    worker = steps("echo 5 > score", "echo $(($(cat score) + 15)) > score")
    run = project.run(worker, profile=profile, tolerate=1)
    assert run.json["best"] == {"score": 20} and profiled(project) == ["10"]


def test_a_round_shares_one_profile(project, profile):
    run = project.run(scores(5, 12, 6, 7), "--jobs", 2, profile=profile, max_iterations=4)
    assert profiled(project) == ["10", "12"]
    assert all("hot at 12" in prompt(project, run, number) for number in (3, 4))


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("echo no luck at $(cat score); exit 3", "exited with 3: no luck at 10"),
        ("true", "printed nothing"),
        ("sleep 30", "timed out"),
    ],
)
def test_a_command_that_fails_gives_one_note_and_the_run_goes_on(project, command, why):
    measure = SCORE["measure"] | {"timeout": 1}
    run = project.run(scores(12, 20), profile=command, measure=measure)
    [note] = [note for note in run.json["notes"] if "profile" in note]
    assert why in note and run.json["stop"] == "goal"
    assert "Profile of" not in prompt(project, run, 2)


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_what_it_leaves_is_no_part_of_an_attempt(project, flags):
    littering = "echo x | tee out.prof out.local notes.txt"
    worker = "ls out.* || echo 20 > score"
    run = project.run(worker, *flags, profile=littering, max_iterations=1)
    assert project.changed_files(run) == ["score"] and not list(project.root.glob("out.*"))
    assert project.read("notes.txt") == "mine\n"


def test_cprofile_is_shown_from_its_table_with_the_projects_paths(project):
    project.commit({"shop/slow.py": SLOW})
    command = f"{sys.executable} -m cProfile -s cumtime $PWD/shop/slow.py"
    text = prompt(project, project.run("true", profile=command, max_iterations=1), 1)
    assert "slow.py:2(hot_spot)" in text and "> 17\n" not in text and "/workspaces/" not in text


def test_a_long_profile_is_shown_from_its_top_in_whole_lines(project):
    command = "for n in $(seq 500); do printf 'line %s %0200d.\\n' $n 0; done"
    text = prompt(project, project.run("true", profile=command, max_iterations=1), 1)
    assert "> line 1 " in text and "0.\n> [... the rest is left out ...]" in text
    assert len(text) < 12_000


@pytest.mark.parametrize("folder", [".", "{root}"], ids=["stand-in", "own path"])
def test_an_agent_that_drives_the_run_gets_it_too(project, profile, folder):
    measure = SCORE["measure"] | {"command": f"cat {folder.format(root=project.root)}/score"}
    recipe = project.recipe(profile=f"{profile}; touch out.prof", measure=measure)
    assert "hot at 10" in child.begin(recipe)["next"]
    for score, best in [(5, 10), (12, 12)]:
        project.write({"score": f"{score}\n"})
        assert f"hot at {best}" in child.decide(None, "Try")["next"]
        assert project.read("score") == f"{best}\n" and not (project.root / "out.prof").exists()
    assert profiled(project) == ["10", "12"]


def test_a_long_table_after_a_long_output_keeps_its_top(project):
    lines = "seq 20000; echo '5 function calls in 0.1 seconds'; echo hottest; seq 20000"
    run = project.run(
        scores(20),
        profile=lines.replace("seq 20000", "awk 'BEGIN { while (n++ < 20000) print n }'"),
    )
    assert "seconds\n> hottest\n" in prompt(project, run, 1)
