import itertools
import os

import pytest

from improve.forge.start import find_start
from improve.git.repository import Repository
from improve.record.events import Ended, Iteration, Started
from improve.record.journal import Journal
from improve.runs.options import Options
from tests.support.forge import TOKEN, Hub, Origin, serving
from tests.support.nights import night


@pytest.fixture
def origin(project):
    return Origin.of(project)


@pytest.fixture
def gitlab(origin, monkeypatch):
    monkeypatch.setenv("IMPROVE_FORGE", "gitlab")
    return origin


@pytest.fixture
def hub(origin, isolated, tmp_path, monkeypatch):
    if not (gh := isolated.get("IMPROVE_TEST_GH")):
        pytest.skip("drives the real gh; set IMPROVE_TEST_GH to its path")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gh").symlink_to(gh)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    with serving(Hub(origin)) as served:
        yield served


@pytest.fixture
def kept(project):
    """Leaves the commit and the journal of a run that set the score, and returns the commit.

    That takes a tenth of a real run's time.
    """
    numbers, repository = itertools.count(1), Repository(project.root)

    def record(score, continuing=False, drift=0):
        recipe, number = project.recipe("true"), next(numbers)
        base = (
            continuing and find_start(recipe, Options(), project.root).commit
        ) or repository.head()
        head = repository.compose(
            base, {"score": ("100644", repository.store(b"%d\n" % score))}, f"Run {number}"
        )
        data = Options().load(recipe, project.root).recipe.as_data()
        started = Started(
            f"run-{number}", data, base, repository.branch(), "loop-log.tsv", time=number
        )
        journal, before = (
            Journal.create(project.root, started),
            int(project.git("show", f"{base}:score")) + drift,
        )
        journal.append(started)
        journal.append(
            Iteration(0, "(baseline)", "baseline", metrics={"score": before}, commit=base)
        )
        journal.append(
            Iteration(
                1, f"Reach {score}", "keep", "improved", metrics={"score": score}, commit=head
            )
        )
        journal.append(Ended("max_iterations", "The limit was reached.", f"improve/run-{number}"))
        return head

    return record


@pytest.fixture
def words(project, gitlab):
    """The branch of an open merge request that adds `apple` and `berry`, in a commit each."""
    gitlab.person("main", {"words/first": "first\n"})
    night(project, "a=apple", "b=berry")
    return project.improve("pr", "--json").json["branch"]
