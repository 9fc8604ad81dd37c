import pytest

from improve import secrets
from improve.checks.scope import Scope
from improve.recipe.backends import BACKENDS
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.base import Answerer

pytestmark = pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)


def test_a_row_leads_to_its_worker(backend):
    worker = worker_for(WorkerSpec(use=backend.name), {})
    assert worker.name == backend.name
    assert isinstance(worker, Answerer) == (backend.kind != "fixer")


def test_its_options_are_keys_of_a_recipe(backend):
    assert set(backend.options) <= set(WorkerSpec.model_fields)


def test_its_keys_are_withheld_from_the_projects_commands(backend):
    assert secrets.without_secrets(dict.fromkeys(backend.key_variables, "key")) == {}


def test_the_files_that_it_obeys_are_protected(backend):
    for name in backend.instruction_files + backend.settings_files:
        assert Scope("").objection(name) == "is protected"
