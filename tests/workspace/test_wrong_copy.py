"""Which files are searched for an absolute path to the user's checkout."""

import json

import pytest

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.recipe.schema import Recipe
from improve.workspace.wrong_copy import refuse_paths_to_the_checkout
from tests.support.project import SCORE, scores


def measured_by(command):
    return {"measure": SCORE["measure"] | {"command": command}}


@pytest.fixture
def search(project):
    stray = f"cat {project.root}/score"
    project.commit(
        {
            "out/run.log": stray,
            "bench/stray.sh": stray,
            "test_b.py": f"open('{project.root}/score')",
            "files.txt": f"{project.root}/score",
            "outer.sh": "cd bench && . ./stray.sh",
            "Makefile": f"clean:\n\tcat score\nstray:\n\t{stray}\n",
            "package.json": json.dumps({"scripts": {"clean": "cat score", "stray": stray}}),
        }
    )
    project.write({"untracked.sh": stray, "untracked.log": stray})
    (project.root / "untracked.sh").chmod(0o755)
    (project.outside / "elsewhere.sh").write_text(stray)

    def search(command):
        repository = Repository(project.root)
        recipe = Recipe.model_validate(SCORE | measured_by(command))
        files = repository.files(project.git("rev-parse", "HEAD"))
        refuse_paths_to_the_checkout(recipe, repository, project.root, files)

    return search


@pytest.mark.parametrize(
    "command",
    [
        "date >> out/run.log",
        "date 2>out/run.log | tee -a out/run.log",
        "python bench.py --output out/run.log --log=out/run.log",
        "sh -c 'grep -c x out/run.log'; wc -l < out/run.log; date >> out/run.log",
        "cd out; (date; date) >> run.log; tail ../out/run.log",
        "tail untracked.log",
        "make -f Makefile clean",
        "hyperfine --export-json out/run.log true",
        "/usr/bin/time -o out/run.log true",
        "make clean; npm run clean",
    ],
)
def test_what_is_written_or_not_used_may_name_the_checkout(search, command):
    search(command)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("timeout 5 bench/stray.sh >> out/run.log", "bench/stray.sh"),
        ("sh outer.sh", "bench/stray.sh"),
        ("hyperfine -w 1 'sh bench/stray.sh'", "bench/stray.sh"),
        ("sh untracked.sh", "untracked.sh"),
        ("sh {outside}/elsewhere.sh", "elsewhere.sh"),
        ("python -m pytest -qs test_b.py::test_a", "test_b.py"),
        ("flock lock bench/stray.sh", "bench/stray.sh"),
        ("flock lock ./untracked.sh", "untracked.sh"),
        ("bash -xeuo pipefail outer.sh", "bench/stray.sh"),
        ("xargs cat < files.txt", "files.txt"),
        ("while read f; do cat $f; done < files.txt", "files.txt"),
        ("make stray", "Makefile"),
        ("yarn stray", "package.json"),
    ],
)
def test_what_is_executed_or_read_may_not(project, search, command, file):
    with pytest.raises(ImproveError, match=f"{file} names .*/score, which is in your checkout"):
        search(command.format(outside=project.outside))


def test_a_log_that_holds_the_checkouts_path_does_not_stop_a_run(project):
    log = project.outside / "run.log"
    log.write_text(f"{project.root}/score\n")
    run = project.run(scores(20), **measured_by(f"pwd >> {log}; cat score"))
    assert run.json["result"] == "ACHIEVED"
