import pytest

from improve.project.facts import Project
from improve.project.tools import Detection
from improve.recipe.document import read_document
from improve.recipe.follow import JOBS, JobRequest, follow
from improve.recipe.load import validate
from improve.recipe.presets import BUNDLED, extended, preset_data, preset_names

JOBS_BY_PRESET = [
    (name, job) for name in preset_names() for job in preset_data(name).get("recipes", {})
]


def without_empty(value):
    """The quick parser gives '' for a key with no value, where the other gives None."""
    if isinstance(value, dict):
        return {key: without_empty(item) for key, item in value.items() if item not in ("", None)}
    return value


def test_the_quick_parser_reads_each_preset_as_a_recipe_would_be_read():
    assert len(preset_names()) > 10
    for name in preset_names():
        slowly = extended(read_document(BUNDLED / "presets" / f"{name}.yaml").data)
        assert without_empty(preset_data(name)) == without_empty(slowly)


@pytest.mark.parametrize(("name", "job"), JOBS_BY_PRESET)
def test_each_job_of_each_preset_gives_a_whole_recipe(name, job):
    assert job in JOBS
    Detection.model_validate(preset_data(name)["detect"])
    presets = {each: preset_data(each) for each in preset_names()}
    keys = follow(JobRequest(job, name), Project.empty(), presets).keys
    goal = {"coverage": "coverage >= 80", "tests": "fail == 0"}.get(job)
    recipe = validate({"goal": goal} | keys, [], {})
    assert recipe.measure.preset == name
    assert "{{" not in str(recipe.as_data()).replace("{{len", "")
